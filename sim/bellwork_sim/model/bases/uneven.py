"""Gaussians at uneven centres."""

import numpy as np

from bellwork_hdl.bases.fixed_units import relative_format, steepness_format
from bellwork_hdl.bases.uneven import bell, distance_format, factor_format, square_format
from bellwork_hdl.fixed import Codes

from ..integers import cut, interpolated, nearest, saturated
from .basis import Batch
from .fixed_units import FixedUnitsModel


class Model(FixedUnitsModel):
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
