"""Installs Verilator and Icarus Verilog from conda-forge, when it is run as a program."""

import asyncio
import shutil

from filelock import FileLock

from bellwork_hdl.cache import cache_root
from bellwork_hdl.extras import require

VERSIONS = {"verilator": "5.052", "iverilog": "13.0"}
PREFIX = cache_root() / "-".join(f"{name}-{version}" for name, version in VERSIONS.items())
_COMPLETE = PREFIX / "complete"

# Verilator asks for a compiler, Python and make, which whoever got this far already has. Its
# launcher is written in Perl, which they may not have, so that stays.
_ALREADY_HERE = {"gxx_impl_linux-64", "gxx_impl_linux-aarch64", "python", "make", "flex"}


def is_installed() -> bool:
    return _COMPLETE.exists()


async def install() -> None:
    rattler = require("rattler", "test")
    specs = [f"{name}=={version}" for name, version in VERSIONS.items()]
    system = rattler.VirtualPackage.detect()
    solution = await rattler.solve(["conda-forge"], specs, virtual_packages=system)
    records = {record.name.normalized: record for record in solution}
    needed = list(VERSIONS)
    for name in needed:
        dependencies = {spec.split()[0] for spec in records[name].depends}
        needed += dependencies & records.keys() - _ALREADY_HERE - set(needed)
    shutil.rmtree(PREFIX, ignore_errors=True)
    await rattler.install([records[name] for name in needed], PREFIX, show_progress=False)
    _COMPLETE.touch()


if __name__ == "__main__":
    with FileLock(f"{PREFIX}.lock"):
        if not is_installed():
            asyncio.run(install())
