# amaranth: UnusedElaboratable=no
"""A core, its link, its clocks and its pins on one board."""

from typing import Any, NamedTuple

from amaranth.build import Platform
from amaranth.hdl import ClockDomain, Elaboratable, Module, Signal
from amaranth.lib import io

from ..design import Design
from ..families import FAMILIES
from ..link import BoardTop, LinkOptions
from ..registers import Preset
from .chips import Chip
from .reset import Reset


class Contents(NamedTuple):
    """What goes on a board."""

    design: Design
    preset: Preset | None
    link: LinkOptions


class BitstreamTop(Elaboratable):
    """Talks through the platform's first UART.

    With a `chip`, its PLL clocks the core at `mhz`. Without one, the whole design is portable and
    runs in the platform's default domain, whose frequency `mhz` must be.
    """

    def __init__(self, contents: Contents, chip: Chip | None, mhz: float, baud: int) -> None:
        self._contents = contents
        self._chip = chip
        self._mhz = mhz
        self._baud = baud

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        chip = self._chip
        # A core at a safe clock is slow enough for the link to share it, which saves the crossing.
        crossing = chip is not None and chip.safe_mhz is None
        m.submodules.board = board = BoardTop(
            self._contents.design,
            self._contents.link,
            link_hz=platform.default_clk_frequency if crossing else self._mhz * 1e6,
            core_hz=self._mhz * 1e6,
            baud=self._baud,
            parts=FAMILIES[chip.family] if chip else None,
            preset=self._contents.preset,
            core_domain="core" if crossing else "sync",
        )
        if chip:
            self._make_domains(m, platform, chip, crossing)

        uart = platform.request("uart", dir="-")
        m.submodules.rx = rx = io.Buffer("i", uart.rx)
        m.submodules.tx = tx = io.Buffer("o", uart.tx)
        m.d.comb += [board.rx.eq(rx.i), tx.o.eq(board.tx)]
        return m

    def _make_domains(self, m: Module, platform: Platform, chip: Chip, crossing: bool) -> None:
        pin = platform.request(platform.default_clk, dir="-")
        m.submodules.pll = pll = chip.pll(pin, platform.default_clk_frequency / 1e6, self._mhz)
        clocks = {"sync": pll.oscillator, "core": pll.clock} if crossing else {"sync": pll.clock}
        for name, clock in clocks.items():
            m.domains += (domain := ClockDomain(name))
            m.d.comb += domain.clk.eq(clock)

        pressed = Signal()
        if platform.default_rst:
            m.submodules.button = io.Buffer("i", platform.request(platform.default_rst, dir="-"))
            m.d.comb += pressed.eq(m.submodules.button.i)
        m.submodules.reset = reset = Reset(self._mhz, list(clocks))
        m.d.comb += [reset.clock.eq(pll.clock), reset.steady.eq(pll.locked & ~pressed)]
