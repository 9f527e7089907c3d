"""Weights without iteration, loaded into the model of a core."""

import json

import numpy as np
import pytest

import bellwork
from bellwork.cli import main
from bellwork_sim.reference.arrays import bernstein

X = np.linspace(10, 20, 281)
SINE = 3 + np.sin(2 * np.pi * (X - 10) / 10)


def solve(x, y, **options):
    return bellwork.solve(x, y, device="model", **options)


def values(model, x):
    return bellwork.predict(model, x, device="model").ravel()


def surface():
    x = np.stack(np.meshgrid(X[::10], X[::10]), axis=-1).reshape(-1, 2)
    return x, np.sin(x[:, 0] / 2) + (x[:, 1] / 10) ** 2


@pytest.mark.parametrize("basis", ["gaussian", "bernstein", "sigmoid", "uneven"])
def test_the_direct_solve_fits_every_linear_basis(basis):
    solved = solve(X, SINE, basis=basis)
    assert solved.rmse < (2e-3 if basis == "sigmoid" else 1e-3)  # No sigmoid lies past the ends.
    assert solved.model.solved_on_host == "direct solve"


def test_the_direct_solve_does_not_follow_noise():
    noisy = SINE + np.random.default_rng(0).normal(0, 0.15, len(X))
    chosen, forced = solve(X, noisy), solve(X, noisy, size=64, tikhonov=1e-6)
    assert np.std(values(chosen.model, X) - SINE) < 0.6 * np.std(values(forced.model, X) - SINE)


def test_the_bernstein_operator_takes_the_values_as_weights():
    model = solve(X, SINE, method="bernstein").model
    assert values(model, X) == pytest.approx(bernstein(X / 10 - 1, 7) @ SINE[::40], abs=5e-4)


def test_the_bernstein_operator_keeps_a_plane():
    x, _ = surface()
    assert solve(x, x @ [1, -3], method="bernstein", size=3).rmse < 3e-3


def test_reversed_diffusion_reproduces_a_curve_and_a_surface():
    assert solve(X, SINE + X, method="diffusion").rmse < 1e-3
    assert solve(*surface(), method="diffusion", size=15).rmse < 5e-3


@pytest.mark.parametrize("width", [0, 0.1, 1.5])
def test_forward_diffusion_damps_a_sine_as_the_heat_equation_does(width):
    smoothed = bellwork.diffuse(solve(X, SINE + X).model, width)
    decay = np.exp(-((2 * np.pi / 10 * width) ** 2) / 2)
    assert values(smoothed, X) == pytest.approx(3 + X + decay * (SINE - 3), abs=3e-3)


def test_each_input_diffuses_by_its_own_width():
    x, _ = surface()
    waves = np.sin(2 * np.pi * (x - 10) / 10)
    model = solve(x, waves.sum(axis=1), method="diffusion", size=15).model
    expected = waves @ [1, np.exp(-((2 * np.pi / 10 * 2) ** 2) / 2)]
    assert values(bellwork.diffuse(model, [0, 2]), x) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"basis": "network"}, "not linear"),
        ({"method": "diffusion", "basis": "bernstein"}, "even grid of Gaussians"),
        ({"method": "bernstein", "basis": "gaussian"}, "needs the bernstein basis"),
        ({"method": "bernstein", "tikhonov": 1}, "takes no tikhonov"),
        ({"tikhonov": -1}, "tikhonov"),
        ({"method": "magic"}, "not one of"),
    ],
)
def test_what_cannot_be_solved_is_refused(options, reason):
    with pytest.raises(bellwork.InputError, match=reason):
        solve(X, SINE, **options)


def test_weights_that_would_not_fit_are_refused_or_held_back():
    x, zigzag = np.arange(64.0), (-1.0) ** np.arange(64)
    with pytest.raises(bellwork.InputError, match="larger tikhonov"):
        solve(x, zigzag, method="diffusion", tikhonov=1e-12)
    assert solve(x, zigzag, method="diffusion").tikhonov > 1e-6


def test_inputs_that_span_no_grid_are_refused():
    with pytest.raises(bellwork.InputError, match="move together"):
        solve(np.column_stack([X, 2 * X]), SINE, method="bernstein")


def test_the_commands_and_their_files_say_where_the_weights_came_from(tmp_path, capsys):
    data, model = tmp_path / "sine.csv", str(tmp_path / "sine.json")
    np.savetxt(data, np.column_stack([X, SINE]), delimiter=",", header="x,y", comments="")
    assert main(["solve", str(data), "--x", "x", "--y", "y", "--device", "model", "-o", model]) == 0
    assert "on the host" in capsys.readouterr().out
    assert bellwork.load_model(model).solved_on_host == "direct solve"
    assert main(["diffuse", model, "--width", "1", "-o", model, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["solved_on_host"] == "forward diffusion"
    assert main(["diffuse", model, "--width", "-1", "-o", model]) == 2


def test_the_sums_of_a_solved_surface_are_not_clipped():
    rng = np.random.default_rng(0)
    x = rng.random((500, 3))
    assert solve(x, np.sin(3 * x.sum(axis=1)) * (1 + x[:, 0]), size=4).saturation.total == 0
