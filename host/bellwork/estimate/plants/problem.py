"""A plant's equations over a record: their least-squares answer, and their conditioning."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bellwork_hdl.bases.conditioning import gain_format
from bellwork_hdl.bases.regression import LEVEL
from bellwork_hdl.fixed import Flags, Reals

from ...models.equations import Equations
from ...models.plant import Plant
from ..least_squares import LeastSquares
from .recording import Recording

_USUAL_PEAK, _HIGHEST_PEAK = 0.5, 0.95
"""A feature's peak, as a share of full scale. The rest is headroom for later data."""

_WEIGHT_SHARE = 0.4
"""The largest final weight as a share of the limit, since one can overshoot to twice its end."""


class Sides(NamedTuple):
    """Of a regression, as [row, term] and [row, output]."""

    terms: Reals
    target: Reals


@dataclass(frozen=True, eq=False)
class Problem:
    """`plant` has its structure, offsets and filter, and no conditioning or weights yet.

    record: as it was prepared, such as without a drift.
    active: the terms in use.
    known: weights [output, term] that are given, and NaN for those to learn.
    uses: [output, term], where some outputs do without some active terms.
    """

    plant: Plant
    record: Recording
    equations: Equations
    active: Flags
    known: Reals
    uses: Flags | bool = True

    @classmethod
    def of(cls, plant: Plant, record: Recording, active: Flags) -> Self:
        """With nothing known. A constant term lets the others be centred."""
        equations = plant.equations(record.rows, record.breaks, ~record.inside)
        if plant.terms.constant and active[0]:
            means = equations.terms[equations.usable].mean(axis=0)
            offsets = plant.design.formats.data.encode([0, *means[1:]])
            plant = plant.with_codes(offset=offsets)
        return cls(
            plant, record, equations, active, np.full((len(plant.outputs), len(active)), np.nan)
        )

    def filtered_by(self, shift: int) -> Self:
        return replace(self, plant=self.plant.with_filter(shift))

    @cached_property
    def filtered(self) -> Sides:
        """The terms and the targets of the usable rows, as they leave the filter."""
        terms, target = self.equations.filtered(self.plant.offsets, self.plant.filter)
        return Sides(terms[self.equations.usable], target[self.equations.usable])

    @cached_property
    def groups(self) -> list[tuple[Flags, Flags]]:
        """The outputs that have the same terms to learn, and those terms."""
        free = np.isnan(self.known) & self.active & self.uses
        patterns = np.unique(free, axis=0)
        return [(np.all(free == terms, axis=1), terms) for terms in patterns if terms.any()]

    def least_squares(self, row_weights: Reals | float = 1.0) -> Reals:
        """The weights [output, term], with the usable rows weighted so."""
        terms, target = self.filtered
        weights = np.nan_to_num(self.known)
        rest = target - terms @ weights.T
        for outputs, free in self.groups:
            solution = LeastSquares.of(terms[:, free], rest[:, outputs], row_weights).solve()
            weights[np.ix_(outputs, free)] = solution.T
        return weights

    def in_increments(self) -> tuple[Self, Reals, Reals]:
        """The same problem, with each output's change since the last row as its target, magnified.

        A slow plant's weights are nearly those that repeat the last output, and a multiplier would
        see too little of the difference. Returns also the gains, and those weights.
        """
        plant, equations = self.plant, self.equations
        gains, repeating = np.ones((len(self.known), 1)), np.zeros_like(self.known)
        data, target = plant.design.formats.data, equations.target.copy()
        samples = equations.samples.copy()
        for output, term in enumerate(plant.last_outputs):
            changes = target[:, output] - equations.terms[:, term]
            gain = int(_USUAL_PEAK / abs(changes[equations.usable]).max(initial=data.lsb))
            if self.active[term] and gain > 1:
                gains[output], target[:, output] = gain, gain * changes
                repeating[output, [0, term]] = plant.offsets[term] / LEVEL, 1
                codes = samples["target"][:, output] - data.encode(equations.terms[:, term])
                samples["target"][:, output] = (gain * codes).clip(data.min, data.max)
        equations = replace(equations, samples=samples, target=target)
        return replace(self, equations=equations), gains, repeating

    @cached_property
    def relative_residual(self) -> Reals:
        """For each output, the RMS error of least squares as a share of the target's RMS."""
        terms, target = self.filtered
        errors = target - terms @ self.least_squares().T
        return np.linalg.norm(errors, axis=0) / np.linalg.norm(target, axis=0).clip(1e-30)

    def conditioned(
        self,
        frozen: Flags,
        weights: Reals,
        energy: float,
        *,
        bypassed: bool = False,
        loose: Flags | bool = False,
    ) -> Plant:
        """The plant, with features that are uncorrelated and alike in size as far as can be.

        A term that is `frozen` for some output is mixed into no other, so that its weight stays
        its own. Features are large enough for `weights` to fit. `energy` is their mean φ·φ
        over the least that the core normalises by.

        bypassed: whether the terms must also fit without the filter.
        loose: terms whose relation to the rest may change, so that no feature may rely on it.
        """
        plant, design, (terms, _) = self.plant, self.plant.design, self.filtered
        plant = with_frozen(plant, frozen)
        if not plant.conditioned:
            return plant

        formats, gain, count = design.formats, gain_format(design), len(self.active)
        moments = terms.T @ terms / len(terms) + np.eye(count) * formats.data.lsb**2 / 12
        moments += moments * np.outer(loose, loose)
        mixable = self.active & ~frozen.any(axis=0) & bool(design.basis.mixing_count)
        matrix = np.eye(count)
        for term in np.flatnonzero(self.active):
            others = np.flatnonzero(mixable[:term])
            regression = LeastSquares(moments[np.ix_(others, others)], moments[others, term, None])
            matrix[term, others] = -regression.solve()[:, 0]

        wanted = np.sqrt(formats.energy_range[0] * energy / self.active.sum())
        sizes = np.sqrt(np.einsum("ij,jk,ik->i", matrix, moments, matrix))
        peaks = abs(terms @ matrix.T).max(axis=0) + formats.data.lsb
        if bypassed:
            peaks = abs(self.filtered_by(0).filtered.terms @ matrix.T).max(axis=0).clip(peaks)
        limit = _WEIGHT_SHARE * formats.weight.decode(formats.weight.max)
        to_fit = abs(np.linalg.solve(matrix.T, weights.T)).max(axis=1) / limit
        scales = np.minimum(wanted / sizes, _USUAL_PEAK / peaks).clip(to_fit, _HIGHEST_PEAK / peaks)
        scales = np.minimum(scales, gain.decode(gain.max) / abs(matrix).max(axis=1))
        codes = gain.encode(matrix * (np.maximum(scales, gain.lsb) * self.active)[:, None])
        if design.basis.mixing_count:
            plant = plant.with_codes(mixing=codes[np.tril_indices(count, -1)])
        return plant.with_codes(scale=codes.diagonal())


def with_frozen(plant: Plant, frozen: Flags) -> Plant:
    """With the weights [output, term] that are flagged held, if its design can hold any."""
    masks = (frozen << np.arange(len(frozen))[:, None]).sum(axis=0)
    return plant.with_codes(frozen=masks) if plant.design.basis.freezing else plant
