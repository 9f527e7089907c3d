"""The virtual board's C++ against Amaranth's own simulator, cell by cell."""

import operator
import random
import subprocess

import pytest
from amaranth import Array, Cat, ClockDomain, Instance, Module, Mux, Shape, Signal, signed
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from bellwork_sim.virtual.circuit import circuit_source

WIDTHS = [1, 2, 7, 31, 32, 33, 63, 64]
BINARY = ["add", "sub", "mul", "and_", "or_", "xor", "eq", "ne", "lt", "le", "gt", "ge"]
INPUTS, CLOCKS = 3, 60


class Medley(wiring.Component):
    """Every operator on random shapes, with switches, registers and memories."""

    def __init__(self):
        self.rng = random.Random(0)
        self.inputs = [Signal(64) for _ in range(INPUTS)]
        self.m, self.wires = Module(), []
        self.values = [*self.operators(), *self.switches(), *self.memories()]
        self.values += [*self.corners()]
        self.words = [v[low : low + 64] for v in self.values for low in range(0, len(v), 64)]
        super().__init__(
            {f"in{n}": In(64) for n in range(INPUTS)}
            | {f"out{n}": Out(64) for n in range(len(self.words))}
        )

    def bits(self, width):
        start = self.rng.randrange(64 * INPUTS)
        return Cat(self.inputs * 3)[start : start + width]

    def number(self, widths=WIDTHS):
        number = Signal(Shape(self.rng.choice(widths), signed=self.rng.random() < 0.5))
        self.wires.append(number.eq(self.bits(len(number))))
        return number

    def operators(self):
        for _ in range(7):
            for name in BINARY:
                yield getattr(operator, name)(self.number(), self.number())
            x, wide = self.number(), self.number([*WIDTHS, 65, 150])
            yield from (-x, ~wide, wide.any(), wide.all(), wide.xor(), wide == self.number())
            yield from (x << self.bits(6), x >> self.bits(7), Mux(self.bits(2), x, wide))
            yield from (wide >> self.bits(8), wide != x, x < 0, x * -3, x == 1)
            yield from (wide.bit_select(self.bits(8), 70), wide.word_select(self.bits(4), 9))
            yield Cat(x[-1].replicate(70), 1, wide.rotate_left(5))

    def switches(self):
        m = self.m
        for domain in ("comb", "sync") * 4:
            shape = Shape(self.rng.choice([9, 64, 140]), signed=True)
            target = Signal(shape, init=-self.rng.getrandbits(8))
            with m.Switch(self.bits(3)):
                with m.Case("1-0", 1):
                    m.d[domain] += target[3:].eq(self.number())
                with m.Case("1--"), m.If(self.bits(1)):
                    m.d[domain] += target.word_select(self.bits(2), 5).eq(self.number())
                with m.Default():
                    m.d[domain] += target[:7].eq(Array([self.number(), 3])[self.bits(1)])
            yield target

    def memories(self):
        for width, granularity in (8, None), (33, None), (90, 30):
            init = [self.rng.getrandbits(width) for _ in range(3)]
            self.m.submodules += (cells := memory.Memory(shape=width, depth=4, init=init))
            write = cells.write_port(granularity=granularity)
            reads = [cells.read_port(), cells.read_port(transparent_for=[write])]
            for port in write, *reads:
                self.m.d.comb += [port.addr.eq(self.bits(2)), port.en.eq(self.bits(3))]
            direct = cells.read_port(domain="comb")
            self.m.d.comb += [direct.addr.eq(self.bits(2)), write.data.eq(self.bits(width))]
            yield from (port.data for port in (*reads, direct))

    def corners(self):
        """Empty values, constant conditions, a structured memory and a nested register."""
        m, empty, target = self.m, Signal(0), Signal(8, init=5)
        m.d.sync += empty.eq(self.bits(1))
        yield from (empty.any(), empty.all(), empty == 0, empty + self.number())
        with m.If(0):
            m.d.comb += target.eq(1)
        with m.Elif(1), m.Switch(empty), m.Case(0):
            m.d.comb += target[2:6].eq(self.bits(4))
        m.d.comb += target[5].eq(self.bits(1))
        yield target

        for shape, init in (signed(5), [-3]), (data.StructLayout({"a": signed(5)}), [{"a": -3}]):
            m.submodules += (cells := memory.Memory(shape=shape, depth=1, init=init))
            write = cells.write_port()
            read = cells.read_port(transparent_for=[write])
            m.d.comb += [write.en.eq(self.bits(3).all()), write.data.eq(self.bits(5))]
            yield Cat(read.data)

        outer, inner, total = Module(), Module(), Signal(70, init=2**69 + 1)
        m.submodules += outer
        outer.submodules += inner
        inner.d.sync += total.eq(total + self.bits(70))
        yield total

    def elaborate(self, platform):
        m = Module()
        m.submodules.medley = self.m
        m.d.comb += self.wires
        m.d.comb += [x.eq(getattr(self, f"in{n}")) for n, x in enumerate(self.inputs)]
        m.d.comb += [getattr(self, f"out{n}").eq(word) for n, word in enumerate(self.words)]
        return m


