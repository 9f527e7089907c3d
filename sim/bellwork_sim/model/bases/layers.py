"""Layers of units, each of which sees every input."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bellwork_hdl.bases.fixed_units import LENGTH, FixedUnits, relative_format, steepness_format
from bellwork_hdl.bases.hidden_layer import HIDDEN_SHIFT, hidden_formats
from bellwork_hdl.bases.logistic import UnitFormats
from bellwork_hdl.bases.network import Network
from bellwork_hdl.bases.sigmoid import Sigmoid
from bellwork_hdl.bases.uneven import Uneven, bell, distance_format, factor_format, square_format
from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Codes

from ..integers import cut, interpolated, nearest, saturated
from .basis import BasisModel, Batch, Features, Gram


def derivative(batch: Batch) -> tuple[Codes, Codes]:
    """Each sample's order, and the input that it is along."""
    if "order" not in (batch.fields.dtype.names or ()):
        return np.zeros(len(batch.x), np.int64), np.zeros(len(batch.x), np.int64)
    asked = batch.fields["order"].astype(np.int64)
    axis = (asked > 0).argmax(axis=1)
    return np.minimum(asked[np.arange(len(asked)), axis], 2), axis


class Slopes(NamedTuple):
    first: Codes
    second: Codes
    skew: Codes


class Logistic:
    """Sigmoid units. Attributes count the fraction bits of what they name."""

    def __init__(self, formats: UnitFormats, weight_fraction: int) -> None:
        self._activation, self._curve = formats.activation, formats.curve
        self._weight = weight_fraction
        self.level = formats.core.feature.fraction
        self.rise = formats.rise.fraction
        self.slope = formats.slope.fraction
        self.skew = formats.skew.fraction
        self.response = formats.response.fraction

    def levels(self, activations: Codes) -> Codes:
        position = saturated(activations, self._activation) - self._activation.min
        return interpolated(self._curve, position)

    def rises(self, levels: Codes) -> Codes:
        return (1 << self.rise - 2) - cut(levels * levels, 2 * self.level, self.rise)

    def slopes(self, levels: Codes, rises: Codes, w: Codes) -> Slopes:
        skew = cut(~levels * w, self.level - 1 + self._weight, self.skew)
        first = cut(rises * w, self.rise + self._weight, self.slope)
        return Slopes(first, cut(first * skew, self.slope + self.skew, self.response), skew)


class FixedUnitsModel[B: FixedUnits](BasisModel[B]):
    def __init__(self, design: Design[B], lags: int) -> None:
        super().__init__(design, lags)
        self._gram = Gram(design, lags, design.bank_count, design.formats.overlap)

    def responses(self, batch: Batch, by_input: Codes, by_unit: Codes, axis: Codes) -> list[Codes]:
        """For each order, [sample, unit]."""
        raise NotImplementedError

    def relative(self, batch: Batch, steepness: Codes) -> Codes:
        to = relative_format(self.design)
        fraction = steepness_format(self.design).fraction + LENGTH.fraction
        product = steepness * batch.settings.get("length", 0)
        return saturated(cut(product, fraction, to.fraction), to)

    def features(self, batch: Batch) -> Features:
        units, (order, axis) = self.basis.units, derivative(batch)
        by_input, by_unit = (batch.settings[r.name] for r in self.basis.parameters(self.design))
        responses = self.responses(batch, by_input.reshape(-1, units), by_unit, axis)
        features = np.zeros((len(order), self.design.bank_count), np.int64)
        features[:, :units] = np.choose(order[:, None], responses)
        features[:, batch.settings["units"][0] : units] = 0
        features[order == 0, units:] = 1 << self.design.formats.feature.fraction

        result = self._gram.with_inner_products(features)
        assert result.energy is not None
        least = batch.settings["least_energy"][np.minimum(order, 1)] if self.design.learns else 0
        return replace(result, energy=np.maximum(result.energy, least))


class SigmoidModel(FixedUnitsModel[Sigmoid], of=Sigmoid):
    def responses(self, batch: Batch, by_input: Codes, by_unit: Codes, axis: Codes) -> list[Codes]:
        core, fraction = self.design.formats, steepness_format(self.design).fraction
        formats = UnitFormats(core, 1)
        unit, to = Logistic(formats, relative_format(self.design).fraction), formats.activation
        terms = cut(batch.x[:, :, None] * by_input, fraction + core.data.fraction, to.fraction)
        levels = unit.levels(terms.sum(axis=1) + cut(by_unit, fraction, to.fraction))
        z = unit.slopes(levels, unit.rises(levels), self.relative(batch, by_input)[axis])
        return [
            2 * levels,
            cut(z.first, unit.slope - 2, core.feature.fraction),
            cut(z.second, unit.response - 3, core.feature.fraction),
        ]


class UnevenModel(FixedUnitsModel[Uneven], of=Uneven):
    def responses(self, batch: Batch, by_input: Codes, by_unit: Codes, axis: Codes) -> list[Codes]:
        formats, fine = self.design.formats, relative_format(self.design).fraction
        distance, square = distance_format(formats), square_format(formats)
        fraction = formats.data.fraction + steepness_format(self.design).fraction
        d = (batch.x[:, :, None] - by_input) * by_unit
        d = saturated(cut(d, fraction, distance.fraction), distance)
        squares = cut(d * d, 2 * distance.fraction, square.fraction)
        values = interpolated(bell(formats), saturated(squares.sum(axis=1), square))

        factor, feature = factor_format(formats).fraction, formats.feature.fraction
        along, k = (np.arange(len(axis)), axis), self.relative(batch, by_unit)
        factors = [
            cut(~d[along], distance.fraction, factor),
            cut(squares[along] - (1 << square.fraction), square.fraction, factor),
        ]
        scales = [k >> 1, k * k >> fine + 1]
        shapes = [cut(each * values, factor + feature, fine - 1) for each in factors]
        products = [shape * scale for shape, scale in zip(shapes, scales, strict=True)]
        return [values, *(nearest(product, 2 * (fine - 1), feature) for product in products)]


class NetworkModel(BasisModel[Network], of=Network):
    """Only the features that no weight affects: the inputs and the constant."""

    def features(self, batch: Batch) -> Features:
        fraction = hidden_formats(self.design.formats).response.fraction
        order, axis = derivative(batch)
        x = cut(batch.x, self.design.formats.data.fraction, fraction)
        values = np.column_stack([x, np.full(len(x), 1 << fraction)])
        slopes = (axis[:, None] == np.arange(values.shape[1])) << fraction - HIDDEN_SHIFT
        direct = np.choose(order[:, None], [values, slopes, 0 * values])
        return Features([direct], None, direct[:, :0], None)
