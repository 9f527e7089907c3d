"""The error of the exact rule, from a prediction made with old weights.

    e[t] = d[t] - w[t-D]·φ[t] - Σ(j = 1..D) c_j[t] e[t-j],    c_j[t] = μ[t-j] φ[t-j]·φ[t]

The sum is what the D pending updates would have added to the prediction (Zhu, Douglas and Smith,
ICASSP 1997). Its first term leaves one interval for a multiplication and an addition.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value

from ...formats import Formats
from ...pipeline import Delay, Pipeline, Recall, Timed, earlier, saturate, subtract, total
from ...pipeline.arithmetic import limit_for, overflows
from ..plan import Loop, TimingViolation


@dataclass(frozen=True)
class Equation:
    """One output's terms. Products may begin at `start`, and the error is expected at `due`.

    muting: whether a sample that is not learned may have a gain, so that its error must be zero.
    """

    target: Timed
    stale: Timed
    couplings: Mapping[int, Timed]
    learn: Timed
    start: int
    due: int
    muting: bool


@dataclass(frozen=True)
class Error:
    """`wide` is the error before it was saturated to `value`. Only learned ones are `clipped`."""

    value: Timed
    wide: Timed
    clipped: Timed


def exact_error(pipe: Pipeline, formats: Formats, equation: Equation, loop: Loop) -> Error:
    """Raises `TimingViolation` if the error cannot be ready when it is due."""
    fed_back = Signal(formats.error.shape, name="error")
    one_clock = loop is Loop.ONE_CLOCK
    delay = Delay.LUT if one_clock else Delay.SATURATE
    value = Timed(fed_back, formats.error.fraction, equation.due, delay=delay, name="error")
    past = Recall(pipe, value, max(equation.couplings, default=0), held=one_clock)
    close = _close_in_one_clock if one_clock else _close
    error = close(pipe, formats, equation, past)
    pipe.m.d.comb += fed_back.eq(error.value.value)
    return error


def _close(pipe: Pipeline, formats: Formats, equation: Equation, past: Recall) -> Error:
    terms = _known_terms(formats, equation) + _products(
        pipe, formats, equation, past, [*equation.couplings]
    )
    wide = _inverted(total(pipe, terms, "excess").floor(formats.error.fraction))
    value, overflow = saturate(pipe, wide, formats.error, "error")
    if equation.muting:
        # The saturation's LUT has an input to spare.
        value = pipe.logic(lambda e, on: Mux(on, e, 0), value, equation.learn, cost=0, name="error")
    TimingViolation.check(value.time, equation.due)
    clipped = pipe.logic(Value.__and__, overflow, equation.learn, cost=Delay.LUT, name="clipped")
    return Error(pipe.at(value, equation.due), wide, clipped)


def _close_in_one_clock(
    pipe: Pipeline, formats: Formats, equation: Equation, past: Recall
) -> Error:
    """The loop is the multiplier and one adder, and nothing else.

    There is no time in it to saturate. When a learned error overflows, the multiplier has already
    taken its low bits; so the next sample is answered without that term, and is not learned.
    """
    m, now, width = pipe.m, equation.due - 1, formats.error.width
    lags, last = [*equation.couplings], equation.couplings[1]
    products = _products(pipe, formats, equation, past, lags[1:])
    older = total(pipe, _known_terms(formats, equation) + products[1:], "excess")
    newest = max(x.time for x in [pipe.registered(older), *products[:1]])
    TimingViolation.check(max(newest, pipe.registered(last).time + 1, equation.learn.time), now)
    rest = _inverted(pipe.at(older, now))
    for product in products[:1]:
        rest = subtract(pipe, rest, pipe.at(product, now), "rest")
    learn, last = pipe.at(equation.learn, now), pipe.at(last, now - 1)

    multiplier = pipe.dedicated_multiplier(formats.coupling.width, width)
    product = Timed(multiplier.product, last.fraction + formats.error.fraction)
    spare = formats.sum_fraction - formats.error.fraction
    error = (rest.value - product.floor(rest.fraction).value).shift_right(spare)
    fallback = rest.value.shift_right(spare)
    excess = _excess_bits(m, error, width)

    # These hold the latest sample's state until the next one comes.
    latest = Signal(error.shape(), reset_less=True)
    latest_fallback = Signal(fallback.shape(), reset_less=True)
    latest_excess = Signal.like(excess, reset_less=True)
    learned, skipped = Signal(), Signal()
    overflowed = latest_excess.any()
    clipped = overflowed & learned
    with m.If(pipe.valid(now)):
        m.d.sync += [
            latest.eq(Mux(clipped, 0, error)),
            latest_fallback.eq(fallback),
            latest_excess.eq(Mux(clipped, 0, excess)),
            learned.eq(learn.value & ~clipped),
            skipped.eq(clipped),
        ]
    follows_skipped = Mux(pipe.valid(now), clipped, skipped)
    if equation.muting:
        follows_skipped = Mux(pipe.valid(now), clipped | ~learn.value, ~learned)
    m.d.comb += [
        multiplier.a.eq(Mux(follows_skipped, 0, last.value)),
        multiplier.b.eq(error),
        multiplier.load_b.eq(pipe.valid(now)),
    ]

    def result(value: Value, name: str, fraction: int, delay: int = Delay.LUT) -> Timed:
        return Timed(value, fraction, equation.due, delay=delay, name=name)

    saturated = Mux(overflowed, limit_for(latest, width), latest[:width])
    if equation.muting:
        saturated = Mux(learned, saturated, 0)
    fraction = formats.error.fraction
    return Error(
        result(saturated.as_signed(), "error", fraction),
        result(Mux(skipped, latest_fallback, latest), "wide_error", fraction, Delay.SATURATE),
        result(clipped, "clipped", 0),
    )


def _excess_bits(m: Module, value: Value, width: int) -> Signal:
    """Any is set if `value` overflows. Each is one LUT, which is all that the loop has time for."""
    starts = range(width - 1, len(value) - 1, 3)
    differ = Signal(len(starts))
    m.d.comb += differ.eq(Cat(overflows(value[start : start + 4], 1) for start in starts))
    return differ


def _known_terms(formats: Formats, equation: Equation) -> list[Timed]:
    """With the products, these sum to ~e: inverting subtracts without an adder. The half rounds."""
    target, spare = equation.target, formats.sum_fraction - equation.target.fraction
    inverted = Cat(Const(1 << spare - 1, spare), ~target.value).as_signed()
    return [equation.stale, target.rewired(inverted, formats.sum_fraction)]


def _inverted(x: Timed) -> Timed:
    return replace(x, value=~x.value)


def _products(
    pipe: Pipeline, formats: Formats, equation: Equation, past: Recall, lags: Sequence[int]
) -> list[Timed]:
    """c_j e[t-j], each begun at the start, or as soon after it as its error exists."""
    recent = [lag for lag in lags if past.earliest(lag) > equation.start]
    errors = {lag: past.at(lag, past.earliest(lag)) for lag in recent}
    if older := lags[len(recent) :]:
        # One multiplexer serves them all: each is the one before it, a sample later.
        newest = past.at(older[0], equation.start)
        errors |= enumerate([newest, *earlier(pipe, newest, older[-1] - older[0])], older[0])
    products = [
        pipe.multiply(errors[lag], equation.couplings[lag], urgent=lag in recent[:2] or lag == 1)
        for lag in lags
    ]
    return [product.floor(formats.sum_fraction) for product in products]
