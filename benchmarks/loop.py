"""One clinical loop from its file to ten features, against scipy.signal.hilbert on that loop."""

import logging
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from scipy import io, signal

from benchmarks.measure import cpu_seconds, show
from quscli.simulate import write_cohort
from quscli.stages.pipeline import run_study
from tests.support import write_study

PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def main():
    logging.getLogger("quscli").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_cohort(folder, "hk-forest", 1, "clinical", 7, 1)
        study, file = folder / "study.yaml", folder / "scans" / "p001.mat"
        write_study(study, envelope={"search_mm": 2})  # As for real scans, the ROI is followed.
        command = [sys.executable, "-c", PEAK_MEMORY, sys.executable, "-m", "quscli", "features", study, "-j", "1"]
        run_study(study, "features", workers=1)

        def from_file_to_features():
            """The scan is new again; the phantom, which a cohort shares, is not."""
            file.touch()
            for results in list((folder / "results").rglob("p001")):
                shutil.rmtree(results)
            assert len(run_study(study, "features", workers=1).runner.computed) >= 6

        ours = cpu_seconds(from_file_to_features, 5)
        rf = io.loadmat(file)["rf"].T
        hilbert = cpu_seconds(lambda: signal.hilbert(rf), 5)
        stored = sum(path.stat().st_size for path in (folder / "results").rglob("p001/*") if path.is_file())
        show("file to features: seconds", ours)
        show("  as a multiple of scipy.signal.hilbert", ours / hilbert, "goal: at most 3, then 1.5")
        show("  artifacts, as a multiple of the input's size", stored / file.stat().st_size, "goal: under 2")
        shutil.rmtree(folder / "results")
        show("  peak memory of the command, MB", float(subprocess.check_output(command)), "goal: under 1000")
