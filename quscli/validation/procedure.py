"""Everything that is learned from data, as one procedure: imputation, selection, tuning, fit and cut-off.

`select` and `train` run it on all development patients, and `evaluate` runs it afresh in each fold. It
is handed training rows only, so nothing can leak from the rows on which it is then tested.
"""

from dataclasses import dataclass, replace

import numpy as np

from quscli.core.dataset import Dataset
from quscli.core.seeds import derive_seed
from quscli.core.settings import Settings
from quscli.models import MODELS
from quscli.models.model import Model
from quscli.selection import SELECTORS
from quscli.selection.selector import Candidates, Selection
from quscli.stats.roc import auc, youden_cutoff


@dataclass(frozen=True)
class Classifier:
    model: Model
    features: tuple[str, ...]
    fill: tuple[float, ...]
    """What stands in for a missing value of each feature."""
    cutoff: float
    """A score above this is called positive."""

    def scores(self, data: Dataset) -> np.ndarray:
        values = data.columns(self.features).values
        return self.model.decision_function(np.where(np.isnan(values), self.fill, values))


@dataclass(frozen=True)
class Selecting:
    """The first half of the procedure, which all its models share."""

    method: str
    settings: Settings

    def __call__(self, data: Dataset, seed: int, in_fold: bool = False) -> Selection:
        return SELECTORS[self.method].select(imputed(data), self.settings, derive_seed(seed, "select"), in_fold)


@dataclass(frozen=True)
class Procedure:
    select: Selecting
    models: dict[str, Settings]

    def fit(self, data: Dataset, seed: int, candidates: Candidates | None = None) -> dict[str, Classifier]:
        """Each model on its best set of features. Without `candidates`, they are first selected from `data`."""
        candidates = candidates or self.select(data, seed, in_fold=True).candidates
        return {name: self._best(name, data, derive_seed(seed, name), candidates) for name in self.models}

    def _best(self, name: str, data: Dataset, seed: int, candidates: Candidates) -> Classifier:
        def fitted(features: tuple[str, ...]) -> Classifier:
            chosen = data.columns(features)
            model = MODELS[name](self.models[name], seed).fit(imputed(chosen).values, data.positive, data.patients)
            return Classifier(
                model, features, tuple(medians(chosen)), youden_cutoff(data.positive, model.unseen_scores_)
            )

        return max(map(fitted, candidates), key=lambda c: float(auc(data.positive, c.model.unseen_scores_)))


def medians(data: Dataset) -> np.ndarray:
    return np.ma.median(np.ma.masked_invalid(data.values), axis=0).filled(0)


def imputed(data: Dataset) -> Dataset:
    missing = np.isnan(data.values)
    return replace(data, values=np.where(missing, medians(data), data.values)) if missing.any() else data
