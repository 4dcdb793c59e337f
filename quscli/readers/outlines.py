"""Outlines drawn on a scan's picture: ImageJ, labelme and plain JSON.

Points are [x, y] in pixels from the picture's top left corner, so the first pixel's centre is [0.5, 0.5].
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from quscli.core.errors import ScanError
from quscli.dsp import curves
from quscli.readers import archives
from quscli.readers.limits import check_text_size

HOLE = re.compile(r"vessel|vein|arter|(?<!w)hole|exclu")
LIVER = re.compile(r"liver|parenchym")
WITHOUT = re.compile(r"(?<=[\W_])(without|excluding|minus|no)[\W_].*")
POINTS_IN_STEP = {0: 1, 1: 1, 2: 2, 3: 3, 4: 0}
MOST_POINTS = 20_000


@dataclass(frozen=True)
class Outline:
    rings: list[np.ndarray]
    """Closed paths. A place is inside if an odd number of them surround it."""
    is_hole: bool = False


def are_holes(names: list[str]) -> list[bool]:
    """Which of the shapes with these names are cut out: vessels, and all else where the liver is named."""
    names = [WITHOUT.sub("", name.lower()) for name in names]
    is_liver = [bool(LIVER.search(name) and not HOLE.search(name)) for name in names]
    return [
        not liver if any(is_liver) else bool(HOLE.search(name)) for name, liver in zip(names, is_liver, strict=True)
    ]


def read_outlines(path: Path, size: tuple[int, int]) -> list[Outline]:
    """`size` is the width and height of the picture."""
    check_text_size(path.stat().st_size)
    if path.suffix.lower() == ".json":
        try:
            return _from_json(json.loads(path.read_bytes()), size)
        except json.JSONDecodeError as error:
            raise ScanError(f"it is not valid JSON ({error}). Mend it there, or save it again.") from error
    if path.suffix.lower() == ".roi":
        return [Outline(_imagej(path.read_bytes()))]
    files = {name: read for name, read in archives.members(path).items() if name.endswith(".roi")}
    outlines, unpacked = [], 0
    for read, is_hole in zip(files.values(), are_holes([Path(name).stem for name in files]), strict=True):
        check_text_size(unpacked := unpacked + len(content := read()))
        outlines.append(Outline(_imagej(content.tobytes()), is_hole))
    return outlines


def _from_json(content: Any, size: tuple[int, int]) -> list[Outline]:
    if isinstance(content, list):
        return [Outline([_ring(content)])]
    if "polygon" in content:
        for key in content.keys() - {"polygon", "holes"}:
            if "hole" in key.lower():
                raise ScanError(f"unknown key '{key}'. Did you mean 'holes'?")
        cut = (Outline([_ring(hole)], is_hole=True) for hole in content.get("holes") or ())
        return [Outline([_ring(content["polygon"])]), *cut]
    if "shapes" not in content:
        raise ScanError('it is not an outline. Give a labelme file, [[x, y], ...], or {"polygon": ..., "holes": ...}.')
    drawn_on = int(content.get("imageWidth") or size[0]), int(content.get("imageHeight") or size[1])
    if drawn_on != size:
        raise ScanError(
            f"it was drawn on a picture of {drawn_on[0]} x {drawn_on[1]} pixels, but the scan's is "
            f"{size[0]} x {size[1]}. Draw it on the picture in the output's bmode folder."
        )
    holes = are_holes([str(shape.get("label")) for shape in content["shapes"]])
    return [Outline([_labelme(shape)], hole) for shape, hole in zip(content["shapes"], holes, strict=True)]


def _labelme(shape: dict[str, Any]) -> np.ndarray:
    kind = (shape.get("shape_type") or "polygon").lower()
    if kind in ("polygon", "oriented_rectangle"):
        return _ring(shape["points"])
    points = _ring(3 * shape["points"])
    if kind == "rectangle":
        return _box([points.min(axis=0), points.max(axis=0)])
    if kind == "circle":
        radius = np.linalg.norm(points[1] - points[0])
        return _box([points[0] - radius, points[0] + radius], rounding=np.inf)
    raise _no_area(kind)


def _imagej(content: bytes) -> list[np.ndarray]:
    from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

    roi = ImagejRoi.frombytes(content)
    bounds: tuple[float, ...] = (roi.left, roi.top, roi.right, roi.bottom)
    if roi.subpixelrect:
        bounds = (roi.xd, roi.yd, roi.xd + roi.widthd, roi.yd + roi.heightd)
    if roi.multi_coordinates is not None:
        return list(map(_ring, _paths(roi.multi_coordinates)))
    if roi.roitype in (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED):
        ring = _ring(roi.coordinates())
        return [curves.closed_spline(ring) if roi.options & ROI_OPTIONS.SPLINE_FIT else ring]
    if roi.roitype == ROI_TYPE.RECT:
        return [_box(bounds, rounding=roi.rounded_rect_arc_size)]
    if roi.roitype == ROI_TYPE.OVAL:
        return [_box(bounds, rounding=np.inf)]
    raise _no_area(roi.roitype.name.lower())


def _paths(steps: np.ndarray) -> list[list[np.ndarray]]:
    """Each step is its kind, then its points: a move, a line, a quadratic or a cubic curve, or the path's end."""
    if len(steps) > 3 * MOST_POINTS:
        raise ScanError(f"its outlines have over {MOST_POINTS:,} points. Draw them with fewer.")
    paths: list[list[np.ndarray]] = []
    while len(steps):
        kind = int(steps[0])
        points, steps = np.split(steps[1:], [2 * POINTS_IN_STEP[kind]])
        if not kind:
            paths.append([points])
        elif len(points):
            paths[-1].extend(curves.bezier(np.vstack([paths[-1][-1], points.reshape(-1, 2)])))
    return paths


def _no_area(kind: str) -> ScanError:
    return ScanError(f"it holds a {kind}, which outlines no area. Draw a polygon, a rectangle or an oval.")


def _ring(points: Any) -> np.ndarray:
    with suppress(TypeError, ValueError):
        ring = np.array(points, float)
        if ring.ndim == 2 and ring.shape[1] == 2 and 3 <= len(ring) <= MOST_POINTS and np.isfinite(ring).all():
            return ring
    raise ScanError(f"an outline needs 3 to {MOST_POINTS:,} points, each [x, y] in numbers. Mend it, or draw it again.")


def _box(corners: Any, rounding: float = 0) -> np.ndarray:
    low, high = np.sort(np.reshape(corners, (2, 2)), axis=0)
    return _ring(curves.rounded_box(low, high, rounding))
