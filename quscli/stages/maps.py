"""maps: runs each of the study's estimators on each scan's region."""

from pathlib import Path

from quscli.artifacts.files import load_arrays, save_arrays
from quscli.artifacts.signals import load_region, load_scan, save_maps
from quscli.core.errors import InputError
from quscli.core.settings import Settings
from quscli.engine.job import Job
from quscli.maps import ESTIMATORS
from quscli.maps.estimator import Phantom
from quscli.stages import envelope, ingest
from quscli.stages.cohort import ScanEntry
from quscli.stages.run import Run


def update(run: Run) -> None:
    run.update_scans(jobs)


def check(run: Run) -> None:
    lacking = next((scan for scan in run.cohort.scans if not scan.phantom), None)
    for name in run.study.estimators:
        if lacking and ESTIMATORS[name].calibrate:
            raise InputError(
                f"maps.{name} needs a reference phantom, and scan {lacking.name} has none. "
                f"Set ingest.phantom, or leave it out with `maps: {{{name}: false}}`."
            )


def jobs(run: Run, scan: ScanEntry) -> list[Job]:
    made = []
    inputs = {"scan": ingest.scan_job(run, scan), "envelope": envelope.job(run, scan)}
    for name, settings in run.study.estimators.items():
        arguments = {"estimator": name, "settings": settings, **inputs}
        if ESTIMATORS[name].calibrate:
            arguments["phantom"] = [_calibration_job(run, scan, name), ingest.match_job(run, scan)]
        made.append(Job("maps", run.path("maps", scan.name, f"{name}.h5"), _estimate, arguments))
    return made


def _calibration_job(run: Run, scan: ScanEntry, name: str) -> Job:
    assert run.study.ingest.phantom
    phantom = ingest.phantom_job(run, scan)
    arguments = {
        "estimator": name,
        "settings": run.study.estimators[name],
        "phantom": phantom,
        "attenuation": run.study.ingest.phantom.attenuation_db_cm_mhz,
    }
    return Job("maps", phantom.path.with_name(f"{name}.h5"), _calibrate, arguments)


def _calibrate(path: Path, estimator: str, settings: Settings, phantom: Path, attenuation: float) -> None:
    calibrate = ESTIMATORS[estimator].calibrate
    assert calibrate
    save_arrays(path, "calibration", calibrate(Phantom(load_scan(phantom), attenuation), settings))


def _estimate(
    path: Path,
    estimator: str,
    settings: Settings,
    scan: Path,
    envelope: Path,
    phantom: list[Path] | None = None,
) -> None:
    calibration = [load_arrays(phantom[0], "calibration")[0]] if phantom else []
    maps = ESTIMATORS[estimator].estimate(load_region(envelope, load_scan(scan)), settings, *calibration)
    save_maps(path, maps, {name: ESTIMATORS[estimator].outputs[name].unit for name in maps.values})
