"""What a command has to say when it ends."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple


class Answer(NamedTuple):
    """facts: the object that `--json` prints. It may hold paths, and numpy arrays and numbers.

    summary: what is printed otherwise. Left out, it is the facts, one to a line.
    status: the exit status.
    """

    facts: Mapping[str, Any]
    summary: str | None = None
    status: int = 0


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"bellwork: warning: {warning}", file=sys.stderr)


def ranges_and_errors(
    ranges: Mapping[str, tuple[float, float]], outputs: Iterable[str], errors: Iterable[float]
) -> list[str]:
    """Lines for a summary."""
    lines = [f"range of {name}: {low:.12g} to {high:.12g}" for name, (low, high) in ranges.items()]
    return lines + [
        f"RMSE of {name}: {rmse:.4g}" for name, rmse in zip(outputs, errors, strict=True)
    ]


def aligned(rows: Sequence[Sequence[str]], justify: Callable[[str, int], str]) -> list[str]:
    """Lines with the cells in columns."""
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return ["  ".join(map(justify, row, widths, strict=True)).rstrip() for row in rows]
