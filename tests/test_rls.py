"""Recursive least squares: the gateware against its model, and the model against the textbook."""

from dataclasses import replace

import numpy as np
import pytest
from benchmarks.rls import ORDERS, POOR_INPUTS, early_tap_error, tap_error_after
from sweeps import sweep

from bellwork.driver import open_device
from bellwork_hdl.core import Core
from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError
from bellwork_hdl.registers import Preset
from bellwork_hdl.rules import Rls
from bellwork_hdl.rules.rls.formats import FLOOR
from bellwork_hdl.schedule import fold_to, foldings
from bellwork_sim.reference.features import float_features
from bellwork_sim.reference.rls import rls
from bellwork_sim.testing.core_bench import check_core
from bellwork_sim.testing.script import stimuli, workout

FIR = {"kind": "fir", "taps": 3}
BAND = {"kind": "gaussian", "size": 8, "window": 6, "sigma": 0.75}
FORMS = {
    "chain": (FIR | {"taps": 7}, {"fold": 2, "outputs": 2}),
    "in turns": (FIR, {}),
    "one multiplier": (FIR, {"fold": 24, "pipelining": "shallow"}),
    "deep": (FIR, {"fold": 1, "pipelining": "deep"}),
    "narrow": (FIR, {"data_width": 10, "weight_width": 28}),
    "band": (BAND, {}),
    "chained band": (BAND, {"fold": 6}),
    "deep band": (BAND, {"fold": 11}),
    "surface": ({"kind": "bernstein", "degree": 1, "inputs": 2}, {"fold": 3}),
    "units": ({"kind": "sigmoid", "units": 2}, {}),
    "plant": ({"kind": "arx", "taps": 1, "constant": True, "filtering": True}, {}),
}


def by_rls(basis, **settings):
    return replace(Design.from_dict({"basis": basis}).with_rule(Rls()), **settings)


@pytest.fixture(scope="module")
def fir():
    """With its rows in turns, which compiles faster."""
    with open_device("virtual", replace(Design.load("fir-16-rls"), fold=16)) as device:
        yield device


@pytest.fixture(scope="module")
def curve():
    with open_device("virtual", replace(Design.load("gaussian-1d-rls"), fold=32)) as device:
        yield device


@pytest.mark.parametrize("form", sweep(FORMS, quick=["chained band", "in turns"]))
def test_the_gateware_matches_the_model(simulator, form):
    design = by_rls(FORMS[form][0], **FORMS[form][1])
    script = workout(design, length=8, settings=[{"forgetting": [0]}, {"forgetting": [3]}])
    check_core(simulator, Core(design), script)


@pytest.mark.parametrize("name", ["fir", "curve"])
def test_the_shipped_designs_match_the_model(request, name):
    board = request.getfixturevalue(name)
    model = open_device("model", board.design)
    board.reset(Preset())
    for _, samples in stimuli(board.design, 60, np.random.default_rng(0)):
        assert np.array_equal(board.process(samples), model.process(samples))
    assert np.array_equal(board.read_weights(), model.read_weights())
    assert board.counters() == model.counters()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fixture", "name", "clocks"), [("fir", "fir-16-rls", 5), ("curve", "gaussian-1d-rls", 11)]
)
def test_a_chain_gives_the_bits_of_rows_in_turns(request, fixture, name, clocks):
    slow = request.getfixturevalue(fixture)
    with open_device("virtual", Design.load(name)) as fast:
        assert fast.design.schedule.clocks_per_sample == clocks
        for device in fast, slow:
            device.reset(Preset({"forgetting": (6,), "least_residual": (0,)}))
        for _, samples in stimuli(fast.design, 200, np.random.default_rng(0)):
            assert np.array_equal(fast.process(samples), slow.process(samples))
        assert np.array_equal(fast.read_weights(), slow.read_weights())


def test_the_reference_solves_its_normal_equations():
    rng = np.random.default_rng(0)
    features, targets, alphas = rng.normal(size=(30, 4)), rng.normal(size=(30, 2)), rng.random(30)
    _, weights = rls(features, targets, 0.1, forgetting=0.9, row_weights=alphas)
    weighted = features.T * alphas * 0.9 ** np.arange(30)[::-1]
    gram = weighted @ features + 0.1 * 0.9**30 * np.eye(4)
    assert np.allclose(weights.T, np.linalg.solve(gram, weighted @ targets))


