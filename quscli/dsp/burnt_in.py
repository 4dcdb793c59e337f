"""Hides the writing that scanners burn into the margins of their pictures."""

import numpy as np
import scipy

STROKE_PX = 9  # No letter's stroke is this thick.
LEAST_SHARE = 0.3
LEAST_SIDE_PX = 128  # A smaller image is a patch, with no room for writing.


def tissue(grey: np.ndarray) -> np.ndarray:
    """Which pixels of a uint8 picture lie in the rectangle around its large patches of echo."""
    rim = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    if (counts := np.bincount(rim)).max() < LEAST_SHARE * len(rim) or min(grey.shape) < LEAST_SIDE_PX:
        return np.ones(grey.shape, bool)  # It has no margin.
    lit = np.abs(grey.astype(np.int16) - counts.argmax()) > 2
    patches, count = scipy.ndimage.label(scipy.ndimage.uniform_filter(lit.astype(np.float32), STROKE_PX) > 0.95)
    shown = np.zeros(grey.shape, bool)
    if count:
        areas = np.bincount(patches.ravel())
        large = areas >= LEAST_SHARE * areas[1:].max()
        (tight,) = scipy.ndimage.find_objects((large[patches] & (patches > 0)).astype(np.uint8))
        box = tuple(slice(max(part.start - STROKE_PX // 2, 0), part.stop + STROKE_PX // 2) for part in tight)
        shown[box] = True
    return shown
