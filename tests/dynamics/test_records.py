"""Records as they really come: with bad rows, in several experiments, and with time in any unit."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import bellwork
from bellwork.cli import main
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
        assert model.response(np.zeros(1)).item().real == pytest.approx(2, rel=0.05)
        assert model.time_constant_rows == pytest.approx(20, rel=0.08)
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
