"""What a model learns from."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Dataset:
    values: np.ndarray
    """(row, feature). NaN marks a missing value."""
    features: tuple[str, ...]
    positive: np.ndarray
    """For each row, whether it has the condition."""
    patients: np.ndarray
    """For each row, its patient. A patient's rows stay together in every fold and bootstrap."""

    def rows(self, which: np.ndarray) -> "Dataset":
        return replace(self, values=self.values[which], positive=self.positive[which], patients=self.patients[which])

    def columns(self, names: tuple[str, ...]) -> "Dataset":
        return replace(self, values=self.values[:, [self.features.index(n) for n in names]], features=names)
