"""Readers of scans, ROIs and tables. A scan reader is one file and one line below."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from quscli.core.acquisition import Acquisition
from quscli.core.errors import QusError, ScanError
from quscli.core.scan import Scan
from quscli.readers import arrays, dicom, images, metaimage
from quscli.readers.recording import Reader, to_scan

READERS: tuple[Reader, ...] = (
    arrays.MAT,
    arrays.HDF5,
    arrays.NUMPY,
    metaimage.READER,
    images.READER,
    dicom.READER,
)


def reader_for(path: Path) -> Reader:
    for reader in READERS:
        if path.name.lower().endswith(reader.suffixes):
            return reader
    known = ", ".join(suffix for reader in READERS for suffix in reader.suffixes)
    raise ScanError(f"no reader knows this kind of file. They read: {known}.")


def read_scan(path: Path, stated: Acquisition) -> Scan:
    with reading(path):
        return to_scan(reader_for(path).read(path, stated), stated)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Names the file in whatever goes wrong while it is read."""
    try:
        yield
    except ScanError as error:
        raise ScanError(f"{path.name}: {error}") from error
    except QusError:
        raise
    except Exception as error:  # The libraries that parse these files fail in ways of their own.
        raise ScanError(f"{path.name}: damaged, or not what its name says ({error}). Export it again.") from error
