"""Curves as they really come. Each kind of trouble is a property, tried on seeded draws."""

import json
from dataclasses import replace

import numpy as np
import pytest
from benchmarks import curves
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from sweeps import sweep

import bellwork
from bellwork.cli import main
from bellwork.models.rows import rms
from bellwork_hdl.design import Design

GRID = np.linspace(0, 1, 4001)
SEEDS = st.integers(0, 2**32)
FEW = settings(max_examples=3)
# They choose alike, and a solve is much quicker.
methods = pytest.mark.parametrize(
    "method", [pytest.param(bellwork.fit, marks=pytest.mark.slow), bellwork.solve]
)


def sine(x):
    return np.sin(2 * np.pi * x)


def error(result, truth, at=GRID):
    return bellwork.predict(result.model, at) - truth(at)


def codes(result, values):
    return values / result.model.outputs[0].scale.per_code


def thermistor(seed):
    """A table's ohms and degrees, and the true curve."""
    rng, celsius = np.random.default_rng(seed), np.arange(-40, 151, 5.0)
    at_25, beta = 10 ** rng.uniform(2, 6), rng.uniform(3000, 4200)
    ohms = at_25 * np.exp(beta * (1 / (celsius + 273.15) - 1 / 298.15))
    return ohms, celsius, lambda ohms: 1 / (np.log(ohms / at_25) / beta + 1 / 298.15) - 273.15


@methods
@FEW
@given(seed=SEEDS)
def test_an_input_that_spans_decades_is_warped(method, tmp_path_factory, seed):
    tmp_path = tmp_path_factory.mktemp("warp")
    ohms, celsius, truth = thermistor(seed)
    result, at = method(ohms, celsius), np.geomspace(ohms.min(), ohms.max(), 1000)
    assert abs(error(result, truth, at)).max() < 0.1
    result.model.save(tmp_path / "model.json")
    assert (np.diff(bellwork.predict(tmp_path / "model.json", at)) < 0).all()
    slopes = bellwork.predict(result.model, at[50:-50], order=1)
    assert slopes == pytest.approx(np.gradient(truth(at), at)[50:-50], rel=0.02)


@pytest.mark.parametrize("side", [-1, 1])
def test_rows_may_crowd_at_either_end_or_about_zero(side):
    spread = np.geomspace(1e-4, 1, 80)
    assert bellwork.solve(7 + side * spread, np.log(spread)).rmse < 0.01
    both = np.r_[-spread, spread] * 10.0**side
    assert bellwork.solve(both, np.arcsinh(both * 1e3)).rmse < 0.01


def test_track_warps_rows_that_crowd():
    ohms, _, truth = thermistor(0)
    x = np.exp(np.random.default_rng(0).uniform(*np.log(ohms[[-1, 0]]), 4000))
    warped, even = (bellwork.track(x, truth(x), design=name) for name in (None, "gaussian-1d"))
    assert rms(error(warped, truth, ohms[1:-1])) < rms(error(even, truth, ohms[1:-1])) / 5


def test_a_design_that_cannot_warp_says_so():
    ohms, celsius, _ = thermistor(0)
    design = Design.load("gaussian-1d")
    [warning] = bellwork.solve(ohms, celsius, design=design, device="model").warnings()
    assert "warp_width" in warning
    warped = bellwork.solve(ohms, celsius, design=replace(design, warp_width=22), device="model")
    assert warped.rmse < 0.05 and not warped.warnings()
    with pytest.raises(bellwork.InputError, match="is warped"):
        bellwork.diffuse(warped.model, 1)


@methods
@FEW
@given(seed=SEEDS)
def test_a_wide_gap_is_bridged(method, seed):
    rng = np.random.default_rng(seed)
    x, slope = np.r_[np.linspace(0, 0.1, 200), np.linspace(0.9, 1, 200)], rng.uniform(-3, 3)

    def truth(x):
        return 10 + slope * x - 9 * np.exp(-80 * x)

    result = method(x, truth(x) + rng.normal(0, 0.01, len(x)))
    assert result.gaps == [pytest.approx((0.1, 0.9), abs=1e-3)]
    assert abs(error(result, truth)).max() < 0.4


@methods
@FEW
@given(seed=SEEDS, copies=st.integers(2, 5))
def test_repeated_rows_are_no_more_evidence(method, seed, copies):
    rng = np.random.default_rng(seed)
    x = np.r_[0, 1, rng.random(58)]
    y = sine(x) + rng.normal(0, 0.1, 60)
    once, again = (rms(error(method(np.tile(x, n), np.tile(y, n)), sine)) for n in (1, copies))
    assert again == pytest.approx(once, rel=0.1) and again < 0.06


@methods
@FEW
@given(seed=SEEDS, pole=st.floats(0.3, 0.7))
def test_correlated_noise_is_not_taken_for_detail(method, seed, pole):
    x = np.linspace(0, 1, 2000)
    noise = lfilter(
        [(1 - pole**2) ** 0.5], [1, -pole], np.random.default_rng(seed).normal(size=2000)
    )
    assert rms(error(method(x, sine(x) + 0.1 * noise), sine)) < 0.025


@FEW
@given(SEEDS, st.floats(0, 20))
def test_a_season_is_not_taken_for_noise(seed, trend):
    x = np.linspace(0, 1, 240)

    def truth(x):
        return trend * x + sine(20 * x)

    y = truth(x) + np.random.default_rng(seed).normal(0, 0.5, len(x))
    assert rms(error(bellwork.solve(x, y), truth)) < 0.35


