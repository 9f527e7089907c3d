"""Fitting any basis that is linear in its weights."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
from scipy import sparse

from bellwork_hdl.bases.static import MAX_ORDER
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes, Reals

from ..models.kinds.static import StaticMap
from .plan import Plan, Task
from .selection import own_smooths, select
from .trial import Trial

SMALLEST_SIZE = 4

_BUDGET = 4e6
"""The most samples to learn where each touches one weight. Wider samples get fewer."""


def sizes_below(size: int) -> list[int]:
    """Two rungs to each halving."""
    ladder = (round(size / 2 ** (rung / 2)) for rung in range(1, 2 * size.bit_length()))
    return [smaller for smaller in ladder if smaller >= SMALLEST_SIZE]


class LinearMethod(ABC):
    """A subclass gives float features and the sizes to try. The rest is alike for all."""

    largest_step: ClassVar[float] = 1.0
    modest_size: ClassVar[int] = 0
    """Only a stiff penalty calls for a smaller size than this."""

    @abstractmethod
    def ample_sizes(self, inputs: int, rows: int) -> Sequence[int]:
        """The usual size, and then larger ones, which are taken only on strong evidence."""

    def smaller_sizes(self, size: int) -> Sequence[int]:
        """Falling sizes, to try once λ is known."""
        return sizes_below(size)

    @abstractmethod
    def features(self, model: StaticMap, samples: Records) -> sparse.csr_array:
        """[sample, weight], as the core has them for each sample's `x` and `order`."""

    def blank(self, task: Task, size: int) -> StaticMap:
        return task.blank(size)

    def budget(self, model: StaticMap) -> float:
        """The most samples to learn."""
        return _BUDGET / model.design.bank_count**0.25

    def settings(self) -> Mapping[str, int]:
        """Registers that hold while learning, and are not kept in the model."""
        return {}

    def least_energy(self, model: StaticMap) -> float:
        """The step is divided by the greater of this and φ·φ."""
        return model.design.basis.energy_range[0]

    def curvature_gain(self, model: StaticMap) -> float:
        """Turns the output of a curvature row into the second derivative."""
        return model.basis.derivative_gain(model.design, model.size, model.preset, 2)

    def cells(self, model: StaticMap) -> int:
        """Into about this many parts the map can divide an input's range."""
        return model.size - 1

    def overhang(self, model: StaticMap) -> float:
        """How far the penalty goes on past each end of the range, as a share of it."""
        return 0.0

    def plan(self, task: Task) -> Plan:
        trial, smooth = select(self, task)
        own = {} if task.stops_early else own_smooths(trial, task)
        return replace(
            self._descent(task, trial, smooth),
            exact=trial.minimum([own.get(output, smooth) for output in range(len(task.outputs))]),
            apart={output: self._descent(task, trial, own[output]) for output in own},
        )

    def _descent(self, task: Task, trial: Trial, smooth: float) -> Plan:
        passes = task.passes or trial.passes_needed(smooth)
        stages = list(trial.stages(smooth, passes))
        settings = {**stages[0].settings, **trial.limits, **self.settings()}
        stages[0] = replace(stages[0], settings=settings)
        return Plan(trial.model, smooth, passes, stages)


class ArrayMethod(LinearMethod):
    """A subclass gives the features of one axis."""

    @abstractmethod
    def axis(self, model: StaticMap, position: Codes, order: int) -> tuple[Codes, Reals]:
        """The first weight that each position touches, and the features from that one on."""

    @abstractmethod
    def axis_weights(self, model: StaticMap) -> int: ...

    def features(self, model: StaticMap, samples: Records) -> sparse.csr_array:
        count, weights = len(samples), self.axis_weights(model)
        positions = samples["x"].astype(np.int64) - model.design.formats.data.min
        orders = samples["order"] if "order" in (samples.dtype.names or ()) else 0 * positions
        values, columns = np.ones((count, 1)), np.zeros((count, 1), np.int64)
        for position, order in zip(positions.T, orders.T, strict=True):
            first, units = self.axis(model, position, 0)
            for n in range(1, MAX_ORDER + 1):
                if (chosen := order == n).any():
                    units[chosen] = self.axis(model, position[chosen], n)[1]
            touched = first[:, None] + np.arange(units.shape[1])
            shape = count, values.shape[1] * units.shape[1]
            values = (values[:, :, None] * units[:, None]).reshape(shape)
            columns = (columns[:, :, None] * weights + touched[:, None]).reshape(shape)
        starts = np.arange(count + 1) * values.shape[1]
        shape = count, math.prod([weights] * len(model.inputs))
        return sparse.csr_array((values.ravel(), columns.ravel(), starts), shape)
