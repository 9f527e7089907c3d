import io
import json
import os
import signal
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest

import bellwork
from bellwork.cli import main
from bellwork.cli.live import Stop
from bellwork.tables import write_csv
from bellwork_sim.reference.arrays import bernstein, gaussian
from bellwork_sim.reference.features import float_features
from bellwork_sim.reference.lms import lms

XY = ["--x", "x", "--y", "y"]
RANGES = ["--range", "x=-2:2", "--range", "y=-1.5:1.5"]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def track(capsys):
    def run(*words, data="data.csv", status=0):
        assert main(["track", data, "-o", "out.csv", "--json", *words]) == status
        out, err = capsys.readouterr()
        return json.loads(out) if out else err

    return run


@pytest.fixture
def pipe(monkeypatch):
    def feed(text):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(text))))

    return feed


def read(path="out.csv"):
    return np.genfromtxt(path, delimiter=",", names=True)


def sine(rows=600, noise=0.0, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(-2, 2, rows)
    return x, np.sin(2 * x) + random.normal(0, noise, rows)


def save(x, y):
    write_csv("data.csv", ["x", "y"], x, y)


def slow_sine():
    return np.sin(2 * np.pi * np.arange(4000) / 1300)


def steps():
    return np.repeat(np.random.default_rng(1).uniform(-1, 1, 80), 50)


@pytest.mark.parametrize("step", [0.5, 1, 1.5])
@pytest.mark.parametrize("inputs", [slow_sine, steps])
@pytest.mark.parametrize(("basis", "size"), [("gaussian", 64), ("gaussian", 32), ("bernstein", 8)])
def test_summed_error_is_that_of_exact_lms(track, basis, size, inputs, step):
    x = inputs()
    y = np.sin(3 * x) + 0.3 * x**2
    save(x, y)
    facts = track(*XY, "--basis", basis, "--size", str(size), "--step", str(step))
    u = (x - x.min()) / np.ptp(x)
    if basis == "gaussian":
        features = gaussian(u * (size - 1), np.arange(-4, size + 4), 1)
    else:
        features = bernstein(u, size - 1)
    exact, _ = lms(features, y, step)
    assert (read()["error"] ** 2).sum() == pytest.approx((exact**2).sum(), rel=0.01)
    assert (facts["device"], facts["step"], facts["saturated"]) == ("virtual", step, 0)


def test_three_functions_in_turn_total_at_most_32(track):
    x = np.random.default_rng(0).uniform(-2, 2, 1500)
    a, b, c = x.reshape(3, -1)
    bump = np.exp(-((c - 1) ** 2) / 2) + 0.05 * c**3
    y = np.concatenate([np.sin(a) + 0.3 * a**2, 1 - np.cos(2 * b) + 0.1 * b**3, bump])
    save(x, y)
    facts = track(*XY, "--basis", "bernstein", "--size", "8", "--step", "1")
    out = read()
    assert (out["error"] ** 2).sum() <= 32
    assert np.array_equal(out["error"], y - out["prediction"])
    assert facts["rmse"] == pytest.approx(np.sqrt(np.mean(out["error"] ** 2)))
    assert out["prediction"][0] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("basis", ["gaussian", "bernstein"])
def test_virtual_board_and_model_give_the_same_files(track, tmp_path, basis):
    x = slow_sine()[::10]
    save(x, np.cos(4 * x))
    files = []
    for device in ("virtual", "model"):
        track(*XY, "--basis", basis, "--device", device, "--save", "model.json")
        files.append([(tmp_path / name).read_bytes() for name in ("out.csv", "model.json")])
    assert files[0] == files[1]


def test_noise_makes_the_chosen_step_small_and_detail_makes_the_size_large():
    x, y = sine(6000, noise=0.3)
    noisy = bellwork.track(x, y).model
    detailed = bellwork.track(x, np.sin(25 * x)).model
    assert noisy.step <= 0.25 < detailed.step
    assert noisy.size <= 16 < detailed.size


def test_a_saved_model_goes_on_where_it_stopped(track):
    save(*sine())
    track(*XY, *RANGES, "--size", "16", "--step", "0.7")
    whole = read()["prediction"]
    track(*XY, *RANGES, "--size", "16", "--step", "0.7", "--rows", ":200", "--save", "m.json")
    facts = track("--from", "m.json", "--rows", "200:", "--save", "m.json")
    assert read()["prediction"] == pytest.approx(whole[200:], abs=1e-3)
    assert facts["step"] == pytest.approx(0.7, abs=1e-4)
    track("--from", "m.json", "--step", "0")
    frozen = bellwork.predict(bellwork.load_model("m.json"), sine()[0])
    assert np.array_equal(read()["prediction"], frozen)


def test_pipe_file_and_api_agree_however_the_rows_are_split(track, pipe, tmp_path):
    x, y = sine()
    save(x, y)
    track(*XY, *RANGES)
    from_file = read()["prediction"]
    pipe((tmp_path / "data.csv").read_bytes())
    track(*XY, *RANGES, data="-")
    assert np.array_equal(read()["prediction"], from_file)
    with bellwork.open_session(bellwork.blank_map({"x": (-2, 2)}, {"y": (-1.5, 1.5)})) as session:
        parts = [session.feed(x[rows], y[rows]) for rows in np.split(np.arange(600), [1, 2, 77])]
    assert np.array_equal(np.vstack([part.prediction for part in parts])[:, 0], from_file)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.csv", "out.csv"]


@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1e-2), (0, 1e-12), (-5e-9, 1e-12), (0, 1e30)])
def test_units_do_not_matter(offset, unit):
    x, y = sine()
    plain = bellwork.track(x, y, size=16, step=1)
    scaled = bellwork.track(offset + unit * x, offset + unit * y, size=16, step=1)
    assert scaled.error / unit == pytest.approx(plain.error, abs=2e-3)


