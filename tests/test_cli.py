import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from bellwork import cli
from bellwork.cli import options, program
from bellwork.cli.answer import Answer
from bellwork.cli.commands import inspect
from bellwork.tables import write_csv
from bellwork_hdl.errors import InputError, ToolError


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data.csv").write_text("Run 1\nTime;Y\ns;V\n2024-01-01T00:00:00;1,5\n2024-01-02;oops\n")


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs a command that has every shared option and the given `run`."""

    def configure(parser):
        for add in options.add_data, options.add_range, options.add_report:
            add(parser)
        options.add_input(parser, "--from", dest="model")
        options.add_output(parser, required=False)
        options.add_output(parser, "--save", may_replace="model")
        parser.add_argument("--step", type=options.finite)

    def call(run, *argv):
        monkeypatch.setattr(inspect, "configure", configure)
        monkeypatch.setattr(inspect, "run", run)
        status = cli.main(["inspect", "data.csv", *argv])
        return SimpleNamespace(status=status, **capsys.readouterr()._asdict())

    return call


def python(*argv, **settings):
    path = os.pathsep.join(sys.path)
    return subprocess.run(
        [sys.executable, *argv], env=os.environ | {"PYTHONPATH": path}, **settings
    )


def test_help_imports_nothing_heavy():
    done = python("-X", "importtime", "-m", "bellwork", "--help", capture_output=True, text=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "inspect" in done.stdout and "bellwork.cli" in imported
    assert not imported & {"numpy", "amaranth", "scipy", "matplotlib"}


def test_a_closed_pipe_ends_quietly():
    out, into = os.pipe()
    os.close(out)
    done = python("-m", "bellwork", "inspect", "data.csv", stdout=into, stderr=subprocess.PIPE)
    os.close(into)
    assert (done.returncode, done.stderr) == (program.PIPE_CLOSED, b"")


def test_json_is_strict_and_alone(command):
    def run(args):
        print("chatter")
        return Answer({"A": np.array([[1, np.nan]]), "n": np.int64(2), "path": Path("é")})

    assert json.loads(command(run, "--json").out) == {"A": [[1, None]], "n": 2, "path": "é"}
    assert command(run).out == "chatter\nA     [[1, nan]]\nn     2\npath  é\n"


@pytest.mark.parametrize(
    ("error", "status"), [(InputError("why"), 2), (ToolError("why"), 1), (KeyboardInterrupt(), 130)]
)
def test_failures(command, error, status):
    def run(args):
        raise error

    done = command(run, "--json")
    assert (done.status, done.out) == (status, "")
    assert done.err == f"bellwork: {str(error) or 'interrupted'}\n"


@pytest.mark.parametrize(
    "argv",
    [
        "-o ./data.csv",
        "-o no/out.csv",
        "-o a --report a",
        "--from a -o a",
        "-o /dev/stdout --json",
    ],
)
def test_outputs_are_refused_before_the_work(command, argv):
    assert command(pytest.fail, *argv.split()).status == 2


def test_data_on_standard_output_moves_the_summary(command):
    def run(args):
        write_csv(args.out, ["y"], [0.5])
        return Answer({}, "done")

    done = command(run, "-o", "-", "--from", "a", "--save", "a")
    assert (done.status, done.out, done.err) == (0, "y\n0.5\n", "done\n")


def test_negative_values_parse(command):
    def run(args):
        return Answer(options.ranges(args, options.read_data(args, ["y"])) | {"step": args.step})

    done = command(run, "--rows", ":1", "--range", "@2=-2e3:-1", "--step", "-1e-3", "--json")
    assert json.loads(done.out) == {"Y": [-2000, -1], "step": -0.001}


@pytest.mark.parametrize(
    "argv",
    ["--rows -5:", "--rows 3", "--range y=1:1", "--range y=0:inf", "--range 0:1", "--encoding hex"],
)
def test_bad_values_get_one_line(command, capsys, argv):
    with pytest.raises(SystemExit, match="2"):
        command(pytest.fail, *argv.split())
    (line,) = capsys.readouterr().err.splitlines()
    assert argv.split()[0] in line


def test_inspect(capsys):
    assert cli.main(["inspect", "data.csv", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    time, y = facts["columns"]
    assert (facts["rows"], facts["separator"], facts["decimal"]) == (2, ";", ",")
    assert (time["kind"], time["max"] - time["min"], time["problem"]) == ("time", 86400, None)
    assert (y["name"], y["unit"], y["values"], y["first"]) == ("Y", "V", 1, 1.5)
    cli.main(["inspect", "data.csv"])
    summary = capsys.readouterr().out
    assert "2024-01-02T00:00:00Z" in summary and "row 1 (line 5), column 'Y': 'oops'" in summary