@pytest.mark.parametrize(("code", "forgetting"), [(0, 1), (6, 63 / 64)])
def test_the_errors_are_the_textbooks(fir, code, forgetting):
    data, rng = fir.design.formats.data, np.random.default_rng(0)
    x = data.decode(data.encode(rng.normal(0, 0.2, 600)))
    features = np.lib.stride_tricks.sliding_window_view(np.pad(x, (15, 0)), 16)[:, ::-1]
    targets = features @ rng.normal(0, 0.2, (16, 1)) + rng.normal(0, 0.02, (600, 1))
    samples = fir.design.sample.zeros(600)
    samples["x"][:, 0], samples["target"], samples["learn"] = (
        data.encode(x),
        data.encode(targets),
        1,
    )
    fir.reset(Preset({"forgetting": (code,)}))
    errors = data.decode(samples["target"] - fir.process(samples)["prediction"])
    expected, _ = rls(features, targets, FLOOR, forgetting=forgetting, row_weights=0.5)
    assert np.linalg.norm((errors - expected)[50:]) < 0.05 * np.linalg.norm(expected[50:])


@pytest.mark.parametrize("order", [*ORDERS, "in jumps"])
@pytest.mark.parametrize("count", sweep([600, 20_000], quick=[600]))
def test_the_band_finds_the_map_of_full_least_squares(curve, order, count):
    """Sweeps and jumps show a row the tail of a bell alone, and then its peak."""
    design, data, rng = curve.design, curve.design.formats.data, np.random.default_rng(1)
    rows = np.arange(count)
    rows = (
        ORDERS[order](count) if order in ORDERS else rng.permutation(rows.reshape(20, -1)).ravel()
    )
    x = np.linspace(-0.9, 0.9, count)[rows, None]
    samples = design.sample.zeros(count)
    samples["x"], samples["learn"] = data.encode(x), 1
    samples["target"] = data.encode(0.5 * np.cos(4 * x) + rng.normal(0, 0.01, x.shape))
    curve.reset(Preset())
    curve.process(samples)
    assert curve.counters()["weight_saturations"] == 0

    features = float_features(design, samples["x"]).toarray()
    _, weights = rls(features, data.decode(samples["target"]), FLOOR, row_weights=0.5)
    samples["learn"] = 0
    on_chip = data.decode(curve.process(samples)["prediction"])
    read_out = features @ design.rule.weights(design, curve.read_weights()).T
    for values in on_chip, read_out:
        assert np.sqrt(np.mean((values - features @ weights.T) ** 2)) < 1e-3


def test_correlated_input_gives_the_taps_within_128_samples(fir):
    assert early_tap_error(fir) < -30


@pytest.mark.parametrize("name", POOR_INPUTS)
@pytest.mark.parametrize("count", sweep([3000, 100_000], quick=[3000]))
def test_a_poor_input_does_not_wind_it_up(fir, name, count):
    assert tap_error_after(fir, POOR_INPUTS[name](count)) < -20


def test_loaded_weights_come_back_and_predict(fir):
    design, data = fir.design, fir.design.formats.data
    weights = np.random.default_rng(0).uniform(-0.5, 0.5, (1, 16))
    fir.reset(Preset(weights=design.rule.words(design, weights)))
    assert np.allclose(design.rule.weights(design, fir.read_weights()), weights, atol=2**-13)
    impulse = design.sample.zeros(16)
    impulse["x"][0] = data.encode(0.5)
    assert np.allclose(data.decode(fir.process(impulse)["prediction"]).T, weights / 2, atol=2**-13)


@pytest.mark.parametrize("name", ["fir-16", "gaussian-1d"])
def test_a_shipped_design_is_its_namesake_and_folds_to_one_multiplier(name):
    design = Design.load(f"{name}-rls")
    assert design == replace(Design.load(name).with_rule(Rls()), fold=design.fold)
    assert fold_to(design, 1).schedule.multipliers == 1


def test_a_chain_takes_five_clocks_a_sample():
    fastest, *others = foldings(by_rls(FIR, fold=2))
    assert fastest.schedule.clocks_per_sample == 5 < others[0].schedule.clocks_per_sample


@pytest.mark.parametrize(
    ("basis", "settings", "reason"),
    [
        ({"kind": "network"}, {}, "backpropagation can"),
        ({"kind": "gaussian", "inputs": 2}, {}, "Gaussian array of one input"),
        ({"kind": "sigmoid", "units": 64}, {}, "up to 64 fixed features"),
        ({"kind": "gaussian"}, {"channels": 2}, "cannot have channels"),
        ({"kind": "gaussian", "size": 4096}, {}, "with fold = 32, rows take turns"),
        (FIR, {"lookahead": 2}, "cannot have lookahead"),
        (FIR, {"weight_width": 24}, "an energy takes a weight's word"),
    ],
)
def test_what_it_cannot_do_is_refused(basis, settings, reason):
    with pytest.raises(InputError, match=reason):
        Design.from_dict({"basis": basis, "rule": "rls"} | settings)
