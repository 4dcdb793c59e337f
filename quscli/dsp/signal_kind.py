"""Tells RF from what is often mistaken for it. RF oscillates: half a period on, it correlates negatively."""

import numpy as np

LINES, LAGS = 16, 24


def is_detected(frame: np.ndarray) -> bool:
    """Whether (line, sample) is an envelope, log-compressed or not. Those keep one sign, as does RF with an offset."""
    lines = _some(frame)
    return not lines.min() < 0 < lines.max() and _is_smooth(lines)


def is_transposed(frame: np.ndarray) -> bool:
    """Whether (line, sample) is RF with its axes swapped."""
    return len(frame) > LAGS and _is_smooth(_some(frame)) and _correlations(_some(frame.T)).min() < -0.4


def _some(frame: np.ndarray) -> np.ndarray:
    return frame[:: max(1, len(frame) // LINES)].astype(np.float64)


def _is_smooth(lines: np.ndarray) -> bool:
    correlations = _correlations(lines)
    return bool(correlations[0] > 0.2 and correlations.min() > -0.15)


def _correlations(lines: np.ndarray) -> np.ndarray:
    """With themselves, one sample on and more."""
    centred = np.pad(lines - lines.mean(axis=1, keepdims=True), ((0, 0), (0, LAGS))).ravel()
    energy, *lagged = (centred[lag:] @ centred[: len(centred) - lag] for lag in range(LAGS))
    return np.array(lagged) / (energy or 1)
