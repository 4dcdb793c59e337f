"""evaluate: repeats selection and training inside each fold, and scores the patients left out."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from quscli.artifacts.files import load_json, save_json
from quscli.artifacts.tables import save_table
from quscli.core.dataset import Dataset
from quscli.core.seeds import derive_seed
from quscli.engine.job import Job
from quscli.stages import features
from quscli.stages.run import Run
from quscli.stages.tasks import Task, procedure, tasks
from quscli.validation.nested import cross_validate
from quscli.validation.procedure import Procedure
from quscli.validation.summary import summarise

SUMMARY = [
    "task",
    "model",
    "protocol",
    "subset",
    "n",
    "auc",
    "auc_low",
    "auc_high",
    "sensitivity",
    "specificity",
]


def update(run: Run) -> Job:
    every = tasks(run)
    arguments = {
        "rounds": {task.name: _round_jobs(run, task) for task in every if not task.skipped},
        "skipped": {task.name: task.skipped for task in every if task.skipped},
        "rows": {task.name: run.cohort.rows.iloc[task.rows] for task in every},
        "cohort_size": run.cohort.rows.patient.nunique(),
    }
    job = Job("evaluate", run.study.output / "evaluate", _conclude, arguments)
    run.runner.update([job])
    return job


def _round_jobs(run: Run, task: Task) -> list[Job]:
    settings, table = run.study.evaluate, features.update(run)
    columns = [
        table[name] if name in task.data.features else features.clinical_values(run, name)
        for name in settings.baselines
    ]
    values = np.array(columns, np.float64).reshape(len(columns), len(table)).T[task.rows]
    shared = {
        "data": task.data,
        "baselines": replace(task.data, values=values, features=settings.baselines),
        "procedure": procedure(run),
        "folds": settings.folds,
    }
    return [
        Job(
            "evaluate",
            run.path("folds", task.name, f"{n}.json"),
            _validate,
            shared | {"seed": derive_seed(task.seed, n)},
        )
        for n in range(1, settings.repeats + 1)
    ]


def _validate(path: Path, data: Dataset, baselines: Dataset, procedure: Procedure, folds: int, seed: int) -> None:
    save_json(path, "predictions", cross_validate(procedure, data, baselines, folds, seed).to_dict("list"))


def _conclude(
    folder: Path,
    rounds: dict[str, list[Path]],
    skipped: dict[str, str],
    rows: dict[str, pd.DataFrame],
    cohort_size: int,
) -> None:
    summary, tables = [], []
    for task, keys in rows.items():
        about = {
            "task": task,
            "protocol": "nested",
            "subset": "all",
            "unlabelled": cohort_size - keys.patient.nunique(),
        }
        if task in skipped:
            summary.append(about | {"n": keys.patient.nunique(), "note": skipped[task]})
            continue
        parts = (pd.DataFrame(load_json(p, "predictions")).assign(repeat=n) for n, p in enumerate(rounds[task], 1))
        predictions = pd.concat(parts, ignore_index=True)
        who = keys.iloc[predictions.pop("row")].reset_index(drop=True).assign(task=task, protocol="nested")
        tables.append(predictions := pd.concat([who, predictions], axis=1))
        summary += [about | {"model": name} | summarise(own) for name, own in predictions.groupby("model", sort=False)]
    table = pd.DataFrame(summary)
    save_table(folder / "summary.csv", table.reindex(columns=list(dict.fromkeys([*SUMMARY, *table, "note"]))))
    save_table(folder / "predictions.csv", pd.concat(tables) if tables else pd.DataFrame(columns=["patient", "task"]))
