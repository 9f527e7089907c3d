# amaranth: UnusedElaboratable=no
"""SymbiYosys proofs, for all inputs and all time, of a core's stream rules and of saturation."""

from dataclasses import replace
from unittest.mock import patch

import pytest
from amaranth import (
    Assert,
    Assume,
    Const,
    Fragment,
    Module,
    Mux,
    ResetSignal,
    Signal,
    Value,
    signed,
)
from amaranth.asserts import AnyConst, AnySeq
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from bellwork_hdl.core import Core, intake
from bellwork_hdl.datapath import Datapath
from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Format
from bellwork_hdl.parts import Parts
from bellwork_hdl.pipeline import Pipeline, Timed, arithmetic
from bellwork_hdl.pipeline.clocks import delayed
from bellwork_hdl.rules import bank
from bellwork_sim.testing.proof import ProofFailure, prove

TINY = Design.from_dict({"basis": {"kind": "fir", "taps": 2}, "data_width": 8, "weight_width": 12})
SHORT = replace(TINY, learns=False)
"""The same control logic around a shorter pipeline, which takes a shorter induction."""


class AnyNumbers(wiring.Component):
    """A real datapath's timing, with any results, weights and events at all."""

    def __init__(self, *arguments):
        self.datapath = Datapath(*arguments)
        super().__init__(self.datapath.signature)

    def elaborate(self, platform):
        m = Module()
        m.submodules.datapath = real = self.datapath
        m.d.comb += [real.enter.eq(self.enter), real.real.eq(self.real), self.leave.eq(real.leave)]
        free = (
            self.result.as_value(),
            self.weights.read_data,
            *(getattr(self.events, e) for e in self.events.signature.members),
        )
        m.d.comb += [port.eq(AnySeq(len(port))) for port in free]
        return m


def driven_in(fragment, *path):
    """The signals that a submodule drives, by name. Induction needs facts about a few of them."""
    for name in path:
        fragment = fragment.find_subfragment(name)
    return {s.name: s for body in fragment.statements.values() for s in assigned(body)}


def assigned(statements):
    for statement in statements:
        if isinstance(getattr(statement, "lhs", None), Signal):
            yield statement.lhs
        for _, body, _ in getattr(statement, "cases", ()):
            yield from assigned(body)


def count(m, up, down):
    total = Signal(8)
    m.d.sync += total.eq(total + up - down)
    return total


def held(m, stream):
    """What is offered stays as it is until it is taken."""
    waiting = delayed(m, stream.valid & ~stream.ready, 1)
    bits = Value.cast(stream.payload)
    return ~waiting | stream.valid & (bits == delayed(m, bits, 1))


class StreamRules(wiring.Component):
    """Samples, back-pressure, requests and resets are all free."""

    def __init__(self, design):
        self.core = Core(design)
        super().__init__(self.core.signature)

    def elaborate(self, platform):
        m = Module()
        core, bus = self.core, self.core.bus
        with patch("bellwork_hdl.core.core.Datapath", AnyNumbers):
            m.submodules.core = inside = Fragment.get(core, None)
        wiring.connect(m, wiring.flipped(self), core)
        own, queue = driven_in(inside, "intake"), driven_in(inside, "results")
        control, wires = driven_in(inside, "sequencer"), driven_in(inside)

        taken, given = core.i.valid & core.i.ready, core.o.valid & core.o.ready
        entered, arrived = own["enter"] & own["real"], wires["w_en"]
        answered = bus.response.valid & bus.response.ready
        unanswered = count(m, bus.request.valid & bus.request.ready, answered)
        waiting, stages = count(m, taken, entered), [entered]
        for _ in range(core.schedule.datapath_latency):
            stages.append(delayed(m, stages[-1], 1))
        rules = [
            # Every sample that enters gives one result, on time, and that has a place.
            arrived == stages[-1],
            ~arrived | queue["w_rdy"],
            # A result is offered whenever one is there, and stays until it is taken.
            core.o.valid == (queue["level"] != 0),
            held(m, core.o),
            # Each request gets one response.
            unanswered == bus.response.valid,
            held(m, bus.response),
        ]

        if core.backlog_samples:
            backlog = driven_in(inside, "intake", "backlog")
            level, depth = backlog["level"], 1 << len(backlog["address"])
            popped = sum(backlog["popped"])
            stored = backlog["pushed"] + level + popped
            rules += [
                # Every sample taken enters once, none overtakes another, and none is overwritten.
                waiting == stored + entered,
                ~taken | own["push"] | (stored == 0),
                level <= depth,
                (backlog["write__addr"] - backlog["address"] - level)[: len(level) - 1] == 0,
            ]
        else:
            popped = 0
            rules += [entered == delayed(m, taken, 1), waiting == entered]

        # These only rule out states that cannot be reached, so that the induction closes.
        places = intake.Intake(
            core.i.payload.shape(), core.schedule, Parts(), core.backlog_samples
        ).places
        state = control["fsm_state"]
        codes = {state.decoder(code).split("/")[0]: code for code in range(13)}

        def within(*names):
            return state.matches(*(codes[name] for name in names))

        closed = within("CLEAR", "CLEARED", "LOAD", "CLOSE", "FLUSH", "DRAIN", "COPY")
        # A count for each stage spares the solver one long sum, which takes it many minutes.
        in_flight, *beyond = (count(m, stage, stages[-1]) for stage in stages)
        steps = zip([in_flight, *beyond], beyond, stages[1:], strict=False)
        claims = own["promised"] + own["claimed"] - delayed(m, given, 1)
        interval, phase = core.schedule.clocks_per_sample, own["phase"]
        before = delayed(m, phase, 1)
        lemmas = [
            *(here == further + stage for here, further, stage in steps),
            beyond[-1] == 0,
            claims == popped + entered + in_flight + queue["level"],
            own["promised"] + own["claimed"] <= places,
            (queue["consume"] + queue["level"] - queue["produce"]).matches(0, places),
            (queue["consume"] < places) & (queue["produce"] < places),
            ~delayed(m, Const(1), 1) | (phase == Mux(before == interval - 1, 0, before + 1)),
            state < len(codes),
            ~(closed & control["gate__open"]),
            bus.response.valid == within("RESPOND"),
            bus.request.ready == within("ACCEPT"),
            control["access__under_way"] == within("ACCESS"),
            bus.request.valid | within("CLEAR", "CLEARED", "LOAD", "RUN", "RESPOND"),
        ]
        assumed = held(m, bus.request)
        with m.If(~ResetSignal()):
            m.d.comb += Assume(assumed)
            m.d.comb += [Assert(rule) for rule in rules + lemmas]
        return m


