"""Clock gating for the core, which accounts for most of the cost of simulating a clock."""

from amaranth import ClockDomain, ClockSignal, DomainRenamer, Module, Signal
from amaranth.lib import stream, wiring

from bellwork_hdl.core import Core


class GatedCore(wiring.Component):
    """`core` with its clock stopped while it waits for input. Ports and results are the same.

    A sample takes one clock per byte to cross the link. The core's clock is stopped for those, so
    it receives a sample on each of its own clocks.
    """

    def __init__(self, core: Core) -> None:
        self._core = core
        super().__init__(core.signature)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        core, request = self._core, self.bus.request
        m.domains.gated = gated = ClockDomain(local=True)
        m.submodules.core = DomainRenamer("gated")(core)

        # A reset of `sync` clears `alive`, which passes it on a clock later.
        alive, running = Signal(), Signal()
        m.d.sync += alive.eq(1)
        m.d.comb += [gated.clk.eq(ClockSignal() & (running | ~alive)), gated.rst.eq(~alive)]

        def enter(outer: stream.Interface, inner: stream.Interface) -> Signal:
            taken = Signal()
            m.d.comb += [
                inner.valid.eq(outer.valid),
                inner.payload.eq(outer.payload),
                outer.ready.eq(inner.ready & alive),
                taken.eq(outer.valid & outer.ready),
            ]
            return taken

        def leave(inner: stream.Interface, outer: stream.Interface) -> Signal:
            given = Signal()
            m.d.comb += [
                inner.ready.eq(~outer.valid | outer.ready),
                given.eq(running & inner.valid & inner.ready),
            ]
            with m.If(inner.ready):
                m.d.sync += [outer.valid.eq(given), outer.payload.eq(inner.payload)]
            return given

        sample, asked = enter(self.i, core.i), enter(request, core.bus.request)
        result, answered = leave(core.o, self.o), leave(core.bus.response, self.bus.response)
        outstanding = Signal(16)
        m.d.sync += outstanding.eq(outstanding + sample + asked - result - answered)

        # The margin covers the gap between two frames.
        timeout = core.design.sample.byte_count + 16
        waiting = Signal(range(timeout + 1))
        m.d.sync += waiting.eq(waiting - (waiting != 0))
        with m.If(sample):
            m.d.sync += waiting.eq(timeout)
        m.d.comb += running.eq(
            alive & (self.i.valid | request.valid | (outstanding != 0) & (waiting == 0))
        )
        return m
