# amaranth: UnusedElaboratable=no
"""What a design costs in clocks and multipliers, and how far to fold it for a budget."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from .datapath import Datapath
from .design import MAX_FOLD, Design
from .errors import InputError
from .learner import Plan, Replan, first_plan
from .parts import Parts

_MOST_TRIALS = 60
_HANDSHAKE_CLOCKS = 2
"""The core's input register and its output queue."""


@dataclass(frozen=True)
class Schedule:
    """The same for every family of parts."""

    plan: Plan
    latency_clocks: int
    """From taking a sample to offering its result."""
    multipliers: int
    drain_clocks: int
    """After this long in the datapath, a sample has left no work behind."""

    @property
    def clocks_per_sample(self) -> int:
        return self.plan.interval

    @property
    def lookahead(self) -> int:
        return self.plan.lookahead

    @property
    def datapath_latency(self) -> int:
        return self.latency_clocks - _HANDSHAKE_CLOCKS


@cache
def schedule(design: Design) -> Schedule:
    plan = first_plan(design)
    for _ in range(_MOST_TRIALS):
        try:
            datapath = Datapath(design, Parts(), plan)
        except Replan as replan:
            plan = replan.plan
            if plan.interleaved and plan.lags:
                plan = replace(first_plan(design), interleaved=False)
        else:
            latency = datapath.latency + _HANDSHAKE_CLOCKS
            return Schedule(plan, latency, datapath.multiplier_count, datapath.length)
    raise AssertionError(f"the loops of {design} do not close")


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
        if (needed := schedule(candidate).multipliers) <= multipliers:
            return candidate
        fewest = min(fewest, needed)
    raise InputError(f"the design needs at least {fewest} multipliers, not {multipliers}")
