"""Bishop's algorithm in floating point."""

from dataclasses import replace

import numpy as np
import pytest

from bellwork_hdl.errors import InputError
from bellwork_sim.reference.bishop import Network, descend, minimise
from bellwork_sim.reference.hidden_layer import curvature_gradient


def irregular(rng):
    """Units in no layers, some of which send or take nothing."""
    connected = np.tril(rng.random((14, 14)) < 0.5, -1)
    connected[:4] = connected[:, -2:] = False
    return Network(3, 2, connected, connected * rng.normal(size=connected.shape))


TOPOLOGIES = {
    "no hidden units": lambda rng: Network.layered([2, 2], rng),
    "one layer": lambda rng: Network.layered([1, 5, 1], rng),
    "three layers": lambda rng: Network.layered([2, 4, 3, 3, 2], rng),
    "skips": lambda rng: Network.layered([3, 4, 3, 2], rng, skips=True),
    "irregular": irregular,
}


def differences(function, point, h=1e-3):
    """Central differences of fourth order along each coordinate."""

    def along(step):
        near, far = (function(point + k * step) - function(point - k * step) for k in (1, 2))
        return (8 * near - far) / (12 * h)

    return np.array([along(step) for step in h * np.eye(point.shape[-1])])


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_derivatives_agree_with_finite_differences(topology):
    rng = np.random.default_rng(0)
    network = TOPOLOGIES[topology](rng)
    network = network.with_vector(3 * network.vector)
    x, targets = rng.normal(size=(6, network.inputs)), rng.normal(size=(6, network.outputs))

    def agree(exact, numerical):
        assert np.abs(exact - numerical).max() <= 1e-6 * max(np.abs(exact).max(), 1e-3)

    _, slope, curvature = network.forward(x)
    agree(slope, differences(lambda x: network.forward(x).z, x))
    agree(curvature, np.einsum("llpu->lpu", differences(lambda x: network.forward(x).slope, x)))
    for error in (
        lambda n: n.square_error(x, targets),
        lambda n: n.curvature_error(x),
        lambda n: n.error(x, targets, 0.3, smooth_at=2 * x),
    ):
        numerical = differences(lambda w, e=error: e(network.with_vector(w))[0], network.vector)
        agree(error(network)[1], numerical)


def test_the_equations_for_one_layer_are_a_case_of_the_general_ones():
    rng = np.random.default_rng(0)
    network, x = Network.layered([3, 6, 2], rng, skips=True), rng.normal(size=(9, 3))
    assert curvature_gradient(network, x) == pytest.approx(network.curvature_error(x)[1])
    with pytest.raises(InputError, match="more than one hidden layer"):
        curvature_gradient(Network.layered([3, 2, 2, 1], rng), x)


@pytest.mark.parametrize(
    "train",
    [
        lambda *data, **options: descend(*data, rate=0.05, passes=150, **options),
        lambda *data, **options: minimise(*data, method="CG", iterations=80, **options),
        lambda *data, **options: minimise(*data, method="BFGS", iterations=80, **options),
    ],
    ids=["per pattern", "conjugate gradients", "quasi-Newton"],
)
def test_training_fits_and_the_penalty_straightens(train):
    start = Network.layered([1, 4, 1], np.random.default_rng(0))
    start = start.with_vector(3 * start.vector)
    x = np.linspace(-2, 2, 9)
    plain, smooth = (train(start, x, np.cos(x), smoothing=value) for value in (0, 2))
    assert plain.square_error(x, np.cos(x))[0] < 0.05 * np.var(np.cos(x)) / 2
    assert smooth.curvature_error(x)[0] < 0.3 * plain.curvature_error(x)[0]


def test_a_network_with_a_loop_is_refused():
    network = Network.layered([1, 2, 1], np.random.default_rng(0))
    with pytest.raises(InputError, match="earlier units"):
        replace(network, connected=network.connected | network.connected.T)
