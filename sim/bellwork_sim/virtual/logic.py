"""The combinational cells of a netlist, as C++ expressions on 64-bit words.

Each word of a cell's output is a variable, whose bits above the cell's width are always zero.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from bellwork_hdl.netlist import Cell, Nets, driver

WORD = 64

_VARIABLE = re.compile(r"\bv(\d+)_(\d+)\b")
_TIED = {"clk": "1ull", "rst": "0ull"}  # the moment of the rising edge, and never in reset
_BITWISE = {"and": "&", "or": "|", "xor": "^"}
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*"}
_ORDER = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def _mask(width: int) -> str:
    return f"{(1 << width) - 1:#x}ull"


def _extended(nets: Nets, width: int, signed: bool) -> Nets:
    """`nets` truncated or extended to `width`."""
    return [*nets[:width], *[nets[-1] if signed and nets else 0] * (width - len(nets))]


def words(nets: Nets) -> list[Nets]:
    return [nets[low : low + WORD] for low in range(0, len(nets), WORD)]


class Logic:
    """`registers` gives the C++ that reads each word of a flip-flop, by its index in `cells`."""

    def __init__(self, cells: Sequence[Cell], registers: Mapping[int, Sequence[str]]) -> None:
        self._cells, self._registers = cells, registers
        self._definition = cache(self._define)

    def word(self, nets: Nets) -> str:
        """An expression for up to a word of nets."""
        constant = sum(1 << place for place, net in enumerate(nets) if net == 1)
        terms = [f"{constant:#x}ull"] if constant else []
        place = 0
        while place < len(nets):
            if nets[place] in (0, 1):
                place += 1
                continue
            term, width = self._slice(nets[place:])
            terms.append(f"{term} << {place}" if place else term)
            place += width
        return f"({' | '.join(terms) or '0ull'})"

    def statements(self, uses: Sequence[str]) -> Iterator[str]:
        """The statements `uses`, each preceded by the variables that it is the first to need."""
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

    def _slice(self, nets: Nets) -> tuple[str, int]:
        """The leading nets that are a slice of one word and copies of its sign, and how many."""
        index, bit = driver(nets[0])
        word, low = divmod(bit, WORD)
        left = min(WORD - low, self._cells[index].width - bit)
        source = self._registers[index][word] if index in self._registers else f"v{index}_{word}"

        size = 1
        while size < min(len(nets), left) and nets[size] == nets[0] + size:
            size += 1
        width = size
        while width < len(nets) and nets[width] == nets[size - 1]:
            width += 1

        if width > size:
            top = f"i64({source} << {WORD - low - size})"
            return f"(u64({top} >> {WORD - size}) & {_mask(width)})", width
        shifted = f"({source} >> {low})" if low else source
        return shifted if size == left else f"({shifted} & {_mask(size)})", size

    def _define(self, index: int, word: int) -> str:
        cell = self._cells[index]
        low, high = WORD * word, min(WORD * (word + 1), cell.width)
        a, b = cell.inputs.get("A", ()), cell.inputs.get("B", ())
        signed, mask = bool(cell.parameters.get("A_SIGNED")), _mask(high - low)

        def part(nets: Nets) -> str:
            return self.word(_extended(nets, high, signed)[low:])

        def number(nets: Nets) -> str:
            return f"u{WORD * (word + 1)}({self._number(nets[:high], high, signed)})"

        match cell.type:
            case "input":
                return _TIED.get(name := cell.parameters["NAME"], f"self->{name}")
            case "memory_read":
                return self.row(cell, word)
            case "pmux":
                return f"{self.word(cell.inputs['S'])} ? {part(b)} : {part(a)}"
            case "mux":
                # Data select these, so a branch would often be mispredicted.
                return f"{part(a)} ^ (({part(a)} ^ {part(b)}) & -{self.word(cell.inputs['S'])})"
            case "not":
                return f"{part(a)} ^ {mask}"
            case "and" | "or" | "xor":
                return f"{part(a)} {_BITWISE[cell.type]} {part(b)}"
            case "reduce_bool" | "reduce_or":
                return f"!{self._equal(a, [0] * len(a))}"
            case "reduce_and":
                return self._equal(a, [1] * len(a))
            case "reduce_xor":
                return f"__builtin_parityll({' ^ '.join(map(self.word, words(a))) or 0})"
            case "eq" | "ne":
                a, b = (_extended(nets, max(len(a), len(b)), signed) for nets in (a, b))
                return "!" * (cell.type == "ne") + self._equal(a, b)
            case "lt" | "le" | "gt" | "ge":
                x, y = (self._number(nets, max(len(a), len(b)), signed) for nets in (a, b))
                return f"{x} {_ORDER[cell.type]} {y}"
            case "shr" | "sshr" | "shift":
                # `shift` is Amaranth's `bit_select`, which extends a sign without limit.
                return f"{self._shifted_right(a, f'({self.word(b)} + {low})', signed)} & {mask}"
            case "neg":
                value = f"-{number(a)}"
            case "add" | "sub" | "mul":
                value = f"{number(a)} {_ARITHMETIC[cell.type]} {number(b)}"
            case "shl":
                value = f"shift_left({number(a)}, {self.word(b)})"
            case _:
                raise NotImplementedError(f"the virtual board cannot simulate a {cell.type} cell")
        return f"u64(({value}) >> {low}) & {mask}"

    def row(self, port: Cell, word: int) -> str:
        """A word of the row that a memory's port addresses."""
        return f"self->memory{port.parameters['MEMORY']}_{word}[{self.word(port.inputs['ADDR'])}]"

    def _shifted_right(self, nets: Nets, amount: str, signed: bool) -> str:
        """The lowest word of `nets >> amount`."""
        if len(nets) <= WORD:
            return f"u64(shift_right({self._number(nets, WORD, signed)}, {amount}))"
        choices = []
        for low in range(0, len(nets), WORD):
            pair = self._number(nets[low : low + 2 * WORD], 2 * WORD, signed)
            choices.append(f"{amount} < {low + WORD} ? u64({pair} >> {amount} % {WORD})")
        return f"({' : '.join(choices)} : {self.word([nets[-1] if signed else 0] * WORD)})"

    def _equal(self, a: Nets, b: Nets) -> str:
        pairs = zip(words(a), words(b), strict=True)
        return f"({' && '.join(f'{self.word(x)} == {self.word(y)}' for x, y in pairs) or 'true'})"

    def _number(self, nets: Nets, width: int, signed: bool) -> str:
        """`nets` as the narrowest C++ integer, of one word or two, that holds `width` bits."""
        size = WORD if width <= WORD else 2 * WORD
        if width > size:
            raise NotImplementedError(f"the virtual board has no arithmetic on {width} bits")
        nets = _extended(nets, size, signed)
        value = self.word(nets[:WORD])
        if size > WORD:
            value = f"u128({self.word(nets[WORD:])}) << {WORD} | {value}"
        return f"{'i' if signed else 'u'}{size}({value})"
