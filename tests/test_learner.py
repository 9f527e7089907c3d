"""The learner's model against the exact rule in floating point."""

import numpy as np
import pytest

from bellwork_hdl.bases.bernstein import Bernstein
from bellwork_hdl.bases.gaussian import Gaussian
from bellwork_hdl.design import Design
from bellwork_hdl.formats import MAX_STEP
from bellwork_hdl.registers import Preset
from bellwork_sim.model import CoreModel
from bellwork_sim.reference.features import float_features
from bellwork_sim.reference.lms import lms

LENGTH = 3000
INPUTS = {
    "slow": 0.95 * np.sin(np.arange(LENGTH) / 160),
    "stepped": np.random.default_rng(0).uniform(-1, 1, LENGTH // 50).repeat(50),
    "white": np.random.default_rng(1).uniform(-1, 1, LENGTH),
}


def curve(design, x, noise=0.01):
    samples = design.sample.zeros(len(x))
    samples["x"][:, 0] = design.formats.data.encode(x)
    y = 0.4 * np.sin(4 * x) + np.random.default_rng(2).normal(0, noise, len(x))
    samples["target"][:, 0] = design.formats.data.encode(y)
    samples["learn"] = 1
    return samples


def errors_of(design, samples, step, core=None):
    core = core or CoreModel(design)
    core.write(design.registers.address("step"), int(design.formats.step.encode(step)))
    return design.formats.error.decode(samples["target"] - core.process(samples)["prediction"])


def float_errors_of(design, samples, step, delay=0):
    targets = design.formats.data.decode(samples["target"])
    return lms(float_features(design, samples["x"]).toarray(), targets, step, delay=delay)[0]


@pytest.mark.parametrize("step", [0.01, 0.5, 1, 1.5])
@pytest.mark.parametrize("signal", INPUTS)
@pytest.mark.parametrize("name", ["gaussian-1d", "bernstein-1d"])
def test_summed_error_is_within_one_percent_of_the_exact_rule(name, signal, step):
    design = Design.load(name)
    samples = curve(design, INPUTS[signal])
    exact = np.sum(float_errors_of(design, samples, step) ** 2)
    assert np.sum(errors_of(design, samples, step) ** 2) == pytest.approx(exact, rel=0.01)


def test_the_same_pipeline_without_look_ahead_would_diverge():
    design = Design.load("gaussian-1d")
    samples = curve(design, INPUTS["stepped"][:500])
    assert np.abs(float_errors_of(design, samples, 0.5, design.schedule.lookahead)).max() > 10


@pytest.mark.parametrize("basis", [Gaussian(), Gaussian(window=6, sigma=0.75), Bernstein()])
@pytest.mark.parametrize("signal", ["slow", "stepped"])
def test_the_largest_step_is_stable(basis, signal):
    design = Design(basis)
    assert np.abs(errors_of(design, curve(design, INPUTS[signal]), MAX_STEP)).max() < 1


def test_a_small_step_keeps_learning_an_error_of_a_few_codes():
    design = Design(Gaussian(), lookahead=0)
    samples = design.sample.zeros(4000)
    samples["target"], samples["learn"] = 8, 1
    errors = errors_of(design, samples, 0.001) / design.formats.error.lsb
    assert errors[0] == 8
    assert abs(errors[-1]) <= 1


def test_batching_changes_nothing():
    design = Design.load("gaussian-1d")
    samples = curve(design, INPUTS["slow"][:200])
    core = CoreModel(design)
    pieces = [errors_of(design, piece, 1, core) for piece in np.split(samples, [1, 3, 3, 50])]
    assert np.array_equal(np.concatenate(pieces), errors_of(design, samples, 1))


def test_predictions_ignore_the_target_and_leave_the_weights_alone():
    design = Design.load("bernstein-1d")
    samples = curve(design, INPUTS["white"][:100])
    core = CoreModel(design)
    core.process(samples)
    core.write(design.registers.address("flush"), 1)
    samples["learn"] = 0
    first = core.process(samples)
    samples["target"] = design.formats.data.min
    assert first["prediction"].any()
    assert np.array_equal(first, core.process(samples))


@pytest.mark.parametrize("channels", [2, 5, 16])
def test_each_channel_learns_as_if_it_were_alone(channels):
    design = Design(Gaussian(), channels=channels)
    streams = [curve(design, np.roll(INPUTS["slow"], 40 * n)[:300]) for n in range(channels)]
    for n, stream in enumerate(streams):
        stream["target"] *= (-1) ** n
    errors = errors_of(design, np.column_stack(streams).ravel(), 1).reshape(-1, channels)
    for stream, got in zip(streams, errors.T, strict=True):
        assert got == pytest.approx(float_errors_of(design, stream, 1)[:, 0], abs=1e-3)


def test_learning_recovers_from_errors_that_overflow():
    design = Design.load("gaussian-1d")
    core = CoreModel(
        design, Preset(weights=0 * design.weight_addresses + design.formats.weight.max)
    )
    errors = errors_of(design, curve(design, np.full(200, 0.3)), 1.5, core)
    assert core.read(design.registers.address("error_saturations")) > 0
    assert np.abs(errors[-100:]).max() < 0.1
