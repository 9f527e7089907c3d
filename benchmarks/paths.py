"""Times each path that a user takes, at one and at ten times a size, with its peak memory.

python -m benchmarks.paths [WORD ...]

Each run is a fresh process, so its time includes starting Python, and reading and writing files.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import signal

from bellwork.tables import write_csv

# A child inherits its parent's peak memory, so a small process stands in between.
_METER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
megabytes = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, megabytes)
sys.exit(os.waitstatus_to_exitcode(status))
"""

_ARRAYS = """
import sys, numpy as np, bellwork
x = np.random.default_rng(0).uniform(-2, 2, int(sys.argv[1]))
y = np.sin(3 * x)
"""
_SAMPLES = """
design = bellwork.Design.load("gaussian-1d")
samples, data = design.sample.zeros(len(x)), design.formats.data
samples["x"][:, 0], samples["target"][:, 0] = data.encode(x / 2), data.encode(y / 2)
samples["learn"] = 1
"""
_SERVED = """
import subprocess
serve = [sys.executable, "-m", "bellwork", "serve", "gaussian-1d"]
server = subprocess.Popen(serve, stdout=subprocess.PIPE, text=True)
try:
    bellwork.open_device(server.stdout.readline().strip()).process(samples)
finally:
    server.terminate()
    server.wait()
"""


@dataclass(frozen=True)
class Case:
    """`words` follow `python`, with {rows} for the size. A `cold` case starts with no cache."""

    name: str
    words: Sequence[str]
    rows: int = 0
    stdin: str = os.devnull
    cold: bool = False


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def command(name: str, line: str, rows: int = 0, **more: Any) -> Case:
    return Case(name, ["-m", "bellwork", *shlex.split(line)], rows, **more)


def script(name: str, code: str, rows: int) -> Case:
    return Case(name, ["-c", _ARRAYS + code, "{rows}"], rows)


_CURVE = "curve-{rows}.csv --x x --y y"
_SMALL = "curve-200.csv --x x --y y"
_SURFACE = "surface-{rows}.csv --x a --x b --y y"
_PLANT = "plant-{rows}.csv --input u"
_PIPE = "track - --x x --y y --range x=-2:2 --range y=-2:2 -o out.csv"
_BUILD = "build gaussian-1d --board icebreaker -o built"


CASES = [
    command("`--help`", "--help"),
    command("`doctor`", "doctor"),
    command("`inspect`", "inspect curve-{rows}.csv", 100_000),
    command("`track`, cold start", f"track {_SMALL} -o out.csv", cold=True),
    command("`track`, warm start", f"track {_SMALL} -o out.csv"),
    command("`track`", f"track {_CURVE} -o out.csv", 100_000),
    command("`track`, pipe", _PIPE, 100_000, stdin="curve-{rows}.csv"),
    command("`track --report`", f"track {_CURVE} -o out.csv --report out.html", 100_000),
    command("`track`, two inputs", f"track {_SURFACE} -o out.csv", 100_000),
    command("`track`, model", f"track {_CURVE} -o out.csv --device model", 10_000),
    command("`predict`", "predict curve.json curve-{rows}.csv -o out.csv", 100_000),
    command("`predict`, free run", "predict plant.json plant-{rows}.csv -o out.csv", 10_000),
    command("`fit`, few rows", f"fit {_CURVE} -o out.json", 200),
    command("`fit`, many rows", f"fit {_CURVE} -o out.json", 100_000),
    command("`fit --report`", f"fit {_CURVE} -o out.json --report out.html", 200),
    command("`fit`, two inputs", f"fit {_SURFACE} -o out.json", 4000),
    command("`fit`, network", f"fit {_CURVE} --basis network -o out.json", 200),
    command(
        "`identify --state`",
        f"identify {_PLANT} --state y --state rate --dt 0.01 -o out.json",
        10_000,
    ),
    command("`identify --output`", f"identify {_PLANT} --output y -o out.json", 10_000),
    command(
        "`identify --nonlinear`", f"identify {_PLANT} --output y --nonlinear -o out.json", 10_000
    ),
    command("`solve`", f"solve {_CURVE} -o out.json", 100_000),
    command("`track --from`, plant", "track plant-{rows}.csv --from plant.json -o out.csv", 10_000),
    command("`diffuse`", "diffuse curve.json --width 0.1 -o out.json"),
    command("`papers`", "papers -o out.html"),
    command("`study`, cold start", f"study {_SMALL} --budget 0.06 -o out.toml", cold=True),
    command("`export`", "export curve.json -o exported"),
    command("`build`, cold start", _BUILD, cold=True),
    command("`build`, warm start", _BUILD),
    command("`selftest`", "selftest"),
    script("API `track`", "bellwork.track(x, y)", 100_000),
    script("API `predict`", "bellwork.predict(bellwork.load_model('curve.json'), x / 2)", 100_000),
    script("API `fit`", "bellwork.fit(x, y)", 10_000),
    script(
        "API `Regressor`", "bellwork.Regressor().fit(x[:, None], y).predict(x[:, None])", 10_000
    ),
    script(
        "driver, virtual board",
        _SAMPLES + "bellwork.open_device('virtual', design).process(samples)",
        100_000,
    ),
    script("driver, `serve`", _SAMPLES + _SERVED, 100_000),
    script(
        "driver, model", _SAMPLES + "bellwork.open_device('model', design).process(samples)", 10_000
    ),
]

