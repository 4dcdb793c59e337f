"""envelope: removes DC and time gain, takes the Hilbert envelope, and follows the ROI through the loop."""

from pathlib import Path

import numpy as np

from quscli.artifacts.files import load_arrays
from quscli.artifacts.signals import load_scan, save_region
from quscli.config.study import Envelope
from quscli.core.scan import Region, Scan
from quscli.dsp import quality
from quscli.dsp.tracking import follow
from quscli.engine.job import Job
from quscli.features.flags import SETTINGS
from quscli.stages import ingest
from quscli.stages.run import Run, once_per_scan
from quscli.stages.scan_table import ScanEntry


def update(run: Run) -> None:
    run.update_scans(lambda run, scan: [job(run, scan)])


@once_per_scan
def job(run: Run, scan: ScanEntry) -> Job:
    arguments = {
        "scan": ingest.scan_job(run, scan),
        "roi": ingest.roi_job(run, scan),
        "settings": run.study.envelope,
        "limits": run.study.ingest.limits,
    }
    return Job("envelope", run.path("envelope", scan.name, "envelope.h5"), _follow, arguments)


def _follow(path: Path, scan: Path, roi: Path, settings: Envelope, limits: quality.Limits) -> None:
    recorded, mask = load_scan(scan), load_arrays(roi, "roi")[0]["mask"]
    if recorded.is_bmode:
        region, tracking = _grey_levels(recorded, mask, settings.frames), {}
    else:
        track = follow(recorded, mask, settings.frames, settings.search_mm)
        region, tracking = track.region, {"frames_not_tracked": int(track.lost.sum())}
    measures = quality.measure(region) | tracking
    quality.check(measures, limits)
    rounded = {name: value if isinstance(value, int) else float(f"{value:.4g}") for name, value in measures.items()}
    save_region(path, region, rounded | _settings(recorded))


def _settings(scan: Scan) -> dict[str, float | str]:
    """As the scanner had them, so that the cohort's scans can be compared."""
    settings = scan.acquisition.model_dump(include=set(SETTINGS), exclude_none=True)
    return settings | ({"sampling_mhz": settings["sampling_mhz"] / scan.upsampling} if scan.upsampling > 1 else {})


def _grey_levels(scan: Scan, mask: np.ndarray, frames: int) -> Region:
    lines, samples = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
    box = slice(lines[0], lines[-1] + 1), slice(samples[0], samples[-1] + 1)
    grey = np.where(mask[box], scan.rf[:frames, *box], np.float32("nan")).astype(np.float32, copy=False)
    return Region(scan, grey, np.tile([lines[0], samples[0]], (len(grey), 1)), mask[box])
