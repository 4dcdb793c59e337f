"""DICOM B-mode images and cine loops. Only the pixels of the tissue region and their size are kept."""

import io
import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from quscli.core.acquisition import Acquisition
from quscli.core.errors import ScanError
from quscli.core.extras import require
from quscli.readers.images import luma
from quscli.readers.limits import check_size, wrong_size
from quscli.readers.recording import Reader, Recording

TWO_DIMENSIONAL, TISSUE, CENTIMETRES = 1, 1, 3
PALETTES = [f"{colour}PaletteColorLookupTableData" for colour in ("Red", "Green", "Blue")]


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def read(path: Path, stated: Acquisition) -> Recording:
    pydicom = require("pydicom", "dicom")
    # pydicom's warnings, logs and errors quote header values, which may identify the patient.
    logging.getLogger("pydicom").propagate = False
    try:
        with warnings.catch_warnings(action="ignore"):
            return _read(path, pydicom)
    except (ScanError, PermissionError):
        raise
    except Exception as error:
        raise ScanError(
            f"its DICOM image is damaged or cannot be decoded ({type(error).__name__}). Export it again, uncompressed."
        ) from None


def _read(path: Path, pydicom: Any) -> Recording:
    check_size([path.stat().st_size], 1, path.stat().st_size)
    dataset = pydicom.dcmread(io.BytesIO(path.read_bytes()))  # A file would allocate whatever a damaged length asks.
    shape = (int(dataset.get("NumberOfFrames") or 1), dataset.Rows, dataset.Columns)
    pixel_bytes = dataset.SamplesPerPixel * dataset.BitsAllocated // 8
    check_size(shape, pixel_bytes, path.stat().st_size)
    if not dataset.file_meta.TransferSyntaxUID.is_compressed:
        promised = pydicom.pixels.utils.get_expected_length(dataset)
        if len(dataset.PixelData) < promised:
            raise wrong_size(promised, len(dataset.PixelData))
    if not dataset.file_meta.TransferSyntaxUID.is_little_endian:  # pydicom takes every palette for little-endian.
        for table in (dataset[key] for key in PALETTES if key in dataset):
            table.value = np.frombuffer(table.value, np.uint16).byteswap().tobytes()
    grey = np.stack([_grey(frame, dataset, pydicom.pixels) for frame in pydicom.pixels.iter_pixels(dataset)])
    region = _tissue_region(dataset)
    header = Acquisition(signal="bmode", axes=("frame", "sample", "line"))
    if region is None:
        return Recording(grey, header)
    # Names are burnt in around the region. Blanking, unlike cropping, keeps outlines drawn on the original valid.
    rows = slice(region.RegionLocationMinY0, region.RegionLocationMaxY1 + 1)
    columns = slice(region.RegionLocationMinX0, region.RegionLocationMaxX1 + 1)
    tissue = np.zeros_like(grey)
    tissue[:, rows, columns] = grey[:, rows, columns]
    if rows.stop > shape[1] + 1 or columns.stop > shape[2] + 1:
        return Recording(tissue, header)  # The image was resized after its regions were written.
    height, width = 10 * abs(region.PhysicalDeltaY), 10 * abs(region.PhysicalDeltaX)
    face = rows.start + (region.get("ReferencePixelY0") or 0)
    scale = {"pixel_mm": (height, width), "start_depth_mm": -face * height}
    return Recording(tissue, Acquisition(**header.model_dump() | scale))


def _grey(frame: np.ndarray, dataset: Any, pixels: Any) -> np.ndarray:
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        colours = pixels.apply_color_lut(frame, dataset)
        return luma(colours if colours.itemsize == 1 else (colours >> 8).astype(np.uint8))
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        return (1 << dataset.BitsStored) - 1 - frame
    return luma(frame) if frame.ndim == 3 else frame  # pydicom has turned YBR into RGB.


def _tissue_region(dataset: Any) -> Any:
    """The largest region that shows tissue on a scale of lengths, or None if the file lists no regions."""
    regions = dataset.get("SequenceOfUltrasoundRegions") or []
    tissue = [
        region
        for region in regions
        if (region.RegionSpatialFormat, region.RegionDataType) == (TWO_DIMENSIONAL, TISSUE)
        and region.PhysicalUnitsXDirection == region.PhysicalUnitsYDirection == CENTIMETRES
    ]
    if regions and not tissue:
        raise ScanError("none of its regions is a B-mode image of tissue. Export one without Doppler or M-mode.")
    return max(tissue, key=_area, default=None)


def _area(region: Any) -> int:
    width = region.RegionLocationMaxX1 - region.RegionLocationMinX0
    return width * (region.RegionLocationMaxY1 - region.RegionLocationMinY0)


READER = Reader((".dcm", ".dicom", ".ima"), read)
