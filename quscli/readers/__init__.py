"""Readers of scans, ROIs and tables. A scan reader is one file and one line below."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile

from scipy.io.matlab import MatReadError

from quscli.core.acquisition import Acquisition
from quscli.core.errors import ScanError
from quscli.core.scan import Scan
from quscli.readers import arrays, metaimage
from quscli.readers.recording import Reader, to_scan

READERS: tuple[Reader, ...] = (
    arrays.MAT,
    arrays.HDF5,
    arrays.NUMPY,
    metaimage.READER,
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
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        EOFError,
        zlib.error,
        BadZipFile,
        MatReadError,
    ) as error:
        raise ScanError(f"{path.name}: damaged, or not what its name says ({error}). Export it again.") from error
