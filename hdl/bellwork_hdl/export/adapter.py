# amaranth: UnusedElaboratable=no
"""Puts a datapath behind the ports of a `Pinout`, inside the part of a core that never stalls."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from amaranth.hdl import Cat, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..core import Shell
from ..datapath import Datapath
from ..design import Design
from ..parts import Parts
from ..pipeline import Pipeline, Timed, any_of, unless
from .ports import CLIPPED, Pinout, Port, layout


class Adapter(wiring.Component):
    """The two ends of a datapath, as seen from outside. Each of `tags` is a flag that only rides
    along from a sample to its result."""

    def __init__(self, design: Design, pinout: Pinout, tags: Sequence[str] = ()) -> None:
        self._design = design
        sample, result = layout(pinout.sample, "learn", *tags), layout(pinout.result, *tags)
        ends = wiring.Signature(_ends(design.sample.layout, design.result.layout))
        super().__init__(_ends(sample, result) | {"inner": In(ends)})

        # The core needs the timing beforehand, and that is an outcome of building.
        self._module = m = Module()
        before, after = self._inward(pinout.sample), self._outward(pinout.result)
        timing = design.schedule
        for tag in tags:
            line = Signal(before + timing.datapath_latency + after, name=tag, reset_less=True)
            m.d.sync += line.eq(Cat(self.sample[tag], line))
            m.d.comb += self.result[tag].eq(line[-1])
        timing = replace(
            timing,
            latency_clocks=before + timing.latency_clocks + after,
            drain_clocks=before + timing.drain_clocks,
        )
        self.shell = Shell(sample, result, timing, self._around)

    def elaborate(self, platform: Any) -> Module:
        return self._module

    def _around(self, m: Module, datapath: Datapath) -> wiring.Component:
        m.submodules.adapter = self
        for name, member in self.inner.signature.members.items():
            own, other = getattr(self.inner, name), getattr(datapath, name)
            m.d.comb += other.eq(own) if member.flow is Out else own.eq(other)
        return self

    def _inward(self, ports: Sequence[Port]) -> int:
        pipe = self._pipeline(self.enter)
        codes, clipped = _converted(pipe, {port: self.sample[port.name] for port in ports})
        learn = Timed(self.sample.learn, name="learn")
        # A target that was cut off would be learned as a wrong one.
        if cut := [flag for port, flag in clipped.items() if port.field == "target"]:
            learn = unless(pipe, learn, any_of(pipe, cut, "wrong"))
        everything = [Timed(self.real, name="real"), learn, *codes.values()]
        real, learn, *aligned = pipe.align([pipe.registered(x) for x in everything])

        inner, widths = self.inner, {f.name: f.format.width for f in self._design.sample}
        for port, code in zip(codes, aligned, strict=True):
            bits = Value.cast(inner.sample).bit_select(port.offset, widths[port.field])
            pipe.m.d.comb += bits.eq(code.value)
        pipe.m.d.comb += [
            inner.enter.eq(pipe.valid(real.time)),
            inner.real.eq(real.value),
            inner.sample.learn.eq(learn.value),
        ]
        return real.time

    def _outward(self, ports: Sequence[Port]) -> int:
        pipe, formats = (
            self._pipeline(self.inner.leave),
            {f.name: f.format for f in self._design.result},
        )
        own = {}
        for port in ports:
            if port.offset is not None:
                own[port] = Signal(formats[port.field].shape, name=port.name)
                pipe.m.d.comb += own[port].eq(Value.cast(self.inner.result)[port.offset :])
        # The datapath has used up its last clock.
        codes, clipped = _converted(pipe, own, delay=pipe.budget)
        named = {port.name: code for port, code in codes.items()}
        if clipped:
            named[CLIPPED] = any_of(pipe, list(clipped.values()), CLIPPED)
            named = {name: pipe.registered(code) for name, code in named.items()}
        time = max(code.time for code in named.values())
        pipe.m.d.comb += self.leave.eq(pipe.valid(time))
        pipe.m.d.comb += [self.result[name].eq(pipe.at(x, time).value) for name, x in named.items()]
        return time

    def _pipeline(self, enter: Value) -> Pipeline:
        design = self._design
        return Pipeline(
            self._module,
            enter,
            parts=Parts(),
            pipelining=design.pipelining,
            operand_width=design.formats.operand_width,
            fold=1,
            interval=1,
        )


def _ends(sample: data.Layout, result: data.Layout) -> dict[str, wiring.Member]:
    return {
        "enter": In(1),
        "real": In(1),
        "sample": In(sample),
        "leave": Out(1),
        "result": Out(result),
    }


def _converted(
    pipe: Pipeline, values: dict[Port, Value], delay: int = 0
) -> tuple[dict[Port, Timed], dict[Port, Timed]]:
    """The code of each port on the other side, and for those converted, whether it was clipped."""
    codes, clipped = {}, {}
    for port, value in values.items():
        codes[port] = Timed(value, delay=delay, name=port.name)
        if port.conversion:
            codes[port], clipped[port] = port.conversion.build(pipe, pipe.registered(codes[port]))
    return codes, clipped
