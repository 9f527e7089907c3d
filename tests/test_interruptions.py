"""A hang-up, a lost board, a full disk and a damaged cache lose no more than they must."""

import os
import resource
import signal
import subprocess
import sys
import time
from collections import namedtuple
from functools import partial

import pytest

import bellwork
from bellwork.output import check_writable
from bellwork_hdl.cache import cached

BELLWORK = [sys.executable, "-m", "bellwork"]
TRACK = ["track", "-", "--x", "x", "--y", "y", "--range", "x=0:1", "--range", "y=0:2"]
TRACK += ["-o", "out.csv", "--save", "m.json"]


def wait_until(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.05)


def tracking(folder, *options):
    """A process that has answered 300 rows, and waits for more."""
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    heed_hang_ups = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    command = [*BELLWORK, *TRACK, *options]
    process = subprocess.Popen(command, cwd=folder, bufsize=0, preexec_fn=heed_hang_ups, **pipes)
    process.stdin.write(b"x,y\n" + b"0.5,1.5\n" * 300)
    out = folder / "out.csv"
    wait_until(lambda: out.exists() and out.read_text().count("\n") > 300, process)
    return process


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def assert_kept(folder):
    assert names_in(folder) == ["m.json", "out.csv"]
    learned = bellwork.predict(folder / "m.json", [0.5], device="model")
    assert learned == pytest.approx(1.5, abs=1e-3)


def test_a_hang_up_keeps_the_pass(tmp_path):
    with tracking(tmp_path) as process:
        process.send_signal(signal.SIGHUP)
        assert process.wait() == 130
    assert_kept(tmp_path)


def test_a_board_that_is_unplugged_leaves_what_it_had_learned(tmp_path):
    with subprocess.Popen([*BELLWORK, "serve", "gaussian-1d"], stdout=subprocess.PIPE) as board:
        try:
            process = tracking(tmp_path, "--device", board.stdout.readline().strip())
        finally:
            board.kill()
    with process:
        _, said = process.communicate(b"0.5,1.5\n")
    assert process.returncode == 1 and b"as of row 300" in said and b"lost the board" in said
    assert_kept(tmp_path)


def test_a_command_that_is_told_to_end_leaves_no_draft(tmp_path):
    bellwork.blank_map({"x": (0, 1)}, {"y": (0, 1)}).save(tmp_path / "m.json")
    command = [*BELLWORK, "predict", "m.json", "-", "-o", "out.csv", "--device", "model"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE) as process:
        wait_until(lambda: any(tmp_path.glob(".*.part")), process)
        process.terminate()
        assert process.wait() == 130
    assert names_in(tmp_path) == ["m.json"]


def test_a_write_that_runs_out_of_room_is_named_and_keeps_the_old_file(tmp_path):
    bellwork.blank_map({"x": (0, 1)}, {"y": (0, 1)}).save(tmp_path / "m.json")
    (tmp_path / "out.csv").write_text("precious")
    done = subprocess.run(
        [*BELLWORK, "predict", "m.json", "-", "-o", "out.csv", "--device", "model"],
        cwd=tmp_path,
        input="x\n" + "0.5\n" * 2000,
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert done.returncode == 1 and "cannot write" in done.stderr and "out.csv" in done.stderr
    assert names_in(tmp_path) == ["m.json", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "precious"


def test_a_full_disk_is_refused_before_the_work(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: namedtuple("usage", "free")(0))
    with pytest.raises(bellwork.InputError, match="No space left"):
        check_writable(tmp_path / "out.csv")


@pytest.mark.parametrize("name", ["result", "sizes.json"])
def test_a_cut_cache_file_is_made_again(tmp_path, monkeypatch, name):
    monkeypatch.setenv("BELLWORK_CACHE", str(tmp_path))
    made = []

    def fetch():
        return cached("kind", 1, lambda at: made.append((at / "result").write_text("whole")))

    assert fetch() == fetch() and len(made) == 1
    os.truncate(fetch() / name, 2)
    assert (fetch() / "result").read_text() == "whole" and len(made) == 2
