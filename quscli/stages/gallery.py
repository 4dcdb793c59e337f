"""The scans that the report shows: a picture of each, and a typical one of each class for the figures."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from quscli.artifacts.files import load_json, save_json
from quscli.artifacts.signals import load_maps, load_region, load_scan
from quscli.core.settings import Settings
from quscli.engine.job import Job
from quscli.maps import ESTIMATORS
from quscli.stages import envelope, features, images, ingest, maps
from quscli.stages.run import Run
from quscli.stages.scan_table import ScanEntry

SCALE_FRACTIONS = (0.02, 0.98)


def picture_jobs(run: Run, scans: list[ScanEntry]) -> dict[str, Job]:
    shared = {"settings": maps.frozen(run), "scales": _scales_job(run, scans)}
    return {
        scan.name: Job("report", run.path("pictures", scan.name, "maps.jpg"), _draw, _signals(run, scan) | shared)
        for scan in scans
    }


def examples(run: Run, labels: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """For each class of the first label, a scan of the visit whose features lie nearest to the class's median."""
    keys, classes = run.cohort.keys, labels.iloc[:, 0]
    ranks = features.update(run).drop(columns=keys).rank()
    distances = (ranks - ranks.groupby(classes, observed=True).transform("median")).abs().mean(axis=1).fillna(np.inf)
    first_scans = {tuple(getattr(scan, key) for key in keys): scan for scan in reversed(run.cohort.scans)}
    found = {}
    for label, row in distances.groupby(classes, observed=True).idxmin().items():
        scan = first_scans[tuple(run.cohort.rows.loc[row])]
        about = {"patient": scan.patient, "visit": scan.visit, "label": str(label)}
        cut = images.job(run, scan) if run.study.features.images else None
        found[scan.name] = about | _signals(run, scan) | {"images": cut}
    return found


def _signals(run: Run, scan: ScanEntry) -> dict[str, Any]:
    return {
        "scan": ingest.scan_job(run, scan),
        "envelope": envelope.job(run, scan),
        "map_files": dict(zip(run.study.estimators, maps.jobs(run, scan), strict=True)),
    }


def _scales_job(run: Run, scans: list[ScanEntry]) -> Job | None:
    """Only if a map declares no colour range. Outputs that are single numbers are features under their own name."""
    columns = features.update(run).columns
    lacking = {
        name: key
        for key in run.study.estimators
        for name, output in ESTIMATORS[key].outputs.items()
        if not output.colour_range and name not in columns and columns.str.startswith(f"{name}_").any()
    }
    if not lacking:
        return None
    files = [_signals(run, scan)["map_files"] for scan in scans]
    arguments = {"files": {name: [own[key] for own in files] for name, key in lacking.items()}}
    return Job("report", run.study.output / "pictures" / "scales.json", _measure_scales, arguments)


def _measure_scales(path: Path, files: dict[str, list[Path]]) -> None:
    scales = {}
    for name, own in files.items():
        first_frames = (load_maps(file).values[name][0] for file in own)
        ends = [np.nanquantile(frame, SCALE_FRACTIONS) for frame in first_frames if np.isfinite(frame).any()]
        low, high = (float(f"{end(ends):.3g}") for end in (np.min, np.max)) if ends else (0, 1)
        scales[name] = (low, high if high > low else low + 1)
    save_json(path, "colour scales", scales)


def _draw(
    path: Path,
    scan: Path,
    envelope: Path,
    map_files: dict[str, Path],
    settings: dict[str, Settings],
    scales: Path | None,
) -> None:
    from quscli.report.pictures import scan_picture  # matplotlib is slow to load, and often not needed

    ranges = {
        name: output.colour_range
        for key in map_files
        for name, output in ESTIMATORS[key].outputs.items()
        if output.colour_range
    }
    ranges |= {name: tuple(ends) for name, ends in load_json(scales, "colour scales").items()} if scales else {}
    stored = {key: load_maps(file) for key, file in map_files.items()}
    scan_picture(load_region(envelope, load_scan(scan)), stored, settings, ranges).save(path, quality=72, optimize=True)
