"""select: ranks each task's features on all development patients."""

import logging
from pathlib import Path

import pandas as pd

from quscli.artifacts.files import load_json, save_json
from quscli.artifacts.tables import save_table
from quscli.core.dataset import Dataset
from quscli.engine.job import Job
from quscli.stages.run import Run
from quscli.stages.tasks import Task, procedure, tasks
from quscli.validation.procedure import Selecting

log = logging.getLogger(__name__)


def update(run: Run) -> Job:
    every = tasks(run)
    for task in every:
        if task.skipped:
            log.warning("%s %s", task.name, task.skipped)
    selections = {task.name: job(run, task) for task in every if not task.skipped}
    ranking = Job("select", run.study.output / "select" / "ranking.csv", _join, {"selections": selections})
    run.runner.update([ranking])
    return ranking


def job(run: Run, task: Task) -> Job:
    arguments = {"data": task.data, "selecting": procedure(run).select, "seed": task.seed}
    return Job("select", run.path("select", task.name, "selection.json"), _select, arguments)


def _select(path: Path, data: Dataset, selecting: Selecting, seed: int) -> None:
    selection = selecting(data, seed)
    save_json(path, "selection", {"candidates": selection.candidates, "ranking": selection.ranking})


def _join(path: Path, selections: dict[str, Path]) -> None:
    tables = [pd.DataFrame({"task": name, **load_json(p, "selection")["ranking"]}) for name, p in selections.items()]
    save_table(path, pd.concat(tables) if tables else pd.DataFrame(columns=["task", "features", "selected"]))
