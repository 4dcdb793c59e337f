"""An ROI as a (line, sample) mask on a scan's first frame."""

from pathlib import Path
from typing import Self

import numpy as np
from pydantic import NonNegativeInt, model_validator

from quscli.core.errors import ScanError
from quscli.core.scan import Scan
from quscli.core.settings import Settings
from quscli.dsp.bmode import Picture
from quscli.dsp.polygons import filled, subdivided
from quscli.readers import images, reading
from quscli.readers.masks import VOLUMES, read_raster
from quscli.readers.outlines import Outline, read_outlines
from quscli.readers.recording import arrange

OVERSHOOT = 0.05  # How far past the picture's edge a hand may slip.


class Box(Settings):
    depth_mm: tuple[float, float] | None = None
    """Top and bottom. All depths if not given."""
    lines: tuple[NonNegativeInt, NonNegativeInt] | None = None
    """The first line, counting from 0, and the one after the last. All lines if not given."""

    @model_validator(mode="after")
    def _ends_rise(self) -> Self:
        if any(ends and ends[0] >= ends[1] for ends in (self.depth_mm, self.lines)):
            raise ValueError("give the smaller end of depth_mm and of lines first")
        return self


def box_mask(box: Box, scan: Scan) -> np.ndarray:
    geometry = scan.geometry
    if box.depth_mm and scan.is_bmode:
        scan.acquisition.require("pixel_mm")
    depths, slack = geometry.depths_mm, geometry.sample_spacing_mm
    (top, bottom), (first, stop) = box.depth_mm or (depths[0], depths[-1] + slack), box.lines or (0, geometry.lines)
    if top < depths[0] - slack or bottom > depths[-1] + slack or stop > geometry.lines or bottom - top < slack:
        raise ScanError(
            f"ingest.roi ({top:g} to {bottom:g} mm, lines {first} to {stop}) does not fit the scan "
            f"({depths[0]:.1f} to {depths[-1]:.1f} mm, {geometry.lines} lines). Correct it, or check axes."
        )
    mask = np.zeros((geometry.lines, geometry.samples), bool)
    mask[first:stop] = (depths >= top) & (depths < bottom)
    return mask


def read_mask(path: Path, scan: Scan) -> np.ndarray:
    """The ROI in a file: outlines or a mask drawn on the scan's picture, or a mask on the scan's own grid."""
    picture = Picture.of(scan)
    with reading(path):
        if path.suffix.lower() in (".json", ".roi", ".zip"):
            mask = _inside(read_outlines(path, picture.size), picture)
        else:
            mask = _from_raster(path, scan, picture)
        if not mask.any():
            raise ScanError(
                f"the ROI is empty: it marks none of the scan's {mask.shape[0]} lines x {mask.shape[1]} samples. "
                "Mark the ROI on the first frame."
            )
        return mask


def _inside(outlines: list[Outline], picture: Picture) -> np.ndarray:
    inside, holes = np.zeros((2, picture.geometry.lines, picture.geometry.samples), bool)
    for outline in outlines:
        area = np.zeros_like(inside)
        for ring in outline.rings:
            if not (np.abs(ring / picture.size - 0.5) <= 0.5 + OVERSHOOT).all():
                raise ScanError(
                    f"the outline reaches beyond the scan's picture of {picture.size[0]} x {picture.size[1]} "
                    "pixels. Draw it on the picture in the output's bmode folder."
                )
            area ^= filled(*picture.to_index(subdivided(ring, 2)), area.shape)
        target = holes if outline.is_hole else inside
        target |= area
    return inside & ~holes


def _from_raster(path: Path, scan: Scan, picture: Picture) -> np.ndarray:
    raster, name = read_raster(path, picture.size), path.name.lower()
    if name.endswith(images.READER.suffixes) and not raster.all() and raster[[0, -1]][:, [0, -1]].all():
        raise ScanError(
            "it marks all four corners, so it appears to be a black ROI on white. Invert it. To measure all but "
            "the black parts, blacken a corner too."
        )
    shown = ("line", "sample", "frame") if name.endswith(VOLUMES) else ("sample", "line", "frame")
    stated = None if name.endswith(images.READER.suffixes) else scan.acquisition.axes
    lines, samples = scan.rf.shape[1:]
    on_grid = arrange(raster, tuple(axis for axis in stated or shown if axis != "iq"))[0]
    if on_grid.shape == (lines, samples):
        return on_grid
    if on_grid.shape == (lines, samples // scan.upsampling):
        return on_grid[:, np.rint(np.arange(samples) / scan.upsampling).astype(int).clip(max=on_grid.shape[1] - 1)]
    if (drawn := arrange(raster, shown)[0]).shape == picture.size:
        return picture.to_grid(drawn)
    raise ScanError(
        f"the mask is {on_grid.shape[0]} lines x {on_grid.shape[1]} samples; the scan is {lines} x "
        f"{samples // scan.upsampling}, and its picture {picture.size[0]} x {picture.size[1]} pixels. "
        + ("It appears to be transposed." if on_grid.shape == (samples, lines) else "Give a mask of either size.")
    )
