"""The numeric arrays of a MAT file of versions 5 to 7, also inside structs.

SciPy's reader copies an uncompressed array, where a view is enough, and trusts the sizes in a damaged file.
"""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from isal import isal_zlib

from quscli.core.errors import ScanError
from quscli.readers.limits import check_size, wrong_size

HEADER_BYTES, PEEKED_BYTES = 128, 1024
MATRIX, COMPRESSED = 14, 15
CELL, STRUCT, NUMERIC = 1, 2, range(6, 16)
OBJECT_REFERENCE = 17
IS_COMPLEX = 0x800
DTYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}


@dataclass(frozen=True)
class Matrix:
    content: memoryview
    order: str
    is_packed: bool = False

    @property
    def name(self) -> str:
        return self._head()[2]

    @property
    def shape(self) -> tuple[int, ...]:
        return self._head()[1]

    def fields(self) -> dict[str, "Matrix"]:
        """Of a single struct. Anything else has none."""
        flags, shape, _ = self._head()
        if flags & 0xFF != STRUCT or math.prod(shape) != 1:
            return {}
        (_, width), (_, names), *values = self._body()
        (length,) = struct.unpack(f"{self.order}i", width)
        spelled = (_text(names[start : start + length]) for start in range(0, len(names), length))
        return {name: Matrix(value, self.order) for name, (_, value) in zip(spelled, values, strict=True)}

    def values(self) -> np.ndarray:
        flags, shape, _ = self._head()
        if flags & 0xFF == CELL and math.prod(shape) == 1:
            return Matrix(self._body()[0][1], self.order).values()
        if flags & 0xFF not in NUMERIC:
            raise ScanError(
                "the variable is not a full numeric array. Name a struct's field, as in `variable: data.rf`, "
                "or save the samples as one array."
            )
        parts = [
            np.frombuffer(part, self.order + DTYPES[kind]).reshape(shape, order="F") for kind, part in self._body()
        ]
        return parts[0].astype(np.float32) + 1j * parts[1].astype(np.float32) if flags & IS_COMPLEX else parts[0]

    def _head(self) -> tuple[int, tuple[int, ...], str]:
        if not self.content:
            return 0, (0, 0), ""
        start = self._peek()[8:] if self.is_packed else self.content
        (_, flags), (_, shape), (_, name) = islice(_elements(start, self.order), 3)
        (word,) = struct.unpack_from(f"{self.order}I", flags)
        if word & 0xFF == OBJECT_REFERENCE:  # Such as a string or a table. It has no shape.
            return word, (1, 1), _text(shape)
        return word, tuple(np.frombuffer(shape, f"{self.order}i4").tolist()), _text(name)

    def _peek(self) -> memoryview:
        return memoryview(isal_zlib.decompressobj().decompress(self.content[: 4 * PEEKED_BYTES], PEEKED_BYTES))

    def _body(self) -> list[tuple[int, memoryview]]:
        content = self.content
        if self.is_packed:
            (size,) = struct.unpack_from(f"{self.order}4xI", self._peek())
            check_size([size], 1, len(content))
            stream = isal_zlib.decompressobj()
            content = memoryview(stream.decompress(content, size + 16))[8:]
            if not stream.eof:
                raise ScanError("its compressed data are damaged. Copy or export it again.")
        return list(islice(_elements(content, self.order), 3, None))


def variables(content: memoryview) -> dict[str, Matrix]:
    if not (order := {b"IM": "<", b"MI": ">"}.get(bytes(content[HEADER_BYTES - 2 : HEADER_BYTES]))):
        raise ScanError("it is damaged, or no MAT file of version 5 or later. Save it again in MATLAB.")
    found = _elements(content, order, HEADER_BYTES)
    matrices = (Matrix(part, order, kind == COMPRESSED) for kind, part in found if kind in (MATRIX, COMPRESSED))
    return {matrix.name: matrix for matrix in matrices if matrix.name}


def _elements(content: memoryview, order: str, position: int = 0) -> Iterator[tuple[int, memoryview]]:
    while position < len(content):
        kind, size = struct.unpack_from(f"{order}2I", content, position)
        start = position + 8
        if kind >> 16:  # Four bytes or fewer share their tag's place.
            kind, size, start = kind & 0xFFFF, kind >> 16, position + 4
        if not kind or start + size > len(content):
            raise wrong_size(start + size, len(content))
        yield kind, content[start : start + size]
        position = start + size + (0 if kind == COMPRESSED else -(start + size - position) % 8)


def _text(content: memoryview) -> str:
    return bytes(content).partition(b"\0")[0].decode("latin-1")
