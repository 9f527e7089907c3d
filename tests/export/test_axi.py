"""The exported file under cocotbext-axi, driven from nothing but what the command reports."""

import json
import random
from pathlib import Path

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext import axi

from bellwork.cli import main
from bellwork_hdl.design import Design
from bellwork_hdl.registers import WEIGHT_BASE
from bellwork_sim.model import CoreModel
from bellwork_sim.testing.script import stimuli
from bellwork_sim.testing.simulators import bench_parameters, simulate


def sometimes(chance):
    while True:
        yield random.random() < chance


class Harness:
    def __init__(self, dut):
        self.facts, self.preset = bench_parameters()
        self.dut, self.design = dut, Design.from_dict(self.facts["design"])
        self.samples = dict(stimuli(self.design, 300, np.random.default_rng(0)))["white"]
        clocking = dut.aclk, dut.aresetn, False
        stream = axi.AxiStreamBus.from_prefix
        self.source = axi.AxiStreamSource(stream(dut, "s_axis"), *clocking, byte_lanes=1)
        self.sink = axi.AxiStreamSink(stream(dut, "m_axis"), *clocking, byte_lanes=1)
        self.lite = axi.AxiLiteMaster(axi.AxiLiteBus.from_prefix(dut, "s_axi"), *clocking)
        dut._log.setLevel("WARNING")
        for log in self.source.log, self.sink.log, self.lite.read_if.log, self.lite.write_if.log:
            log.setLevel("WARNING")
        Clock(dut.aclk, 10, "ns").start(start_high=False)

    async def reset(self):
        self.dut.aresetn.value = 0
        await ClockCycles(self.dut.aclk, 2)
        self.dut.aresetn.value = 1
        self.model = CoreModel(self.design, self.preset)

    def dawdle(self):
        reads, writes = self.lite.read_if, self.lite.write_if
        channels = reads.ar_channel, reads.r_channel, writes.aw_channel, writes.w_channel
        for channel in self.source, self.sink, writes.b_channel, *channels:
            channel.set_pause_generator(sometimes(0.6))

    def send(self, samples):
        beats = np.zeros(len(samples), object)
        for name, port in self.facts["sample"].items():
            beats += samples[name].ravel().astype(object) % 2 ** port["width"] << port["bit"]
        self.source.send_nowait(beats.tolist())

    async def expect(self, samples):
        """One frame, so `tlast` came with the last result and no other."""
        expected = self.model.process(samples)["prediction"].ravel()
        assert (await self.sink.recv()).tdata == (expected.astype(np.int64) % 2**32).tolist()

    async def get(self, name):
        return await self.lite.read_dword(self.facts["registers"][name])

    async def set(self, name, code):
        await self.lite.write_dword(self.facts["registers"][name], code)

    async def check_weights(self, window, model):
        for address in self.design.weight_addresses.ravel().tolist():
            word = await self.lite.read_dword(self.facts[window] + 4 * (address - WEIGHT_BASE))
            assert word == model.read(address)


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def learns_from_frames_and_obeys_registers(dut):
    core = Harness(dut)
    await core.reset()
    core.dawdle()
    assert await core.get("id") == core.design.id
    await core.check_weights("weights_offset", core.model)

    first = int(core.design.weight_addresses.flat[5])
    await core.lite.write_dword(core.facts["weights_offset"] + 4 * (first - WEIGHT_BASE), 1 << 24)
    core.model.write(first, 1 << 24)
    for step, frames in (20000, [1, 1, 30]), (70000, [2, 40]):
        await core.set("step", step)
        core.model.write(core.design.registers.address("step"), step)
        for length in frames:
            core.send(core.samples[:length])
        for length in frames:
            await core.expect(core.samples[:length])

    partial = await core.lite.write(core.facts["registers"]["step"], b"\1")
    assert partial.resp == axi.AxiResp.SLVERR
    flush = cocotb.start_soon(core.set("flush", 1))
    assert [await core.get(name) for name in ("step", "samples")] == [70000, 74]
    await flush
    core.model.write(core.design.registers.address("flush"), 1)
    await core.check_weights("weights_offset", core.model)

    # The bus must answer while results are refused, and a reset must then clear everything.
    core.sink.set_pause_generator(sometimes(1))
    core.send(core.samples)
    await ClockCycles(dut.aclk, 200)
    await core.set("snapshot", 1)
    await core.set("step", 1)
    await core.reset()
    core.dawdle()
    core.send(core.samples[:30])
    await core.expect(core.samples[:30])


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def snapshots_leave_the_stream_alone(dut):
    core = Harness(dut)
    await core.reset()
    core.send(core.samples)
    await ClockCycles(dut.aclk, 200)
    await core.set("snapshot", 1)
    count = await core.get("snapshot_samples")
    assert 0 < count < len(core.samples)
    then = CoreModel(core.design, core.preset)
    then.process(core.samples[:count])
    await core.check_weights("snapshot_offset", then)
    await core.expect(core.samples)


def test_the_exported_file_speaks_axi(simulator, curve, tmp_path, capsys):
    model = curve()
    model.save(tmp_path / "curve.json")
    assert main(["export", f"{tmp_path}/curve.json", "-o", str(tmp_path), "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    text = Path(facts["verilog"]).read_text()
    simulate(simulator, text, "export.test_axi", (facts, model.preset), top=facts["top"])


def test_so_does_a_core_of_least_squares(tmp_path, capsys):
    (file := tmp_path / "rls.toml").write_text('rule = "rls"\n[basis]\nkind = "fir"\ntaps = 3')
    assert main(["export", str(file), "-o", str(tmp_path), "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    text = Path(facts["verilog"]).read_text()
    simulate("icarus", text, "export.test_axi", (facts, None), top=facts["top"])
