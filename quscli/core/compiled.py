"""How kernels are compiled.

numba's cache misses edits in other files, so a kernel calls only kernels of its own file.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy")
    try:
        return cast(Function, numba.njit(nogil=True, error_model="numpy", cache=True)(function))
    except RuntimeError:  # No folder is writable, so each run compiles afresh.
        return cast(Function, compiled(function))


def inlined(function: Function) -> Function:
    """A step of a kernel's inner loop."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))
