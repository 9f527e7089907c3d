"""Every back end and every kind of link gives the model's bits."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from bellwork.driver import BoardDevice, open_device
from bellwork.driver import board as board_module
from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError, ToolError
from bellwork_hdl.link import LinkOptions
from bellwork_hdl.registers import Preset
from bellwork_sim.virtual import VirtualBoard, compiler

SMALL = LinkOptions(command_bytes=512, reply_bytes=512, record_depth=100)
BOARDS = {
    "as shipped": ("gaussian-1d", {}, None),
    "least buffers, folded": ("gaussian-1d", {"fold": 8, "data_width": 12}, SMALL),
    "wide, no record": (
        "bernstein-1d",
        {"outputs": 8, "fold": 16},
        replace(SMALL, record_depth=0),
    ),
}


@pytest.fixture(params=BOARDS)
def pair(request, monkeypatch):
    monkeypatch.setattr(board_module, "_BURST", 70)
    name, changes, options = BOARDS[request.param]
    design = replace(Design.load(name), **changes)
    port = VirtualBoard(design, options) if options else VirtualBoard(design)
    with BoardDevice(port, "virtual") as board:
        assert board.design == design
        yield board, open_device("model", design)
        assert board.connection.recoveries == 0


def test_streams_registers_and_weights(pair, make_samples, state):
    design = pair[0].design
    samples = make_samples(design, 600)
    weights = np.random.default_rng(0).integers(-(2**24), 2**24, design.weight_addresses.shape)

    def use(device):
        device.write_weights(weights)
        assert np.array_equal(device.read_weights(), weights)
        device.set("input_low", -1000)
        results = [device.process(part).tobytes() for part in np.split(samples, [0, 1, 300])]
        live = device.read_weights().tolist()
        return results, live, device.get("input_low").tolist(), state(device)

    assert use(pair[0]) == use(pair[1])


@pytest.mark.parametrize(
    ("length", "rows"),
    [(1, None), (100, None), (230, None), *((230, range(a, a + 60)) for a in (20, 90, 170))],
)
def test_a_replay_is_a_stream_without_results(pair, make_samples, state, length, rows):
    board, model = pair
    record, steps = make_samples(board.design, length), board.design.formats.step.encode([1, 0.1])
    for step in steps:
        model.set("step", step)
        model.process(record[rows or range(length)])
    streamed = state(model)

    for device in pair:
        device.load(record)
        device.reset()
        done = []
        device.replay(steps, done.append, rows=rows)
        assert sum(done) == 2 * len(rows or record)
        assert state(device) == streamed
        with pytest.raises(InputError, match="consecutive"):
            device.replay(steps, rows=range(length + 1))


def test_reset_returns_to_the_power_on_state_or_to_another(design, make_samples, state):
    weights = np.arange(design.weight_addresses.size).reshape(design.weight_addresses.shape)
    built_in = Preset({"step": (123,)}, weights)
    with BoardDevice(VirtualBoard(design, preset=built_in), "virtual") as board:
        fresh = state(board)
        assert fresh[0] == weights.tolist()
        board.process(make_samples(design, 50))
        board.reset()
        assert state(board) == fresh
        assert board.get("step") == 123

        board.reset(Preset())
        assert not board.read_weights().any()
        assert board.get("step") == design.registers["step"].init


def test_a_replay_runs_at_a_sample_a_clock(design, make_samples):
    port = VirtualBoard(design)
    with BoardDevice(port, "virtual") as board:
        board.load(make_samples(design, 10_000))
        before = port.clocks
        board.replay([1000] * 5)
        assert (port.clocks - before) / 50_000 < 1.02


def test_bad_arguments_are_named_and_change_nothing(design, make_samples, state):
    stray = make_samples(design, 5)
    stray["target"][4] = 40_000
    with open_device("virtual", design) as board:
        before = state(board)
        for call, cause in [
            (lambda: board.process(stray), "target takes codes from -32768 to 32767, not 40000"),
            (lambda: board.process(np.zeros(3)), "not this design's samples"),
            (lambda: board.replay([1]), "no record"),
            (lambda: board.set("stepp", 1), "no register 'stepp'"),
            (lambda: board.set("step", 0.5), "integer codes"),
            (lambda: board.set("step", [1, 2]), "takes 1 codes, not 2"),
            (lambda: board.set("id", 1), "read-only"),
            (lambda: board.write_weights([1, 2]), "must have the shape"),
        ]:
            with pytest.raises(InputError, match=cause):
                call()
        assert state(board) == before


def test_a_bitstream_of_another_version_is_refused(design, monkeypatch):
    for owner, name, cause in [(board_module, "VERSION", "protocol 1"), (Design, "id", "id")]:
        port = VirtualBoard(design)
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, 2)
            with pytest.raises(ToolError, match=f"another version.*{cause}.*bellwork build"):
                BoardDevice(port, "old")


def test_a_warm_start_elaborates_nothing(design, monkeypatch):
    open_device("virtual", design).close()
    monkeypatch.delattr(compiler, "circuit_source")
    with open_device("virtual", design) as board:
        assert board.get("id") == design.id


def test_processes_that_start_together_compile_once(tmp_path):
    compiler = tmp_path / "counted-c++"
    compiler.write_text(f'#!/bin/sh\necho >> "{tmp_path}/calls"\nexec c++ "$@"\n')
    compiler.chmod(0o755)
    design = tmp_path / "small.toml"
    design.write_text('[basis]\nkind = "bernstein"\ndegree = 1')
    command = [sys.executable, "-m", "bellwork", "selftest", "--design", design, "--samples", "9"]
    environment = os.environ | {"BELLWORK_CACHE": str(tmp_path), "CXX": str(compiler)}
    processes = [subprocess.Popen(command, env=environment) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert (tmp_path / "calls").read_text() == "\n"


def test_a_missing_compiler_is_an_error_and_no_fallback(design, monkeypatch, tmp_path):
    monkeypatch.setenv("BELLWORK_CACHE", str(tmp_path))
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(ToolError, match="no-such-compiler was not found"):
        open_device("virtual", design)
