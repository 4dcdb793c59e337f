"""Hides the writing that scanners burn into the margins of their pictures."""

import numpy as np
import scipy

STROKE_PX = 9  # No letter's stroke is this thick.
LEAST_SHARE = 0.3


def tissue_only(grey: np.ndarray) -> np.ndarray:
    """uint8 (row, column), black outside the rectangle around its large patches of echo. For display only."""
    rim = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    if (counts := np.bincount(rim)).max() < LEAST_SHARE * len(rim):
        return grey  # It has no margin.
    lit = np.abs(grey.astype(np.int16) - counts.argmax()) > 2
    patches, count = scipy.ndimage.label(scipy.ndimage.uniform_filter(lit.astype(np.float32), STROKE_PX) > 0.95)
    shown = np.zeros_like(grey)
    if count:
        areas = np.bincount(patches.ravel())
        large = areas >= LEAST_SHARE * areas[1:].max()
        (tight,) = scipy.ndimage.find_objects((large[patches] & (patches > 0)).astype(np.uint8))
        box = tuple(slice(max(part.start - STROKE_PX // 2, 0), part.stop + STROKE_PX // 2) for part in tight)
        shown[box] = grey[box]
    return shown
