"""B-mode pictures as PNG, JPEG, BMP or TIFF. They state no scale: their dots per inch are not the body's."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from quscli.core.acquisition import Acquisition
from quscli.readers.limits import check_size
from quscli.readers.recording import Reader, Recording

FORMATS = ("PNG", "JPEG", "BMP", "TIFF")


def read_pixels(path: Path) -> np.ndarray:
    """(row, column) as a viewer shows it, with a last axis of RGBA unless the file is plain grey."""
    with Image.open(path, formats=FORMATS) as image:
        check_size(image.size, 4, path.stat().st_size)
        upright = ImageOps.exif_transpose(image)
        return np.asarray(upright if upright.mode[0] in "IF" or upright.mode == "L" else upright.convert("RGBA"))


def has_inverting_lut(path: Path) -> bool:
    """Whether it holds bytes that are shown with 0 as white and 255 as black."""
    with Image.open(path, formats=FORMATS) as image:
        return image.getpalette() == np.arange(255, -1, -1).repeat(3).tolist()


def luma(colours: np.ndarray) -> np.ndarray:
    """Grey levels of RGB values, in their own type. A grey pixel keeps its level."""
    return np.rint(colours[..., :3] @ np.array([0.299, 0.587, 0.114], np.float32)).astype(colours.dtype)


def read(path: Path, stated: Acquisition) -> Recording:
    pixels = read_pixels(path)
    return Recording(pixels if pixels.ndim == 2 else luma(pixels), Acquisition(signal="bmode", axes=("sample", "line")))


READER = Reader((".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff"), read)
