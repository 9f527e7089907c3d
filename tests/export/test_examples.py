"""Both examples of a core inside another design, each from its outermost pins."""

import runpy
import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path

import cocotb
import pytest
from amaranth import Module
from amaranth.lib import wiring
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge

import bellwork
from bellwork.driver import BoardDevice
from bellwork_hdl.link import BAUD, Uart
from bellwork_sim.testing.netlist import cell_models
from bellwork_sim.testing.simulators import bench_parameters, simulate
from bellwork_sim.virtual import board, compiler, gateware

EXAMPLES = Path(__file__).parents[2] / "examples"
CLOCKS_A_BIT = 2


async def adc(dut, codes):
    for code in codes:
        await FallingEdge(dut.adc_cs_n)
        for bit in f"{code:016b}":
            dut.adc_data.value = int(bit)
            await FallingEdge(dut.adc_sclk)


async def character(dut):
    await FallingEdge(dut.tx)
    await ClockCycles(dut.clk, CLOCKS_A_BIT // 2)
    bits = ""
    for _ in range(9):
        await ClockCycles(dut.clk, CLOCKS_A_BIT)
        bits = str(dut.tx.value) + bits
    assert bits[0] == "1"
    return chr(int(bits[1:], 2))


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def reads_out_temperatures(dut):
    codes, expected = bench_parameters()
    dut.adc_data.value = 0
    Clock(dut.clk, 10, "ns").start(start_high=False)
    cocotb.start_soon(adc(dut, [*codes, *[codes[-1]] * 20, 4095]))
    for celsius in expected:
        line = "".join([await character(dut) for _ in range(5)])
        assert line[4] == "\n"
        # One code of the core is 0.015 degrees, and the port rounds to 0.01.
        assert abs(int.from_bytes(bytes.fromhex(line), signed=True) / 100 - celsius) < 0.025
    assert dut.led_n.value == 1
    await FallingEdge(dut.led_n)


@pytest.mark.slow
def test_the_lineariser_turns_adc_codes_into_the_models_degrees(tmp_path):
    folder = shutil.copytree(EXAMPLES, tmp_path / "examples") / "lineariser"
    command = f"BELLWORK={sys.executable} -m bellwork"
    subprocess.run(["make", "-B", "build/lineariser.v", command], cwd=folder, check=True)

    table = bellwork.read_table(EXAMPLES / "sensor.csv", ["counts", "celsius"])
    counts, measured = table["counts"][::35], table["celsius"][::35]
    expected = bellwork.predict(
        bellwork.load_model(folder / "build/sensor.json"), counts, device="model"
    )
    assert abs(expected - measured).max() < 0.3

    top = (folder / "top.v").read_text().replace("115_200", f"CLOCK_HZ / {CLOCKS_A_BIT}")
    sources = cell_models("ice40"), top, (folder / "build/lineariser.v").read_text()
    parameters = counts.astype(int).tolist(), expected
    simulate("icarus", "\n".join(sources), "export.test_examples", parameters)


def test_the_uart_watches_a_board_learn_from_its_own_samples(monkeypatch):
    path = EXAMPLES / "on_board.py"
    example = runpy.run_path(str(path))
    design = example["DESIGN"]

    class Wired(gateware.Top):
        def elaborate(self, platform):
            m = Module()
            m.submodules.learner = learner = example["Learner"](board.CLOCK_HZ)
            m.submodules.host = host = Uart(board.CLOCK_HZ / BAUD)
            wiring.connect(m, wiring.flipped(self.i), host.to_send)
            m.d.comb += [learner.rx.eq(host.tx), host.rx.eq(learner.tx)]
            # A lost sample cuts the line.
            m.d.comb += self.o_valid.eq(host.received.valid & ~learner.lost)
            m.d.comb += self.o_byte.eq(host.received.payload)
            return m

    sources = path.read_text(), Path(__file__).read_text()
    library = compiler.compiled(sources, lambda: Wired(*[None] * 5))
    monkeypatch.setattr(board, "compiled", lambda *_: library)
    with BoardDevice(board.VirtualBoard(design), "virtual") as device:
        curves = islice(example["curves"](device), 100)
        curve = next(curve for count, curve in curves if count > 100_000)
    assert abs(curve - example["INPUTS"] * abs(example["INPUTS"])).max() < 0.005
