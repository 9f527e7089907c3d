"""The bases of static maps. The module named after a `--basis` holds a `MapBasis` as `BASIS`."""

import importlib
import pkgutil
from functools import cache

from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError

from .basis import MapBasis

__all__ = ["MapBasis", "map_basis", "map_basis_of"]


def map_basis(name: str) -> MapBasis:
    if name not in _bases():
        raise InputError(f"the basis {name!r} is not one of {', '.join(_bases())}")
    return _bases()[name]


def map_basis_of(design: Design) -> MapBasis:
    for basis in _bases().values():
        if type(design.basis) is basis.block:
            return basis
    raise InputError(f"a {design.basis.__struct_config__.tag} design cannot learn a static map")


@cache
def _bases() -> dict[str, MapBasis]:
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    modules = [importlib.import_module(f".{name}", __name__) for name in names]
    return {module.BASIS.name: module.BASIS for module in modules if hasattr(module, "BASIS")}
