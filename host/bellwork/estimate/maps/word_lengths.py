"""The designs that a study considers, what they cost, and the least error that each could have."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count

import msgspec

from bellwork_hdl.bases.static import Static
from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError
from bellwork_hdl.registers import WORD

from ...models import Rows, StaticMap
from ...models.rows import rms, row_count
from ..least_squares import LeastSquares
from .direct import first_representable

SIZES = {
    "gaussian": ("size", [8 << n for n in range(8)]),
    "bernstein": ("degree", [1, 2, 3, 4, 5, 7, 9, 11, 15]),
}
"""For each basis, the parameter to sweep and its values. Gaussians fill a power of two anyway."""

_DATA_WIDTHS = range(8, 17)
_SPARE_WEIGHT_BITS = 14
"""Beyond the data's: enough not to be what limits learning."""


def sizes(template: Design[Static], rows: int) -> Iterator[Design[Static]]:
    """From the smallest, for as long as the rows can tell the units apart."""
    parameter, values = SIZES[template.basis.kind()]
    for value in values:
        try:
            design = replace(
                template, basis=msgspec.structs.replace(template.basis, **{parameter: value})
            )
        except InputError:
            return
        yield design
        if design.basis.capacity**design.basis.inputs >= rows:
            return


def data_widths(design: Design[Static]) -> list[Design[Static]]:
    designs = []
    for width in _DATA_WIDTHS:
        with suppress(InputError):
            weight_width = min(width + _SPARE_WEIGHT_BITS, WORD.width)
            designs.append(replace(design, data_width=width, weight_width=weight_width))
    return designs


def weight_widths(design: Design[Static]) -> Iterator[Design[Static]]:
    for width in range(design.data_width + design.weight_headroom, design.weight_width + 1):
        yield replace(design, weight_width=width)


def weight_bits(design: Design[Static]) -> int:
    return design.weight_addresses.size * design.weight_width


def cost(design: Design[Static]) -> int:
    """One-bit cells: n² in a multiplier of n bits, and one for each bit of a weight."""
    return design.schedule.multipliers * design.formats.error.width**2 + weight_bits(design)


def least_error(blank: StaticMap, rows: Rows) -> float | None:
    """The worst output's RMSE on the bit-exact model, with weights from least squares.

    Learning can do little better. With fewer rows than weights, nothing can be said.
    """
    design, formats = blank.design, blank.design.formats
    if design.term_count > row_count(rows):
        return None
    samples, _ = blank.samples(rows, learn=True)
    targets = formats.data.decode(samples["target"])
    problem = LeastSquares.of(blank.float_features(blank.positions(samples["x"])), targets)
    # A ridge stands for the rounding of the features, and grows until the weights fit.
    ridges = (formats.data.lsb**2 / 12 * len(samples) * 10**power for power in count())
    _, weights = first_representable(blank, ((ridge, problem.solve(ridge)) for ridge in ridges))
    solved = blank.solved(weights.T.reshape(design.bank_addresses.shape), "direct solve")
    with solved.on("model") as device:
        return float(rms(solved.residuals(device, rows), axis=0).max())
