"""What a model is."""

from typing import Any, ClassVar, Protocol, Self

import numpy as np

from quscli.core.settings import Settings


class Model(Protocol):
    """A two-class classifier in the manner of scikit-learn, whose fitted state is plain arrays."""

    Settings: ClassVar[type[Settings]]
    unseen_scores_: np.ndarray
    """Each training row's score from fits that did not see its patient: out-of-bag or inner folds."""

    def __init__(self, settings: Any, seed: int) -> None: ...

    def fit(self, table: np.ndarray, positive: np.ndarray, patients: np.ndarray) -> Self: ...

    def decision_function(self, table: np.ndarray) -> np.ndarray:
        """A score for each row; higher means positive."""

    def state(self) -> dict[str, np.ndarray]: ...

    def restore(self, state: dict[str, np.ndarray]) -> Self: ...
