"""The settings and counters of a core."""

from typing import Any

from amaranth.hdl import Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from ..datapath import events_signature, settings_signature
from ..design import Design
from ..pipeline import pick
from ..pipeline.clocks import delayed
from ..registers import WORD, Access, Preset, Register

_SELECT_BITS = 3
"""Address bits that are decoded in one clock."""


class RegisterFile(wiring.Component):
    """`read_data` follows an `address` in the map by `latency` clocks. A write takes two."""

    def __init__(self, design: Design, preset: Preset) -> None:
        self._design = design
        self._map = design.registers
        self._preset = preset
        address_width = ceil_log2(self._map.word_count)
        self.latency = -(-address_width // _SELECT_BITS)
        super().__init__(
            {
                "address": In(address_width),
                "write": In(1),
                "write_data": In(WORD.width),
                "read_data": Out(WORD.width),
                "settings": Out(settings_signature(design, design.rule)),
                "events": In(events_signature(design, design.rule)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        words = {register.name: self._words(m, register) for register in self._map}
        if "snapshot" in words:
            with m.If(self._written(m, self._map["snapshot"])):
                m.d.sync += words["snapshot_samples"][0].eq(words["samples"][0])

        # The address stands still during a read, so each stage can use it as it is.
        level = [word for register in words.values() for word in register]
        for low in range(0, len(self.address), _SELECT_BITS):
            bits, size = self.address[low : low + _SELECT_BITS], 1 << _SELECT_BITS
            groups = [level[start : start + size] for start in range(0, len(level), size)]
            level = [Signal(WORD.width, name="selected", reset_less=True) for _ in groups]
            m.d.sync += [s.eq(pick(group, bits)) for s, group in zip(level, groups, strict=True)]
        m.d.comb += self.read_data.eq(level[0])
        return m

    def _words(self, m: Module, register: Register) -> list[Value]:
        shape, inits = (
            register.format.shape,
            self._design.codes(self._preset, register.name).tolist(),
        )
        if register.access in (Access.CONSTANT, Access.COMMAND):
            return [Const(init, shape) for init in inits]

        words = [Signal(shape, init=init, name=register.name) for init in inits]
        for index, word in enumerate(words):
            if register.access is Access.SETTING:
                m.d.comb += getattr(self.settings, register.name)[index].eq(word)
                with m.If(self._written(m, register, index)):
                    m.d.sync += word.eq(self.write_data)
            elif register.access is Access.COUNTER:
                m.d.sync += word.eq(word + getattr(self.events, register.name))
                with m.If(self._written(m, register, index)):
                    m.d.sync += word.eq(0)
        return list(words)

    def _written(self, m: Module, register: Register, index: int = 0) -> Value:
        address = self._map.address(register.name) + index
        return delayed(m, self.write & (self.address == address), 1)
