"""An Amaranth component as a C++ struct, `Circuit`, that is advanced a clock at a time.

It starts as zeroed memory, on which `power_on()` is called. Its ports are members. `clock()` takes
the inputs, and leaves in the outputs what they were just before the edge, which is when a handshake
counts. A domain whose clock is `ClockSignal() & enable` costs nothing in the clocks it sits out.

CXXRTL does the same for any design. Doing it only for what a board contains runs faster, compiles
in a fraction of the time, and needs no Yosys. The netlist is private to Amaranth 0.5.
"""

from collections import defaultdict
from collections.abc import Iterator

from amaranth.hdl import Fragment, Value
from amaranth.hdl import _nir as nir
from amaranth.hdl._ir import build_netlist
from amaranth.lib import wiring

from .logic import WORD, Logic, words

_PRELUDE = """\
typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;
typedef unsigned __int128 u128;
typedef __int128 i128;
static u64 merge(u64 old, u64 fresh, u64 mask) { return old ^ ((old ^ fresh) & mask); }
template <class T> T shift_left(T x, u64 n) { return n < 8 * sizeof x ? x << n : 0; }
template <class T> T shift_right(T x, u64 n) {
    return n < 8 * sizeof x ? x >> n : x >> (8 * sizeof x - 1) >> 1;
}
"""


def circuit_source(top: wiring.Component) -> str:
    ports = [
        ("__".join(map(str, path)), Value.cast(value), None)
        for path, _, value in top.signature.flatten(top)
    ]
    netlist = build_netlist(Fragment.get(top, None), ports)
    return "\n".join([_PRELUDE, *_Writer(netlist).lines(), ""])


def _storage(width: int) -> Iterator[tuple[int, str]]:
    """The number and the type of each word of a stored value."""
    for word, low in enumerate(range(0, width, WORD)):
        yield word, "u8" if width - low <= 8 else "u32" if width - low <= 32 else "u64"


def _word_of(value: int, word: int) -> str:
    return f"{(value >> WORD * word) % (1 << WORD)}ull"


class _Writer:
    """Each domain has two copies of its registers: an edge reads one and writes the other."""

    def __init__(self, netlist: nir.Netlist) -> None:
        self._top, self._cells = netlist.top, netlist.cells
        by_clock = defaultdict(list)
        for index, cell in enumerate(self._cells):
            if isinstance(cell, nir.FlipFlop | nir.SyncReadPort | nir.SyncWritePort):
                if cell.clk_edge != "pos" or getattr(cell, "arst", 0):
                    raise NotImplementedError(f"the virtual board cannot simulate {cell!r}")
                by_clock[cell.clk].append(index)
        self._clocks, self._domains = list(by_clock), list(by_clock.values())
        self._state = {
            index: [f"u64(now{number}->r{index}_{word})" for word, _ in self._storage(index)]
            for number, domain in enumerate(self._domains)
            for index in domain
        }
        self._logic = Logic(netlist, self._state)

    def _storage(self, index: int) -> Iterator[tuple[int, str]]:
        return _storage(len(self._cells[index].output_nets(index)))

    def lines(self) -> Iterator[str]:
        numbers = range(len(self._domains))
        for number in numbers:
            yield from self._registers(number)

        yield "struct Circuit {"
        yield from (f"u64 {name};" for name in [*self._top.ports_i, *self._top.ports_o])
        yield from (f"Registers{n} registers{n}[2]; bool side{n};" for n in numbers)
        yield from self._memories()
        yield "void power_on();"
        yield "void clock();"
        yield "};"
        yield from self._power_on()

        parameters = "".join(f", const Registers{n} *__restrict now{n}" for n in numbers)
        arguments = "".join(f", now{n}" for n in numbers)
        for n in numbers:
            yield f"static void edge{n}(Circuit *__restrict self{parameters},"
            yield f"Registers{n} *__restrict next) {{"
            yield from self._logic.statements(list(self._edge(n)))
            yield "}"

        yield "inline void Circuit::clock() {"
        yield "Circuit *const self = this;"
        yield from (f"const Registers{n} *now{n} = &registers{n}[side{n}];" for n in numbers)
        word = self._logic.word
        yield from self._logic.statements(
            [f"{name} = {word(nets)};" for name, nets in self._top.ports_o.items()]
            + [f"const bool edge_in{n} = {word([self._clocks[n]])};" for n in numbers]
        )
        for n in numbers:
            yield f"if (edge_in{n}) edge{n}(self{arguments}, &registers{n}[side{n} ^= 1]);"
        yield "}"

    def _registers(self, number: int) -> Iterator[str]:
        yield f"struct Registers{number} {{"
        for index in self._domains[number]:
            for word, kind in self._storage(index):
                init = _word_of(getattr(self._cells[index], "init", 0), word)
                yield f"{kind} r{index}_{word} = {init};"
        yield "};"

    def _each_memory(self) -> Iterator[tuple[nir.Memory, str, int, str]]:
        for index, cell in enumerate(self._cells):
            if isinstance(cell, nir.Memory):
                for word, kind in _storage(cell.width):
                    yield cell, f"memory{index}_{word}", word, kind

    def _memories(self) -> Iterator[str]:
        # A place for every address saves checking them.
        for memory, name, _, kind in self._each_memory():
            yield f"{kind} {name}[{1 << (memory.depth - 1).bit_length()}];"

    def _power_on(self) -> Iterator[str]:
        yield "void Circuit::power_on() {"
        yield from (f"registers{n}[0] = Registers{n}();" for n in range(len(self._domains)))
        for memory, name, word, kind in self._each_memory():
            if any(memory.init):
                rows = ",".join(_word_of(row % (1 << memory.width), word) for row in memory.init)
                yield f"static const {kind} {name}_init[] = {{{rows}}};"
                yield f"__builtin_memcpy({name}, {name}_init, sizeof {name}_init);"
        yield "}"

    def _edge(self, number: int) -> Iterator[str]:
        word = self._logic.word
        writes: list[tuple[str, str]] = []
        for index in self._domains[number]:
            cell = self._cells[index]
            if isinstance(cell, nir.FlipFlop):
                for n, nets in enumerate(words(cell.data)):
                    yield f"next->r{index}_{n} = {word(nets)};"
            elif isinstance(cell, nir.SyncReadPort):
                for n, held in enumerate(self._state[index]):
                    value = self._logic.read(cell, n)
                    for port in (self._cells[other] for other in cell.transparent_for):
                        same = f"-u64({word(port.addr)} == {word(cell.addr)})"
                        mask = f"{same} & {word(words(port.en)[n])}"
                        value = f"merge({value}, {word(words(port.data)[n])}, {mask})"
                    yield f"next->r{index}_{n} = {word([cell.en])} ? {value} : {held};"
            else:
                writes += self._write(cell)
        # A variable is computed where it is first needed, which for a read must be before this.
        yield from (f"(void){value};" for _, value in writes)
        yield from (statement for statement, _ in writes)

    def _write(self, port: nir.SyncWritePort) -> Iterator[tuple[str, str]]:
        """For each word, the statement that writes it and an expression of all that it uses."""
        word = self._logic.word
        address = word(port.addr)
        for n, (data, enables) in enumerate(zip(words(port.data), words(port.en), strict=True)):
            row, value, mask = (
                f"self->memory{port.memory}_{n}[{address}]",
                word(data),
                word(enables),
            )
            merged = value if len(set(enables)) == 1 else f"merge({row}, {value}, {mask})"
            yield f"if {mask} {row} = {merged};", f"({address}, {value}, {mask})"
