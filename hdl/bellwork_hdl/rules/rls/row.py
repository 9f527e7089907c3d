"""One row of the triangle (Ling, Manolakis and Proakis, 1986).

With v = [φ; d] and α = the sample's weight, for each term i in turn:

    r[i] = λ r[i] + (1 - λ) floor + α v[i]²      g = α v[i] / r[i]      α = α - α v[i] g
    for each later j:    v[j] = v[j] - k[i,j] v[i]      k[i,j] = k[i,j] + g v[j]

Each k is thus a one-weight normalised gradient step on its own error. The v that is left of d is
the error before learning.

A row stays a true equation in the weights whatever g is, but not if it learns from a clipped
residual. So one that overflows is learned in a coarser format, and later rows skip the sample.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from amaranth.hdl import Cat, Const, Mux, Value

from ...pipeline import (
    Delay,
    Pipeline,
    Timed,
    accumulate,
    any_of,
    by_leading_one,
    floating,
    fold,
    gated,
    lookup,
    pick,
    saturate,
    shifted,
    subtract,
    total,
    unfold,
)
from ...pipeline.bursts import kept
from .formats import EXPONENT_SHIFT, EXPONENTS, MANTISSA_WIDTH, RECIPROCAL, RlsFormats, reciprocals
from .store import Store

SOONEST_READ = 2
_ELIMINATION_CLOCKS = 2
"""At least this long from reading a coefficient to its residual."""


class Residuals(NamedTuple):
    """What enters a row, or leaves it. `later` holds the targets, and then the later terms."""

    pivot: Timed
    later: Sequence[Timed]
    alpha: Timed


class Gain(NamedTuple):
    """g is `mantissa / 2**(exponent * EXPONENT_SHIFT)`, and `coarse` is it at the exponent 0."""

    mantissa: Timed
    exponent: Timed
    coarse: Timed


class Eliminated(NamedTuple):
    """loop: the clocks that must pass before the row's words are read again.

    full: whether its energy is at the `ceiling`, so that it has left learning to a `Correction`.
    """

    later: list[Timed]
    alpha: Timed
    clipped: Timed
    weight_clipped: Timed
    loop: int
    gain: Gain
    full: Timed


@dataclass(frozen=True)
class Row:
    """The hardware of a row. Each of `lanes` takes the next few of the later residuals.

    chained: whether it is a unit of a chain, and not one that all rows take turns on.
    urgent: whether the loop from a coefficient to its update is to have the fewest clocks.
    """

    pipe: Pipeline
    formats: RlsFormats
    settings: Mapping[str, Sequence[Timed]]
    energy: Store
    lanes: Sequence[Store]
    chained: bool
    urgent: bool

    def eliminate(self, index: Timed, v: Residuals, learn: Timed, tail: Timed) -> Eliminated:
        """`index` is the row in the stores, and `tail` whether it is among the `tail_rows`."""
        pipe, core = self.pipe, self.formats.core
        if not self.chained:
            # An early read lets the next row start, and single products fit in around the burst.
            differences = self._differences(index, v, SOONEST_READ)
        with pipe.unhurried(self.chained):
            active = self._is_active(v.pivot, learn, tail)
            weighted = pipe.multiply(v.alpha, gated(pipe, v.pivot, active), "weighted")
            weighted = weighted.narrowed(core.error)
            square = pipe.multiply(weighted, v.pivot, "square")
        energy, full, loop = self._energy(index, square, active)
        with pipe.unhurried(self.chained):
            gain = self._gain(weighted, energy)
            used = pipe.multiply(weighted, gain.coarse).floor(core.step.fraction)
            alpha = subtract(pipe, v.alpha, used)

        if self.chained:
            # A late read keeps the coefficients' loop short.
            late = max(gain.mantissa.time - _ELIMINATION_CLOCKS, SOONEST_READ)
            differences = self._differences(index, v, late)
        own_gain = gain._replace(mantissa=self._unless_full(gain.mantissa, full))
        later, clipped, weight_clipped = [], [], []
        for lane, (read_time, difference) in zip(self.lanes, differences, strict=True):
            residuals, overflows = saturate(pipe, difference, core.error, "residual")
            change = self.change(own_gain, difference, overflows)
            later += unfold(pipe, residuals)
            clipped += accumulate(pipe, overflows, lane.beats)
            weight_clipped.append(lane.add(index, change))
            loop = max(loop, change.time + lane.latency - read_time)
        overflowed = any_of(pipe, clipped, "clipped")
        if self.chained:
            overflowed = pipe.registered(overflowed)
        alpha = _passed_on(pipe, alpha, overflowed, core.step.width)
        any_weight = any_of(pipe, weight_clipped, "clipped")
        return Eliminated(later, alpha, overflowed, any_weight, loop, gain, full)

    def _differences(self, index: Timed, v: Residuals, time: int) -> list[tuple[int, Timed]]:
        """For each lane, when it reads k, at `time` or soon after, and its burst of v - k pivot."""
        pipe, waiting, differences = self.pipe, list(v.later), []
        for lane in self.lanes:
            values, waiting = waiting[: lane.beats], waiting[lane.beats :]
            burst = kept(pipe, fold(pipe, values, SOONEST_READ), time)
            k = lane.read(index, burst.time, self.formats.core.tap.fraction, "k")
            product = pipe.multiply(k, v.pivot, bare=self.urgent)
            differences.append((k.time, self._less(burst, product)))
        return differences

    def _is_active(self, pivot: Timed, learn: Timed, tail: Timed) -> Timed:
        """A row that forgets rests while its pivot is small too, or noise would wind it up."""

        def active(
            pivot: Value, learn: Value, tail: Value, forgetting: Value, least: Value
        ) -> Value:
            small = Mux(pivot[-1], ~pivot, pivot) < least
            return learn & ~(small & (tail | forgetting.any()))

        settings = *self.settings["forgetting"], *self.settings["least_residual"]
        operands = pivot, learn, tail, *settings
        return self.pipe.logic(active, *operands, cost=Delay.ADD + 2 * Delay.LUT, name="active")

    def _energy(self, index: Timed, square: Timed, active: Timed) -> tuple[Timed, Timed, int]:
        """The new r, whether the row is full, and the length of the loop."""
        pipe, to = self.pipe, self.formats.energy
        [forgetting] = self.settings["forgetting"]
        old = self.energy.read(index, max(square.time - 1, 1), to.fraction, "energy")
        forgets = pipe.logic(
            lambda active, by: active & by.any(), active, forgetting, cost=Delay.LUT, name="forgets"
        )
        decay = gated(pipe, shifted(pipe, old, forgetting, Value.shift_right), forgets)
        change = pipe.registered(subtract(pipe, square.floor(to.fraction), decay, "growth"))
        full = Timed.steady(0)
        if ceiling := self.settings.get("ceiling"):
            full = pipe.logic(_reaches, old, *ceiling, cost=Delay.ADD + Delay.LUT, name="full")
        stored = pipe.registered(self._unless_full(change, full))
        self.energy.add(index, stored.floor(to.fraction + 1))
        floor = Timed.steady(self.formats.floor, to.fraction)
        loop = stored.time + self.energy.latency - old.time
        return total(pipe, [old, floor, change], "energy"), full, loop

    def _unless_full(self, x: Timed, full: Timed) -> Timed:
        return gated(self.pipe, x, full.rewired(~full.value)) if "ceiling" in self.settings else x

    def _gain(self, weighted: Timed, energy: Timed) -> Gain:
        """The division is by a table of the energy's leading bits, and a shift."""
        pipe, formats = self.pipe, self.formats
        lowest, width = formats.floor.bit_length() - 1, formats.energy.width
        energy = pipe.registered(energy.rewired(energy.value[:width]))
        above_floor = energy.rewired(energy.value[lowest + 1 :])
        octave = by_leading_one(pipe, above_floor, range(width - lowest))
        padded = energy.rewired(Cat(Const(0, MANTISSA_WIDTH), energy.value)[lowest:])
        leading = shifted(pipe, padded, octave, Value.shift_right)
        address = leading.rewired(leading.value[:MANTISSA_WIDTH])
        reciprocal = lookup(pipe, reciprocals(), address, RECIPROCAL.fraction, "reciprocal")

        product = pipe.multiply(weighted, reciprocal, "gain")
        at_floor = product.rewired(
            product.value, product.fraction + lowest - formats.energy.fraction
        )
        gain = shifted(pipe, at_floor.floor(formats.gain.fraction), octave, Value.shift_right)
        gain = gain.narrowed(formats.gain)
        mantissa, exponent = floating(pipe, gain, formats.mantissa, EXPONENT_SHIFT)
        return Gain(pipe.registered(mantissa), exponent, gain.narrowed(formats.mantissa))

    def _less(self, v: Timed, product: Timed) -> Timed:
        """v - product, to the nearest."""
        error = self.formats.core.error
        # A one below v rounds the difference, in the same adder.
        halfway = v.rewired(Cat(1, v.floor(error.fraction).value).as_signed(), error.fraction + 1)
        return subtract(self.pipe, halfway, product, "residual").floor(error.fraction)

    def change(self, gain: Gain, residuals: Timed, overflows: Timed) -> Timed:
        """g v. A residual that overflows gives up its low bits, and takes one from g's exponent."""
        pipe, to, width = self.pipe, self.formats.change, self.formats.core.error.width

        def fitted(code: Value, coarse: Value) -> Value:
            return Mux(coarse, code.shift_right(EXPONENT_SHIFT), code)[:width].as_signed()

        operand = pipe.logic(fitted, residuals, overflows, cost=Delay.LUT, name="operand")
        product = pipe.multiply(operand, gain.mantissa, bare=self.urgent)
        first = product.fraction - to.fraction - EXPONENT_SHIFT
        shifts = [first + n * EXPONENT_SHIFT for n in range(EXPONENTS + 1)]
        exponent = pipe.logic(
            lambda exponent, coarse: (exponent + ~coarse)[: EXPONENTS.bit_length()],
            gain.exponent,
            overflows,
            cost=Delay.LUT,
            name="exponent",
        )
        return pipe.logic(
            lambda code, exponent: pick([code.shift_right(shift) for shift in shifts], exponent),
            product,
            exponent,
            cost=Delay.mux(len(shifts)),
            name="change",
            fraction=to.fraction,
        ).narrowed(to)


def _reaches(energy: Value, ceiling: Value) -> Value:
    return ceiling.any() & (energy >= ceiling)


def _passed_on(pipe: Pipeline, alpha: Timed, stop: Timed, width: int) -> Timed:
    """α in `width` unsigned bits. It is zero on `stop`, or if rounding has made it negative."""
    return pipe.logic(
        lambda code, stop: Mux(code[-1] | stop, 0, code[:width]),
        alpha,
        stop,
        cost=Delay.LUT,
        name="alpha",
    )
