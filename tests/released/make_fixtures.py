"""Makes the files in this folder from simulated data, and records what the release shows of them.

Run it from `tests/`, with the Python of an environment that has release 0.1.0 (commit 06555d8)
installed from a checkout, with its extras:

    RELEASE/.venv/bin/python -m released.make_fixtures [models] [designs] [manual]

Never make them again to let a test pass: users hold files like these.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from itertools import groupby
from pathlib import Path

import numpy as np
from manual_runner import flags_of, steps_of
from released import observe
from released.json_keys import RUNS, keys_of
from released.observe import DATA, DESIGNS, HERE, MODELS, command
from released.simulated import curve, dryer, friction, motor, surface, write_table

import bellwork

COMMIT = "06555d8"
RELEASE = Path(bellwork.__file__).parents[2]

CURVE = "curve.csv --x volts --y flow"
SURFACE = "surface.csv --x a --x b --y height"
MOTOR = "motor.csv --state angle --state speed --input volts"
DRYER = "dryer.csv --input heater"

RECIPES = {
    "gaussian": f"fit {CURVE}",
    "gaussian-2-inputs": f"fit {SURFACE} --y tilt --size 10 --passes 20",
    "bernstein": f"fit {CURVE} --basis bernstein",
    "sigmoid": f"fit {CURVE} --basis sigmoid --size 8 --passes 50",
    "uneven": f"fit {CURVE} --basis uneven --size 8 --passes 50",
    "network": f"fit {CURVE} --basis network --size 6 --passes 50",
    "network-2-inputs": f"fit {SURFACE} --basis network --passes 50",
    "solved": f"solve {CURVE} --size 16",
    "states": f"identify {MOTOR} --time t",
    "derivatives": f"identify {MOTOR} --derivative d_angle --derivative d_speed --dt 0.01",
    "friction": "identify friction.csv --state angle --state speed --input volts --time t"
    " --sign speed --array angle --size 3 --known angle speed 1 --known angle angle 0",
    "linear": f"identify {DRYER} --output temperature --time t",
    "nonlinear": f"identify {DRYER} --output glow --nonlinear --input-lags 2 --output-lags 1",
    "fir": f"identify {DRYER} --output draught --design fir-16",
}

# The settings of a design, and then those of its basis.
HAND_WRITTEN = {
    "folded": ("fold = 4", 'kind = "gaussian"; size = 16'),
    "no-lookahead": ("lookahead = 0; version = 1", 'kind = "bernstein"; degree = 3'),
    "short-lookahead": ("lookahead = 3", 'kind = "gaussian"; size = 16; window = 6; sigma = 0.75'),
    "shallow": ('pipelining = "shallow"; fold = 8', 'kind = "gaussian"; size = 32'),
    "deep": ('pipelining = "deep"', 'kind = "gaussian"; size = 8; derivatives = false'),
    "channels": ("channels = 3; outputs = 2", 'kind = "bernstein"; degree = 2'),
    "predict-only": ("learns = false", 'kind = "gaussian"; size = 16'),
    "snapshots": ("snapshots = true; fold = 2", 'kind = "fir"; taps = 4'),
    "narrow": (
        "outputs = 2; data_width = 10; weight_width = 20; weight_headroom = 2",
        'kind = "gaussian"; size = 12',
    ),
    "bernstein-3d": ("fold = 8", 'kind = "bernstein"; inputs = 3; degree = 1'),
    "sigmoid": ("fold = 4", 'kind = "sigmoid"; inputs = 2; units = 4'),
    "uneven": ("fold = 4", 'kind = "uneven"; units = 6; derivatives = false'),
    "network": ("outputs = 2; fold = 5", 'kind = "network"; inputs = 1; units = 3'),
    "fir-scaled": (
        "fold = 2",
        'kind = "fir"; inputs = 2; taps = 3; dead_time = 7; scaling = true',
    ),
    "state-space-stages": (
        "outputs = 2; fold = 8",
        'kind = "state-space"; states = 2; inputs = 1; differencing = true; constant = true; '
        'signs = 1; arrays = 1; array = "gaussian"; units = 3; filtering = true; '
        'conditioning = "decorrelate"; freezing = true',
    ),
    "arx": (
        "fold = 4",
        'kind = "arx"; signals = 2; taps = 2; dead_time = 3; arrays = 1; units = 2; '
        'conditioning = "scale"',
    ),
    "arx-late": ("fold = 4", 'kind = "arx"; signals = 1; taps = 3; late_targets = true'),
}


def write_record(path, record):
    """As JSON, with a line for each port and each list of values."""
    text = json.dumps(record, indent=1, allow_nan=False)
    innermost = r'\[\n[^][{}]*\]|\{\s*"width"[^{}]*\}'
    text = re.sub(innermost, lambda found: json.dumps(json.loads(found[0])), text)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text + "\n", encoding="utf-8")


def make_data():
    """Long records to learn from, here, and short ones of plants that have since drifted."""
    DATA.mkdir(exist_ok=True)
    sizes = {curve: (200, 24), surface: (400, 24)}
    for simulate in (curve, surface, motor, friction, dryer):
        rng, name = np.random.default_rng(0), f"{simulate.__name__}.csv"
        long, short = sizes.get(simulate, (2000, 48))
        write_table(name, simulate(rng, long, 0))
        write_table(DATA / name, simulate(rng, short, 0.1))


def make_models():
    MODELS.mkdir(exist_ok=True)
    for name, recipe in RECIPES.items():
        print(name, flush=True)
        path, (verb, table, *_) = MODELS / f"{name}.json", recipe.split()
        command(*recipe.split(), "-o", path)
        if verb == "identify":
            runs = ["--warmup 20"]
        else:
            runs = [f"--order {order}" for order in range(3 if table == "curve.csv" else 1)]
        record = {
            "data": table,
            "predictions": {
                options: observe.predictions(path, DATA / table, Path(), options)
                for options in runs
            },
            "tracking": observe.tracking(path, DATA / table, Path()),
            "interface": observe.interface(path, Path("core")),
        }
        del record["interface"]["design"]  # The model's own file has it.
        if verb == "identify":
            record["plant"] = observe.plant(path)
        write_record(observe.record_of(path), record)


def make_designs():
    DESIGNS.mkdir(exist_ok=True)
    shipped = sorted((RELEASE / "hdl/bellwork_hdl/designs").glob("*.toml"))
    for path in shipped:
        shutil.copy(path, DESIGNS)
    for name, (settings, basis) in HAND_WRITTEN.items():
        text = f"{settings}\n\n[basis]\n{basis}\n".replace("; ", "\n")
        (DESIGNS / f"{name}.toml").write_text(text, encoding="utf-8")
    study = f"study {CURVE} --budget 0.1 --basis bernstein --passes 50"
    command(*study.split(), "-o", DESIGNS / "studied.toml")

    for path in sorted(DESIGNS.glob("*.toml")):
        print(path.stem, flush=True)
        interface = observe.design_interface(path, Path("core"))
        settings = [name for name, row in interface["registers"].items() if "read, write |" in row]
        settings.remove("weights area")
        record = {
            "shipped": path.name in [file.name for file in shipped],
            "interface": interface,
            "behaviour": observe.behaviour(bellwork.Design.load(path), settings),
        }
        write_record(observe.record_of(path), record)


def make_manual():
    """Keeps the programs of the release's pages, the names in them, and what each command has."""
    text, names = "# The programs in the manual of release 0.1.0\n", set()
    for path in [RELEASE / "README.md", *sorted((RELEASE / "docs").glob("*.md"))]:
        page = path.read_text(encoding="utf-8")
        names |= set(re.findall(r"(?<![\w/])bellwork(?:_hdl|_sim)?(?:\.\w+)+", page))
        for module, imported in re.findall(r"(?m)^from (bellwork\S*) import (.+)", page):
            names |= {f"{module}.{name}" for name in imported.split(", ")}
        if steps := steps_of(page):
            text += f"\n## {path.relative_to(RELEASE).as_posix()}\n"
        for language, group in groupby(steps, lambda step: step.language):
            texts = [step.text.strip() for step in group]
            for block in ["\n".join(texts)] if language == "sh" else texts:
                text += f"\n```{language}\n{block}\n```\n"
    (HERE / "manual.md").write_text(text, encoding="utf-8")

    commands = {"build", *(run.split()[0] for run in RUNS.values())}
    record = {
        "names": sorted(names - {"bellwork.bit", "bellwork.log"}),  # Those two are files.
        "flags": {name: sorted(flags_of(name)) for name in sorted(commands)},
        "json": {run: keys_of(run, Path(tempfile.mkdtemp(dir="."))) for run in RUNS},
    }
    write_record(HERE / "expected" / "commands.json", record)


def main(parts):
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=RELEASE, text=True)
    if not head.startswith(COMMIT):
        sys.exit(f"this Python has the Bellwork of {RELEASE}, which is not at commit {COMMIT}")
    makers = {"models": make_models, "designs": make_designs, "manual": make_manual}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        make_data()
        for part in parts or makers:
            makers[part]()


if __name__ == "__main__":
    main(sys.argv[1:])
