"""The fixed array of sigmoids."""

from bellwork_hdl.bases.fixed_units import relative_format, steepness_format
from bellwork_hdl.bases.logistic import UnitFormats
from bellwork_hdl.fixed import Codes

from ..integers import cut
from .basis import Batch
from .fixed_units import FixedUnitsModel
from .units import Logistic


class Model(FixedUnitsModel):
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
