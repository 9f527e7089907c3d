"""From rows to a core's samples, and the tracking of a plant that drifts."""

from dataclasses import dataclass

import numpy as np

from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes, Reals

from ..driver import Device
from ..models.model import Flags, Learned, Tracker
from ..models.rows import Rows, concatenated, part, row_count
from .plant import Plant, beyond
from .terms import low_pass

_SHORTEST_READING, _LONGEST_READING = 16, 512
"""Rows between readings of the weights."""


@dataclass(frozen=True)
class Equations:
    """Samples, and in floating point the terms and targets that a core makes of them, unfiltered.

    outside: the rows with a value past full scale.
    usable: the rows whose equation rests on no such row, and reaches across no break.
    """

    samples: Records
    terms: Reals
    target: Reals
    outside: Flags
    usable: Flags

    def __getitem__(self, rows: slice) -> Equations:
        return Equations(*(values[rows] for values in vars(self).values()))

    def filtered(self, plant: Plant, before: Reals | None = None) -> tuple[Reals, Reals]:
        """The terms, less their offsets, and the targets, as they leave the filter."""
        both = np.hstack([self.terms - plant.offsets, self.target])
        terms, target = np.hsplit(
            low_pass(both, self.usable, plant.filter, before), [len(plant.offsets)]
        )
        return terms, target


def equations(
    plant: Plant, rows: Rows, breaks: Flags | bool = False, refused: Flags | bool = False
) -> Equations:
    """`breaks` marks rows that do not follow on from the last, and `refused` those out of range."""
    x, given = plant.ports(rows)
    linear, target = plant.equations(x, given)
    row = np.arange(len(x))
    outside = beyond(x, given) | refused
    start = np.where(outside, row + 1, row * breaks)
    usable = row >= np.maximum.accumulate(start) + plant.reach
    outside |= usable & beyond(target)
    usable &= ~outside

    data, samples = plant.design.formats.data, plant.design.sample.zeros(len(x))
    samples["x"][:, : x.shape[1]] = data.encode(x)
    samples["target"][:, : given.shape[1]] = data.encode(given)
    samples["learn"] = usable
    if "restart" in (samples.dtype.names or ()):
        samples["restart"] = ~usable
    return Equations(samples, plant.terms(linear), target, outside, usable)


def tracker(plant: Plant, device: Device) -> Tracker:
    plant.prepare(device)
    if shift := plant.tracking_filter:
        device.set("filter", shift)
        plant = plant.with_settings({"filter": (shift,)})
    data, outputs = plant.design.formats.data, len(plant.outputs)
    codes, count, smooth = device.read_weights(), 0, None
    before: Rows = {name: np.zeros(0) for name in plant.learns_from}

    def track(rows: Rows) -> Learned:
        nonlocal before, codes, count, smooth
        plant.check_timing(rows, before, count)
        joined = concatenated([before, rows])
        piece = equations(plant, joined)[row_count(before) :]
        before = part(joined, slice(-plant.reach - 2, None))
        terms, target = piece.filtered(plant, smooth)
        smooth = np.concatenate([terms[-1], target[-1]])

        readings, results = [codes], []
        ends = _readings_due(count, len(target))
        for index, samples in enumerate(np.split(piece.samples, ends)):
            results.append(device.process(samples)["prediction"][:, :outputs])
            if index < len(ends):
                readings.append(codes := device.read_weights())
        count += len(target)
        latest = np.searchsorted(ends, np.arange(len(target)), side="right")
        parameters = plant.parameters(plant.unconditioned(np.array(readings)))

        # A row without an equation has no prediction, and is given no error.
        target = np.where(piece.usable[:, None], target, piece.target)
        prediction = np.where(piece.usable[:, None], data.decode(np.vstack(results)), target)
        if shift:
            # The filter takes in that small a share of each new value, and so of its surprise.
            prediction, target = piece.target - (target - prediction) * 2**shift, piece.target
        return Learned(
            plant.decode(plant.outputs, prediction),
            plant.decode(plant.outputs, target),
            piece.outside | beyond(terms @ plant.conditioning.T),
            {name: values[latest] for name, values in parameters.items()},
            ~piece.usable,
        )

    return track


def _readings_due(done: int, count: int) -> Codes:
    """After how many of the next `count` rows to read the weights.

    A reading costs as much as a thousand samples, so they thin out as the record grows.
    """
    rows = done + 1 + np.arange(count)
    apart = 2 ** np.log2(rows / 512).clip(*np.log2([_SHORTEST_READING, _LONGEST_READING])).astype(
        int
    )
    return np.flatnonzero(rows % apart == 0) + 1
