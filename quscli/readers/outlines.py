"""Outlines drawn on a scan's picture: ImageJ, labelme and plain JSON.

Points are [x, y] in pixels from the picture's top left corner, so the first pixel's centre is [0.5, 0.5].
"""

import json
import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from quscli.core.errors import ScanError
from quscli.readers.limits import check_text_size

HOLE = re.compile(r"vessel|vein|hole|exclu", re.IGNORECASE)
ELLIPSE_POINTS = 180
MOST_POINTS = 20_000


@dataclass(frozen=True)
class Outline:
    rings: list[np.ndarray]
    """Closed paths. A place is inside if an odd number of them surround it."""
    is_hole: bool = False


def read_outlines(path: Path, size: tuple[int, int]) -> list[Outline]:
    """`size` is the width and height of the picture."""
    check_text_size(path.stat().st_size)
    if path.suffix.lower() == ".json":
        try:
            return _from_json(json.loads(path.read_bytes()), size)
        except json.JSONDecodeError as error:
            raise ScanError(f"it is not valid JSON ({error}). Mend it there, or save it again.") from error
    if path.suffix.lower() == ".roi":
        return [Outline(_imagej(path.read_bytes()).rings)]
    with zipfile.ZipFile(path) as archive:
        entries = [entry for entry in archive.infolist() if re.search(r"(^|/)[^./][^/]*\.roi$", entry.filename)]
        check_text_size(sum(entry.file_size for entry in entries))
        return [_imagej(archive.read(entry), entry.filename) for entry in entries]


def _from_json(content: Any, size: tuple[int, int]) -> list[Outline]:
    if isinstance(content, list):
        return [Outline([_ring(content)])]
    if "polygon" in content:
        holes = (Outline([_ring(hole)], is_hole=True) for hole in content.get("holes", ()))
        return [Outline([_ring(content["polygon"])]), *holes]
    if "shapes" not in content:
        raise ScanError('it is not an outline. Give a labelme file, [[x, y], ...], or {"polygon": ..., "holes": ...}.')
    drawn_on = int(content.get("imageWidth") or size[0]), int(content.get("imageHeight") or size[1])
    if drawn_on != size:
        raise ScanError(
            f"it was drawn on a picture of {drawn_on[0]} x {drawn_on[1]} pixels, but the scan's is "
            f"{size[0]} x {size[1]}. Draw it on the picture in the output's bmode folder."
        )
    return [Outline([_labelme(shape)], bool(HOLE.search(shape.get("label") or ""))) for shape in content["shapes"]]


def _labelme(shape: dict[str, Any]) -> np.ndarray:
    kind = (shape.get("shape_type") or "polygon").lower()
    if kind == "polygon":
        return _ring(shape["points"])
    points = _ring(3 * shape["points"])
    if kind == "rectangle":
        return _rectangle(*points.min(axis=0), *points.max(axis=0))
    if kind == "circle":
        radius = np.linalg.norm(points[1] - points[0])
        return _ellipse(*(points[0] - radius), *(points[0] + radius))
    raise _no_area(kind)


def _imagej(content: bytes, name: str = "") -> Outline:
    from roifile import ROI_TYPE, ImagejRoi

    roi = ImagejRoi.frombytes(content)
    bounds: tuple[float, ...] = (roi.left, roi.top, roi.right, roi.bottom)
    if roi.subpixelrect:
        bounds = (roi.xd, roi.yd, roi.xd + roi.widthd, roi.yd + roi.heightd)
    if roi.composite:
        rings = [_ring(path) for path in roi.coordinates(multi=True)]
    elif roi.roitype in (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED):
        rings = [_ring(roi.coordinates())]
    elif roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        rings = [(_rectangle if roi.roitype == ROI_TYPE.RECT else _ellipse)(*bounds)]
    else:
        raise _no_area(roi.roitype.name.lower())
    return Outline(rings, bool(HOLE.search(f"{name} {roi.name}")))


def _no_area(kind: str) -> ScanError:
    return ScanError(f"it holds a {kind}, which outlines no area. Draw a polygon, a rectangle or an oval.")


def _ring(points: Any) -> np.ndarray:
    with suppress(TypeError, ValueError):
        ring = np.array(points, float)
        if ring.ndim == 2 and ring.shape[1] == 2 and 3 <= len(ring) <= MOST_POINTS and np.isfinite(ring).all():
            return ring
    raise ScanError(f"an outline needs 3 to {MOST_POINTS:,} points, each [x, y] in numbers. Mend it, or draw it again.")


def _rectangle(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return _ring([(left, top), (right, top), (right, bottom), (left, bottom)])


def _ellipse(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    angle = np.linspace(0, 2 * np.pi, ELLIPSE_POINTS, endpoint=False)[:, None]
    return (left, top) + (1 + np.hstack([np.cos(angle), np.sin(angle)])) / 2 * (right - left, bottom - top)
