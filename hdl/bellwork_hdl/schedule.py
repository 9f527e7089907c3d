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
    operations = design.outputs * design.bank_count
    folds = sorted({math.ceil(operations / lanes) for lanes in range(1, operations + 1)})
    folds += [2 * operations, 4 * operations, 8 * operations]
    # Without look-ahead a sample takes about three passes over its weights, and the loop's latency.
    options: list[tuple[int, int, int | None]]
    options = [(3 * fold + 6, fold, 0) for fold in folds if fold >= design.fold]
    if design.lookahead != 0:
        options += [(fold, fold, None) for fold in folds if fold > design.fold]
    for _, fold, lookahead in sorted(options, key=lambda option: option[0]):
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
