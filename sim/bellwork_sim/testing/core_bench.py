"""Plays a script to a `Core`, and checks every result, response and the promised timing."""

import random
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge, with_timeout

from bellwork_hdl.datapath import Schedule
from bellwork_hdl.registers import REQUEST

from .script import MidStreamReset, Request, Script, Stream
from .simulators import Simulator, bench_parameters, simulate

_PERIOD_NS = 10
_MOST_CLOCKS_A_STEP = 1_000_000


def check_core(simulator: Simulator, core: Any, script: Script) -> None:
    """`core` is a `Core` of the script's design and preset, or its Verilog."""
    simulate(simulator, core, __name__, (script.steps, script.design.schedule))


@cocotb.test()
async def follows_script(dut: Any) -> None:
    steps, timing = bench_parameters()
    for port in (
        dut.rst,
        dut.i__valid,
        dut.i__payload,
        dut.o__ready,
        dut.bus__request__valid,
        dut.bus__request__payload,
    ):
        port.value = 0
    dut.bus__response__ready.value = 1
    Clock(dut.clk, _PERIOD_NS, "ns").start(start_high=False)
    await RisingEdge(dut.clk)
    for index, step in enumerate(steps):
        match step:
            case Stream():
                play = _stream(dut, step, timing, f"step {index}")
            case Request():
                play = _request(dut, step, f"step {index}")
            case MidStreamReset():
                play = _reset(dut, step, timing)
        await with_timeout(play, _MOST_CLOCKS_A_STEP * _PERIOD_NS, "ns")


async def _stream(dut: Any, step: Stream, timing: Schedule, where: str) -> None:
    taken: list[int] = []
    given: list[int] = []
    clock, offered, refused = 0, False, False
    while len(given) < len(step.results):
        if not offered and len(taken) < len(step.samples) and random.random() >= step.gaps:
            dut.i__payload.value, offered = step.samples[len(taken)], True
        ready = random.random() >= step.stalls
        dut.i__valid.value, dut.o__ready.value = offered, ready
        await RisingEdge(dut.clk)
        clock += 1
        if offered and dut.i__ready.value:
            taken.append(clock)
            offered = False
        if dut.o__valid.value:
            result, expected = int(dut.o__payload.value), step.results[len(given)]
            assert result == expected, (
                f"{where}, result {len(given)}: {result:#x}, not {expected:#x}"
            )
            given += [clock] * ready
            refused = not ready
        else:
            assert not refused, f"{where}: a result was withdrawn"
    dut.i__valid.value = 0

    if not step.stalls:
        latencies = {out - into for into, out in zip(taken, given, strict=True)}
        assert latencies == {timing.latency_clocks}, f"{where}: latencies of {latencies}"
    if not step.stalls and not step.gaps:
        assert taken[-1] - taken[0] == (len(taken) - 1) * timing.clocks_per_sample, where


async def _request(dut: Any, step: Request, where: str) -> None:
    fields = {"address": step.address, "data": step.write or 0, "write": step.write is not None}
    dut.bus__request__payload.value = REQUEST.const(fields).as_bits()
    dut.bus__request__valid.value = 1
    await _until(dut, dut.bus__request__ready)
    dut.bus__request__valid.value = 0
    await _until(dut, dut.bus__response__valid)
    word = int(dut.bus__response__payload.value)
    assert word == step.response, (
        f"{where}, address {step.address:#x}: {word:#x}, not {step.response:#x}"
    )
    assert not dut.o__valid.value, f"{where}: a result that no sample asked for"


async def _reset(dut: Any, step: MidStreamReset, timing: Schedule) -> None:
    dut.i__valid.value, dut.o__ready.value = 1, 0
    for sample in step.samples[: timing.latency_clocks + 4]:
        dut.i__payload.value = sample
        await ClockCycles(dut.clk, timing.clocks_per_sample)
    dut.i__valid.value, dut.rst.value = 0, 1
    await RisingEdge(dut.clk)
    dut.rst.value = 0


async def _until(dut: Any, signal: Any) -> None:
    await RisingEdge(dut.clk)
    while not signal.value:
        await RisingEdge(dut.clk)
