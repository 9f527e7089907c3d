"""Which tools, extras and serial ports this machine has."""

import os
import re
import shutil
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from serial.tools import list_ports

from bellwork_hdl.cache import cache_root
from bellwork_sim.virtual.compiler import compiler_command

from .build import LOADER, LOADER_ADVICE, find_loader

_PURPOSES = {
    "boards": "bellwork build",
    "control": "python-control objects",
    "files": "MATLAB 7.3, Parquet and xlsx files",
    "plot": "reports",
    "sklearn": "the scikit-learn regressor",
    "test": "the test suite",
}


class Requirement(NamedTuple):
    name: str
    needed_for: str
    found: str | None
    remedy: str


class UsbPort(NamedTuple):
    device: str
    description: str
    problem: str


class Diagnosis(NamedTuple):
    tools: list[Requirement]
    ports: list[UsbPort]
    cache: Path


def diagnose() -> Diagnosis:
    return Diagnosis([*_programs(), *_extras()], _ports(), cache_root())


def _programs() -> list[Requirement]:
    compiler = shutil.which(compiler_command()[0])
    return [
        Requirement("a C++ compiler", "the virtual board", compiler, "install g++ or clang++"),
        Requirement(LOADER, "loading a board", find_loader(), LOADER_ADVICE),
    ]


def _extras() -> list[Requirement]:
    packages: dict[str, list[str]] = {}
    for requirement in metadata.requires("bellwork") or ():
        if match := re.match(r"""([\w.-]+).*extra == ['"](\w+)""", requirement):
            packages.setdefault(match[2], []).append(match[1])

    tools = []
    for extra, names in packages.items():
        try:
            found = ", ".join(f"{name} {metadata.version(name)}" for name in names)
        except metadata.PackageNotFoundError:
            found = None
        remedy = f"in the checkout, run pip install '.[{extra}]'"
        purpose = _PURPOSES[extra]
        tools.append(Requirement(f"the '{extra}' extra", purpose, found, remedy))
    return tools


def _ports() -> list[UsbPort]:
    def problem(device: str) -> str:
        denied = os.name == "posix" and not os.access(device, os.W_OK)
        return "; you may not open it: join its group, usually dialout" if denied else ""

    ports = [port for port in sorted(list_ports.comports()) if port.vid is not None]
    return [UsbPort(port.device, port.description, problem(port.device)) for port in ports]
