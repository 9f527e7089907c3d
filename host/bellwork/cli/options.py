"""The options that several commands share."""

import math
import shlex
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import bellwork
from bellwork_hdl.errors import InputError, Option, require_distinct

from ..output import check_writable, would_replace
from .answer import warn

_MOST_MESSAGES = 5
_FLAGS = {
    "arrays": "array",
    "derivatives": "derivative",
    "outputs": "output",
    "ranges": "range",
    "signs": "sign",
    "states": "state",
}
"""Where a flag is not spelled as its keyword argument is."""


def as_flag(option: Option) -> str:
    """An option of the Python API, as a user of the command line would type it."""
    flag = "--" + _FLAGS.get(option.name, option.name).replace("_", "-")

    def typed(value: object) -> str:
        match value:
            case tuple():
                return ":".join("" if end is None else str(end) for end in value)
            case dict():
                [(name, item)] = value.items()
                return f"{name}={typed(item)}"
        return str(value)

    return (
        flag
        if option.value is None or option.value is True
        else f"{flag} {shlex.quote(typed(option.value))}"
    )


def add_input(parser: ArgumentParser, *flags: str, **settings: Any) -> None:
    """Add an argument that names a file to read, which no output may then replace."""
    _note(parser, "_inputs", parser.add_argument(*flags, **settings).dest)


def add_output(
    parser: ArgumentParser,
    *flags: str,
    folder: bool = False,
    may_replace: str | None = None,
    **settings: Any,
) -> None:
    """Add an option that names a `Path` to write, which is checked before the command runs.

    Without flags it is the required `-o`, as `args.out`. `may_replace` is the `dest` of an
    input that it is allowed to update.
    """
    if not flags:
        flags, settings = ("-o", "--out"), {"required": True} | settings
    action = parser.add_argument(*flags, type=Path, **settings)
    _note(parser, "_outputs", (action.dest, folder, may_replace))


def check_outputs(args: Namespace) -> list[Path]:
    """The outputs given, once it is known that each can be written and destroys nothing."""
    given = vars(args)
    named = ((dest, given[dest]) for dest in given.get("_inputs", ()) if given[dest])
    taken = [(dest, Path(p)) for dest, one in named for p in (one if type(one) is list else [one])]
    outputs = []
    for dest, folder, may_replace in given.get("_outputs", ()):
        if (path := given[dest]) is None:
            continue
        check_writable(path, folder=folder)
        for other, other_path in taken:
            if other != may_replace and not folder and would_replace(path, other_path):
                role = "an input" if other in given.get("_inputs", ()) else "another output"
                raise InputError(f"cannot write {path}: it is also {role} of this command")
        taken.append((dest, path))
        outputs.append(path)
    return outputs


def add_data(parser: ArgumentParser, **settings: Any) -> None:
    """Add DATA and the options that say how to read it, for `read_data` and `stream_data`."""
    settings = {"help": "a data file, or - for standard input"} | settings
    add_input(parser, "data", metavar="DATA", **settings)
    add = parser.add_argument_group("reading DATA").add_argument
    add("--rows", type=_rows, default=slice(None), metavar="A:B", help="data rows A to B-1, from 0")
    add("--separator", type=_separator, metavar="CHAR", help="between cells; also tab or space")
    add("--decimal", choices=list(".,"), metavar="MARK", help="the decimal mark: . or ,")
    add("--header-line", type=_line, metavar="N", help="the line of names, from 1; 0 for none")
    add("--data-line", type=_line, metavar="N", help="the line of the first data row, from 1")
    add("--encoding", type=_encoding, default="utf-8", help="of text, such as cp1252")
    add("--sheet", metavar="NAME", help="a workbook's sheet (default: the first)")
    add(
        "--samples",
        choices=["rows", "columns", "elements"],
        help="what a sample is in a 2-D array (default: rows, unless it is wide or a grid)",
    )


def read_options(args: Namespace, keep_empty: bool = False) -> bellwork.tables.ReadOptions:
    options = bellwork.tables.ReadOptions
    known = {name: getattr(args, name) for name in options._fields if name != "keep_empty"}
    return options(**known, keep_empty=keep_empty)


def read_data(
    args: Namespace, columns: Sequence[str], path: str | None = None
) -> bellwork.tables.Table:
    """For learning, which leaves out the rows with an empty cell."""
    table = bellwork.tables.read_table(
        path or args.data, columns, read_options(args, keep_empty=True)
    )
    _warn_of(table.messages, len(table.messages))
    return table


def stream_data(
    args: Namespace, columns: Sequence[str], keep_empty: bool = False, optional: Sequence[str] = ()
) -> Iterator[bellwork.tables.Table]:
    first, count = list[object](), 0
    try:
        for table in bellwork.tables.read_chunks(
            args.data, columns, read_options(args, keep_empty), optional
        ):
            first, count = [*first, *table.messages][:_MOST_MESSAGES], count + len(table.messages)
            yield table
    finally:
        _warn_of(first, count)


