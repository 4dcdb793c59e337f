"""ROC analysis of scores against true/false labels. A higher score means positive."""

import numpy as np
from scipy.stats import rankdata


def auc(positive: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The area under the ROC curve along the last axis of `scores`; NaN if a class is absent."""
    positives, negatives = np.count_nonzero(positive), np.count_nonzero(~positive)
    if not positives or not negatives:
        return np.full(scores.shape[:-1], np.nan)
    rank_sum = rankdata(scores, axis=-1)[..., positive].sum(axis=-1)
    return (rank_sum - positives * (positives + 1) / 2) / (positives * negatives)


def roc_curve(positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sensitivity, specificity and falling cut-offs, which lie midway between the distinct scores."""
    levels, index = np.unique(-scores, return_inverse=True)
    found, false = (
        np.r_[0, np.bincount(index[rows], minlength=len(levels)).cumsum()] for rows in (positive, ~positive)
    )
    cutoffs = -np.r_[levels[0] - 1, (levels[1:] + levels[:-1]) / 2, levels[-1] + 1]
    return found / found[-1], 1 - false / false[-1], cutoffs


def youden_cutoff(positive: np.ndarray, scores: np.ndarray) -> float:
    """The cut-off with the greatest sensitivity + specificity; of equals, the most balanced."""
    sensitivity, specificity, cutoffs = roc_curve(positive, scores)
    order = np.lexsort((np.abs(sensitivity - specificity), -np.round(sensitivity + specificity, 12)))
    return float(cutoffs[order[0]])
