"""Samples for the core: from the host, from the record buffer or from the self-test."""

from amaranth import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..design import Design
from .options import LinkOptions
from .protocol import COMMAND, Op
from .record import RecordBuffer
from .stimulus import Stimulus

_IN_FLIGHT_WIDTH = 10  # no core holds this many samples


class Feeder(wiring.Component):
    """Carries out the commands that move samples.

    start: begins `command`. It must wait for `drained`.
    count_down, address_up: ask the owner of `command` to step those fields.
    feeding: the command has samples still to send. `abandon` gives them up.
    drained: every sample has been answered, and every answer has left by `result_bytes`.
    reset: returns the self-test to its first sample.

    A replay or an excitation sends a sample every clock, and the host's bytes are taken one a
    clock. All sources share one register, since a sample can be hundreds of bits wide.
    """

    def __init__(self, design: Design, options: LinkOptions) -> None:
        self._design, self._options = design, options
        super().__init__(
            {
                "command": In(COMMAND),
                "start": In(1),
                "abandon": In(1),
                "reset": In(1),
                "count_down": Out(1),
                "address_up": Out(1),
                "feeding": Out(1),
                "wants_bytes": Out(1),
                "drained": Out(1),
                "sample_bytes": In(stream.Signature(8)),
                "result_bytes": Out(stream.Signature(8)),
                "samples": Out(stream.Signature(design.sample.layout)),
                "results": In(stream.Signature(design.result.layout)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        options, op = self._options, self.command.op
        size = self._design.sample.byte_count

        replaying = Signal()
        exciting = Signal()
        loading = Signal()
        answering = Signal()
        m.d.comb += self.feeding.eq(self.wants_bytes | replaying | exciting)

        # Each source either shifts a byte into `sample`, or replaces it whole.
        sample = Signal(8 * size, reset_less=True)
        place = Signal(range(size))
        shift = Signal()
        byte = Signal(8)
        complete = self.count_down
        free = ~self.samples.valid | self.samples.ready
        m.d.comb += [
            self.samples.payload.eq(sample),
            self.sample_bytes.ready.eq(self.wants_bytes & free),
            shift.eq(self.sample_bytes.valid & self.sample_bytes.ready),
            byte.eq(self.sample_bytes.payload),
        ]

        if options.record_depth:
            m.submodules.record = record = RecordBuffer(self._design, options)
            m.d.sync += record.write.eq(loading & (shift if options.spram else complete))
            m.d.comb += [
                record.restart.eq(self.start),
                record.address.eq(self.command.address),
                self.address_up.eq(record.advance),
                record.written.eq(sample[-8:] if options.spram else sample),
                record.o.ready.eq(replaying & free),
            ]
            with m.If(record.o.valid & record.o.ready):
                if options.spram:
                    m.d.comb += [shift.eq(1), byte.eq(record.o.payload)]
                else:
                    m.d.comb += complete.eq(1)
                    m.d.sync += sample.eq(record.o.payload)

        if options.self_test:
            m.submodules.stimulus = stimulus = ResetInserter(self.reset)(Stimulus(self._design))
            with m.If(exciting & free):
                m.d.comb += [stimulus.o.ready.eq(1), complete.eq(1)]
                m.d.sync += sample.eq(stimulus.o.payload)

        with m.If(shift):
            m.d.comb += complete.eq(place == size - 1)
            m.d.sync += [
                sample.eq(Cat(sample[8:], byte)),
                place.eq(Mux(place == size - 1, 0, place + 1)),
            ]

        with m.If(free):
            m.d.sync += self.samples.valid.eq(complete & ~loading)
        with m.If(complete & (self.command.count == 1) | self.abandon):
            m.d.sync += Cat(self.wants_bytes, replaying, exciting).eq(0)
        with m.If(self.start):
            m.d.sync += [
                place.eq(0),
                self.wants_bytes.eq(op.matches(Op.PROCESS, Op.LEARN, Op.LOAD)),
                replaying.eq((op == Op.REPLAY) & bool(options.record_depth)),
                exciting.eq((op == Op.EXCITE) & options.self_test),
                loading.eq(op == Op.LOAD),
                answering.eq(op == Op.PROCESS),
            ]

        self._answer(m, answering)
        return m

    def _answer(self, m: Module, answering: Signal) -> None:
        results, out, size = self.results, self.result_bytes, self._design.result.byte_count
        place = Signal(range(size))
        m.d.comb += [
            out.valid.eq(results.valid & answering),
            out.payload.eq(results.payload.as_value().word_select(place, 8)),
            results.ready.eq(~answering | out.ready & (place == size - 1)),
        ]
        with m.If(out.valid & out.ready):
            m.d.sync += place.eq(Mux(place == size - 1, 0, place + 1))

        sent, answered = Signal(_IN_FLIGHT_WIDTH), Signal(_IN_FLIGHT_WIDTH)
        with m.If(self.samples.valid & self.samples.ready):
            m.d.sync += sent.eq(sent + 1)
        with m.If(results.valid & results.ready):
            m.d.sync += answered.eq(answered + 1)
        m.d.sync += self.drained.eq(~self.feeding & ~self.samples.valid & (sent == answered))
