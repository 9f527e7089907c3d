"""What a device is to do to fit a map."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes

from ...models import StaticMap
from ..annealing import Annealing
from ..training import Stage, TrainingRun
from .trial import Trial

_LONGEST_RECORD = 1 << 15


@dataclass(frozen=True)
class TrainingPlan:
    """The first run learns every output. Any others learn one again, with a λ of its own.

    model: the blank map that the weights are for.
    trial: the same map in float, or for a network a like one of fixed units.
    in_service: sets the learned map to go on by itself.
    """

    model: StaticMap
    runs: Sequence[TrainingRun[StaticMap]]
    smooth: float
    smooth_by_output: Sequence[float]
    passes: int
    trial: Trial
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
