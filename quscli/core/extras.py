"""Libraries that only some studies need."""

import importlib
from types import ModuleType

from quscli.core.errors import InputError


def require(module: str, extra: str) -> ModuleType:
    """Imports `module`, or says which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(f"This needs {module}. Install it with: pip install 'quscli[{extra}]'") from error
