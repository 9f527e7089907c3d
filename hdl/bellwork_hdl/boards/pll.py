# amaranth: UnusedElaboratable=no
"""The PLL of each family, set to the highest frequency that is no more than the one wanted."""

from bisect import bisect
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from amaranth.hdl import Const, Instance, Module
from amaranth.lib import io, wiring
from amaranth.lib.wiring import Out

from ..errors import InputError


class Setting(NamedTuple):
    """An output frequency, and the three dividers that give it."""

    mhz: float
    reference: int
    feedback: int
    output: int


class PLL(wiring.Component):
    """Makes `clock` from the oscillator at `pin`, which some families also pass on."""

    clock: Out(1)
    locked: Out(1)
    oscillator: Out(1)

    def __init__(self, pin: io.SingleEndedPort, input_mhz: float, wanted_mhz: float) -> None:
        self._pin = pin
        self._input_mhz = input_mhz
        self._setting = self.choose(input_mhz, wanted_mhz)
        super().__init__()

    @classmethod
    def choose(cls, input_mhz: float, wanted_mhz: float) -> Setting:
        settings = list(cls.settings(input_mhz))
        if possible := [each for each in settings if each.mhz <= wanted_mhz + 1e-6]:
            return max(possible, key=lambda each: each.mhz)
        least = f"; its lowest is {min(settings).mhz:g} MHz" if settings else ""
        raise InputError(f"the PLL cannot make {wanted_mhz:g} MHz from {input_mhz:g} MHz{least}")

    @staticmethod
    def settings(input_mhz: float) -> Iterator[Setting]:
        """All that are within the data sheet's limits, the least reference divider first."""
        raise NotImplementedError

    def _buffer_oscillator(self, m: Module) -> None:
        m.submodules.buffer = buffer = io.Buffer("i", self._pin)
        m.d.comb += self.oscillator.eq(buffer.i)


class ECP5PLL(PLL):
    @staticmethod
    def settings(input_mhz: float) -> Iterator[Setting]:
        for reference, feedback in product(range(1, int(input_mhz / 10) + 1), range(1, 81)):
            mhz = input_mhz / reference * feedback
            # The oscillator inside runs in the middle of its range, 400 to 800 MHz.
            if mhz <= 400:
                yield Setting(mhz, reference, feedback, round(600 / mhz))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self._buffer_oscillator(m)
        m.submodules.block = Instance(
            "EHXPLLL",
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            p_CLKI_DIV=self._setting.reference,
            p_CLKFB_DIV=self._setting.feedback,
            p_CLKOP_DIV=self._setting.output,
            p_CLKOP_CPHASE=self._setting.output // 2,
            p_CLKOP_ENABLE="ENABLED",
            p_FEEDBK_PATH="CLKOP",
            i_RST=0,
            i_STDBY=0,
            i_CLKI=self.oscillator,
            i_CLKFB=self.clock,
            o_CLKOP=self.clock,
            o_LOCK=self.locked,
        )
        return m


class ICE40PLL(PLL):
    _FILTER_STEPS_MHZ = (17, 26, 44, 66, 101)

    @staticmethod
    def settings(input_mhz: float) -> Iterator[Setting]:
        for reference, feedback, shift in product(range(1, 17), range(1, 129), range(1, 7)):
            compared = input_mhz / reference
            inside = compared * feedback
            if 10 <= compared <= 133 and 533 <= inside <= 1066 and 16 <= inside / 2**shift <= 275:
                yield Setting(inside / 2**shift, reference, feedback, 2**shift)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # On this pin the PLL takes the place of the input buffer.
        if platform.package == "SG48" and self._pin.io.metadata[0].name == "35":
            block, source = "SB_PLL40_PAD", {"i_PACKAGEPIN": self._pin.io}
        else:
            self._buffer_oscillator(m)
            block, source = "SB_PLL40_CORE", {"i_REFERENCECLK": self.oscillator}
        compared = self._input_mhz / self._setting.reference
        m.submodules.block = Instance(
            block,
            p_FEEDBACK_PATH="SIMPLE",
            p_DIVR=Const(self._setting.reference - 1, 4),
            p_DIVF=Const(self._setting.feedback - 1, 7),
            p_DIVQ=Const(self._setting.output.bit_length() - 1, 3),
            p_FILTER_RANGE=Const(1 + bisect(self._FILTER_STEPS_MHZ, compared), 3),
            i_RESETB=1,
            i_BYPASS=0,
            o_PLLOUTGLOBAL=self.clock,
            o_LOCK=self.locked,
            **source,
        )
        return m


class GowinPLL(PLL):
    _OUTPUT_DIVIDERS = (2, 4, 8, 16, 32, 48, 64, 80, 96, 112, 128)

    @staticmethod
    def settings(input_mhz: float) -> Iterator[Setting]:
        references = range(1, int(input_mhz / 3) + 1)
        for dividers in product(references, range(1, 65), GowinPLL._OUTPUT_DIVIDERS):
            reference, feedback, output = dividers
            mhz = input_mhz / reference * feedback
            # The range shared by all GW1N and GW2A parts that are large enough.
            if 500 <= mhz * output <= 900:
                yield Setting(mhz, *dividers)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self._buffer_oscillator(m)
        unused = {"FBDSEL": 6, "IDSEL": 6, "ODSEL": 6, "PSDA": 4, "DUTYDA": 4, "FDLY": 4}
        m.submodules.block = Instance(
            "rPLL",
            p_DEVICE=platform.family,
            p_FCLKIN=f"{self._input_mhz:g}",
            p_IDIV_SEL=self._setting.reference - 1,
            p_FBDIV_SEL=self._setting.feedback - 1,
            p_ODIV_SEL=self._setting.output,
            i_RESET=0,
            i_RESET_P=0,
            i_CLKFB=0,
            i_CLKIN=self.oscillator,
            o_CLKOUT=self.clock,
            o_LOCK=self.locked,
            **{f"i_{name}": Const(0, width) for name, width in unused.items()},
        )
        return m
