"""From a design or a model to a bitstream for a board, and on to the board."""

import os
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from amaranth.build import Platform

from bellwork_hdl.boards import board_named, platform_of
from bellwork_hdl.boards.chips import chip_of
from bellwork_hdl.boards.fitting import Fitter
from bellwork_hdl.boards.target import Target, check_platform
from bellwork_hdl.boards.vendor import build_with_vendor_tools
from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError, ToolError, require_between
from bellwork_hdl.link import BAUD, LinkOptions
from bellwork_hdl.registers import Preset
from bellwork_hdl.schedule import fold_to

from ..models import DesignSource, load_design
from ..output import check_writable, write_output

DEFAULT_MULTIPLIERS = 80
"""Routing takes far longer past this many."""

_NO_PLACEMENT = "Unable to find legal placement"
"""In nextpnr's words."""

LOADER = "openFPGALoader"
LOADER_ADVICE = (
    "install the package openfpgaloader from apt, Homebrew or conda-forge, or see "
    "https://trabucayre.github.io/openFPGALoader"
)


@dataclass(frozen=True)
class Build:
    """A bitstream, and the design as it was folded into it.

    After a vendor's tools, whose reports Bellwork does not read, the last five are None.
    """

    bitstream: Path
    design: Design
    link: LinkOptions
    clock_mhz: float
    timing_met: bool | None = None
    luts: int | None = None
    ffs: int | None = None
    dsps: int | None = None
    brams: int | None = None

    @property
    def clocks_per_sample(self) -> int:
        return self.design.schedule.clocks_per_sample

    @property
    def samples_per_second(self) -> float:
        return self.clock_mhz * 1e6 / self.clocks_per_sample


def build(
    design: DesignSource,
    board: str | Platform,
    directory: str | Path,
    *,
    clock_mhz: float | None = None,
    multipliers: int | None = None,
    baud: int = BAUD,
    seed: int = 1,
    guards: bool = True,
    say: Callable[[str], None] = lambda _: None,
) -> Build:
    """Builds for a board's name or any amaranth-boards platform with a UART.

    The design is folded until it fits the chip and `multipliers`. A model becomes the power-on
    state. Left out, `clock_mhz` is the highest tried that meets timing; given, it is rounded down
    to what the PLL can make, and missing it is a `ToolError`. `say` is told of each step.
    """
    directory = Path(directory)
    design, model = load_design(design)
    preset = model.preset if model else None
    if not guards:
        design, opened = design.without_guards(preset or Preset())
        preset = preset and opened
    platform = platform_of(board) if isinstance(board, str) else board
    check_platform(platform)
    check_writable(directory, folder=True)
    require_between("baud", baud, 9600, 12_000_000)
    require_between("seed", seed, 0, 2**31 - 1)
    if multipliers is not None:
        require_between("multipliers", multipliers, 1, 10_000)

    if not (chip := chip_of(platform)):
        mhz = platform.default_clk_frequency / 1e6
        if clock_mhz not in (None, mhz):
            raise InputError(f"on this platform the core runs from the board's {mhz:g} MHz")
        design = fold_to(design, multipliers or DEFAULT_MULTIPLIERS)
        bitstream = _deliver(build_with_vendor_tools(platform, design, preset, baud), directory)
        return Build(bitstream, design, LinkOptions(), mhz)

    target = Target(platform, chip, baud)
    design = target.adapt(design)
    mhz = target.clock_mhz(design, clock_mhz)
    fitter = Fitter(target, mhz, multipliers or DEFAULT_MULTIPLIERS, say)
    while True:
        contents = fitter.fit(design, preset)
        try:
            mhz, report = target.route(contents, mhz, seed, say, may_slow=clock_mhz is None)
            break
        except ToolError as error:
            if _NO_PLACEMENT not in str(error):
                raise
            say("it is too large to place")
            fitter.shun(contents)
    bitstream = _deliver(chip.bitstream(report), directory)
    write_output(directory / "bellwork.log", report.log.read_bytes())
    return Build(bitstream, contents.design, contents.link, mhz, True, *report.used)


def find_loader() -> str | None:
    return shutil.which(os.environ.get("OPENFPGALOADER", LOADER))


def program(bitstream: str | Path, board: str) -> None:
    """Loads the FPGA until it is switched off. On an iCEBreaker, this writes the flash."""
    arguments = ["--board", board_named(board).loader_name, str(Path(bitstream).absolute())]
    if not (loader := find_loader()):
        raise ToolError(f"{bitstream} is built, but loading it needs {LOADER}: {LOADER_ADVICE}")
    command = [loader, *arguments]
    process = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if process.returncode:
        raise ToolError(f"{LOADER} could not load {bitstream}:\n{process.stdout[-1000:].strip()}")


def _deliver(bitstream: Path, directory: Path) -> Path:
    directory.mkdir(parents=True, exist_ok=True)
    copy = directory / f"bellwork{bitstream.suffix}"
    write_output(copy, bitstream.read_bytes())
    return copy
