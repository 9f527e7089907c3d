# amaranth: UnusedElaboratable=no
"""Two reliable streams of bytes over a line that drops, repeats and corrupts them."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from .framing import Deframer, Framer
from .options import LinkOptions
from .protocol import BOARD_HEADER, EPOCH_WIDTH, FRAME_PAYLOAD, HOST_HEADER, OFFSET_WIDTH
from .ram import LinkRam

ITEM = data.StructLayout({"byte": 8, "restart": 1})
"""A byte, or the mark of a new session. The interpreter echoes the mark once it is at rest."""

_LINGER = 31
"""Clocks that a frame stays open for one more byte, so that results are not sent one a frame."""


def _ends_block(offset: Value) -> Value:
    return offset[: FRAME_PAYLOAD.bit_length() - 1].all()


class _Ring(wiring.Component):
    """Bytes stored by their offset. While `available`, `byte` is the one at `position`."""

    write: In(1)
    write_offset: In(OFFSET_WIDTH)
    write_byte: In(8)
    end: In(OFFSET_WIDTH)

    position: Out(OFFSET_WIDTH)
    byte: Out(8)
    available: Out(1)
    take: In(1)
    seek: In(1)
    seek_offset: In(OFFSET_WIDTH)

    def __init__(self, size: int, *, spram: bool) -> None:
        self._size, self._spram = size, spram
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = LinkRam(8, self._size, spram=self._spram)
        following = Signal.like(self.position)
        m.d.comb += [
            following.eq(Mux(self.take, self.position + 1, self.position)),
            ram.w_en.eq(self.write),
            ram.w_addr.eq(self.write_offset),
            ram.w_data.eq(self.write_byte),
            ram.r_en.eq(1),
            ram.r_addr.eq(following),
            self.byte.eq(ram.r_data),
        ]
        spoilt = self.seek | self.write if self._spram else self.seek
        m.d.sync += [
            self.position.eq(Mux(self.seek, self.seek_offset, following)),
            self.available.eq((following != self.end) & ~spoilt),
        ]
        return m


class Transport(wiring.Component):
    """Delivers each command byte once, in order, and only from an intact frame.

    A reply byte is kept until the host says that it has it. The host drives all recovery, so
    there is no timer here. Both directions of the line run at up to a byte a clock.
    """

    line_in: In(stream.Signature(8, always_ready=True))
    line_out: Out(stream.Signature(8))
    commands: Out(stream.Signature(ITEM))
    replies: In(stream.Signature(ITEM))

    def __init__(self, options: LinkOptions) -> None:
        self._options = options
        self._inbox = _Ring(options.command_bytes, spram=options.spram)
        self._outbox = _Ring(options.reply_bytes, spram=options.spram)

        self._open = Signal(name="open")
        self._epoch = Signal(EPOCH_WIDTH, name="epoch")
        self._refused = Signal(name="refused")
        self._received = Signal(OFFSET_WIDTH, name="received")
        self._limit = Signal(OFFSET_WIDTH, name="limit")
        self._replied = Signal(OFFSET_WIDTH, name="replied")
        self._acknowledged = Signal(OFFSET_WIDTH, name="acknowledged")
        self._rewind_due = Signal(name="rewind_due")
        self._status_due = Signal(name="status_due")
        self._opening = Signal(name="opening")
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.inbox, m.submodules.outbox = self._inbox, self._outbox
        m.d.comb += [
            self._inbox.end.eq(self._received),
            self._limit.eq(self._inbox.position + self._options.command_bytes),
            self._outbox.end.eq(self._replied),
        ]
        # Where these assign the same register, the later wins: news is never lost to a send.
        self._send(m)
        self._deliver(m)
        self._receive(m)
        return m

    def _receive(self, m: Module) -> None:
        m.submodules.deframer = deframer = Deframer()
        wiring.connect(m, wiring.flipped(self.line_in), deframer.i)
        item, inbox = deframer.o.payload, self._inbox

        header = Signal(HOST_HEADER, reset_less=True)
        filled = Signal(HOST_HEADER.size // 8)
        stored = Signal(OFFSET_WIDTH)  # runs ahead of `received` until the CRC is known
        overflow = Signal()
        m.d.comb += [
            inbox.write_offset.eq(stored),
            inbox.write_byte.eq(item.byte),
            inbox.seek.eq(self._opening),
            inbox.seek_offset.eq(header.offset),
        ]

        with m.If(deframer.o.valid & ~item.end):
            with m.If(~filled[-1]):
                m.d.sync += [
                    header.eq(Cat(header.as_value()[8:], item.byte)),
                    filled.eq(Cat(1, filled)),
                    stored.eq(self._received),
                ]
            with m.Elif(stored == self._limit):
                m.d.sync += overflow.eq(1)
            with m.Else():
                m.d.comb += inbox.write.eq(1)
                m.d.sync += stored.eq(stored + 1)

        with m.If(deframer.o.valid & item.end):
            m.d.sync += [filled.eq(0), overflow.eq(0)]
            with m.If(item.intact & filled[-1]):
                self._accept(m, header, stored, overflow)

    def _accept(self, m: Module, header: data.View, stored: Value, overflow: Value) -> None:
        new_epoch = header.epoch != self._epoch
        m.d.sync += [self._epoch.eq(header.epoch), self._status_due.eq(1)]
        with m.If(new_epoch | header.open):
            m.d.sync += self._rewind_due.eq(1)

        with m.If(header.open):
            m.d.comb += self._opening.eq(1)
            m.d.sync += [
                self._open.eq(1),
                self._refused.eq(0),
                self._received.eq(header.offset),
                self._replied.eq(header.received),
                self._acknowledged.eq(header.received),
            ]
        with m.Elif(self._open):
            in_order = (header.offset == self._received) & (new_epoch | ~self._refused)
            m.d.sync += self._refused.eq(~in_order | overflow)
            with m.If(in_order & ~overflow):
                m.d.sync += self._received.eq(stored)
            # A frame that the line repeats must not take an acknowledgement back.
            with m.If(~(header.received - self._acknowledged)[OFFSET_WIDTH - 1]):
                m.d.sync += self._acknowledged.eq(header.received)

    def _deliver(self, m: Module) -> None:
        inbox, outbox, commands, replies = self._inbox, self._outbox, self.commands, self.replies
        free = ~commands.valid | commands.ready
        # One byte is spare, since `room` is a clock late.
        room, kept = Signal(), (self._replied - self._acknowledged)[:OFFSET_WIDTH]
        m.d.sync += room.eq(kept < self._options.reply_bytes - 1)
        m.d.comb += [outbox.write_offset.eq(self._replied), outbox.write_byte.eq(replies.p.byte)]

        with m.If(commands.ready):
            m.d.sync += commands.valid.eq(0)
        with m.FSM(name="session"):
            with m.State("Run"):
                m.d.comb += [
                    inbox.take.eq(inbox.available & free),
                    replies.ready.eq(room),
                    outbox.write.eq(replies.valid & room),
                ]
                with m.If(inbox.take):
                    m.d.sync += [commands.valid.eq(1), commands.payload.eq(inbox.byte)]
                    with m.If(_ends_block(inbox.position)):
                        m.d.sync += self._status_due.eq(1)
                with m.If(outbox.write):
                    m.d.sync += self._replied.eq(self._replied + 1)
                with m.If(self._opening):
                    m.next = "Restart"
            with m.State("Restart"):
                m.d.comb += replies.ready.eq(1)
                with m.If(free):
                    m.d.sync += [commands.valid.eq(1), commands.p.restart.eq(1)]
                    m.next = "Await echo"
            with m.State("Await echo"):
                m.d.comb += replies.ready.eq(1)
                with m.If(replies.valid & replies.p.restart):
                    m.next = "Run"

    def _send(self, m: Module) -> None:
        m.submodules.framer = framer = Framer()
        wiring.connect(m, framer.o, wiring.flipped(self.line_out))
        out, outbox = framer.i, self._outbox

        header = Signal(BOARD_HEADER, reset_less=True)
        wait = Signal(range(_LINGER + 1))
        m.d.comb += outbox.seek_offset.eq(self._acknowledged)

        with m.FSM(name="sender"):
            with m.State("Idle"):
                with m.If(self._rewind_due):
                    m.d.comb += outbox.seek.eq(1)
                    m.d.sync += self._rewind_due.eq(0)
                with m.Elif(self._status_due | outbox.available):
                    m.d.sync += [
                        header.epoch.eq(self._epoch),
                        header.open.eq(self._open),
                        header.refused.eq(self._refused),
                        header.offset.eq(outbox.position),
                        header.received.eq(self._received),
                        header.limit.eq(self._limit),
                        self._status_due.eq(0),
                        wait.eq(BOARD_HEADER.size // 8 - 1),
                    ]
                    m.next = "Header"
            with m.State("Header"):
                m.d.comb += [out.valid.eq(1), out.p.byte.eq(header.as_value()[:8])]
                with m.If(out.ready):
                    m.d.sync += [header.eq(header.as_value()[8:]), wait.eq(wait - 1)]
                    with m.If(wait == 0):
                        m.d.sync += wait.eq(_LINGER)
                        m.next = "Payload"
            with m.State("Payload"):
                # The byte passes through `header`, as the ring may withdraw it at any time.
                holding, full = Signal(), Signal()
                m.d.comb += [out.valid.eq(holding), out.p.byte.eq(header.as_value()[:8])]
                with m.If(~holding | out.ready):
                    m.d.sync += [holding.eq(0), wait.eq(wait - 1)]
                    with m.If(self._rewind_due | full | (wait == 0)):
                        m.d.sync += full.eq(0)
                        m.next = "End"
                    with m.Elif(outbox.available):
                        m.d.comb += outbox.take.eq(1)
                        m.d.sync += [
                            header.as_value()[:8].eq(outbox.byte),
                            holding.eq(1),
                            full.eq(_ends_block(outbox.position)),
                            wait.eq(_LINGER),
                        ]
            with m.State("End"):
                m.d.comb += [out.valid.eq(1), out.p.end.eq(1)]
                with m.If(out.ready):
                    m.next = "Idle"
