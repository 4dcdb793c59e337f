"""The record kept beside each result: what it was made of, and the hash of each of its files."""

import os
import platform
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from quscli import __version__
from quscli.artifacts.files import load_json, published, save_json
from quscli.core.errors import QusError
from quscli.engine.digests import file_digest, stamp

BOOKS = ".quscli"
"""The folder, in a study's output, where the engine keeps its own files."""
LIBRARIES = ("numpy", "scipy", "numba", "pandas", "scikit-learn", "h5py", "torch")


def record_path(output: Path, name: str) -> Path:
    """`name` is the result's path under `output`."""
    return output.joinpath(BOOKS, "records", f"{name}.json")


def recorded_names(output: Path) -> Iterator[str]:
    root = os.fspath(output / BOOKS / "records")
    for folder, _, files in os.walk(root):
        for file in files:
            yield f"{folder}/{file}"[len(root) + 1 :].removesuffix(".json").replace(os.sep, "/")


def read_book(path: Path, kind: str) -> dict[str, Any]:
    with suppress(FileNotFoundError, ValueError, QusError):  # A lost record only costs the work it vouched for.
        return load_json(path, kind)
    return {}


def write_book(path: Path, kind: str, content: dict[str, Any]) -> None:
    with published(path) as draft:
        save_json(draft, kind, content)


def made(result: Path, names: list[str]) -> dict[str, Any]:
    """What a record says of a result that has just been published."""
    results = {name: {"hash": file_digest(result / name), "stamp": stamp(result / name)} for name in names}
    return {"made": datetime.now(UTC).isoformat(timespec="seconds"), "versions": _versions(), "results": results}


@cache
def _versions() -> dict[str, str]:
    versions = {"quscli": __version__, "python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions
