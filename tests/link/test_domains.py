"""What the virtual board leaves out: unrelated clocks, SPRAM, and a link that only monitors."""

from dataclasses import replace

import cocotb
import numpy as np
import pytest
from amaranth import ClockDomain, Module
from amaranth.back import verilog
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.task import bridge, resume
from cocotb.triggers import RisingEdge

from bellwork.driver import BoardDevice, open_device
from bellwork.driver.frames import END
from bellwork_hdl.core import Core
from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError
from bellwork_hdl.link import Link, LinkedCore, LinkOptions
from bellwork_hdl.link.stimulus import Stimulus
from bellwork_sim.model.stimulus import stimulus
from bellwork_sim.testing.netlist import cell_models
from bellwork_sim.testing.simulators import bench_parameters, simulate
from bellwork_sim.virtual import VirtualBoard
from bellwork_sim.virtual import board as virtual_board

TINY = Design.from_dict({"basis": {"kind": "bernstein", "degree": 1}, "lookahead": 2})
LINK_PERIOD_NS = 10_000  # slow, so that a poll's wait is few clocks


class TwoClocks(wiring.Component):
    core_clock: In(1)
    i_valid: In(1)
    i_byte: In(8)
    o_valid: Out(1)
    o_byte: Out(8)
    o_ready: In(1)

    def __init__(self, options):
        self.options = options
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        m.domains.core = core = ClockDomain()
        link = Link(TINY, self.options, core_hz=1, core_domain="core")
        m.submodules.board = board = LinkedCore(link, Core(TINY), "core")
        m.d.comb += [
            core.clk.eq(self.core_clock),
            board.line_in.valid.eq(self.i_valid),
            board.line_in.payload.eq(self.i_byte),
            self.o_valid.eq(board.line_out.valid),
            self.o_byte.eq(board.line_out.payload),
            board.line_out.ready.eq(self.o_ready),
        ]
        return m


class BenchPort:
    def __init__(self, dut):
        self.dut, self.waiting, self.time = dut, bytearray(), 0
        self.rng = np.random.default_rng(0)
        self.write, self.now, self.close = self.waiting.extend, lambda: self.time, lambda: None

    @resume
    async def read(self, timeout):
        dut, data, deadline = self.dut, b"", self.time + timeout
        while self.time < deadline and (self.waiting or not data.endswith(END)):
            offered, ready = bool(self.waiting) and self.rng.random() < 0.7, self.rng.random() < 0.7
            dut.i_valid.value, dut.o_ready.value = int(offered), int(ready)
            dut.i_byte.value = self.waiting.pop(0) if offered else 0
            await RisingEdge(dut.clk)
            if ready and dut.o_valid.value:
                data += bytes([int(dut.o_byte.value)])
            self.time = get_sim_time("sec")
        return data


@cocotb.test()
async def gives_the_models_bits(dut):
    def use(device):
        samples = stimulus(TINY, 150)
        results = device.process(samples)
        device.load(samples[:40])
        device.reset()
        device.replay([9000, 500])
        device.excite(30) if isinstance(device, BoardDevice) else device.process(samples[:30])
        device.flush()
        return results.tobytes(), device.read_weights().tolist(), device.counters()

    for port in dut.rst, dut.i_valid, dut.i_byte, dut.o_ready:
        port.value = 0
    Clock(dut.clk, LINK_PERIOD_NS, "ns").start(start_high=False)
    Clock(dut.core_clock, bench_parameters(), "ns").start(start_high=False)
    found = await bridge(lambda: use(BoardDevice(BenchPort(dut), "bench")))()
    assert found == use(open_device("model", TINY))


@pytest.mark.parametrize(("spram", "core_period_ns"), [(True, 13_002), (False, 3_698)])
def test_a_core_on_its_own_clock(spram, core_period_ns):
    options = LinkOptions.for_up5k(TINY) if spram else LinkOptions(512, 512, record_depth=64)
    source = verilog.convert(TwoClocks(options), emit_src=False)
    simulate("icarus", cell_models("ice40") * spram + source, __name__, core_period_ns)


class Monitored(virtual_board.Top):
    """A core that learns from a source on the board, while the link looks on."""

    def elaborate(self, platform):
        m = Module()
        m.submodules.link = link = Link(self._design, self._options, core_hz=1)
        m.submodules.core = core = Core(self._design)
        m.submodules.source = source = Stimulus(self._design)
        wiring.connect(m, link.bus, core.bus)
        m.d.comb += [
            core.i.valid.eq(1),
            core.i.payload.eq(source.o.payload),
            source.o.ready.eq(core.i.ready),
            core.o.ready.eq(1),
            link.line_in.valid.eq(self.i.valid),
            link.line_in.payload.eq(self.i.payload),
            self.i.ready.eq(1),
            self.o_valid.eq(link.line_out.valid),
            self.o_byte.eq(link.line_out.payload),
            link.line_out.ready.eq(1),
        ]
        return m


def test_a_monitor_reaches_only_the_bus(monkeypatch, tmp_path):
    monkeypatch.setenv("BELLWORK_CACHE", str(tmp_path))
    monkeypatch.setattr(virtual_board, "Top", Monitored)
    design = replace(TINY, lookahead=None)
    port = VirtualBoard(design, LinkOptions.for_monitor())
    with BoardDevice(port, "monitor") as board:
        while port.clocks < 20_000:
            port.read(0.001)
        assert board.counters()["samples"] > 10_000
        weights = design.formats.weight.decode(board.read_weights())
        assert np.allclose(weights, [[-0.75, 0.75]], atol=1e-3)
        for refused in board.reset, lambda: board.process(stimulus(design, 1)):
            with pytest.raises(InputError, match="only its registers and weights"):
                refused()
        with pytest.raises(InputError, match="without the self-test"):
            board.excite(1)
