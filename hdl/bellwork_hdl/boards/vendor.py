"""Builds for a platform that the open toolchain does not cover, with the tools Amaranth names."""

import subprocess
from pathlib import Path

from amaranth.build import Platform

from ..cache import cached
from ..design import Design
from ..errors import ToolError
from ..link import LinkOptions
from ..registers import Preset
from .target import prepare
from .top import BitstreamTop, Contents

_BITSTREAMS = ("top.bit", "top.sof", "top.fs", "top.bin")


def build_with_vendor_tools(
    platform: Platform, design: Design, preset: Preset | None, baud: int
) -> Path:
    """Portable gateware on the board's own clock. The tools' reports lie beside the bitstream."""
    mhz = platform.default_clk_frequency / 1e6
    plan = prepare(platform, BitstreamTop(Contents(design, preset, LinkOptions()), None, mhz, baud))

    def make(folder: Path) -> None:
        try:
            plan.execute_local(folder)
        except subprocess.CalledProcessError:
            tools = ", ".join(platform.required_tools)
            raise ToolError(f"the build in {folder} failed; it needs {tools} on the PATH") from None

    folder = cached("vendor", plan.digest(), make)
    if bitstream := next((folder / n for n in _BITSTREAMS if (folder / n).exists()), None):
        return bitstream
    raise ToolError(f"the build in {folder} left no bitstream of a known kind")
