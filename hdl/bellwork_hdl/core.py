"""A learning core: the datapath, with handshakes, registers and reset around it."""

from typing import Any

from amaranth.hdl import Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from .datapath import Datapath
from .design import Design
from .learner import PORT_LATENCY
from .loader import Loader
from .parts import Parts
from .register_file import RegisterFile
from .registers import BUS, REQUEST, WEIGHT_BASE, Preset
from .schedule import schedule


class Core(wiring.Component):
    """Gives one result on `o` for each sample on `i`, in order.

    It takes a sample every `schedule.clocks_per_sample` clocks for as long as results are taken,
    and offers each result `schedule.latency_clocks` later, whether or not more samples follow.

    A request on `bus` is served after the samples taken up to the same clock, and before all
    later ones. Results and weights depend on that order alone, never on gaps or back-pressure.
    The updates of the last `schedule.lookahead` samples are missing from the weights until more
    samples or a write to `flush` push them out.

    A reset restores `preset`, which takes about a clock for each weight address.
    """

    def __init__(
        self, design: Design, parts: Parts | None = None, preset: Preset | None = None
    ) -> None:
        self.design = design
        self.schedule = schedule(design)
        self._parts = parts or Parts()
        self._preset = preset or Preset()
        super().__init__(
            {
                "i": In(stream.Signature(design.sample.layout)),
                "o": Out(stream.Signature(design.result.layout)),
                "bus": In(BUS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.datapath = datapath = Datapath(self.design, self._parts, self.schedule.plan)
        m.submodules.loader = loader = Loader(self.design, self._parts, self._preset)
        # What a reset left in the datapath must not be counted on its way out.
        registers = RegisterFile(self.design, self._preset)
        m.submodules.registers = ResetInserter(~loader.done)(registers)
        wiring.connect(m, registers.settings, datapath.settings)
        wiring.connect(m, datapath.events, registers.events)

        turn = self._turn(m)
        running, flushing = Signal(), Signal()
        taken = self.i.valid & self.i.ready
        m.d.comb += self.i.ready.eq(running & turn & self._queue_results(m, datapath, taken))
        m.d.sync += datapath.enter.eq(taken | flushing & turn)
        with m.If(turn):
            m.d.sync += [datapath.sample.eq(self.i.payload), datapath.real.eq(~flushing)]
            with m.If(flushing):
                m.d.sync += datapath.sample.learn.eq(0)

        self._serve_bus(m, datapath, registers, loader, turn, running, flushing)
        return m

    def _turn(self, m: Module) -> Value:
        """High in the clocks where a sample may enter."""
        interval = self.schedule.clocks_per_sample
        if interval == 1:
            return Value.cast(1)
        phase, turn = Signal(range(interval)), Signal()
        m.d.sync += [turn.eq(phase == interval - 2), phase.eq(Mux(turn, 0, phase + 1))]
        return turn

    def _queue_results(self, m: Module, datapath: Datapath, taken: Value) -> Value:
        """Returns whether another sample's result is sure of a place, so nothing need stall."""
        depth = (self.schedule.latency_clocks + 2) // self.schedule.clocks_per_sample + 2
        m.submodules.results = queue = fifo.SyncFIFO(
            width=len(self.o.payload.as_value()), depth=depth
        )
        m.d.comb += [queue.w_en.eq(datapath.leave), queue.w_data.eq(datapath.result)]
        wiring.connect(m, queue.r_stream, wiring.flipped(self.o))

        promised, room = Signal(range(depth + 1)), Signal()
        m.d.sync += [
            promised.eq(promised + taken - (self.o.valid & self.o.ready)),
            room.eq(promised < depth - 1),
        ]
        return room

    def _serve_bus(
        self,
        m: Module,
        datapath: Datapath,
        registers: RegisterFile,
        loader: Loader,
        turn: Value,
        running: Signal,
        flushing: Signal,
    ) -> None:
        pending, flush_address = self.schedule.lookahead, self.design.registers.address("flush")
        request = Signal(REQUEST, reset_less=True)
        to_weights = request.address >= WEIGHT_BASE
        offset = request.address[:-1]
        weights = datapath.weights
        in_map, in_weights = Signal(), Signal()
        m.d.sync += [
            in_map.eq(request.address < self.design.registers.word_count),
            in_weights.eq(to_weights & (offset >> len(weights.address) == 0)),
        ]
        m.d.comb += [registers.address.eq(offset), registers.write_data.eq(request.data)]
        m.d.sync += [
            weights.address.eq(Mux(loader.run, loader.weights.address, offset)),
            weights.write_data.eq(Mux(loader.run, loader.weights.write_data, request.data)),
            weights.write.eq(loader.weights.write),
            registers.write.eq(0),
        ]

        # The datapath is empty, and its events are counted, this long after the last sample.
        settling = Signal(range(datapath.length + 3))
        settled = Signal()
        m.d.sync += [settling.eq(settling - (settling != 0)), settled.eq(settling == 0)]
        with m.If(datapath.enter):
            m.d.sync += [settling.eq(datapath.length + 2), settled.eq(0)]

        countdown = Signal(range(max(pending, PORT_LATENCY) + 2), init=pending)
        with m.FSM():
            # Histories have no reset, so empty samples first push out whatever they hold.
            with m.State("FLUSH"):
                m.d.comb += flushing.eq(1)
                with m.If(turn):
                    m.d.sync += countdown.eq(countdown - 1)
                    with m.If(countdown == 0):
                        m.next = "DECODE"
            with m.State("DECODE"):
                m.next = "SETTLE"
            with m.State("SETTLE"), m.If(settled):
                m.d.sync += countdown.eq(PORT_LATENCY)
                with m.If(loader.done):
                    m.d.sync += [
                        weights.write.eq(request.write & in_weights),
                        registers.write.eq(request.write & in_map),
                    ]
                    m.next = "ACCESS"
                with m.Else():
                    m.next = "LOAD"
            with m.State("LOAD"):
                m.d.comb += loader.run.eq(1)
                with m.If(loader.done):
                    m.d.sync += countdown.eq(countdown - 1)
                    with m.If(countdown == 0):
                        m.next = "RUN"
            with m.State("RUN"):
                m.d.comb += [running.eq(1), self.bus.request.ready.eq(1)]
                m.d.sync += [request.eq(self.bus.request.payload), countdown.eq(pending)]
                with m.If(self.bus.request.valid):
                    m.next = "REQUEST"
            with m.State("REQUEST"):
                with m.If(request.write & (request.address == flush_address)):
                    m.next = "FLUSH"
                with m.Else():
                    m.next = "SETTLE"
            with m.State("ACCESS"):
                word = Mux(in_weights, weights.read_data, Mux(in_map, registers.read_data, 0))
                m.d.sync += [
                    countdown.eq(countdown - 1),
                    self.bus.response.payload.eq(Mux(request.write, 0, word)),
                ]
                with m.If(countdown == 0):
                    m.next = "RESPOND"
            with m.State("RESPOND"):
                m.d.comb += self.bus.response.valid.eq(1)
                with m.If(self.bus.response.ready):
                    m.next = "RUN"
