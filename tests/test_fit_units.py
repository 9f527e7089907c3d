"""Fitting and tracking with the network and with fixed units."""

import numpy as np
import pytest

import bellwork
from bellwork.cli import main
from bellwork.models.rows import rms
from bellwork_hdl.bases.spread import along_a_line, in_clusters
from bellwork_sim.reference.bishop import minimise
from bellwork_sim.reference.hidden_layer import from_core

X = np.linspace(0, 2, 40)
NOISY = np.sin(np.pi * X) + np.random.default_rng(0).normal(0, 0.15, len(X))


def test_the_virtual_board_finds_the_minimum_of_bishops_error(tmp_path):
    """A quasi-Newton search in floating point, from where the core stopped, gains little."""
    data, file, smooth = tmp_path / "sine.csv", tmp_path / "sine.json", 1e-4
    np.savetxt(data, np.column_stack([X, NOISY]), delimiter=",", header="x,y", comments="")
    options = f"--basis network --size 8 --smooth {smooth} --smooth-at data --passes 600"
    assert main(["fit", str(data), "--x", "x", "--y", "y", *options.split(), "-o", str(file)]) == 0

    model = bellwork.load_model(file)
    start = model.design.basis.blank(model.design, 8).weights
    assert (model.preset.weights[1:, :8] != start[1:, :8]).all()
    network = from_core(model.design, model.preset.weights, 8)
    x, y = X - 1, model.outputs[0].scale.exact(NOISY) / 2**15
    best = minimise(network, x, y, smoothing=16 * smooth, iterations=40)
    assert network.error(x, y, 16 * smooth)[0] < 1.05 * best.error(x, y, 16 * smooth)[0]

    scale = model.outputs[0].scale.per_code * 2**15
    for order, exact in enumerate(network.forward(x)[1:], start=1):
        found, wanted = bellwork.predict(model, X, order=order), exact[0, :, -1] * scale
        assert found == pytest.approx(wanted, abs=0.02 * np.abs(wanted).max())


@pytest.mark.parametrize("smooth", ["auto", 1e6])
def test_a_network_is_stable_for_any_smoothing(smooth):
    fitted = bellwork.fit(X, NOISY, basis="network", size=8, smooth=smooth, passes=300)
    found = bellwork.predict(fitted.model, X)
    line = np.polyval(np.polyfit(X, NOISY, 1), X)
    assert rms(found - (np.sin(np.pi * X) if smooth == "auto" else line)) < 0.08
    assert fitted.saturation.total == 0


def test_a_network_fresh_from_reset_has_hidden_units_that_learn():
    design = bellwork.Design.load("sigmoid-network")
    x = np.random.default_rng(0).uniform(-1, 1, (3000, 2))
    samples = design.sample.zeros(len(x))
    samples["x"], samples["learn"] = design.formats.data.encode(x), 1
    samples["target"][:, 0] = design.formats.data.encode(0.5 * x[:, 0] * x[:, 1])
    with bellwork.open_device("model", design) as core:
        errors = samples["target"] - core.process(samples)["prediction"]
    assert rms(errors[-300:]) < 0.3 * np.std(samples["target"])


@pytest.mark.parametrize("basis", ["sigmoid", "uneven"])
def test_fixed_units_reach_the_penalised_minimum(basis):
    options = {"basis": basis, "size": 10, "smooth": 1e-4, "passes": 100, "device": "model"}
    fitted = bellwork.fit(X, NOISY, **options)
    found = bellwork.predict(fitted.model, X, device="model")
    assert rms(found - fitted.exact({"x": X})[:, 0]) < 0.01

    # At the minimum, the error's pull on the map as a whole balances that of its curvature.
    fine = np.linspace(0, 2, 200)
    value, slope, bend = (
        bellwork.predict(fitted.model, fine, order=order, device="model") for order in range(3)
    )
    assert np.mean((NOISY - found) * found) == pytest.approx(
        1e-4 * np.mean((4 * bend) ** 2), rel=0.2
    )
    assert slope[1:-1] == pytest.approx(np.gradient(value, fine)[1:-1], abs=0.05)


@pytest.mark.parametrize("basis", ["network", "sigmoid", "uneven"])
def test_track_learns_a_curve(basis):
    x = np.random.default_rng(0).uniform(0, 2, 1500)
    y = np.sin(np.pi * x)
    tracked = bellwork.track(x, y, basis=basis, size=8, step=1, device="model")
    assert rms(tracked.error[-200:]) < 0.1 * np.std(y)


def test_uneven_centres_resolve_what_an_even_grid_cannot():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(1500) < 0.2, rng.uniform(0, 1, 1500), rng.normal(0.3, 0.05, 1500))
    y = np.exp(-(((x - 0.3) / 0.03) ** 2))
    options = {"size": 16, "step": 1, "device": "model"}
    even, uneven = (
        bellwork.track(x, y, basis=basis, **options) for basis in ("gaussian", "uneven")
    )
    assert rms(uneven.error[-500:]) < 0.4 * rms(even.error[-500:])


@pytest.mark.parametrize("inputs", [1, 2, 4])
def test_centres_are_placed_even_where_the_data_has_only_two_values(inputs):
    x = np.tile([[-1.0], [1.0]], (20, inputs))
    centres, widths = along_a_line(x[:, 0], 16) if inputs == 1 else in_clusters(x, 16)
    assert len(np.unique(centres, axis=0)) == 16
    assert np.abs(centres).max() < 2 and widths.min() > 1 / 256
