"""Carries out the host's commands on a core, in order."""

from amaranth import Cat, Module, Signal
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out

from ..design import Design
from ..registers import BUS, WORD
from .feeder import Feeder
from .options import LinkOptions
from .protocol import COMMAND, WORD_BYTES, Identity, Op
from .transport import ITEM


def core_side(design: Design, options: LinkOptions) -> dict[str, wiring.Member]:
    """The members that a link has towards its core."""
    if options.monitor:
        return {"bus": Out(BUS)}
    return {
        "bus": Out(BUS),
        "samples": Out(stream.Signature(design.sample.layout)),
        "results": In(stream.Signature(design.result.layout)),
        "core_reset": Out(1),
    }


class Interpreter(wiring.Component):
    """A command begins once all the results of the one before are back.

    A restart abandons a command that is waiting for bytes; no part of a sample or of a word
    reaches the core. Unknown commands, and those with a count of zero, do nothing.
    """

    def __init__(self, design: Design, options: LinkOptions, core_hz: float) -> None:
        self._design, self._options = design, options
        self._identity = Identity.of(design, options, core_hz).to_bytes()
        host_side = {"commands": In(stream.Signature(ITEM)), "replies": Out(stream.Signature(ITEM))}
        super().__init__(host_side | core_side(design, options))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        commands, replies, bus = self.commands, self.replies, self.bus

        command = Signal(COMMAND, reset_less=True)
        word = Signal(WORD.width, reset_less=True)
        place = Signal(range(COMMAND.size // 8))
        clocks = Signal(WORD.width)
        drained = Signal(init=1)
        if self._options.self_test:
            m.d.sync += clocks.eq(clocks + 1)

        count_down = Signal()
        address_up = Signal()
        with m.If(count_down):
            m.d.sync += command.count.eq(command.count - 1)
        with m.If(address_up):
            m.d.sync += command.address.eq(command.address + 1)

        m.submodules.identity = rom = memory.Memory(
            shape=8, depth=len(self._identity), init=self._identity
        )
        identity = rom.read_port()
        m.d.comb += [
            identity.addr.eq(command.address),
            bus.request.p.address.eq(command.address),
            bus.request.p.data.eq(word),
            bus.request.p.write.eq(command.op == Op.WRITE),
        ]

        has_byte = commands.valid & ~commands.p.restart
        has_restart = commands.valid & commands.p.restart
        can_reply = ~replies.valid | replies.ready
        with m.If(replies.ready):
            m.d.sync += replies.valid.eq(0)

        def shift_in(register: Signal, then: str) -> None:
            m.d.comb += commands.ready.eq(has_byte)
            with m.If(has_restart):
                m.next = "Restart"
            with m.If(has_byte):
                m.d.sync += [register.eq(Cat(register[8:], commands.p.byte)), place.eq(place + 1)]
                with m.If(place == len(register) // 8 - 1):
                    m.d.sync += place.eq(0)
                    m.next = then

        with m.FSM() as fsm:
            with m.State("Command"):
                shift_in(command.as_value(), then="Drain")
            with m.State("Drain"):
                with m.If(drained):
                    m.next = "Dispatch"
            with m.State("Dispatch"):
                m.next = "Command"
                with m.If(command.count != 0):
                    with m.Switch(command.op):
                        with m.Case(Op.IDENTIFY):
                            m.d.sync += [word.eq(identity.data), place.eq(WORD_BYTES - 1)]
                            m.next = "Reply"
                        with m.Case(Op.CLOCK):
                            m.d.sync += word.eq(clocks)
                            m.next = "Reply"
                        with m.Case(Op.READ):
                            m.next = "Request"
                        with m.Case(Op.WRITE):
                            m.next = "Word"
                        if not self._options.monitor:
                            with m.Case(Op.RESET):
                                m.next = "Reset"
                            with m.Default():
                                m.next = "Start"
            with m.State("Word"):
                shift_in(word, then="Request")
            with m.State("Request"):
                m.d.comb += bus.request.valid.eq(1)
                with m.If(bus.request.ready):
                    m.next = "Response"
            with m.State("Response"):
                m.d.comb += bus.response.ready.eq(1)
                with m.If(bus.response.valid):
                    m.d.sync += word.eq(bus.response.payload)
                    m.next = "Reply"
                    with m.If(bus.request.p.write):
                        m.next = "Advance"
            with m.State("Reply"):
                with m.If(can_reply):
                    m.d.sync += [replies.valid.eq(1), replies.payload.eq(word[:8])]
                    m.d.sync += [word.eq(word[8:]), place.eq(place + 1)]
                    with m.If(place == WORD_BYTES - 1):
                        m.next = "Advance"
            with m.State("Advance"):
                m.d.comb += [count_down.eq(1), address_up.eq(1)]
                m.d.sync += place.eq(0)
                m.next = "Drain"
            with m.State("Restart"):
                with m.If(drained & can_reply):
                    m.d.comb += commands.ready.eq(1)
                    m.d.sync += [replies.valid.eq(1), replies.p.restart.eq(1), place.eq(0)]
                    m.next = "Command"

            if self._options.monitor:
                return m

            m.submodules.feeder = feeder = Feeder(self._design, self._options)
            with m.State("Reset"):
                m.next = "Command"
            with m.State("Start"):
                m.d.comb += feeder.start.eq(1)
                m.next = "Feed"
            with m.State("Feed"):
                m.d.comb += [
                    count_down.eq(feeder.count_down),
                    address_up.eq(feeder.address_up),
                    feeder.sample_bytes.valid.eq(has_byte),
                    commands.ready.eq(has_byte & feeder.sample_bytes.ready),
                    feeder.abandon.eq(has_restart & feeder.wants_bytes),
                ]
                with m.If(~feeder.feeding):
                    m.next = "Command"

        wiring.connect(m, feeder.samples, wiring.flipped(self.samples))
        wiring.connect(m, wiring.flipped(self.results), feeder.results)
        m.d.sync += self.core_reset.eq(fsm.ongoing("Reset"))
        m.d.comb += [
            drained.eq(feeder.drained),
            feeder.command.eq(command),
            feeder.reset.eq(self.core_reset),
            feeder.sample_bytes.payload.eq(commands.p.byte),
            feeder.result_bytes.ready.eq(can_reply),
        ]
        with m.If(feeder.result_bytes.valid & can_reply):
            m.d.sync += [replies.valid.eq(1), replies.payload.eq(feeder.result_bytes.payload)]

        return m
