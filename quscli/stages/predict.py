"""predict: measures new patients as a model's own were measured, and scores them."""

import logging
from pathlib import Path
from typing import Any

import pandas as pd

from quscli.artifacts.files import save_json
from quscli.artifacts.models import load_description, load_models
from quscli.artifacts.names import safe_name
from quscli.artifacts.signals import load_scan
from quscli.artifacts.tables import save_table
from quscli.config.load import load_study
from quscli.config.study import Study
from quscli.core.acquisition import Acquisition
from quscli.core.errors import InputError, ScanError
from quscli.core.problems import gathering
from quscli.engine.job import Job, with_paths
from quscli.engine.runner import Runner
from quscli.stages import covariates, ingest, pipeline
from quscli.stages.cohort import load_cohort
from quscli.stages.rows import rows, with_images
from quscli.stages.run import Run
from quscli.stages.scan_table import ScanEntry
from quscli.stages.working import working
from quscli.validation.new_patients import COLUMNS, verdict_table
from quscli.validation.procedure import takes_images

log = logging.getLogger(__name__)


def predict_study(model: Path, path: Path, output: Path | None = None, workers: int | None = None) -> None:
    """Patients whose scans fail get a row without a score, and the others are scored all the same."""
    folder = model.parent if model.is_file() else model
    about = load_description(folder)
    with gathering() as problems:
        study = _as_trained(load_study(path, problems), about)
        run = Run(study, load_cohort(study.ingest, problems), Runner(study.output, study.seed))
        names = pipeline.stages_up_to(study, "features")
        pipeline.check_stages(run, names, problems)
        output = output or study.output / f"{safe_name(about['task'])}.csv"
        _check(run, about, output)

    def read(run: Run) -> None:
        ingest.update(run)
        run.update_scans(lambda run, scan: [_match_job(run, scan, about)])

    def write(run: Run) -> None:
        save_table(output, table := _predictions(run, folder, about))
        if (lacking := table.imputed.fillna("") != "").any():
            counts = (table.patient[rows].nunique() for rows in (lacking, lacking & table.score.isna()))
            log.warning("Patients who lack some of a model's features: %d. Who lack all, so get no score: %d.", *counts)
        log.info("Predictions%s: %s", " by a model of simulated data" * about["simulated"], output)

    with working(run, "predict", workers, isolated=True):
        stages = {name: pipeline.STAGES[name] for name in names}
        pipeline.bring_up_to_date(run, stages | {"ingest": read, "predict": write})


def _as_trained(study: Study, about: dict[str, Any]) -> Study:
    """The study says where the data are, and how its table names and measures things. The model says the rest."""
    made_by, features = about["made_by"], about["made_by"]["features"]
    stated = study.features.clinical.model_dump(exclude_unset=True)
    features = features | {
        "covariates": [name for name in features["covariates"] if name in _used(about)],
        "clinical": features["clinical"] | {key: value for key, value in stated.items() if not key.startswith("pswe")},
    }
    own = {key: getattr(study, key) for key in ("preset", "seed", "simulated", "ingest", "cluster")}
    return Study(**own, **made_by | {"features": features}, output=study.output / "predict")


def _used(about: dict[str, Any]) -> set[str]:
    return {name for model in about["models"].values() for name in model["features"]}


def _check(run: Run, about: dict[str, Any], output: Path) -> None:
    measured = _used(about) - set(run.study.features.covariates) or any(map(takes_images, about["models"]))
    if measured and not run.cohort.scans:
        raise InputError("The model takes its input from scans. Name a scan table in ingest.scans.")
    for name in run.study.features.covariates:
        if {then := about["covariates"][name], now := covariates.written_as(run, name)} == {"words", "numbers"}:
            raise InputError(
                f"{run.study.ingest.patients}, column {name}: it holds {now}, and the model learned from {then}. "
                "Write it as in the training table."
            )
    if output.suffix.lower() != ".csv" or output.is_dir():
        raise InputError(f"--output: {output} is not a CSV file. Give a name that ends in .csv.")
    inputs = (run.study.ingest.scans, run.study.ingest.patients, *(scan.file for scan in run.cohort.scans))
    if output.exists() and any(
        path and output.samefile(path) for path in (*inputs, *(s.roi for s in run.cohort.scans))
    ):
        raise InputError(f"--output: {output} is one of the study's inputs. Choose another file.")
    if output.exists() and not _replaceable(output):
        raise InputError(f"{output} exists, and is no earlier table of predictions. Move it, or give another --output.")


def _replaceable(output: Path) -> bool:
    """A table to which the user has added a column is theirs."""
    headers = (",".join((*keys, *COLUMNS)).encode() for keys in (["patient"], ["patient", "visit"]))
    with output.open("rb") as file:
        return not output.stat().st_size or file.readline(1000).rstrip() in headers


def _match_job(run: Run, scan: ScanEntry, about: dict[str, Any]) -> Job:
    arguments = {"scan": ingest.scan_job(run, scan), "known": [Acquisition(**a) for a in about["acquisitions"]]}
    return Job("ingest", run.path("ingest", scan.name, "model.json"), _match, arguments)


def _match(path: Path, scan: Path, known: list[Acquisition]) -> None:
    """The scan must state all that some scan of the model stated, and agree with it."""
    ours = load_scan(scan).acquisition

    def differences(theirs: Acquisition) -> list[str]:
        stated = theirs.model_dump(exclude_none=True)
        stated.pop("sound_speed_m_s", None)  # It has a default.
        lacking = [(key, "not stated", value) for key, value in stated.items() if getattr(ours, key) is None]
        found = ours.differences(theirs, (*stated, "sound_speed_mm_us")) + lacking
        return [f"{key} is {value} for this scan but {other} for the model" for key, value, other in found]

    if nearest := min(map(differences, known), key=len, default=None):
        raise ScanError(f"{'; '.join(nearest)}. Correct ingest.acquisition, or use a model of scans like this one.")
    save_json(path, "model match", {})


def _predictions(run: Run, folder: Path, about: dict[str, Any]) -> pd.DataFrame:
    visits, keys = run.cohort.rows, run.cohort.keys
    failures = {tuple(getattr(scan, key) for key in keys): (scan, why) for scan, why in run.failures.items()}
    failed = visits.apply(tuple, axis=1).map(failures.get).dropna()
    notes = failed.map(lambda found: f"not scored: scan {found[0].name} failed: {found[1].message}")
    tables = [visits.loc[failed.index].assign(task=about["task"], note=notes)]
    if len(failed) < len(visits):
        every = rows(run, any(map(takes_images, about["models"])))
        own = every.take(~pd.Series(every.visits).isin(failed.index).to_numpy())
        data = with_images(own.data, with_paths(own.images))
        for name, classifier in load_models(folder).items():
            table = verdict_table(classifier, data, about).assign(model=name)
            who = visits.iloc[own.visits[table.pop("row")]]
            tables.append(table.set_index(who.index).assign(**who))
    return (
        pd.concat(table for table in tables if len(table)).sort_index(kind="stable").reindex(columns=[*keys, *COLUMNS])
    )
