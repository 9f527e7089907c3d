"""Decides in which clocks samples enter a datapath that cannot stall."""

from typing import Any

from amaranth.hdl import Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..datapath import Schedule
from ..parts import Buffer, Parts
from ..pipeline.clocks import delayed
from .backlog import Backlog
from .counting import Timer, up_or_down

GATE = wiring.Signature({"open": Out(1), "paused": Out(1), "flush": Out(1), "idle": In(1)})
"""
open: samples may enter the datapath.
paused: they may not, but will again shortly; until then they may join the backlog.
flush: an empty sample enters at every turn.
idle: the datapath is empty, and its events are counted.
"""

CLOSING_CLOCKS = 3 + Buffer.LATENCY
"""From the fall of `open` until the last sample shows in `idle`."""

_EVENT_CLOCKS = 3
_CREDIT_CLOCKS = 4
"""From taking a sample until that tells on the choice to take another."""


class Intake(wiring.Component):
    """Lets a sample in at each turn, if its result is sure of one of `places` in a queue.

    `given` says that a result has left that queue. With a `backlog`, up to that many samples are
    taken while the gate is paused; they enter in order, and later samples wait behind them.
    """

    def __init__(
        self, layout: data.StructLayout, schedule: Schedule, parts: Parts, backlog: int = 0
    ) -> None:
        self._interval = schedule.clocks_per_sample
        self._drain_clocks = schedule.drain_clocks + _EVENT_CLOCKS
        self._backlog = Backlog(parts, layout.size, backlog) if backlog else None
        latency = schedule.latency_clocks + (Buffer.LATENCY if backlog else 0)
        self.places = self._turns_in(latency + _CREDIT_CLOCKS)
        super().__init__(
            {
                "i": In(stream.Signature(layout)),
                "gate": In(GATE),
                "given": In(1),
                "enter": Out(1),
                "real": Out(1),
                "sample": Out(layout),
            }
        )

    @staticmethod
    def counting_clocks(schedule: Schedule) -> int:
        """From taking a sample until its events are counted."""
        return schedule.drain_clocks + _EVENT_CLOCKS + 2

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        gate = self.gate
        phase = Signal(range(self._interval))
        turn = self._before_turn(m, phase, 0)
        m.d.sync += phase.eq(Mux(turn, 0, phase + 1))

        room = Signal()
        claimed = Signal()
        admitting = Signal()
        m.d.sync += admitting.eq(gate.open & room & self._before_turn(m, phase, 1))

        if (backlog := self._backlog) is None:
            arriving, payload = self.i.valid & admitting, self.i.payload
            m.d.comb += self.i.ready.eq(admitting)
            m.d.sync += claimed.eq(arriving)
        else:
            m.submodules.backlog = backlog
            diverted = Signal()
            popping = Signal()
            direct = self.i.valid & admitting & ~diverted
            m.d.comb += [
                self.i.ready.eq(Mux(diverted, backlog.space, admitting)),
                backlog.push.eq(self.i.valid & diverted & backlog.space),
                backlog.input.eq(self.i.payload),
                backlog.pop.eq(popping & backlog.available),
            ]
            m.d.sync += [
                diverted.eq(gate.paused | backlog.push | backlog.busy),
                popping.eq(gate.open & room & self._before_turn(m, phase, 1 + Buffer.LATENCY)),
                claimed.eq(direct | backlog.pop),
            ]
            arriving = direct | backlog.arriving
            payload = Mux(backlog.arriving, backlog.output, self.i.payload)

        promised = Signal(range(self.places + 1))
        m.d.sync += [
            promised.eq(promised + up_or_down(claimed, delayed(m, self.given, 1))),
            room.eq(promised <= self.places - self._turns_in(_CREDIT_CLOCKS)),
        ]

        sample = Signal.like(self.sample, reset_less=True)
        m.d.comb += self.sample.eq(sample)
        m.d.sync += self.enter.eq(arriving | gate.flush & turn)
        with m.If(turn):
            m.d.sync += [sample.eq(payload), self.real.eq(~gate.flush)]
            with m.If(gate.flush):
                m.d.sync += sample.learn.eq(0)

        draining = Timer(m, self._drain_clocks, name="draining")
        with m.If(self.enter):
            draining.start(self._drain_clocks)
        m.d.sync += gate.idle.eq(draining.expired & ~self.enter & ~gate.flush)
        return m

    def _before_turn(self, m: Module, phase: Signal, clocks: int) -> Value:
        """High `clocks` before each clock in which a sample may enter."""
        if self._interval == 1:
            return Const(1)
        return delayed(m, phase == (-2 - clocks) % self._interval, 1)

    def _turns_in(self, clocks: int) -> int:
        return -(-clocks // self._interval)
