# amaranth: UnusedElaboratable=no
"""The arithmetic of a core: basis and rule in one pipeline that never stalls."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .bases.basis import Sample
from .guards import watched
from .parts import Parts
from .pipeline import Delay, Pipeline, Timed, any_of, less
from .rules.plan import Plan, Replan
from .rules.rule import Outcome, Rule, datapath_registers
from .rules.weights import weight_port
from .specification import Specification
from .warp import positions

EVENTS = {
    "samples": "samples taken, modulo 2**32",
    "out_of_range": "samples with an input past its limits",
    "error_saturations": "samples with a clipped result",
    "weight_saturations": "updates that clipped a weight",
}
"""What every core counts."""

_MOST_TRIALS = 60
_HANDSHAKE_CLOCKS = 2
"""The core's input register and its output queue."""


def guard_events(design: Specification, rule: Rule) -> dict[str, str]:
    resting = {"resting": "samples that were not learned, as no input had moved"}
    wild = {"wild_targets": "samples with a target past its limit, or spoiled by one"}
    return (resting if design.guarded else {}) | (wild if rule.screens(design) else {})


def events_signature(design: Specification, rule: Rule) -> wiring.Signature:
    """A pulse for each thing that is counted."""
    return wiring.Signature({name: Out(1) for name in EVENTS | guard_events(design, rule)})


def settings_signature(design: Specification, rule: Rule) -> wiring.Signature:
    settings = datapath_registers(design, rule)
    return wiring.Signature({r.name: Out(r.format.shape).array(r.count) for r in settings})


class Datapath(wiring.Component):
    """Takes `sample` when `enter` is high, and gives `result` `latency` clocks later.

    `sample` must stay as it is for `plan.interval` clocks. One that is not `real` only pushes an
    update out. `settings` may change, and `weights` be used, from `length` clocks after the last
    sample. Raises `Replan` if `plan` is too tight.
    """

    def __init__(self, design: Specification, rule: Rule, parts: Parts, plan: Plan) -> None:
        super().__init__(
            {
                "enter": In(1),
                "real": In(1),
                "sample": In(design.sample.layout),
                "leave": Out(1),
                "result": Out(design.result.layout),
                "settings": In(settings_signature(design, rule)),
                "weights": In(weight_port(design)),
                "events": Out(events_signature(design, rule)),
            }
        )
        # The timing is an outcome of building, and the core around it needs that beforehand.
        self._module = m = Module()
        pipe = Pipeline(
            m,
            self.enter,
            parts=parts,
            pipelining=design.pipelining,
            operand_width=design.formats.operand_width,
            fold=design.fold,
            interval=plan.interval,
        )
        given = self._clamped_sample(pipe, design, rule)
        sample = design.basis.preprocess(
            pipe, design, watched(pipe, given) if design.guarded else given
        )
        outcome = rule.build(pipe, design, sample, self.weights, plan)
        if wide := design.basis.postprocess(pipe, given, sample, outcome.prediction):
            outcome = Outcome.saturating(
                pipe,
                design,
                wide,
                [outcome.result_clipped],
                outcome.weight_clipped,
                outcome.verdicts,
            )

        *prediction, real = pipe.align([*outcome.prediction, sample.real], Delay.RAM)
        m.d.comb += [
            self.leave.eq(pipe.valid(real.time) & real.value),
            self.result.prediction.eq(Cat(y.value for y in prediction)),
        ]

        def of_real_samples(flag: Timed) -> Timed:
            return pipe.logic(Value.__and__, flag, sample.real, cost=Delay.LUT, name="event")

        events = [
            sample.real,
            of_real_samples(sample.out_of_range),
            of_real_samples(outcome.result_clipped),
            outcome.weight_clipped,
        ]
        if sample.resting:
            events.append(sample.resting)
        if outcome.verdicts:
            events.append(any_of(pipe, [verdict.wild for verdict in outcome.verdicts], "wild"))
        for name, flag in zip(self.events.signature.members, events, strict=True):
            flag = pipe.registered(flag)
            m.d.sync += getattr(self.events, name).eq(pipe.valid(flag.time) & flag.value)

        pipe.finish()
        self.latency = real.time
        self.length = pipe.length
        self.multiplier_count = pipe.multiplier_count

    def _clamped_sample(self, pipe: Pipeline, design: Specification, rule: Rule) -> Sample:
        def arriving(value: Value, fraction: int, name: str) -> Timed:
            return Timed(value, fraction, life=pipe.interval, name=name)

        fields = {
            field.name: [
                arriving(value, field.format.fraction, field.name)
                for value in (self.sample[field.name] if field.count else [self.sample[field.name]])
            ]
            for field in design.sample
        }
        settings = {
            register.name: [
                Timed.steady(word, register.format.fraction, register.name)
                for word in getattr(self.settings, register.name)
            ]
            for register in datapath_registers(design, rule)
        }

        inputs, outside = [], []
        limits = settings["input_low"], settings["input_high"]
        for x, low, high in zip(positions(pipe, design, fields, settings), *limits, strict=True):
            below, above = less(pipe, x, low, "below"), less(pipe, high, x, "above")
            clamped = pipe.logic(_clamp, x, low, high, below, above, cost=Delay.mux(3), name="x")
            inputs.append(pipe.registered(clamped))
            outside += [below, above]
        return Sample(
            x=inputs,
            target=fields["target"],
            learn=fields["learn"][0],
            real=arriving(self.real, 0, "real"),
            out_of_range=any_of(pipe, outside, "out_of_range"),
            fields=fields,
            settings=settings,
        )

    def elaborate(self, platform: Any) -> Module:
        return self._module


@dataclass(frozen=True)
class Schedule:
    """What a design costs in clocks and multipliers. It is the same for every family of parts."""

    plan: Plan
    latency_clocks: int
    """From taking a sample to offering its result."""
    multipliers: int
    drain_clocks: int
    """After this long in the datapath, a sample has left no work behind."""

    @property
    def clocks_per_sample(self) -> int:
        return self.plan.interval

    @property
    def lookahead(self) -> int:
        return self.plan.lookahead

    @property
    def datapath_latency(self) -> int:
        return self.latency_clocks - _HANDSHAKE_CLOCKS


@cache
def close_loops(design: Specification, rule: Rule) -> Schedule:
    """Builds the datapath with ever more time for the rule's loops, until they all close."""
    plan = rule.first_plan(design)
    for _ in range(_MOST_TRIALS):
        try:
            datapath = Datapath(design, rule, Parts(), plan)
        except Replan as replan:
            plan = replan.plan
        else:
            latency = datapath.latency + _HANDSHAKE_CLOCKS
            return Schedule(plan, latency, datapath.multiplier_count, datapath.length)
    raise AssertionError(f"the loops of {design} do not close")


def _clamp(x: Value, low: Value, high: Value, below: Value, above: Value) -> Value:
    return Mux(below, low, Mux(above, high, x))
