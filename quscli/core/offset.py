"""The DC offset of RF lines."""

from functools import lru_cache

import numpy as np

LEAST_SAMPLES = 256
CONSTANT_RUN = 32  # No live echo holds one value for this many samples.


def without_offset(recorded: np.ndarray, samples: slice = slice(None)) -> np.ndarray:
    """float32 `recorded[:, samples]`, less each line's offset there.

    A whole line's mean would not do, because the transmit pulse's ring-down outweighs the offset. A tapered
    mean of the samples themselves holds next to nothing of their echoes. Blanked patches become zero, because
    a step to another level would ring far into the echoes beside them.
    """
    start, stop, _ = samples.indices(recorded.shape[1])
    extra = max(LEAST_SAMPLES - (stop - start), 0) // 2
    first = max(start - extra, 0)
    values = recorded[:, first : stop + extra].astype(np.float32)
    taper = _taper(values.shape[1])
    offset = values @ taper
    # Only lines in which four probes agree can hold a blanked patch.
    same = np.diff(values[:, :: CONSTANT_RUN // 4].copy()) == 0
    patched = np.flatnonzero((same[:, 2:] & same[:, 1:-1] & same[:, :-2]).any(axis=1))
    if len(patched):
        live = _is_live(lines := values[patched])
        offset[patched] = (lines * live) @ taper / np.maximum(live @ taper, 1e-30)
        values[patched] = np.where(live, lines, offset[patched, None])
    values -= offset[:, None]
    return values[:, start - first : stop - first]


@lru_cache(16)
def _taper(length: int) -> np.ndarray:
    window = np.hanning(length + 2)[1:-1]
    return (window / window.sum()).astype(np.float32)


def _is_live(lines: np.ndarray) -> np.ndarray:
    starts = np.flatnonzero(np.diff(lines, prepend=np.float32("nan")))
    lengths = np.diff(starts, append=lines.size)
    return np.repeat(lengths < CONSTANT_RUN, lengths).reshape(lines.shape)
