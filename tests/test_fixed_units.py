"""Fixed sigmoids and uneven Gaussians: gateware against model, and model against floating point."""

import numpy as np
import pytest

from bellwork_hdl.bases.sigmoid import Sigmoid
from bellwork_hdl.bases.spread import sigmoid_layer
from bellwork_hdl.bases.uneven import Uneven
from bellwork_hdl.core import Core
from bellwork_hdl.design import Design
from bellwork_hdl.registers import Preset
from bellwork_sim.model import CoreModel
from bellwork_sim.reference.features import float_features
from bellwork_sim.reference.lms import lms
from bellwork_sim.testing.core_bench import check_core
from bellwork_sim.testing.script import workout


def check(simulator, design):
    """With the units as built, with fewer of them, and with any codes at all in their registers."""
    rng = np.random.default_rng(0)
    loaded = [design.registers[r.name] for r in design.basis.parameters(design)]
    wild = {r.name: rng.integers(r.format.min, r.format.max, r.count).tolist() for r in loaded}
    mild = {name: [code // 64 for code in codes] for name, codes in wild.items()}
    least, floors = design.formats.overlap, design.registers["least_energy"].count
    settings = [
        {},
        {"units": [2], "least_energy": [least.max // 2] * floors},
        wild | {"units": [3]},
        mild,
    ]
    check_core(simulator, Core(design), workout(design, length=10, settings=settings))


@pytest.mark.parametrize("kind", [Sigmoid, Uneven])
def test_gateware_matches_the_model(simulator, kind):
    check(simulator, Design(kind(inputs=2, units=3), fold=4))


@pytest.mark.parametrize("kind", [Sigmoid, Uneven])
def test_narrow_gateware_without_derivatives_matches_the_model(kind):
    check("icarus", Design(kind(units=3, derivatives=False), data_width=9, fold=2))


@pytest.mark.parametrize("kind", [Sigmoid, Uneven])
@pytest.mark.parametrize("orders", [(0, 0), (1, 0), (0, 1), (0, 2), (2, 1)])
def test_features_are_near_their_float_values(kind, orders):
    design, rng = Design(kind(inputs=2, units=12), fold=13), np.random.default_rng(0)
    samples = design.sample.zeros(500)
    samples["x"], samples["order"] = rng.integers(-(2**15), 2**15, (500, 2)), orders
    exact = float_features(design, samples["x"], orders=orders).toarray()
    assert 0.5 < np.abs(exact).max() < 1.001
    for unit, weights in enumerate(design.formats.weight.encode(np.eye(design.bank_count))):
        found = CoreModel(design, Preset(weights=weights[None])).process(samples)["prediction"]
        assert np.abs(found[:, 0] - exact[:, unit] * 2**15).max() <= (30 if any(orders) else 8)


@pytest.mark.parametrize("kind", [Sigmoid, Uneven])
def test_float_derivatives_agree_with_differences(kind):
    design = Design(kind(inputs=2, units=12))
    codes, step = np.random.default_rng(0).uniform(-(2**15), 2**15, (50, 2)), np.array([0, 1])
    per_code = 2**15 * design.basis.derivative_length(Preset())
    for order in (1, 2):
        ahead, behind = (
            float_features(design, codes + sign * step, orders=(0, order - 1)).toarray()
            for sign in (1, -1)
        )
        exact = float_features(design, codes, orders=(0, order)).toarray()
        assert exact == pytest.approx((ahead - behind) / 2 * per_code, abs=1e-6)


@pytest.mark.parametrize("kind", [Sigmoid, Uneven])
def test_learning_follows_the_exact_rule(kind):
    design = Design(kind(units=16), fold=4)
    x = 0.9 * np.sin(np.arange(1500) / 40)
    samples = design.sample.zeros(len(x))
    samples["x"][:, 0], samples["learn"] = design.formats.data.encode(x), 1
    samples["target"][:, 0] = design.formats.data.encode(0.5 * np.sin(4 * x))
    errors = samples["target"] - CoreModel(design).process(samples)["prediction"]
    features = float_features(design, samples["x"]).toarray()
    exact, _ = lms(features, samples["target"].astype(float), 0.5, least_energy=1)
    assert np.sum(errors.astype(float) ** 2) == pytest.approx(np.sum(exact**2), rel=0.01)


@pytest.mark.parametrize("inputs", [2, 3, 4])
def test_weight_vectors_cover_the_sphere(inputs):
    w = sigmoid_layer(128, inputs)[:-1]
    lengths = np.linalg.norm(w, axis=0)
    assert lengths == pytest.approx(lengths[0])
    directions = w / lengths
    assert np.abs(directions.mean(axis=1)).max() < 1 / np.sqrt(128)
    assert np.cov(directions) == pytest.approx(np.eye(inputs) / inputs, abs=0.04)
