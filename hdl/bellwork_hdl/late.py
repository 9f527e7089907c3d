"""A core for control loops, where a prediction is acted on before its target can be known."""

from typing import Any

from amaranth.hdl import Module, Mux, Signal, Value
from amaranth.lib import data, fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from .core import Core
from .design import Design
from .errors import InputError, require_between
from .parts import Parts
from .pipeline.arithmetic import clip
from .registers import BUS, Preset

MAX_DELAY = 4095


class LateCore(wiring.Component):
    """Predicts each sample on `i` at once, and learns it when its target comes on `targets`.

    The target of sample t is taken after sample t + `delay`, and before the next one. It is either
    d[t] itself or, with `is_error`, a measured error, which gives d[t] = ŷ[t] + error. Then

        w += μ (d[t] - w·φ[t]) φ[t]

    with the weights of that moment, and not those that made ŷ[t]. What was learned in between is
    thus not learned again, and every step below 2 is stable, whatever the delay.

    A prediction has the latency of `Core`. Each sample passes through that core twice, so the rate
    is half of its rate, and its counters count both passes.
    """

    def __init__(
        self, design: Design, delay: int, parts: Parts | None = None, preset: Preset | None = None
    ) -> None:
        require_between("delay", delay, 0, MAX_DELAY)
        fields = dict(design.sample.layout.members)
        if design.basis.has_state and "late" not in fields:
            raise InputError(
                "a sample cannot pass through this design's delay lines or filter twice; use one "
                "without them, or an arx design with late_targets"
            )
        fields.pop("late", None)
        target = data.StructLayout({"value": fields.pop("target"), "is_error": 1})
        self._core = Core(design, parts, preset)
        self._delay = delay
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout(fields))),
                "targets": In(stream.Signature(target)),
                "o": Out(stream.Signature(design.result.layout)),
                "bus": In(BUS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        wiring.connect(m, wiring.flipped(self.bus), core.bus)
        samples, sample = self._queue(m, "samples", self.i)
        predictions, predicted = self._queue(m, "predictions", self.o)

        def pass_on(source: data.View) -> None:
            m.d.comb += [core.i.payload[name].eq(source[name]) for name, _ in source.shape()]

        with m.If(self._late_turn(m, core.i)):
            pass_on(sample)
            target, width = self.targets.payload, core.design.data_width
            for port, value, y in zip(
                core.i.payload.target, target.value, predicted.prediction, strict=True
            ):
                m.d.comb += port.eq(Mux(target.is_error, clip(y + value, width), value))
            if "late" in core.design.sample.layout.members:
                m.d.comb += core.i.payload.late.eq(1)
            m.d.comb += [
                core.i.valid.eq(self.targets.valid & predictions.r_rdy),
                self.targets.ready.eq(core.i.ready & predictions.r_rdy),
                samples.r_en.eq(core.i.valid & core.i.ready),
                predictions.r_en.eq(samples.r_en),
            ]
        with m.Else():
            pass_on(self.i.payload)
            m.d.comb += [
                core.i.payload.learn.eq(0),
                core.i.valid.eq(self.i.valid),
                self.i.ready.eq(core.i.ready),
            ]

        unwanted = self._late_turn(m, core.o)
        m.d.comb += [
            self.o.payload.eq(core.o.payload),
            self.o.valid.eq(core.o.valid & ~unwanted),
            core.o.ready.eq(self.o.ready | unwanted),
        ]
        return m

    def _queue(self, m: Module, name: str, source: Any) -> tuple[fifo.SyncFIFO, data.View]:
        """Keeps what passes on `source` until its target comes, and shows the oldest."""
        layout = source.payload.shape()
        m.submodules[name] = queue = fifo.SyncFIFO(width=layout.size, depth=self._delay + 1)
        m.d.comb += [queue.w_data.eq(source.payload), queue.w_en.eq(source.valid & source.ready)]
        return queue, layout(queue.r_data)

    def _late_turn(self, m: Module, port: Any) -> Value:
        """Whether the next transfer on one of the core's streams belongs to a target."""
        waiting = Signal(range(self._delay + 2))
        late = waiting > self._delay
        with m.If(port.valid & port.ready):
            m.d.sync += waiting.eq(Mux(late, self._delay, waiting + 1))
        return late
