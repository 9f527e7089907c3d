"""Dependencies that only some users need."""

import importlib
import sys
from types import ModuleType

from .errors import ToolError

_NO_BUILD_FROM = {"h5py": (3, 15), "cocotb": (3, 15)}
"""The extras leave these out from that Python on, as pyproject.toml says."""


def require(module: str, extra: str) -> ModuleType:
    """Imports a module that comes with one of the distribution's extras."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if (since := _NO_BUILD_FROM.get(module)) and sys.version_info >= since:
            raise ToolError(
                f"this needs {module}, which has no build for Python {since[0]}.{since[1]} yet. "
                f"Install Bellwork and its '{extra}' extra on Python {since[0]}.{since[1] - 1}"
            ) from None
        raise ToolError(
            f"{error.name} is not installed. It comes with Bellwork's '{extra}' extra: "
            f"in the checkout, run pip install '.[{extra}]'"
        ) from None
