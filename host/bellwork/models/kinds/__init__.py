"""The kinds of model. The module named after a kind holds its class as `KIND`."""

import importlib
import pkgutil

from bellwork_hdl.errors import InputError

from ..model import Model


def model_kind(name: str) -> type[Model]:
    known = {m.name.replace("_", "-"): m.name for m in pkgutil.iter_modules(__path__)}
    if name not in known:
        raise InputError(f"the kind {name!r} is not one of {', '.join(known)}")
    return importlib.import_module(f".{known[name]}", __name__).KIND
