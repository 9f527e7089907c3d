"""Dependencies that only some users need."""

import importlib
from types import ModuleType

from .errors import ToolError


def require(module: str, extra: str) -> ModuleType:
    """Imports a module that comes with one of the distribution's extras."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ToolError(
            f"{error.name} is not installed. It comes with Bellwork's '{extra}' extra: "
            f"in the checkout, run pip install '.[{extra}]'"
        ) from None
