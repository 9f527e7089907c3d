"""Recursive least squares: a sample passes the rows of a triangle, one after another."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from amaranth.lib import wiring

from ...bases.basis import Basis, Sample
from ...bases.dense import MAX_TERMS
from ...errors import InputError, require_between
from ...fixed import Codes, Format, Reals
from ...guards import unless_resting
from ...pipeline import Pipeline, subtract
from ...registers import WEIGHT_BASE, WORD, Access, Register
from ...specification import Specification
from ..plan import Plan
from ..rule import Outcome, Rule, smoothing_step
from .chain import in_a_chain
from .formats import FLOOR, FORGETTING, RlsFormats
from .layout import SHORTEST_LOOP, is_chained, unit_rows
from .triangle import Triangle
from .turns import in_turns, row_clocks

_HEADROOM, _HEADROOM_FOR_TAILS = 5, 7
"""For the coefficients of correlated terms, and for those that reach 1 / `_LEAST_RESIDUAL`."""
_MOST_UNITS = 32
"""Of a chain. They would take over 500 multipliers."""
_FRACTION = 22
_LEAST_RESIDUAL = 2**-7
_LOADED_ENERGY = 1.0
"""Of weights that are loaded. At the floor, the first noisy samples would overrule them."""


class Rls(Rule):
    name = "rls"
    scope = f"up to {MAX_TERMS} fixed features, or any Gaussian array of one input"

    def suits(self, basis: Basis) -> bool:
        return not basis.hidden_sets and 0 < (basis.band_width or 0) <= MAX_TERMS

    def check(self, design: Specification) -> None:
        unsupported = {
            "lookahead": design.lookahead,
            "channels": design.channels > 1,
            "freezing": design.basis.has_masks,
            "learns = false": not design.learns,
        }
        if settings := [name for name, given in unsupported.items() if given]:
            raise InputError(f"the rule rls cannot have {settings[0]}; use nlms")
        reason = "an energy takes a weight's word"
        require_between("with rls, weight_width", design.weight_width, 28, WORD.width, reason)
        if is_chained(design) and (units := len(unit_rows(design))) > _MOST_UNITS:
            raise InputError(
                f"with rls, fold = {design.fold} makes a chain of {units} units, and the most is "
                f"{_MOST_UNITS}; with fold = {Triangle.of(design).rows_a_sample}, rows take turns"
            )

    def registers(self, design: Specification) -> Sequence[Register]:
        residual = Format(design.data_width - 1, design.data_width - 1, signed=False)
        least, setting = int(residual.encode(_LEAST_RESIDUAL)), Access.SETTING
        doc = "a row with this much energy keeps its covariance; 0 for no limit"
        ceiling = Register("ceiling", setting, RlsFormats(design.formats).ceiling, doc)
        return [
            *smoothing_step(design, design.formats.step, 0.5),
            Register("forgetting", setting, FORGETTING, "n in λ = 1 - 2**-n, or 0 for λ = 1"),
            Register(
                "least_residual", setting, residual, "a row with a smaller pivot may rest", least
            ),
            *[ceiling] * self.screens(design),
        ]

    def screens(self, design: Specification) -> bool:
        """In a chain, later samples have learned from a target before its error is known."""
        return design.guarded and not is_chained(design)

    def weight_addresses(self, design: Specification) -> Codes:
        return WEIGHT_BASE + Triangle.of(design).offsets

    def weights(self, design: Specification, words: Codes) -> Reals:
        """Of the coefficients as the multipliers see them."""
        triangle, tap = Triangle.of(design), design.formats.tap
        coefficients = words[..., : -triangle.rows] >> design.weight_width - tap.width
        weights = triangle.weights(tap.decode(coefficients))
        return weights.reshape(*words.shape[:-1], *design.bank_addresses.shape)

    def words(self, design: Specification, weights: Reals, gram: Reals | None = None) -> Codes:
        """`gram` is Σ α φ φᵀ, of a full triangle. Without it the terms count as uncorrelated."""
        triangle, formats = Triangle.of(design), design.formats
        mixing, energies = None, np.full(triangle.rows, _LOADED_ENERGY)
        if gram is not None:
            root = np.linalg.cholesky(gram + FLOOR * np.eye(len(gram)), upper=True)
            mixing, energies = root / root.diagonal()[:, None], root.diagonal() ** 2 - FLOOR
            mixing = formats.tap.decode(formats.tap.encode(mixing))
        coefficients = triangle.coefficients(weights.reshape(design.outputs, -1), mixing)
        codes = RlsFormats(formats).energy.encode(energies.clip(0))
        return np.append(formats.weight.encode(coefficients + formats.tap.lsb / 2), codes)

    def energies(self, design: Specification, words: Codes) -> Codes:
        """A view of the words that say how much each row has learned."""
        return words[-Triangle.of(design).rows :]

    def usual_settings(self, design: Specification) -> dict[str, Any]:
        """The rows take turns, which is the smallest form that loses no time."""
        triangle = Triangle.of(design)
        headroom = _HEADROOM_FOR_TAILS if triangle.tail_rows else _HEADROOM
        width = 1 + headroom + _FRACTION
        return {"weight_width": width, "weight_headroom": headroom, "fold": triangle.rows_a_sample}

    def foldings(self, design: Specification) -> Iterator[tuple[int, int | None]]:
        rows = Triangle.of(design).rows_a_sample
        chained = (fold for fold in (8, 12, 16, 24, 32, 48) if fold < rows)
        # A row outlasts its columns anyway. In 1.6 times as long, two multipliers will do.
        shared = (math.ceil(rows * times) for times in (1.6, 2, 3, 4, 8, 16, 32))
        return ((fold, 0) for fold in (*chained, *shared) if fold > design.fold)

    def first_plan(self, design: Specification) -> Plan:
        if is_chained(design):
            return Plan(max(design.fold, SHORTEST_LOOP), 0)
        clocks = max(row_clocks(design), 2)
        return Plan(clocks * Triangle.of(design).rows_a_sample, 0, row_interval=clocks)

    def build(
        self,
        pipe: Pipeline,
        design: Specification,
        sample: Sample,
        port: wiring.PureInterface,
        plan: Plan,
    ) -> Outcome:
        # A basis that is told that nothing learns spends no multipliers on φ·φ.
        predicting = design.predicting()
        band = design.basis.band(pipe, predicting, sample)
        sample = replace(sample, learn=unless_resting(pipe, sample))
        arrange = in_a_chain if is_chained(design) else in_turns
        errors = arrange(pipe, design, sample, band, port, plan)
        wide = [subtract(pipe, *pair) for pair in zip(sample.target, errors.values, strict=True)]
        return Outcome.saturating(
            pipe, design, wide, [errors.clipped], errors.weight_clipped, errors.verdicts
        )
