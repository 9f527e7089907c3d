"""Empty, wild and stuck rows are left out, counted and named, and true features are not."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import bellwork
from bellwork.cli import main
from bellwork.estimate.screening import screen_map, screen_plant
from bellwork.estimate.screening.columns import far_values
from bellwork.tables import write_csv

SEEDS = st.integers(0, 2**32)
FEW = settings(max_examples=25)
SHAPES = {
    "a sine": lambda x: np.sin(9 * x),
    "a step": lambda x: 1.0 * (x > 0.4),
    "saturation": lambda x: np.minimum(3 * x, 2),
    "a narrow peak": lambda x: np.exp(-(((x - 0.5) / 0.008) ** 2)),
    "a pole": lambda x: 1 / (x + 0.01),
    "a cusp": lambda x: abs(x - 0.3) ** 0.5,
}


def of_map(x, y, **options):
    return screen_map({"x": x, "y": y}, ["x"], ["y"], None, **options).left_out


def of_plant(u, y):
    return screen_plant({"u": u, "y": y}, ["u"], ["y"], None).left_out


def curve(rng, rows=400, shape="a sine", noise=0.01):
    x = np.linspace(0, 1, rows)
    return x, SHAPES[shape](x) + rng.normal(0, noise, rows)


def plant(rng, numerator=(0, 0.1), noise=0.02, hold=40):
    u = rng.uniform(-1, 1, 1200 // hold).repeat(hold)
    return u, lfilter(numerator, [1, -0.95], u) + rng.normal(0, noise, len(u))


@FEW
@given(SEEDS, st.sampled_from([*SHAPES]), st.sampled_from([0, 0.001, 0.03]), st.booleans())
def test_a_clean_curve_loses_no_row(seed, shape, noise, uneven):
    rng = np.random.default_rng(seed)
    x, y = curve(rng, 400, shape, noise * (1 + 9 * uneven * np.linspace(0, 1, 400)))
    assert of_map(x, y).count == 0


@FEW
@given(SEEDS, st.sampled_from([(0, 0.1), (1, -1), (0,) * 30 + (0.1,)]), st.sampled_from([0, 0.02]))
def test_a_clean_plant_loses_no_row(seed, numerator, noise):
    rng = np.random.default_rng(seed)
    assert of_plant(*plant(rng, numerator, noise, rng.choice([1, 40, 300]))).count == 0


@FEW
@given(SEEDS, st.sampled_from([-9999, 65535, 9.9e37]), st.integers(1, 60), st.sampled_from([0, 1]))
def test_sentinels_are_found(seed, sentinel, count, column):
    rng = np.random.default_rng(seed)
    data, rows = curve(rng), np.sort(rng.choice(400, count, replace=False))
    data[column][rows] = sentinel
    assert of_map(*data).wild.tolist() == rows.tolist()


@FEW
@given(SEEDS, st.floats(0.3, 20), st.booleans())
def test_outliers_are_found_in_any_order(seed, size, shuffled):
    rng = np.random.default_rng(seed)
    (x, y), rows = curve(rng), rng.choice(np.arange(5, 395, 5), 4, replace=False)
    y[rows] += size * rng.choice([-1, 1], 4)
    order = rng.permutation(400) if shuffled else np.arange(400)
    assert sorted(order[of_map(x[order], y[order]).wild]) == sorted(rows)


@FEW
@given(SEEDS, st.floats(1, 50), st.integers(5, 1190))
def test_a_glitch_is_found(seed, size, row):
    u, y = plant(np.random.default_rng(seed))
    y[row] += size
    assert of_plant(u, y).wild.tolist() == [row]


@FEW
@given(SEEDS, st.integers(30, 800), st.integers(12, 280))
def test_a_stuck_sensor_is_found(seed, start, length):
    u, y = plant(np.random.default_rng(seed), noise=0.05)
    y[start : start + length] = np.clip(y[start], *np.quantile(y, [0.01, 0.99]))
    assert of_plant(u, y).stuck.tolist() == [*range(start + 1, start + length)]


@FEW
@given(SEEDS)
def test_a_sensor_that_saturates_or_rests_on_a_code_is_not_stuck(seed):
    u, y = plant(np.random.default_rng(seed), hold=100)
    assert of_plant(u, y.clip(-0.5, 0.5)).count == of_plant(u, y.round(1)).count == 0


def test_too_many_bad_rows_are_refused():
    x, y = curve(np.random.default_rng(0))
    y[::3] = -9999
    with pytest.raises(bellwork.InputError, match=r"too many .* 134 wild rows: 0, 3, .*keep_all"):
        of_map(x, y)
    assert of_map(x, y, keep_all=True).count == 0


@pytest.mark.parametrize("command", ["fit", "solve", "track"])
def test_commands_give_the_result_of_the_good_rows(command, tmp_path, capsys):
    x, y = curve(np.random.default_rng(0), 200)
    bad, spoilt = [7, 50, 120, 121], y.copy()
    spoilt[bad] = -9999, 3, np.nan, np.nan

    def run(x, y, *options):
        write_csv(data := tmp_path / "data.csv", ["x", "y"], x, y)
        data.write_text(data.read_text().replace("nan", ""))
        saved, out = tmp_path / "model.json", tmp_path / "out.csv"
        outputs = ["-o", out, "--save", saved] if command == "track" else ["-o", saved]
        words = [command, data, "--x", "x", "--y", "y", *outputs, "--json", *options]
        assert main([*map(str, words)]) == 0
        printed = capsys.readouterr()
        return json.loads(printed.out), printed.err, bellwork.load_model(saved).preset.weights

    *_, clean = run(np.delete(x, bad), np.delete(y, bad))
    facts, said, weights = run(x, spoilt, "--report", tmp_path / "report.html")
    assert (facts["rows"], facts["left_out"], facts["saturated"]) == (200, 4, 0)
    assert "2 wild rows: 7, 50" in said and "2 empty rows: 120 to 121" in said
    assert np.array_equal(weights, clean)


def test_a_tracked_row_with_an_empty_cell_keeps_its_place():
    x, y = curve(np.random.default_rng(0), 50)
    x[10] = y[20] = np.nan
    start = bellwork.blank_map({"x": (0, 1)}, {"y": (-1, 1)})
    tracked = bellwork.track(x, y, start=start, device="model")
    assert np.flatnonzero(np.isnan(tracked.prediction)).tolist() == [10]
    assert np.flatnonzero(np.isnan(tracked.error)).tolist() == [10, 20]
    assert tracked.left_out.empty.tolist() == [10, 20] and tracked.rmse < 1


@pytest.mark.parametrize(
    "values",
    [
        np.logspace(-6, 6, 25),
        np.exp(-(np.linspace(-30, 30, 61) ** 2) / 2),
        np.r_[np.zeros(500), 1],
        np.random.default_rng(0).normal(np.arange(520) >= 500, 1e-4),
        np.random.default_rng(0).standard_t(3, 10_000),
    ],
    ids=["decades", "peak", "impulse", "pulse", "heavy tails"],
)
def test_real_extremes_are_not_called_wild(values):
    assert not far_values(values, 50).any()


@pytest.mark.parametrize("wild", [[-9999], [9.9e37], [1e4, 1e9], [-1e6, 1e3], [65535] * 3])
def test_wild_values_are_found(wild):
    assert far_values(np.r_[np.linspace(0, 1, 400), wild], 50).tolist() == [0] * 400 + [1] * len(
        wild
    )
