"""Recursive least squares, by Gram-Schmidt orthogonalisation with error feedback."""

from typing import NamedTuple

import numpy as np

from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Codes, Flags
from bellwork_hdl.rules.rls.formats import (
    EXPONENT_SHIFT,
    EXPONENTS,
    FLOOR_OCTAVE,
    MANTISSA_WIDTH,
    NUDGE_SHIFT,
    RECIPROCAL,
    RlsFormats,
    reciprocals,
)
from bellwork_hdl.rules.rls.triangle import Triangle

from ..bases.basis import Batch, Features
from ..guards import Screen
from ..integers import cut, nearest, saturated, wrapped


class _Settings(NamedTuple):
    forgetting: int
    least_residual: int
    ceiling: int


class RlsModel:
    def __init__(self, design: Design) -> None:
        self._triangle = triangle = Triangle.of(design)
        self.weights = np.zeros(design.weight_span, np.int64)
        self.weight_saturations = 0
        self._k = self.weights[: triangle.rows << triangle.column_width].reshape(triangle.rows, -1)
        self._energies = self.weights[triangle.energy_base :]
        # Formats are derived on each use, which is too slow for the loop over rows.
        formats, core = RlsFormats(design.formats), design.formats
        self._feature, self._error, self._step = core.feature, core.error, core.step
        self._weight, self._tap, self._energy = core.weight, core.tap, formats.energy
        self._floor, self._mantissa, self._gain = formats.floor, formats.mantissa, formats.gain
        self._change = formats.change
        self._reciprocals = reciprocals().tolist()

    def flush(self) -> None:
        """There is nothing to push out."""

    def run(self, batch: Batch, features: Features, screen: Screen) -> tuple[Codes, Flags]:
        firsts, bands = self._bands(features)
        settings = _Settings(*(int(batch.settings.get(n, [0])[0]) for n in _Settings._fields))
        errors, clipped = batch.target.copy(), np.zeros(len(bands), bool)
        alphas = batch.step.clip(max=1 << self._step.fraction)
        samples = zip(firsts.tolist(), alphas.tolist(), batch.learn.tolist(), strict=True)
        for t, (first, alpha, learn) in enumerate(samples):
            clipped[t], gains = self._learn(
                first, bands[t], errors[t], alpha if learn else None, settings
            )
            if not learn or clipped[t]:
                continue
            learned = errors[t]
            if not screen.is_open(batch):
                learned = np.where(*screen(batch, learned, NUDGE_SHIFT), learned)
            for row, (gain, full) in gains.items():
                if (delta := learned if full else learned - errors[t]).any():
                    self._add(self._k[row, : len(delta)], gain, delta)
        predictions = saturated(batch.target - errors, self._error)
        return predictions, clipped | (predictions != batch.target - errors).any(axis=1)

    def _bands(self, features: Features) -> tuple[Codes, Codes]:
        """Each sample's first weight, and its features from that one on."""
        band, *factors = features.factors
        for factor in factors:
            products = band[:, :, None] * factor[:, None]
            band = products.reshape(len(band), -1) >> self._feature.fraction
        if features.rows is None:
            return np.zeros(len(band), np.int64), band
        weights = features.rows * band.shape[1] + np.arange(band.shape[1])
        return weights.min(axis=1), np.take_along_axis(band, weights.argsort(axis=1), axis=1)

    def _learn(
        self, first: int, band: Codes, errors: Codes, alpha: int | None, settings: _Settings
    ) -> tuple[bool, dict[int, tuple[int, bool]]]:
        """Takes `errors` from the targets to what is left of them.

        Returns whether any clipped, and for each row that learned, its gain and whether it is full.
        With no `alpha`, nothing is learned.
        """
        triangle, error, outputs = self._triangle, self._error, len(errors)
        forgetting, least, ceiling = settings
        v = np.zeros(triangle.rows_a_sample + triangle.band, np.int64)
        v[: len(band)] = band
        clipped, weight_clipped, gains = False, False, {}
        for n in range(min(triangle.rows_a_sample, triangle.rows - first)):
            row, pivot = first + n, int(v[n])
            k = self._k[row, : triangle.length(row)]
            terms = v[n + 1 : n + 1 + len(k) - outputs]
            taps = k >> self._weight.width - self._tap.width
            wide = np.append(errors, terms) + nearest(-taps * pivot, self._tap.fraction, 0)
            residuals = saturated(wide, error)
            overflowed = residuals.tobytes() != wide.tobytes()
            clipped |= overflowed
            errors[:], terms[:] = residuals[:outputs], residuals[outputs:]
            if alpha is None:
                continue
            if max(pivot, ~pivot) < least and (forgetting or n < triangle.tail_rows):
                alpha *= not overflowed
                continue

            weighted = alpha * pivot >> self._step.fraction
            full = bool(0 < ceiling <= self._energies[row])
            gain = self._gain_of(weighted, self._grown(row, weighted * pivot, forgetting, full))
            gains[row] = gain, full
            coarse = gain >> self._gain.fraction - self._mantissa.fraction
            used = weighted * coarse << self._step.fraction
            used >>= error.fraction + self._mantissa.fraction
            alpha = 0 if overflowed else max(alpha - used, 0) % (1 << self._step.width)

            if overflowed:
                shifts = EXPONENT_SHIFT * (residuals != wide)
                residuals = wrapped(wide >> shifts, error) << shifts
            weight_clipped |= not full and self._add(k, gain, residuals)
        self.weight_saturations += weight_clipped
        return clipped, gains

    def _add(self, k: Codes, gain: int, residuals: Codes) -> bool:
        """k += g v. Returns whether any clipped."""
        total = k + (wrapped(self._changes(gain, residuals), self._change) + 1 >> 1)
        k[:] = saturated(total, self._weight)
        return k.tobytes() != total.tobytes()

    def _changes(self, gain: int, residuals: Codes) -> Codes:
        spare = self._gain.width - 1 - max(gain, ~gain).bit_length()
        exponent = min(spare // EXPONENT_SHIFT, EXPONENTS - 1)
        fraction = self._mantissa.fraction + exponent * EXPONENT_SHIFT
        mantissa = gain >> self._gain.fraction - fraction
        return cut(mantissa * residuals, fraction + self._error.fraction, self._change.fraction)

    def _grown(self, row: int, square: int, forgetting: int, full: bool) -> int:
        """The row's new r."""
        old = int(self._energies[row])
        new = old + (square << self._energy.fraction >> 2 * self._error.fraction)
        new -= old >> forgetting if forgetting else 0
        self._energies[row] = old if full else min(new, self._energy.max)
        return (new + self._floor) % (1 << self._energy.width)

    def _gain_of(self, weighted: int, energy: int) -> int:
        lowest = self._floor.bit_length() - 1
        octave = (energy >> lowest + 1).bit_length()
        address = (energy << MANTISSA_WIDTH >> lowest + octave) % (1 << MANTISSA_WIDTH)
        fraction = self._error.fraction + RECIPROCAL.fraction + FLOOR_OCTAVE + octave
        gain = weighted * self._reciprocals[address] << self._gain.fraction >> fraction
        return wrapped(gain, self._gain)
