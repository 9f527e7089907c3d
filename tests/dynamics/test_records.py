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
from bellwork.estimate.screening import screen_plant
from bellwork.models.timing import seconds_in, timeline
from bellwork.tables import write_csv

POLE = np.exp(-1 / 20)
LAGS = ("--input-lags", "2", "--output-lags", "1", "--dead-time", "0")
SEEDS = st.integers(0, 2**32)
FEW = settings(max_examples=10)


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


@given(
    st.sampled_from(["t", "time", "Time", "stamp"]),
    st.sampled_from(["{}_{}", "{} ({})", "{} [{}]"]),
    st.sampled_from([("s", 1), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9), ("min", 60)]),
)
def test_a_unit_is_read_however_the_name_gives_it(name, form, unit):
    assert seconds_in(form.format(name, unit[0])) == unit[1]


@given(st.floats(0.2, 9.9).filter(lambda step: 0.05 < step % 1 < 0.95), st.floats(0, 1000))
def test_rounded_stamps_give_the_true_step(step, start):
    line = timeline(np.round(start + step * np.arange(500)), "t", 0, np.zeros(499, bool))
    assert line.dt == pytest.approx(step, rel=2e-3) and not line.gaps.any()


@given(st.integers(0, 2**32))
def test_rows_that_are_lost_are_gaps_and_not_rounding(seed):
    kept = np.flatnonzero(np.random.default_rng(seed).random(500) > 0.05)
    line = timeline(1.0 * kept, "t", 0, np.zeros(len(kept) - 1, bool))
    assert line.dt == 1 and np.array_equal(line.gaps, np.diff(kept) > 1)


def posed(u, y, time=None, **form):
    """The plant that the structure's least squares gives, and the record as it was prepared."""
    columns = {"u": u, "y": y, "time": time}
    rows = {name: values for name, values in columns.items() if values is not None}
    inputs = ["u"] * (u is not None)
    screened = screen_plant(rows, inputs, ["y"], None)
    record = Recording.of(screened, Clock(None if time is None else "time", None), (), {})
    problem = OutputForm(inputs, ["y"], **form).pose(record, None, lambda _: None)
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
@given(SEEDS, st.sampled_from(["empty", "wild", "stuck"]), st.integers(100, 1500))
def test_bad_rows_leave_the_plant(seed, cause, row):
    u, y = record(seed, 2000)
    bad = {"empty": [row, row + 7], "wild": [row], "stuck": [*range(row, row + 300)]}[cause]
    y[bad] = {"empty": np.nan, "wild": y[row] + 3, "stuck": y[row - 1]}[cause]
    plant, prepared = posed(u, y)
    assert_found(plant)
    assert getattr(prepared.left_out, cause).tolist() == bad == bad[: prepared.left_out.count]


@FEW
@given(SEEDS, st.lists(st.integers(5, 15), min_size=3, max_size=6))
def test_a_time_that_restarts_parts_experiments(seed, lengths):
    runs = [(*record([seed, n], 40 * k), np.arange(40.0 * k)) for n, k in enumerate(lengths)]
    plant, prepared = posed(*np.hstack(runs))
    assert_found(plant)
    assert len(prepared.runs) == len(lengths)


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


RESONANCE = -30 + 297.5j


def simulated(seed, kind):
    """Time, input and the two states of a resonance, at a circuit simulator's steps."""
    rng, ticks = np.random.default_rng(seed), np.arange(60_000)
    u = rng.uniform(-1, 1, 20).repeat(3000)
    mode = lfilter([0, 3e-3], [1, -np.exp(RESONANCE * 1e-5)], u)
    steps = {
        "two rates": np.r_[[15] * 80, [25] * 72],
        "double": np.r_[[10] * 100, [20] * 100],
        "growing": np.r_[1, 1, 2, 4, 8, 16, 32, 36, [50] * 58],
    }[kind]
    at = np.r_[0, np.tile(steps, 20).cumsum()[:-1]]
    return 1e-5 * ticks[at], u[at], np.c_[mode.real, mode.imag][at]


@FEW
@given(SEEDS, st.sampled_from(["two rates", "double", "growing"]))
def test_uneven_steps_give_the_true_poles(seed, kind):
    time, u, x = simulated(seed, kind)
    plant, _ = posed(u, x[:, 1], time, input_lags=3, output_lags=2)
    assert abs(np.log(plant.poles[-1]) / plant.dt - RESONANCE) < 3


