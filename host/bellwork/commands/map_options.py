"""The options that describe a static map."""

import pkgutil
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..models import Rows
    from ..tables import Table

# Listed without importing them, which would slow --help down.
_FOLDER = Path(__file__).parents[1] / "models" / "bases"
BASES = [module.name for module in pkgutil.iter_modules([str(_FOLDER)]) if module.name != "basis"]


def add_columns(parser: ArgumentParser, *, required: bool = True) -> None:
    """Add `--x` and `--y`, for `named_rows`."""
    for flag, role in (("--x", "an input"), ("--y", "a target")):
        parser.add_argument(
            flag,
            action="append",
            default=[],
            required=required,
            metavar="COL",
            help=f"{role}, by name or as @3 for the third column; repeat it for more",
        )


def named_rows(args: Namespace, table: Table) -> tuple[Rows, list[str], list[str]]:
    """The rows, and the names of the inputs and of the targets as the file spells them."""
    x, y = [table.name(column) for column in args.x], [table.name(column) for column in args.y]
    return {name: table[name] for name in x + y}, x, y


def add_map(parser: ArgumentParser, *, required: bool = True) -> None:
    """Add the columns, and `--basis` and `--size`, which may be None."""
    add_columns(parser, required=required)
    add = parser.add_argument
    add("--basis", choices=BASES, help="the features (default: gaussian, or the design's)")
    add(
        "--size",
        type=int,
        metavar="N",
        help="centres across an input's range, Bernstein degree + 1, or hidden units "
        "(default: chosen from the data)",
    )