def _warn_of(messages: Sequence[object], count: int) -> None:
    named = ", ".join(map(str, messages[:_MOST_MESSAGES]))
    more = f" and {count - _MOST_MESSAGES:,} more" if count > _MOST_MESSAGES else ""
    warn([f"skipped what is no row: {named}{more}"] if count else [])


def add_keep_all(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--keep-all", action="store_true", help="leave no row out for being wild or stuck"
    )


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        default="virtual",
        help="virtual (the compiled gateware; the default), model (its bit-exact numpy model), "
        "or a serial port",
    )


def add_design(parser: ArgumentParser) -> None:
    add_input(
        parser, "--design", help="learn on this design: a shipped name, a TOML file or a model"
    )


def add_rule(parser: ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--rule",
        choices=["nlms", "rls"],
        help="learn by the normalised gradient, a sample a clock, or by recursive least squares, "
        f"in far fewer samples (default: the design's, or else {default})",
    )


def add_forget(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--forget",
        type=finite,
        metavar="FACTOR",
        help="the forgetting factor of rls, from 0.5 to 1, such as 0.99 to remember about 100 rows "
        "(default: the model's own, or else 1, which forgets nothing)",
    )


def add_guards(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--no-guards",
        dest="guards",
        action="store_false",
        help="learn every row, even at rest or with a wild target",
    )


def add_range(parser: ArgumentParser) -> None:
    """Add `--range`, for `ranges`."""
    parser.add_argument(
        "--range",
        type=_range,
        action="append",
        default=[],
        metavar="COL=LO:HI",
        help="fix a column's range; repeat it for each column",
    )


def columns(table: bellwork.tables.Table, named: Sequence[str]) -> dict[str, Any]:
    """Those of `table` that the user named, by their names as the file spells them."""
    names = [table.name(column) for column in named]
    require_distinct(names)
    return {name: table[name] for name in names}


def given(args: Namespace, *names: str) -> dict[str, Any]:
    """Options, as the keyword arguments of the same names."""
    return {name: getattr(args, name) for name in names}


def ranges(args: Namespace, table: bellwork.tables.Table) -> dict[str, tuple[float, float]]:
    """The ranges given, by the names that their columns have in `table.names`."""
    found: dict[str, tuple[float, float]] = {}
    for column, limits in args.range:
        if found.setdefault(table.name(column), limits) != limits:
            raise InputError(f"--range is given twice for {column!r}")
    return found


def add_report(parser: ArgumentParser) -> None:
    add_output(parser, "--report", metavar="FILE.html", help="write the plots, as one page")


def report_page(args: Namespace, title: str) -> bellwork.report.Page | None:
    """Call it before the work starts, so that a missing extra wastes none."""
    return bellwork.report.Page(title) if args.report else None


def command_with(args: Namespace, **chosen: object) -> list[str]:
    """The command as it was typed, with the options that it left to be `chosen` spelled out."""
    left = {name: value for name, value in chosen.items() if getattr(args, name) in (None, "auto")}
    return [*args.argv, *(word for name in left for word in (f"--{name}", str(left[name])))]


def finite(text: str) -> float:
    """An argument's type: a number, but not NaN or infinity."""
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not a finite number")


def _rows(text: str) -> slice:
    ends = text.split(":")
    if len(ends) != 2 or not all(end.isdecimal() for end in ends if end):
        raise ArgumentTypeError(f"expected A:B, counted from 0, such as 0:500 or 500:, not {text}")
    return slice(*(int(end) if end else None for end in ends))


def _separator(text: str) -> str:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(separator) != 1 or separator.isalnum() or separator in '."+-\r\n':
        raise ArgumentTypeError(f"expected tab, space or one mark such as ';', not {text!r}")
    return separator


def _line(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"expected a line's number, not {text!r}")
    return int(text)


def _encoding(text: str) -> str:
    try:
        b"0".decode(text, "replace")
    except LookupError, UnicodeError:
        raise ArgumentTypeError(f"{text!r} is not a known encoding") from None
    return text


def _range(text: str) -> tuple[str, tuple[float, float]]:
    column, _, limits = text.rpartition("=")
    if not column or limits.count(":") != 1:
        raise ArgumentTypeError(f"expected COL=LO:HI, such as x=-1:1, not {text}")
    low, high = map(finite, limits.split(":"))
    if low >= high:
        raise ArgumentTypeError(f"in {text}, the low end must be below the high end")
    return column, (low, high)


def _note(parser: ArgumentParser, name: str, entry: object) -> None:
    parser.set_defaults(**{name: [*(parser.get_default(name) or ()), entry]})
