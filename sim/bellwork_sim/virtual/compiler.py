"""From Amaranth to a shared library, through the C++ compiler."""

import gc
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

from amaranth.lib import wiring

import bellwork_hdl
from bellwork_hdl.cache import cached
from bellwork_hdl.errors import ToolError

from .circuit import circuit_source

_HERE = Path(__file__).parent
_GLUE = _HERE / "glue.cc"
_LIBRARY = "board.so"

# GCC spends long in search of dead stores, of which there are none. Clang ignores --param.
_NO_DEAD_STORES = "--param=dse-max-alias-queries-per-store=0"
_FLAGS = ("-std=c++14", "-O1", _NO_DEAD_STORES, "-shared", "-fPIC", "-w")


def compiled(description: object, make_top: Callable[[], wiring.Component]) -> Path:
    """The library for `make_top()`, which is called only if the cache lacks it.

    The `repr` of `description` must cover all that the top depends on, the sources aside.
    """
    tools = metadata.version("amaranth"), platform.machine(), platform.libc_ver()
    key = description, tools, _hash_of_sources()
    return cached("virtual", key, lambda folder: _compile(make_top, folder)) / _LIBRARY


def compiler_command() -> list[str]:
    """The C++ compiler that `CXX` names, or `c++`."""
    return shlex.split(os.environ.get("CXX") or "c++")


def _hash_of_sources() -> str:
    gateware = Path(bellwork_hdl.__file__).parent.rglob("*.py")
    digest = hashlib.sha256()
    for file in sorted([*gateware, *_HERE.glob("*.py"), _GLUE]):
        digest.update(file.read_bytes())
    return digest.hexdigest()


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Elaboration makes many long-lived objects, which the collector would scan over and over."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _compile(make_top: Callable[[], wiring.Component], folder: Path) -> None:
    compiler = compiler_command()
    if not shutil.which(compiler[0]):
        raise ToolError(
            f"the virtual board needs a C++ compiler, and {compiler[0]} was not found. Install "
            "g++ or clang++, or name one in CXX; "
            "the device 'model' gives the same bits without one"
        )

    with _no_garbage_collection():
        (folder / "circuit.h").write_text(circuit_source(make_top()))
    command = [*compiler, *_FLAGS, "-I.", str(_GLUE), "-o", _LIBRARY]
    with (folder / "compiler.log").open("wb") as log:
        process = subprocess.run(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT)
    if process.returncode:
        raise ToolError(f"{compiler[0]} could not compile the virtual board; see {log.name}")
