"""The options that describe a static map."""

import pkgutil
from argparse import ArgumentParser
from pathlib import Path

# Listed without importing them, which would slow --help down.
_FOLDER = Path(__file__).parents[1] / "models" / "bases"
BASES = [module.name for module in pkgutil.iter_modules([str(_FOLDER)]) if module.name != "basis"]


def add_map(parser: ArgumentParser, *, required: bool = True) -> None:
    """Add `--x` and `--y`, which are lists, and `--basis` and `--size`, which may be None."""
    add = parser.add_argument_group("the map").add_argument
    for flag, role in (("--x", "an input"), ("--y", "a target")):
        help = f"{role}, by name or as @3 for the third column; repeat it for more"
        add(flag, action="append", default=[], required=required, metavar="COL", help=help)
    add("--basis", choices=BASES, help="the features (default: gaussian, or the design's)")
    add(
        "--size",
        type=int,
        metavar="N",
        help="centres across an input's range, Bernstein degree + 1, or hidden units "
        "(default: chosen from the data)",
    )
