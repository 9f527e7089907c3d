"""A board as something to build for: its clocks, its buffers, and the toolchain's steps."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from amaranth.build import Platform
from amaranth.build.run import BuildPlan

from ..design import Design
from ..errors import InputError, ToolError
from ..link import LinkOptions
from . import flow
from .chips import Chip
from .top import BitstreamTop, Contents

ECP5_MHZ = {"shallow": 50.0, "standard": 62.5, "deep": 100.0}
"""The first clock tried. It is modest, because a miss means routing again."""

_ATTEMPTS = 3
_MARGIN = 0.95
"""A second routing differs from the first, and may be a little slower."""
_MOST_RECORDED = 8192


def check_platform(platform: Platform) -> None:
    for resource, need in ("uart", "a UART"), (platform.default_clk, "an oscillator on a pin"):
        if (resource, 0) not in platform.resources:
            raise InputError(f"{type(platform).__name__} lacks {need}, which the link needs")


def prepare(platform: Platform, top: BitstreamTop) -> BuildPlan:
    # A platform serves one build only. Without source lines, the result hashes the same anywhere.
    return copy.deepcopy(platform).prepare(top, emit_src=False)


class Target:
    """A platform whose chip the open toolchain supports."""

    def __init__(self, platform: Platform, chip: Chip, baud: int) -> None:
        self.platform = platform
        self.chip = chip
        self.baud = baud

    def adapt(self, design: Design) -> Design:
        """Registers both sides of each multiplier where nothing else makes it safe."""
        return replace(design, pipelining="shallow") if self.chip.safe_mhz else design

    def clock_mhz(self, design: Design, wanted_mhz: float | None) -> float:
        """The nearest that the PLL can make without going over."""
        chip = self.chip
        limit = chip.safe_mhz or flow.ECP5_MULTIPLIER_MHZ
        if wanted_mhz is None:
            wanted_mhz = chip.safe_mhz or ECP5_MHZ[design.pipelining]
        if not wanted_mhz <= limit:
            raise InputError(
                f"nextpnr does not time all of the {chip.name}'s multipliers, so its clock is "
                f"limited to {limit:g} MHz, not {wanted_mhz:g}"
            )
        return chip.pll.choose(self.platform.default_clk_frequency / 1e6, wanted_mhz).mhz

    def link_options(self, design: Design) -> LinkOptions:
        """A sixth of the block RAM for each window and a quarter for the record, at most."""
        if self.chip.name == "iCE40UP5K":
            return LinkOptions.for_up5k(design)
        window = min(max(_power_of_two(self.ram_bits // 8 // 6), 512), LinkOptions.command_bytes)
        record = min(_power_of_two(self.ram_bits // 4 // design.sample.layout.size), _MOST_RECORDED)
        return LinkOptions(window, window, record)

    @cached_property
    def ram_bits(self) -> int:
        return self.chip.capacity.brams * self.chip.toolchain.ram_block_bits

    def sources(self, contents: Contents, mhz: float) -> tuple[str, str]:
        """The RTLIL and the pin constraints."""
        files = prepare(self.platform, BitstreamTop(contents, self.chip, mhz, self.baud)).files
        return files["top.il"], files[self.chip.pin_file]

    def route(
        self, contents: Contents, mhz: float, seed: int, say: Callable[[str], None], may_slow: bool
    ) -> tuple[float, flow.Report]:
        """A routing that meets every clock, and the core's clock in it."""
        for attempts_left in reversed(range(_ATTEMPTS if may_slow else 1)):
            say(f"routing for {mhz:g} MHz")
            report = self.chip.route(*self.sources(contents, mhz), mhz, seed)
            worst = min(report.clocks.values(), key=lambda clock: clock.limit_mhz / clock.mhz)
            if worst.limit_mhz >= worst.mhz:
                break
            if not attempts_left:
                raise ToolError(
                    f"timing is not met: a {worst.mhz:.4g} MHz clock reaches only "
                    f"{worst.limit_mhz:.4g}. Ask for a lower clock, or try another seed. "
                    f"The critical path is in {report.log}"
                )
            mhz = self.clock_mhz(contents.design, _MARGIN * mhz * worst.limit_mhz / worst.mhz)
        if pins := report.hold_violations:
            raise ToolError(f"{pins[0]} misses its hold time: try another seed. See {report.log}")
        return mhz, report


def _power_of_two(most: int) -> int:
    return 1 << most.bit_length() >> 1
