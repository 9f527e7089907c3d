"""A core's bus as an AXI4-Lite subordinate."""

from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2, exact_log2

from ..design import Design
from ..registers import ADDRESS_WIDTH, BUS, SNAPSHOT_BASE, WEIGHT_BASE, WORD

WORD_BYTES = WORD.width // 8
_OKAY, _SLVERR = 0b00, 0b10
_REGION_BIT = exact_log2(SNAPSHOT_BASE)


class AddressMap:
    """The bus's addresses in bytes, less the unused middle bits, so that the window is small."""

    def __init__(self, design: Design) -> None:
        words = max(design.registers.word_count, design.weight_span)
        self.offset_width = min(ceil_log2(words), _REGION_BIT)
        self.width = ADDRESS_WIDTH - _REGION_BIT + self.offset_width + exact_log2(WORD_BYTES)
        self.weights, self.snapshot = self.byte(WEIGHT_BASE), self.byte(SNAPSHOT_BASE)

    def byte(self, address: int) -> int:
        region, offset = divmod(int(address), SNAPSHOT_BASE)
        return ((region << self.offset_width) + offset) * WORD_BYTES


def axi_lite_signature(address_width: int) -> wiring.Signature:
    """As a manager sees it."""
    members: dict[str, wiring.Member] = {}
    for channel, flow, payload in (
        ("aw", Out, {"addr": address_width}),
        ("w", Out, {"data": WORD.width, "strb": WORD_BYTES}),
        ("b", In, {"resp": 2}),
        ("ar", Out, {"addr": address_width}),
        ("r", In, {"data": WORD.width, "resp": 2}),
    ):
        members |= {channel + name: flow(width) for name, width in payload.items()}
        members |= {f"{channel}valid": flow(1), f"{channel}ready": flow.flip()(1)}
    return wiring.Signature(members)


class AxiLiteBridge(wiring.Component):
    """One transfer at a time, with reads and writes taking turns.

    A write of less than a whole word changes nothing, and is answered with SLVERR.
    """

    def __init__(self, addresses: AddressMap) -> None:
        self._offset_width = addresses.offset_width
        super().__init__({"axi": In(axi_lite_signature(addresses.width)), "bus": Out(BUS)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        axi, request, response = self.axi, self.bus.request, self.bus.response

        # AXI holds each payload until it is accepted, so these registers need no enable.
        writing = Signal()
        refused = Signal()
        payload = Signal.like(request.payload, reset_less=True)
        word = Mux(writing, axi.awaddr, axi.araddr)[exact_log2(WORD_BYTES) :]
        offset, region = word[: self._offset_width], word[self._offset_width :]
        m.d.sync += [
            payload.address.eq(offset | region << _REGION_BIT),
            payload.data.eq(axi.wdata),
            payload.write.eq(writing & axi.wstrb.all()),
        ]
        m.d.comb += [
            request.payload.eq(payload),
            axi.awready.eq(request.ready & writing),
            axi.wready.eq(request.ready & writing),
            axi.arready.eq(request.ready & ~writing),
            axi.bvalid.eq(response.valid & writing),
            axi.bresp.eq(Mux(refused, _SLVERR, _OKAY)),
            axi.rvalid.eq(response.valid & ~writing),
            axi.rresp.eq(_OKAY),
            axi.rdata.eq(response.payload),
            response.ready.eq(Mux(writing, axi.bready, axi.rready)),
        ]

        with m.FSM():
            with m.State("POLL"):
                with m.If(Mux(writing, axi.awvalid & axi.wvalid, axi.arvalid)):
                    m.d.sync += request.valid.eq(1)
                    m.next = "REQUEST"
                with m.Else():
                    m.d.sync += writing.eq(~writing)
            with m.State("REQUEST"), m.If(request.ready):
                m.d.sync += [request.valid.eq(0), refused.eq(~payload.write)]
                m.next = "RESPOND"
            with m.State("RESPOND"), m.If(response.valid & response.ready):
                m.d.sync += writing.eq(~writing)
                m.next = "POLL"
        return m
