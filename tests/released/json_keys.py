"""The keys that each command prints with `--json`."""

import json
import signal
import subprocess
import sys
from contextlib import chdir

import numpy as np
from released import simulated
from released.observe import DESIGNS, MODELS, command

CURVE = "curve.csv --x volts --y flow --device model"

RUNS = {
    "inspect": "inspect curve.csv",
    "doctor": "doctor",
    "fit": f"fit {CURVE} --size 8 --passes 3 -o out.json",
    "track": f"track {CURVE} --size 8 --step 0.5 -o out.csv --save out.json",
    "track-plant": "track motor.csv --from {models}/derivatives.json --device model -o out.csv",
    "predict": "predict {models}/gaussian.json curve.csv --device model -o out.csv",
    "predict-plant": "predict {models}/linear.json dryer.csv -o out.csv",
    "solve": f"solve {CURVE} --size 8 -o out.json",
    "diffuse": "diffuse {models}/gaussian.json --width 0.1 -o out.json",
    "identify-states": "identify motor.csv --state angle --state speed --input volts --time t"
    " --device model -o out.json",
    "identify-output": "identify dryer.csv --input heater --output draught --time t"
    " --input-lags 4 --output-lags 0 --dead-time 0 --device model -o out.json",
    "study": f"study {CURVE} --budget 3 --basis bernstein --passes 3 -o out.toml --save out.json",
    "export": "export {designs}/snapshots.toml -o core",
    "export-plain": "export {models}/network.json --plain --predict-only --port volts=u8:0.02"
    " -o core",
    "selftest": "selftest --samples 100",
    "papers": "papers -o out.html",
    "serve": "serve gaussian-1d",
}
"""All the commands but `build`, which prints nothing without place and route."""


def keys_of(run, folder):
    with chdir(folder):
        for simulate, rows in (simulated.curve, 60), (simulated.motor, 240), (simulated.dryer, 240):
            columns = simulate(np.random.default_rng(0), rows, 0)
            simulated.write_table(f"{simulate.__name__}.csv", columns)
        arguments = [word.format(models=MODELS, designs=DESIGNS) for word in RUNS[run].split()]
        facts = _serve(arguments) if run == "serve" else command(*arguments)
    if run == "doctor":
        facts["ports"] = []  # They depend on what is plugged in.
    return sorted(set(_paths(facts)))


def _serve(arguments):
    line = [sys.executable, "-m", "bellwork", *arguments, "--json"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        try:
            server.stderr.readline()  # The port, once it is open.
        finally:
            server.send_signal(signal.SIGTERM)
        return json.loads(server.communicate(timeout=60)[0])


def _paths(value, place=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{place}.{key}"
            yield from _paths(item, f"{place}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _paths(item, f"{place}.*")
