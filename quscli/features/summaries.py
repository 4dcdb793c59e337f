"""Statistics of a map's pixels, for each frame."""

from collections.abc import Callable, Mapping
from typing import Annotated

import numpy as np
from pydantic import Field, field_validator

from quscli.core.errors import suggest
from quscli.core.settings import Settings


def quantile(ordered: np.ndarray, fraction: float) -> float:
    """Linear interpolation in sorted values."""
    below, weight = divmod(fraction * (len(ordered) - 1), 1)
    lower, upper = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
    return float(lower) + weight * (float(upper) - float(lower))


# Each takes a frame's pixels, sorted and winsorised.
STATISTICS: dict[str, Callable[[np.ndarray], float]] = {
    "mean": lambda ordered: float(ordered.mean(dtype=np.float64)),
    "iqr": lambda ordered: quantile(ordered, 0.75) - quantile(ordered, 0.25),
}


class Summaries(Settings):
    statistics: Annotated[tuple[str, ...], Field(min_length=1)] = ("mean", "iqr")
    """The statistics taken of each map."""
    winsor: Annotated[float, Field(ge=0, lt=0.25)] = 0.01
    """This fraction of a map's pixels, at each end, is clipped first."""

    @field_validator("statistics")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in set(names) - set(STATISTICS):
            raise ValueError(f"unknown statistic '{name}'. {suggest(name, STATISTICS)}")
        return names


def frame_features(values: Mapping[str, np.ndarray], settings: Summaries) -> dict[str, np.ndarray]:
    """One number for each frame: `<map>_<statistic>` of the maps, and the other outputs as they are."""
    features = {}
    for name, frames in values.items():
        if frames.ndim == 1:
            features[name] = frames
        else:
            table = np.array([_summarise(frame, settings) for frame in frames]).T
            features |= {f"{name}_{statistic}": row for statistic, row in zip(settings.statistics, table, strict=True)}
    return features


def _summarise(frame: np.ndarray, settings: Summaries) -> list[float]:
    ordered = np.sort(frame[np.isfinite(frame)])
    if not ordered.size:
        return [np.nan] * len(settings.statistics)
    ordered = ordered.clip(quantile(ordered, settings.winsor), quantile(ordered, 1 - settings.winsor))
    return [STATISTICS[name](ordered) for name in settings.statistics]
