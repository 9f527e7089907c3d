"""Derivatives, curvature rows and tensor products: gateware against model, model against float."""

import numpy as np
import pytest

from bellwork_hdl.bases.bernstein import Bernstein
from bellwork_hdl.bases.gaussian import Gaussian
from bellwork_hdl.core import Core
from bellwork_hdl.design import Design
from bellwork_hdl.registers import Preset
from bellwork_sim.model import CoreModel
from bellwork_sim.reference.arrays import bernstein, gaussian
from bellwork_sim.reference.features import float_features
from bellwork_sim.reference.lms import lms
from bellwork_sim.testing.core_bench import check_core
from bellwork_sim.testing.script import workout

SURFACE = Gaussian(inputs=2, size=8, window=6, sigma=0.75)


@pytest.mark.parametrize(
    ("design", "settings"),
    [
        (Design(SURFACE, fold=9), [{"smoothing_step": [code]} for code in (131071, 700, 0)]),
        (
            Design(Bernstein(inputs=3, degree=2), outputs=2, fold=9),
            [{"degree": [n], "normalise": [n % 2], "smoothing_step": [9 << n]} for n in (2, 1, 0)],
        ),
    ],
    ids=["gaussian", "bernstein"],
)
@pytest.mark.slow
def test_surfaces_with_derivatives_are_bit_exact(simulator, design, settings):
    check_core(simulator, Core(design), workout(design, length=20, settings=settings))


def samples_at(design, x, order=0, target=None):
    samples = design.sample.zeros(len(x))
    samples["x"], samples["order"] = design.formats.data.encode(x), order
    if target is not None:
        samples["target"], samples["learn"] = design.formats.data.encode(target), 1
    return samples


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize(
    "features",
    [lambda x, n: bernstein(x, 6, n), lambda x, n: gaussian(x, [0.1, 0.6], [0.2, 0.3], n)],
    ids=["bernstein", "gaussian"],
)
def test_the_reference_derivatives_match_finite_differences(features, order):
    x, h = np.linspace(0.1, 0.9, 9), 1e-6
    difference = (features(x + h, order - 1) - features(x - h, order - 1)) / (2 * h)
    assert features(x, order) == pytest.approx(difference, abs=1e-6)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize(
    "basis",
    [
        Gaussian(size=32),
        Gaussian(size=32, window=6, sigma=0.75),
        Gaussian(size=32, window=12, sigma=1.5),
        Bernstein(degree=7),
    ],
    ids=str,
)
def test_outputs_are_the_derivatives_of_the_whole_map(basis, order):
    """The map has an offset, which would show any ripple that the window's edges leave."""
    design, size = Design(basis), basis.capacity
    low, high = design.formats.data.decode(basis.grid_ends(design, size))
    u = np.linspace(0, 1, 700)
    if isinstance(basis, Bernstein):
        weights = 0.2 + 0.15 * np.sin(np.linspace(0, 6, size))
        exact = bernstein(u, size - 1, order) @ weights
    else:
        # Diffusion only damps a sine (Baldi, 13).
        centres = (np.arange(basis.axis_weights) + 1 - basis.window / 2) / (size - 1)
        weights = (0.2 + 0.15 * np.sin(6 * centres)) / (basis.sigma * np.sqrt(2 * np.pi))
        damping = np.exp(-((6 * basis.sigma / (size - 1)) ** 2) / 2)
        exact = 0.15 * damping * 6**order * np.sin(6 * u + order * np.pi / 2)
    core = CoreModel(design, Preset(weights=design.formats.weight.encode(weights[None])))
    codes = core.process(samples_at(design, low + (high - low) * u[:, None], order))["prediction"]
    got = design.formats.error.decode(codes[:, 0]) * basis.derivative_gain(size, order)
    assert np.abs(got - exact).max() < (0.005, 0.03)[order - 1] * np.abs(exact).max()


@pytest.mark.parametrize("window", [6, 8, 16])
def test_corrected_derivatives_stay_inside_the_range_of_a_feature(window):
    basis = Gaussian(window=window, sigma=window / 8)
    assert np.abs(basis.units(np.linspace(0, 1, 257), 2)).max() < 1


def mixed_rows(design, pace, length=1500):
    """Values, slopes and curvatures in random order, along a path that moves at `pace`."""
    rng, inputs = np.random.default_rng(0), design.basis.input_count
    x = 0.95 * np.sin(np.arange(length)[:, None] * pace * rng.uniform(1, 2, inputs) + 1)
    order = (
        rng.choice([0, 0, 1, 2], (length, 1))
        * np.eye(inputs, dtype=int)[rng.integers(inputs, size=length)]
    )
    target = 0.4 * np.sin(3 * x @ rng.uniform(1, 2, (inputs, design.outputs)))
    target = (target + rng.normal(0, 0.05, target.shape)) * ~order.any(axis=1, keepdims=True)
    return samples_at(design, x, order, target)


@pytest.mark.parametrize("pace", [0, 0.003, 1], ids=["still", "slow", "fast"])
@pytest.mark.parametrize(
    "design",
    [
        Design.load("gaussian-1d"),
        Design(Gaussian(), lookahead=20),
        Design.load("bernstein-1d"),
        Design.load("gaussian-2d"),
        Design(Gaussian(inputs=2, size=8), outputs=2, fold=8, lookahead=8),
        Design(Gaussian(inputs=3, size=8, window=6, sigma=0.75), fold=36, lookahead=3),
        Design(Bernstein(inputs=3, degree=2), outputs=2, fold=9, lookahead=3),
    ],
    ids=["gaussian", "long", "bernstein", "2d", "wide-2d", "3d", "bernstein-3d"],
)
def test_look_ahead_follows_the_exact_rule_across_kinds_of_rows(design, pace):
    samples, data = mixed_rows(design, pace), design.formats.data
    step = (int(design.formats.step.encode(1)),)
    core = CoreModel(design, Preset({"step": step, "smoothing_step": step}))
    errors = data.decode(samples["target"] - core.process(samples)["prediction"])
    features = float_features(design, samples["x"], orders=samples["order"]).toarray()
    least = design.basis.energy_range[0]
    exact, _ = lms(features, data.decode(samples["target"]), 1, least_energy=least)
    assert np.sum(errors**2) == pytest.approx(np.sum(exact**2), rel=0.01)
