"""The commands that the README and the tutorial show, and the installed package."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bellwork.cli import build_parser, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_the_commands_run_in_order(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"(?m)^bellwork (.+)$", (ROOT / page).read_text())
    assert commands
    for arguments in map(shlex.split, commands):
        if arguments[0] == "build":
            # Routing takes minutes; the bitstream test covers it on a small design.
            assert Path(build_parser().parse_args(arguments).design).exists()
        else:
            assert main(arguments) == 0, arguments


def test_links_lead_to_files():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_wheel_fits_and_exports_outside_the_checkout(tmp_path):
    def run(*command, **options):
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout

    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    shutil.copy(ROOT / "examples/sensor.csv", tmp_path)

    def python(line):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        return run(sys.executable, *shlex.split(line), cwd=tmp_path, env=environment, text=True)

    assert str(tmp_path) in python("-c 'import bellwork_hdl; print(bellwork_hdl.__file__)'")
    fit = json.loads(python("-m bellwork fit sensor.csv --x counts --y celsius -o m.json --json"))
    assert (fit["device"], fit["rmse"] < 0.2) == ("virtual", True)
    exported = json.loads(python("-m bellwork export m.json -o core --json"))
    assert f"module {exported['top']}" in (tmp_path / exported["verilog"]).read_text()
