"""Recognises a frame by its speckle, whatever its container, number type, gain or mild compression."""

from collections.abc import Iterator

import numpy as np

from quscli.core.iq import Remodulated
from quscli.core.scan import Scan

PLACES = 24  # Along each axis.
MOST_FRAMES = 64
LEAST_LIKENESS = 0.55  # Unrelated speckle gives 0, with an SD near 0.05.
LEAST_MARKS = 150
ROWS_AT_ONCE = 512


def marks(scan: Scan) -> np.ndarray:
    """(frame, mark): at fixed places near the middle, whether the signal twists up (1), down (-1) or is flat (0).

    Taking differences both ways cancels what all scans share: layers, edges, gradients and the probe's ringing.
    """
    rf = scan.rf
    frames = (rf.pairs[..., int(rf.q_first)] if isinstance(rf, Remodulated) else rf)[:MOST_FRAMES]
    gap = 5 if min(frames.shape[1:]) > 4 * PLACES else 2  # Wider differences outlast compression.
    few = 3 if frames.shape[2] > 2 * frames.shape[1] > 4 * PLACES else 1  # Long lines hold more, so fewer are read.
    line, sample = (
        _places(length, count, gap)
        for length, count in zip(frames.shape[1:], (PLACES // few, PLACES * few), strict=True)
    )
    a, b, c, d = (
        frames[:, (line[:, None] + across) % frames.shape[1], (sample + along) % frames.shape[2]].astype(np.float64)
        for across in (0, gap)
        for along in (0, gap)
    )
    return np.sign(a - b - c + d).astype(np.int8).reshape(len(frames), -1)


def _places(length: int, count: int, gap: int) -> np.ndarray:
    margin = length // 5 if length > 4 * PLACES else 0
    return np.unique(np.linspace(margin, length - 1 - gap - margin, count).astype(int).clip(0))


def alike(scans: list[np.ndarray]) -> Iterator[tuple[int, int]]:
    """The pairs of `marks`, from scans of one size, in which the first frame of one is a frame of the other."""
    firsts = _unit(np.array([scan[0] for scan in scans]))
    owners, frames = np.repeat(np.arange(len(scans)), [len(scan) for scan in scans]), np.concatenate(scans)
    for start in range(0, len(frames), ROWS_AT_ONCE):
        for row, other in np.argwhere(_unit(frames[start : start + ROWS_AT_ONCE]) @ firsts.T > LEAST_LIKENESS):
            if owners[start + row] != other:
                yield int(owners[start + row]), int(other)


def _unit(rows: np.ndarray) -> np.ndarray:
    """Frames with too little texture to tell apart are like no other."""
    count = np.count_nonzero(rows, axis=1, keepdims=True)
    return rows * np.where(count >= LEAST_MARKS, 1 / np.sqrt(count.clip(1)), 0).astype(np.float32)
