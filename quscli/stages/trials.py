"""The jobs that test a task's models on patients whom they never saw."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from quscli.artifacts.models import load_models
from quscli.artifacts.outcomes import save_outcome
from quscli.core.dataset import Dataset
from quscli.core.seeds import derive_seed
from quscli.engine.job import Job
from quscli.stages import groups, train
from quscli.stages.rivals import rivals
from quscli.stages.rows import Rows, with_images
from quscli.stages.run import Run
from quscli.stages.tasks import Task, procedure
from quscli.validation.folds import why_skipped
from quscli.validation.nested import folds_of, leave_out, trial
from quscli.validation.procedure import Procedure
from quscli.validation.rivals import Rivals

HOLDOUT_SHUFFLES = 20


class Site(NamedTuple):
    name: str
    fold: int
    patients: int
    skipped: str | None


def round_seed(task_seed: int, repeat: int) -> int:
    return derive_seed(task_seed, repeat)


def nested(run: Run, task: Task) -> list[Job]:
    settings, data = run.study.evaluate, task.development.data
    against = rivals(run, task.target, task.development)
    return [
        job
        for repeat in range(1, settings.repeats + 1)
        for seed in [round_seed(task.seed, repeat)]
        for job in round_jobs(
            run, task, str(repeat), task.development, folds_of(data, settings.folds, seed), seed, against, repeat
        )
    ]


def holdout(run: Run, task: Task) -> list[Job]:
    """The very models that `train` stored."""
    if not task.test.any():
        return []
    arguments = {
        **task.rows.arguments,
        "test": task.test,
        "models": train.job(run, task),
        "procedure": procedure(run),
        "rivals": rivals(run, task.target, task.rows),
        "seed": task.seed,
    }
    return [Job("evaluate", run.path("folds", task.name, "holdout.h5"), _test, arguments)]


def leave_site_out(run: Run, task: Task) -> list[Job]:
    if not (folds := [site.fold for site in sites_to_leave_out(run, task) if not site.skipped]):
        return []
    own, seed = task.development, derive_seed(task.seed, "site")
    return round_jobs(run, task, "site", own, _site_folds(run, own), seed, rivals(run, task.target, own), folds=folds)


def sites_to_leave_out(run: Run, task: Task) -> list[Site]:
    """Among the development patients. A site is skipped if the others alone have too few to learn from."""
    if not (run.study.evaluate.site and run.study.evaluate.leave_site_out):
        return []
    data, fold_of_row = task.development.data, _site_folds(run, task.development)
    names = sorted(groups.sites(run).unique())
    return [
        Site(
            names[fold - 1], int(fold), len(set(data.patients[own])), why_skipped(data.rows(~own), task.target.classes)
        )
        for fold in np.unique(fold_of_row)
        for own in [fold_of_row == fold]
    ]


def _site_folds(run: Run, rows: Rows) -> np.ndarray:
    return 1 + pd.factorize(groups.sites(run), sort=True)[0][rows.visits]


def round_jobs(
    run: Run,
    task: Task,
    name: str,
    rows: Rows,
    fold_of_row: np.ndarray,
    seed: int,
    against: Rivals,
    repeat: int = 1,
    folds: list[int] | None = None,
) -> list[Job]:
    """One job for the round; or one for each fold, where networks make a fold long."""
    every = [int(fold) for fold in folds or np.unique(fold_of_row)]
    parts = {f"{name}-{fold}": [fold] for fold in every} if rows.images else {name: every}
    shared = {
        **rows.arguments,
        "procedure": procedure(run),
        "rivals": against,
        "fold_of_row": fold_of_row,
        "seed": seed,
        "repeat": repeat,
    }
    return [
        Job("evaluate", run.path("folds", task.name, f"{part}.h5"), _validate, shared | {"folds": own})
        for part, own in parts.items()
    ]


def _validate(
    path: Path,
    data: Dataset,
    images: list[dict],
    procedure: Procedure,
    rivals: Rivals,
    fold_of_row: np.ndarray,
    seed: int,
    repeat: int,
    folds: list[int],
) -> None:
    outcome = leave_out(procedure, with_images(data, images), fold_of_row, seed, rivals, folds)
    save_outcome(path, {name: table.assign(repeat=repeat) for name, table in outcome.items()})


def _test(
    path: Path,
    data: Dataset,
    images: list[dict],
    test: np.ndarray,
    models: Path,
    procedure: Procedure,
    rivals: Rivals,
    seed: int,
) -> None:
    outcome = trial(
        procedure, with_images(data, images), test, seed, rivals, load_models(models), shuffles=HOLDOUT_SHUFFLES
    )
    save_outcome(path, {name: table.assign(repeat=1) for name, table in outcome.items() if len(table)})
