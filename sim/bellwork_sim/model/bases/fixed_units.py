"""Units that are loaded, not learned."""

import numpy as np

from bellwork_hdl.bases.fixed_units import LENGTH, FixedUnits, relative_format, steepness_format
from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Codes

from ..integers import History, cut, saturated
from .basis import Batch, Features
from .static import StaticModel
from .units import derivative


class FixedUnitsModel(StaticModel):
    def __init__(self, design: Design, lags: int) -> None:
        super().__init__(design, lags)
        assert isinstance(design.basis, FixedUnits)
        self._basis = design.basis
        self._past = History(lags, design.bank_count)

    def responses(self, batch: Batch, by_input: Codes, by_unit: Codes, axis: Codes) -> list[Codes]:
        """For each order, [sample, unit]."""
        raise NotImplementedError

    def relative(self, batch: Batch, steepness: Codes) -> Codes:
        to = relative_format(self.design)
        fraction = steepness_format(self.design).fraction + LENGTH.fraction
        product = steepness * batch.settings.get("length", 0)
        return saturated(cut(product, fraction, to.fraction), to)

    def features(self, batch: Batch) -> Features:
        units, (order, axis) = self._basis.units, derivative(batch)
        by_input, by_unit = (batch.settings[r.name] for r in self._basis.parameters(self.design))
        responses = self.responses(batch, by_input.reshape(-1, units), by_unit, axis)
        features = np.zeros((len(order), self.design.bank_count), np.int64)
        features[:, :units] = np.choose(order[:, None], responses)
        features[:, batch.settings["units"][0] : units] = 0
        features[order == 0, units:] = 1 << self.design.formats.feature.fraction

        formats, now = self.design.formats, features[:, None]
        products = now * np.concatenate([now, self._past.lagged(features)], axis=1)
        sums = cut(products, 2 * formats.feature.fraction, formats.sum_fraction).sum(axis=2)
        dots = cut(sums, formats.sum_fraction, formats.overlap.fraction)
        least = batch.settings["least_energy"][np.minimum(order, 1)] if self.design.learns else 0
        return Features([features], None, dots[:, 1:], np.maximum(dots[:, 0], least))
