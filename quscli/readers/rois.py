"""An ROI as a (line, sample) mask on a scan's first frame."""

from pathlib import Path
from typing import Self

import numpy as np
from pydantic import NonNegativeInt, model_validator

from quscli.core.acquisition import Acquisition
from quscli.core.errors import ScanError
from quscli.core.scan import Scan
from quscli.core.settings import Settings
from quscli.readers import reader_for, reading
from quscli.readers.recording import arrange


class Box(Settings):
    depth_mm: tuple[float, float]
    """Top and bottom."""
    lines: tuple[NonNegativeInt, NonNegativeInt] | None = None
    """The first line, counting from 0, and the one after the last. All lines if not given."""

    @model_validator(mode="after")
    def _ends_rise(self) -> Self:
        if any(ends and ends[0] >= ends[1] for ends in (self.depth_mm, self.lines)):
            raise ValueError("give the smaller end of depth_mm and of lines first")
        return self


def box_mask(box: Box, scan: Scan) -> np.ndarray:
    geometry = scan.geometry
    depths, (top, bottom), (first, stop) = geometry.depths_mm, box.depth_mm, box.lines or (0, geometry.lines)
    slack = geometry.sample_spacing_mm
    if top < depths[0] - slack or bottom > depths[-1] + slack or stop > geometry.lines or bottom - top < slack:
        raise ScanError(
            f"ingest.roi ({top:g} to {bottom:g} mm, lines {first} to {stop}) does not fit the scan "
            f"({depths[0]:.1f} to {depths[-1]:.1f} mm, {geometry.lines} lines). Correct it, or check axes."
        )
    mask = np.zeros((geometry.lines, geometry.samples), bool)
    mask[first:stop] = (depths >= top) & (depths < bottom)
    return mask


def read_mask(path: Path, scan: Scan) -> np.ndarray:
    """A mask stored with the scan's own axes. Of a mask with several frames, the first is used."""
    with reading(path):
        data = reader_for(path).read(path, Acquisition()).data
        mask = arrange(data, scan.acquisition.require("axes"))[0] != 0
        if mask.shape != scan.rf.shape[1:] or not mask.any():
            raise ScanError(
                f"the mask is {'' if mask.any() else 'empty, and '}{mask.shape[0]} lines x {mask.shape[1]} "
                f"samples; the scan is {scan.rf.shape[1]} x {scan.rf.shape[2]}. Mark the ROI on the first "
                "frame, in an array with the scan's size and axes."
            )
        return mask
