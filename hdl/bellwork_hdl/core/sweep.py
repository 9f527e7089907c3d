"""Passes over all the weights, one a clock: to load the preset, and to take a snapshot."""

from typing import Any

import numpy as np
from amaranth.hdl import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..design import Design
from ..parts import Buffer, Parts
from ..pipeline.clocks import delayed
from ..registers import WEIGHT_BASE, Preset
from ..rules.weights import PORT_LATENCY, weight_port

SWEEP = wiring.Signature({"run": Out(1), "done": In(1)})
"""A sweep needs the weight port to itself while `run` is high. `done` follows its last effect."""

WEIGHT_CLOCKS = PORT_LATENCY + 1
"""The latency of the weight port, with the register that selects its user."""


def _sweep(m: Module, control: wiring.PureInterface, span: int, tail: int) -> tuple[Signal, Signal]:
    """Each address in turn, and whether it is meant. `done` comes `tail` clocks after the last."""
    address = Signal(range(span))
    active = Signal()
    finished = Signal()
    last = active & (address == span - 1)
    m.d.sync += [
        active.eq(control.run & ~finished & ~last),
        finished.eq(control.run & (finished | last)),
        address.eq(address + active),
    ]
    with m.If(finished):
        m.d.sync += address.eq(0)
    m.d.comb += control.done.eq(delayed(m, last, tail))
    return address, active


class Loader(wiring.Component):
    """Puts the preset weights in place after a reset, which memories do not obey by themselves."""

    def __init__(self, design: Design, parts: Parts, preset: Preset) -> None:
        self._design = design
        self._parts = parts
        self._weights = design.weights_in(preset)
        super().__init__({"control": In(SWEEP), "weights": Out(weight_port(design))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, latency = self._design, self._parts.rom.LATENCY
        address, active = _sweep(m, self.control, design.weight_span, latency + WEIGHT_CLOCKS)
        m.d.comb += [
            self.weights.address.eq(delayed(m, address, latency)),
            self.weights.write.eq(delayed(m, active, latency)),
        ]
        if self._weights.any():
            table = np.zeros(design.weight_span, np.int64)
            table[design.weight_addresses - WEIGHT_BASE] = self._weights
            m.submodules.rom = rom = self._parts.rom(table, design.formats.weight.shape)
            m.d.comb += [rom.address.eq(address), self.weights.write_data.eq(rom.data)]
        return m


class Snapshot(wiring.Component):
    """A copy of the weights. `data` follows `address` by `LATENCY` clocks, once one is `taken`."""

    LATENCY = Buffer.LATENCY + 1

    def __init__(self, design: Design, parts: Parts) -> None:
        self._span = design.weight_span
        port = weight_port(design)
        self._buffer = parts.buffer(design.weight_width, 1 << port.members["address"].shape)
        super().__init__(
            {
                "control": In(SWEEP),
                "weights": Out(port),
                "taken": Out(1),
                "address": In(port.members["address"].shape),
                "data": Out(design.formats.weight.shape),
            }
        )

    @staticmethod
    def clocks(design: Design) -> int:
        """From the rise of `run` to `done`."""
        return design.weight_span + WEIGHT_CLOCKS

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.buffer = buffer = self._buffer
        address, active = _sweep(m, self.control, self._span, WEIGHT_CLOCKS)
        m.d.comb += [
            self.weights.address.eq(address),
            buffer.write.en.eq(delayed(m, active, WEIGHT_CLOCKS)),
            buffer.write.addr.eq(delayed(m, address, WEIGHT_CLOCKS)),
            buffer.write.data.eq(self.weights.read_data),
            buffer.address.eq(delayed(m, self.address, 1)),
            self.data.eq(buffer.data),
        ]
        with m.If(self.control.done):
            m.d.sync += self.taken.eq(1)
        return m
