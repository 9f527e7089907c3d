"""Takes each request on the bus to the registers, the weights or their snapshot."""

from typing import Any

from amaranth.hdl import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..datapath import events_signature, settings_signature
from ..design import Design
from ..parts import Parts
from ..pipeline import select
from ..pipeline.clocks import delayed
from ..registers import BUS, SNAPSHOT_BASE, WEIGHT_BASE, WORD, Preset
from ..rules.weights import weight_port
from .register_file import RegisterFile
from .sequencer import ACCESS
from .sweep import SWEEP, WEIGHT_CLOCKS, Snapshot


class BusDecoder(wiring.Component):
    """Says what a request needs, and performs it in `clocks` once the sequencer has seen to that.

    Addresses that hold nothing read as zero, and writes to them have no effect.
    """

    def __init__(self, design: Design, parts: Parts, preset: Preset) -> None:
        self._design = design
        self._registers = RegisterFile(design, preset)
        self._snapshot = Snapshot(design, parts) if design.snapshots else None
        self.clocks = max(self._registers.latency, Snapshot.LATENCY, WEIGHT_CLOCKS) + 1
        super().__init__(
            {
                "bus": In(BUS),
                "access": In(ACCESS),
                "copy": In(SWEEP),
                "weights": Out(weight_port(design)),
                "settings": Out(settings_signature(design, design.rule)),
                "events": In(events_signature(design, design.rule)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, access, weights = self._design, self.access, self.weights
        request, response = self.bus.request, self.bus.response
        address, write = request.payload.address, request.payload.write
        m.d.comb += [
            access.request.valid.eq(request.valid),
            request.ready.eq(access.request.ready),
            response.valid.eq(access.response.valid),
            access.response.ready.eq(response.ready),
        ]

        def within(base: int, count: int) -> Value:
            """Two clocks after the request."""
            width = (count - 1).bit_length()
            tests = Cat(address[width:] == base >> width, address[:width] < count)
            return delayed(m, delayed(m, tests, 1).all(), 1)

        def commands(name: str) -> Value:
            return write & within(design.registers.address(name), 1)

        in_registers = within(0, design.registers.word_count)
        in_weights = within(WEIGHT_BASE, design.weight_span)
        m.d.comb += [
            access.needs.empty.eq(write | in_weights),
            access.needs.flush.eq(commands("flush")),
            access.needs.counts.eq(in_registers),
        ]

        m.submodules.registers = registers = self._registers
        wiring.connect(m, registers.settings, wiring.flipped(self.settings))
        wiring.connect(m, wiring.flipped(self.events), registers.events)
        m.d.comb += [
            registers.address.eq(delayed(m, address[: len(registers.address)], 1)),
            registers.write.eq(delayed(m, access.begin & write & in_registers, 1)),
            registers.write_data.eq(request.payload.data),
            weights.address.eq(address),
            weights.write.eq(access.begin & write & in_weights),
            weights.write_data.eq(request.payload.data),
        ]
        sources = [(in_registers, registers.read_data), (in_weights, weights.read_data)]

        if (snapshot := self._snapshot) is not None:
            m.submodules.snapshot = snapshot
            wiring.connect(m, wiring.flipped(self.copy), snapshot.control)
            m.d.comb += [
                access.needs.snapshot.eq(commands("snapshot")),
                snapshot.address.eq(address),
                snapshot.weights.read_data.eq(weights.read_data),
            ]
            with m.If(self.copy.run):
                m.d.comb += weights.address.eq(snapshot.weights.address)
            in_snapshot = within(SNAPSHOT_BASE, design.weight_span)
            sources.append((in_snapshot & snapshot.taken, snapshot.data))

        word = Signal(WORD.width, reset_less=True)
        m.d.comb += response.payload.eq(word)
        chosen = select([(delayed(m, meant & ~write, 1), source) for meant, source in sources])
        with m.If(access.under_way):
            m.d.sync += word.eq(chosen)
        return m