@methods
@FEW
@given(rows=st.integers(500, 2000), slope=st.sampled_from([1, -40, 1e-6]))
def test_a_line_comes_out_straight(method, rows, slope):
    x = np.linspace(0, 1, rows)
    result = method(x, slope * x)
    misses = codes(result, error(result, lambda x: slope * x))
    assert max(abs(misses).max(), abs(np.diff(misses)).max()) <= 4


def step_and_decay(seed):
    rng = np.random.default_rng(seed)
    x, middle = np.r_[0, 1, rng.random(298)], rng.uniform(0.3, 0.7)

    def truth(x):
        return np.c_[np.tanh(30 * (x - middle)), np.exp(-9 * x)]

    return x, truth(x) + rng.normal(0, 0.05, (300, 2)), truth


def setback(fit):
    per_code = np.array([column.scale.per_code for column in fit.model.outputs])
    rising = bellwork.predict(fit.model, GRID) / per_code * [1, -1]
    return (np.maximum.accumulate(rising) - rising).max()


@pytest.mark.slow
@FEW
@given(SEEDS)
def test_a_monotone_curve_never_turns_back(seed):
    x, y, _ = step_and_decay(seed)
    assert setback(bellwork.fit(x, y, monotone=True)) <= 5


@pytest.mark.parametrize("seed", sweep(range(3), quick=[0]))
def test_a_monotone_curve_keeps_to_its_rows(seed):
    x, y, truth = step_and_decay(seed)
    free, held = (bellwork.fit(x, y, monotone=monotone) for monotone in (False, True))
    assert setback(held) <= 5 and setback(free) > 100
    assert rms(error(held, truth)) < 1.2 * rms(error(free, truth))


@pytest.mark.parametrize(
    ("x", "options", "cause"),
    [
        (np.c_[GRID, GRID**2], {}, "one input"),
        (GRID, {"rule": "rls"}, "nlms"),
        (GRID, {"basis": "network"}, "fixed units"),
        (GRID, {"early_stop": 0.2}, "not both"),
    ],
)
def test_what_cannot_be_monotone_is_refused(x, options, cause):
    with pytest.raises(bellwork.InputError, match=cause):
        bellwork.fit(x, GRID, monotone=True, **options)


@settings(max_examples=2)
@given(SEEDS)
def test_the_held_out_error_and_the_band_are_true(seed):
    rng = np.random.default_rng(seed)
    x = np.r_[0, 1, rng.random(398)]
    noise = rng.normal(0, 0.1, 400)
    fit = bellwork.fit(x, sine(x) + noise)
    assert fit.rmse < fit.held_out_rmse < 1.08 * rms(noise)
    deviations = fit.deviations({"x": GRID})[:, 0]
    assert np.mean(abs(error(fit, sine)) < 1.96 * deviations) > 0.8
    assert deviations.mean() < 0.025


def test_the_commands_show_the_warp_the_band_and_the_errors(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ohms, celsius, _ = thermistor(0)
    bellwork.tables.write_csv("table.csv", ["ohms", "celsius"], ohms, celsius)
    command = "fit table.csv --x ohms --y celsius --monotone -o m.json --report m.html"
    assert main(command.split()) == 0
    summary = capsys.readouterr().out
    assert "ohms is warped" in summary and "held-out rows" in summary
    assert "95% confidence band" in (tmp_path / "m.html").read_text()

    rows = [f"{ohms[3]},{celsius[3] + 2}", f"{ohms[4]},", f"{ohms[5]},lost"]
    for header, rmse in ("ohms,celsius", pytest.approx(2, abs=0.05)), ("ohms,other", None):
        (tmp_path / "new.csv").write_text("\n".join([header, *rows]))
        assert main(["predict", "m.json", "new.csv", "-o", "out.csv", "--json"]) == 0
        facts = json.loads(capsys.readouterr().out)
        assert (facts["rows"], facts.get("rmse")) == (3, rmse)


@pytest.mark.parametrize("degree", [1, 2, 4, 6])
def test_a_polynomial_gets_its_own_degree(degree):
    rng = np.random.default_rng(degree)
    x = rng.uniform(-1, 1, 300)
    y = np.polynomial.Legendre.basis(degree)(x) + rng.normal(0, 0.01, len(x))
    assert bellwork.solve(x, y, basis="bernstein", device="model").model.size == degree + 1


def test_thurber_is_held_out_as_well_as_by_a_spline(data_dir):
    y, x = curves.columns(data_dir, "nist/Thurber.dat", "@1", "@2")
    assert curves.by_row_number(curves.bellwork_smoother(), x, y) <= 17


@pytest.mark.slow
def test_varied_curves_are_fitted_as_well_as_by_a_spline():
    ratios = [curves.over_spline(seed, curves.bellwork_smoother()) for seed in range(50)]
    assert np.median(ratios) <= 1 and max(ratios) <= 1.5


@methods
@pytest.mark.parametrize("points", [2, 3, 5])
@pytest.mark.parametrize("repeats", [1, 20])
def test_a_few_calibration_points_are_met(method, points, repeats):
    x = np.linspace(0, 1, points).repeat(repeats)
    result = method(x, x**2)
    assert result.rmse < 1e-3 and not result.gaps


def test_a_few_points_are_met_by_any_basis():
    assert bellwork.solve([0, 1, 2], [1, 3, 5], basis="sigmoid", device="model").rmse < 2e-3
    x = np.indices((3, 3)).reshape(2, -1).T
    assert bellwork.solve(x, (x**2).sum(axis=1), basis="bernstein", device="model").rmse < 2e-3


def test_an_input_may_stay_at_an_end_of_its_range():
    y = np.random.default_rng(0).normal(size=20)
    assert bellwork.solve(0 * y, y, ranges={"x": (0, 2)}).rmse == pytest.approx(y.std(), rel=0.01)
