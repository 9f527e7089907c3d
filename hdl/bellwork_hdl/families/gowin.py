# amaranth: UnusedElaboratable=no
"""The multiplier of Gowin's GW1N and GW2A."""

from typing import Any

from amaranth.hdl import Const, Instance, Module, Signal, signed

from ..parts import Multiplier

_OPERAND_WIDTH = 18


class GowinMultiplier(Multiplier):
    """A MULT18X18, with its registers in the fabric.

    nextpnr times no path to or from this block. With the block's own registers, that would
    hide the logic on either side too; this way it hides only the block and its wires.
    """

    def elaborate(self, platform: Any) -> Module:
        if max(len(self.a), len(self.b)) > _OPERAND_WIDTH:
            return super().elaborate(platform)
        m = Module()
        a = Signal(signed(_OPERAND_WIDTH), reset_less=True)
        b = Signal(signed(_OPERAND_WIDTH), reset_less=True)
        full = Signal(2 * _OPERAND_WIDTH)
        product = Signal.like(self.product, reset_less=True)
        self.take_operands(m, a, b)
        m.d["sync" if self.register_output else "comb"] += product.eq(full)
        m.d.comb += self.product.eq(product)
        m.submodules.block = Instance(
            "MULT18X18",
            i_A=a,
            i_B=b,
            i_SIA=Const(0, _OPERAND_WIDTH),
            i_SIB=Const(0, _OPERAND_WIDTH),
            i_ASIGN=1,
            i_BSIGN=1,
            i_ASEL=0,
            i_BSEL=0,
            i_CLK=0,
            i_CE=0,
            i_RESET=0,
            o_DOUT=full,
        )
        return m
