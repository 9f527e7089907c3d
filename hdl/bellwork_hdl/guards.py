"""What keeps a model whole while its core learns unattended. Each guard is open at zero.

Warm-up: the first samples after a reset meet empty delay lines, so their equations are false.
Rest: while no input moves, only noise is left to learn, and it walks the weights.
Wild targets: one that is far from its prediction only nudges the weights. Many together are a real
change, and are learned in full.
Aftermath: a wild target that is fed back spoils the next equations, even if they seem to hold.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from amaranth.hdl import Cat, Mux, Signal, Value, signed

from .bases.basis import Sample
from .fixed import Format
from .pipeline import Delay, Pipeline, Timed, any_of, gated, less, subtract, total, unless
from .registers import Access, Preset, Register
from .specification import Specification

WARM_UP = Format(11, 0, signed=False)
HOLD = Format(16, 0, signed=False)
PATIENCE = Format(10, 0, signed=False)

DOUBT_SHIFT = 2
"""A wild target counts 2 to this power times as much as a tame one counts against it."""

NUDGE_SHIFT = 3
"""A wild target is learned as an error of the limit over 2 to this power, unless a rule says other.
That follows a change in a part of a map that too few samples visit to exhaust the patience."""

RESPITE_SHIFT = 3
"""Aftermaths start at least 2 to this power of their lengths apart, so a real change is learned."""

_DOUBT_DELAY = 2 * Delay.LUT + Delay.ADD


class Verdict(NamedTuple):
    """Whether a target is wild, and if so the error to learn in place of its own."""

    wild: Timed
    nudge: Timed


def distance_format(design: Specification) -> Format:
    """Between two data codes."""
    return replace(design.formats.data, signed=False)


def input_guard_registers(design: Specification) -> list[Register]:
    setting, distance, inputs = Access.SETTING, distance_format(design), design.basis.input_count
    warm_up = Register("warm_up", setting, WARM_UP, "samples after a reset that are not learned")
    return [
        *[warm_up] * design.basis.has_state,
        Register("jitter", setting, distance, "an input that moves no further rests", 0, inputs),
        Register("hold", setting, HOLD, "samples learned after a move, or 0 to learn at rest"),
    ]


def target_guard_registers(design: Specification) -> list[Register]:
    setting, doc = Access.SETTING, "a greater error is wild; 0 for no limit"
    aftermath = Register("aftermath", setting, PATIENCE, "samples that a wild target spoils")
    return [
        Register("error_limit", setting, distance_format(design), doc, 0, design.outputs),
        Register("patience", setting, PATIENCE, "wild targets in a row that are a real change"),
        *[aftermath] * design.basis.feeds_back,
    ]


def any_closed(preset: Preset) -> bool:
    """Whether `preset` needs the rest gate or the screen."""
    return any(any(preset.settings.get(name, ())) for name in ("hold", "error_limit"))


def watched(pipe: Pipeline, sample: Sample) -> Sample:
    """The sample, not learned during the warm-up, and marked if it is at rest."""
    if "warm_up" in sample.settings:
        sample = replace(sample, learn=unless(pipe, sample.learn, _is_cold(pipe, sample)))
    return replace(sample, resting=_is_resting(pipe, sample))


def unless_resting(pipe: Pipeline, sample: Sample) -> Timed:
    """Whether the sample is learned. A rule that asks late loses no time to the rest gate."""
    return unless(pipe, sample.learn, sample.resting) if sample.resting else sample.learn


def screen_all(
    pipe: Pipeline,
    sample: Sample,
    pairs: Iterable[tuple[Timed, Timed]],
    learn: Timed,
    nudge_shift: int = NUDGE_SHIFT,
) -> list[Verdict]:
    """For each output's target and prediction. In an aftermath, only a nudge is learned."""
    verdicts = [screen(pipe, sample, n, *pair, learn, nudge_shift) for n, pair in enumerate(pairs)]
    if "aftermath" not in sample.settings:
        return verdicts
    tainted = _is_tainted(pipe, sample, [wild for wild, _ in verdicts], learn)
    return [
        Verdict(any_of(pipe, [wild, tainted], "wild"), gated(pipe, nudge, wild))
        for wild, nudge in verdicts
    ]


