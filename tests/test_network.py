"""Bishop's network in gateware, against its model and against floating point."""

import numpy as np
import pytest

from bellwork_hdl.bases.hidden_layer import HIDDEN_SHIFT
from bellwork_hdl.bases.network import Network
from bellwork_hdl.core import Core
from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError
from bellwork_hdl.registers import Preset
from bellwork_hdl.rules.backpropagation.rate import RATE
from bellwork_hdl.schedule import fold_to, schedule
from bellwork_sim.model import CoreModel
from bellwork_sim.reference import bishop
from bellwork_sim.reference.hidden_layer import core_weights, from_core
from bellwork_sim.testing.core_bench import check_core
from bellwork_sim.testing.script import workout

SHIPPED = Design.load("sigmoid-network")


def check(simulator, design, length):
    rng = np.random.default_rng(1)
    weights = design.formats.weight.encode(rng.normal(0, 0.5, design.weight_addresses.shape))
    preset, units = Preset(weights=weights), design.basis.units
    settings = [
        {"units": [in_use], "step_shift": [shift], "smoothing_step": [int(RATE.encode(rate))]}
        for in_use, shift, rate in [(units, 2, 0.3), (1, 0, 16), (units | 1, 7, 1e-4)]
    ]
    names = {register.name for register in design.registers}
    settings = [{name: each[name] for name in names & each.keys()} for each in settings]
    script = workout(design, preset, length, settings)
    check_core(simulator, Core(design, preset=preset), script)


def test_the_shipped_network_matches_its_model(simulator):
    check(simulator, SHIPPED, 8)


@pytest.mark.parametrize(
    "design",
    [
        Design(Network(inputs=3, units=5), outputs=2, fold=3, weight_headroom=2),
        Design(Network(units=2, derivatives=False), data_width=10, weight_width=18),
        Design(Network(units=2), fold=16, pipelining="deep", weight_headroom=4),
        Design(Network(inputs=2, units=3), learns=False),
    ],
    ids=["three lanes", "narrow and unfolded", "deep and serial", "inference"],
)
@pytest.mark.slow
def test_other_networks_match_their_models(design):
    check("icarus", design, 5)


WIDE = Design(Network(inputs=2, units=6), outputs=2, fold=9)
SCALE = 2**HIDDEN_SHIFT


def samples_at(design, x, *, order=0, axis=0, learn=False, target=0):
    samples = design.sample.zeros(len(x))
    samples["x"], samples["order"][:, axis] = design.formats.data.encode(x), order
    samples["target"], samples["learn"] = design.formats.data.encode(target), learn
    return samples


def weights_of(core):
    words = [core.read(address) for address in core.design.weight_addresses.ravel().tolist()]
    return core.design.formats.weight.from_bits(words).reshape(core.design.weight_addresses.shape)


def test_a_network_trained_in_floating_point_loads_into_the_core():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (60, 2))
    targets = 0.5 * np.column_stack([np.tanh(4 * x[:, 0] - x[:, 1]), np.sin(2 * x[:, 1])])
    start = bishop.Network.layered([2, 5, 2], rng, skips=True)
    network = bishop.minimise(start, x, targets, method="CG", iterations=60, smoothing=1e-4)
    core = CoreModel(WIDE, Preset(weights=core_weights(network, WIDE)))

    z, slope, curvature = network.forward(x)
    assert np.abs(z[:, -2:] - targets).max() < 0.2
    for axis in range(2):
        for order, exact in enumerate([z, slope[axis], curvature[axis]]):
            results = core.process(samples_at(WIDE, x, order=order, axis=axis))
            found = WIDE.formats.error.decode(results["prediction"])
            assert found == pytest.approx(exact[:, -2:] / SCALE**order, abs=3e-3 / 4**order)

    with pytest.raises(InputError, match="weights within ±8"):
        core_weights(network.with_vector(100 * network.vector), WIDE)
    with pytest.raises(InputError, match="2 outputs"):
        core_weights(network, SHIPPED)


@pytest.mark.parametrize("order", [0, 2])
def test_a_correction_is_the_gradient_of_the_general_algorithm(order):
    rng = np.random.default_rng(2)
    matrix = rng.normal(0, 1, WIDE.weight_addresses.shape)
    x, target, rate = np.array([[0.25, -0.125]]), np.array([[0.5, -0.25]]), 2**-12
    matrix[-1] = rng.normal(0, 0.1, matrix.shape[1]) - x @ matrix[2:4]
    matrix[:2] /= 2
    before = WIDE.formats.weight.encode(matrix)
    settings = {
        "step": (int(WIDE.formats.step.encode(4 * rate)),),
        "smoothing_step": (int(RATE.encode(rate)),),
    }
    core = CoreModel(WIDE, Preset(settings, before))
    for axis in range(2 if order else 1):
        wanted = target * (order == 0)
        core.process(samples_at(WIDE, x, order=order, axis=axis, learn=True, target=wanted))

    def error(weights):
        network = from_core(WIDE, weights)
        return network.curvature_error(x) if order else network.square_error(x, target)

    # The stored weights are a linear function of Bishop's, so the chain rule gives their gradient.
    gradient, one = error(before)[1] / SCALE ** (2 * order), 1 << WIDE.formats.weight.fraction
    moves = one * np.eye(before.size, dtype=int).reshape(-1, *before.shape)
    expected = np.array([from_core(WIDE, move).vector @ gradient for move in moves])
    found = WIDE.formats.weight.decode(before - weights_of(core)) / rate
    for row, exact in zip(found, expected.reshape(found.shape), strict=True):
        assert row == pytest.approx(exact, abs=0.02 * np.abs(exact).max())


@pytest.mark.parametrize("order", [0, 1, 2])
def test_no_rate_overshoots(order):
    rng = np.random.default_rng(3)
    weights = WIDE.formats.weight.encode(rng.normal(0, 1.5, WIDE.weight_addresses.shape))
    weights[:2] //= 4
    fastest = {"step": (WIDE.formats.step.max,), "step_shift": (0,), "smoothing_step": (RATE.max,)}
    core = CoreModel(WIDE, Preset(fastest, weights))
    x = np.repeat(rng.uniform(-1, 1, (60, 2)), 2, axis=0)
    results = core.process(samples_at(WIDE, x, order=order, learn=[True, False] * 60))
    before, after = np.linalg.norm(results["prediction"], axis=1).reshape(-1, 2).T
    assert (after <= before + 8).all() and after.sum() < 0.9 * before.sum()


def test_folding_trades_clocks_for_multipliers():
    small = schedule(fold_to(SHIPPED, 4))
    assert small.multipliers <= 4 < SHIPPED.schedule.multipliers
    assert schedule(Design(Network(), learns=False)).clocks_per_sample == 1


@pytest.mark.parametrize(
    ("units", "options", "reason"),
    [(33, {}, "units"), (8, {"outputs": 5}, "outputs"), (8, {"lookahead": 2}, "lookahead")],
)
def test_an_impossible_network_is_refused(units, options, reason):
    with pytest.raises(InputError, match=reason):
        Design(Network(units=units), **options)