def prove_stream_rules(design):
    rules = StreamRules(design)
    prove(rules, depth=max(rules.core.schedule.latency_clocks + 2, 9))


@pytest.mark.parametrize(
    "design",
    [TINY, replace(SHORT, snapshots=True, fold=2)],
    ids=["learning", "folded with a backlog"],
)
@pytest.mark.slow
def test_the_core_keeps_the_stream_rules(design):
    prove_stream_rules(design)


def test_a_core_that_takes_one_sample_too_many_is_caught(monkeypatch):
    prove_stream_rules(SHORT)
    monkeypatch.setattr(intake, "_CREDIT_CLOCKS", intake._CREDIT_CLOCKS - 1)
    with pytest.raises(ProofFailure):
        prove_stream_rules(SHORT)


def limited(value, number_format):
    low, high = number_format.min, number_format.max
    return Mux(value < low, low, Mux(value > high, high, value))


class SaturationRules(wiring.Component):
    """At the widths of the shipped designs."""

    FORMATS = Design.load("gaussian-1d").formats
    wide: In(signed(32))

    def elaborate(self, platform):
        m = Module()
        to, spare = self.FORMATS.error, 6
        settings = {"parts": Parts(), "operand_width": 18, "fold": 1, "interval": 1}
        pipe = Pipeline(m, Signal(), pipelining="standard", **settings)
        value, clipped = arithmetic.saturate(pipe, Timed(self.wide, to.fraction + spare), to, "y")
        exact = self.wide >> spare
        m.d.comb += [
            Assert(value.value == limited(exact, to)),
            Assert(clipped.value == (value.value != exact)),
        ]
        return m


class WeightRules(wiring.Component):
    """Any one weight of a bank, under any updates of it and of the others, back to back or not."""

    WEIGHT = Format(30, 0)

    def __init__(self, depth):
        width = self.WEIGHT.width
        self.bank = bank.WeightBank(Parts(), depth, width, width + 3, width)
        self.depth = depth
        super().__init__(self.bank.signature)

    def elaborate(self, platform):
        m = Module()
        m.submodules.bank = dut = self.bank
        watched = AnyConst(len(dut.address)) if self.depth > 1 else 0
        m.d.comb += [getattr(dut, n).eq(getattr(self, n)) for n in ("update", "address", "change")]
        m.d.comb += [dut.read_address.eq(watched), Assume(~ResetSignal())]

        weight = Signal(self.WEIGHT.shape)
        updating = delayed(m, self.update & (self.address == watched), 1)
        exact = weight + (self.change + 1 >> 1)
        with m.If(updating):
            m.d.sync += weight.eq(limited(exact, self.WEIGHT))
        checked, clips = (
            delayed(m, updating, 2),
            delayed(m, exact != limited(exact, self.WEIGHT), 2),
        )
        with m.If(checked):
            m.d.comb += Assert(dut.clipped == clips)
        m.d.comb += Assert(dut.weight == delayed(m, weight, dut.latency(self.depth) - 1))
        return m


@pytest.mark.parametrize(
    "rules",
    [SaturationRules, lambda: WeightRules(1), lambda: WeightRules(4)],
    ids=["result", "one weight", "bank"],
)
def test_values_saturate_and_say_so(rules):
    prove(rules(), depth=6)


@pytest.mark.parametrize("rules", [SaturationRules, lambda: WeightRules(4)], ids=["result", "bank"])
def test_a_value_that_wraps_is_caught(monkeypatch, rules):
    for module in arithmetic, bank:
        monkeypatch.setattr(module, "clip", lambda value, width: value[:width].as_signed())
    with pytest.raises(ProofFailure, match="FAIL"):
        prove(rules(), depth=6, mode="bmc")
