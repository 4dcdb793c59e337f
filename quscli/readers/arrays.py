"""Bare arrays in MAT (v5 and v7.3), HDF5 and NumPy files."""

from collections.abc import Iterable
from pathlib import Path

import h5py
import numpy as np
from scipy import io

from quscli.core.acquisition import Acquisition
from quscli.core.errors import ScanError, suggest
from quscli.readers.recording import Reader, Recording


def read_mat(path: Path, stated: Acquisition) -> Recording:
    if h5py.is_hdf5(path):  # Version 7.3 stores the axes in the reverse of the order that MATLAB shows.
        return Recording(read_hdf5(path, stated).data.T)
    variables = {name: shape for name, shape, _ in io.whosmat(path)}
    top, *fields = (stated.variable or _only_array(variables)).replace("/", ".").split(".")
    data = io.loadmat(path, variable_names=[_known(top, variables)])[top]
    for name in fields:
        data = data[_known(name, data.dtype.names or ())].item()
    return Recording(data)


def read_hdf5(path: Path, stated: Acquisition) -> Recording:
    with h5py.File(path, "r", locking=False) as file:
        names: list[str] = []
        file.visit(names.append)
        shapes = {name: file[name].shape for name in names if isinstance(file[name], h5py.Dataset)}
        name = (stated.variable or _only_array(shapes)).strip("/")
        return Recording(file[name if name in shapes else _known(name.replace(".", "/"), shapes)][()])


def read_numpy(path: Path, stated: Acquisition) -> Recording:
    content = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(content, np.ndarray):
        return Recording(content)
    with content:
        name = stated.variable or _only_array({name: array.shape for name, array in content.items()})
        return Recording(content[_known(name, content.files)])


def _only_array(shapes: dict[str, tuple[int, ...]]) -> str:
    images = [name for name, shape in shapes.items() if sum(length > 1 for length in shape) >= 2]
    if len(images) != 1:
        raise ScanError(f"set `variable` to the name of the array. The file holds: {', '.join(shapes)}.")
    return images[0]


def _known(name: str, names: Iterable[str]) -> str:
    if name not in names:
        raise ScanError(f"the file has no variable '{name}'. {suggest(name, names)}")
    return name


MAT = Reader((".mat",), read_mat)
HDF5 = Reader((".h5", ".hdf5"), read_hdf5)
NUMPY = Reader((".npy", ".npz"), read_numpy)
