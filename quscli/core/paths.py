"""Paths as people type them."""

import os
from pathlib import Path


def typed_path(text: str | Path) -> Path:
    """It may start at the home folder, and use Windows's backslashes and quotes."""
    return Path(os.path.expanduser(str(text).strip('"').replace("\\", "/").replace("\0", "")))  # noqa: PTH111
