# amaranth: UnusedElaboratable=no
"""The multiplier and the block RAM of the iCE40 UltraPlus."""

from typing import Any

import numpy as np
from amaranth.hdl import Cat, ClockSignal, Const, Instance, Module, Mux, Signal, Value, signed

from ..parts import Multiplier, Ram, Rom

_OPERAND_WIDTH = 16
_MOST_WORDS_IN_LOGIC = 4
_MOST_BITS_IN_LOGIC = 1024

_FIRST_DATA_PIN = (0, 0, 1, 3)
"""In each mode of a block RAM, from 256 x 16 to 2048 x 2."""

_CONTROLS = ["AHOLD", "BHOLD", "CHOLD", "DHOLD"] + [
    control + half
    for control in ("IRST", "ORST", "OLOAD", "OHOLD", "ADDSUB")
    for half in ("TOP", "BOT")
]


class ICE40Multiplier(Multiplier):
    """One SB_MAC16, even for operands of more than its 16 bits.

    With a = 2ʲ A + α and b = 2ᵏ B + β, where A and B are the top 16 bits,

        a b = 2ʲ⁺ᵏ A B + (α b + 2ʲ A β).

    The bracket takes a conditional adder for each bit of α and β. The block adds it in.
    """

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        j, k = (max(len(operand) - _OPERAND_WIDTH, 0) for operand in (self.a, self.b))
        a = Signal(signed(_OPERAND_WIDTH + j), reset_less=True)
        b = Signal(signed(_OPERAND_WIDTH + k), reset_less=True)
        self.take_operands(m, a, b)

        rows = [(bit, b) for bit in a[:j]] + [(bit, a[j:].as_signed()) for bit in b[:k]]
        rest = Signal(signed(2 * _OPERAND_WIDTH + j + k))
        m.d.comb += rest.eq(_shift_and_add(rows))

        low, high = Signal(j + k, reset_less=True), Signal(2 * _OPERAND_WIDTH)
        m.d["sync" if self.register_output else "comb"] += low.eq(rest)
        m.d.comb += self.product.eq(Cat(low, high))
        m.submodules.block = Instance(
            "SB_MAC16",
            p_A_SIGNED=Const(1),
            p_B_SIGNED=Const(1),
            # Both halves add the product to {C, D}, and the lower one carries into the upper.
            p_TOPADDSUB_LOWERINPUT=Const(2),
            p_BOTADDSUB_LOWERINPUT=Const(2),
            p_TOPADDSUB_UPPERINPUT=Const(1),
            p_BOTADDSUB_UPPERINPUT=Const(1),
            p_TOPADDSUB_CARRYSELECT=Const(3),
            p_TOPOUTPUT_SELECT=Const(self.register_output, 2),
            p_BOTOUTPUT_SELECT=Const(self.register_output, 2),
            i_CLK=ClockSignal(),
            i_CE=1,
            i_A=a[j:],
            i_B=b[k:],
            i_C=rest[j + k :][_OPERAND_WIDTH:],
            i_D=rest[j + k :][:_OPERAND_WIDTH],
            o_O=high,
            **{f"i_{control}": 0 for control in _CONTROLS},
        )
        return m


class ICE40Rom(Rom):
    """SB_RAM40_4Ks side by side. Yosys 0.71 gives wrong contents to those that it infers."""

    def elaborate(self, platform: Any) -> Module:
        mode = max(len(self.address) - 8, 0)
        if len(self.data) << len(self.address) <= _MOST_BITS_IN_LOGIC or mode > 3:
            return super().elaborate(platform)

        m = Module()
        address = Signal(11)
        m.d.comb += address.eq(self.address)
        table = np.pad(self.table, (0, (256 << mode) - len(self.table))).reshape(-1, 256)
        width, columns = 16 >> mode, []
        for first_bit in range(0, len(self.data), width):
            # Entries whose addresses are 256 apart take turns at the bits of one word.
            bits = table.T[:, None, :] >> first_bit + np.arange(width)[:, None] & 1
            lines = np.packbits(bits.reshape(16, 256).astype(np.uint8), axis=1, bitorder="little")
            pins = Signal(16, name=f"pins_{first_bit}")
            columns.append(pins[_FIRST_DATA_PIN[mode] :: 1 << mode])
            m.submodules[f"block_{first_bit}"] = Instance(
                "SB_RAM40_4K",
                p_READ_MODE=mode,
                p_WRITE_MODE=mode,
                i_RCLK=ClockSignal(),
                i_RCLKE=1,
                i_RE=1,
                i_RADDR=address,
                i_WCLK=0,
                i_WCLKE=0,
                i_WE=0,
                o_RDATA=pins,
                **{
                    f"p_INIT_{index:X}": Const(int.from_bytes(line.tobytes(), "little"), 256)
                    for index, line in enumerate(lines)
                },
            )
        data = Signal.like(self.data, reset_less=True)
        m.d.sync += data.eq(Cat(columns))
        m.d.comb += self.data.eq(data)
        return m


class ICE40Ram(Ram):
    """Block RAM even for a few words: there is no LUT RAM, and logic cells run out first."""

    def elaborate(self, platform: Any) -> Module:
        m = super().elaborate(platform)
        if self.depth > _MOST_WORDS_IN_LOGIC:
            m.submodules.cells.attrs["ram_style"] = "block"
        return m


def _shift_and_add(rows: list[tuple[Value, Value]]) -> Value:
    """The sum of `2**i * value` over the rows `(bit, value)` whose bit is set."""
    settled, total = [], Const(0, signed(1))
    for bit, value in rows:
        # In this form the choice fits the adder's own LUTs.
        total = Mux(bit, total + value, total)
        settled.append(total[0])
        total = total.shift_right(1)
    return Cat(*settled, total).as_signed()
