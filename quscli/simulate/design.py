"""What a preset's simulated cohort consists of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Design:
    study: dict[str, Any]
    """The study file's sections."""
    tables: dict[str, pd.DataFrame]
    """By file name: `scans.csv`, `patients.csv` and `truth.csv`."""
    recordings: dict[str, Callable[[np.random.Generator], np.ndarray]]
    """By file name: makes the (frame, line, sample) RF of a `.mat`, or the uint8 (row, column) picture of a `.png`."""


def graded(counts: tuple[int, ...], order: np.ndarray) -> np.ndarray:
    """Grades in the proportions of `counts`, rising with `order`."""
    place = (order.argsort().argsort() + 0.5) / len(order)
    return np.searchsorted(np.cumsum(counts) / sum(counts), place)