@pytest.mark.parametrize("column", ["x", "y"])
def test_a_wild_value_is_named_and_left_out(track, column):
    data = dict(zip("xy", sine(), strict=True))
    clean = bellwork.track(*(np.delete(data[name], 300) for name in "xy"), size=16, step=1)
    data[column][300] = 9.9e307
    save(**data)
    assert track(*XY, "--rows", "10:", "--step", "1")["left_out_rows"]["wild"] == [300]
    facts = track(*XY, "--size", "16", "--step", "1")
    assert (facts["left_out"], facts["saturated"], facts["predicted"]) == (1, 0, 599)
    assert np.delete(read()["error"], 300) == pytest.approx(clean.error, abs=2e-3)


def test_a_constant_target_and_a_single_row_are_learned():
    assert bellwork.track(sine()[0], np.full(600, 7.5)).prediction[-1] == pytest.approx(7.5)
    assert bellwork.track([1], [2], ranges={"x": (0, 3)}).error.shape == (1,)


@pytest.mark.parametrize(
    ("inputs", "basis", "size"),
    [(2, "gaussian", "8"), (2, "bernstein", "3"), (3, "bernstein", "2")],
)
def test_several_inputs_and_outputs(track, inputs, basis, size):
    x = np.random.default_rng(0).uniform(0, 1, (1200, inputs))
    names = ["a", "b", "c"][:inputs]
    targets = np.column_stack([x[:, 0] * x[:, -1], 100 * (x[:, 0] - 2 * x[:, 1])])
    write_csv("data.csv", [*names, "p", "q"], x, targets)
    columns = [word for name in names for word in ("--x", name)] + ["--y", "p", "--y", "q"]
    settings = ["--basis", basis, "--size", size, "--step", "1", "--device", "model"]
    track(*columns, *settings, "--save", "m.json")
    assert read().dtype.names == ("prediction_p", "prediction_q", "error_p", "error_q")
    tracked = read()
    assert main(["predict", "m.json", "data.csv", "-o", "out.csv", "--device", "model"]) == 0

    model = bellwork.load_model("m.json")
    codes = np.column_stack([c.scale.exact(x[:, i]) for i, c in enumerate(model.inputs)])
    features = float_features(model.design, codes, model.preset).toarray()
    for column, target in zip(model.outputs, targets.T, strict=True):
        zero, tolerance = column.scale.at_zero, 0.01 * np.ptp(target)
        errors, weights = lms(features, target - zero, 1)
        assert tracked[f"error_{column.name}"] == pytest.approx(errors, abs=tolerance)
        assert read()[column.name] == pytest.approx(features @ weights + zero, abs=tolerance)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--x", "x"], "give --x and --y"),
        (["--x", "x", "--y", "X"], "both an input and a target"),
        (["--x", "flat", "--y", "y"], "'flat' is 1 in every row"),
        (["--x", "z", "--y", "y"], "the columns are 'x', 'y', 'flat'"),
        ([*XY, "--step", "2"], "step must be between 0 and 1.9"),
        ([*XY, "--step", "1e-9"], "would round to 0"),
        ([*XY, "--size", "0"], "size must be positive"),
        ([*XY, "--size", "1"], "size must be between 2"),
        ([*XY, "--size", "9" * 30], "no gaussian design of size"),
        ([*XY, "--basis", "bernstein", "--size", "17"], "no bernstein design of size 17"),
        ([*XY, "--design", "gaussian-1d", "--size", "65"], "at most 64"),
        ([*XY, "--design", "gaussian-1d", "--basis", "bernstein"], "has a gaussian basis"),
        ([*XY, "--x", "flat", "--range", "flat=0:2", "--design", "gaussian-1d"], "takes 1 input"),
        ([*XY, "--range", "x=-1e300:1e300"], "is past"),
        ([*XY, "--from", "m.json"], "--x cannot be given with --from"),
        (["--from", "m.json"], "cannot read the model m.json"),
        (["--from", "data.csv"], "not a usable model"),
        ([*XY, "--save", "data.csv"], "also an input"),
    ],
)
def test_bad_input_is_named_and_leaves_the_output_whole(track, tmp_path, words, cause):
    write_csv("data.csv", ["x", "y", "flat"], *sine(20), np.ones(20))
    (tmp_path / "out.csv").write_text("precious")
    assert cause in track(*words, status=2)
    assert (tmp_path / "out.csv").read_text() == "precious"


