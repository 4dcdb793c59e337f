"""Stratified folds that never split a patient."""

import numpy as np

from quscli.core.dataset import Dataset

LEAST_PATIENTS_IN_CLASS = 5


def smaller_class(data: Dataset) -> int:
    """The number of patients in the smaller class."""
    return min(len(np.unique(data.patients[data.positive == side])) for side in (False, True))


def why_skipped(data: Dataset) -> str | None:
    if (count := smaller_class(data)) < LEAST_PATIENTS_IN_CLASS:
        return f"skipped: one class has {count} patients, and at least {LEAST_PATIENTS_IN_CLASS} are needed"
    return None


def assign_folds(data: Dataset, folds: int, seed: int) -> np.ndarray:
    """Each row's fold. A class with fewer patients than `folds` gets fewer, so that each holds both classes."""
    _, patient_of_row = np.unique(data.patients, return_inverse=True)
    share = np.bincount(patient_of_row, data.positive) / np.bincount(patient_of_row)
    # Dealt like cards in this order, patients with visits in both classes count towards either.
    order = np.lexsort((np.random.default_rng(seed).random(len(share)), np.floor(share) + np.ceil(share)))
    return (order.argsort() % min(folds, smaller_class(data)))[patient_of_row]
