# amaranth: UnusedElaboratable=no
"""Lattice ECP5 blocks with their own registers in use, which Yosys does not infer."""

from typing import Any

import numpy as np
from amaranth.hdl import Cat, ClockSignal, Const, Instance, Module, Signal, Value, signed

from ..fixed import Codes
from ..parts import MOST_WORDS_IN_LOGIC, Buffer, Multiplier, Rom

_OPERAND_WIDTH = 18

_WORD_WIDTHS = {10: 18, 11: 9, 12: 4, 13: 2, 14: 1}
"""How wide a DP16KD is at each address width."""
_ADDRESS_PINS = 14
_MOST_BITS_IN_LOGIC = 1024


def _pins(prefix: str, bits: Value) -> dict[str, Value]:
    return {f"{prefix}{index}": bit for index, bit in enumerate(bits)}


class ECP5Multiplier(Multiplier):
    """A MULT18X18D. nextpnr times it only with both inputs alike and no pipeline register."""

    def elaborate(self, platform: Any) -> Module:
        if max(len(self.a), len(self.b)) > _OPERAND_WIDTH:
            return super().elaborate(platform)
        m = Module()
        a, b = Signal(signed(_OPERAND_WIDTH)), Signal(signed(_OPERAND_WIDTH))
        product = Signal(2 * _OPERAND_WIDTH)
        m.d.comb += [a.eq(self.a), b.eq(self.b), self.product.eq(product)]
        m.submodules.block = Instance(
            "MULT18X18D",
            p_REG_INPUTA_CLK="CLK0" if self.register_inputs else "NONE",
            p_REG_INPUTB_CLK="CLK0" if self.register_inputs else "NONE",
            p_REG_OUTPUT_CLK="CLK0" if self.register_output else "NONE",
            p_REG_INPUTB_CE="CE1",
            i_CLK0=ClockSignal(),
            i_CE0=1,
            i_CE1=self.load_b,
            i_RST0=0,
            i_SIGNEDA=1,
            i_SIGNEDB=1,
            i_SOURCEA=0,
            i_SOURCEB=0,
            **_pins("i_A", a),
            **_pins("i_B", b),
            **_pins("i_C", Const(0, _OPERAND_WIDTH)),
            **_pins("o_P", product),
        )
        return m


class ECP5Rom(Rom):
    """DP16KDs side by side, each holding a column of the table. Small tables stay in logic."""

    def elaborate(self, platform: Any) -> Module:
        address_width, data_width = len(self.address), len(self.data)
        if len(self.table) * data_width <= _MOST_BITS_IN_LOGIC or address_width > _ADDRESS_PINS:
            return super().elaborate(platform)

        # A table that fills at most half of a block shares it: each port reads one column.
        block_address_width = max(address_width, min(_WORD_WIDTHS))
        ports = "AB" if address_width < block_address_width else "A"
        width = _WORD_WIDTHS[block_address_width]

        m = Module()
        columns: list[Signal] = []
        for first_bit in range(0, data_width, width * len(ports)):
            words = np.zeros((len(ports), (1 << block_address_width) // len(ports)), np.int64)
            block: dict[str, Any] = {"i_WEB": 0}
            for half, port in enumerate(ports):
                words[half, : len(self.table)] = self.table >> first_bit + half * width
                address = Signal(_ADDRESS_PINS, name=f"address_{len(columns)}")
                word = self.address | half << block_address_width - 1
                m.d.comb += address.eq(word << _ADDRESS_PINS - block_address_width)
                columns.append(Signal(width, name=f"column_{len(columns)}"))
                block |= _read_port(port, address, columns[-1])
            block |= _contents(words.ravel(), width)
            m.submodules[f"block_{first_bit}"] = Instance("DP16KD", **block)
        m.d.comb += self.data.eq(Cat(columns))
        return m


class ECP5Buffer(Buffer):
    """DP16KDs side by side, written through port A and read through port B."""

    def elaborate(self, platform: Any) -> Module:
        if self.depth <= MOST_WORDS_IN_LOGIC or len(self.address) > _ADDRESS_PINS:
            return super().elaborate(platform)
        block_address_width = max(len(self.address), min(_WORD_WIDTHS))
        width, unused = _WORD_WIDTHS[block_address_width], _ADDRESS_PINS - block_address_width

        m = Module()
        read, write = Signal(_ADDRESS_PINS), Signal(_ADDRESS_PINS)
        # At the full width, the two lowest address pins enable the two bytes.
        enables = 0b11 * (width == _WORD_WIDTHS[min(_WORD_WIDTHS)])
        m.d.comb += [read.eq(self.address << unused), write.eq(self.write.addr << unused | enables)]
        columns = []
        for first_bit in range(0, len(self.data), width):
            columns.append(Signal(width, name=f"column_{first_bit}"))
            m.submodules[f"block_{first_bit}"] = Instance(
                "DP16KD",
                **_port("A", write, width, self.write.en),
                **_pins("i_DIA", self.write.data[first_bit : first_bit + width]),
                **_read_port("B", read, columns[-1]),
            )
        m.d.comb += self.data.eq(Cat(columns))
        return m


def _read_port(port: str, address: Value, data: Value) -> dict[str, Any]:
    registered = {f"p_REGMODE_{port}": "OUTREG", **_pins(f"o_DO{port}", data)}
    return _port(port, address, len(data), Const(0)) | registered


def _port(port: str, address: Value, width: int, write: Value) -> dict[str, Any]:
    return {
        f"p_DATA_WIDTH_{port}": width,
        f"i_CLK{port}": ClockSignal(),
        f"i_CE{port}": 1,
        f"i_OCE{port}": 1,
        f"i_WE{port}": write,
        f"i_RST{port}": 0,
        **_pins(f"i_CS{port}", Const(0, 3)),
        **_pins(f"i_AD{port}", address),
    }


def _contents(words: Codes, width: int) -> dict[str, Const]:
    """The INITVAL parameters: 64 lines of 16 words of 18 bits, each word padded to 20."""
    bits = (words[:, None] >> np.arange(width) & 1).astype(np.uint8)
    if width < 9:
        # The narrow modes cannot reach every ninth bit.
        bits = np.pad(bits.reshape(-1, 8), [(0, 0), (0, 1)])
    lines = np.pad(bits.reshape(-1, 18), [(0, 0), (0, 2)]).reshape(64, -1)
    return {
        f"p_INITVAL_{index:02X}": Const(int.from_bytes(line.tobytes(), "little"), lines.shape[1])
        for index, line in enumerate(np.packbits(lines, axis=1, bitorder="little"))
    }
