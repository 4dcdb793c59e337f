"""select: ranks each task's features on all development patients."""

from pathlib import Path

import pandas as pd

from quscli.artifacts.files import load_json, save_json
from quscli.artifacts.tables import save_table
from quscli.core.dataset import Dataset
from quscli.engine.job import Job
from quscli.selection.selector import Candidates
from quscli.stages.run import Run, once_per_run
from quscli.stages.tasks import Task, procedure, tasks
from quscli.validation.procedure import Selecting


@once_per_run
def update(run: Run) -> Job:
    selections = {task.name: own for task in tasks(run) if not task.skipped and (own := job(run, task))}
    ranking = Job("select", run.study.output / "select" / "ranking.csv", _join, {"selections": selections})
    run.runner.update([ranking])
    return ranking


def job(run: Run, task: Task) -> Job | None:
    """None if all the models take images."""
    if not procedure(run).table_models:
        return None
    arguments = {
        "data": task.development.data,
        "classes": task.target.classes,
        "selecting": procedure(run).select,
        "seed": task.seed,
    }
    return Job("select", run.path("select", task.name, "selection.json"), _select, arguments)


def load_candidates(path: Path) -> list[Candidates]:
    return [tuple(map(tuple, own["candidates"])) for own in load_json(path, "selection")["selections"]]


def _select(path: Path, data: Dataset, classes: tuple[str, ...], selecting: Selecting, seed: int) -> None:
    selections = [{"candidates": own.candidates, "ranking": own.ranking} for own in selecting(data, seed)]
    if len(selections) > 1:
        for name, own in zip(classes, selections, strict=True):
            own["ranking"] = {**own["ranking"], "class": name}  # type: ignore[dict-item]
    save_json(path, "selection", {"selections": selections})


def _join(path: Path, selections: dict[str, Path]) -> None:
    tables = [
        pd.DataFrame({"task": name, **own["ranking"]})
        for name, file in selections.items()
        for own in load_json(file, "selection")["selections"]
    ]
    save_table(path, pd.concat(tables) if tables else pd.DataFrame(columns=["task", "features", "selected"]))
