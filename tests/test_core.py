"""The core against its model, bit for bit, on both simulators."""

from dataclasses import replace

import numpy as np
import pytest
from sweeps import sweep

from bellwork_hdl.bases.bernstein import Bernstein
from bellwork_hdl.bases.gaussian import Gaussian
from bellwork_hdl.core import Core
from bellwork_hdl.design import Design
from bellwork_hdl.registers import Preset
from bellwork_hdl.rules import bank
from bellwork_hdl.rules.nlms import recurrence
from bellwork_hdl.schedule import fold_to, schedule
from bellwork_hdl.warp import warp_registers
from bellwork_sim.testing.core_bench import check_core
from bellwork_sim.testing.script import Request, workout
from bellwork_sim.testing.simulators import BenchFailure

DEGREES = [{"degree": [degree]} for degree in (15, 2, 7, 1)]
SMALL = Design(Gaussian(size=8, derivatives=False), data_width=10, weight_width=16)
DESIGNS = {
    "gaussian-1d": lambda: Design.load("gaussian-1d"),
    "bernstein-1d": lambda: Design.load("bernstein-1d"),
    "on 8 multipliers": lambda: fold_to(Design.load("gaussian-1d"), 8),
    "4096 centres": lambda: Design(Gaussian(size=4096), fold=2),
    "degree 15": lambda: Design(Bernstein(degree=15), fold=16, lookahead=0, pipelining="shallow"),
    "narrow, 3 outputs": lambda: Design(Bernstein(degree=2), 3, data_width=8, weight_width=12),
    "warped": lambda: Design(Gaussian(size=8), fold=2, warp_width=24),
    "two warps, narrow": lambda: Design(Bernstein(inputs=2, degree=1), data_width=9, warp_width=12),
    "channels": lambda: replace(SMALL, channels=5, pipelining="deep"),
    "channels that fill the loop": lambda: replace(SMALL, channels=20, pipelining="deep"),
}


@pytest.mark.parametrize(
    "name", sweep(DESIGNS, ["gaussian-1d", "narrow, 3 outputs", "channels", "warped"])
)
def test_core_matches_its_model(simulator, name):
    design = DESIGNS[name]()
    settings = DEGREES if isinstance(design.basis, Bernstein) else [{}]
    if design.warp_width:
        rng = np.random.default_rng(0)
        settings = [
            {
                r.name: (rng.integers(r.format.min, r.format.max, r.count) >> shift).tolist()
                for r in warp_registers(design)
            }
            for shift in (0, 1, 3, 4, 6)
        ]
    check_core(simulator, Core(design), workout(design, length=50, settings=settings))


@pytest.mark.parametrize("learns", [True, False])
def test_a_reset_restores_the_preset(learns):
    design = replace(SMALL, fold=4, learns=learns)
    weights = np.random.default_rng(0).integers(-2000, 2000, design.weight_addresses.shape)
    preset = Preset({"step": (1234,), "input_high": (300,)}, weights)
    check_core("icarus", Core(design, preset=preset), workout(design, preset, length=20))


def test_the_workout_reaches_every_kind_of_saturation():
    design = Design.load("gaussian-1d")
    reads = [s for s in workout(design, length=50).steps if isinstance(s, Request) and s.response]
    for counter in "out_of_range", "error_saturations", "weight_saturations":
        assert any(read.address == design.registers.address(counter) for read in reads), counter


def all_but_the_oldest(*arguments, products=recurrence._products):
    return products(*arguments)[:-1]


@pytest.mark.parametrize(
    ("module", "name", "broken"),
    [
        (bank, "add_rounded", lambda weight, change: weight + change.shift_right(1)),
        (bank, "clip", lambda value, width: value[:width].as_signed()),
        (recurrence, "_products", all_but_the_oldest),
    ],
    ids=["truncation", "wrapping", "a look-ahead term"],
)
def test_the_bench_catches_broken_gateware(monkeypatch, module, name, broken):
    script, core = workout(SMALL, length=30), Core(SMALL)
    check_core("icarus", core, script)
    monkeypatch.setattr(module, name, broken)
    with pytest.raises(BenchFailure, match="1 failed"):
        check_core("icarus", Core(SMALL), script)


def test_only_channels_that_fill_the_loop_get_its_slower_memories():
    assert schedule(DESIGNS["channels that fill the loop"]()).plan.interleaved
    too_few = schedule(replace(SMALL, channels=12, pipelining="deep")).plan
    assert not too_few.interleaved and too_few.lookahead < 12


@pytest.mark.parametrize("name", ["gaussian-1d", "gaussian-1d-channels", "bernstein-1d"])
def test_shipped_curves_take_a_sample_every_clock(name):
    assert Design.load(name).schedule.clocks_per_sample == 1


def test_multipliers_do_not_grow_with_the_array():
    counts = {schedule(Design(Gaussian(size=size))).multipliers for size in (64, 512, 4096)}
    assert max(counts) == Design.load("gaussian-1d").schedule.multipliers


@pytest.mark.parametrize("budget", [1, 8, 28])
def test_folding_meets_a_budget(budget):
    assert schedule(fold_to(Design.load("gaussian-1d"), budget)).multipliers <= budget
