"""Gaps in a curve's rows that are too wide for the penalty alone to bridge.

The passes that takes grow as the fourth power of the width, and the result hangs on the slope at
the very edge, where it is least certain. But the minimum is known to be a cubic there. So the
stretches that have rows are fitted first, and then all is fitted again, with rows on the cubics
that join them.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import Polynomial

from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes, Flags, Reals

from ...driver import Device
from ...models import Range, StaticMap
from ...models.rows import rms
from ..training import TrainingRun, train
from .trial import Trial

_WIDE, _MARGIN = 16, 4
"""In cells. The penalty goes on for a margin past each edge, as past the ends of the range."""

_DEVIATIONS, _SHRINK, _UNUSUAL = 2, 1.4, 4


class Gaps:
    """Of a trial's rows. Only a penalised curve of local units has any."""

    def __init__(self, trial: Trial) -> None:
        self._trial, self._model = trial, (model := trial.model)
        self._cell = np.ptp(model.grid_ends) / max(trial.cells, 1)
        can_sag = len(model.inputs) == 1 and trial.penalised and not trial.task.at_data
        can_sag &= trial.tuning.is_local
        taken = trial.distinct_positions if can_sag else np.zeros(1)
        wide = np.flatnonzero(np.diff(taken) > _WIDE * self._cell)
        self._usual = np.median(np.diff(taken)) if len(wide) else 0
        self._edges, self._ends = np.c_[taken[wide], taken[wide + 1]], taken[[0, -1]]

    def __len__(self) -> int:
        return len(self._edges)

    @property
    def ranges(self) -> list[Range]:
        """In the user's units, those that are much wider than the rows usually lie apart."""
        unusual = self._edges[np.ptp(self._edges, axis=1) > _UNUSUAL * self._usual]
        ends = (self._model.inputs_at(edges[:, None]) for edges in unusual)
        return [(float(low), float(high)) for each in ends for low, high in each.values()]

    def contain(self, positions: Codes | Reals, margin: float = 0) -> Flags:
        """For `positions[row, input]`: whether each is over `margin` cells inside a gap."""
        inner = self._edges + np.array([1, -1]) * margin * self._cell
        return np.searchsorted(inner.ravel(), positions[:, 0]) % 2 == 1

    def bridged(
        self, device: Device, run: TrainingRun[StaticMap], smooth: float
    ) -> TrainingRun[StaticMap]:
        """`run`, with rows that bridge the gaps. They come from a first run on `device`."""
        if not self:
            return run
        model, data = self._model, self._model.design.formats.data

        def apart(record: Records) -> Records:
            return record[~(record["order"].any(axis=1) & self.contain(record["x"], _MARGIN))]

        def learned(positions: Reals) -> Reals:
            probes = model.samples_at(positions, learn=False)
            return data.decode(device.process(probes)["prediction"][:, : len(model.outputs)])

        for _ in train(device, run.with_records(apart)):
            pass
        positions, targets = self.bridges(learned, smooth)
        bridges, order = model.samples_at(positions), np.random.default_rng(0)
        bridges["target"][:, : len(model.outputs)] = data.encode(targets)
        return run.with_records(lambda record: order.permutation(np.append(record, bridges)))

    def bridges(self, curve: Callable[[Reals], Reals], smooth: float) -> tuple[Reals, Reals]:
        """Positions in the gaps and targets there, for a `curve` fitted with that λ."""
        even = np.arange(self._ends[0], self._ends[1], self._cell / 2).round()[:, None]
        knots = np.union1d(even[~self.contain(even, -1)][::2], [self._ends, *self._edges])
        values, within = curve(knots[:, None]), even[self.contain(even, 1)]
        lsb = self._model.design.formats.data.lsb
        tolerances = _DEVIATIONS * np.sqrt(self._trial.validation(smooth).variance) + lsb
        targets = np.empty((len(within), len(tolerances)))
        for low, high in self._edges:
            here = (within[:, 0] > low) & (within[:, 0] < high)
            places, at = ((each - low) / (high - low) for each in (knots, within[here, 0]))
            for output, tolerance in enumerate(tolerances):
                targets[here, output] = _cubic(places, values[:, output], tolerance)(at)
        return within, targets.clip(-1, 1 - lsb)


def _cubic(places: Reals, values: Reals, tolerance: float) -> Polynomial:
    """Across a gap from 0 to 1, through as much of the curve at each side as it can follow."""
    left, right = np.searchsorted(places, [0, 1]).tolist()
    reach = max(left, len(places) - right)
    while True:
        near = slice(max(left - reach, 0), right + reach + 1)
        cubic = Polynomial.fit(places[near], values[near], min(3, len(places[near]) - 1))
        if reach <= 1 or rms(cubic(places[near]) - values[near]) <= tolerance:
            break
        reach = int(reach / _SHRINK)
    misses = values[[left, right]] - cubic(places[[left, right]])
    return cubic.convert() + Polynomial([misses[0], misses[1] - misses[0]])
