"""Each family's parts, as synthesised, against plain integer arithmetic."""

import itertools
from dataclasses import dataclass

import cocotb
import numpy as np
import pytest
from amaranth import Module, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import Out
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge, ReadOnly

from bellwork_hdl.families import FAMILIES
from bellwork_hdl.parts import Rom
from bellwork_sim.testing.netlist import synthesised
from bellwork_sim.testing.simulators import bench_parameters, simulate

CLOCKS = 300


@dataclass
class Case:
    """What a part is given in each clock, and what it must answer `latency` clocks later."""

    inputs: dict
    output: str
    expected: np.ndarray
    latency: int


class Rack(wiring.Component):
    """Parts side by side, so that one synthesis covers them all."""

    def __init__(self, parts):
        self.parts = parts
        super().__init__({f"part{i}": Out(part.signature) for i, part in enumerate(parts)})

    def elaborate(self, platform):
        m = Module()
        m.submodules += self.parts
        for i, part in enumerate(self.parts):
            wiring.connect(m, wiring.flipped(getattr(self, f"part{i}")), part)
        return m


@cocotb.test()
async def parts_answer(dut):
    cases = list(enumerate(bench_parameters()))
    Clock(dut.clk, 10, "ns").start()
    for clock in range(CLOCKS):
        await FallingEdge(dut.clk)
        for i, case in cases:
            for name, values in case.inputs.items():
                dut[f"part{i}__{name}"].value = int(values[clock])
        await ReadOnly()
        for i, case in cases:
            if clock >= case.latency:
                answer = dut[f"part{i}__{case.output}"].value
                assert answer.is_resolvable, (i, clock, answer)
                assert answer.to_signed() == case.expected[clock - case.latency], (i, clock)


def multiplier_case(part, rng):
    def operands(width):
        low, high = -(1 << width - 1), (1 << width - 1) - 1
        return [low, low + 1, -4, -1, 0, 1, 3, high], rng.integers(low, high + 1, CLOCKS)

    (a_edges, a), (b_edges, b) = operands(len(part.a)), operands(len(part.b))
    a[:64], b[:64] = np.transpose(list(itertools.product(a_edges, b_edges)))
    # The edge cases come first, and are all loaded.
    load = (np.arange(CLOCKS) < 100) | (rng.random(CLOCKS) < 0.5)
    held = b[np.maximum.accumulate(np.arange(CLOCKS) * load)] if part.register_inputs else b
    return Case(
        {"a": a, "b": b, "load_b": load},
        "product",
        a * held,
        part.register_inputs + part.register_output,
    )


def rom_case(part, rng):
    address = np.append([0, len(part.table) - 1], rng.integers(len(part.table), size=CLOCKS))
    return Case({"address": address}, "data", part.table[address], part.LATENCY)


def buffer_case(part, rng):
    """Writes a new address in each clock, and reads one that was written before."""
    addresses = np.append([0, part.depth - 1], 1 + rng.permutation(part.depth - 2))
    words = rng.integers(1 << len(part.data) - 1, size=CLOCKS)
    earlier = rng.integers(np.arange(CLOCKS).clip(1))
    inputs = {"write__addr": addresses, "write__data": words, "write__en": np.ones(CLOCKS)}
    inputs["address"] = np.append(addresses[1], addresses[earlier[1:]])
    return Case(inputs, "data", np.append(0, words[earlier[1:]]), part.LATENCY)


def check(family, parts, make_case):
    rng = np.random.default_rng(0)
    cases = [make_case(part, rng) for part in parts]
    simulate("icarus", synthesised(Rack(parts), family), __name__, cases)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.slow
def test_multipliers_are_exact(family):
    shapes = [
        (18, 18, True, True),
        (18, 17, True, False),
        (16, 18, False, True),
        (9, 12, True, True),
    ]
    parts = [
        FAMILIES[family].multiplier(a, b, register_inputs=inputs, register_output=output)
        for a, b, inputs, output in shapes
    ]
    check(family, parts, multiplier_case)


def test_ecp5_roms_hold_their_tables_in_every_block_shape():
    rng = np.random.default_rng(1)
    shapes = [(20, 9), (300, 40), (1024, 19), (2048, 10), (3000, 5), (8192, 3), (16384, 2)]
    tables = [(rng.integers(-(1 << w - 1), 1 << w - 1, n), signed(w)) for n, w in shapes]
    parts = [FAMILIES["ecp5"].rom(*table) for table in tables]
    # Blocks that Yosys fills itself hold the model of the block to a layout that is not ours.
    parts += [Rom(rng.integers(-8, 8, 4096), signed(4)), Rom(*tables[1])]
    check("ecp5", parts, rom_case)


def test_ecp5_buffers_keep_what_is_written():
    shapes = [(37, 512), (10, 2048), (6, 4096), (3, 16384)]
    check("ecp5", [FAMILIES["ecp5"].buffer(*shape) for shape in shapes], buffer_case)


def test_ice40_roms_hold_their_tables_when_they_leave_a_block_part_empty():
    rng = np.random.default_rng(2)
    shapes = [(20, 9), (121, 30), (300, 9), (1024, 7), (2000, 3)]
    tables = [(rng.integers(-(1 << w - 1), 1 << w - 1, n), signed(w)) for n, w in shapes]
    # The portable part stands for the link's tables, which Yosys infers.
    parts = [rom(*table) for rom in (FAMILIES["ice40"].rom, Rom) for table in tables]
    check("ice40", parts, rom_case)
