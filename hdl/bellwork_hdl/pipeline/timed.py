"""Values that know when they are valid."""

import math
from dataclasses import dataclass, replace
from typing import Self

from amaranth.hdl import Const, Value

from ..fixed import Format


class Delay:
    """Rough tenths of a nanosecond on an ECP5, wires included. They decide where registers go."""

    LUT = 12
    ADD = 24
    SATURATE = 30
    RAM = 24
    BLOCK_RAM = 58
    """Without its output register."""
    MULTIPLY = 35
    BLOCK_WIRE = 20
    """Between the fabric and a multiplier or a block RAM."""

    @staticmethod
    def budget(pipelining: str, interval: int) -> int:
        """The logic in one clock. A folded core gains more from fewer clocks than from faster."""
        return {"shallow": 140, "standard": 71 if interval == 1 else 83, "deep": 44}[pipelining]

    @classmethod
    def mux(cls, inputs: int) -> int:
        """A slice holds a four-way multiplexer."""
        if inputs <= 2:
            return cls.LUT * (inputs - 1)
        return 4 + cls.LUT * math.ceil(math.log2(inputs) / 2)


@dataclass(frozen=True, eq=False)
class Timed:
    """A fixed-point value that belongs to one sample.

    It is valid `time` clocks after the sample entered the pipeline, and stays so for `life`
    clocks. If `beats` is more than one, it is instead a burst of that many values on consecutive
    clocks. `delay` is how much logic it has passed since the last register.
    """

    value: Value
    fraction: int = 0
    time: int = 0
    life: float = 1
    beats: int = 1
    delay: int = 0
    name: str = "value"

    @classmethod
    def steady(cls, value: Value | int, fraction: int = 0, name: str = "constant") -> Self:
        """A constant, or a setting that changes only while the pipeline is empty."""
        return cls(Value.cast(value), fraction, life=math.inf, name=name)

    @property
    def bounds(self) -> tuple[int, int]:
        """The least and the greatest code."""
        if isinstance(self.value, Const):
            return self.value.value, self.value.value
        codes = Format(len(self.value), 0, self.value.shape().signed)
        return codes.min, codes.max

    def ready(self, span: int = 1) -> int:
        """The first time from which it can meet a burst of `span` beats."""
        return self.time + (self.beats == 1 and self.life < span)

    def rewired(self, value: Value, fraction: int = 0) -> Self:
        """Other wiring of the same bits, such as a slice: it costs no time."""
        return replace(self, value=value, fraction=fraction)

    def floor(self, fraction: int) -> Self:
        """Drop fraction bits, which rounds down, or add some."""
        shift = self.fraction - fraction
        if shift == 0:
            return self
        if isinstance(self.value, Const):
            code = self.value.value
            return self.rewired(Const(code >> shift if shift > 0 else code << -shift), fraction)
        return self.rewired(self.value.shift_right(shift), fraction)

    def narrowed(self, number_format: Format) -> Self:
        """Round down to a format that is known to hold the value."""
        value = self.floor(number_format.fraction).value
        if len(value) > number_format.width and not isinstance(value, Const):
            value = value[: number_format.width]
            value = value.as_signed() if number_format.signed else value
        return self.rewired(value, number_format.fraction)
