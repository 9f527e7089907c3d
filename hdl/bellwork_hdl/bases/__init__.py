"""Feature blocks. Each module here adds a kind of `Basis` by defining it."""

import importlib
import pkgutil
from functools import cache
from typing import Any

import msgspec

from ..errors import InputError
from .basis import Basis

__all__ = ["Basis", "basis_from_dict", "basis_kinds"]


@cache
def basis_kinds() -> dict[str, type[Basis]]:
    modules = [
        importlib.import_module(f".{m.name}", __name__) for m in pkgutil.iter_modules(__path__)
    ]
    return {
        str(kind.__struct_config__.tag): kind
        for module in modules
        for kind in vars(module).values()
        if isinstance(kind, type) and issubclass(kind, Basis) and kind.__struct_config__.tag
    }


def basis_from_dict(table: Any) -> Basis:
    kind = table.get("kind") if isinstance(table, dict) else None
    if not isinstance(kind, str) or kind not in basis_kinds():
        raise InputError(
            f"a design needs a [basis] whose kind is one of {', '.join(basis_kinds())}"
        )
    return msgspec.convert(table, basis_kinds()[kind])
