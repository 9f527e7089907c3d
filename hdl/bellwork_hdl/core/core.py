"""A learning core: the datapath, with handshakes, registers and reset around it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from amaranth.hdl import Module, Mux
from amaranth.lib import data, fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from ..datapath import Datapath, Schedule, events_signature
from ..design import Design
from ..parts import Parts
from ..registers import BUS, Access, Preset
from .decoder import BusDecoder
from .intake import Intake
from .sequencer import Sequencer
from .sweep import Loader, Snapshot


class Shell(NamedTuple):
    """Logic of fixed latency around a datapath, which gives a core other payloads and timing.

    `around` builds it, and returns what stands in for the datapath's samples and results.
    """

    sample: data.StructLayout
    result: data.StructLayout
    schedule: Schedule
    around: Callable[[Module, Datapath], wiring.Component] = lambda _, datapath: datapath


class Core(wiring.Component):
    """Gives one result on `o` for each sample on `i`, in order.

    It takes a sample every `schedule.clocks_per_sample` clocks for as long as results are taken,
    and offers each result `schedule.latency_clocks` later, whether or not more samples follow.

    A write on `bus`, or a read of a weight, falls between two samples: after those taken up to
    the clock where it is accepted, and before all later ones. Results and weights depend on that
    order alone, never on gaps or back-pressure. Such a request holds samples off for at most
    `pause_clocks`. Other reads hold nothing off; a counter includes at least the samples taken
    before the read was offered. The updates of the last `schedule.lookahead` samples are missing
    from the weights until more samples or a write to `flush` push them out.

    With `design.snapshots`, samples that arrive during a pause join a backlog with room for
    `backlog_samples`, enough for one pause at the full rate. It empties in the turns that the
    source leaves unused, and until then results come later and requests overtake it.

    Without a `bus` the settings are constants, and `events` has a pulse for what each counter
    would have counted. A reset restores `preset`, in about a clock for each weight address.
    """

    def __init__(
        self,
        design: Design,
        parts: Parts | None = None,
        preset: Preset | None = None,
        *,
        bus: bool = True,
        shell: Shell | None = None,
    ) -> None:
        self.design = design
        shell = shell or Shell(design.sample.layout, design.result.layout, design.schedule)
        self._shell = shell
        self.schedule = shell.schedule
        self._parts = parts = parts or Parts()
        self.preset = preset = preset or Preset()
        self._decoder = BusDecoder(design, parts, preset) if bus else None
        self._sequencer = Sequencer(self.schedule, self._decoder and self._decoder.clocks)

        snapshots = bus and design.snapshots
        self.pause_clocks = self._sequencer.longest_pause(snapshots * Snapshot.clocks(design))
        self.backlog_samples = snapshots * (
            self.pause_clocks // self.schedule.clocks_per_sample + 2
        )
        super().__init__(
            {
                "i": In(stream.Signature(shell.sample)),
                "o": Out(stream.Signature(shell.result)),
            }
            | ({"bus": In(BUS)} if bus else {"events": Out(events_signature(design, design.rule))})
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, parts, shell = self.design, self._parts, self._shell
        m.submodules.sequencer = sequencer = self._sequencer
        m.submodules.loader = loader = Loader(design, parts, self.preset)
        m.submodules.intake = intake = Intake(
            shell.sample, self.schedule, parts, self.backlog_samples
        )
        m.submodules.datapath = datapath = Datapath(design, design.rule, parts, self.schedule.plan)
        m.submodules.results = results = fifo.SyncFIFO(width=shell.result.size, depth=intake.places)

        wiring.connect(m, sequencer.gate, intake.gate)
        wiring.connect(m, sequencer.load, loader.control)
        wiring.connect(m, wiring.flipped(self.i), intake.i)
        wiring.connect(m, results.r_stream, wiring.flipped(self.o))
        ends = shell.around(m, datapath)
        m.d.comb += [
            ends.enter.eq(intake.enter),
            ends.real.eq(intake.real),
            ends.sample.eq(intake.sample),
            results.w_en.eq(ends.leave),
            results.w_data.eq(ends.result),
            intake.given.eq(self.o.valid & self.o.ready),
        ]

        if (decoder := self._decoder) is None:
            events, weights = self.events, loader.weights
            for register in design.registers.with_access(Access.SETTING):
                words = getattr(datapath.settings, register.name)
                codes = self.preset.words(register)
                m.d.comb += [word.eq(code) for word, code in zip(words, codes, strict=True)]
        else:
            events, weights = decoder.events, decoder.weights
            m.submodules.decoder = decoder
            wiring.connect(m, wiring.flipped(self.bus), decoder.bus)
            wiring.connect(m, sequencer.access, decoder.access)
            wiring.connect(m, sequencer.copy, decoder.copy)
            wiring.connect(m, decoder.settings, datapath.settings)
            m.d.comb += weights.read_data.eq(datapath.weights.read_data)

        for name in "address", "write", "write_data":
            served, loaded = getattr(weights, name), getattr(loader.weights, name)
            m.d.sync += getattr(datapath.weights, name).eq(Mux(sequencer.started, served, loaded))
        # What a reset left in the datapath must not be counted on its way out.
        for name in datapath.events.signature.members:
            m.d.sync += getattr(events, name).eq(getattr(datapath.events, name) & sequencer.started)
        return m