def test_a_pipe_needs_every_range(track, pipe):
    pipe(b"x,y\n1,2\n")
    assert "give --range y=LO:HI, or --from" in track(*XY, *RANGES[:2], data="-", status=2)


@pytest.mark.parametrize("existing", [False, True])
def test_a_bad_row_in_a_pipe_loses_neither_old_files_nor_new_rows(track, pipe, tmp_path, existing):
    outputs = [tmp_path / "out.csv", tmp_path / "m.json"]
    for path in outputs * existing:
        path.write_text("precious")
    pipe(b"x,y\n" + b"1,1\n" * 40 + b"1,oops\n")
    message = track(*XY, *RANGES, "--save", "m.json", data="-", status=2)
    assert "row 40" in message and "out-partial-1.csv" in message and "m-partial-1.json" in message
    assert [path.read_text() for path in outputs if path.exists()] == ["precious"] * 2 * existing
    assert len(read("out-partial-1.csv")) == 40
    model = bellwork.load_model("m-partial-1.json")
    assert bellwork.predict(model, [1]) == pytest.approx(1, abs=1e-3)


def test_a_live_pipe_is_answered_row_by_row_and_ctrl_c_keeps_it(tmp_path):
    pty = pytest.importorskip("pty")
    terminal, stderr = pty.openpty()
    pty.tty.tcsetwinsize(terminal, (24, 120))
    words = ["track", "-", *XY, *RANGES, "-o", "out.csv", "--save", "m.json", "--json"]
    with subprocess.Popen(
        [sys.executable, "-m", "bellwork", *words],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        bufsize=0,
    ) as process:
        process.stdin.write(b"x,y\n")
        out, deadline = tmp_path / "out.csv", time.monotonic() + 120
        for row in range(1, 13):
            process.stdin.write(b"0.5,1\n")
            while not out.exists() or out.read_text().count("\n") <= row:
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        facts = json.loads(process.stdout.read())
    assert (process.returncode, facts["rows"], facts["interrupted"]) == (130, 12, True)
    assert len(read()) == 12
    assert bellwork.predict(bellwork.load_model("m.json"), [0.5]) == pytest.approx(1, abs=1e-3)
    os.close(stderr)
    with os.fdopen(terminal, "rb", buffering=0) as screen:
        assert b"RMSE" in screen.read(4096)


