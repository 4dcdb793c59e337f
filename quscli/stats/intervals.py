"""95% intervals for figures from cross-validation."""

import numpy as np
from scipy import stats


def corrected_interval(fold_values: np.ndarray, folds: int) -> tuple[float, float]:
    """For the mean over repeated k-fold cross-validation (Nadeau and Bengio 2003).

    Folds share their training patients, so the plain standard error of the mean is far too small.
    """
    count = len(fold_values)
    error = np.sqrt(np.var(fold_values, ddof=1) * (1 / count + 1 / (folds - 1)))
    half = stats.t.ppf(0.975, count - 1) * error
    return max(0.0, fold_values.mean() - half), min(1.0, fold_values.mean() + half)
