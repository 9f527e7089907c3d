"""The feature blocks of dynamical systems, bit for bit against their models."""

from dataclasses import replace

import numpy as np
import pytest
from sweeps import sweep

from bellwork_hdl.bases.arx import Arx
from bellwork_hdl.bases.fir import Fir
from bellwork_hdl.bases.state_space import StateSpace
from bellwork_hdl.core import Core
from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError
from bellwork_sim.testing.core_bench import check_core
from bellwork_sim.testing.script import stimuli, workout

EVERY_STAGE = {"constant": True, "signs": 1, "arrays": 1, "units": 2, "freezing": True}
DESIGNS = {
    "fir-16": Design.load("fir-16"),
    "state-space-4x2": Design.load("state-space-4x2"),
    "state-space-4x2-filtered": Design.load("state-space-4x2-filtered"),
    "fir folded": Design(Fir(inputs=2, taps=3, dead_time=7, scaling=True), outputs=2, fold=3),
    "state-space folded": replace(
        Design.load("state-space-4x2-filtered"), fold=6, lookahead=0, pipelining="deep"
    ),
    "nonlinear state-space": Design(
        StateSpace(
            states=2,
            inputs=0,
            differencing=True,
            filtering=True,
            conditioning="decorrelate",
            **EVERY_STAGE,
        ),
        outputs=2,
    ),
    "noise filter": Design(Arx(taps=1, filtering=True, conditioning="scale"), outputs=2, fold=2),
    "narx folded": Design(
        Arx(
            taps=3,
            dead_time=3,
            late_targets=True,
            conditioning="decorrelate",
            **EVERY_STAGE | {"arrays": 2, "array": "gaussian"},
        ),
        data_width=12,
        fold=4,
    ),
}


def random_settings(design, rng):
    """Codes for the basis's registers. Gains and offsets clip some samples, and not all."""
    settings = {}
    for register in *design.basis.registers(design), *design.basis.service_registers(design):
        codes = register.format
        low, high = codes.min, codes.max
        if register.name.endswith("scale"):
            low, high = -70, 70
        elif register.name == "mixing":
            low, high = -20, 20
        elif register.name.endswith("offset"):
            low, high = low // 4, high // 4
        elif register.name == "settling":
            high = 2
        settings[register.name] = rng.integers(low, high + 1, register.count).tolist()
    return settings


@pytest.mark.parametrize(
    "name", sweep(DESIGNS, ["fir folded", "state-space folded", "noise filter"])
)
def test_matches_its_model(simulator, name):
    design, rng = DESIGNS[name], np.random.default_rng(1)
    settings = [random_settings(design, rng) for _ in range(3)]
    if "differenced" in settings[0]:
        settings = [codes | {"differenced": [n]} for n, codes in enumerate(settings)]
    if "noise_filter" in settings[0]:
        settings = [codes | {"noise_filter": [n]} for n, codes in enumerate(settings)]
    script = workout(design, length=30, settings=settings)
    if "differenced" in settings[0]:
        # The workout restarts the filter at every other sample.
        unbroken = dict(stimuli(design, 40, rng))["slow"]
        unbroken["restart"] = 0
        script.reset(unbroken)
        for register, codes in (settings[1] | {"filter": [3]}).items():
            script.set(register, *codes)
        script.stream(unbroken, 0.2, 0.2)
        script.set("flush", 1)
        script.stream(unbroken)
        script.check_state()
    check_core(simulator, Core(design), script)


@pytest.mark.parametrize("name", ["fir-16", "state-space-4x2", "state-space-4x2-filtered"])
def test_a_sample_a_clock_fits_the_largest_ecp5(name):
    timing = DESIGNS[name].schedule
    assert timing.clocks_per_sample == 1
    assert timing.multipliers <= 156


@pytest.mark.parametrize(
    ("basis", "reason"),
    [
        (StateSpace(states=9), "states"),
        (StateSpace(inputs=5), "inputs"),
        (StateSpace(differencing=True), "each state has one derivative"),
        (Fir(inputs=8, taps=9), "taps"),
        (Fir(dead_time=20), "such as 31"),
        (Arx(taps=30, arrays=2), "number of terms"),
    ],
)
def test_impossible_designs_are_refused(basis, reason):
    with pytest.raises(InputError, match=reason):
        Design(basis)
