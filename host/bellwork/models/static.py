"""A static map: each row's outputs depend on that row's inputs alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from bellwork_hdl.bases.static import Static
from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError, Option, require_between
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes, Flags, Reals
from bellwork_hdl.rules.rls.formats import FLOOR
from bellwork_hdl.warp import warp_registers
from bellwork_sim.reference.features import float_features
from bellwork_sim.reference.lms import lms
from bellwork_sim.reference.rls import rls

from ..driver import Device
from .adaptation import by_least_squares
from .guards import Guards
from .model import Learned, Model, Predictor, Tracker
from .rows import Rows, matrix, part, pieces, row_count
from .scale import Column, Range, Scale, value_range
from .warp import Warp, WarpCurve

_FLOAT_FEATURES = 1 << 22
"""The float rule holds every feature of every row. This bounds their number."""


class MapRanges(NamedTuple):
    """The names of a map's columns, and the range of each."""

    inputs: Mapping[str, Range]
    outputs: Mapping[str, Range]

    @classmethod
    def of(
        cls,
        rows: Rows,
        x: Sequence[str],
        y: Sequence[str],
        given: Mapping[str, Range] | None = None,
    ) -> Self:
        """Those that are not `given` are the ranges of the rows."""
        if unknown := (given or {}).keys() - {*x, *y}:
            raise InputError(
                f"a range is given for {min(unknown)!r}, which is not one of {[*x, *y]}"
            )
        return cls(
            {name: value_range(name, rows[name], given) for name in x},
            {n: value_range(n, rows[n], given, target=True) for n in y},
        )


