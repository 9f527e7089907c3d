"""The structures that an input-output model can have, and the steps between them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, product
from typing import Literal, NamedTuple

import numpy as np

from bellwork_hdl.bases.dense import MAX_TERMS
from bellwork_hdl.fixed import Codes, Flags

from ...models.terms import Terms

Tap = tuple[int, int]
"""A signal, and a place in its delay line. Inputs come first, and then outputs a row late."""

LAG_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)


class Curve(NamedTuple):
    """An array of a + sign * b. A curve of one tap has it twice."""

    a: Tap
    b: Tap
    sign: int = 1


@dataclass(frozen=True)
class Structure:
    """coupled: whether an output depends on the past of the others, as well as on its own."""

    output_lags: int
    input_lags: int
    dead_times: tuple[int, ...]
    filter: int = 0
    curves: tuple[Curve, ...] = ()
    units: int = 2
    coupled: bool = True

    def lags(self, signal: int) -> int:
        return self.input_lags if signal < len(self.dead_times) else self.output_lags

    def delayed(self, tap: Tap) -> Tap:
        """The signal, and its lag with the dead time."""
        signal, place = tap
        return signal, place + (self.dead_times[signal] if signal < len(self.dead_times) else 0)

    def taps(self, signals: int) -> list[Tap]:
        return [(signal, k) for signal in range(signals) for k in range(self.lags(signal))]

    def size(self, signals: int) -> int:
        return 1 + len(self.taps(signals)) + len(self.curves) * self.units

    def with_curves(self, curves: Sequence[Curve]) -> Structure:
        return replace(self, curves=tuple(sorted({*self.curves, *curves})))


@dataclass(frozen=True)
class Space:
    """The structures that the record, the design and the user allow.

    terms: the most that the record can determine.
    fixed: fields of `Structure` that the user gave.
    """

    inputs: int
    signals: int
    taps: int
    terms: int
    dead_time: int
    filters: int
    arrays: int
    units: Sequence[int]
    array: Literal["bernstein", "gaussian"]
    fixed: Mapping[str, object] = field(default_factory=dict)

    def allowed(self, structures: Iterator[Structure]) -> list[Structure]:
        fitted = (self._fitted(structure) for structure in structures)
        return [s for s in dict.fromkeys(fitted) if self._holds(s)]

    def linear_starts(self, dead_times: Sequence[int], *, coupled: bool) -> Iterator[Structure]:
        """`dead_times` is a guess that noise makes too long."""
        for lags in (1, 2, 4, 8):
            for delays in (dead_times, [max(d - 2, 0) for d in dead_times], [0] * self.inputs):
                for shift in (0, 2, 4):
                    yield Structure(lags, lags, tuple(delays), shift, coupled=coupled)

    def nonlinear_starts(self, linear: Structure) -> Iterator[Structure]:
        """The best linear model may be a poor start, having spent its delay on the nonlinearity."""
        inputs, outputs = range(self.inputs), range(self.inputs, self.signals)
        dead_times = linear.dead_times, (0,) * self.inputs
        for lags, delays, shift in product((2, 4), dead_times, (0, 2, 4)):
            plain = Structure(lags, lags, delays, shift, coupled=linear.coupled)
            for signals, depth in product((inputs, outputs, range(self.signals)), (1, 2, 3)):
                yield plain.with_curves(_singles(signals, depth))

    def neighbours(self, s: Structure) -> Iterator[Structure]:
        for lags in _near(s.output_lags, (0, *LAG_COUNTS)):
            yield replace(s, output_lags=lags)
        for lags in _near(s.input_lags, LAG_COUNTS):
            yield replace(s, input_lags=lags)
        for lags in _near(max(s.input_lags, s.output_lags), LAG_COUNTS):
            yield replace(s, input_lags=lags, output_lags=lags)
        for shift in range(s.filter - 2, s.filter + 3):
            yield replace(s, filter=shift)
        for place in range(self.inputs):
            for change in (-4, -2, -1, 1, 2, 4):
                moved = tuple(d + change * (n == place) for n, d in enumerate(s.dead_times))
                yield replace(s, dead_times=moved)
                if abs(change) == 1:
                    yield replace(s, dead_times=moved, input_lags=s.input_lags - change)

    def curve_neighbours(self, s: Structure) -> Iterator[Structure]:
        for units in self.units:
            yield replace(s, units=units)
        for curve in s.curves:
            yield replace(s, curves=tuple(other for other in s.curves if other != curve))
        pairs = [((a, 0), (b, 0)) for a, b in combinations(range(self.signals), 2)]
        for signal in range(self.signals):
            for depth in range(1, 5):
                singles = _singles([signal], depth)
                yield from (s.with_curves(singles), s.with_curves(singles[-1:]))
            pairs += [((signal, k), (signal, k + 1)) for k in range(1 + (signal >= self.inputs))]
        # The curves of a sum and of a difference together give products of the two.
        for a, b in pairs[-24:]:
            both = [Curve(a, b), Curve(a, b, -1)]
            yield from map(s.with_curves, (both, both[:1], both[1:]))

    def _fitted(self, s: Structure) -> Structure:
        """With what is fixed put in, and without curves of taps that it lacks."""
        s = replace(s, **self.fixed)  # type: ignore[arg-type]
        s = replace(s, output_lags=s.output_lags * (self.signals > self.inputs))
        s = s if self.inputs else replace(s, input_lags=1, output_lags=max(s.output_lags, 1))
        curves = tuple(c for c in s.curves if all(k < s.lags(signal) for signal, k in c[:2]))
        units = s.units if curves and s.units in self.units else self.units[0]
        coupled = s.coupled or not s.output_lags or self.signals == self.inputs + 1
        return replace(s, curves=curves, units=units, coupled=coupled)

    def _holds(self, s: Structure) -> bool:
        taps = max(s.input_lags, s.output_lags)
        return (
            s.input_lags >= 1
            and taps <= self.taps
            and s.size(self.signals) <= self.terms
            and self.signals * taps + len(s.curves) * s.units + (self.filters > 1) <= MAX_TERMS
            and all(0 <= delay <= self.dead_time for delay in s.dead_times)
            and 0 <= s.filter < self.filters
            and len(s.curves) <= self.arrays
        )


def _singles(signals: Sequence[int], depth: int) -> list[Curve]:
    return [Curve((signal, k), (signal, k)) for signal in signals for k in range(depth)]


def _near(count: int, ladder: Sequence[int]) -> list[int]:
    """The two rungs on either side."""
    return [n for n in ladder if n < count][-2:] + [n for n in ladder if n > count][:2]


def own_terms(terms: Terms, taps: Codes, inputs: int, outputs: int) -> Flags:
    """[output, term]: those that depend on no other output. `taps` are the linear terms'."""
    signals = taps[:, 0]
    others = ((signals >= inputs) & (signals != inputs + output) for output in range(outputs))
    return ~np.array([terms.depending_on(other) for other in others])
