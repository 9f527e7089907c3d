"""Puts the preset weights in place after a reset, which memories do not obey by themselves."""

from typing import Any

import numpy as np
from amaranth.hdl import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .design import Design
from .learner import weight_port
from .parts import Parts
from .registers import WEIGHT_BASE, Preset


class Loader(wiring.Component):
    """While `run` is high, writes a weight every clock until it is `done`."""

    def __init__(self, design: Design, parts: Parts, preset: Preset) -> None:
        self._design = design
        self._parts = parts
        self._weights = preset.weights
        super().__init__({"run": In(1), "done": Out(1), "weights": Out(weight_port(design))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        addresses = self._design.weight_addresses - WEIGHT_BASE
        count = int(addresses.max()) + 1

        address = Signal.like(self.weights.address)
        writing, finished = Signal(), Signal()
        m.d.comb += writing.eq(self.run & ~finished)
        with m.If(writing):
            m.d.sync += [address.eq(address + 1), finished.eq(address == count - 1)]

        if self._weights is not None and self._weights.any():
            table = np.zeros(count, np.int64)
            table[addresses] = self._weights
            m.submodules.rom = rom = self._parts.rom(table, self._design.formats.weight.shape)
            m.d.comb += [rom.address.eq(address), self.weights.write_data.eq(rom.data)]

        for source, port in (
            (address, self.weights.address),
            (writing, self.weights.write),
            (finished, self.done),
        ):
            for _ in range(self._parts.rom.LATENCY):
                source, previous = Signal.like(source, name_suffix="_late"), source
                m.d.sync += source.eq(previous)
            m.d.comb += port.eq(source)
        return m
