"""An Amaranth component as a C++ struct, `Circuit`, that is advanced a clock at a time.

It starts as zeroed memory, on which `power_on()` is called. Its ports are members. `clock()` takes
the inputs, and leaves in the outputs what they were just before the edge, which is when a handshake
counts. A domain whose clock is `ClockSignal() & enable` costs nothing in the clocks it sits out.

Only what a board contains is supported: rising edges, synchronous resets, ports of up to 64 bits
and arithmetic of up to 128, without division. docs/architecture.md says why it is not CXXRTL.
"""

from collections import defaultdict
from collections.abc import Iterator

from amaranth.lib import wiring

from bellwork_hdl.netlist import Cell, Memory, Netlist, Nets, driver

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
    """The C++ that defines `Circuit`."""
    return "\n".join([_PRELUDE, *_Writer(Netlist.of(top)).lines(), ""])


def _storage(width: int) -> Iterator[tuple[int, str]]:
    """The number and the type of each word of a stored value."""
    for word, low in enumerate(range(0, width, WORD)):
        yield word, "u8" if width - low <= 8 else "u32" if width - low <= 32 else "u64"


def _word_of(value: int, word: int) -> str:
    return f"{(value >> WORD * word) % (1 << WORD)}ull"


class _Writer:
    """Each domain has two copies of its registers: an edge reads one and writes the other."""

    def __init__(self, netlist: Netlist) -> None:
        self._netlist = netlist
        by_clock: dict[int, dict[int, Cell]] = defaultdict(dict)
        for index, cell in enumerate(netlist.cells):
            if "CLK" in cell.inputs:
                if cell.type == "adff" or not cell.parameters.get("CLK_POLARITY", 1):
                    raise NotImplementedError(
                        "the virtual board has no falling edges or asynchronous resets"
                    )
                by_clock[cell.inputs["CLK"][0]][index] = cell
        self._clocks, self._domains = list(by_clock), list(by_clock.values())
        registers = {
            index: [f"u64(now{number}->r{index}_{word})" for word, _ in _storage(cell.width)]
            for number, domain in enumerate(self._domains)
            for index, cell in domain.items()
        }
        self._logic = Logic(netlist.cells, registers)

    def lines(self) -> Iterator[str]:
        numbers, outputs = range(len(self._domains)), self._netlist.outputs
        inputs = [cell.parameters["NAME"] for cell in self._netlist.cells if cell.type == "input"]
        for number in numbers:
            yield from self._registers(number)

        yield "struct Circuit {"
        yield from (f"u64 {name};" for name in [*inputs, *outputs])
        yield from (f"Registers{n} registers{n}[2]; bool side{n};" for n in numbers)
        # A row for every address saves checking them.
        for memory, name, _, kind in self._memories():
            yield f"{kind} {name}[{1 << (len(memory.init) - 1).bit_length()}];"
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
            [f"{name} = {word(nets)};" for name, nets in outputs.items()]
            + [f"const bool edge_in{n} = {word([self._clocks[n]])};" for n in numbers]
        )
        for n in numbers:
            yield f"if (edge_in{n}) edge{n}(self{arguments}, &registers{n}[side{n} ^= 1]);"
        yield "}"

    def _registers(self, number: int) -> Iterator[str]:
        yield f"struct Registers{number} {{"
        for index, cell in self._domains[number].items():
            for word, kind in _storage(cell.width):
                yield f"{kind} r{index}_{word} = {_word_of(cell.parameters['INIT'], word)};"
        yield "};"

    def _memories(self) -> Iterator[tuple[Memory, str, int, str]]:
        """Each word of a memory's rows is an array: its memory, name, number and type."""
        for index, memory in enumerate(self._netlist.memories):
            for word, kind in _storage(memory.width):
                yield memory, f"memory{index}_{word}", word, kind

    def _power_on(self) -> Iterator[str]:
        yield "void Circuit::power_on() {"
        yield from (f"registers{n}[0] = Registers{n}();" for n in range(len(self._domains)))
        for memory, name, word, kind in self._memories():
            if any(memory.init):
                rows = ",".join(_word_of(row % (1 << memory.width), word) for row in memory.init)
                yield f"static const {kind} {name}_init[] = {{{rows}}};"
                yield f"__builtin_memcpy({name}, {name}_init, sizeof {name}_init);"
        yield "}"

    def _edge(self, number: int) -> Iterator[str]:
        writes: list[tuple[str, str]] = []
        resets: dict[int, list[str]] = defaultdict(list)
        for index, cell in self._domains[number].items():
            if cell.type == "memory_write":
                writes += self._write(cell)
                continue
            data = cell.inputs["D"]
            if reset := self._reset_of(data):
                resets[reset["S"][0]] += self._load(index, reset["B"])
                data = reset["A"]
            yield from self._load(index, data)
        # One test for all the registers that share a reset is much faster than one for each.
        for net, loads in resets.items():
            yield f"if {self._logic.word([net])} {{ {' '.join(loads)} }}"
        # A variable is computed where it is first needed, which for a read must be before this.
        yield from (f"(void){uses};" for _, uses in writes)
        yield from (statement for statement, _ in writes)

    def _reset_of(self, data: Nets) -> dict[str, Nets] | None:
        """The inputs of the `pmux` that `data` is, if its select chooses a constant."""
        if data:
            index, _ = driver(data[0])
            cell = self._netlist.cells[index]
            whole = list(map(driver, data)) == [(index, bit) for bit in range(cell.width)]
            if cell.type == "pmux" and whole and set(cell.inputs["B"]) <= {0, 1}:
                return cell.inputs
        return None

    def _load(self, index: int, data: Nets) -> Iterator[str]:
        for n, nets in enumerate(words(data)):
            yield f"next->r{index}_{n} = {self._logic.word(nets)};"

    def _write(self, port: Cell) -> Iterator[tuple[str, str]]:
        """For each word, the statement that writes it and an expression of all that it uses."""
        pairs = zip(words(port.inputs["DATA"]), words(port.inputs["EN"]), strict=True)
        for n, (data, enables) in enumerate(pairs):
            row = self._logic.row(port, n)
            address, value, mask = map(self._logic.word, (port.inputs["ADDR"], data, enables))
            merged = value if len(set(enables)) == 1 else f"merge({row}, {value}, {mask})"
            yield f"if {mask} {row} = {merged};", f"({address}, {value}, {mask})"
