"""Readers of scans, ROIs and tables. A scan reader is one file and one line below."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from quscli.core.acquisition import Acquisition
from quscli.core.errors import QusError, ScanError
from quscli.core.scan import Scan
from quscli.readers import arrays, binary, clarius, dicom, images, metaimage, siemens, ultrasonix, vevo
from quscli.readers.recording import Reader, to_scan

READERS: tuple[Reader, ...] = (
    arrays.MAT,
    arrays.HDF5,
    arrays.NUMPY,
    metaimage.READER,
    siemens.READER,
    clarius.READER,
    ultrasonix.READER,
    vevo.READER,
    binary.READER,
    images.READER,
    dicom.READER,
)
MAY_BE_FLAT = (".raw", ".rf")


def reader_for(path: Path) -> Reader | None:
    """By the file's name. DICOM files often have no suffix, and are then known by their first bytes."""
    named = (reader for reader in READERS if path.suffix.lower() in reader.suffixes)
    return next(named, None) or (dicom.READER if dicom.is_dicom(path) else None)


def with_companions(path: Path) -> list[Path]:
    """The file, and the others that are read with it."""
    with suppress(OSError, ValueError):  # Reading the scan says what is wrong.
        if reader := reader_for(path):
            return [path, *filter(Path.is_file, reader.companions(path))]
    return [path]


def read_scan(path: Path, stated: Acquisition) -> Scan:
    with reading(path):
        reader = reader_for(path)
        if stated.binary and (not reader or path.suffix.lower() in MAY_BE_FLAT):
            reader = binary.READER
        if not reader:
            known = ", ".join(suffix for reader in READERS for suffix in reader.suffixes)
            raise ScanError(f"no reader knows this kind of file. They read {known}, and what `binary` describes.")
        return to_scan(reader.read(path, stated), stated)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Names the file in whatever goes wrong while it is read."""
    try:
        with np.errstate(all="ignore"):  # A damaged header may hold any numbers.
            yield
    except ScanError as error:
        raise ScanError(f"{path.name}: {error}") from error
    except QusError:
        raise
    except ValidationError as error:
        key, value = (error.errors()[0][part] for part in ("loc", "input"))
        raise ScanError(f"{path.name}: its header gives {key[0]} as {value}. Export it again.") from error  # type: ignore[index]
    except Exception as error:  # The libraries that parse these files fail in ways of their own.
        if isinstance(error, OSError) and error.errno and error.filename:
            raise ScanError(f"{path.name}: {Path(error.filename).name} cannot be read: {error.strerror}.") from error
        reason = " ".join(str(error).split())[:200]
        raise ScanError(f"{path.name}: damaged, or not what its name says ({reason}). Export it again.") from error
