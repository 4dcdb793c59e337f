"""Figures of merit from held-out predictions."""

import numpy as np
import pandas as pd

from quscli.stats.intervals import corrected_interval
from quscli.stats.roc import auc


def summarise(predictions: pd.DataFrame) -> dict[str, float]:
    """For one task and model. AUCs are averaged over folds, whose scores are not on one scale."""
    folds = predictions.groupby(["repeat", "fold"])
    areas = np.array([auc(fold.positive.to_numpy(), fold.score.to_numpy()) for _, fold in folds])
    low, high = corrected_interval(areas, predictions.fold.nunique())
    return {
        "n": predictions.patient.nunique(),
        "n_positive": predictions.patient[predictions.positive].nunique(),
        "auc": areas.mean(),
        "auc_low": low,
        "auc_high": high,
        "sensitivity": predictions.predicted[predictions.positive].mean(),
        "specificity": 1 - predictions.predicted[~predictions.positive].mean(),
    }
