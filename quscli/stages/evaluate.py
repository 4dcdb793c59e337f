"""evaluate: repeats selection and training inside each fold, and scores the patients left out."""

from pathlib import Path

import numpy as np
import pandas as pd

from quscli.artifacts.outcomes import load_outcome
from quscli.artifacts.tables import save_table
from quscli.core.problems import gathering
from quscli.engine.job import Job
from quscli.stages import absences, describe, features, groups, published, rivals, trials
from quscli.stages.run import Run, once_per_run
from quscli.stages.tasks import Task, tasks
from quscli.validation.nested import joined
from quscli.validation.single import FIXED, single_features
from quscli.validation.tables import COLUMNS, Parts, Sheet, parts

PROTOCOLS = {
    "nested": trials.nested,
    "holdout": trials.holdout,
    "leave_site_out": trials.leave_site_out,
    "published": lambda run, task: published.chosen(run).jobs(run, task),
}
KEYS = ("patient", "visit", "scan", "frame")


@once_per_run
def update(run: Run) -> Job:
    subsets = groups.subsets(run)
    arguments = {"tasks": [_sources(run, task, subsets) for task in tasks(run)], "keys": run.cohort.keys}
    job = Job("evaluate", run.study.output / "evaluate", _conclude, arguments)
    run.runner.update([job])
    describe.update(run)
    return job


def check(run: Run) -> None:
    """What can be refused before any scan is processed."""
    settings = run.study.evaluate
    with gathering() as problems:
        if not (settings.repeats or settings.has_test_group or (settings.site and settings.leave_site_out)):
            problems.note("evaluate.repeats is 0, so nothing is tested. Raise it, or set holdout or test_share.")
        for part in (groups.subsets, rivals.check, published.chosen(run).check, describe.check):
            with problems.noting():
                part(run)


def _sources(run: Run, task: Task, subsets: dict[str, np.ndarray]) -> dict:
    rows, target, visits = task.rows, task.target, np.unique(task.development.visits, return_index=True)
    measured = features.update(run).drop(columns=run.cohort.keys).iloc[visits[0]]
    baselines = rivals.rivals(run, target, task.development.take(visits[1])).baselines
    missing = np.isnan(rows.data.values)
    return {
        "sheet": Sheet(
            task.name,
            target.classes,
            target.splits,
            rows.keys,
            {k: v[rows.visits] for k, v in subsets.items()},
            absences.of_sites(run, task),
        ),
        "notes": list(absences.of_protocols(run, task)),
        "outcomes": {} if task.skipped else {name: jobs(run, task) for name, jobs in PROTOCOLS.items()},
        "split_by_row": published.chosen(run).by_row,
        "unlabelled": run.cohort.rows.patient.nunique() - rows.keys.patient.nunique(),
        "missing": pd.DataFrame(
            {
                "feature": rows.data.features,
                "development": missing[~task.test].sum(0),
                "test": missing[task.test].sum(0),
            }
        ),
        "truth": task.development.data.truth[:, visits[1]],
        "single": {
            "patients": task.development.data.patients[visits[1]],
            "columns": {name: measured[name].to_numpy(float) for name in measured} | baselines,
            "baselines": rivals.baseline_names(run),
        },
    }


def _conclude(folder: Path, tasks: list[dict], keys: list[str]) -> None:
    found: dict[str, list] = {name: [] for name in COLUMNS}
    for sources in tasks:
        for name, part in _parts(**sources):
            found[name].append(part)
    for name, own in found.items():
        table = _stacked(own)
        first = [key for key in KEYS if key in table or key in keys] if "predictions" in name else []
        further = [column for column in table if column.startswith(("p_vs_", FIXED))]
        further.sort(key=lambda column: column.startswith(FIXED))
        save_table(
            folder / f"{name}.csv", table.reindex(columns=list(dict.fromkeys([*first, *COLUMNS[name], *further])))
        )


def _parts(
    sheet: Sheet,
    notes: list[dict],
    outcomes: dict[str, list[Path]],
    split_by_row: bool,
    unlabelled: int,
    missing: pd.DataFrame,
    truth: np.ndarray,
    single: dict,
) -> Parts:
    counts = {"unlabelled": unlabelled, "imputed": int(missing.development.sum() + missing.test.sum())}
    about = {"task": sheet.task, "subset": "all", "trained_as": sheet.task, "unlabelled": unlabelled}
    yield from (("summary", about | note) for note in notes)
    if not outcomes:
        return
    for protocol, files in outcomes.items():
        outcome = joined(map(load_outcome, files))
        for name, part in parts(sheet, protocol, outcome, split_by_row and protocol == "published"):
            if name == "summary":
                yield from (
                    (name, row | counts) for row in ([part] if isinstance(part, dict) else part.to_dict("records"))
                )
            else:
                yield name, part
    yield "missing", missing.assign(task=sheet.task)
    for task, positive in zip(sheet.splits, truth, strict=True):
        yield from (("single_features", {"task": task} | row) for row in single_features(positive, **single))


def _stacked(parts: list) -> pd.DataFrame:
    """A table's parts are all single rows, or all tables."""
    if parts and isinstance(parts[0], dict):
        table = pd.DataFrame(parts)
        return table.astype({name: "Int64" for name in ("n", "n_positive", "unlabelled", "imputed") if name in table})
    filled = [part.dropna(axis=1, how="all") for part in parts if len(part)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()
