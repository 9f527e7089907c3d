"""The combinational cells of an Amaranth netlist, as C++ expressions on 64-bit words.

A cell's output is cut into pieces of at most a word. Each piece is a variable, whose bits above
its width are always zero.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache

from amaranth.hdl import _nir as nir

WORD = 64
Nets = Sequence[nir.Net]

_VARIABLE = re.compile(r"\bv(\d+)_(\d+)\b")
_TIED = {"clk": "1ull", "rst": "0ull"}  # the moment of the rising edge, and never in reset


def _mask(width: int) -> str:
    return f"{(1 << width) - 1:#x}ull"


def words(nets: Nets) -> list[Nets]:
    return [nets[low : low + WORD] for low in range(0, len(nets), WORD)]


class Logic:
    """`state` gives the C++ that reads the words of each clocked cell, by the cell's index."""

    def __init__(self, netlist: nir.Netlist, state: dict[int, list[str]]) -> None:
        self._cells, self._state = netlist.cells, state
        self._cuts = cache(self._find_cuts)
        self._definition = cache(self._define)

    def word(self, nets: Nets) -> str:
        """An expression for up to a word of nets."""
        constant = sum(net << place for place, net in enumerate(nets) if net.is_const)
        terms = [f"{constant:#x}ull"] if constant else []
        place = 0
        while place < len(nets):
            if nets[place].is_const:
                place += 1
                continue
            term, width = self._run(nets[place:])
            terms.append(f"{term} << {place}" if place else term)
            place += width
        return f"({' | '.join(terms) or '0ull'})"

    def statements(self, uses: Sequence[str]) -> Iterator[str]:
        """The statements `uses`, each led by the variables that it is the first to need."""
        done: dict[str, bool] = {}
        stack = [(use, "", False) for use in reversed(uses)]
        while stack:
            text, name, ready = stack.pop()
            if ready:
                done[name] = True
                yield text
            elif not (name and done.get(name)):
                if name and name in done:
                    raise NotImplementedError(f"a word depends on itself: {text}")
                done[name] = False
                stack.append((text, name, True))
                for match in _VARIABLE.finditer(text.partition("=")[2] if name else text):
                    value = self._definition(int(match[1]), int(match[2]))
                    stack.append((f"const u64 {match[0]} = {value};", match[0], False))

    def _run(self, nets: Nets) -> tuple[str, int]:
        """The leading nets that are a slice of one piece and copies of its sign, and how many."""
        cell, bit = nets[0].cell, nets[0].bit
        cuts = self._cuts(cell)
        after = bisect_right(cuts, bit)
        low, high = cuts[after - 1], cuts[after]
        piece = self._state[cell][low // WORD] if cell in self._state else f"v{cell}_{low}"

        size = 1
        while size < min(len(nets), high - bit) and nets[size] == nets[0] + size:
            size += 1
        width = size
        while width < len(nets) and nets[width] == nets[size - 1]:
            width += 1

        if width > size:
            top = f"i64({piece} << {WORD - (bit - low) - size})"
            return f"(u64({top} >> {WORD - size}) & {_mask(width)})", width
        shifted = f"({piece} >> {bit - low})" if bit > low else piece
        return shifted if bit + size == high else f"({shifted} & {_mask(size)})", size

    def _find_cuts(self, index: int) -> list[int]:
        cell = self._cells[index]
        if isinstance(cell, nir.Top):
            return sorted({at for low, size in cell.ports_i.values() for at in (low, low + size)})
        width = len(cell.output_nets(index))
        cuts = {*range(0, width, WORD), width}
        if isinstance(cell, nir.PriorityMatch):
            cuts.update(range(width))
        if isinstance(cell, nir.AssignmentList):
            for part in cell.assignments:
                cuts.update(min(at, width) for at in (part.start, part.start + len(part.value)))
        return sorted(cuts)

    def _define(self, index: int, low: int) -> str:
        cell, cuts = self._cells[index], self._cuts(index)
        high = cuts[bisect_right(cuts, low)]
        match cell:
            case nir.Top():
                name = next(name for name, (at, _) in cell.ports_i.items() if at == low)
                return _TIED.get(name, f"self->{name}")
            case nir.Operator():
                return self._operator(cell.operator, cell.inputs, low, high)
            case nir.Part():
                return self._part(cell, low, high)
            case nir.Matches():
                return " || ".join(self._matches(cell.value, p) for p in cell.patterns) or "0"
            case nir.PriorityMatch():
                earlier = (f"!{self.word([net])}" for net in cell.inputs[:low])
                return " & ".join([self.word([cell.en]), self.word([cell.inputs[low]]), *earlier])
            case nir.AssignmentList():
                value = self.word(cell.default[low:high])
                for part in cell.assignments:
                    if part.start <= low < part.start + len(part.value):
                        new = self.word(part.value[low - part.start : high - part.start])
                        value = f"{self.word([part.cond])} ? {new} : {value}"
                return value
            case nir.AsyncReadPort():
                return self.read(cell, low // WORD)
        raise NotImplementedError(f"the virtual board cannot simulate {cell!r}")

    def read(self, port: nir.AsyncReadPort | nir.SyncReadPort, word: int) -> str:
        return f"u64(self->memory{port.memory}_{word}[{self.word(port.addr)}])"

    def _matches(self, nets: Nets, pattern: str) -> str:
        fixed = [(net, bit) for net, bit in zip(nets, pattern[::-1], strict=True) if bit != "-"]
        wanted = [nir.Net.from_const(int(bit)) for _, bit in fixed]
        return self._equal([net for net, _ in fixed], wanted)

    def _equal(self, a: Nets, b: Nets) -> str:
        pairs = zip(words(a), words(b), strict=True)
        return f"({' && '.join(f'{self.word(x)} == {self.word(y)}' for x, y in pairs) or 'true'})"

    def _number(self, nets: Nets, *, signed: bool = False) -> str:
        """Up to two words, as one C++ integer."""
        size = WORD if len(nets) <= WORD else 2 * WORD
        if len(nets) > size:
            raise NotImplementedError(f"the virtual board has no arithmetic on {len(nets)} bits")
        if signed:
            nets = [*nets, *[nets[-1]] * (size - len(nets))]
        value = self.word(nets[:WORD])
        if size > WORD:
            value = f"u128({self.word(nets[WORD:])}) << {WORD} | {value}"
        return f"{'i' if signed else 'u'}{size}({value})"

    def _operand(self, nets: Nets) -> str:
        """As `_number`, where higher bits do not matter, so a sign need not be masked off."""
        extended = len(nets) > 1 and nets[-1] == nets[-2]
        return f"u{WORD * len(words(nets))}({self._number(nets, signed=extended)})"

    def _operator(self, symbol: str, inputs: Sequence[Nets], low: int, high: int) -> str:
        a, b = inputs[0], inputs[-1]
        x, y, mask = self.word(a[low:high]), self.word(b[low:high]), _mask(high - low)
        match symbol:
            case "~":
                return f"{x} ^ {mask}"
            case "&" | "|" | "^":
                return f"{x} {symbol} {y}"
            case "m":
                # Data choose these, so a branch would often be mispredicted.
                return f"{y} ^ (({y} ^ {self.word(inputs[1][low:high])}) & -{self.word(a)})"
            case "b" | "r|":
                return f"!{self._equal(a, nir.Value.zeros(len(a)))}"
            case "r&":
                return self._equal(a, nir.Value.ones(len(a)))
            case "r^":
                return f"__builtin_parityll({' ^ '.join(map(self.word, words(a))) or 0})"
            case "==" | "!=":
                return f"{self._equal(a, b)} {symbol} true"
            case "u<" | "u>" | "u<=" | "u>=" | "s<" | "s>" | "s<=" | "s>=":
                x, y = (self._number(nets, signed=symbol[0] == "s") for nets in inputs)
                return f"{x} {symbol[1:]} {y}"
            case "-" if len(inputs) == 1:
                value = f"-{self._number(a[:high])}"
            case "+" | "-" | "*":
                value = f"{self._operand(a[:high])} {symbol} {self._operand(b[:high])}"
            case "<<":
                value = f"shift_left({self._number(a[:high])}, {self.word(b)})"
            case "u>>" | "s>>":
                value = f"shift_right({self._number(a, signed=symbol == 's>>')}, {self.word(b)})"
            case _:
                raise NotImplementedError(f"the virtual board has no operator {symbol}")
        return f"u64(({value}) >> {low}) & {mask}"

    def _part(self, cell: nir.Part, low: int, high: int) -> str:
        offset = self.word(cell.offset)
        if len(cell.value) <= WORD:
            value = self._number(cell.value, signed=cell.value_signed)
            shifted = f"shift_right({value}, {offset} * {cell.stride} + {low})"
            return f"u64({shifted}) & {_mask(high - low)}"
        beyond = [cell.value[-1] if cell.value_signed else nir.Net.from_const(0)] * high
        padded = [*cell.value, *beyond]
        choices = (
            f"{offset} == {number} ? {self.word(padded[start + low : start + high])} : "
            for number, start in enumerate(range(0, len(cell.value), cell.stride))
        )
        return "".join(choices) + self.word(beyond[low:high])
