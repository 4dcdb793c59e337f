"""What tuning inside a training set needs: folds split by patient, and scaled inputs."""

import numpy as np


def inner_folds(positive: np.ndarray, patients: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """(fold, row): which rows each fold holds out. The classes are dealt evenly, and no patient is split."""
    _, patient_of_row = np.unique(patients, return_inverse=True)
    share = np.bincount(patient_of_row, positive) / np.bincount(patient_of_row)
    order = np.lexsort((np.random.default_rng(seed).random(len(share)), share))
    folds = min(folds, len(share))
    return (order.argsort() % folds)[patient_of_row] == np.arange(folds)[:, None]


def standard_scaling(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and SD. A constant column gets an infinite SD, and so z-scores of zero."""
    centre, spread = table.mean(axis=0), table.std(axis=0)
    return centre, np.where(spread > 1e-7 * np.abs(centre), spread, np.inf)


def normal_scaling(table: np.ndarray, normal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and scale that put the normal rows' mean at 0 and the farthest value at 0.9 (Baek 2020)."""
    centre = table[normal if normal.any() else ~normal].mean(axis=0)
    reach = np.abs(table - centre).max(axis=0)
    return centre, np.where(reach > 1e-7 * np.abs(centre), reach / 0.9, np.inf)
