"""Where a long job keeps its unfinished work, so that a rerun can take it up."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

current_workspace: ContextVar[Path | None] = ContextVar("workspace", default=None)


@contextmanager
def workspace(folder: Path) -> Iterator[None]:
    """Whoever needs `folder` creates it. It outlives an interruption, and goes once the block has succeeded."""
    token = current_workspace.set(folder)
    try:
        yield
    finally:
        current_workspace.reset(token)
    shutil.rmtree(folder, ignore_errors=True)
