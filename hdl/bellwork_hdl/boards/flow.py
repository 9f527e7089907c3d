"""Synthesis, then placement and routing, each cached by all that it depends on."""

import json
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..cache import cached
from . import floorplan, tools
from .tools import Tool

ECP5_MULTIPLIER_MHZ = 250.0
"""nextpnr has no path between a MULT18X18D's own input and output registers. It gives 3.86 ns from
the input register to the block's pins at the slowest speed grade, which bounds that path."""

_MISCOUNTED = re.compile(r"\.ADB\d+$")


class Resources(NamedTuple):
    """Four-input LUTs, flip-flops, multiplier blocks and RAM blocks."""

    luts: int
    ffs: int
    dsps: int
    brams: int


_ECP5_PLACER = ["--placer-heap-timingweight", "30", "--placer-heap-critexp", "5"]


@dataclass(frozen=True)
class Toolchain:
    """How one family is built.

    sites: nextpnr's name for the place of a LUT, a flip-flop, a multiplier and a RAM block.
    in_luts: other sites that take the place of some LUTs.
    fill: the share of the LUTs and flip-flops that can be used and still be routed.
    """

    synthesis: str
    nextpnr: Tool
    packer: Tool
    sites: tuple[str, str, str, str]
    ram_block_bits: int
    fill: float
    in_luts: Mapping[str, int] = field(default_factory=dict)


ECP5 = Toolchain(
    "synth_ecp5",
    tools.NEXTPNR_ECP5,
    tools.ECPPACK,
    sites=("TRELLIS_COMB", "TRELLIS_FF", "MULT18X18D", "DP16KD"),
    ram_block_bits=18432,
    fill=0.9,
)
# These two infer no multiplier blocks, since nextpnr would not time them. The only ones are the
# family's own parts, whose registers are known.
ICE40 = Toolchain(
    # Yosys 0.71 reorders a block RAM's contents with exclusive-ors, so an unused bit, which it
    # leaves undefined, spoils a used one. The middle two commands define them first.
    "synth_ice40 -top top -run :map_ram; memory_libmap -lib +/ice40/brams.txt; "
    "setundef -zero -params t:$__ICE40_RAM4K_; synth_ice40 -run map_ram:",
    tools.NEXTPNR_ICE40,
    tools.ICEPACK,
    sites=("ICESTORM_LC", "ICESTORM_LC", "ICESTORM_DSP", "ICESTORM_RAM"),
    ram_block_bits=4096,
    fill=0.98,
)
GOWIN = Toolchain(
    "synth_gowin -nodsp -nowidelut",
    tools.NEXTPNR_GOWIN,
    tools.GOWIN_PACK,
    sites=("LUT4", "DFF", "MULT18X18", "BSRAM"),
    ram_block_bits=18432,
    fill=0.75,
    in_luts={"ALU": 1, "RAM16SDP4": 6},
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
    def hold_violations(self) -> list[str]:
        """The pins that nextpnr says change too early.

        It counts the hold time of a Gowin block RAM's ADB pins four times over (its issue 1803),
        so for those the slack that it prints is believed instead.
        """
        ends = re.findall(r"(?m)^Info: +hold +\S+ +(\S+) Source (.+)$", self.log.read_text())
        return [pin for slack, pin in ends if float(slack) < 0 or not _MISCOUNTED.search(pin)]


def synthesise(toolchain: Toolchain, rtlil: str) -> Path:
    """The JSON netlist of the module `top`."""
    script = (
        f"read_rtlil top.il; {toolchain.synthesis} -top top; "
        "tee -o cells.json stat -json; write_json top.json"
    )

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

    sites = defaultdict(lambda: {"used": 0, "available": 0}, report["utilization"])
    luts, _, dsps, brams = (sites[name]["used"] for name in toolchain.sites)
    luts += sum(size * sites[name]["used"] for name, size in toolchain.in_luts.items())
    # On an iCE40, nextpnr does not count flip-flops apart from LUTs.
    cells = json.loads(netlist.with_name("cells.json").read_text())["design"]["num_cells_by_type"]
    ffs = sum(count for kind, count in cells.items() if "FF" in kind)
    return Report(
        Resources(luts, ffs, dsps, brams),
        Resources(*(sites[name]["available"] for name in toolchain.sites)),
        {name: Timing(f["constraint"], f["achieved"]) for name, f in report["fmax"].items()},
        folder / "nextpnr.log",
    )


def place_and_route_ecp5(
    netlist: Path,
    device: Sequence[str],
    seed: int,
    options: Sequence[str],
    files: Mapping[str, str],
) -> Report:
    """The same for an ECP5, with its multipliers placed first and more weight on timing."""
    design = json.loads(netlist.read_text())
    cells = design["modules"]["top"]["cells"]
    sites = floorplan.multiplier_sites(cells, _sites(device), seed)

    def make(folder: Path) -> None:
        for name, site in sites.items():
            cells[name]["attributes"]["BEL"] = site
        (folder / netlist.name).write_text(json.dumps(design))
        shutil.copy(netlist.with_name("cells.json"), folder)

    planned = cached("floorplan", (netlist.parent.name, sites), make) / netlist.name
    arguments = [*device, *_ECP5_PLACER, "--seed", str(seed), *options]
    return place_and_route(ECP5, planned, arguments, files)


def _sites(device: Sequence[str]) -> list[str]:
    """nextpnr does not list them, so it is given as many multipliers as there is room for."""

    def run(folder: Path, count: int, *options: str) -> None:
        cell = {"type": floorplan.MULTIPLIER, "connections": {}}
        top = {"cells": {f"multiplier_{index}": cell for index in range(count)}}
        (folder / "top.json").write_text(json.dumps({"modules": {"top": top}}))
        common = ["--json", "top.json", "--top", "top", "--out-of-context", *device]
        tools.NEXTPNR_ECP5.run(*common, *options, folder=folder, log="nextpnr.log")

    def make(folder: Path) -> None:
        run(folder, 1, "--pack-only", "--report", "report.json")
        room = json.loads((folder / "report.json").read_text())["utilization"]
        run(folder, room[floorplan.MULTIPLIER]["available"], "--no-route", "--write", "full.json")

    full = cached("sites", (device, tools.NEXTPNR_ECP5.version), make) / "full.json"
    return sorted(re.findall(r"X\d+/Y\d+/MULT18_\d", full.read_text()))
