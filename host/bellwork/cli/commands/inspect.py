"""Show the columns of a data file as they are understood."""

from argparse import ArgumentParser, Namespace
from datetime import UTC, datetime
from typing import Any

import bellwork

from .. import options
from ..answer import Answer, aligned

_MOST_LINES = 60


def configure(parser: ArgumentParser) -> None:
    options.add_data(parser)


def run(args: Namespace) -> Answer:
    notes, columns = bellwork.tables.survey(args.data, options.read_options(args), options.as_flag)
    rows = max(column.rows for column in columns)
    constants = notes.get("constants", {})
    settings = [_setting(key, value) for key, value in notes.items() if _is_setting(key)]
    lines = [", ".join([f"{notes['format']}: {rows:,} rows", *settings]), ""]

    table = [["", "name", "unit", "values", "first", "min", "max"]]
    for place, column in enumerate(columns, 1):
        figures = (_show(v, column.kind) for v in (column.first, column.min, column.max))
        table.append([f"@{place}", column.name, column.unit, f"{column.values:,}", *figures])
    lines += aligned(table, str.ljust)

    lines += _section("Cannot be learned", [c.problem for c in columns if c.problem])
    lines += _section("Skipped, as no rows", notes.get("messages", []))
    lines += _section(
        "Single values", [f"{name} = {value!r:.60}" for name, value in constants.items()]
    )
    summary = "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)
    return Answer({"rows": rows, **notes, "columns": columns}, summary)


def _is_setting(key: str) -> bool:
    return key not in ("format", "constants", "messages")


def _setting(key: str, value: Any) -> str:
    name = key.replace("_", " ")
    return f"no {name}" if value is None else f"{name} {value!r}"


def _show(value: Any, kind: str) -> str:
    if value is None:
        return ""
    if kind == "time":
        return datetime.fromtimestamp(value, UTC).isoformat().replace("+00:00", "Z")
    return f"{value:.12g}"


def _section(title: str, lines: list[str]) -> list[str]:
    more = [f"and {len(lines) - _MOST_LINES} more (see --json)"] if lines[_MOST_LINES:] else []
    return ["", f"{title}:", *(f"  {line}" for line in lines[:_MOST_LINES] + more)] if lines else []
