"""The models of the dynamic feature blocks, against the rule in floating point."""

import numpy as np
import pytest
from scipy.signal import lfilter

from bellwork_hdl.bases.arx import Arx
from bellwork_hdl.bases.fir import Fir
from bellwork_hdl.bases.state_space import StateSpace
from bellwork_hdl.design import Design
from bellwork_hdl.registers import Preset
from bellwork_sim.model import CoreModel
from bellwork_sim.reference.arrays import bernstein
from bellwork_sim.reference.lms import lms

DATA = Design.load("fir-16").formats.data
ROWS = 1500
RNG = np.random.default_rng(0)
TIME = np.arange(ROWS)[:, None]
INPUTS = {
    "white": RNG.uniform(-0.5, 0.5, (ROWS, 6)),
    "slow": 0.5 * np.sin(TIME / RNG.uniform(10, 40, 6)),
    "silence and bursts": RNG.uniform(-1, 1, (ROWS, 6)) * np.where(TIME % 300 < 250, 1e-4, 0.99),
}


def run(design, x, target, step, weights=None, **settings):
    """The errors, and the weights at the end."""
    settings["step"] = [int(design.formats.step.encode(step))]
    core = CoreModel(design, Preset(settings, weights))
    samples = design.sample.zeros(len(x))
    samples["x"], samples["target"], samples["learn"] = DATA.encode(x), DATA.encode(target), 1
    errors = DATA.decode(samples["target"] - core.process(samples)["prediction"])
    core.write(design.registers.address("flush"), 1)
    words = [[core.read(address) for address in row] for row in design.weight_addresses.tolist()]
    return errors, design.formats.weight.decode(design.formats.weight.from_bits(words))


def lags(x, count, dead_time=0):
    padded = np.concatenate([np.zeros(count + dead_time), x])
    return np.column_stack([padded[count - k :][: len(x)] for k in range(count)])


def assert_exact_rule(design, x, features, step, **settings):
    rng = np.random.default_rng(1)
    target = features @ rng.uniform(-0.15, 0.15, (features.shape[1], design.outputs))
    target += rng.normal(0, 0.01, target.shape)
    errors, _ = run(design, x, target, step, **settings)
    exact, _ = lms(features, target, step, least_energy=design.basis.energy_range[0])
    assert np.sum(errors**2) == pytest.approx(np.sum(exact**2), rel=0.01)


@pytest.mark.parametrize("step", [0.5, 1.5])
@pytest.mark.parametrize("name", INPUTS)
def test_the_shipped_designs_follow_the_exact_rule(name, step):
    x = INPUTS[name]
    assert_exact_rule(Design.load("fir-16"), x[:, :1], lags(x[:, 0], 16), step)
    assert_exact_rule(Design.load("state-space-4x2"), x, x, step)


def test_fir_lines_take_their_length_dead_time_and_scale_at_run_time():
    x = INPUTS["slow"][:, :2]
    design = Design(Fir(inputs=2, taps=6, dead_time=7, scaling=True), outputs=2)
    features = np.hstack([lags(x[:, 0], 4, 7), lags(x[:, 1], 4, 2)])
    settings = {"order": [3], "dead_time": [7, 2], "offset": [8192, 0], "scale": [256, 64]}
    assert_exact_rule(design, x * [0.25, 1] + [0.25, 0], features, 1, **settings)


def test_signs_and_arrays_are_learned_with_the_linear_part():
    x = INPUTS["white"][:, :2]
    design = Design(Arx(taps=2, constant=True, signs=1, arrays=1, units=3))
    linear = np.hstack([lags(x[:, 0], 2), lags(x[:, 1], 2)])
    curve = bernstein((1 + linear[:, 0] - linear[:, 3]) / 2, 4)[:, 1:-1]
    features = np.c_[np.full(ROWS, 0.5), linear, np.sign(linear[:, 2]) / 2, curve]
    settings = {"sign_source": [2], "array_source": [0, 3], "array_scale": [64, -64]}
    assert_exact_rule(design, x, features, 1, **settings)


def test_differences_and_terms_pass_the_same_filter():
    x = INPUTS["slow"][:, :2] + INPUTS["white"][:, :2] / 50
    design = Design(StateSpace(states=1, inputs=1, differencing=True, filtering=True))
    errors, _ = run(design, x, 0 * x[:, :1], 1, differenced=[1], rate_scale=[640], filter=[3])
    sides = np.c_[(x[1:, 0] + x[:-1, 0]) / 2, x[:-1, 1], 10 * np.diff(x[:, 0])]
    smooth = lfilter([1 / 8], [1, -7 / 8], sides, axis=0)
    exact, _ = lms(smooth[:, :2], smooth[:, 2], 1, least_energy=design.basis.energy_range[0])
    # The target that was given is zero, so these errors are the predictions, negated.
    assert np.sum((smooth[:, 2] + errors[1:, 0]) ** 2) == pytest.approx(np.sum(exact**2), rel=0.01)


def test_frozen_weights_stay_and_the_rest_follow_the_exact_rule():
    x = INPUTS["slow"][:, :3]
    design = Design(StateSpace(states=2, inputs=1, freezing=True), outputs=2)
    start, free = np.array([[0, 0.5, 0], [0, 0, -0.25]]), np.array([[1, 0, 1], [1, 1, 0]])
    target = x @ [[0.3, 0.1], [0.4, -0.6], [-0.2, 0.1]]
    errors, weights = run(
        design, x, target, 1, design.formats.weight.encode(start), frozen=[0, 1, 2]
    )
    exact, total = start.copy(), 0
    for phi, d in zip(x, target, strict=True):
        error = d - exact @ phi
        exact += np.outer(error, phi) * free / max(phi @ phi, design.basis.energy_range[0])
        total += error @ error
    assert (weights[free == 0] == start[free == 0]).all()
    assert np.sum(errors**2) == pytest.approx(total, rel=0.01)


def test_a_sample_that_conditioning_clips_is_not_learned():
    design = Design(StateSpace(states=1, inputs=0, conditioning="scale"))
    x = np.where(TIME[:200] == 199, 0.9, INPUTS["white"][:200, :1] / 4)
    _, weights = run(design, x, x, 1, scale=[256])
    assert weights[0, 0] == pytest.approx(0.25, abs=1e-3)
