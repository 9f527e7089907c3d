# amaranth: UnusedElaboratable=no
"""The arithmetic of a core: features and learner in one pipeline that never stalls."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .bases.basis import Sample
from .bases.network import Network
from .design import Design
from .learner import Plan, learn, weight_port
from .network import backpropagate
from .parts import Parts
from .pipeline import Delay, Pipeline, Timed, any_of
from .registers import Access

EVENTS = ("samples", "out_of_range", "error_saturations", "weight_saturations")


def settings_signature(design: Design) -> wiring.Signature:
    settings = design.registers.with_access(Access.SETTING)
    return wiring.Signature({r.name: Out(r.format.shape).array(r.count) for r in settings})


class Datapath(wiring.Component):
    """Takes `sample` when `enter` is high, and gives `result` `latency` clocks later.

    `sample` must stay as it is for `plan.interval` clocks. One that is not `real` only pushes an
    update out. `settings` may change, and `weights` be used, from `length` clocks after the last
    sample. Raises `Replan` if `plan` is too tight.
    """

    def __init__(self, design: Design, parts: Parts, plan: Plan) -> None:
        super().__init__(
            {
                "enter": In(1),
                "real": In(1),
                "sample": In(design.sample.layout),
                "leave": Out(1),
                "result": Out(design.result.layout),
                "settings": In(settings_signature(design)),
                "weights": In(weight_port(design)),
                "events": Out(wiring.Signature({name: Out(1) for name in EVENTS})),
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
        sample = design.basis.condition(pipe, design, self._clamped_sample(pipe, design))
        rule = backpropagate if isinstance(design.basis, Network) else learn
        outcome = rule(pipe, design, sample, self.weights, plan)

        *prediction, real = pipe.align([*outcome.prediction, sample.real], Delay.RAM)
        m.d.comb += [
            self.leave.eq(pipe.valid(real.time) & real.value),
            self.result.prediction.eq(Cat(y.value for y in prediction)),
        ]

        def of_real_samples(flag: Timed) -> Timed:
            return pipe.logic(Value.__and__, flag, sample.real, cost=Delay.LUT, name="event")

        events = (
            sample.real,
            of_real_samples(sample.out_of_range),
            of_real_samples(outcome.result_clipped),
            outcome.weight_clipped,
        )
        for name, flag in zip(EVENTS, events, strict=True):
            flag = pipe.registered(flag)
            m.d.sync += getattr(self.events, name).eq(pipe.valid(flag.time) & flag.value)

        pipe.finish()
        self.latency = real.time
        self.length = pipe.length
        self.multiplier_count = len(pipe.multipliers)

    def _clamped_sample(self, pipe: Pipeline, design: Design) -> Sample:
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
            for register in design.registers.with_access(Access.SETTING)
        }

        inputs, outside = [], []
        limits = zip(fields["x"], settings["input_low"], settings["input_high"], strict=True)
        for x, low, high in limits:
            below = pipe.logic(_less, x, low, cost=Delay.ADD, name="below", fraction=0)
            above = pipe.logic(_less, high, x, cost=Delay.ADD, name="above", fraction=0)
            clamped = pipe.logic(_clamp, x, low, high, below, above, cost=Delay.mux(3), name="x")
            inputs.append(pipe.registered(clamped))
            outside += [below, above]
        return Sample(
            x=inputs,
            target=fields["target"],
            learn=fields["learn"][0],
            real=arriving(self.real, 0, "real"),
            step=settings["step"][0],
            out_of_range=any_of(pipe, outside, "out_of_range"),
            fields=fields,
            settings=settings,
        )

    def elaborate(self, platform: Any) -> Module:
        return self._module


def _less(a: Value, b: Value) -> Value:
    """One carry chain, where `<` is given two."""
    return (a - b)[-1]


def _clamp(x: Value, low: Value, high: Value, below: Value, above: Value) -> Value:
    return Mux(below, low, Mux(above, high, x))
