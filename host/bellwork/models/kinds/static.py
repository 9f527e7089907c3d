"""A static map: each row's outputs depend on that row's inputs alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Reals
from bellwork_hdl.registers import Preset

from ...driver import Device
from ..bases import MapBasis, map_basis_of
from ..model import Flags, Learned, Model, Predictor, Tracker
from ..rows import Rows, part
from ..scale import Column, Range, Scale, value_range

_FLOAT_FEATURES = 1 << 22
"""The float rule holds every feature of every row. This bounds their number."""


@dataclass(frozen=True, eq=False)
class StaticMap(Model):
    """size: how much of the design is in use, as `--size` counts it.

    solved_on_host: how, if its weights or those it started from were not learned on a device.
    """

    kind = "static"

    size: int
    solved_on_host: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.basis.input_codes(self.design, self.size)
        if len(self.inputs) != self.design.basis.input_count:
            raise InputError(f"the design has {self.design.basis.input_count} inputs")
        if len(set(self.learns_from)) < len(self.learns_from):
            raise InputError("a column can be used only once, as an input or as a target")
        data = self.design.formats.data
        for column in (*self.inputs, *self.outputs):
            if not data.min <= column.scale.low_code < column.scale.high_code <= data.max:
                raise InputError(f"the codes of {column.name!r} do not fit {data.width} bits")

    @classmethod
    def blank(
        cls, design: Design, size: int, x: Mapping[str, Range], y: Mapping[str, Range]
    ) -> Self:
        """A map that has learned nothing yet, of columns with these names and ranges."""
        basis = map_basis_of(design)
        low, high = basis.input_codes(design, size)
        start = basis.start(design, size)
        limits = {"input_low": (low,) * len(x), "input_high": (high,) * len(x)}
        return cls(
            design,
            Preset({**start.settings, **limits}, start.weights),
            tuple(Column(name, Scale(*x[name], low, high)) for name in x),
            tuple(Column(name, Scale.centred(y[name], design.formats.data)) for name in y),
            size,
        )

    @property
    def basis(self) -> MapBasis:
        return map_basis_of(self.design)

    def placed(self, rows: Rows) -> Self:
        """A blank map, with its units placed to suit the inputs in `rows` if its basis can."""
        samples, outside = self.samples(rows, learn=False)
        if outside.all():
            return self
        preset = self.basis.placed(self.design, self.size, self.preset, samples["x"][~outside])
        return replace(self, preset=preset)

    def facts(self) -> dict[str, Any]:
        origin = {"solved_on_host": self.solved_on_host} if self.solved_on_host else {}
        return super().facts() | {"basis": self.basis.name, "size": self.size} | origin

    def samples(self, rows: Rows, *, learn: bool) -> tuple[Records, Flags]:
        """A sample for each row, and the rows outside the range.

        Those are never learned: their inputs would be taken for the range's end, and their
        targets for full scale.
        """
        data = self.design.formats.data
        samples = self.design.sample.zeros(len(rows[self.inputs[0].name]))
        outside = np.zeros(len(samples), bool)
        for place, column in enumerate(self.inputs):
            scale = column.scale
            codes = np.rint(scale.exact(rows[column.name]))
            samples["x"][:, place] = codes.clip(data.min, data.max)
            outside |= (codes < scale.low_code) | (codes > scale.high_code)
        if learn:
            for place, column in enumerate(self.outputs):
                codes = np.rint(column.scale.exact(rows[column.name]))
                samples["target"][:, place] = codes.clip(data.min, data.max)
                outside |= (codes < data.min) | (codes > data.max)
            samples["learn"] = ~outside
        return samples, outside

    def decode(self, results: Records) -> Reals:
        """Predictions [row, output] in the user's units."""
        return self.in_units(results["prediction"])

    def in_units(self, codes: np.ndarray) -> Reals:
        return np.column_stack([c.scale.decode(codes[:, i]) for i, c in enumerate(self.outputs)])

    def predictor(self, device: Device, order: int = 0, warmup: int = 0) -> Predictor:
        if order and len(self.inputs) > 1:
            raise InputError(f"--order needs a map of one input; this has {len(self.inputs)}")

        def predict(rows: Rows) -> tuple[Reals, Flags]:
            samples, outside = self.samples(rows, learn=False)
            if not order:
                return self.decode(device.process(samples)), outside
            slopes = self.basis.derivative(device, self.size, self.preset, samples, order)
            per_code = np.array([column.scale.per_code for column in self.outputs])
            per_code /= self.inputs[0].scale.per_code ** order
            return slopes[:, : len(per_code)] * per_code, outside

        return predict

    def tracker(self, device: Device) -> Tracker:
        def track(rows: Rows) -> Learned:
            samples, outside = self.samples(rows, learn=True)
            target = np.column_stack([rows[name] for name in self.predicts])
            return Learned(self.decode(device.process(samples)), target, outside)

        return track

    def float_tracking(self, rows: Rows) -> Reals | None:
        rows = part(rows, slice(_FLOAT_FEATURES // self.design.weight_addresses[0].size))
        codes = np.column_stack([c.scale.exact(rows[c.name]) for c in self.inputs])
        codes = codes.clip(*self.basis.input_codes(self.design, self.size))
        features = self.basis.float_features(self.design, self.size, self.preset, codes)
        if features is None:
            return None
        from bellwork_sim.reference.lms import lms

        formats, count = self.design.formats, len(self.outputs)
        learn = ~self.samples(rows, learn=True)[1]
        targets = np.column_stack([c.scale.exact(rows[c.name]) for c in self.outputs])
        targets = formats.data.decode(targets * learn[:, None])
        weights = None
        if self.preset.weights is not None:
            weights = formats.weight.decode(self.preset.weights[:count]).reshape(count, -1)
        least_energy = np.where(learn, self.design.basis.energy_range[0], np.inf)
        errors, _ = lms(features, targets, self.step, least_energy=least_energy, weights=weights)  # type: ignore[arg-type]
        return self.in_units((targets - errors) / formats.data.lsb)


def map_ranges(
    rows: Rows,
    x: Sequence[str],
    y: Sequence[str],
    given: Mapping[str, Range] | None = None,
    first_row: int = 0,
) -> tuple[dict[str, Range], dict[str, Range]]:
    """The ranges of the inputs and of the targets, for `StaticMap.blank`."""
    if len({*x, *y}) < len(x) + len(y):
        raise InputError("a column can be used only once, as an input or as a target")
    if unknown := (given or {}).keys() - {*x, *y}:
        raise InputError(f"a range is given for {min(unknown)!r}, which is not one of {[*x, *y]}")
    return (
        {name: value_range(name, rows[name], given, first_row=first_row) for name in x},
        {n: value_range(n, rows[n], given, target=True, first_row=first_row) for n in y},
    )


KIND = StaticMap
