"""A core's terms and conditioning in floating point. In data units, full scale is ±1."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy

from bellwork_hdl.bases.conditioning import gain_format
from bellwork_hdl.bases.fir import Fir
from bellwork_hdl.bases.regression import LEVEL, Regression
from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Codes, Flags, Reals

_NONE = np.zeros(0, np.int64)


class SignCodes(NamedTuple):
    """The registers of the sign terms, under their own names."""

    sign_source: Codes = _NONE
    sign_offset: Codes = _NONE


class ArrayCodes(NamedTuple):
    """The registers of the arrays, under their own names."""

    array_source: Codes = _NONE
    array_offset: Codes = _NONE
    array_scale: Codes = _NONE

    @classmethod
    def spanning(
        cls, design: Design, linear: Reals, curves: Sequence[tuple[int, int, int]], margin: float
    ) -> Self:
        """For curves of (term + sign * term), each across `margin` times its range in `linear`."""
        data, gain = design.formats.data, gain_format(design)
        sources, offsets, scales = [], [], []
        for a, b, sign in curves:
            values = linear[:, a] + sign * linear[:, b]
            middle, reach = (values.max() + values.min()) / 2, max(np.ptp(values) / 2, data.lsb)
            scale = gain.encode(1 / (reach * margin) - gain.lsb / 2)
            sources += [a, b]
            offsets += [middle / 2, sign * middle / 2]
            scales += [scale, sign * scale]
        return cls(np.array(sources, np.int64), data.encode(offsets), np.array(scales, np.int64))


@dataclass(frozen=True, eq=False)
class Terms:
    """Adds the constant, the signs and the arrays to linear terms, along the last axis.

    The input of each sign and each array is `linear @ picks.T - shifts`, signs first.
    """

    constant: int
    signs: int
    picks: Reals
    shifts: Reals
    basis: Regression | None
    lsb: float

    @classmethod
    def of(
        cls, design: Design[Regression | Fir], count: int, signs: SignCodes, arrays: ArrayCodes
    ) -> Self:
        """For `count` linear terms."""
        data, gains = design.formats.data, gain_format(design).decode(arrays.array_scale)
        picks = (arrays.array_source[:, None] == np.arange(count)) * gains[:, None]
        offsets = data.decode(arrays.array_offset) * gains
        return cls(
            int(design.basis.constant),
            len(signs.sign_source),
            np.vstack([signs.sign_source[:, None] == np.arange(count), picks[::2] + picks[1::2]]),
            np.concatenate([data.decode(signs.sign_offset), offsets[::2] + offsets[1::2]]),
            design.basis if isinstance(design.basis, Regression) else None,
            data.lsb,
        )

    @property
    def linear(self) -> slice:
        return slice(self.constant, self.constant + self.picks.shape[1])

    def array(self, index: int) -> slice:
        """Where an array's units are among the terms."""
        units = self.basis.units if self.basis else 0
        start = self.linear.stop + self.signs + index * units
        return slice(start, start + units)

    def mask(self, constant: bool, linear: Sequence[int], signs: int, arrays: int) -> Flags:
        """Flags for those terms: the `linear` ones named, and the first `signs` and `arrays`."""
        mask = np.zeros(self.array(len(self.picks) - self.signs).start, bool)
        mask[: self.constant] = constant
        mask[self.linear][list(linear)] = True
        mask[self.linear.stop :][:signs] = True
        mask[self.array(0).start : self.array(arrays).start] = True
        return mask

    def depending_on(self, linear: Flags) -> Flags:
        """Flags for the terms that depend on any of the `linear` terms that are flagged."""
        signs, arrays = np.split(self.picks[:, linear].any(axis=1), [self.signs])
        units = arrays.repeat(self.basis.units if self.basis else 0)
        return np.concatenate([np.zeros(self.constant, bool), linear, signs, units])

    def __call__(self, linear: Reals) -> Reals:
        rows = linear.shape[:-1]
        parts = [np.full((*rows, self.constant), LEVEL), linear]
        if self.basis and len(self.picks):
            inputs = linear @ self.picks.T - self.shifts
            # A core sees codes, so a value within half of one is zero.
            parts.append(LEVEL * np.sign(np.rint(inputs[..., : self.signs] / self.lsb)))
            units = self.basis.array_terms(inputs[..., self.signs :].clip(-1, 1))
            parts.append(units.reshape(*rows, units.shape[-2] * units.shape[-1]))
        return np.concatenate(parts, axis=-1)

    def slopes(self, weights: Reals, at: Reals, reach: float) -> Reals:
        """The weights [..., term] as slopes against the linear terms alone.

        An array adds its chord, between inputs that are `reach` to either side of those in `at`.
        """
        slopes = weights[..., self.linear]
        arrays = zip(self.picks[self.signs :], self.shifts[self.signs :], strict=True)
        for index, (picks, shift) in enumerate(arrays):
            assert self.basis
            ends = (at @ picks - shift + np.array([-reach, reach])).clip(-1, 1)
            low, high = self.basis.array_terms(ends)
            chord = weights[..., self.array(index)] @ (high - low) / (np.ptp(ends) or 1)
            slopes = slopes + chord[..., None] * picks
        return slopes


def stretches(flags: Flags) -> list[slice]:
    """The runs of consecutive rows that are flagged."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def low_pass(values: Reals, usable: Flags, shift: int, before: Reals | None = None) -> Reals:
    """The core's filter, which a row that is not `usable` clears. `before` is its last output."""
    share, smooth = 2.0**-shift, np.zeros_like(values)
    for rows in stretches(usable):
        last = before if before is not None and rows.start == 0 else np.zeros(values.shape[1])
        state = (1 - share) * last[None]
        smooth[rows], _ = scipy.signal.lfilter(
            [share], [1, share - 1], values[rows], axis=0, zi=state
        )
    return smooth
