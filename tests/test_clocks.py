"""The PLLs' settings and the reset."""

import pytest
from amaranth import ClockDomain, Module
from amaranth.sim import Simulator

from bellwork_hdl.boards.pll import ECP5PLL, ICE40PLL, GowinPLL
from bellwork_hdl.boards.reset import HOLD_MICROSECONDS, Reset
from bellwork_hdl.errors import InputError


@pytest.mark.parametrize(
    ("pll", "given", "wanted", "setting"),
    [
        # The first two are as ecppll and icepll choose them.
        (ECP5PLL, 25, 75, (75, 1, 3, 8)),
        (ICE40PLL, 12, 24, (24, 1, 64, 32)),
        (GowinPLL, 27, 27, (27, 1, 1, 32)),
    ],
)
def test_known_settings(pll, given, wanted, setting):
    assert pll.choose(given, wanted) == setting


@pytest.mark.parametrize(("pll", "given"), [(ECP5PLL, 25), (ICE40PLL, 12), (GowinPLL, 27)])
def test_a_clock_is_never_faster_than_asked(pll, given):
    for wanted in 17.3, 23.99, 61, 140:
        assert 0.5 * wanted < pll.choose(given, wanted).mhz <= wanted
    with pytest.raises(InputError, match="its lowest is"):
        pll.choose(given, 1)


def test_reset_outlasts_the_lock_and_returns_without_a_clock():
    mhz = 2
    m = Module()
    m.domains.link = link = ClockDomain()
    m.domains.core = core = ClockDomain()
    m.submodules.reset = reset = Reset(mhz, ["link", "core"])
    m.d.comb += [link.clk.eq(reset.clock), core.clk.eq(reset.clock)]

    async def bench(ctx):
        def run(clocks):
            for level in [1, 0] * clocks:
                ctx.set(reset.clock, level)
            return ctx.get(link.rst), ctx.get(core.rst)

        for _ in range(2):
            assert run(100) == (1, 1)
            ctx.set(reset.steady, 1)
            assert run(HOLD_MICROSECONDS * mhz) == (1, 1)
            assert run(8) == (0, 0)
            ctx.set(reset.steady, 0)
            assert run(0) == (1, 1)

    simulator = Simulator(m)
    simulator.add_testbench(bench)
    simulator.run()
