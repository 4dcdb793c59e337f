"""features: summarises each map in each frame, then takes the median over frames and over a visit's scans."""

from pathlib import Path

import pandas as pd

from quscli.artifacts.files import load_arrays, load_json, save_json
from quscli.artifacts.tables import save_table
from quscli.core.errors import InputError
from quscli.engine.job import Job
from quscli.features.summaries import Summaries, frame_features
from quscli.stages import envelope, maps
from quscli.stages.cohort import ScanEntry
from quscli.stages.maps import load_measurements
from quscli.stages.run import Run


def update(run: Run) -> pd.DataFrame:
    """The feature table, with one row for each of `cohort.rows`."""
    if run.feature_table is None:
        table = _measured(run) if run.cohort.scans else run.cohort.rows
        for name in set(run.study.features.covariates) & set(table.columns):
            raise InputError(f"features.covariates: '{name}' is already a column of the features. Rename it.")
        run.feature_table = pd.concat([table, _covariates(run)], axis=1)
        save_table(run.study.output / "features" / "features.csv", run.feature_table)
    return run.feature_table


def check(run: Run) -> None:
    _covariates(run)


def clinical_values(run: Run, name: str) -> pd.Series:
    """A numeric column of the patient table, for each of `cohort.rows`."""
    return run.cohort.aligned(run.cohort.table(f"'{name}'").numbers(name))


def job(run: Run, scan: ScanEntry) -> Job:
    settings = Summaries(**run.study.features.model_dump(include=set(Summaries.model_fields)))
    arguments = {"maps": maps.jobs(run, scan), "envelope": envelope.job(run, scan), "settings": settings}
    return Job("features", run.path("features/frames", scan.name, "features.json"), _summarise, arguments)


def _covariates(run: Run) -> pd.DataFrame:
    columns = {name: clinical_values(run, name) for name in run.study.features.covariates}
    return pd.DataFrame(columns, run.cohort.rows.index)


def _measured(run: Run) -> pd.DataFrame:
    keys, features, quality = run.cohort.keys, [], []
    for scan in run.update_scans(lambda run, scan: [job(run, scan)]):
        stored = load_json(job(run, scan).path, "features")
        names = {key: getattr(scan, key) for key in keys} | {"scan": scan.name}
        features.append(names | stored["scan"])
        quality.append(names | stored["quality"])
    scans = pd.DataFrame(features or {key: [] for key in (*keys, "scan")}, dtype=None if features else str)
    save_table(run.study.output / "features" / "scans.csv", scans)
    save_table(run.study.output / "features" / "quality.csv", pd.DataFrame(quality or scans))
    pooled = scans.drop(columns="scan").groupby(keys, as_index=False).median()
    return run.cohort.rows.merge(pooled, "left", keys)


def _summarise(path: Path, maps: list[Path], envelope: Path, settings: Summaries) -> None:
    frames: dict = {}
    quality = load_arrays(envelope, "envelope")[1]["quality"]
    for stored in map(load_measurements, maps):
        frames |= frame_features(stored.values, settings)
        quality |= stored.quality
    save_json(
        path,
        "features",
        {"scan": pd.DataFrame(frames).median().to_dict(), "frames": frames, "quality": quality},
    )