_MODELS = {
    "curve.json": f"fit {_SMALL} -o curve.json",
    "plant.json": "identify plant-10000.csv --input u --output y -o plant.json",
}


def simulated(kind: str, rows: int) -> dict[str, np.ndarray]:
    random = np.random.default_rng(rows)
    a, b = random.uniform(-2, 2, (2, rows))
    noise = random.normal(0, 0.05, rows)
    if kind == "curve":
        return {"x": a, "y": np.sin(3 * a) / (1 + a**2) + noise}
    if kind == "surface":
        return {"a": a, "b": b, "y": np.sin(2 * a) * np.cos(a * b) + noise}
    u = np.repeat(a, 10)[:rows]
    resonance = [[0, 1.0], [-150, -3]], [[0], [100]], np.eye(2), np.zeros((2, 1))
    _, states, _ = signal.lsim(resonance, u, 0.01 * np.arange(rows), interp=False)
    return {"u": u, "y": states[:, 0] + noise / 20, "rate": states[:, 1] + noise / 2}


def measure(case: Case, rows: int, folder: Path) -> Usage:
    words = [word.replace("{rows}", str(rows)) for word in case.words]
    stdin = case.stdin.replace("{rows}", str(rows))
    for word in [*words, stdin]:
        _make_if_input(word, folder)
    for name, line in _MODELS.items():
        if name in " ".join(words) and name != case.name and not (folder / name).exists():
            measure(command(name, line), 0, folder)

    # As after an install, modules are compiled once.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    if case.cold:
        environment["BELLWORK_CACHE"] = tempfile.mkdtemp(dir=folder)
    with (folder / stdin).open("rb") as file:
        done = subprocess.run(
            [sys.executable, "-S", "-c", _METER, sys.executable, *words],
            stdin=file,
            capture_output=True,
            text=True,
            cwd=folder,
            env=environment,
        )
    if done.returncode:
        raise RuntimeError(f"{case.name} failed with {rows} rows:\n{done.stderr}")
    return Usage(*map(float, done.stdout.split()))


def _make_if_input(word: str, folder: Path) -> None:
    kind, _, rows = word.removesuffix(".csv").partition("-")
    if word.endswith(".csv") and rows.isdecimal() and not (folder / word).exists():
        columns = simulated(kind, int(rows))
        write_csv(folder / word, list(columns), *(values.round(6) for values in columns.values()))


def table(words: Sequence[str] = ()) -> str:
    """Markdown, for the paths whose names hold one of `words`, or for all of them."""
    lines = [
        "| Path | Rows | s | CPU s | MB | At 10 times the rows: s | CPU s | MB | Rows a second |",
        "|---" + "|--:" * 8 + "|",
    ]
    with tempfile.TemporaryDirectory() as name:
        for case in CASES:
            if not words or any(word in case.name for word in words):
                try:
                    cells = _cells(case, Path(name))
                except RuntimeError as failure:
                    print(failure, file=sys.stderr)
                    cells = ["", "**failed**", *[""] * 6]
                lines.append(f"| {case.name} | {' | '.join(cells)} |")
                print(lines[-1], file=sys.stderr)
    return "\n".join(lines)


def _cells(case: Case, folder: Path) -> list[str]:
    def shown(usage: Usage) -> list[str]:
        return [f"{usage.seconds:.2f}", f"{usage.cpu_seconds:.2f}", f"{usage.megabytes:.0f}"]

    def warm(rows: int) -> Usage:
        """The first run compiles whatever design the data calls for."""
        return min(measure(case, rows, folder) for _ in range(2))

    if not case.rows:
        return ["", *shown(measure(case, 0, folder) if case.cold else warm(0)), *[""] * 4]
    small, large = warm(case.rows), warm(10 * case.rows)
    rate = 10 * case.rows / large.seconds
    return [f"{case.rows:,}", *shown(small), *shown(large), f"{rate:,.0f}"]


if __name__ == "__main__":
    print(table(sys.argv[1:]))
