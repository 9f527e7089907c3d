"""Plain ports that carry an ADC's and a DAC's own codes."""

import random

import cocotb
import numpy as np
import pytest
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge
from hypothesis import assume, given
from hypothesis import strategies as st

import bellwork
from bellwork_hdl.export import Units
from bellwork_hdl.export.conversion import Conversion
from bellwork_hdl.fixed import Format
from bellwork_sim.model import CoreModel
from bellwork_sim.testing.simulators import bench_parameters, simulate

formats = st.builds(Format, st.integers(2, 32), st.just(0), st.booleans())
sizes = st.floats(1e-3, 1e3)
units = st.builds(Units, sizes | sizes.map(lambda size: -size), st.floats(-100, 100))


@given(formats, units, formats, units, st.floats(0, 1))
def test_a_conversion_gives_the_nearest_code_or_the_nearer_end(source, old, to, new, where):
    try:
        convert = Conversion.between(source, old, to, new)
    except bellwork.InputError:
        assume(False)
    code = round(source.min + where * (source.max - source.min))
    exact = (old.at_zero + old.per_code * code - new.at_zero) / new.per_code
    assert abs(convert(code) - np.clip(exact, to.min, to.max)) <= 0.5 + 1 / 16 + 1e-4


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def converts_learns_and_flags(dut):
    samples, expected, events, latency = bench_parameters()
    dut.rst.value, dut.i_learn.value = 0, 1
    Clock(dut.clk, 10, "ns").start(start_high=False)
    taken, results, pulses, clock = [], [], dict.fromkeys(events, 0), 0
    while len(results) < len(expected):
        dut.i_valid.value = len(taken) < len(samples)
        dut.i_x.value, dut.i_target.value = samples[len(taken) % len(samples)]
        dut.o_ready.value = len(results) < 20 or random.random() < 0.3
        await RisingEdge(dut.clk)
        clock += 1
        taken += [clock] * bool(dut.i_valid.value and dut.i_ready.value)
        if dut.o_valid.value and dut.o_ready.value:
            assert len(results) >= 20 or clock - taken[len(results)] == latency
            results.append((int(dut.o_prediction.value), int(dut.o_clipped.value)))
        for name in pulses:
            pulses[name] += int(dut[f"event_{name}"].value)
    assert results == expected
    assert pulses == events


@pytest.mark.parametrize("celsius", ["u8:0.25:10", "s12:-0.2:50"])
def test_ports_in_the_users_codes_match_the_model(tmp_path, curve, celsius):
    """The first port is too narrow for the predictions, and the second too wide for the targets."""
    model, ports = curve(), {"counts": "u12", "celsius": celsius}
    done = bellwork.export(model, tmp_path, plain=True, ports=ports, step=1.5)
    top, rng = done.component, np.random.default_rng(0)
    (x, target, _), (prediction, _) = top.pinout.sample, top.pinout.result
    codes = [rng.integers(p.format.min, p.format.max + 1, 100).tolist() for p in (x, target)]

    twin = CoreModel(top.core.design, model.with_step(1.5).preset)
    samples = twin.design.sample.zeros(100)
    samples["x"][:, 0] = list(map(x.conversion, codes[0]))
    samples["target"][:, 0] = list(map(target.conversion, codes[1]))
    samples["learn"] = abs(samples["target"][:, 0]) < twin.design.formats.data.max
    raw = twin.process(samples)["prediction"][:, 0].tolist()

    out = prediction.conversion
    results = [(out(y) % 2**out.to.width, out(y) != out.exact(y)) for y in raw]
    events = {name: twin.read(twin.design.registers.address(name)) for name in top.events}
    assert events["out_of_range"]
    assert any(clipped for _, clipped in results) or not samples["learn"].all()
    parameters = list(zip(*codes, strict=True)), results, events, top.core.schedule.latency_clocks
    verilog, bench = done.verilog.read_text(), "converts_learns_and_flags"
    simulate("icarus", verilog, "export.test_plain", parameters, top=done.top, test=bench)


@cocotb.test(timeout_time=10, timeout_unit="ms")
async def follows_a_table(dut):
    inputs, truths, tolerance = bench_parameters()
    dut.rst.value, dut.i_order.value, dut.i_on_grid.value, dut.o_ready.value = 0, 0, 0, 1
    Clock(dut.clk, 10, "ns").start(start_high=False)
    sent, results = 0, []
    while len(results) < len(truths):
        dut.i_valid.value, dut.i_x.value = sent < len(inputs), inputs[sent % len(inputs)]
        await RisingEdge(dut.clk)
        sent += bool(dut.i_valid.value and dut.i_ready.value)
        results += [dut.o_prediction.value.to_signed()] if dut.o_valid.value else []
    assert abs(np.subtract(results, truths)).max() <= tolerance


def test_an_exported_thermistor_takes_ohms_over_three_decades(tmp_path):
    def ohms(celsius):
        return 1e4 * np.exp(3950 * (1 / (celsius + 273.15) - 1 / 298.15))

    table, between = np.arange(-40, 151, 5.0), np.linspace(-39.9, 149.9, 150)
    model = bellwork.fit({"ohms": ohms(table)}, {"celsius": table}).model
    ports = {"ohms": "u24:0.025", "celsius": "s16:0.01"}
    done = bellwork.export(model, tmp_path, plain=True, predict_only=True, ports=ports)
    codes = np.rint(ohms(between) / 0.025).astype(int).tolist()
    parameters = codes, (100 * between).tolist(), 5
    verilog, bench = done.verilog.read_text(), "follows_a_table"
    simulate("icarus", verilog, "export.test_plain", parameters, top=done.top, test=bench)
