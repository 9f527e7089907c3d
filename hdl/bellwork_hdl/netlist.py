"""A flat netlist of a component, read from the RTLIL that Amaranth writes for it.

Cells have the types and ports of Yosys's cell library, less the `$`. A process becomes `eq`, `and`,
`or` and `not` cells for its cases, and a `pmux` with one select for each assignment.

Memories bypass RTLIL, which would spell out every bit of their initial contents. Their ports are
the cells `memory_read` (asynchronous; ADDR) and `memory_write` (CLK, ADDR, DATA, and EN for each
bit), whose parameter MEMORY is an index into `Netlist.memories`. `EnableInserter` does not reach a
write port.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple, Self

from amaranth import Cat, ClockSignal, Const, Instance, Module, Mux, Shape, Signal, Value
from amaranth.back import rtlil
from amaranth.hdl import ShapeCastable
from amaranth.lib import memory, wiring

type Nets = Sequence[int]
"""Least significant first. Nets 0 and 1 are the constants; see `driver` for the others."""

_NETS_PER_CELL = 1 << 16  # Amaranth's widest wire
_OUTPUTS = {"$dff": "Q", "$adff": "Q", "\\memory_read": "DATA"}  # otherwise Y
_MODULE = re.compile(r"^module (\S+)$(.*?)^end$", re.MULTILINE | re.DOTALL)


def driver(net: int) -> tuple[int, int]:
    """The index of the cell that drives `net`, and the bit of that cell's output."""
    return divmod(net, _NETS_PER_CELL)


class Cell(NamedTuple):
    """`width` is that of the output. An `input` has the parameter NAME, and a `dff` has INIT."""

    type: str
    width: int
    inputs: dict[str, Nets]
    parameters: Mapping[str, Any]


class Memory(NamedTuple):
    """`init` holds the initial value of every row."""

    width: int
    init: list[int]


@dataclass(frozen=True)
class Netlist:
    """Cell 0 drives the constants. `outputs` are by name, with `__` between the parts of a path."""

    cells: list[Cell]
    outputs: dict[str, Nets]
    memories: list[Memory]

    @classmethod
    def of(cls, component: wiring.Component) -> Self:
        platform = _Platform()
        reader = _Reader(rtlil.convert(component, platform=platform, emit_src=False))
        return cls(reader.cells, reader.outputs, platform.memories)


