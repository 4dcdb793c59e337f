"""The validation loop that every preset shares."""

import numpy as np
import pandas as pd

from quscli.core.dataset import Dataset
from quscli.core.seeds import derive_seed
from quscli.stats.roc import auc, youden_cutoff
from quscli.validation.folds import assign_folds
from quscli.validation.procedure import Procedure, imputed, medians


def cross_validate(procedure: Procedure, data: Dataset, baselines: Dataset, folds: int, seed: int) -> pd.DataFrame:
    """One round of cross-validation: each row's prediction by each model and baseline that never saw it."""
    fold_of_row = assign_folds(data, folds, derive_seed(seed, "folds"))
    return pd.concat(
        predict_held_out(procedure, data, baselines, fold_of_row == fold, derive_seed(seed, fold)).assign(fold=fold + 1)
        for fold in np.unique(fold_of_row)
    )


def predict_held_out(
    procedure: Procedure, data: Dataset, baselines: Dataset, held_out: np.ndarray, seed: int
) -> pd.DataFrame:
    """Fit everything on the other rows, and score the `held_out` ones."""
    results = {
        name: (classifier.scores(data.rows(held_out)), classifier.cutoff, "+".join(classifier.features))
        for name, classifier in procedure.fit(data.rows(~held_out), seed).items()
    }
    for name in baselines.features:
        results[f"baseline:{name}"] = (*_score_baseline(baselines.columns((name,)), held_out), name)
    rows = {"row": np.flatnonzero(held_out), "positive": data.positive[held_out]}
    return pd.concat(
        pd.DataFrame({"model": name, **rows, "score": scores, "predicted": scores > cutoff, "features": features})
        for name, (scores, cutoff, features) in results.items()
    )


def _score_baseline(baseline: Dataset, held_out: np.ndarray) -> tuple[np.ndarray, float]:
    """Its raw value, with the direction and the cut-off that the training rows give."""
    training, values = baseline.rows(~held_out), baseline.values[held_out, 0]
    known = imputed(training).values[:, 0]
    sign = 1 if auc(training.positive, known) >= 0.5 else -1
    scores = sign * np.where(np.isnan(values), medians(training), values)
    return scores, youden_cutoff(training.positive, sign * known)
