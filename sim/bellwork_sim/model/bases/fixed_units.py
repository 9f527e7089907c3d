"""Units that are loaded, not learned."""

from dataclasses import replace

import numpy as np

from bellwork_hdl.bases.fixed_units import LENGTH, FixedUnits, relative_format, steepness_format
from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Codes

from ..integers import cut, saturated
from .basis import Batch, Features
from .gram import Gram
from .static import StaticModel
from .units import derivative


class FixedUnitsModel(StaticModel):
    def __init__(self, design: Design, lags: int) -> None:
        super().__init__(design, lags)
        assert isinstance(design.basis, FixedUnits)
        self._basis = design.basis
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
        units, (order, axis) = self._basis.units, derivative(batch)
        by_input, by_unit = (batch.settings[r.name] for r in self._basis.parameters(self.design))
        responses = self.responses(batch, by_input.reshape(-1, units), by_unit, axis)
        features = np.zeros((len(order), self.design.bank_count), np.int64)
        features[:, :units] = np.choose(order[:, None], responses)
        features[:, batch.settings["units"][0] : units] = 0
        features[order == 0, units:] = 1 << self.design.formats.feature.fraction

        result = self._gram.with_inner_products(features)
        assert result.energy is not None
        least = batch.settings["least_energy"][np.minimum(order, 1)] if self.design.learns else 0
        return replace(result, energy=np.maximum(result.energy, least))
