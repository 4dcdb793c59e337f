"""Bare arrays in MAT (v5 and v7.3), HDF5 and NumPy files."""

import io
import math
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from quscli.core.acquisition import Acquisition
from quscli.core.errors import ScanError, suggest
from quscli.readers import archives, matlab
from quscli.readers.binary import mapped
from quscli.readers.limits import check_size, wrong_size
from quscli.readers.recording import Reader, Recording

Shapes = dict[str, tuple[int, ...]]
Load = Callable[[Path, str | None], np.ndarray]
CHANNEL_DATA = re.compile(r"RcvData|channel_?data", re.IGNORECASE)  # As Verasonics and the USTB name it.
NPY_HEADER_BYTES = 10_000


class SeveralArraysError(ScanError):
    """It is unclear which array is meant."""


def _mat(path: Path, variable: str | None) -> np.ndarray:
    if h5py.is_hdf5(path):  # Version 7.3 stores the axes in the reverse of the order that MATLAB shows.
        return _hdf5(path, variable).T
    matrices = matlab.variables(mapped(path).data)
    top, *fields = _named(variable, {name: m.shape for name, m in matrices.items()}).replace("/", ".").split(".")
    matrix = matrices[_known(top, matrices)]
    for name in fields:
        matrix = (inner := matrix.fields())[_known(name, inner)]
    return matrix.values()


def _hdf5(path: Path, variable: str | None) -> np.ndarray:
    with h5py.File(path, "r", locking=False) as file:
        names: list[str] = []
        file.visit(names.append)
        shapes = {name: file[name].shape for name in names if name[0] != "#" and isinstance(file[name], h5py.Dataset)}
        name = _named(variable, shapes).strip("/")
        dataset = file[name if name in shapes else _known(name.replace(".", "/"), shapes)]
        if dataset.external or dataset.is_virtual:
            raise ScanError(f"the samples of '{name}' lie in other files. Save them in one.")
        if dataset.dtype.hasobject:
            raise ScanError(f"'{name}' is a cell array or text. Save the samples as one numeric array.")
        check_size(dataset.shape, dataset.dtype.itemsize, path.stat().st_size)
        check_size(dataset.chunks or (), dataset.dtype.itemsize, path.stat().st_size)
        if offset := dataset.id.get_offset():  # Stored in one plain piece.
            data = np.ndarray(dataset.shape, dataset.dtype, mapped(path), offset)
        else:
            data = dataset[()]
    return _complex(data["real"], data["imag"]) if data.dtype.names == ("real", "imag") else data


def _numpy(path: Path, variable: str | None) -> np.ndarray:
    if path.suffix.lower() == ".npy":
        return _npy(mapped(path))
    files = {name.removesuffix(".npy"): read for name, read in archives.members(path).items()}
    arrays = {name: _npy(files[name]()) for name in ([_known(variable, files)] if variable else files)}
    return arrays[_named(variable, {name: array.shape for name, array in arrays.items()})]


def _npy(content: np.ndarray) -> np.ndarray:
    head, npy = io.BytesIO(content[:NPY_HEADER_BYTES].data), np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(head) == (1, 0) else npy.read_array_header_2_0
    shape, is_fortran, dtype = read_header(head)
    if dtype.hasobject:
        raise ScanError("it holds pickled objects, which are never loaded. Save plain arrays.")
    if (promised := head.tell() + math.prod(shape) * dtype.itemsize) != len(content):
        raise wrong_size(promised, len(content))
    return np.ndarray(shape, dtype, content, head.tell(), order="F" if is_fortran else "C")


def _named(variable: str | None, shapes: Shapes) -> str:
    images = [variable] if variable else [name for name, shape in shapes.items() if sum(n > 1 for n in shape) >= 2]
    if len(images) != 1:
        raise SeveralArraysError(f"set `variable` to the name of the array. The file holds: {', '.join(shapes)}.")
    if CHANNEL_DATA.search(images[0]):
        raise ScanError(f"'{images[0]}' appears to be channel data. Beamform it first.")
    return images[0]


def _known(name: str, names: Iterable[str]) -> str:
    if name not in names:
        raise ScanError(f"the file has no variable '{name}'. {suggest(name, names)}")
    return name


def _complex(real: np.ndarray, imaginary: np.ndarray) -> np.ndarray:
    if real.shape != imaginary.shape:
        raise ScanError(f"I has shape {real.shape} but Q has {imaginary.shape}. Check variable and variable_q.")
    return real.astype(np.float32) + 1j * imaginary.astype(np.float32)


def _read(load: Load, path: Path, stated: Acquisition) -> Recording:
    if stated.variable_q:
        return Recording(_complex(load(path, stated.require("variable")), load(path, stated.variable_q)))
    return Recording(load(path, stated.variable))


MAT = Reader((".mat",), partial(_read, _mat))
HDF5 = Reader((".h5", ".hdf5"), partial(_read, _hdf5))
NUMPY = Reader((".npy", ".npz"), partial(_read, _numpy))
