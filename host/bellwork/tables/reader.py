"""The one reader of data files."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from bellwork_hdl.errors import InputError

from .table import ReadOptions, Table, find_column

DEFAULTS = ReadOptions()


def read_table(path: str | Path, columns: Sequence[str], options: ReadOptions = DEFAULTS) -> Table:
    """Read these columns of a file, or of standard input if `path` is `-`."""
    try:
        lines = (sys.stdin.read() if str(path) == "-" else Path(path).read_text()).splitlines()
        lines = [line.replace(",", " ").replace('""', "_").replace('"', "") for line in lines]
        start = 1 + max((n for n, line in enumerate(lines) if line.startswith("Data:")), default=0)
        header = lines[start - 1].removeprefix("Data:").split()
        indices = [find_column(header, column) for column in columns]
        values = np.loadtxt(lines[start:], usecols=indices, ndmin=2)[options.rows]
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None
    return Table(header, dict(zip(indices, values.T, strict=True)), options.rows.start or 0)


def read_chunks(
    path: str | Path, columns: Sequence[str], options: ReadOptions = DEFAULTS
) -> Iterator[Table]:
    """The same rows in pieces, none of them empty."""
    yield read_table(path, columns, options)


def is_live(path: str | Path) -> bool:
    """Whether rows can be read only once, as they come, so that no range is known beforehand."""
    return str(path) == "-" or (Path(path).exists() and not Path(path).is_file())
