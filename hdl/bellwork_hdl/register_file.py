"""The settings and counters of a core."""

from typing import Any

from amaranth.hdl import Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .datapath import EVENTS, settings_signature
from .design import Design
from .registers import WORD, Access, Preset, Register


class RegisterFile(wiring.Component):
    """`read_data` follows `address` by `LATENCY` clocks. Addresses past the map read as zero."""

    LATENCY = 2

    def __init__(self, design: Design, preset: Preset) -> None:
        self._map = design.registers
        self._preset = preset
        super().__init__(
            {
                "address": In(range(self._map.word_count + 1)),
                "write": In(1),
                "write_data": In(WORD.width),
                "read_data": Out(WORD.width),
                "settings": Out(settings_signature(design)),
                "events": In(wiring.Signature({name: Out(1) for name in EVENTS})),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        words = [
            self._word(m, register, index)
            for register in self._map
            for index in range(register.count)
        ]
        word = Signal(WORD.width, reset_less=True)
        m.d.sync += [word.eq(0), self.read_data.eq(word)]
        with m.Switch(self.address):
            for address, value in enumerate(words):
                with m.Case(address):
                    m.d.sync += word.eq(value)
        return m

    def _word(self, m: Module, register: Register, index: int) -> Value:
        init = self._preset.words(register)[index]
        if register.access in (Access.CONSTANT, Access.COMMAND):
            return Const(init, register.format.shape)

        word = Signal(register.format.shape, init=init, name=register.name)
        written = Signal(name=f"{register.name}_written")
        m.d.sync += written.eq(
            self.write & (self.address == self._map.address(register.name) + index)
        )
        if register.access is Access.SETTING:
            m.d.comb += getattr(self.settings, register.name)[index].eq(word)
            with m.If(written):
                m.d.sync += word.eq(self.write_data)
        else:
            with m.If(written):
                m.d.sync += word.eq(0)
            with m.Elif(getattr(self.events, register.name)):
                m.d.sync += word.eq(word + 1)
        return word
