"""MetaImage (`.mha`, or `.mhd` with its data file): a text header, and an array whose first axis runs fastest."""

import math
from pathlib import Path

import numpy as np
from isal import isal_zlib

from quscli.core.acquisition import Acquisition
from quscli.core.errors import ScanError
from quscli.readers.binary import mapped
from quscli.readers.limits import check_size, wrong_size
from quscli.readers.recording import Reader, Recording

HEADER_BYTES = 1 << 22
PLUS_SIGNALS: dict[str | None, str] = {"RF_REAL": "rf", "RF_IQ_LINE": "iq"}
DTYPES = {
    "MET_CHAR": "i1", "MET_UCHAR": "u1", "MET_SHORT": "i2", "MET_USHORT": "u2",
    "MET_INT": "i4", "MET_UINT": "u4", "MET_LONG": "i4", "MET_ULONG": "u4",
    "MET_LONG_LONG": "i8", "MET_ULONG_LONG": "u8", "MET_FLOAT": "f4", "MET_DOUBLE": "f8",
}  # fmt: skip


def read(path: Path, stated: Acquisition) -> Recording:
    """The axes are in the order of `DimSize`, and the study's `axes` names them."""
    header, offset = _header(path)
    shape = [int(length) for length in header["DimSize"].split()]
    if (channels := int(header.get("ElementNumberOfChannels", 1))) > 1:
        raise ScanError(f"it has {channels} values for each sample. Save them along an axis of their own.")
    swapped = header.get("BinaryDataByteOrderMSB", header.get("ElementByteOrderMSB", "")).lower() == "true"
    dtype = np.dtype((">" if swapped else "<") + DTYPES[header["ElementType"]])
    size = math.prod(shape) * dtype.itemsize
    source, offset = (path, offset) if header["ElementDataFile"] == "LOCAL" else (companions(path)[0], 0)
    content = mapped(source)[offset:].data
    if header.get("CompressedData", "").lower() == "true":
        check_size(shape, dtype.itemsize, len(content))
        content = memoryview(isal_zlib.decompressobj().decompress(content, size + 1))
    if len(content) != size:
        raise wrong_size(size, len(content))
    data = np.frombuffer(content, dtype).reshape(shape, order="F")
    kind = header.get("UltrasoundImageType")  # The PLUS toolkit writes this.
    if kind == "RF_I_LINE_Q_LINE":
        raise ScanError("it keeps I and Q on alternate lines. Export it with I and Q interleaved (RF_IQ_LINE).")
    return Recording(data, _spacings(header, stated).model_copy(update={"signal": PLUS_SIGNALS.get(kind)}))


def companions(path: Path) -> list[Path]:
    name = _header(path)[0].get("ElementDataFile", "LOCAL")
    return [] if name == "LOCAL" else [path.parent / name]


def _header(path: Path) -> tuple[dict[str, str], int]:
    header = {}
    with path.open("rb") as file:
        while "ElementDataFile" not in header and (line := file.readline(HEADER_BYTES - file.tell())):
            key, _, value = line.decode("latin-1").partition("=")
            header[key.strip()] = value.strip()
        return header, file.tell()


def _spacings(header: dict[str, str], stated: Acquisition) -> Acquisition:
    """A spacing of exactly 1 is a placeholder. A fan's line spacing is not a length."""
    given = zip(stated.axes or (), map(float, header.get("ElementSpacing", "").split()), strict=False)
    spacing = {axis: mm for axis, mm in given if mm != 1}
    sampling = stated.rate_for(spacing["sample"]) if "sample" in spacing else None
    return Acquisition(sampling_mhz=sampling, line_spacing_mm=None if stated.radius_mm else spacing.get("line"))


READER = Reader((".mha", ".mhd"), read, companions)
