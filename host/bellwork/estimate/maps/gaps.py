"""Gaps in a curve's rows that are too wide for the penalty alone to bridge.

The passes that takes grow as the fourth power of the width. But the minimum is known to be a cubic
there. So the device first learns the stretches that have rows, each by itself, and then learns
again with rows on the cubics that join what it found.
"""

import numpy as np
import scipy

from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes, Flags, Reals

from ...driver import Device
from ...models import StaticMap
from ..training import TrainingRun, train
from .trial import Trial

_WIDE, _MARGIN = 16, 4
"""In cells. The penalty goes on for a margin past each edge, as past the ends of the range."""


class Gaps:
    """Of a trial's rows. Only a penalised curve of local units has any."""

    def __init__(self, trial: Trial) -> None:
        self._model = model = trial.model
        self._cell = np.ptp(model.grid_ends) / max(trial.cells, 1)
        can_sag = len(model.inputs) == 1 and trial.penalised and trial.overhang
        taken = np.unique(model.unrounded(trial.task.rows)[0].round()) if can_sag else np.zeros(1)
        wide = np.flatnonzero(np.diff(taken) > _WIDE * self._cell)
        self._edges, self._ends = np.c_[taken[wide], taken[wide + 1]], taken[[0, -1]]

    def contain(self, positions: Codes | Reals, margin: float = 0) -> Flags:
        """For `positions[row, input]`: whether each is over `margin` cells inside a gap."""
        inner = self._edges + np.array([1, -1]) * margin * self._cell
        return np.searchsorted(inner.ravel(), positions[:, 0]) % 2 == 1

    def bridged(self, device: Device, run: TrainingRun[StaticMap]) -> TrainingRun[StaticMap]:
        """`run`, with rows that bridge the gaps. They come from a first run on `device`."""
        if not len(self._edges):
            return run

        def apart(record: Records) -> Records:
            return record[~(record["order"].any(axis=1) & self.contain(record["x"], _MARGIN))]

        for _ in train(device, run.with_records(apart)):
            pass
        bridges, order = self._bridges(device), np.random.default_rng(0)
        return run.with_records(lambda record: order.permutation(np.append(record, bridges)))

    def _bridges(self, device: Device) -> Records:
        model, cell = self._model, self._cell
        even = np.arange(*self._ends, cell / 2)
        knots = np.union1d(even[~self.contain(even[:, None], -1)][::2], [self._ends, *self._edges])
        knots = knots[np.diff(knots, prepend=-np.inf) > cell / 2].round()
        probes = model.samples_at(knots[:, None])
        probes["learn"] = 0
        spline = scipy.interpolate.CubicSpline(knots, device.process(probes)["prediction"])

        within, data = even[self.contain(even[:, None], 1)], model.design.formats.data
        bridges = model.samples_at(within[:, None])
        bridges["target"] = spline(within).round().clip(data.min, data.max)
        return bridges
