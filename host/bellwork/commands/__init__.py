"""The subcommands. Each module here that defines `run` is one, and takes the module's name.

Its docstring is its help, `configure(parser)` adds its options, and `run(args)` returns an
`Outcome`. Every module is imported for `bellwork --help`, so numpy, Amaranth and whatever needs
them are imported inside `run`.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Outcome(NamedTuple):
    """What a command has to say when it ends.

    facts: the object that `--json` prints. It may hold paths, and numpy arrays and numbers.
    summary: what is printed otherwise. Left out, it is the facts, one to a line.
    status: the exit status.
    """

    facts: Mapping[str, Any]
    summary: str | None = None
    status: int = 0
