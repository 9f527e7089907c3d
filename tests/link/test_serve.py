"""The driver, the commands and the examples, through a pseudo-terminal and the real UART."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bellwork.cli import main
from bellwork.driver import BoardDevice, connection, open_device
from bellwork.driver.selftest import self_test
from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError, ToolError

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs pseudo-terminals")

EXAMPLES = Path(__file__).parents[2] / "examples"


def serving(*options):
    command = [sys.executable, "-m", "bellwork", "serve", "gaussian-1d", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()
            server.communicate()
    assert server.returncode == 0


@pytest.fixture(scope="module")
def port():
    yield from serving()


@pytest.fixture
def uart_port():
    yield from serving("--uart")


def run_example(name, port):
    return subprocess.check_output([sys.executable, EXAMPLES / name, port], text=True)


def test_the_driver_through_the_uart(uart_port, design, make_samples, clean_run, state):
    samples = make_samples(design, 2000)
    with open_device(uart_port) as board:
        assert board.design == design
        results = board.process(samples).tobytes()
    with open_device(uart_port) as board:
        assert (results, state(board)) == clean_run(samples)


def test_the_examples(port):
    errors = [
        float(line.split()[-1]) for line in run_example("host_track.py", port).splitlines()[:-1]
    ]
    assert errors[-1] < errors[0] / 10
    found = json.loads(run_example("host_bare_protocol.py", port))
    assert found["samples"] == 16_000
    assert found["design"]["basis"]["kind"] == "gaussian"


def test_the_wrong_bitstream_is_refused_with_the_command_to_run(port, design):
    with pytest.raises(
        InputError, match=r"gaussian, not bernstein\. Run\n  bellwork build bernstein-1d"
    ):
        open_device(port, Design.load("bernstein-1d"))
    with pytest.raises(InputError, match=r"outputs is 1, not 2\. Run\n  bellwork build DESIGN"):
        open_device(port, replace(design, outputs=2))
    with open_device(port, replace(design, fold=4)) as board:
        assert board.design == design


def test_a_port_has_one_host_at_a_time(port):
    with open_device(port), pytest.raises(ToolError, match="lock"):
        open_device(port)


def test_ports_without_a_board(monkeypatch, tmp_path):
    monkeypatch.setattr(connection, "SILENCE", 0.2)
    near, far = os.openpty()
    with pytest.raises(ToolError, match="no Bellwork board answers"):
        open_device(os.ttyname(far))
    os.close(near)
    os.close(far)
    with pytest.raises(ToolError, match="virtual, model or a serial port"):
        open_device(str(tmp_path / "virtaul"))
    with pytest.raises(InputError, match="followed by a baud rate"):
        open_device("port@fast")


def test_an_unplugged_board():
    server = serving()
    with open_device(next(server)) as board:
        next(server, None)
        with pytest.raises(ToolError, match="lost the board"):
            board.counters()


def test_selftest_learns_at_a_sample_a_clock(port, capsys):
    assert main(["selftest", "--device", port, "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["checks"] == dict.fromkeys(["weights", "stream", "record", "on-chip"], True)
    assert 1 < facts["clocks_per_sample"] < 1.02
    assert facts["rmse_after"] < facts["rmse_before"] / 50


def test_selftest_fails_on_one_wrong_bit(design, monkeypatch):
    process = BoardDevice._process

    def faulty(self, samples):
        results = process(self, samples)
        results["prediction"][-1] ^= np.int32(1)
        return results

    monkeypatch.setattr(BoardDevice, "_process", faulty)
    with open_device("virtual", design) as board:
        test = self_test(board, 100)
    assert [name for name, same in test.checks.items() if not same] == ["stream"]
    assert not test.passed
