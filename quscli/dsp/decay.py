"""The fall of echo amplitude with depth, which shape statistics would mistake for clustering."""

import numpy as np


def depth_decay(envelope: np.ndarray) -> np.ndarray:
    """The exponential fitted to `envelope` (frame, line, sample), as a factor that is 1 at mid-depth.

    The fit is to the logarithm, so a bright spot hardly moves it. NaN and zero pixels are left out.
    """
    samples = envelope.shape[-1]
    total, count = np.zeros(samples), np.zeros(samples)
    for frame in envelope:
        valid = frame > 0
        total += np.log(np.where(valid, frame, 1)).sum(axis=0)
        count += valid.sum(axis=0)
    depth = np.arange(samples) - (samples - 1) / 2
    if np.count_nonzero(count) < 2:
        return np.ones(samples, np.float32)
    centred = depth - np.average(depth, weights=count)
    slope = centred @ total / (centred**2 @ count)
    return np.exp(slope * depth).astype(np.float32)
