import cocotb
import pytest
from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import Out
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, ReadOnly

from bellwork_sim.testing.simulators import BenchFailure, bench_parameters, simulate


class Counter(wiring.Component):
    count: Out(8)

    def elaborate(self, platform):
        m = Module()
        m.d.sync += self.count.eq(self.count + 1)
        return m


@cocotb.test()
async def five_clocks_reach(dut):
    dut.rst.value = 0
    Clock(dut.clk, 10, "ns").start(start_high=False)
    await ClockCycles(dut.clk, 5)
    await ReadOnly()
    assert dut.count.value == bench_parameters()


def test_a_bench_passes_or_fails_with_its_parameters(simulator):
    simulate(simulator, Counter(), __name__, 5)
    with pytest.raises(BenchFailure, match="1 failed"):
        simulate(simulator, Counter(), __name__, 6)


def test_running_no_test_is_a_failure():
    with pytest.raises(BenchFailure, match="0 tests ran"):
        simulate("icarus", Counter(), __name__, test="misspelt")


def test_waveforms_are_written_on_request(tmp_path):
    simulate("icarus", Counter(), __name__, 5, waves=tmp_path / "counter.fst")
    assert (tmp_path / "counter.fst").stat().st_size
