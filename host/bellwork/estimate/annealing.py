"""The step schedule: how the step falls over the passes."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from bellwork_hdl.fixed import Codes, Reals

_FALL = 0.7
"""The ratio of successive steps, when their number is not given."""


@dataclass(frozen=True)
class Annealing:
    """Falling `steps`, and how long each is taken for, in any unit."""

    steps: Reals
    durations: Reals

    @classmethod
    def between(
        cls, first: float, last: float, count: int | None = None, *, power: float = 0
    ) -> Self:
        """`count` steps of one unit each, whose `power` changes evenly from `first` to `last`.

        At a power of 0 they decay exponentially. At -1 they go as 1/t, which averages noise away
        as least squares does (Robbins and Monro).
        """
        if count is None:
            count = 1 + math.ceil(math.log(last / first, _FALL))
        if not power:
            return cls(np.geomspace(first, last, count), np.ones(count))
        return cls(np.linspace(first**power, last**power, count) ** (1 / power), np.ones(count))

    def __add__(self, later: Annealing) -> Annealing:
        return Annealing(
            np.append(self.steps, later.steps), np.append(self.durations, later.durations)
        )

    def with_durations(self, durations: Reals) -> Annealing:
        return Annealing(self.steps, durations)

    def allocate(self, total: int) -> Codes:
        """How many of `total` passes, or parts of passes, each step gets."""
        ends = np.rint(np.cumsum(self.durations) / self.durations.sum() * total).astype(np.int64)
        return np.diff(ends, prepend=0)