@dataclass
class _Platform:
    """Builds each memory from port cells and ordinary logic, and records its contents."""

    memories: list[Memory] = field(default_factory=list)

    def get_memory(self, source: memory.Memory) -> Module:
        m = Module()
        index, width, init = len(self.memories), Shape.cast(source.shape).width, source.init[:]
        if isinstance(source.shape, ShapeCastable):
            init = [Const.cast(source.shape.const(row)).value for row in init]
        self.memories.append(Memory(width, init))

        for write in source.write_ports:
            m.submodules += Instance(
                "memory_write",
                p_MEMORY=index,
                i_CLK=ClockSignal(write.domain),
                i_ADDR=write.addr,
                i_DATA=write.data,
                i_EN=Cat(bit.replicate(width // len(write.en)) for bit in write.en),
            )
        for read in source.read_ports:
            row = Signal(width)
            m.submodules += Instance("memory_read", p_MEMORY=index, i_ADDR=read.addr, o_DATA=row)
            if read.domain != "comb":
                for write in read.transparent_for:
                    same, size = write.addr == read.addr, width // len(write.en)
                    new, old = Value.cast(write.data).word_select, row.word_select
                    row = Cat(
                        Mux(same & enable, new(n, size), old(n, size))
                        for n, enable in enumerate(write.en)
                    )
                held = Signal(width, reset_less=True)
                with m.If(read.en):
                    m.d[read.domain] += held.eq(row)
                row = held
            m.d.comb += Value.cast(read.data).eq(row)
        return m


type _Lines = Iterator[list[str]]
type _Wires = dict[str, Nets]


class _Reader:
    """Flattens the module `top`. A wire's bit is a negative number until its driver is known."""

    def __init__(self, text: str) -> None:
        self._modules = dict(_MODULE.findall(text))
        self._sources: dict[int, int] = {}
        self._gates: dict[tuple[object, ...], Nets] = {}
        self._wire_bits = 0
        self.cells = [Cell("constants", 2, {}, {})]
        self.outputs: dict[str, Nets] = {}

        self._module("\\top", {})
        for ports in self.outputs, *(cell.inputs for cell in self.cells):
            for name, bits in ports.items():
                ports[name] = [self._resolve(bit) for bit in bits]

    def _resolve(self, bit: int) -> int:
        while bit < 0:
            bit = self._sources[bit]
        return bit

    def _connect(self, bits: Nets, sources: Nets) -> None:
        self._sources.update(zip(bits, sources, strict=True))

    def _add(self, cell: Cell) -> Nets:
        first = len(self.cells) * _NETS_PER_CELL
        self.cells.append(cell)
        return range(first, first + cell.width)

    def _gate(self, cell_type: str, width: int = 1, **inputs: Nets) -> Nets:
        """A cell of a process. Each signal has its own process, so most conditions recur."""
        key = cell_type, *map(tuple, inputs.values())
        if key not in self._gates:
            self._gates[key] = self._add(Cell(cell_type, width, inputs, {}))
        return self._gates[key]

    def _module(self, module: str, wires: _Wires) -> None:
        """`wires` starts with the module's ports, as its parent connects them."""
        lines = map(str.split, self._modules[module].splitlines())
        inits: dict[str, int] = {}
        init = 0
        for line in lines:
            match line:
                case ["attribute", "\\init", value]:
                    init = int(value.partition("'")[2], 2)
                case [] | ["attribute", *_]:
                    pass
                case ["wire", "width", width, *options, name]:
                    inits[name], init = init, 0
                    if name not in wires:
                        wires[name] = self._wire(name[1:], int(width), options)
                case ["connect", *tokens]:
                    self._connect(*_signals(tokens, wires))
                case ["cell", cell_type, _]:
                    self._cell(cell_type, lines, wires, inits)
                case ["process", _]:
                    values: dict[int, int] = {}
                    self._case(lines, wires, [1], values)
                    self._sources.update(values)
                case _:
                    raise NotImplementedError(f"unsupported RTLIL: {' '.join(line)}")

    def _wire(self, name: str, width: int, options: Sequence[str]) -> Nets:
        if "input" in options:
            return self._add(Cell("input", width, {}, {"NAME": name}))
        self._wire_bits += width
        bits = range(-self._wire_bits, width - self._wire_bits)
        if "output" in options:
            self.outputs[name] = bits
        return bits

    def _cell(self, cell_type: str, lines: _Lines, wires: _Wires, inits: dict[str, int]) -> None:
        ports: _Wires = {}
        parameters: dict[str, Any] = {}
        while (line := next(lines)) != ["end"]:
            match line:
                case ["parameter", name, value] if value.isdigit():
                    parameters[name[1:]] = int(value)
                case ["connect", name, *tokens]:
                    (ports[name],) = _signals(tokens, wires)
                    if name == "\\Q" and cell_type.startswith("$"):
                        parameters["INIT"] = inits[tokens[0]]
        if cell_type in self._modules:
            self._module(cell_type, ports)
            return
        inputs = {name[1:]: bits for name, bits in ports.items()}
        output = inputs.pop(_OUTPUTS.get(cell_type, "Y"), ())
        if cell_type.startswith("\\") and "MEMORY" not in parameters:
            raise NotImplementedError(f"an instance of {cell_type[1:]} has no netlist")
        self._connect(output, self._add(Cell(cell_type[1:], len(output), inputs, parameters)))

    def _case(self, lines: _Lines, wires: _Wires, taken: Nets, values: dict[int, int]) -> list[str]:
        """Applies the body of a process or a case to `values`. Returns the line that ends it."""
        while True:
            match next(lines):
                case ["assign", *tokens]:
                    bits, new = _signals(tokens, wires)
                    if taken != [1]:
                        old = [values[bit] for bit in bits]
                        new = self._gate("pmux", len(bits), A=old, B=new, S=taken)
                    values.update(zip(bits, new, strict=True))
                case ["switch", *tokens]:
                    self._switch(lines, wires, taken, values, _signals(tokens, wires)[0])
                case line:
                    return line

    def _switch(
        self, lines: _Lines, wires: _Wires, taken: Nets, values: dict[int, int], test: Nets
    ) -> None:
        """Applies the first case that matches `test`. One without patterns is the default."""
        earlier: list[tuple[str, Nets]] = []
        line = next(lines)
        while line != ["end"]:
            patterns = [text.rstrip(",").partition("'")[2][::-1] for text in line[1:]]
            options = [(each, self._matches(test, each)) for each in patterns or ["-" * len(test)]]
            matched = reduce(lambda a, b: self._gate("or", A=a, B=b), (net for _, net in options))
            chosen = self._both(taken, matched)
            for pattern, net in earlier:
                if any(_overlap(pattern, own) for own, _ in options):
                    chosen = self._both(chosen, self._gate("not", A=net))
            earlier += options
            line = self._case(lines, wires, chosen, values)

    def _both(self, a: Nets, b: Nets) -> Nets:
        return b if a == [1] else a if b == [1] else self._gate("and", A=a, B=b)

    def _matches(self, test: Nets, pattern: str) -> Nets:
        """`pattern` has 0, 1 or - for each bit of `test`, least significant first."""
        bits = [bit for bit, digit in zip(test, pattern, strict=True) if digit != "-"]
        wanted = [int(digit) for digit in pattern if digit != "-"]
        if not wanted:
            return [1]
        return bits if wanted == [1] else self._gate("eq", A=bits, B=wanted)


def _overlap(a: str, b: str) -> bool:
    """Whether some value matches both patterns."""
    return all(x == y or "-" in (x, y) for x, y in zip(a, b, strict=True))


def _signals(tokens: Sequence[str], wires: _Wires) -> list[Nets]:
    """Parses a row of signals: wires, slices, constants and concatenations."""
    signals: list[Nets] = []
    start = 0
    for token in tokens:
        match token[0]:
            case "\\" | "$":
                signals.append(wires[token])
            case "[":
                high, _, low = token[1:-1].partition(":")
                signals[-1] = signals[-1][int(low or high) : int(high) + 1]
            case "{" if token == "{}":
                signals.append([])
            case "{":
                start = len(signals)
            case "}":
                signals[start:] = [[bit for part in reversed(signals[start:]) for bit in part]]
            case _:
                width, _, digits = token.partition("'")
                signals.append([int(digit) for digit in digits[::-1][: int(width)]])
    return signals
