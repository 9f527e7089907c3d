"""The commands that the README and the tutorial show."""

import re
import shlex
import shutil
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