def simulated(dut, stimulus):
    rows = []

    async def bench(ctx):
        for row in stimulus:
            for n, value in enumerate(row):
                ctx.set(getattr(dut, f"in{n}"), value)
            rows.append([ctx.get(getattr(dut, f"out{n}")) for n in range(len(dut.words))])
            await ctx.tick()

    simulator = Simulator(dut)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return rows


def compiled(dut, stimulus, folder):
    scan = " ".join(f'if (scanf("%llu", &c.in{n}) != 1) return 0;' for n in range(INPUTS))
    show = " ".join(f'printf("%llu ", c.out{n});' for n in range(len(dut.words)))
    loop = f'for (;;) {{ {scan} c.clock(); {show} puts(""); }}'
    main = f"Circuit c; int main() {{ c.power_on(); {loop} }}"
    (folder / "main.cc").write_text(f"#include <stdio.h>\n{circuit_source(dut)}{main}")
    subprocess.run(["c++", "-O1", "-w", "main.cc", "-o", "main"], cwd=folder, check=True)
    text = " ".join(str(value) for row in stimulus for value in row)
    output = subprocess.check_output([folder / "main"], input=text, text=True)
    return [list(map(int, line.split())) for line in output.splitlines()]


def test_every_cell_behaves_as_in_amaranths_simulator(tmp_path):
    rng = random.Random(1)
    stimulus = [[0] * INPUTS, [2**64 - 1] * INPUTS]
    stimulus += [[rng.getrandbits(64) for _ in range(INPUTS)] for _ in range(CLOCKS)]
    dut = Medley()
    expected = zip(*simulated(dut, stimulus), strict=True)
    found = zip(*compiled(Medley(), stimulus, tmp_path), strict=True)
    for word, ours, theirs in zip(dut.words, found, expected, strict=True):
        assert ours == theirs, repr(word)


class Unsupported(wiring.Component):
    a: In(8)
    y: Out(8)

    def __init__(self, feature):
        self.feature = feature
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        m.domains.sync = sync = ClockDomain(
            clk_edge="neg" if self.feature == "falling edges" else "pos",
            async_reset=self.feature == "asynchronous resets",
        )
        m.d.comb += sync.rst.eq(self.a[0])
        if self.feature == "instance of PLL":
            m.submodules += Instance("PLL", i_A=self.a, o_Y=self.y)
        else:
            m.d.sync += self.y.eq(self.y // self.a if self.feature == "divfloor" else self.a)
        return m


@pytest.mark.parametrize(
    "feature", ["falling edges", "asynchronous resets", "instance of PLL", "divfloor"]
)
def test_what_cannot_be_simulated_is_refused(feature):
    with pytest.raises(NotImplementedError, match=feature):
        circuit_source(Unsupported(feature))
