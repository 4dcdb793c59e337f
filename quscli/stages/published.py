"""Each paper's own protocol. Its figure is optimistic, so it is reported beside the others and never alone."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from quscli.artifacts.outcomes import load_outcome, save_outcome
from quscli.core.dataset import Dataset
from quscli.core.errors import InputError
from quscli.core.seeds import derive_seed
from quscli.engine.job import Job
from quscli.stages import trials
from quscli.stages.rows import with_images
from quscli.stages.run import Run
from quscli.stages.tasks import Task, procedure
from quscli.validation.classifier import Classifier
from quscli.validation.folds import draw_test_group
from quscli.validation.nested import NO_RIVALS, folds_of, trial
from quscli.validation.procedure import Procedure

FRAME_SPLITS, FRAME_TEST_SHARE, MAP_FOLDS = 15, 0.3, 10


def jobs(run: Run, task: Task) -> list[Job]:
    protocol = PROTOCOLS.get(run.study.preset)
    return protocol(run, task) if protocol and run.study.evaluate.published else []


def check(run: Run) -> None:
    study, protocol = run.study, PROTOCOLS.get(run.study.preset)
    needs = {
        _best_fold: (
            study.evaluate.has_test_group and study.evaluate.repeats,
            "takes the best fold's model to a test group. Set evaluate.holdout or test_share, and repeats",
        ),
        _split_frames: (study.features.unit != "patient", "splits by frame. Set features.unit to frame"),
        _fold_maps: (study.features.unit != "patient", "splits by map. Set features.unit to frame"),
    }
    met, problem = needs.get(protocol, (True, ""))  # type: ignore[arg-type]
    if study.evaluate.published and not met:
        raise InputError(f"evaluate.published: the protocol of {study.preset} {problem}, or switch it off.")


def _best_fold(run: Run, task: Task) -> list[Job]:
    if not task.test.any():
        return []
    arguments = {
        **task.rows.arguments,
        "test": task.test,
        "rounds": trials.nested(run, task),
        "procedure": procedure(run),
        "seed": task.seed,
    }
    return [Job("evaluate", run.path("folds", task.name, "published.h5"), _test_best_folds, arguments)]


def _test_best_folds(
    path: Path, data: Dataset, images: list[dict], test: np.ndarray, rounds: list[Path], procedure: Procedure, seed: int
) -> None:
    """Each model's most accurate fold is fitted again, which its seed makes exact."""
    data = with_images(data, images)
    fitted: dict[str, Classifier] = {}
    found = pd.concat(load_outcome(file)["predictions"] for file in rounds)
    for name, settings in procedure.models.items():
        own = found[(found.model == name) & found.pooled]
        repeat, fold = (own.called == own.label).groupby([own.repeat, own.fold]).mean().idxmax()
        left_out = data.patients[own.row[(own.repeat == repeat) & (own.fold == fold)]]
        training = data.rows(~test & ~np.isin(data.patients, left_out))
        fold_seed = derive_seed(derive_seed(seed, repeat), fold)
        fitted |= replace(procedure, models={name: settings}).fit(training, fold_seed)
    predictions = trial(procedure, data, test, seed, fitted=fitted, shuffles=0)["predictions"]
    save_outcome(path, {"predictions": predictions.assign(repeat=1)})


def _split_frames(run: Run, task: Task) -> list[Job]:
    """Fifteen random 70/30 splits of the frames (Baek 2020)."""
    data, found = task.development.data, []
    for repeat in range(1, FRAME_SPLITS + 1):
        seed = derive_seed(task.seed, "published", repeat)
        test = draw_test_group(np.arange(len(data.labels)), [data.labels], FRAME_TEST_SHARE, seed)
        found += _by_row(run, task, lambda _, test=test: test.astype(int), repeat, [1])  # type: ignore[misc]
    return found


def _fold_maps(run: Run, task: Task) -> list[Job]:
    """Ten folds of the maps (Song 2022)."""
    return _by_row(run, task, lambda data: folds_of(data, MAP_FOLDS, derive_seed(task.seed, "published")))


def _by_row(
    run: Run, task: Task, deal: Callable[[Dataset], np.ndarray], repeat: int = 1, folds: list[int] | None = None
) -> list[Job]:
    """Each row counts as a patient of its own, so one subject lies on both sides of a split."""
    own = task.development
    own = replace(own, data=replace(own.data, patients=np.arange(len(own.visits)), visits=None))
    seed = derive_seed(task.seed, "published", repeat)
    return trials.round_jobs(run, task, f"published-{repeat}", own, deal(own.data), seed, NO_RIVALS, repeat, folds)


def splits_patients(run: Run) -> bool:
    return PROTOCOLS.get(run.study.preset) in (_split_frames, _fold_maps)


# The protocol of mstnet is its split by patient, which is reported as `holdout`.
PROTOCOLS: dict[str, Callable[[Run, Task], list[Job]]] = {
    "scatteromics": _best_fold,
    "hscan-burr": _split_frames,
    "nonlinearity-cnn": _fold_maps,
}
