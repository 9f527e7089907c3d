"""What is to be fitted, and what a device is to do about it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes, Reals

from ...models import Rows, StaticMap
from ..annealing import Annealing
from ..training import Course, Stage
from .form import MapForm

GENTLE_STEP = 0.2
"""The largest step of a fit that stops early, whose weights may be taken at any moment."""

_LONGEST_RECORD = 1 << 15


@dataclass(frozen=True)
class Task:
    """What is `None` is left to choose.

    rows: those to learn. They are in random order, and within the ranges.
    smooth: Bishop's λ.
    at_data: whether the curvature is penalised at the rows, and not evenly over the range.
    """

    rows: Rows
    form: MapForm
    smooth: float | None
    at_data: bool
    passes: int | None
    stops_early: bool


@dataclass(frozen=True)
class Recipe:
    """The first course learns every output. Any others learn one again, with a λ of its own.

    model: the blank map that the weights are for.
    exact: the minimum that the courses descend towards, solved in float. It gives [row, output] in
        the user's units, for comparison alone.
    """

    model: StaticMap
    courses: Sequence[Course[StaticMap]]
    smooth: float
    smooth_by_output: Sequence[float]
    passes: int
    exact: Callable[[Rows], Reals] | None = None


def shuffled_stages(
    record: Records, annealing: Annealing, passes: int, steps: Codes, smoothing: Codes | None
) -> Iterator[Stage]:
    """For each step of `annealing`, given as codes for data rows and for curvature rows.

    A long record goes round in parts, so that the steps can change within a pass.
    """
    shuffled = record[np.random.default_rng(0).permutation(len(record))]
    parts = np.array_split(shuffled, math.ceil(len(record) / _LONGEST_RECORD))
    done = 0
    for rung, turns in enumerate(annealing.turns(passes * len(parts))):
        settings = {} if smoothing is None else {"smoothing_step": (int(smoothing[rung]),)}
        if len(parts) == 1:
            yield Stage(parts[0], np.full(turns, steps[rung]), settings)
        else:
            for turn in range(done, done + turns):
                yield Stage(parts[turn % len(parts)], steps[rung : rung + 1], settings)
        done += turns
