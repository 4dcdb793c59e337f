"""Tells RF from what is often mistaken for it."""

import numpy as np

LINES, LAGS = 16, 24


def is_detected(frame: np.ndarray) -> bool:
    """Whether (line, sample) is an envelope, log-compressed or not.

    Those keep one sign, and so does RF with a large offset. But RF oscillates: half a period on, it
    correlates negatively with itself.
    """
    lines = frame[:: max(1, len(frame) // LINES)].astype(np.float64)
    if lines.min() < 0 < lines.max():
        return False
    lines -= lines.mean(axis=1, keepdims=True)
    energy, *lagged = (np.vdot(lines[:, lag:], lines[:, : lines.shape[1] - lag]) for lag in range(LAGS))
    return bool(lagged[0] > 0.2 * energy and min(lagged) > -0.15 * energy)
