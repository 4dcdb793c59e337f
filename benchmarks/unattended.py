"""Time and memory from 100 to 1,000 scans, and the cost of a rerun with nothing to do."""

import tempfile
from pathlib import Path

import yaml

from benchmarks.measure import cost, show
from quscli.simulate import write_cohort


def quick_study(folder, patients):
    """Tiny scans and few trees, so that the engine's own share of the work is as large as it gets."""
    write_cohort(folder, "hk-forest", patients, "tiny", 0, 1)
    study = yaml.safe_load((folder / "study.yaml").read_text())
    study["select"] = {"targets": ["steatosis>=2"], "combinations": {"max_features": 2, "trees": 50}}
    study["train"] = {"forest": {"trees": 50}}
    study["evaluate"] |= {"repeats": 1}
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    return folder / "study.yaml"


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cost("run", quick_study(folder / "warm-up", 24))
        studies = [quick_study(folder / str(count), count) for count in (100, 1000)]
        small, large = (cost("run", study, "--jobs", 1) for study in studies)
        show("1,000 tiny scans to a report: CPU seconds", large.cpu_s)
        show("  as a multiple of 100 scans", large.cpu_s / small.cpu_s, "goal: at most 11")
        show("  peak memory, MB", large.peak_mb)
        show("  as a multiple of 100 scans", large.peak_mb / small.peak_mb, "goal: at most 1.5")
        show("  a rerun, % of the first run", 100 * cost("run", studies[1]).cpu_s / large.cpu_s, "goal: under 5")
        write_cohort(folder / "demo", "hk-forest", None, "small", 0, None)
        first, again = (cost("run", folder / "demo" / "study.yaml") for _ in range(2))
        show("the simulated hk-forest study: CPU seconds", first.cpu_s)
        show("  a rerun, % of the first run", 100 * again.cpu_s / first.cpu_s, "goal: under 5")