@pytest.mark.parametrize("seed,kind", [(0, "two rates"), (2, "growing")])
def test_uneven_steps_are_resampled(seed, kind, tmp_path):
    time, u, x = simulated(seed, kind)
    with pytest.warns(bellwork.IdentificationWarning):
        result = bellwork.identify(
            inputs=u, outputs=x[:, 1], time=time, input_lags=3, output_lags=2
        )
    assert "resampled" in result.warnings[0]
    assert abs(np.log(result.model.poles[-1]) / result.model.dt - RESONANCE) < 3

    result.model.save(tmp_path / "model.json")
    time, u, x = simulated(seed + 10, kind)
    rows = {"time": time, "u": u, "y": x[:, 1]}
    whole = bellwork.predict(tmp_path / "model.json", rows)
    assert np.std(whole - x[:, 1]) < 0.01 * x.std()
    run = result.model.predictor(None, 0, 50)
    pieces = np.split(np.arange(len(time)), range(50, len(time)))
    parts = [run({name: values[piece] for name, values in rows.items()})[0] for piece in pieces]
    assert np.std(np.vstack(parts)[:, 0] - whole) < 0.005 * x.std()


def test_a_warm_up_must_span_the_lags():
    time = np.r_[np.geomspace(1e-6, 1e-3, 60), np.tile([0.015] * 50 + [0.025] * 50, 9)].cumsum()
    rows = {"y": np.exp(-0.1 * time) * np.cos(4 * time + 1), "time": time}
    with pytest.warns(bellwork.IdentificationWarning):
        model = bellwork.identify(outputs=rows["y"], time=time).model
    assert np.std(bellwork.predict(model, rows, warmup=110) - rows["y"]) < 0.01
    with pytest.raises(bellwork.InputError, match="larger warmup"):
        bellwork.predict(model, rows)


def test_states_at_uneven_steps_are_learned_and_run():
    time, u, x = simulated(0, "growing")
    model = bellwork.identify(states=x, inputs=u, time=time).model
    assert abs(model.poles[-1] - RESONANCE) < 3
    assert np.std(bellwork.predict(model, np.c_[u, time, x]) - x) < 0.02 * x.std()


def test_uneven_rows_are_not_run_as_even_ones():
    u, y = record(0, 1000)
    model = bellwork.identify(inputs=u, outputs=y, time=np.arange(1000.0)).model
    time = np.tile([0.7] * 100 + [1.3] * 100, 5).cumsum()
    with pytest.raises(bellwork.InputError, match="s apart"):
        bellwork.predict(model, {"u": u, "y": y, "time": time})


@given(st.integers(0, 1000), st.floats(0, 0.3), st.floats(0, 0.2))
def test_late_stamps_and_lost_rows_are_no_change_of_rate(seed, jitter, lost):
    rng = np.random.default_rng(seed)
    time = np.flatnonzero(rng.random(1000) >= lost) + 0.0
    time += rng.uniform(0, jitter, len(time))
    assert not timeline(time, "t", 0, np.zeros(len(time) - 1, bool)).longest_step


def ringing(seed):
    """A pole, its free response, and that with noise."""
    rng = np.random.default_rng(seed)
    pole = np.exp(-rng.uniform(0.001, 0.005) + 1j * rng.uniform(0.05, 0.3))
    y = 3 + (pole ** np.arange(1000)).real
    return pole, y, y + rng.normal(0, 0.002, 1000)


@FEW
@given(SEEDS)
def test_a_ringing_with_no_input_is_found(seed):
    pole, _, measured = ringing(seed)
    assert abs(posed(None, measured)[0].poles - pole).min() < 3e-4


def test_the_commands_take_a_record_with_no_input(tmp_path, capsys):
    (pole, y, measured), rows = ringing(0), np.arange(1000)
    write_csv(data := str(tmp_path / "data.csv"), ["y"], measured)
    model, out = str(tmp_path / "model.json"), str(tmp_path / "out.csv")
    assert main(["identify", data, "--output", "y", "-o", model, "--report", f"{model}.html"]) == 0
    assert abs(bellwork.load_model(model).poles - pole).min() < 3e-4
    capsys.readouterr()
    assert main(["predict", model, data, "-o", out, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rmse"] < 0.02
    assert main(["track", data, "--from", model, "-o", out]) == 0
    assert np.std(bellwork.predict(model, np.where(rows < 50, y, np.nan)) - y) < 0.02


@pytest.mark.parametrize(("seed", "rows"), [(0, 2000), (1, 800), (2, 300)])
def test_noise_through_a_resonance_is_found_from_the_output_alone(seed, rows):
    y = lfilter([1], [1, -1.5, 0.7], np.random.default_rng(seed).normal(size=rows))
    with pytest.warns(bellwork.IdentificationWarning):
        a, _ = bellwork.identify(outputs=y).model.polynomials()
    assert a.ravel() == pytest.approx([1, -1.5, 0.7], abs=2 / rows**0.5)
