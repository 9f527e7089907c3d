"""The reset that follows power-on, a lost clock or the board's button."""

import math
from collections.abc import Sequence
from typing import Any

from amaranth.hdl import ClockDomain, Module, Signal
from amaranth.lib import cdc, wiring
from amaranth.lib.wiring import In

HOLD_MICROSECONDS = 15
"""iCE40 block RAM reads as zero for 3 µs after configuration; Amaranth allows five times that."""


class Reset(wiring.Component):
    """Resets all `domains` together, until `clock` has been `steady` for `HOLD_MICROSECONDS`."""

    clock: In(1)
    steady: In(1)

    def __init__(self, mhz: float, domains: Sequence[str]) -> None:
        self._clocks = math.ceil(HOLD_MICROSECONDS * mhz)
        self._domains = domains
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.start = start = ClockDomain()
        m.d.comb += start.clk.eq(self.clock)
        m.submodules.start = cdc.ResetSynchronizer(~self.steady, domain="start")

        # Both start at zero, which is how every family wakes up.
        elapsed, done = Signal(range(self._clocks + 1)), Signal()
        with m.If(elapsed == self._clocks):
            m.d.start += done.eq(1)
        with m.Else():
            m.d.start += elapsed.eq(elapsed + 1)

        # A PLL that loses lock may stop its clock, and `done` would then never fall.
        for domain in self._domains:
            m.submodules[domain] = cdc.ResetSynchronizer(~done | start.rst, domain=domain)
        return m
