"""Masks in image files, bare arrays, NRRD and NIfTI. They are zero outside the ROI."""

import warnings
from pathlib import Path

import numpy as np

from quscli.core.acquisition import Acquisition
from quscli.core.errors import ScanError
from quscli.core.extras import require
from quscli.readers import images, reader_for
from quscli.readers.arrays import SeveralArraysError
from quscli.readers.limits import check_size
from quscli.readers.outlines import are_holes
from quscli.readers.recording import Reader

MOST_LABELS = 32
VOLUMES = (".nrrd", ".nii", ".nii.gz", ".mha", ".mhd")  # Their first axis runs along a picture's rows.


def read_raster(path: Path, size: tuple[int, int]) -> np.ndarray:
    """The mask with the file's own axes. `size` is the width and height of the scan's picture."""
    name = path.name.lower()
    if name.endswith(images.READER.suffixes):
        mask = _picture(path)
    elif name.endswith(".nrrd"):
        mask = _nrrd(path, size)
    elif name.endswith((".nii", ".nii.gz")):
        image = require("nibabel", "masks").load(path)
        check_size(image.shape, image.get_data_dtype().itemsize, path.stat().st_size)
        mask = np.asarray(image.dataobj)
    elif reader := reader_for(path):
        mask = _only_array(reader, path)
    else:
        raise ScanError("no reader knows this kind of ROI. Give .json, .roi, .zip, .png, .npy, .mat, .nrrd or .nii.")
    if mask.dtype.kind not in "biuf":
        raise ScanError(f"it holds {mask.dtype} values. Give a mask that is zero outside the ROI.")
    mask = np.nan_to_num(mask, nan=0) if mask.dtype.kind == "f" else mask
    labels = len(np.unique(mask[mask != 0]))
    if name.endswith((".jpg", ".jpeg")) or labels > MOST_LABELS:
        return _hardened(mask)
    if labels > 1:
        raise ScanError(f"it holds {labels} different labels, and which is the ROI is unknown. Set the others to zero.")
    return mask != 0


def _picture(path: Path) -> np.ndarray:
    pixels = images.read_pixels(path)
    if images.has_inverting_lut(path):  # ImageJ's masks hold 255 inside, which it shows as black.
        return 255 - pixels[..., 0]
    return pixels if pixels.ndim == 2 else images.luma(pixels.astype(np.float32) * 100) * (pixels[..., 3] > 0)


def _only_array(reader: Reader, path: Path) -> np.ndarray:
    try:
        return reader.read(path, Acquisition()).data
    except SeveralArraysError as error:
        raise ScanError("it does not hold exactly one array. Save the mask alone in its file.") from error


def _hardened(mask: np.ndarray) -> np.ndarray:
    """A soft brush or JPEG compression blurs a mask's edge, and no more than that."""
    inside, edge, outer = (mask > share * float(mask.max()) for share in (0.9, 0.5, 0.1))
    if inside.sum() < outer.sum() / 2:
        raise ScanError("it appears to be a picture or a scan, not a mask. Give a mask that is zero outside the ROI.")
    return edge


def _nrrd(path: Path, size: tuple[int, int]) -> np.ndarray:
    nrrd = require("nrrd", "masks")
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        header = nrrd.read_header(file)
        if "data file" in header or "datafile" in header:
            raise ScanError("its data lie in another file. Save it as one .nrrd file.")
        check_size(header["sizes"], 1, path.stat().st_size)
        data = nrrd.read_data(header, file)
    return _segments(data, header, size) if "Segment0_ID" in header else data


def _segments(data: np.ndarray, header: dict[str, str], size: tuple[int, int]) -> np.ndarray:
    """3D Slicer's segments, less those named as holes."""
    layers = data if data.ndim == 4 else data[None]
    inside, holes = np.zeros((2, *layers.shape[1:]), bool)
    count = sum(key.startswith("Segment") and key.endswith("_ID") for key in header)
    for number, is_hole in enumerate(are_holes([header.get(f"Segment{n}_Name", "") for n in range(count)])):
        layer = layers[int(header.get(f"Segment{number}_Layer", number))]
        value = header.get(f"Segment{number}_LabelValue")
        target = holes if is_hole else inside
        target |= layer == int(value) if value else layer != 0
    mask = inside & ~holes
    # Slicer may crop a segmentation to its segments, and then notes where it lay.
    before = np.array(header.get("Segmentation_ReferenceImageExtentOffset", "0 0").split()[:2], int)
    after = size - before - mask.shape[:2]
    if mask.shape[2] == 1 and min(*before, *after) >= 0:
        return np.pad(mask, [*zip(before, after, strict=True), (0, 0)])
    return mask
