"""Synthesis, then placement and routing, each cached by all that it depends on."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..cache import cached
from . import tools
from .tools import Tool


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
    sites: Mapping[str, Sequence[str]]


ECP5 = Toolchain(
    "synth_ecp5",
    tools.NEXTPNR_ECP5,
    {"luts": ["TRELLIS_COMB"], "ffs": ["TRELLIS_FF"], "dsps": ["MULT18X18D"], "brams": ["DP16KD"]},
)


@dataclass(frozen=True)
class Report:
    """What nextpnr found. `log` is its whole output, critical paths included."""

    used: Resources
    available: Resources
    fmax_by_clock: Mapping[str, float]
    log: Path

    @property
    def fmax_mhz(self) -> float:
        """Of the slowest clock."""
        return min(self.fmax_by_clock.values())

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

    fmax = {clock: figures["achieved"] for clock, figures in report["fmax"].items()}
    return Report(count("used"), count("available"), fmax, folder / "nextpnr.log")
