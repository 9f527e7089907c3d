"""What is to be fitted, and what a device is to do about it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes, Reals

from ...models import Rows, StaticMap
from ..annealing import Annealing
from ..training import Stage, TrainingRun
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
class TrainingPlan:
    """The first run learns every output. Any others learn one again, with a λ of its own.

    model: the blank map that the weights are for.
    exact: the minimum that the runs descend towards, solved in float. It gives [row, output] in
        the user's units, for comparison alone.
    in_service: sets the learned map to go on by itself.
    """

    model: StaticMap
    runs: Sequence[TrainingRun[StaticMap]]
    smooth: float
    smooth_by_output: Sequence[float]
    passes: int
    exact: Callable[[Rows], Reals] | None = None
    in_service: Callable[[StaticMap], StaticMap] = lambda model: model


def shuffled_stages(
    record: Records, annealing: Annealing, passes: int, steps: Codes, smoothing: Codes | None
) -> Iterator[Stage]:
    """For each step of `annealing`, given as codes for data rows and for curvature rows.

    A long record goes round in parts, so that the steps can change within a pass.
    """
    shuffled = record[np.random.default_rng(0).permutation(len(record))]
    parts = np.array_split(shuffled, math.ceil(len(record) / _LONGEST_RECORD))
    done = 0
    for stage, repeats in enumerate(annealing.allocate(passes * len(parts))):
        settings = {} if smoothing is None else {"smoothing_step": (int(smoothing[stage]),)}
        if len(parts) == 1:
            yield Stage(parts[0], np.full(repeats, steps[stage]), settings)
        else:
            for repeat in range(done, done + repeats):
                yield Stage(parts[repeat % len(parts)], steps[stage : stage + 1], settings)
        done += repeats
