"""Sizes that are refused before anything is allocated."""

import math
from collections.abc import Sequence

from quscli.core.errors import ScanError

MOST_BYTES = 4 << 30
MOST_TEXT_BYTES = 64 << 20
MOST_COMPRESSION = 1100  # Just above what deflate can reach.
ALWAYS_ALLOWED_BYTES = 64 << 20


def check_size(shape: Sequence[int], item_bytes: int, stored_bytes: int) -> None:
    """Of an array that a header announces, in a file of `stored_bytes`."""
    size = math.prod(map(int, shape)) * item_bytes
    if size < 0 or size > ALWAYS_ALLOWED_BYTES + MOST_COMPRESSION * stored_bytes:
        raise wrong_size(size, stored_bytes)
    if size > MOST_BYTES:
        raise ScanError(f"it holds {size:,} bytes of samples; the limit is {MOST_BYTES:,}. Export fewer frames.")


def check_text_size(size: int) -> None:
    if size > MOST_TEXT_BYTES:
        raise ScanError(f"it holds {size:,} bytes; the limit for outlines and sidecars is {MOST_TEXT_BYTES:,}.")


def wrong_size(promised: int, found: int) -> ScanError:
    return ScanError(f"the header promises {promised:,} bytes, but {found:,} are there. Copy or export it again.")
