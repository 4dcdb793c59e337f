"""What a selector is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from quscli.core.dataset import Dataset
from quscli.core.settings import Settings

Candidates = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Selection:
    candidates: Candidates
    """The sets of features that go on. Each model keeps the one that serves it best."""
    ranking: dict[str, Any]
    """Columns for the ranking table: `features`, the selector's own figures, and `selected`."""


@dataclass(frozen=True)
class Selector:
    settings: type[Settings]
    select: Callable[[Dataset, Any, int, bool], Selection]
    """Takes the data, the settings, a seed, and whether it runs inside a fold and may take short cuts."""
    check_size: Callable[[int, int, Any], None] = lambda rows, features, settings: None
    """Refuses, before any work, a job too large to finish."""
