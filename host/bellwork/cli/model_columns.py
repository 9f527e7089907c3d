"""Finding a saved model's columns in a data file."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence

import bellwork
from bellwork_hdl.errors import InputError

from . import options


def add_column(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="NAME=COL",
        help="read the model's column NAME from the column COL of DATA; repeat it for more",
    )


def stream_rows(
    args: Namespace,
    model: bellwork.Model,
    names: Sequence[str],
    keep_empty: bool = False,
    optional: Sequence[str] = (),
) -> Iterator[bellwork.models.Rows]:
    """DATA piece by piece, under the model's `names`, and those of `optional` that it has."""
    renamed = _renamed(args.column, list(dict.fromkeys([*model.learns_from, *names])))
    sources = {name: renamed.get(name, name) for name in names}
    others = {name: renamed.get(name, name) for name in optional}
    time, first = model.time if isinstance(model, bellwork.models.Plant) else None, None
    for table in options.stream_data(args, [*sources.values()], keep_empty, [*others.values()]):
        first = first or table
        sources |= {
            name: source for name, source in others.items() if source in table or name in renamed
        }
        yield {
            name: table.elapsed(source, first) if name == time else table[source]
            for name, source in sources.items()
        }


def _renamed(pairs: Sequence[str], names: list[str]) -> dict[str, str]:
    renamed = {}
    for pair in pairs:
        # A name may itself hold an equals sign.
        name = max((name for name in names if pair.startswith(f"{name}=")), key=len, default=None)
        if name is None:
            known = ", ".join(map(repr, names))
            raise InputError(f"--column {pair}: expected NAME=COL, with NAME one of {known}")
        renamed[name] = pair.removeprefix(f"{name}=")
    return renamed
