"""A scan's picture: its B-mode with the ROI, and each map over it, on the colour scale of all scans."""

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw
from scipy import ndimage

from quscli.core.scan import Region
from quscli.dsp.bmode import Canvas, bmode
from quscli.maps import ESTIMATORS
from quscli.maps.estimator import Maps, Output

SIDE = 260
HEADER, FOOTER, GAP = 16, 30, 8
OUTPUTS = {name: output for estimator in ESTIMATORS.values() for name, output in estimator.outputs.items()}
COLOURS = colormaps["viridis"]


def scan_picture(region: Region, all_maps: list[Maps]) -> Image.Image:
    """Of the first frame. The maps' panels are enlarged to the ROI's surroundings."""
    geometry, (lines, samples) = region.scan.geometry, region.box(0)
    whole = Canvas.covering(geometry, SIDE)
    x, z = geometry.to_mm(np.arange(lines.start, lines.stop)[:, None], np.array([samples.start, samples.stop]))
    pixel = 1.15 * float(max(np.ptp(x), np.ptp(z))) / SIDE
    left, top = ((along.min() + along.max() - pixel * SIDE) / 2 for along in (x, z))
    close = Canvas(left, top, pixel, SIDE, SIDE)

    roi = np.isfinite(_sampled(region.envelope[0], None, region, whole))
    overview = np.dstack([bmode(region.scan, whole)] * 3)
    overview[roi & ~ndimage.binary_erosion(roi)] = (255, 214, 0)
    panels = [_panel(overview, "B-mode and ROI", whole)]
    background = np.dstack([bmode(region.scan, close)] * 3)
    for maps in all_maps:
        for name, frames in maps.values.items():
            if frames.ndim == 3 and (scale := OUTPUTS[name].colour_range):
                values = _sampled(frames[0], maps.centres, region, close)
                colours = COLOURS((values - scale[0]) / (scale[1] - scale[0]), bytes=True)[..., :3]
                overlay = np.where(np.isfinite(values)[..., None], colours, background)
                panels.append(_panel(overlay, name, close, OUTPUTS[name]))
    picture = Image.new("RGB", (len(panels) * (SIDE + GAP) - GAP, HEADER + SIDE + FOOTER), "white")
    for number, panel in enumerate(panels):
        picture.paste(panel, (number * (SIDE + GAP), 0))
    return picture


def _sampled(
    values: np.ndarray, centres: tuple[np.ndarray, np.ndarray] | None, region: Region, canvas: Canvas
) -> np.ndarray:
    """A map on the canvas, NaN outside it. Without `centres` it covers the region's box pixel for pixel."""
    indices = []
    for axis, index in enumerate(canvas.indices(region.scan.geometry)):
        grid = centres[axis] if centres else np.arange(values.shape[axis])
        step = grid[1] - grid[0] if len(grid) > 1 else 2 * grid[0] + 1
        indices.append(np.rint((index - region.corners[0, axis] - grid[0]) / step))
    return ndimage.map_coordinates(values, indices, order=0, cval=np.nan)


def _panel(pixels: np.ndarray, title: str, canvas: Canvas, output: Output | None = None) -> Image.Image:
    panel = Image.new("RGB", (SIDE, HEADER + SIDE + FOOTER), "white")
    panel.paste(Image.fromarray(pixels), (0, HEADER))
    draw = ImageDraw.Draw(panel)
    draw.text((0, 1), title, "black", font_size=12)
    _, _, bottom, top = canvas.extent_mm
    step = next(mm for mm in (1, 2, 5, 10, 20, 50, 100) if (bottom - top) / mm <= 8 or mm == 100)
    for depth in np.arange(np.ceil(top / step) * step, bottom, step):
        if 6 < (row := (depth - top) / canvas.pixel_mm) < canvas.rows - 6:
            draw.text(
                (0, HEADER + row),
                f"- {depth:.0f} mm",
                "white",
                anchor="lm",
                stroke_width=1,
                stroke_fill="black",
            )
    if output and output.colour_range:
        bar = COLOURS(np.tile(np.linspace(0, 1, SIDE), (8, 1)), bytes=True)[..., :3]
        panel.paste(Image.fromarray(bar), (0, HEADER + SIDE + 3))
        texts = (f"{output.colour_range[0]:g}", output.unit, f"{output.colour_range[1]:g}")
        for place, text, anchor in zip((0, SIDE / 2, SIDE), texts, ("la", "ma", "ra"), strict=True):
            draw.text((place, HEADER + SIDE + 13), text, "black", anchor=anchor, font_size=11)
    return panel
