"""Say which tools and serial ports are here, and how to get what is missing."""

import os
import re
import shutil
from argparse import ArgumentParser, Namespace
from typing import NamedTuple

from . import Outcome

_PURPOSES = {
    "boards": "bellwork build",
    "control": "python-control objects",
    "files": "MATLAB 7.3, Parquet and xlsx files",
    "plot": "--report",
    "sklearn": "the scikit-learn regressor",
    "test": "the test suite",
}


class Finding(NamedTuple):
    name: str
    needed_for: str
    found: str | None
    remedy: str


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "It opens no port and changes nothing."


def run(args: Namespace) -> Outcome:
    from bellwork_hdl.cache import cache_root

    findings, ports = [*_programs(), *_extras()], _ports()
    lines = []
    for name, needed_for, found, remedy in findings:
        lines.append(f"{'ok' if found else 'missing':8} {name}, for {needed_for}")
        lines.append(f"{'':8}   {found or remedy}")
    lines += ["", "Serial ports:" if ports else "No USB serial port is connected."]
    lines += [f"  {port['device']}: {port['description']}{port['problem']}" for port in ports]
    lines += ["", f"Compiled and routed designs are kept in {cache_root()}, which can be deleted."]
    facts = {"tools": [each._asdict() for each in findings], "ports": ports, "cache": cache_root()}
    return Outcome(facts, "\n".join(lines))


def _programs() -> list[Finding]:
    from bellwork_sim.virtual.compiler import compiler_command

    from ..bitstreams import LOADER, LOADER_ADVICE, find_loader

    compiler = shutil.which(compiler_command()[0])
    return [
        Finding("a C++ compiler", "the virtual board", compiler, "install g++ or clang++"),
        Finding(LOADER, "build --program", find_loader(), LOADER_ADVICE),
    ]


def _extras() -> list[Finding]:
    from importlib import metadata

    packages: dict[str, list[str]] = {}
    for requirement in metadata.requires("bellwork") or ():
        if match := re.match(r"""([\w.-]+).*extra == ['"](\w+)""", requirement):
            packages.setdefault(match[2], []).append(match[1])

    findings = []
    for extra, names in packages.items():
        try:
            found = ", ".join(f"{name} {metadata.version(name)}" for name in names)
        except metadata.PackageNotFoundError:
            found = None
        remedy = f"in the checkout, run pip install '.[{extra}]'"
        purpose = _PURPOSES[extra]
        findings.append(Finding(f"the '{extra}' extra", purpose, found, remedy))
    return findings


def _ports() -> list[dict[str, str]]:
    from serial.tools import list_ports

    denied = "; you may not open it: join its group, usually dialout"
    return [
        {
            "device": port.device,
            "description": port.description,
            "problem": denied * (os.name == "posix" and not os.access(port.device, os.W_OK)),
        }
        for port in sorted(list_ports.comports())
        if port.vid is not None
    ]
