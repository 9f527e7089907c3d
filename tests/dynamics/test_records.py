"""Records as they really come: with bad rows, in several experiments, and with time in any unit."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import bellwork
from bellwork.cli import main
from bellwork.estimate.plants.from_outputs import OutputForm
from bellwork.estimate.plants.recording import Clock, Recording
from bellwork.estimate.plants.tracking import conditioned_for_tracking
from bellwork.estimate.screening import Screened
from bellwork.models.timing import seconds_in, timeline
from bellwork.tables import write_csv

POLE = np.exp(-1 / 20)
LAGS = ("--input-lags", "2", "--output-lags", "1", "--dead-time", "0")


def record(seed, rows=1000):
    """Of a plant with a gain of 2 and a time constant of 20 rows, from any state."""
    rng = np.random.default_rng(seed)
    u = rng.uniform(-1, 1, rows // 40).repeat(40)
    y, _ = lfilter([0, 2 * (1 - POLE)], [1, -POLE], u, zi=rng.uniform(-3, 3, 1))
    return u, y + rng.normal(0, 0.02, rows)


@pytest.fixture
def identify(tmp_path, capsys):
    def run(*files, options=("--time", "time")):
        words = ["identify", *files, "--input", "u", "--output", "y", *LAGS, *options, "--json"]
        assert main([*map(str, words), "-o", str(tmp_path / "model.json")]) == 0
        facts, model = (
            json.loads(capsys.readouterr().out),
            bellwork.load_model(tmp_path / "model.json"),
        )
        assert_found(model)
        return facts

    return run


def test_bad_rows_are_left_out_and_named(identify, tmp_path):
    u, y = record(0, 2000)
    y[700:1000], y[[333, 1500]], y[1200], u[50] = y[700], np.nan, 30, np.nan
    write_csv(data := tmp_path / "data.csv", ["time", "u", "y"], np.arange(2000), u, y)
    facts = identify(data)
    named = {"empty": [50, 333, 1500], "wild": [1200], "stuck": [*range(701, 1000)]}
    assert (facts["left_out"], facts["left_out_rows"], facts["saturated"]) == (303, named, 0)
    tracked = bellwork.track(
        {"u": u, "y": y, "time": np.arange(2000)}, start=tmp_path / "model.json"
    )
    assert np.flatnonzero(np.isnan(tracked.error)).tolist() == named["empty"]


@pytest.mark.parametrize("row", [0, 77, 999])
def test_an_empty_stamp_costs_only_its_row(identify, tmp_path, row):
    time = 1.7e12 + np.arange(1000)
    time[row] = np.nan
    write_csv(data := tmp_path / "data.csv", ["time", "u", "y"], time, *record(0))
    facts = identify(data)
    assert facts["left_out_rows"]["empty"] == [row] and facts["experiments"] == 1
    assert facts["dt"] == pytest.approx(1e-3)


@pytest.mark.parametrize("form", ["one file", "stepped runs", "many files"])
def test_several_experiments(identify, tmp_path, form):
    files = [tmp_path / f"run{n}.csv" for n in range(5)]
    for seed, file in enumerate(files):
        write_csv(file, ["time", "u", "y"], np.arange(200), *record(seed, 200))
    if form != "many files":
        runs = [file.read_text().partition("\n")[2] for file in files]
        step = "Step Information: R=1K (Step: 1/5)\n" * (form == "stepped runs")
        files[0].write_text("time,u,y\n" + "".join(step + run for run in runs))
    options = ("--dt", "1") if form == "many files" else ("--time", "time")
    facts = identify(*files[: 5 if form == "many files" else 1], options=options)
    assert (facts["experiments"], facts["rows"], facts["dt"]) == (5, 1000, 1)


@pytest.mark.parametrize(
    ("heading", "stamp", "dt"),
    [
        ("time (us),u,y", lambda row: 1000 * row, 1e-3),
        ("time,u,y\n(ms),(V),(V)", lambda row: row, 1e-3),
        ("time,u,y", lambda row: f"{0.0008 * row:.3f}", 8e-4),
        ("time,u,y", lambda row: 1_700_000_000_000_000_001 + 100 * row, 1e-7),
    ],
    ids=["in the name", "in a line", "rounded", "nanoseconds since 1970"],
)
def test_time_is_read_in_its_own_unit(identify, tmp_path, heading, stamp, dt):
    rows = (f"{stamp(row)},{u},{y}" for row, (u, y) in enumerate(zip(*record(0), strict=True)))
    (data := tmp_path / "data.csv").write_text("\n".join([heading, *rows]))
    assert identify(data)["dt"] == pytest.approx(dt, rel=1e-4)
    model, out = str(tmp_path / "model.json"), str(tmp_path / "out.csv")
    assert main(["track", str(data), "--from", model, "-o", out]) == 0


@pytest.mark.parametrize(
    ("name", "seconds"),
    [("t_ms", 1e-3), ("Time [µs]", 1e-6), ("minutes", 60), ("items", 1), ("time", 1), ("", 1)],
)
def test_units_in_names(name, seconds):
    assert seconds_in(name) == seconds


@given(st.floats(0.2, 9.9).filter(lambda step: 0.05 < step % 1 < 0.95), st.floats(0, 1000))
def test_rounded_stamps_give_the_true_step(step, start):
    line = timeline(np.round(start + step * np.arange(500)), "t", 0, np.zeros(499, bool))
    assert line.dt == pytest.approx(step, rel=2e-3) and not line.gaps.any()


@given(st.integers(0, 2**32))
def test_rows_that_are_lost_are_gaps_and_not_rounding(seed):
    kept = np.flatnonzero(np.random.default_rng(seed).random(500) > 0.05)
    line = timeline(1.0 * kept, "t", 0, np.zeros(len(kept) - 1, bool))
    assert line.dt == 1 and np.array_equal(line.gaps, np.diff(kept) > 1)


SEEDS = st.integers(0, 2**32)
FEW = settings(max_examples=10)


def posed(u, y):
    """The plant that the structure's least squares gives, and the record's warnings."""
    screened = Screened.unseen({"u": u, "y": y})
    record = Recording.of(screened, Clock(None, None), (), {})
    problem = OutputForm(["u"], ["y"]).pose(record, None, lambda _: None)
    weights = problem.least_squares()
    return conditioned_for_tracking(problem, weights).with_weights(weights), problem.record


def assert_found(plant):
    assert plant.response(np.zeros(1)).item().real == pytest.approx(2, rel=0.05)
    assert plant.time_constant_rows == pytest.approx(20, rel=0.08)


@FEW
@given(SEEDS, st.sampled_from([0, -1, 3, 20]), st.sampled_from([np.positive, np.square, np.expm1]))
def test_a_drift_is_taken_out_and_named(seed, size, shape):
    (u, y), drift = record(seed, 2000), size * shape(np.linspace(0, 1, 2000))
    plant, prepared = posed(u, y + drift)
    assert_found(plant)
    assert prepared.drifts == ({"y": pytest.approx(np.ptp(drift), rel=0.1)} if size else {})


@FEW
@given(SEEDS)
def test_an_integrator_is_no_drift(seed):
    u, y = record(seed, 2000)
    assert not posed(u, y + np.cumsum(u + 0.2) / 100)[1].drifts


@settings(max_examples=4)
@given(SEEDS, st.integers(0, 900))
def test_a_long_dead_time_is_found(seed, rows):
    u, y = record(seed, 6000)
    plant, _ = posed(u[rows:], y[: 6000 - rows])
    assert_found(plant)
    assert abs(plant.lags["u"][0] - rows) <= 3


def in_a_loop(rng, pole, set_points, upset):
    """y[t] = pole y[t-1] + 0.1 u[t-1], under proportional and integral control."""
    y, integral, rows = 0.0, 0.0, []
    for wanted in set_points:
        integral += 0.2 * (wanted - y)
        rows.append([integral + 3 * (wanted - y), y])
        y = pole * y + 0.1 * rows[-1][0] + rng.normal(0, upset)
    return np.transpose(rows)


@FEW
@given(SEEDS, st.floats(1.02, 1.15))
def test_an_unstable_plant_in_a_loop_is_found(seed, pole):
    rng = np.random.default_rng(seed)
    plant, prepared = posed(*in_a_loop(rng, pole, rng.uniform(-1, 1, 50).repeat(40), 0.002))
    assert abs(plant.poles).max() == pytest.approx(pole, abs=0.005)
    assert "loop was closed" in prepared.warnings[0]


@FEW
@given(SEEDS, st.floats(0.5, 1.1))
def test_a_loop_at_a_fixed_set_point_is_refused(seed, pole):
    with pytest.raises(bellwork.InputError, match="feedback at a fixed set point"):
        posed(*in_a_loop(np.random.default_rng(seed), pole, np.zeros(2000), 0.02))


def test_a_high_pass_plant_is_no_controller():
    u = np.random.default_rng(0).normal(size=2000)
    plant, _ = posed(u, lfilter([1, -1], [1, -0.9], u))
    assert abs(plant.poles).max() == pytest.approx(0.9, abs=0.005)
