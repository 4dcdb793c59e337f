"""What the benchmarks share."""

import shutil
import subprocess
import time


def cpu_seconds(function, repeats=3):
    """The least CPU time of `repeats` calls, so that compiling and a busy machine count for little."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def run_r(script):
    """The numbers that an R script prints, or None where R or its randomForest package is missing."""
    if not shutil.which("Rscript"):
        return None
    script = f"suppressMessages(library(randomForest))\n{script}"
    done = subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True)
    return [float(word) for word in done.stdout.split()] if done.returncode == 0 else None


def show(name, value, goal=""):
    print(f"  {name:<66}{value:>10.3g}  {goal}", flush=True)
