"""Synthesis, then placement and routing, each cached by all that it depends on."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..cache import cached
from . import tools
from .tools import Tool

ECP5_MULTIPLIER_MHZ = 250.0
"""nextpnr has no path between a MULT18X18D's own input and output registers. It gives 3.86 ns from
the input register to the block's pins at the slowest speed grade, which bounds that path."""


@dataclass(frozen=True)
class Resources:
    """Four-input LUTs, flip-flops, multiplier blocks and RAM blocks."""

    luts: int
    ffs: int
    dsps: int
    brams: int


@dataclass(frozen=True)
class Toolchain:
    """How one family is built. `sites` names nextpnr's sites for each field of `Resources`."""

    synthesis: str
    nextpnr: Tool
    packer: Tool
    sites: Mapping[str, Sequence[str]]


ECP5 = Toolchain(
    "synth_ecp5",
    tools.NEXTPNR_ECP5,
    tools.ECPPACK,
    {"luts": ["TRELLIS_COMB"], "ffs": ["TRELLIS_FF"], "dsps": ["MULT18X18D"], "brams": ["DP16KD"]},
)
# These two infer no multiplier blocks, since nextpnr would not time them. The only ones are the
# family's own parts, whose registers are known.
ICE40 = Toolchain(
    "synth_ice40 -spram",
    tools.NEXTPNR_ICE40,
    tools.ICEPACK,
    {"luts": ["ICESTORM_LC"], "ffs": [], "dsps": ["ICESTORM_DSP"], "brams": ["ICESTORM_RAM"]},
)
GOWIN = Toolchain(
    "synth_gowin -nodsp -nowidelut",
    tools.NEXTPNR_GOWIN,
    tools.GOWIN_PACK,
    {"luts": ["LUT4"], "ffs": ["DFF"], "dsps": ["MULT18X18"], "brams": ["BSRAM"]},
)
TOOLCHAINS = {"ecp5": ECP5, "ice40": ICE40, "gowin": GOWIN}


@dataclass(frozen=True)
class Timing:
    """How fast a clock runs, and how fast the paths that nextpnr times would let it."""

    mhz: float
    limit_mhz: float


@dataclass(frozen=True)
class Report:
    """What nextpnr found. `log` is its whole output, critical paths included."""

    used: Resources
    available: Resources
    clocks: Mapping[str, Timing]
    log: Path

    @property
    def fmax_mhz(self) -> float:
        """Of the slowest clock. It covers every path on an ECP5, and on no other family."""
        fabric = min(clock.limit_mhz for clock in self.clocks.values())
        return min(fabric, ECP5_MULTIPLIER_MHZ) if self.used.dsps else fabric

    @property
    def critical_paths(self) -> str:
        text = self.log.read_text()
        return text[text.find("Info: Critical path report") : text.rfind("Info: Slack histogram")]


def synthesise(toolchain: Toolchain, rtlil: str) -> Path:
    """The JSON netlist of the module `top`."""
    script = f"read_rtlil top.il; {toolchain.synthesis} -top top; write_json top.json"

    def make(folder: Path) -> None:
        (folder / "top.il").write_text(rtlil)
        tools.YOSYS.run("-p", script, folder=folder, log="yosys.log")

    return cached("synthesis", (rtlil, script, tools.YOSYS.version), make) / "top.json"


def place_and_route(
    toolchain: Toolchain, netlist: Path, options: Sequence[str], files: Mapping[str, str]
) -> Report:
    """Runs nextpnr on a netlist from `synthesise`, in a folder that holds `files`."""

    def make(folder: Path) -> None:
        for name, text in files.items():
            (folder / name).write_text(text)
        common = ["--json", os.path.relpath(netlist, folder), "--report", "report.json"]
        toolchain.nextpnr.run(
            *common, "--timing-allow-fail", *options, folder=folder, log="nextpnr.log"
        )

    key = netlist.parent.name, options, files, toolchain.nextpnr.version
    folder = cached("route", key, make)
    report = json.loads((folder / "report.json").read_text())

    def count(column: str) -> Resources:
        sites = report["utilization"]
        return Resources(
            **{
                resource: sum(sites[name][column] for name in names if name in sites)
                for resource, names in toolchain.sites.items()
            }
        )

    clocks = {
        name: Timing(clock["constraint"], clock["achieved"])
        for name, clock in report["fmax"].items()
    }
    return Report(count("used"), count("available"), clocks, folder / "nextpnr.log")
