"""A core inside an Amaranth design: samples arise on the board, and the UART only watches.

    python examples/on_board.py build         # writes build/top.bit for a ULX3S 85F
    python examples/on_board.py watch PORT    # prints the learned curve, once a second

`Plant` stands in for an ADC. It gives a sample every few clocks and cannot wait, so the design
has snapshots: reading the weights then costs it no sample. The first LED would show a lost one.
"""

import argparse
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from amaranth import Elaboratable, Module, Mux, Signal, signed
from amaranth.lib import io, wiring
from amaranth.lib.wiring import In, Out

import bellwork
from bellwork.driver import Device
from bellwork_hdl.bases.gaussian import Gaussian
from bellwork_hdl.boards import platform_of
from bellwork_hdl.core import Core
from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Reals
from bellwork_hdl.link import BAUD, Link, LinkOptions, Uart
from bellwork_hdl.registers import Preset

DESIGN = Design(Gaussian(size=16, derivatives=False), snapshots=True)
INPUTS = np.linspace(-0.9, 0.9, 7)


class Plant(wiring.Component):
    """y = x |x|, at an x that hops all over its range."""

    CLOCKS_A_SAMPLE = 4

    strobe: Out(1)
    x: Out(signed(16))
    y: Out(signed(16))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        clocks = Signal(range(self.CLOCKS_A_SAMPLE))
        m.d.sync += [clocks.eq(clocks + 1), self.strobe.eq(clocks.all())]
        square = (self.x * self.x) >> 15
        m.d.sync += self.y.eq(Mux(self.x < 0, -square, square))
        with m.If(self.strobe):
            m.d.sync += self.x.eq(self.x + 40503)
        return m


class Learner(wiring.Component):
    rx: In(1, init=1)
    tx: Out(1, init=1)
    lost: Out(1)

    def __init__(self, clock_hz: float) -> None:
        self._clock_hz = clock_hz
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.plant = plant = Plant()
        m.submodules.core = core = Core(DESIGN)
        m.d.comb += [
            core.i.valid.eq(plant.strobe),
            core.i.payload.x[0].eq(plant.x),
            core.i.payload.target[0].eq(plant.y),
            core.i.payload.learn.eq(1),
            # A controller would take core.o.payload.prediction[0] here.
            core.o.ready.eq(1),
        ]

        # The core takes nothing until it has loaded its weights, after a reset.
        started = Signal()
        with m.If(core.i.ready):
            m.d.sync += started.eq(1)
        with m.Elif(started & plant.strobe):
            m.d.sync += self.lost.eq(1)

        m.submodules.link = link = Link(DESIGN, LinkOptions.for_monitor(), core_hz=self._clock_hz)
        m.submodules.uart = uart = Uart(self._clock_hz / BAUD)
        wiring.connect(m, link.bus, core.bus)
        wiring.connect(m, uart.received, link.line_in)
        wiring.connect(m, link.line_out, uart.to_send)
        m.d.comb += [uart.rx.eq(self.rx), self.tx.eq(uart.tx)]
        return m


class Top(Elaboratable):
    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.learner = learner = Learner(platform.default_clk_frequency)
        uart = platform.request("uart", dir="-")
        m.submodules.rx = rx = io.Buffer("i", uart.rx)
        m.submodules.tx = tx = io.Buffer("o", uart.tx)
        m.submodules.led = led = io.Buffer("o", platform.request("led", dir="-"))
        m.d.comb += [learner.rx.eq(rx.i), tx.o.eq(learner.tx), led.o.eq(learner.lost)]
        return m


def curves(board: Device) -> Iterator[tuple[int, Reals]]:
    """Again and again: how many samples the board has seen, and its curve at `INPUTS` by then."""
    data = DESIGN.formats.data
    samples = DESIGN.sample.zeros(len(INPUTS))
    samples["x"][:, 0] = data.encode(INPUTS)
    with bellwork.open_device("model", replace(DESIGN, learns=False)) as twin:
        while True:
            count, weights = board.snapshot()
            twin.reset(Preset(weights=weights))
            yield count, data.decode(twin.process(samples)["prediction"][:, 0])


def main() -> None:
    parser = argparse.ArgumentParser()
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("build")
    commands.add_parser("watch").add_argument("port")
    args = parser.parse_args()

    if args.command == "build":
        for tool in "yosys", "nextpnr-ecp5", "ecppack":
            os.environ.setdefault(tool.upper().replace("-", "_"), f"yowasp-{tool}")
        platform_of("ulx3s-85f").build(Top())
        return
    with bellwork.open_device(args.port, DESIGN) as board:
        print(f"{'samples':>10}", *(f"{x:+8.1f}" for x in INPUTS))
        for count, curve in curves(board):
            print(f"{count:10}", *(f"{y:+8.4f}" for y in curve), flush=True)
            time.sleep(1)


if __name__ == "__main__":
    main()
