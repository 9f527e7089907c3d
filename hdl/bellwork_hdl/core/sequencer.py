"""Orders start-up and requests on the bus against the flow of samples."""

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..datapath import Schedule
from .counting import Timer
from .intake import CLOSING_CLOCKS, GATE, Intake
from .sweep import SWEEP

NEEDS = data.StructLayout({"empty": 1, "flush": 1, "snapshot": 1, "counts": 1})
"""What must come before an access: an empty datapath, a flush, a snapshot, or settled counters."""

DECODE_CLOCKS = 2

ACCESS = wiring.Signature(
    {
        "request": In(stream.Signature(0)),
        "needs": In(NEEDS),
        "begin": Out(1),
        "under_way": Out(1),
        "response": Out(stream.Signature(0)),
    }
)
"""`needs` follows the request by `DECODE_CLOCKS`. `begin` is an access's first clock."""


class Sequencer(wiring.Component):
    """Flushes and loads after a reset. If accesses take `access_clocks`, it then serves those.

    A request is accepted only at the end of its access, so that no copy of it need be kept.
    """

    gate: Out(GATE)
    load: Out(SWEEP)
    copy: Out(SWEEP)
    access: Out(ACCESS)
    started: Out(1)

    def __init__(self, schedule: Schedule, access_clocks: int | None) -> None:
        self._flush_clocks = (schedule.lookahead + 1) * schedule.clocks_per_sample
        self._counting_clocks = Intake.counting_clocks(schedule)
        self._access_clocks = access_clocks
        super().__init__()

    def longest_pause(self, copy_clocks: int) -> int:
        """The most clocks for which one request keeps samples out of the datapath."""
        waits = CLOSING_CLOCKS + self._counting_clocks + (self._access_clocks or 0)
        return waits + max(self._flush_clocks, copy_clocks + 1) + 2

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        longest = max(self._flush_clocks, self._counting_clocks, self._access_clocks or 0)
        timer = Timer(m, longest, init=self._flush_clocks, name="timer")
        m.d.sync += [self.access.begin.eq(0), self.access.request.ready.eq(0)]

        # Histories have no reset, so empty samples first push out whatever they hold.
        with m.FSM():
            with m.State("CLEAR"):
                m.d.comb += self.gate.flush.eq(1)
                with m.If(timer.expired):
                    m.next = "CLEARED"
            with m.State("CLEARED"), m.If(self.gate.idle):
                m.d.sync += self.load.run.eq(1)
                m.next = "LOAD"
            with m.State("LOAD"), m.If(self.load.done):
                m.d.sync += [self.load.run.eq(0), self.started.eq(1), self.gate.open.eq(1)]
                m.next = "RUN"
            if self._access_clocks is None:
                with m.State("RUN"):
                    pass
            else:
                self._serve(m, timer, self._access_clocks)
        return m

    def _serve(self, m: Module, timer: Timer, access_clocks: int) -> None:
        gate, access, needs = self.gate, self.access, self.access.needs

        def spend(clocks: int, state: str) -> None:
            timer.start(clocks)
            m.next = state

        def begin_access() -> None:
            m.d.sync += [access.begin.eq(1), access.under_way.eq(1)]
            spend(access_clocks, "ACCESS")

        with m.State("RUN"), m.If(access.request.valid):
            spend(DECODE_CLOCKS, "DECODE")
        with m.State("DECODE"), m.If(timer.expired):
            with m.If(needs.empty):
                m.d.sync += [gate.open.eq(0), gate.paused.eq(1)]
                spend(CLOSING_CLOCKS, "CLOSE")
            with m.Else():
                spend(self._counting_clocks, "COUNT")
        with m.State("COUNT"), m.If(~needs.counts | gate.idle | timer.expired):
            begin_access()
        with m.State("CLOSE"), m.If(timer.expired):
            spend(self._flush_clocks, "DRAIN")
            with m.If(needs.flush):
                m.next = "FLUSH"
        with m.State("FLUSH"):
            m.d.comb += gate.flush.eq(1)
            with m.If(timer.expired):
                m.next = "DRAIN"
        with m.State("DRAIN"), m.If(gate.idle):
            with m.If(needs.snapshot):
                m.d.sync += self.copy.run.eq(1)
                m.next = "COPY"
            with m.Else():
                begin_access()
        with m.State("COPY"), m.If(self.copy.done):
            m.d.sync += self.copy.run.eq(0)
            begin_access()
        with m.State("ACCESS"), m.If(timer.expired):
            m.d.sync += [access.under_way.eq(0), access.request.ready.eq(1)]
            m.d.sync += [gate.open.eq(1), gate.paused.eq(0)]
            m.next = "ACCEPT"
        with m.State("ACCEPT"):
            m.d.sync += access.response.valid.eq(1)
            m.next = "RESPOND"
        with m.State("RESPOND"), m.If(access.response.ready):
            m.d.sync += access.response.valid.eq(0)
            m.next = "RUN"
