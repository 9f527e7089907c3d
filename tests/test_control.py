"""The control logic around a datapath, above all with requests and samples at the same time."""

import random
from dataclasses import replace

import cocotb
import numpy as np
import pytest
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge

from bellwork_hdl.core import Core
from bellwork_hdl.design import Design
from bellwork_hdl.registers import REQUEST, SNAPSHOT_BASE, WEIGHT_BASE, Preset
from bellwork_sim.model import CoreModel
from bellwork_sim.testing.core_bench import check_core
from bellwork_sim.testing.script import Script, stimuli, workout
from bellwork_sim.testing.simulators import bench_parameters, simulate

SMALL = Design.from_dict(
    {"basis": {"kind": "gaussian", "size": 8, "derivatives": False}, "snapshots": True}
)


def white(design, length):
    return dict(stimuli(design, length, np.random.default_rng(1)))["white"]


class Source:
    """Offers a sample every `period` clocks, and counts those that could not wait."""

    def __init__(self, dut, design, samples):
        self.dut, self.taken, self.lost, self.period, self.results = dut, 0, 0, None, []
        script = Script(design)
        script.stream(samples)
        self.samples, self.expected = script.steps[0].samples, script.steps[0].results
        self.stalls = 0.0
        cocotb.start_soon(self._run())

    async def _run(self):
        dut, wait, offered = self.dut, 0, False
        while True:
            wait -= 1
            if self.period and wait <= 0:
                self.lost += offered
                dut.i__payload.value, offered, wait = self.samples[self.taken], True, self.period
            dut.i__valid.value = offered
            dut.o__ready.value = random.random() >= self.stalls
            await RisingEdge(dut.clk)
            if offered and dut.i__ready.value:
                self.taken, offered = self.taken + 1, False
            if dut.o__valid.value and dut.o__ready.value:
                self.results.append(int(dut.o__payload.value))

    async def stop(self):
        self.period, self.stalls = None, 0.0
        for _ in range(100):
            await ClockCycles(self.dut.clk, 50)
            if len(self.results) == self.taken:
                break
        assert self.results == self.expected[: self.taken]


async def request(dut, address, write=None):
    fields = {"address": address, "data": write or 0, "write": write is not None}
    dut.bus__request__payload.value = REQUEST.const(fields).as_bits()
    dut.bus__request__valid.value = 1
    for signal in dut.bus__request__ready, dut.bus__response__valid:
        await RisingEdge(dut.clk)
        while not signal.value:
            await RisingEdge(dut.clk)
        dut.bus__request__valid.value = 0
    return int(dut.bus__response__payload.value)


@cocotb.test(timeout_time=10, timeout_unit="ms")
async def reads_while_samples_flow(dut):
    design, interval, pause = bench_parameters()
    samples, address = white(design, 8000), design.registers.address
    dut.rst.value, dut.bus__request__valid.value, dut.bus__response__ready.value = 0, 0, 1
    dut.bus__request__payload.value, dut.i__payload.value = 0, 0
    Clock(dut.clk, 10, "ns").start(start_high=False)
    source = Source(dut, design, samples)
    await RisingEdge(dut.clk)
    assert await request(dut, SNAPSHOT_BASE) == 0

    async def snapshot():
        before = len(source.results)
        await request(dut, address("snapshot"), 1)
        count = await request(dut, address("snapshot_samples"))
        assert 0 < before <= count <= source.taken
        model = CoreModel(design)
        model.process(samples[:count])
        for weight in design.weight_addresses.ravel().tolist():
            assert await request(dut, weight - WEIGHT_BASE + SNAPSHOT_BASE) == model.read(weight)

    # At the full rate there is room for one pause, and reads need none.
    source.period = interval
    await ClockCycles(dut.clk, 60 * interval)
    for _ in range(6):
        before = source.taken
        assert before <= await request(dut, address("samples")) <= source.taken
        assert await request(dut, address("id")) == design.id
    await snapshot()
    await source.stop()

    # At half the rate, the backlog empties in as long as the pause took.
    source.period = 2 * interval
    for _ in range(2):
        await ClockCycles(dut.clk, pause)
        await snapshot()
    assert source.lost == 0

    # Past the limit the source must wait, and the bits are still the same.
    source.period, source.stalls = interval, 0.6
    for _ in range(4):
        await request(dut, address("snapshot"), 1)
    await snapshot()
    assert source.lost > 0
    await source.stop()


@pytest.mark.parametrize("design", [SMALL, replace(SMALL, fold=3)], ids=["full rate", "folded"])
def test_live_reads_are_consistent_and_lose_nothing(design):
    core = Core(design)
    parameters = design, core.schedule.clocks_per_sample, core.pause_clocks
    simulate("icarus", core, __name__, parameters)


def test_snapshots_change_nothing_else():
    design = replace(SMALL, fold=3)
    weights = np.arange(design.weight_addresses.size).reshape(design.weight_addresses.shape) << 18
    preset = Preset({"step": (1234,)}, weights)
    script = workout(design, preset, 20)
    script.set("snapshot", 1)
    script.stream(white(design, 20))
    script.check_state()
    for weight in design.weight_addresses.ravel().tolist():
        script.read(weight - WEIGHT_BASE + SNAPSHOT_BASE)
    for nowhere in design.registers.word_count, SNAPSHOT_BASE - 1, 2 * WEIGHT_BASE - 1:
        script.write(nowhere, -1)
        script.read(nowhere)
    script.check_state()
    check_core("icarus", Core(design, preset=preset), script)
