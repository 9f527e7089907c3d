"""Learn curves, surfaces and dynamical systems on an FPGA core.

Each name is imported when it is first used, so that the command line starts quickly.
"""

import importlib
from typing import Any

_HOMES = {
    "Design": "bellwork_hdl.design",
    "InputError": "bellwork_hdl.errors",
    "Model": ".models",
    "Regressor": ".regressor",
    "SaturationWarning": ".saturation",
    "ToolError": "bellwork_hdl.errors",
    "blank_map": ".tracking",
    "build": ".bitstreams",
    "check_papers": ".papers",
    "diffuse": ".solving",
    "export": ".exporting",
    "fit": ".fitting",
    "identify": ".dynamics.api",
    "load_model": ".models",
    "open_device": ".driver",
    "open_session": ".tracking",
    "predict": ".prediction",
    "program": ".bitstreams",
    "read_table": ".tables",
    "solve": ".solving",
    "study": ".wordlength",
    "track": ".tracking",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