def screen(
    pipe: Pipeline,
    sample: Sample,
    output: int,
    target: Timed,
    prediction: Timed,
    learn: Timed,
    nudge_shift: int = NUDGE_SHIFT,
) -> Verdict:
    """Compares a `target` with its `prediction`. Only one that would be learned can be wild."""
    limit, [patience] = sample.settings["error_limit"][output], sample.settings["patience"]
    target = pipe.at(target, max(target.time, prediction.time - 1))
    low, high = subtract(pipe, target, limit, "low"), total(pipe, [target, limit], "high")
    prediction = prediction.floor(limit.fraction)
    screened = pipe.logic(
        lambda learn, limit: learn & limit.any(), learn, limit, cost=Delay.LUT, name="screened"
    )
    flags = less(pipe, prediction, low, "short"), less(pipe, high, prediction, "over"), screened
    short, over, screened = pipe.align(flags, _DOUBT_DELAY)

    doubt, believed = Signal(len(patience.value) + DOUBT_SHIFT), Signal()
    outside = (short.value | over.value) & screened.value
    exhausted = doubt[DOUBT_SHIFT:] >= patience.value
    with pipe.m.If(pipe.valid(short.time) & screened.value):
        pipe.m.d.sync += believed.eq(exhausted | believed & doubt.any())
        with pipe.m.If(Mux(outside, ~exhausted, doubt.any())):
            pipe.m.d.sync += doubt.eq(doubt + Mux(outside, 1 << DOUBT_SHIFT, -1))

    def nudge(over: Value, limit: Value) -> Value:
        size = Cat(limit[nudge_shift:], 0)
        return (size ^ over.replicate(len(size))).as_signed()

    delay = max(flag.delay for flag in (short, over, screened)) + Delay.LUT
    wild = Timed(outside & ~believed, time=short.time, delay=delay, name="wild")
    towards = pipe.logic(nudge, over, limit, cost=Delay.LUT, name="nudge", fraction=limit.fraction)
    return Verdict(wild, towards)


def tamed(pipe: Pipeline, error: Timed, verdict: Verdict) -> Timed:
    """The error to learn."""
    operands = verdict.wild, verdict.nudge, error
    return pipe.logic(Mux, *operands, cost=Delay.LUT, name="error", fraction=error.fraction)


def _is_tainted(pipe: Pipeline, sample: Sample, wilds: Sequence[Timed], learn: Timed) -> Timed:
    [aftermath], limits = sample.settings["aftermath"], sample.settings["error_limit"]
    screened = pipe.logic(
        lambda learn, *limits: learn & Cat(limits).any(),
        learn,
        *limits,
        cost=2 * Delay.LUT,
        name="screened",
    )
    wild, screened = pipe.align([any_of(pipe, wilds, "wild"), screened], Delay.LUT)
    age = Signal(PATIENCE.width + RESPITE_SHIFT, init=(1 << PATIENCE.width + RESPITE_SHIFT) - 1)
    with pipe.m.If(pipe.valid(wild.time) & screened.value):
        with pipe.m.If(age[RESPITE_SHIFT:] < aftermath.value):
            pipe.m.d.sync += age.eq(age + 1)
        with pipe.m.Elif(wild.value):
            pipe.m.d.sync += age.eq(0)
    tainted = screened.value & (age < aftermath.value)
    return Timed(tainted, time=wild.time, delay=Delay.ADD + Delay.LUT, name="tainted")


def _is_cold(pipe: Pipeline, sample: Sample) -> Timed:
    [warm_up], age, real = sample.settings["warm_up"], Signal(WARM_UP.shape), sample.real
    cold = age < warm_up.value
    with pipe.m.If(pipe.valid(real.time) & real.value & cold):
        pipe.m.d.sync += age.eq(age + 1)
    return Timed(cold, time=real.time, delay=Delay.ADD, name="cold")


def _is_resting(pipe: Pipeline, sample: Sample) -> Timed:
    """Only samples that are to be learned count, so a query elsewhere on a map is no move."""
    [hold] = sample.settings["hold"]
    watching = pipe.logic(
        lambda learn, hold: learn & hold.any(), sample.learn, hold, cost=Delay.LUT, name="watching"
    )
    pairs = zip(sample.x, sample.settings["jitter"], strict=True)
    moves = [_has_moved(pipe, x, jitter, watching) for x, jitter in pairs]
    moved, watching = pipe.align([pipe.registered(any_of(pipe, moves, "moved")), watching])

    left = Signal(signed(HOLD.width + 1), init=-1)
    expired = left[-1]
    with pipe.m.If(pipe.valid(moved.time) & watching.value):
        pipe.m.d.sync += left.eq(Mux(moved.value, hold.value, left) - (moved.value | ~expired))
    resting = watching.value & ~moved.value & expired
    return Timed(resting, time=moved.time, delay=Delay.LUT, name="resting")


def _has_moved(pipe: Pipeline, x: Timed, jitter: Timed, watching: Timed) -> Timed:
    """By more than `jitter`, from where it last moved to. The first sample has."""
    ends = subtract(pipe, x, jitter, "low"), total(pipe, [x, jitter], "high")
    x, low, high, watching = pipe.align([pipe.registered(v) for v in (x, *ends, watching)])
    # The loop is then one comparison. The range starts empty.
    lowest = Signal.like(low.value, name="rest_low", init=x.bounds[1] + 1)
    highest = Signal.like(high.value, name="rest_high", init=0)
    moved = (x.value - lowest)[-1] | (highest - x.value)[-1]
    with pipe.m.If(pipe.valid(x.time) & watching.value & moved):
        pipe.m.d.sync += [lowest.eq(low.value), highest.eq(high.value)]
    return Timed(moved, time=x.time, delay=Delay.ADD + Delay.LUT, name="moved")
