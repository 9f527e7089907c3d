"""Features of the models, which the benches tie to the gateware, against the papers."""

import numpy as np
import pytest

from bellwork_hdl.bases.bernstein import Bernstein
from bellwork_hdl.bases.gaussian import Gaussian
from bellwork_hdl.design import Design
from bellwork_hdl.registers import Preset
from bellwork_sim.model.bases import basis_model
from bellwork_sim.model.bases.basis import Batch
from bellwork_sim.reference.arrays import bernstein
from bellwork_sim.reference.features import float_features, touched


def features_of(design, codes, lags=0, **settings):
    samples = design.sample.zeros(len(codes))
    words = {r.name: np.full(r.count, settings.get(r.name, r.init)) for r in design.registers}
    flags = np.zeros(len(codes), bool)
    batch = Batch(codes[:, None], samples["target"], flags, flags, samples, words)
    return basis_model(design, lags).features(batch)


def every_code(design):
    return np.arange(design.formats.data.min, design.formats.data.max + 1)


@pytest.mark.parametrize(
    ("basis", "data_width"),
    [
        *((Gaussian(size=size), 16) for size in (8, 24, 64, 512, 4096)),
        (Gaussian(size=32, window=6, sigma=0.75), 16),
        (Gaussian(size=16, window=10), 16),
        (Gaussian(size=16), 12),
    ],
)
def test_gaussians_are_within_two_lsb_on_every_code(basis, data_width):
    design = Design(basis, data_width=data_width)
    codes, feature = every_code(design), design.formats.feature
    got = features_of(design, codes)
    weight = got.rows * basis.window + np.arange(basis.window)
    position = (codes - codes[0]) / 2 ** basis.step_width(design)
    distance = position[:, None] - (weight - (basis.window / 2 - 1))
    assert np.abs(distance).max() == basis.window / 2
    exact = np.exp(-(distance**2) / (2 * basis.sigma**2))
    assert np.abs(got.factors[0] - exact / feature.lsb).max() <= 2


@pytest.mark.parametrize("degree", range(1, 16))
def test_bernstein_polynomials_are_within_two_lsb_on_every_code(degree):
    design = Design(Bernstein(degree=degree))
    codes = every_code(design)
    exact = float_features(design, codes).toarray() / design.formats.feature.lsb
    assert np.abs(features_of(design, codes).factors[0] - exact).max() <= 2


def test_a_lower_degree_can_be_chosen_at_run_time():
    design = Design(Bernstein(degree=7))
    codes = every_code(design)[::7]
    lower = features_of(Design(Bernstein(degree=3)), codes).factors[0]
    chosen = features_of(design, codes, degree=3).factors[0]
    assert np.array_equal(chosen, np.pad(lower, ((0, 0), (0, 4))))


def test_the_reference_gives_the_binomial_distribution():
    assert bernstein([0.5], 4)[0] == pytest.approx(np.array([1, 4, 6, 4, 1]) / 16)


def test_the_heat_kernel_stands_in_for_dot_products():
    design = Design(Gaussian(size=64))
    codes = np.cumsum(np.random.default_rng(0).integers(-5000, 5000, 3000)) % 65536 - 32768
    phi = float_features(design, codes).toarray()
    overlaps = design.formats.overlap.decode(features_of(design, codes, lags=2).overlaps)
    exact = np.einsum("ij,ij->i", phi[2:], phi[:-2])
    assert np.abs(overlaps[2:, 1] - exact).max() < 0.002 * np.sqrt(np.pi)


@pytest.mark.parametrize(
    "basis", [Gaussian(inputs=2, size=8, window=6, sigma=0.75), Bernstein(inputs=2, degree=2)]
)
def test_a_basis_without_a_float_formula_gets_the_features_of_its_model(basis):
    design, codes = Design(basis), np.random.default_rng(0).integers(-(2**15), 2**15, (50, 2))
    weights, values = touched.dispatch(object)(basis, design, Preset(), codes, [0, 0])
    exact = np.take_along_axis(float_features(design, codes).toarray(), weights, axis=1)
    assert values == pytest.approx(exact, abs=4 * design.formats.feature.lsb)
    assert exact.sum() == pytest.approx(float_features(design, codes).sum())
