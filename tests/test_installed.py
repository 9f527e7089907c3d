"""The package as users install it: from a wheel, with its extras, on each Python it runs on."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
EXTRAS = "boards,control,files,plot,sklearn,test"


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True, cwd=ROOT)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    uv("build", "--wheel", "--out-dir", folder)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("python", ["3.14", "3.15"])
def test_the_wheel_does_the_main_job_outside_the_checkout(python, wheel, tmp_path):
    venv = tmp_path / "venv"
    uv("venv", "--python", python, venv)
    locked = "--constraints", "requirements-dev.txt"
    uv("pip", "install", "--python", venv, *locked, f"{wheel}[{EXTRAS}]")
    shutil.copy(ROOT / "examples/sensor.csv", tmp_path)

    def bellwork(line):
        command = [venv / "bin/bellwork", *line.split(), "--json"]
        environment = os.environ | {"PYTHONPATH": ""}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    def facts(line):
        done = bellwork(line)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    fit = facts("fit sensor.csv --x counts --y celsius -o m.json --report m.html")
    assert (fit["device"], fit["rmse"] < 0.2) == ("virtual", True)
    assert facts("track sensor.csv --from m.json -o tracked.csv")["rmse"] < 0.2
    exported = facts("export m.json -o core")
    assert f"module {exported['top']}" in (tmp_path / exported["verilog"]).read_text()

    with h5py.File(tmp_path / "data.h5", "w") as file:
        file["x"] = [1.0, 2.0, 3.0]
    if python == "3.14":
        assert facts("inspect data.h5")["rows"] == 3
    else:
        refused = bellwork("inspect data.h5")
        assert refused.returncode and "h5py, which has no build for Python 3.15" in refused.stderr
