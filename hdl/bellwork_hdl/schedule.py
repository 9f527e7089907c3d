"""How far to fold a design for a budget of multipliers."""

import math
from collections.abc import Iterator
from dataclasses import replace

from .datapath import Schedule
from .design import Design
from .errors import InputError
from .specification import MAX_FOLD


def schedule(design: Design) -> Schedule:
    """`design.schedule`."""
    return design.schedule


def foldings(design: Design) -> Iterator[Design]:
    """`design`, and then ever more folded forms of it, roughly from the fastest to the smallest."""
    yield design
    for fold, lookahead in design.rule.foldings(design):
        if fold <= MAX_FOLD:
            yield replace(design, fold=fold, lookahead=lookahead)


def fold_to(design: Design, multipliers: int) -> Design:
    """The first of its foldings that needs no more than `multipliers`."""
    fewest = math.inf
    for candidate in foldings(design):
        if (needed := candidate.schedule.multipliers) <= multipliers:
            return candidate
        fewest = min(fewest, needed)
    raise InputError(f"the design needs at least {fewest} multipliers, not {multipliers}")
