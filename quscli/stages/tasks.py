"""The study's classification tasks, each with the rows that have its label."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from quscli.core.dataset import Dataset
from quscli.core.errors import InputError
from quscli.core.seeds import derive_seed
from quscli.selection import SELECTORS
from quscli.stages import features
from quscli.stages.run import Run
from quscli.validation.folds import why_skipped
from quscli.validation.procedure import Procedure, Selecting
from quscli.validation.targets import SPLIT, tasks_of


@dataclass(frozen=True)
class Task:
    name: str
    data: Dataset
    rows: np.ndarray
    """Where the rows of `data` lie in the feature table."""
    seed: int

    @property
    def skipped(self) -> str | None:
        return why_skipped(self.data)


def check(run: Run) -> None:
    """What can be refused before any scan is processed."""
    study = run.study
    if not study.select.targets:
        raise InputError("select.targets names no label column, so the study can run only up to `features`.")
    _labels(run)
    label_columns = {split[1] if (split := SPLIT.fullmatch(t)) else t for t in study.select.targets}
    for name in label_columns & set(study.features.covariates):
        raise InputError(f"features.covariates: '{name}' is a target, and would predict itself. Remove it.")
    _check_size(run, len(study.features.covariates))


def tasks(run: Run) -> list[Task]:
    table = features.update(run)
    run.require_all_scans()
    names = tuple(table.columns.drop(run.cohort.keys))
    if not names:
        raise InputError("There are no features. Name columns of the patient table in features.covariates.")
    _check_size(run, len(names))
    values, patients = table[list(names)].to_numpy(np.float64), table.patient.to_numpy(str)
    found = []
    for name, labels in _labels(run).items():
        rows = np.flatnonzero(labels.notna())
        data = Dataset(values, names, labels.to_numpy() == 1, patients).rows(rows)
        found.append(Task(name, data, rows, derive_seed(run.study.seed, name)))
    return found


def procedure(run: Run) -> Procedure:
    select, train = run.study.select, run.study.train
    selecting = Selecting(select.method, getattr(select, select.method))
    return Procedure(selecting, {name: getattr(train, name) for name in train.models})


def _labels(run: Run) -> dict[str, pd.Series]:
    labels = tasks_of(run.cohort.table("select.targets"), run.study.select.targets)
    return {name: run.cohort.aligned(column) for name, column in labels.items()}


def _check_size(run: Run, feature_count: int) -> None:
    selecting = procedure(run).select
    SELECTORS[selecting.method].check_size(len(run.cohort.rows), feature_count, selecting.settings)
