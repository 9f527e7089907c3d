# amaranth: UnusedElaboratable=no
"""Late targets: adaptive feed-forward in a closed loop, on the gateware and on its model."""

import random
from collections import deque

import cocotb
import numpy as np
import pytest
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge

from bellwork_hdl.bases.arx import Arx
from bellwork_hdl.bases.state_space import StateSpace
from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError
from bellwork_hdl.late import LateCore
from bellwork_hdl.registers import Preset
from bellwork_sim.model.late import LateModel
from bellwork_sim.testing.simulators import bench_parameters, simulate

FRICTION = Design(StateSpace(states=1, inputs=1, signs=1))
FILTER = Design(Arx(signals=2, taps=2, late_targets=True))
DATA = FRICTION.formats.data


def with_step(step):
    return Preset({"step": (int(FRICTION.formats.step.encode(step)),)})


class Axis:
    """A mass with viscous and Coulomb friction, whose speed follows a reference.

    The force is the feed-forward plus proportional feedback. What the feedback has to add is the
    feed-forward's error, and it is known `delay` steps later.
    """

    MASS, VISCOUS, COULOMB, GAIN, DT = 0.15, 0.4, 0.1, 2.5, 0.05

    def __init__(self, delay):
        self.time = self.speed = 0.0
        self.lags = []
        self._efforts = deque([None] * delay)

    def reference(self, time):
        return 0.5 * np.sin(2 * time) + 0.2 * np.sin(0.7 * time)

    def sample(self, design):
        now, then = self.reference(self.time), self.reference(self.time + self.DT)
        sample = design.sample.zeros(1)
        sample["x"], sample["learn"] = DATA.encode([now, (then - now) / self.DT / 2]), 1
        return sample

    def step(self, feed_forward):
        """Returns the code of the error that has now become known, if any."""
        friction = self.VISCOUS * self.speed + self.COULOMB * np.sign(self.speed)
        force = DATA.decode(feed_forward) + self.GAIN * (self.reference(self.time) - self.speed)
        self.speed += self.DT * (force - friction) / self.MASS
        self.time += self.DT
        self.lags.append(self.reference(self.time) - self.speed)
        self._efforts.append(int(DATA.encode(self.GAIN * self.lags[-1])))
        return self._efforts.popleft()


def run_model(delay, step, length):
    axis, model = Axis(delay), LateModel(FRICTION, with_step(step))
    for _ in range(length):
        error = axis.step(model.predict(axis.sample(FRICTION))[0])
        if error is not None:
            model.learn(error, is_error=True)
    weights = [model.core.read(address) for address in FRICTION.weight_addresses[0].tolist()]
    weight = FRICTION.formats.weight
    return np.std(axis.lags[-200:]), weight.decode(weight.from_bits(weights))


@pytest.mark.parametrize("delay", [0, 40])
def test_feed_forward_learns_the_friction(delay):
    unaided, _ = run_model(delay, 0, 300)
    lag, weights = run_model(delay, 0.1, 1500)
    assert lag < unaided / 8
    # The second input is half the acceleration, and a sign term is ±1/2.
    assert weights == pytest.approx([Axis.VISCOUS, 2 * Axis.MASS, 2 * Axis.COULOMB], rel=0.1)


def test_a_long_delay_is_stable_at_a_large_step():
    rng, model, targets = np.random.default_rng(0), LateModel(FILTER, with_step(1.5)), deque()
    x = DATA.encode(0.4 * np.sin(np.arange(500)[:, None] / [9, 14]) + rng.normal(0, 0.1, (500, 2)))
    errors = []
    for now, before in zip(x[1:], x, strict=False):
        sample = FILTER.sample.zeros(1)
        sample["x"], sample["learn"] = now, 1
        errors.append(now[0] // 2 - before[1] // 4 - model.predict(sample)[0])
        targets.append(errors[-1])
        if len(targets) > 60:
            model.learn(targets.popleft(), is_error=True)
    assert np.abs(errors[-50:]).max() < np.abs(errors[:50]).max() / 100


@pytest.mark.parametrize(("design", "delay"), [(FRICTION, 5), (FILTER, 0)], ids=["sign", "taps"])
def test_gateware_closes_the_loop_as_its_model_does(simulator, design, delay):
    core = LateCore(design, delay, preset=with_step(0.3))
    simulate(simulator, core, "dynamics.test_late", (design, delay, design.schedule))


def test_delay_lines_that_cannot_be_repeated_are_refused():
    with pytest.raises(InputError, match="late_targets"):
        LateCore(Design.load("fir-16"), 3)


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def closed_loop(dut):
    design, delay, timing = bench_parameters()
    axis, model = Axis(delay), LateModel(design, with_step(0.3))
    for name in ("rst", "i__valid", "targets__valid", "o__ready", "bus__request__valid"):
        getattr(dut, name).value = 0
    dut.i__payload.value = dut.targets__payload.value = dut.bus__request__payload.value = 0
    Clock(dut.clk, 10, "ns").start(start_high=False)

    async def transfer(ours, theirs):
        """Returns the clocks that it took."""
        ours.value, clocks = 1, 1
        await RisingEdge(dut.clk)
        while not theirs.value:
            await RisingEdge(dut.clk)
            clocks += 1
        ours.value = 0
        return clocks

    await RisingEdge(dut.clk)
    for _ in range(200):
        sample = axis.sample(design)
        speed, acceleration = (sample["x"][0] % (1 << 16)).tolist()
        dut.i__payload.value = speed | acceleration << 16 | 1 << 32
        await transfer(dut.i__valid, dut.i__ready)
        if stalled := random.random() < 0.2:
            for _ in range(timing.latency_clocks + 3):
                await RisingEdge(dut.clk)
        clocks = await transfer(dut.o__ready, dut.o__valid)
        assert clocks == (1 if stalled else timing.latency_clocks)
        prediction = dut.o__payload.value.to_signed()
        assert prediction == model.predict(sample)[0]

        if (error := axis.step(prediction)) is not None:
            is_error = random.random() < 0.8
            model.learn(error, is_error=is_error)
            dut.targets__payload.value = error % (1 << 16) | is_error << 16
            await transfer(dut.targets__valid, dut.targets__ready)
