"""envelope: removes DC and time gain, takes the Hilbert envelope, and follows the ROI through the loop."""

from pathlib import Path

import numpy as np

from quscli.artifacts.files import load_arrays
from quscli.artifacts.signals import load_scan, save_region
from quscli.config.study import Envelope
from quscli.core.errors import ScanError
from quscli.core.scan import Region, Scan
from quscli.dsp.tracking import follow
from quscli.engine.job import Job
from quscli.stages import ingest
from quscli.stages.cohort import ScanEntry
from quscli.stages.run import Run


def update(run: Run) -> None:
    run.update_scans(lambda run, scan: [job(run, scan)])


def job(run: Run, scan: ScanEntry) -> Job:
    arguments = {
        "scan": ingest.scan_job(run, scan),
        "roi": ingest.roi_job(run, scan),
        "settings": run.study.envelope,
    }
    return Job("envelope", run.path("envelope", scan.name, "envelope.h5"), _follow, arguments)


def _follow(path: Path, scan: Path, roi: Path, settings: Envelope) -> None:
    recorded, mask = load_scan(scan), load_arrays(roi, "roi")[0]["mask"]
    if recorded.is_bmode:
        region = _grey_levels(recorded, mask, settings.frames)
        save_region(path, region, {"frames": float(len(region.envelope))})
        return
    track = follow(recorded, mask, settings.frames, settings.search_mm)
    if not np.any(track.region.envelope > 0):
        raise ScanError("the RF is constant throughout the ROI. Move the ROI onto tissue.")
    quality = {"frames": len(track.lost), "frames_not_tracked": int(track.lost.sum())}
    save_region(path, track.region, {name: float(value) for name, value in quality.items()})


def _grey_levels(scan: Scan, mask: np.ndarray, frames: int) -> Region:
    lines, samples = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
    box = slice(lines[0], lines[-1] + 1), slice(samples[0], samples[-1] + 1)
    grey = np.where(mask[box], scan.rf[:frames, *box], np.float32("nan")).astype(np.float32, copy=False)
    return Region(scan, grey, np.tile([lines[0], samples[0]], (len(grey), 1)), mask[box])
