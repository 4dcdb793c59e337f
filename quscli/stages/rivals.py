"""The baselines, readers and comparators that `evaluate` names."""

from functools import cache

import numpy as np
import pandas as pd

from quscli.config.load import read_preset
from quscli.core.errors import InputError, suggest
from quscli.core.problems import gathering
from quscli.maps import ESTIMATORS
from quscli.stages import covariates, features, tasks
from quscli.stages.clinical import clinical_values
from quscli.stages.rows import Rows
from quscli.stages.run import Run
from quscli.stages.variables import refuse_identifying
from quscli.validation.readers import calls
from quscli.validation.rivals import Rivals
from quscli.validation.targets import Target


def rivals(run: Run, target: Target, rows: Rows) -> Rivals:
    settings, measured = run.study.evaluate, features.update(run)
    names = (*baseline_names(run), *rows.data.features * ("each_feature" in settings.comparators))
    baselines = {name: measured[name] if name in rows.data.features else _column(run, name) for name in names}
    return Rivals(
        {
            name: values.replace([np.inf, -np.inf], np.nan).to_numpy(float)[rows.visits]
            for name, values in baselines.items()
        },
        {name: said[:, rows.visits] for name, said in _readers(run, target).items()},
        run.study.train.svm if "svm" in settings.comparators else None,  # type: ignore[attr-defined]
        "all_features" in settings.comparators,
    )


def check(run: Run) -> None:
    targets = tasks.targets(run)
    known = sorted({name for target in targets for name in (target.column, *target.splits)})
    with gathering() as problems:
        for subject in _subjects(run).keys() - known:
            problems.note(f"evaluate.readers: '{subject}' is not a target. {suggest(subject, known)}")
        for target in targets:
            with problems.noting():
                _readers(run, target)
        for name in _asked_for(run):
            if not _may_be_measured(run, name):
                with problems.noting():
                    _column(run, name)


def baseline_names(run: Run) -> tuple[str, ...]:
    """A preset's own baselines count only where the study measures them."""
    asked, measured = _asked_for(run), features.update(run)
    return tuple(name for name in run.study.evaluate.baselines if name in asked or name in measured)


def _asked_for(run: Run) -> list[str]:
    of_preset = _preset_baselines(run.study.preset)
    return [name for name in run.study.evaluate.baselines if name not in of_preset]


@cache
def _preset_baselines(preset: str) -> list[str]:
    return read_preset(preset).get("evaluate", {}).get("baselines", [])


def _may_be_measured(run: Run, name: str) -> bool:
    """The features' full names are known only once the scans are processed."""
    outputs = [output for estimator in run.study.estimators for output in ESTIMATORS[estimator].outputs]
    return bool(run.cohort.scans) and name.startswith((*outputs, *["mean_grey"] * bool(run.study.features.images)))


def _column(run: Run, name: str) -> pd.Series:
    refuse_identifying("evaluate.baselines", name)
    if covariates.written_as(run, name) == "words":
        raise InputError(f"evaluate.baselines: {name} holds no numbers. Name readers' calls in evaluate.readers.")
    return clinical_values(run, name)


def _subjects(run: Run) -> dict[str, tuple[str, ...]]:
    readers = run.study.evaluate.readers
    if not readers or isinstance(readers, dict):
        return dict(readers or {})  # type: ignore[arg-type]
    first, *others = dict.fromkeys(target.column for target in tasks.targets(run))
    if others:
        raise InputError(f"evaluate.readers: say what each reader called, as in {{{first}: [{readers[0]}]}}.")
    return {first: readers}


def _readers(run: Run, target: Target) -> dict[str, np.ndarray]:
    return {
        column: np.array([run.cohort.aligned(split) for split in said], float)
        for subject, columns in _subjects(run).items()
        for column in columns
        if (said := calls(run.cohort.table("evaluate.readers"), column, target, subject))
    }
