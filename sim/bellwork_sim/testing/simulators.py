"""Runs cocotb benches on Icarus Verilog and Verilator."""

import os
import pickle
import shutil
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, get_args
from unittest.mock import patch

import cocotb
from amaranth.back import verilog
from amaranth.lib import wiring
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from bellwork_hdl.cache import cached
from bellwork_hdl.errors import ToolError

from . import install

Simulator = Literal["icarus", "verilator"]
SIMULATORS: tuple[Simulator, ...] = get_args(Simulator)

_PARAMETER_FILE = "parameters.pickle"
_MAKE_OVERRIDES = Path(__file__).with_name("verilator.mk")


class BenchFailure(AssertionError):
    """A cocotb test failed, or none ran."""


def simulate(
    simulator: Simulator,
    dut: wiring.Component | str,
    bench: str,
    parameters: object = None,
    *,
    top: str = "top",
    test: str | None = None,
    waves: Path | None = None,
) -> None:
    """Runs the cocotb tests of the module named `bench`, or only the one named `test`.

    `dut` is a component, or Verilog text with a module `top`. The bench sees that module alone,
    and gets `parameters` from `bench_parameters()`. Waveforms go to the file `waves`:
    FST from Icarus, VCD from Verilator.
    """
    if not install.is_installed():
        raise ToolError("the simulators are missing: run python -m bellwork_sim.testing.install")
    source = dut if isinstance(dut, str) else verilog.convert(dut, name=top, emit_src=False)
    path = os.pathsep.join([str(install.PREFIX / "bin"), os.environ["PATH"]])
    with patch.dict(os.environ, PATH=path), TemporaryDirectory() as scratch:
        run = Path(scratch)
        (run / _PARAMETER_FILE).write_bytes(pickle.dumps(parameters))
        build = _build(simulator, source, top, traced=waves is not None)
        # Under pytest the runner exits on a failure. The results file says more.
        with suppress(SystemExit):
            get_runner(simulator).test(
                bench,
                top,
                hdl_toplevel_lang="verilog",
                test_filter=rf"\.{test}(/|$)" if test else None,
                seed=0,
                waves=waves is not None,
                build_dir=build,
                test_dir=run,
                results_xml=str(run / "results.xml"),
            )
        if waves:
            shutil.move(next(run.glob("dump.*")), waves)
        ran, failed = get_results(run / "results.xml") if (run / "results.xml").exists() else (0, 0)
    if failed or not ran:
        raise BenchFailure(f"{bench} on {simulator}: {ran} tests ran and {failed} failed")


def bench_parameters() -> Any:
    """Inside a bench, what was passed to `simulate`."""
    return pickle.loads(Path(_PARAMETER_FILE).read_bytes())


def _build(simulator: Simulator, source: str, top: str, *, traced: bool) -> Path:
    compiler = _compile_icarus if simulator == "icarus" else _compile_verilator
    key = source, top, traced, _tools()
    return cached(simulator, key, partial(compiler, source=source, top=top, traced=traced))


def _tools() -> object:
    # A Verilator build links to cocotb's libraries by their absolute path.
    return install.VERSIONS, cocotb.__version__, cocotb.__file__, _MAKE_OVERRIDES.read_text()


def _compile_icarus(folder: Path, source: str, top: str, traced: bool) -> None:
    # As SystemVerilog, Amaranth's combinational outputs would start as X. That rules out the
    # runner's own dump module too.
    arguments = ["-g2005"]
    if traced:
        dump = f'$dumpfile("dump.fst"); $dumpvars(0, {top});'
        source += f"\nmodule dump; initial begin {dump} end endmodule"
        arguments += ["-s", "dump"]
    _compile("icarus", folder, source, top, arguments)


def _compile_verilator(folder: Path, source: str, top: str, traced: bool) -> None:
    # Verilator's own library takes longer to compile than most designs, so it is made once.
    empty = partial(_verilate, source="module top; endmodule", top="top", traced=traced, objects="")
    runtime = cached("verilator-runtime", (traced, _tools()), empty)
    objects = " ".join(str(file) for file in runtime.glob("verilated*.o"))
    _verilate(folder, source, top, traced, objects)


def _verilate(folder: Path, source: str, top: str, traced: bool, objects: str) -> None:
    public = folder / "public.vlt"
    public.write_text(f'`verilator_config\npublic_flat_rw -module "{top}" -var "*"\n')
    arguments = ["--no-public-flat-rw", "--no-timing", "-Wno-fatal", "-Wno-lint", str(public)]
    make = {"MAKEFILES": str(_MAKE_OVERRIDES), "RUNTIME": objects, "PYTHON": sys.executable}
    with patch.dict(os.environ, make):
        _compile("verilator", folder, source, top, arguments, waves=traced)
    for intermediate in folder.glob("Vtop*"):
        intermediate.unlink()


def _compile(
    simulator: Simulator,
    folder: Path,
    source: str,
    top: str,
    arguments: list[str],
    *,
    waves: bool = False,
) -> None:
    file, log = folder / "design.v", folder / "build.log"
    file.write_text(source)
    try:
        get_runner(simulator).build(
            sources=[file],
            hdl_toplevel=top,
            build_args=arguments,
            build_dir=folder,
            timescale=("1ns", "1ps"),
            waves=waves,
            log_file=log,
        )
    except RuntimeError:
        raise ToolError(f"{simulator} could not build {file}:\n{log.read_text()[-3000:]}") from None
