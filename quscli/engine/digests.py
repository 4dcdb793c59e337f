"""Hashes of files, of values and of the code."""

import dataclasses
import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xxhash
from pydantic import BaseModel

import quscli


def file_digest(path: Path) -> str:
    with path.open("rb", buffering=0) as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()  # type: ignore[arg-type]


def stamp(path: Path) -> list[int]:
    """Changes whenever the file does, even if an edit restores its size and modification time."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def value_digest(value: Any) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(value, default=_content).encode())


@cache
def code_digest() -> str:
    """Of all the source, so that no result outlives the code that made it."""
    sources = sorted(path for path in Path(quscli.__file__).parent.rglob("*") if path.suffix in (".py", ".html"))
    return xxhash.xxh3_128_hexdigest(b"".join(path.read_bytes() for path in sources))


def _content(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, pd.DataFrame | pd.Series):
        return value.to_csv()
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return [value.shape, value.dtype.str, xxhash.xxh3_128_hexdigest(value.tobytes())]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