@dataclass(frozen=True, eq=False)
class StaticMap(Model[Static]):
    """size: how much of the design is in use; see `Static`.

    solved_on_host: how, if its weights or those it started from were not learned on a device.
    """

    kind = "static"
    bases = (Static,)

    size: int
    solved_on_host: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_size(self.design.basis, self.size)
        if len(self.inputs) != self.design.basis.input_count:
            raise InputError(f"the design has {self.design.basis.input_count} inputs")
        if len(set(self.learns_from)) < len(self.learns_from):
            raise InputError("a column can be used only once, as an input or as a target")
        for column in (*self.inputs, *self.outputs):
            port = self.design.input_format if column in self.inputs else self.design.formats.data
            if not port.min <= column.scale.low_code < column.scale.high_code <= port.max:
                raise InputError(f"the codes of {column.name!r} do not fit {port.width} bits")

    @classmethod
    def blank(cls, design: Design[Static], size: int, ranges: MapRanges) -> Self:
        """A map that has learned nothing yet."""
        _require_size(design.basis, size)
        low, high = design.basis.grid_ends(design, size)
        inputs, data = len(ranges.inputs), design.formats.data
        limits = {"input_low": (low,) * inputs, "input_high": (high,) * inputs}
        settings = {**design.rule.settings_for(design, size), **limits}
        return cls(
            design,
            design.basis.blank(design, size).with_settings(settings),
            tuple(Column(name, Scale(*ends, low, high)) for name, ends in ranges.inputs.items()),
            tuple(Column(name, Scale.centred(ends, data)) for name, ends in ranges.outputs.items()),
            size,
        )

    def warped(self, warps: Mapping[str, Warp]) -> Self:
        """A blank map with these inputs warped. Their ranges then take all of the port's codes."""
        if not warps:
            return self
        design, inputs = self.design, list(self.inputs)
        words = {r.name: [0] * r.count for r in warp_registers(design)}
        for place, column in enumerate(inputs):
            if warp := warps.get(column.name):
                port = design.input_format
                scale = Scale(column.scale.low, column.scale.high, port.min, port.max)
                inputs[place] = Column(column.name, scale)
                curve = WarpCurve.spanning(design, warp, scale, self.grid_ends)
                for name, code in curve.settings(design).items():
                    words[name][place] = code
        return replace(self, inputs=tuple(inputs)).with_codes(**words)

    @cached_property
    def _warp_curves(self) -> dict[int, WarpCurve]:
        """By the place of the input."""
        curves = (WarpCurve.loaded(self.design, self.preset, n) for n in range(len(self.inputs)))
        return {place: curve for place, curve in enumerate(curves) if curve}

    @property
    def warps(self) -> dict[str, Warp]:
        """Of the inputs that are warped."""
        return {
            column.name: Warp(float(scale.decode(curve.origin)), curve.knee * scale.per_code)
            for place, curve in self._warp_curves.items()
            for column in [self.inputs[place]]
            for scale in [column.scale]
        }

    @property
    def guards(self) -> Guards | None:
        """The jitter of a warped input is given at its origin, where it is least."""
        if (guards := super().guards) is None:
            return None
        slopes = {
            self.inputs[place].name: float(curve.derivatives(curve.origin)[0])
            for place, curve in self._warp_curves.items()
        }
        jitter = {name: size / slopes.get(name, 1) for name, size in guards.jitter.items()}
        return replace(guards, jitter=jitter)

    @property
    def grid_ends(self) -> tuple[int, int]:
        """The positions of the two ends of an input's range."""
        return self.design.basis.grid_ends(self.design, self.size)

    def positions(self, codes: ArrayLike) -> Reals:
        """Where inputs with the codes [row, input] lie on the grid. Only a warp moves them."""
        positions = np.array(codes, np.float64)
        for place, curve in self._warp_curves.items():
            positions[:, place] = curve.positions(positions[:, place])
        return positions.clip(*self.grid_ends)

    def inputs_at(self, positions: Reals) -> dict[str, Reals]:
        """The rows that lie at `positions[row, input]`."""
        rows = {}
        for place, (column, along) in enumerate(zip(self.inputs, positions.T, strict=True)):
            curve, scale = self._warp_curves.get(place), column.scale
            values = scale.decode(curve.codes(along) if curve else along)
            rows[column.name] = values.clip(scale.low, scale.high)
        return rows

    def samples_at(
        self, positions: Codes | Reals, orders: ArrayLike = 0, *, learn: bool = True
    ) -> Records:
        """With targets of zero. The design must have derivatives."""
        samples = self.design.sample.zeros(len(positions))
        samples["x"], samples["order"], samples["learn"] = np.rint(positions), orders, learn
        if self.design.warp_width:
            samples["on_grid"] = 1
        return samples

    def derivative_gain(self, order: int) -> float:
        """Turns an output into the derivative by an input whose range is scaled to [0, 1]."""
        return self.design.basis.derivative_gain(self.size, order, self.preset)

    def placed(self, rows: Rows) -> Self:
        """A blank map, with its units placed to suit the inputs in `rows` if they can move."""
        if not self.design.basis.follows_data:
            return self
        samples, outside = self.samples(rows, learn=False)
        if outside.all():
            return self
        x = self.design.formats.data.decode(self.positions(samples["x"][~outside]))
        return self.with_codes(**self.design.basis.blank(self.design, self.size, x).settings)

    def in_range(self, rows: Rows) -> Rows:
        """The rows that can be learned."""
        return part(rows, ~self.samples(rows, learn=True)[1])

    def shuffled_in_range(self, rows: Rows) -> Rows:
        """Those, in an order that is random but always the same."""
        inside = self.in_range(rows)
        return part(inside, np.random.default_rng(0).permutation(row_count(inside)))

    def unrounded(self, rows: Rows) -> tuple[Reals, Reals]:
        """The inputs as positions and the targets in data units, each as [row, column]."""
        codes, targets = (
            np.column_stack([column.scale.exact(rows[column.name]) for column in columns])
            for columns in (self.inputs, self.outputs)
        )
        return self.positions(codes), self.design.formats.data.decode(targets)

    def float_features(self, positions: ArrayLike, orders: ArrayLike = 0) -> scipy.sparse.csr_array:
        """[row, weight]. The features must not depend on any weight."""
        return float_features(self.design, positions, self.preset, orders)

    def can_represent(self, weights: Reals) -> bool:
        """Whether they are within the range of the design's weights."""
        return bool(np.abs(weights).max() < 2**self.design.weight_headroom)

    def solved(self, weights: Reals, method: str) -> Self:
        """With weights from the host. They fill the first corner of the design's."""
        every = np.zeros(self.design.bank_addresses.shape)
        corner = tuple(slice(length) for length in np.minimum(weights.shape, every.shape))
        every[corner] = weights[corner]
        return replace(self.with_core_weights(every), solved_on_host=method)

    def samples(self, rows: Rows, *, learn: bool) -> tuple[Records, Flags]:
        """A sample for each row, and the rows outside the range.

        Those are never learned: their inputs would be taken for the range's end, and their
        targets for full scale.
        """
        data, port = self.design.formats.data, self.design.input_format
        samples = self.design.sample.zeros(len(rows[self.inputs[0].name]))
        outside = np.zeros(len(samples), bool)
        for place, column in enumerate(self.inputs):
            scale = column.scale
            codes = np.rint(scale.exact(rows[column.name]))
            samples["x"][:, place] = codes.clip(port.min, port.max)
            outside |= (codes < scale.low_code) | (codes > scale.high_code)
        if learn:
            for place, column in enumerate(self.outputs):
                codes = np.rint(column.scale.exact(rows[column.name]))
                samples["target"][:, place] = codes.clip(data.min, data.max)
                outside |= (codes < data.min) | (codes > data.max)
            samples["learn"] = ~outside
        return samples, outside

    def in_units(self, codes: np.ndarray) -> Reals:
        return np.column_stack([c.scale.decode(codes[:, i]) for i, c in enumerate(self.outputs)])

    def predictor(self, device: Device, order: int = 0, warmup: int = 0) -> Predictor:
        if order and len(self.inputs) > 1:
            raise InputError(
                t"{Option('order')} needs a map of one input; this has {len(self.inputs)}"
            )
        if order and not self.design.basis.derivatives:
            raise InputError(f"this {self.design.basis.kind()} design gives no derivatives")

        def by_position(samples: Records, order: int) -> Reals:
            samples["order"], (low, high) = order, self.grid_ends
            gain = self.derivative_gain(order) / (high - low) ** order
            return device.process(samples)["prediction"][:, : len(self.outputs)] * gain

        def predict(rows: Rows) -> tuple[Reals, Flags]:
            samples, outside = self.samples(rows, learn=False)
            if not order:
                return self.in_units(device.process(samples)["prediction"]), outside
            in_codes = by_position(samples, order)
            if curve := self._warp_curves.get(0):
                slope, bend = curve.derivatives(samples["x"])
                in_codes *= slope**order
                in_codes += by_position(samples, 1) * bend if order == 2 else 0
            per_code = np.array([column.scale.per_code for column in self.outputs])
            return in_codes * (per_code / self.inputs[0].scale.per_code ** order), outside

        return predict

    def residuals(self, device: Device, rows: Rows) -> Reals:
        """[row, output], with the weights that `device` has now."""
        predict = self.predictor(device)
        predictions = np.concatenate([predict(piece)[0] for piece in pieces(rows)])
        return matrix(rows, self.predicts) - predictions

    def tracker(self, device: Device) -> Tracker:
        def track(rows: Rows) -> Learned:
            samples, outside = self.samples(rows, learn=True)
            prediction = self.in_units(device.process(samples)["prediction"])
            predicted = ~np.isnan(matrix(rows, self.predicts_from)).any(axis=1)
            return Learned(prediction, matrix(rows, self.predicts), outside, predicted)

        return track

    def float_tracking(self, rows: Rows) -> Reals | None:
        design, formats, count = self.design, self.design.formats, len(self.outputs)
        # The textbook's least squares has no floor to forget towards, and starts from nothing.
        unlike_textbook = self.forget != 1 or design.weights_in(self.preset).any()
        if design.basis.hidden_sets or (by_least_squares(design) and unlike_textbook):
            return None
        rows = part(rows, slice(_FLOAT_FEATURES // design.term_count))
        (positions, targets), learn = self.unrounded(rows), ~self.samples(rows, learn=True)[1]
        targets = np.where(learn[:, None], targets, 0)
        features = self.float_features(positions).toarray()
        if by_least_squares(design):
            errors, _ = rls(features, targets, FLOOR, row_weights=self.step * learn)
        else:
            least = np.where(learn, design.basis.energy_range[0], np.inf)
            weights = self.core_weights[:count].reshape(count, -1)
            errors, _ = lms(features, targets, self.step, least_energy=least, weights=weights)
        return self.in_units((targets - errors) / formats.data.lsb)


def _require_size(basis: Static, size: int) -> None:
    require_between("size", size, basis.least_size, basis.capacity, "that is what the design holds")
