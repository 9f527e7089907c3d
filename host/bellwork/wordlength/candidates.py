"""The designs that a study considers, what they cost, and the least error that each could have."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import msgspec
import numpy as np

from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError
from bellwork_hdl.fixed import Reals
from bellwork_hdl.registers import WORD
from bellwork_hdl.schedule import schedule

from ..fitting.training import residuals
from ..models import Rows
from ..models.bases import map_basis_of
from ..models.kinds.static import StaticMap
from ..models.rows import rms, row_count

SIZES = {
    "gaussian": ("size", [8 << n for n in range(8)]),
    "bernstein": ("degree", [1, 2, 3, 4, 5, 7, 9, 11, 15]),
}
"""For each basis, the parameter to sweep and its values. Gaussians fill a power of two anyway."""

_DATA_WIDTHS = range(8, 17)
_SPARE_WEIGHT_BITS = 14
"""Beyond the data's: enough not to be what limits learning."""


def sizes(template: Design, rows: int) -> Iterator[Design]:
    """From the smallest, for as long as the rows can tell the units apart."""
    basis = map_basis_of(template)
    parameter, values = SIZES[basis.name]
    for value in values:
        try:
            design = replace(
                template, basis=msgspec.structs.replace(template.basis, **{parameter: value})
            )
        except InputError:
            return
        yield design
        if basis.capacity(design) ** design.basis.input_count >= rows:
            return


def data_widths(design: Design) -> list[Design]:
    designs = []
    for width in _DATA_WIDTHS:
        with suppress(InputError):
            weight_width = min(width + _SPARE_WEIGHT_BITS, WORD.width)
            designs.append(replace(design, data_width=width, weight_width=weight_width))
    return designs


def weight_widths(design: Design) -> Iterator[Design]:
    for width in range(design.data_width + design.weight_headroom, design.weight_width + 1):
        yield replace(design, weight_width=width)


def weight_bits(design: Design) -> int:
    return design.weight_addresses.size * design.weight_width


def cost(design: Design) -> int:
    """One-bit cells: n² in a multiplier of n bits, and one for each bit of a weight."""
    return schedule(design).multipliers * design.formats.error.width**2 + weight_bits(design)


def least_error(blank: StaticMap, rows: Rows) -> float | None:
    """The worst output's RMSE on the bit-exact model, with weights from least squares.

    Learning can do little better. With fewer rows than weights, nothing can be said.
    """
    design, formats = blank.design, blank.design.formats
    if design.weight_addresses[0].size > row_count(rows):
        return None
    samples, _ = blank.samples(rows, learn=True)
    features = blank.basis.float_features(design, blank.size, blank.preset, samples["x"])
    assert features is not None
    targets = formats.data.decode(samples["target"])
    weights = _solve(
        features, targets, formats.data.lsb**2, formats.weight.max * formats.weight.lsb
    )
    codes = formats.weight.encode(weights.T).reshape(design.weight_addresses.shape)
    solved = replace(blank, preset=replace(blank.preset, weights=codes))
    with solved.on("model") as device:
        return float(rms(residuals(device, solved, rows), axis=0).max())


def _solve(features: Reals, targets: Reals, noise: float, limit: float) -> Reals:
    """A ridge stands for the rounding of the features, and grows until the weights fit."""
    gram, moments = features.T @ features, features.T @ targets
    ridge = noise / 12 * len(features) * np.eye(len(gram))
    while abs(weights := np.linalg.solve(gram + ridge, moments)).max() > limit:
        ridge *= 10
    return np.asarray(weights, np.float64)
