"""`quscli ingest` on one clinical loop in each uncompressed format, against copying and hashing its file."""

import logging
import shutil
import tempfile
from pathlib import Path

import numpy as np
import yaml

from benchmarks.measure import cpu_seconds, show
from quscli.engine.digests import file_digest
from quscli.simulate.rf import Probe, Tissue, simulate_rf
from quscli.stages.pipeline import run_study
from tests.scan_files import write_as

KINDS = (
    "mat", "mat 7.3", "h5", "npy", "npz", "mha", "flat", "siemens", "clarius raw", "clarius iq", "ultrasonix",
    "vevo rf", "vevo iq",
)  # fmt: skip


def main():
    logging.getLogger("quscli").setLevel(logging.ERROR)
    rf = simulate_rf(Probe(), Tissue(0.5), (30, 256, 4096), np.random.default_rng(0))
    for kind in KINDS:
        with tempfile.TemporaryDirectory() as name:
            ours, floor = _times(Path(name), *write_as(kind, Path(name), rf))
        show(f"{kind}: {ours * 1000:.0f} ms, as a multiple of copy and hash", ours / floor, "goal: at most 3")


def _times(folder, file, acquisition):
    """The whole stage: the study file, the cache's hashes, the scan, its ROI and its picture."""
    (folder / "scans.csv").write_text(f"patient,file\np,{file.name}\n")
    ingest = {"scans": "scans.csv", "acquisition": acquisition, "roi": {"depth_mm": [40, 70]}}
    (folder / "study.yaml").write_text(yaml.safe_dump({"preset": "hk-forest", "ingest": ingest}))
    ours, floor = [], []
    for _ in range(7):
        ours.append(cpu_seconds(lambda: run_study(folder / "study.yaml", "ingest", workers=1), 1))
        shutil.rmtree(folder / "results")
        floor.append(cpu_seconds(lambda: file_digest(shutil.copyfile(file, folder / "copy")), 1))
        (folder / "copy").unlink()
    return min(ours), min(floor)
