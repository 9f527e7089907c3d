import pytest
from amaranth import Assert, Cover, Module, ResetSignal, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In

from bellwork_hdl.link import framing
from bellwork_hdl.link.protocol import DELIMITER
from bellwork_sim.testing.proof import ProofFailure, prove


class DeframerRules(wiring.Component):
    i: In(stream.Signature(8))

    def __init__(self, delimiter=DELIMITER):
        self.delimiter = delimiter
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        m.submodules.dut = dut = framing.Deframer()
        m.d.comb += [dut.i.valid.eq(self.i.valid), dut.i.payload.eq(self.i.payload)]

        delimited, fed, was_idle = Signal(), Signal(), Signal(init=1)
        m.d.sync += [
            delimited.eq(self.i.valid & (self.i.payload == self.delimiter)),
            fed.eq(self.i.valid),
            was_idle.eq(dut.idle),
        ]
        ended = dut.o.valid & dut.o.p.end
        with m.If(~ResetSignal()):
            # From any state at all, one delimiter ends the frame and leaves the parser idle.
            m.d.comb += Assert(~delimited | dut.idle & ended)
            m.d.comb += Assert(~ended | delimited)
            # It stays idle until a byte comes, and invents nothing.
            m.d.comb += Assert(fed | ~was_idle | dut.idle)
            m.d.comb += Assert(fed | ~dut.o.valid)
            m.d.comb += Assert(~(was_idle & ended & dut.o.p.intact))
            m.d.comb += Cover(ended & dut.o.p.intact)
        return m


def test_frame_parser_always_returns_to_idle():
    prove(DeframerRules(), depth=3)


def test_the_rules_leave_room_for_an_intact_frame():
    prove(DeframerRules(), depth=7, mode="cover")


def test_a_false_claim_is_not_proved():
    with pytest.raises(ProofFailure):
        prove(DeframerRules(delimiter=0), depth=3)
