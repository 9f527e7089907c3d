"""Finds the commands, the Python blocks and the design files of a page, and runs them in order.

A page runs in a folder of its own, which has `examples/`. Its Python blocks share their names.
"""

import inspect
import io
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from contextlib import chdir, contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
from amaranth.hdl import Fragment, Module, Signal, signed
from released import simulated

import bellwork
from bellwork.cli import build_parser, main
from bellwork_hdl.core import Core

ROOT = Path(__file__).parents[1]
SENSOR = ROOT / "examples" / "sensor.csv"

FENCE = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```$")
OUTPUT_FLAGS = "-o", "--save", "--report"
LONG = re.compile(r"\b(identify|network|papers|selftest|study|Core)\b")
"""A page is slow if one of its programs has such a word."""
SKETCHES = ("pipe.multiply(x, gain)",)
"""A block with such text illustrates the inside of a component, and is only compiled."""


@dataclass(frozen=True)
class Step:
    language: str
    text: str
    line: int

    @property
    def arguments(self):
        words = shlex.split(self.text, comments=True)
        return [word for word in words[words.index("bellwork") + 1 :] if word != "&"]

    @property
    def outputs(self):
        pairs = pairwise(self.arguments) if self.language == "sh" else ()
        return [value for flag, value in pairs if flag in OUTPUT_FLAGS and value != "-"]

    @property
    def needs_hardware(self):
        """Or place and route, or a port that stays open."""
        device = dict(pairwise(self.arguments)).get("--device", "virtual")
        return self.arguments[0] in ("build", "serve") or device not in ("virtual", "model")


def steps_of(page):
    steps = []
    for block in FENCE.finditer(page):
        language, text = block[1], textwrap.dedent(block[2])
        line = page.count("\n", 0, block.start(2)) + 1
        if language == "python" or (language == "toml" and "[basis]" in text):
            steps.append(Step(language, text, line))
            continue
        for found in re.finditer(r"(?m)^(?:\$ )?((?:\S[^|\n]*\| )?bellwork (?:.*\\\n)*.+)", text):
            command = re.sub(r" *\\\n *", " ", found[1])
            steps.append(Step("sh", command, line + text.count("\n", 0, found.start())))
    return steps


def is_long(steps):
    return any(LONG.search(step.text) for step in steps if step.language != "toml")


def run_page(steps, folder, name):
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns("build"))
    with chdir(folder):
        _supply_files(steps)
        names = {}
        for step in steps:
            try:
                match step.language:
                    case "sh":
                        _run_command(step)
                    case "python":
                        _run_python(step, names, name)
                    case "toml":
                        Path("shown.toml").write_text(step.text, encoding="utf-8")
                        bellwork.Design.load("shown.toml")
            except BaseException as error:
                error.add_note(f"{name}, line {step.line}:\n{step.text}")
                raise


@cache
def flags_of(command):
    """Those that its help lists, and not those that it only mentions."""
    with redirect_stdout(io.StringIO()) as printed:
        try:
            build_parser().parse_args([command, "--help"])
        except SystemExit as stop:
            assert stop.code == 0, f"there is no command {command}"
    entries = re.findall(r"(?m)^  (-.*?)(?:  |$)", _without_colour(printed.getvalue()))
    return set(re.findall(r"(?<!\S)--?[a-z][\w-]*", " ".join(entries)))


def stand_in_for_build():
    """Takes the arguments that `bellwork.build` does, and returns the attributes that it would."""
    result = inspect.signature(bellwork.build, eval_str=True).return_annotation
    returned = mock.create_autospec(result, instance=True)
    return mock.create_autospec(bellwork.build, return_value=returned)


def _without_colour(text):
    return re.sub(r"\x1b\[[\d;]*m", "", text)


def _run_command(step):
    if step.needs_hardware:
        build_parser().parse_args(step.arguments)
        designs = [word for word in step.arguments[1:2] if word.endswith((".json", ".toml"))]
        assert all(Path(design).exists() for design in designs)
        return
    if step.text.startswith("bellwork "):
        assert main(step.arguments) == 0
    else:
        # The sensor's rows stand in for whatever program feeds the pipe.
        command = [sys.executable, "-m", "bellwork", *step.arguments]
        subprocess.run(command, input=SENSOR.read_bytes(), check=True, timeout=300)
    assert [path for path in step.outputs if not Path(path).exists()] == []


def _run_python(step, names, page):
    code = compile("\n" * (step.line - 1) + step.text, page, "exec")
    if any(mark in step.text for mark in SKETCHES):
        return
    [setting] = [each for mark, each in SETTINGS.items() if mark in step.text] or [_as_it_stands]
    with setting(names):
        exec(code, names)


# Files that a page reads and does not make.


def _table(simulate, rows, **renamed):
    def write(path):
        columns = simulate(np.random.default_rng(0), rows, 0)
        simulated.write_table(path, {renamed.get(name, name): columns[name] for name in columns})

    return write


def _motor_and_dryer(rng, rows, drift):
    return simulated.dryer(rng, rows, drift) | simulated.motor(rng, rows, drift)


def _sensor_model(path):
    table = bellwork.read_table(SENSOR, ["counts", "celsius"])
    x, y = {"counts": table["counts"]}, {"celsius": table["celsius"]}
    bellwork.fit(x, y).model.save(path)


def _awkward_table(path):
    path.write_text("Rig 4\nTime;Flow\ns;l/s\n0;1,5\n0,5;n/a\n1;2,25\n", encoding="utf-8")


FILES = {
    "data.csv": _table(simulated.surface, 200, height="c"),
    "dryer.csv": _table(simulated.dryer, 1000),
    "later.csv": _table(_motor_and_dryer, 200),
    "motor.csv": _table(simulated.motor, 1000),
    "run.csv": _awkward_table,
    "sensor.json": _sensor_model,
}


def _supply_files(steps):
    named = {word for step in steps for word in re.findall(r"[\w./-]+", step.text)}
    made = {
        path
        for step in steps
        for path in step.outputs
        if step.arguments.count(path) == 1 and not step.needs_hardware
    }
    for name in (FILES.keys() & named) - made:
        FILES[name](Path(name))


# Python blocks that need something from outside, or that show a result without checking it.


@contextmanager
def _as_it_stands(names):
    yield


@contextmanager
def _rows_on_standard_input(names):
    Path("piped.csv").write_text("x,y\n1,2\n3,4\n", encoding="utf-8")
    with Path("piped.csv").open(encoding="utf-8") as rows, mock.patch("sys.stdin", rows):
        yield
    assert names["chunk"].matrix(["x", "y"])[-1].tolist() == [3, 4]


@contextmanager
def _record_of_a_stage(names):
    """A mass of 2 with viscous and Coulomb friction."""
    force = np.repeat(np.random.default_rng(0).uniform(-10, 10, 100), 20)
    speed = np.zeros(len(force))
    for row in range(1, len(force)):
        last = speed[row - 1]
        speed[row] = last + 0.01 * (force[row - 1] - 3 * last - np.sign(last)) / 2
    record = {"states": {"speed": speed}, "inputs": {"force": force}, "dt": 0.01}
    names.update(bellwork=bellwork, record=record, speeds=np.linspace(-1, 1, 8))
    with _mass_of_two(names):
        yield


@contextmanager
def _module_with_an_adc(names):
    adc = SimpleNamespace(strobe=Signal(), x=Signal(signed(16)), y=Signal(signed(16)))
    names.update(m=Module(), adc=adc, replace=replace, Design=bellwork.Design, Core=Core)
    with _module_that_elaborates(names):
        yield


@contextmanager
def _module_that_elaborates(names):
    yield
    Fragment.get(names["m"], None)


@contextmanager
def _mass_of_two(names):
    yield
    assert abs(names["mass"] - 2) < 0.1


@contextmanager
def _no_place_and_route(names):
    with mock.patch.object(bellwork, "build", stand_in_for_build()):
        yield


@contextmanager
def _slope_of_a_sine(names):
    yield
    assert abs(names["slope"] - np.cos([1, 2])).max() < 0.01


@contextmanager
def _saved_session(names):
    yield
    assert [column.name for column in bellwork.load_model("flow.json").outputs] == ["flow"]


SETTINGS = {
    'read_chunks("-"': _rows_on_standard_input,
    "mass = 1 / model.B": _mass_of_two,
    "m = Module()": _module_that_elaborates,
    "bellwork.build(": _no_place_and_route,
    "slope = bellwork.predict(": _slope_of_a_sine,
    '.save("flow.json")': _saved_session,
    # The manual of 0.1.0 left out the inputs of these two.
    "identify(**record": _record_of_a_stage,
    "adc.strobe": _module_with_an_adc,
}
"""By a piece of the block's text."""