def test_ctrl_c_lets_the_piece_in_hand_finish_and_a_second_does_not():
    done = []
    with Stop() as stop:
        for item in stop.watch(range(5)):
            signal.raise_signal(signal.SIGINT)
            done.append(item)
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
    assert done == [0]


def test_a_stream_takes_no_more_memory_as_it_grows(track):
    save(*np.round(sine(300_000), 4))
    track(*XY, *RANGES, "--rows", ":10")
    peaks = []
    for rows in (60_000, 300_000):
        tracemalloc.start()
        assert track(*XY, *RANGES, "--rows", f":{rows}")["rows"] == rows
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 1e6


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        ([1, 2, np.inf], [1, 2, 3], "row 2 of column 'x' is inf"),
        ([1, 2, 3], np.ma.masked_less([1, 2, 3], 3), "2 empty rows: 0 to 1"),
        ([1, 2, 3], [1, 2], "differ in length"),
        ([], [], "shape"),
        (["a", "b"], [1, 2], "real numbers"),
        ([1j, 2], [1, 2], "complex"),
        ({"a": [1, 2]}, {"a": [1, 2]}, "both an input and a target"),
        ({}, [1, 2], "number of inputs"),
        (np.eye(5), np.ones(5), "number of inputs must be between 1 and 4"),
        ([1, 2], None, "give the targets"),
    ],
)
def test_the_api_refuses_bad_arrays(x, y, cause):
    with pytest.raises(bellwork.InputError, match=cause):
        bellwork.track(x, y)


def test_the_api_refuses_a_range_for_no_column():
    with pytest.raises(bellwork.InputError, match="'z'"):
        bellwork.track([1, 2], [1, 2], ranges={"z": (0, 1)})


def test_an_open_device_is_reused_and_must_hold_the_design():
    x, y = sine()
    with bellwork.open_device("virtual", bellwork.Design.load("bernstein-1d")) as device:
        first, second = (bellwork.track(x, y, device=device) for _ in range(2))
        assert first.model.design.basis.kind() == "bernstein"
        assert np.array_equal(first.prediction, second.prediction)
        with pytest.raises(bellwork.InputError, match="bellwork build gaussian-1d"):
            bellwork.predict(bellwork.track(x, y).model, x, device=device)


def test_a_board_is_used_as_it_is_or_refused_with_the_command_to_run(track):
    save(*sine())
    serve = [sys.executable, "-m", "bellwork", "serve", "bernstein-1d"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as board:
        try:
            port = board.stdout.readline().strip()
            facts, on_board = track(*XY, "--device", port), read()
            refusal = track(*XY, "--device", port, "--basis", "gaussian", status=2)
        finally:
            board.terminate()
    assert (facts["device"], facts["basis"]) == (port, "bernstein")
    track(*XY, "--basis", "bernstein")
    assert np.array_equal(on_board, read())
    assert "bellwork build gaussian-1d" in refusal
