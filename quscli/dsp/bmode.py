"""Pictures with true proportions."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from quscli.core.geometry import Geometry
from quscli.core.scan import Scan
from quscli.dsp.envelope import envelope

DYNAMIC_RANGE_DB = 55


@dataclass(frozen=True)
class Canvas:
    """Square pixels that cover a scan. `left_mm` and `top_mm` are the first pixel's centre."""

    left_mm: float
    top_mm: float
    pixel_mm: float
    rows: int
    columns: int

    @classmethod
    def covering(cls, geometry: Geometry, longest_side: int) -> "Canvas":
        x, z = geometry.to_mm(np.arange(geometry.lines)[:, None], np.array([0, geometry.samples - 1]))
        pixel = float(max(np.ptp(x), np.ptp(z))) / (longest_side - 1)
        rows, columns = (round(np.ptp(along) / pixel) + 1 for along in (z, x))
        return cls(float(x.min()), float(z.min()), pixel, rows, columns)

    @property
    def extent_mm(self) -> tuple[float, float, float, float]:
        """Left, right, bottom and top edges."""
        left, top = self.left_mm - self.pixel_mm / 2, self.top_mm - self.pixel_mm / 2
        return left, left + self.columns * self.pixel_mm, top + self.rows * self.pixel_mm, top

    def indices(self, geometry: Geometry) -> tuple[np.ndarray, np.ndarray]:
        """The fractional line and sample under each pixel."""
        x = self.left_mm + np.arange(self.columns) * self.pixel_mm
        z = self.top_mm + np.arange(self.rows)[:, None] * self.pixel_mm
        return geometry.to_index(x, z)


def bmode(scan: Scan, canvas: Canvas) -> np.ndarray:
    """The first frame as the scanner would show it, time gain included: uint8 (row, column)."""
    recorded = scan.rf[0].astype(np.float32)
    amplitude = envelope(recorded - recorded.mean(axis=1, keepdims=True))
    samples_in_pixel = max(1, int(canvas.pixel_mm / scan.geometry.sample_spacing_mm))
    amplitude = ndimage.uniform_filter1d(amplitude, samples_in_pixel, axis=1)
    picture = ndimage.map_coordinates(amplitude, canvas.indices(scan.geometry), order=1)
    white = np.quantile(picture, 0.999) or 1
    level_db = 20 * np.log10(np.maximum(picture / white, 1e-6))
    return (255 * np.clip(1 + level_db / DYNAMIC_RANGE_DB, 0, 1)).astype(np.uint8)
