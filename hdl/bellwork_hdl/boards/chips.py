"""What the open toolchain must be told about the FPGA on a board."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from amaranth.build import Platform
from amaranth.vendor import GowinPlatform, LatticePlatform, SiliconBluePlatform

from ..cache import cached
from . import flow, pll

_EMPTY_DESIGN = "module \\top\n wire \\unused\nend\n"

# nextpnr offers the whole die of the 25F, which is more than this part is sold with.
_DATA_SHEET = {"LFE5U-12F": flow.Resources(luts=12144, ffs=12144, dsps=28, brams=32)}

# nextpnr's names for the parts and packages of the data sheets.
_ECP5_SERIES = {"LFE5U": "", "LFE5UM": "um-", "LFE5UM5G": "um5g-"}
_ECP5_PACKAGES = {"BG": "CABGA", "MG": "CSFBGA"}
_ICE40_DIES = {
    "iCE40LP4K": "lp8k",
    "iCE40HX4K": "hx8k",
    "iCE40UP3K": "up5k",
    "iCE5LP1K": "u4k",
    "iCE5LP2K": "u4k",
    "iCE5LP4K": "u4k",
}
"""Of the parts that are not named after their die."""


@dataclass(frozen=True)
class Chip:
    """An FPGA that the open toolchain supports.

    device, pins, routed: nextpnr's options for the part, for the `pin_file` that Amaranth writes,
        and for its output, which is their last word.
    packing: the packer's arguments, the last of which is the bitstream.
    safe_mhz: where nextpnr does not time the multipliers, a clock at which they work when both
        their sides are registered.
    """

    name: str
    family: str
    pll: type[pll.PLL]
    device: Sequence[str]
    pin_file: str
    pins: Sequence[str]
    routed: Sequence[str]
    packing: Sequence[str]
    safe_mhz: float | None = None

    @property
    def toolchain(self) -> flow.Toolchain:
        return flow.TOOLCHAINS[self.family]

    @cached_property
    def capacity(self) -> flow.Resources:
        return _DATA_SHEET.get(self.name) or self.count(_EMPTY_DESIGN, "").available

    def count(self, rtlil: str, pins: str) -> flow.Report:
        """Synthesises and packs, which counts the resources in a fraction of the time to route."""
        return self._nextpnr(rtlil, pins, "--pack-only")

    def route(self, rtlil: str, pins: str, mhz: float, seed: int) -> flow.Report:
        options = ["--freq", f"{mhz:g}", *self.routed]
        if self.family != "ecp5":
            return self._nextpnr(rtlil, pins, "--seed", str(seed), *options)
        netlist, files = flow.synthesise(self.toolchain, rtlil), {self.pin_file: pins}
        return flow.place_and_route_ecp5(netlist, self.device, seed, [*self.pins, *options], files)

    def bitstream(self, routed: flow.Report) -> Path:
        packer, folder = self.toolchain.packer, routed.log.parent

        def make(target: Path) -> None:
            source = shutil.copy(folder / self.routed[-1], target)
            packer.run(*self.packing, folder=target, log="packer.log")
            Path(source).unlink()

        key = folder.name, self.packing, packer.version
        return cached("bitstream", key, make) / self.packing[-1]

    def _nextpnr(self, rtlil: str, pins: str, *options: str) -> flow.Report:
        netlist = flow.synthesise(self.toolchain, rtlil)
        arguments = [*self.device, *self.pins, *options]
        return flow.place_and_route(self.toolchain, netlist, arguments, {self.pin_file: pins})


def chip_of(platform: Platform) -> Chip | None:
    """None for a part that needs its vendor's tools."""
    if isinstance(platform, LatticePlatform) and platform.family == "ecp5":
        series, size = platform.device.split("-")
        part = f"--{_ECP5_SERIES[series]}{size.removesuffix('F')}k"
        package = _ECP5_PACKAGES[platform.package[:2]] + platform.package[2:]
        return Chip(
            platform.device,
            "ecp5",
            pll.ECP5PLL,
            device=[part, "--package", package, "--speed", str(platform.speed)],
            pin_file="top.lpf",
            pins=["--lpf", "top.lpf"],
            routed=["--textcfg", "top.config"],
            packing=["--compress", "top.config", "top.bit"],
        )
    if isinstance(platform, SiliconBluePlatform):
        part = "--" + _ICE40_DIES.get(
            platform.device, platform.device.removeprefix("iCE40").lower()
        )
        suffix = ":4k" if platform.device in ("iCE40LP4K", "iCE40HX4K") else ""
        return Chip(
            platform.device,
            "ice40",
            pll.ICE40PLL,
            device=[part, "--package", platform.package.lower() + suffix],
            pin_file="top.pcf",
            pins=["--pcf", "top.pcf"],
            routed=["--asc", "top.asc"],
            packing=["top.asc", "top.bin"],
            # The data sheet gives 50 MHz for a signed 16 x 16 product without pipeline registers.
            safe_mhz=24,
        )
    if isinstance(platform, GowinPlatform) and platform.toolchain == "Apicula":
        # A GW1NR is a GW1N with memory in its package, and shares its database.
        database = platform.family.replace("GW1NR-", "GW1N-")
        return Chip(
            platform.family,
            "gowin",
            pll.GowinPLL,
            device=["--device", platform.part, "--vopt", f"family={database}"],
            pin_file="top.cst",
            pins=["--vopt", "cst=top.cst"],
            routed=["--write", "routed.json"],
            packing=["--device", database, "routed.json", "--output", "top.fs"],
            safe_mhz=27,
        )
    return None
