"""What tuning inside a training set needs: folds split by patient, and scaled inputs."""

import numpy as np

from quscli.stats.dealing import dealing_order


def inner_folds(positive: np.ndarray, patients: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """(fold, row): which rows each fold holds out. The classes are dealt evenly, and no patient is split."""
    place = dealing_order(patients, positive, seed)
    folds = min(folds, place.max() + 1)
    return place % folds == np.arange(folds)[:, None]


def standard_scaling(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and SD. A constant column gets an infinite SD, and so z-scores of zero."""
    centre, spread = table.mean(axis=0), table.std(axis=0)
    return centre, np.where(spread > 1e-7 * np.abs(centre), spread, np.inf)


def normal_scaling(table: np.ndarray, normal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and scale that put the normal rows' mean at 0 and the farthest value at 0.9 (Baek 2020)."""
    centre = table[normal if normal.any() else ~normal].mean(axis=0)
    reach = np.abs(table - centre).max(axis=0)
    return centre, np.where(reach > 1e-7 * np.abs(centre), reach / 0.9, np.inf)
