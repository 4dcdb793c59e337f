"""What an estimator is: its settings, its outputs with units, and a function from a region to maps."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from quscli.core.errors import ScanError
from quscli.core.scan import Region, Scan
from quscli.core.settings import Settings
from quscli.dsp.windows import Grid

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Output:
    title: str
    unit: str = ""
    colour_range: tuple[float, float] | None = None
    """For a map: the one colour scale on which all scans are drawn."""


@dataclass(frozen=True)
class Maps:
    values: Arrays
    """By output name: a (frame, line, sample) map on `centres`, or one number for each frame."""
    centres: tuple[np.ndarray, np.ndarray] | None = None
    """The lines and samples of the maps' pixels, counted from the corner of the region's box."""
    quality: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Phantom:
    scan: Scan
    attenuation_db_cm_mhz: float


@dataclass(frozen=True)
class Estimator:
    settings: type[Settings]
    outputs: Mapping[str, Output]
    estimate: Callable[..., Maps]
    """Takes the region and the settings, and then the calibration if there is one."""
    calibrate: Callable[[Phantom, Any], Arrays] | None = None
    """Measures a reference phantom, once for all the scans that share it."""


class WindowSettings(Settings):
    window_mm: tuple[PositiveFloat, PositiveFloat] = (3, 3)
    """Axial and lateral size of the sliding window."""
    window_px: tuple[PositiveInt, PositiveInt] | None = None
    """The window in samples and lines; replaces `window_mm`."""
    step_px: tuple[PositiveInt, PositiveInt] = (4, 1)
    """The step between windows, in samples and lines."""
    step_mm: tuple[PositiveFloat, PositiveFloat] | None = None
    """The axial and lateral step; replaces `step_px`."""

    def grid(self, region: Region) -> Grid:
        samples, lines = self.window_px or to_pixels(self.window_mm, region)
        sample_step, line_step = to_pixels(self.step_mm, region) if self.step_mm else self.step_px
        box_lines, box_samples = region.envelope.shape[1:]
        if lines > box_lines or samples > box_samples:
            axial, lateral = region.pixel_mm
            raise ScanError(
                f"the ROI ({box_samples * axial:.1f} x {box_lines * lateral:.1f} mm) is smaller than the "
                f"window ({samples * axial:.1f} x {lines * lateral:.1f} mm). Enlarge it, or lower window_mm."
            )
        return Grid(lines, samples, line_step, sample_step)


def to_pixels(size_mm: tuple[float, float], region: Region) -> tuple[int, int]:
    """An axial and a lateral length as samples and lines."""
    samples, lines = (max(1, round(mm / pixel)) for mm, pixel in zip(size_mm, region.pixel_mm, strict=True))
    return samples, lines


Fraction = Annotated[float, Field(ge=0, lt=0.5)]
