"""A job is one call that makes one file or folder."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True, eq=False)
class Job:
    """`function(path, **arguments)` writes `path`, and is called again only when an argument has changed.

    An argument that is a `Path` counts by its content. One that is a `Job` is brought up to date
    first, and arrives as the path of its result; it may lie inside lists and dicts. Anything else counts
    by its value. `stage` is the first stage that asks for the job.
    """

    stage: str
    path: Path
    function: Callable[..., None]
    arguments: dict[str, Any] = field(repr=False)

    @property
    def needs(self) -> list["Job"]:
        return list(find(Job, self.arguments))


def is_bulky(result: Path) -> bool:
    return result.suffix == ".h5"


def find(kind: type, value: Any) -> Iterator[Any]:
    """The instances of `kind` in nested lists and dicts."""
    if isinstance(value, kind):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from find(kind, item)


def with_paths(value: Any) -> Any:
    """`value` as a job's function receives it."""
    if isinstance(value, dict):
        return {name: with_paths(item) for name, item in value.items()}
    if isinstance(value, list):
        return [with_paths(item) for item in value]
    return value.path if isinstance(value, Job) else value
