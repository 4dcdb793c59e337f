"""train: fits each task's final models on all development patients."""

from pathlib import Path

from quscli.artifacts.files import load_json
from quscli.artifacts.models import save_models
from quscli.core.dataset import Dataset
from quscli.engine.job import Job
from quscli.stages import select
from quscli.stages.run import Run
from quscli.stages.tasks import Task, procedure, tasks
from quscli.validation.procedure import Procedure


def update(run: Run) -> dict[str, Job]:
    jobs = {task.name: _job(run, task) for task in tasks(run) if not task.skipped}
    run.runner.update(jobs.values())
    return jobs


def _job(run: Run, task: Task) -> Job:
    arguments = {
        "data": task.data,
        "selection": select.job(run, task),
        "procedure": procedure(run),
        "seed": task.seed,
        "about": {"task": task.name, "simulated": run.study.simulated},
    }
    return Job("train", run.path("train", task.name), _train, arguments)


def _train(path: Path, data: Dataset, selection: Path, procedure: Procedure, seed: int, about: dict) -> None:
    candidates = tuple(map(tuple, load_json(selection, "selection")["candidates"]))
    save_models(path, procedure.fit(data, seed, candidates), procedure, **about)
