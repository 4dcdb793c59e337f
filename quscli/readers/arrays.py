"""Bare arrays in MAT (v5 and v7.3), HDF5 and NumPy files."""

import math
import re
import struct
import zipfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import IO

import h5py
import numpy as np
import scipy

from quscli.core.acquisition import Acquisition
from quscli.core.errors import ScanError, suggest
from quscli.readers.limits import check_size, wrong_size
from quscli.readers.recording import Reader, Recording

Shapes = dict[str, tuple[int, ...]]
Load = Callable[[Path, str | None], np.ndarray]
CHANNEL_DATA = re.compile(r"RcvData|channel_?data", re.IGNORECASE)  # As Verasonics and the USTB name it.
MAT_HEADER_BYTES = 128


def _mat(path: Path, variable: str | None) -> np.ndarray:
    if h5py.is_hdf5(path):  # Version 7.3 stores the axes in the reverse of the order that MATLAB shows.
        return _hdf5(path, variable).T
    _check_whole(path)
    shapes = {name: shape for name, shape, _ in scipy.io.whosmat(path)}
    top, *fields = _named(variable, shapes).replace("/", ".").split(".")
    check_size(shapes[_known(top, shapes)], 1, path.stat().st_size)
    data = scipy.io.loadmat(path, variable_names=[top])[top]
    for name in fields:
        data = data[_known(name, data.dtype.names or ())].item()
    return data.item() if data.dtype == object and data.size == 1 else data


def _check_whole(path: Path) -> None:
    end, size = MAT_HEADER_BYTES, path.stat().st_size
    with path.open("rb") as file:
        order = {b"IM": "<", b"MI": ">"}.get(file.read(end)[-2:])
        while order and end < size:
            file.seek(end)
            end += 8 + struct.unpack(f"{order}2I", file.read(8).ljust(8, b"\0"))[1]
    if order and end > size:
        raise wrong_size(end, size)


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
        data = dataset[()]
    return _complex(data["real"], data["imag"]) if data.dtype.names == ("real", "imag") else data


def _numpy(path: Path, variable: str | None) -> np.ndarray:
    if path.suffix.lower() == ".npy":
        with path.open("rb") as file:
            _npy_shape(file, path.stat().st_size)
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    with zipfile.ZipFile(path) as archive:
        shapes = {}
        for entry in archive.infolist():
            with archive.open(entry) as member:
                shapes[entry.filename.removesuffix(".npy")] = _npy_shape(member, entry.file_size)
        entry = archive.getinfo(f"{_known(_named(variable, shapes), shapes)}.npy")
        check_size([entry.file_size], 1, path.stat().st_size)
        with archive.open(entry) as member:
            return np.lib.format.read_array(member, allow_pickle=False)


def _npy_shape(file: IO[bytes], size: int) -> tuple[int, ...]:
    npy = np.lib.format
    shape, _, dtype = (npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0)(file)
    if not dtype.hasobject and (promised := file.tell() + math.prod(shape) * dtype.itemsize) > size:
        raise wrong_size(promised, size)
    return shape


def _named(variable: str | None, shapes: Shapes) -> str:
    images = [variable] if variable else [name for name, shape in shapes.items() if sum(n > 1 for n in shape) >= 2]
    if len(images) != 1:
        raise ScanError(f"set `variable` to the name of the array. The file holds: {', '.join(shapes)}.")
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
