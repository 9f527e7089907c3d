"""Each fault ends in the right result or a clear error, and never in a sample learned twice."""

import numpy as np
import pytest

from bellwork.driver import BoardDevice, connection, frames
from bellwork.driver.board import command
from bellwork_hdl.errors import ToolError
from bellwork_hdl.link import BAUD
from bellwork_hdl.link.protocol import Op
from bellwork_sim.testing.line import FAULTS, Line
from bellwork_sim.virtual import VirtualBoard


@pytest.fixture(autouse=True)
def repeatable(monkeypatch):
    """The first offsets change which bytes are escaped, and so where the faults fall."""
    rng = np.random.default_rng(0)
    monkeypatch.setattr(connection.secrets, "randbelow", lambda limit: int(rng.integers(limit)))


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(connection, "POLL", 0.0005)
    monkeypatch.setattr(connection, "SILENCE", 0.02)
    monkeypatch.setattr(connection, "STALL", 0.1)


def after(calls, port, action):
    """Makes `action` happen just before the port is read for the `calls`th time."""
    read, remaining = port.read, iter(range(calls - 1, -(10**9), -1))

    def counted(timeout):
        if next(remaining) == 0:
            action()
        return read(timeout)

    port.read = counted


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.slow
def test_one_byte_in_a_thousand_corrupted_each_way(design, connect, make_samples, clean_run, state):
    samples = make_samples(design, 100_000)
    board, line = connect(fault_rate=1e-3)
    assert (board.process(samples).tobytes(), state(board)) == clean_run(samples)
    assert line.fault_count > 800
    assert board.connection.recoveries > 400


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_on_a_very_bad_line(
    design, connect, make_samples, clean_run, state, impatient, fault
):
    samples = make_samples(design, 1000)
    board, _ = connect(fault_rate=5e-3, faults=[fault], round_trip=2e-4)
    board.load(samples[:300])
    board.replay(board.get("step"))
    results = board.process(samples[300:]).tobytes()

    expected, final = clean_run(samples)
    assert (results, state(board)) == (expected[-len(results) :], final)
    assert board.connection.recoveries > 10


def test_whole_frames_repeated_late(design, connect, make_samples, clean_run, state, impatient):
    samples = make_samples(design, 5000)
    board, line = connect()
    write, history = line.write, [b""]

    def stutter(data):
        history.append(data)
        write(data + (b"".join(history[-3:]) if len(history) % 5 == 0 else b""))

    line.write = stutter
    assert (board.process(samples).tobytes(), state(board)) == clean_run(samples)
    assert board.connection.recoveries


def test_samples_made_of_delimiters(design, connect, make_samples, clean_run, state, impatient):
    samples = make_samples(design, 1000)
    samples["x"], samples["target"] = 0x7E7E, 0x7D7E
    board, _ = connect(fault_rate=1e-3)
    assert (board.process(samples).tobytes(), state(board)) == clean_run(samples)


@pytest.mark.parametrize("mismatch", [0.98, 1.02])
@pytest.mark.slow
def test_baud_mismatch(design, connect, make_samples, clean_run, state, mismatch):
    samples = make_samples(design, 1500)
    board, _ = connect(host_baud=BAUD * mismatch)
    assert (board.process(samples).tobytes(), state(board)) == clean_run(samples)
    assert board.connection.recoveries == 0


@pytest.mark.slow
def test_payload_fills_a_line_with_a_long_round_trip(design, connect, make_samples):
    samples = make_samples(design, 16_000)
    board, line = connect(host_baud=BAUD, round_trip=0.016)
    start = line.now()
    board.process(samples)
    capacity = (line.now() - start) * BAUD / 10
    assert len(samples) * design.sample.byte_count / capacity > 0.8


@pytest.mark.parametrize("kept", [100, 1000, 1001, 3003])
def test_a_host_killed_in_mid_frame(design, connect, make_samples, clean_run, state, kept):
    samples = make_samples(design, 2000)
    first, line = connect()

    def die(data):
        line.board.write(data[:kept])
        interrupt()

    line.write = die
    with pytest.raises(KeyboardInterrupt):
        first.process(samples)
    line.board.read(0.001)

    second = BoardDevice(line.board, "again")
    taken = second.counters()["samples"]
    assert taken <= kept // design.sample.byte_count
    assert (taken > 0) == (kept > 300)
    second.process(samples[taken:])
    assert state(second) == clean_run(samples)[1]


def test_a_new_host_cuts_short_an_old_ones_work(design, connect):
    first, line = connect()
    after(5, line, interrupt)
    with pytest.raises(KeyboardInterrupt):
        first.connection.exchange(command(Op.READ, 5000) * 40, 40 * 4 * 5000)
    assert BoardDevice(line.board, "again").get("id") == design.id
    assert line.now() < 0.1


def test_an_interrupted_call_is_completed_by_the_next(
    design, connect, make_samples, clean_run, state
):
    samples = make_samples(design, 10_000)
    board, line = connect()
    after(3, line, interrupt)
    with pytest.raises(KeyboardInterrupt):
        board.process(samples)
    assert state(board) == clean_run(samples)[1]


def test_a_board_reset_in_mid_run(design, connect, make_samples):
    board, line = connect()
    after(3, line, line.board.power_cycle)
    with pytest.raises(ToolError, match="was reset"):
        board.process(make_samples(design, 10_000))
    with pytest.raises(ToolError, match="was reset"):
        board.read_weights()
    assert BoardDevice(line, "again").counters()["samples"] == 0


def test_a_board_reset_between_calls(connect):
    board, line = connect()
    line.board.power_cycle()
    with pytest.raises(ToolError, match="was reset"):
        board.read_weights()


def test_a_cut_cable(design, connect, make_samples, impatient):
    board, line = connect()
    line.write = lambda data: None
    with pytest.raises(ToolError, match="stopped answering"):
        board.process(make_samples(design, 10))


def test_a_line_that_passes_only_short_frames(design, connect, make_samples, impatient):
    board, line = connect()
    write = line.write
    line.write = lambda data: write(data[:30])
    with pytest.raises(ToolError, match="gets no further"):
        board.process(make_samples(design, 100))


def test_a_line_of_pure_noise(design, impatient):
    with pytest.raises(ToolError, match="no Bellwork board answers"):
        BoardDevice(Line(VirtualBoard(design), fault_rate=0.9), "the line")


def test_a_host_that_overruns_the_window_is_refused(
    design, connect, make_samples, clean_run, state
):
    samples = make_samples(design, 6000)
    board, _ = connect()
    board.connection._limit += 20_000
    assert (board.process(samples).tobytes(), state(board)) == clean_run(samples)
    assert board.connection.recoveries


def test_random_commands_in_intact_frames_cannot_wedge_the_board(design, connect):
    rng = np.random.default_rng(0)
    board, line = connect()
    for _ in range(20):
        junk = b"".join(
            command(rng.integers(12).item(), rng.integers(40).item(), rng.integers(1 << 24).item())
            + rng.bytes(rng.integers(3) * 6)
            for _ in range(10)
        )
        line.write(frames.END + board.connection._frame(0, junk) + frames.encode(rng.bytes(3)))
        line.read(0.0005)
        board = BoardDevice(line, "again")
        assert board.get("id") == design.id
