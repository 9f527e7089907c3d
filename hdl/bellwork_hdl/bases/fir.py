"""Tapped delay lines, whose inner products are sliding sums: one multiplier an input a lag."""

from collections.abc import Sequence
from typing import ClassVar

from amaranth.hdl import Mux
from amaranth.utils import ceil_log2

from ..errors import require_between
from ..fixed import Format
from ..pipeline import Delay, Pipeline, dots, gated
from ..pipeline.filters import sliding_sums
from ..registers import Access, Register
from .basis import Context, Features, Sample
from .conditioning import centred, limited, scaling_registers, with_features
from .dense import MAX_TERMS, Dense, check_dead_time, dead_time_registers, delay_lines

MAX_INPUTS = 8


class Fir(Dense, frozen=True, kw_only=True, tag="fir", tag_field="kind"):
    """φ = x[t - dead time - k] for each input x, and k up to the register `order`.

    taps: the most terms of one input.
    dead_time: the longest that can be set.
    scaling: whether each input is first offset and scaled.
    """

    inputs: int = 1
    taps: int = 16
    dead_time: int = 0
    scaling: bool = False

    # The stages of a `Regression`, none of which a delay line has.
    constant: ClassVar = False
    signs: ClassVar = 0
    arrays: ClassVar = 0
    filtering: ClassVar = False
    conditioning: ClassVar = "none"
    mixing_count: ClassVar = 0
    freezing: ClassVar = False

    @property
    def input_count(self) -> int:
        return self.inputs

    @property
    def term_count(self) -> int:
        return self.inputs * self.taps

    @property
    def linear_count(self) -> int:
        return self.term_count

    @property
    def has_state(self) -> bool:
        return True

    @property
    def stages(self) -> list[str]:
        optional = {"offset and scale": self.scaling, "dead time": self.dead_time}
        return [*filter(optional.get, optional), "delay line", "sliding sums"]

    def check(self, design: Context) -> None:
        require_between("inputs", self.inputs, 1, MAX_INPUTS)
        require_between("taps", self.taps, 2, MAX_TERMS // self.inputs)
        check_dead_time(self.dead_time)

    def registers(self, design: Context) -> Sequence[Register]:
        order = Format(ceil_log2(self.taps), 0, signed=False)
        return [
            Register("order", Access.SETTING, order, "taps in use, less one", self.taps - 1),
            *dead_time_registers(self.dead_time, self.inputs),
            *(scaling_registers(design, self.inputs, "input") if self.scaling else ()),
        ]

    def preprocess(self, pipe: Pipeline, design: Context, sample: Sample) -> Sample:
        if not self.scaling:
            return sample
        x = centred(pipe, sample.x, sample.settings["offset"])
        scaled = limited(pipe, design, pipe.multiply, x, sample.settings["scale"])
        return with_features(pipe, sample, *scaled)

    def features(self, pipe: Pipeline, design: Context, sample: Sample, lags: int) -> Features:
        formats, last = design.formats, self.taps - 1
        dead_times = sample.settings.get("dead_time")
        lines = delay_lines(pipe, sample.x, dead_times, max(last, lags) + 1, sample.real)

        [setting] = sample.settings["order"]
        order = pipe.logic(
            lambda n: Mux(n > last, last, n)[: len(n)], setting, cost=Delay.LUT, name="order"
        )
        in_use = [
            pipe.logic(lambda n, tap=tap: n >= tap, setting, cost=Delay.LUT, name="in_use")
            for tap in range(self.taps)
        ]
        taps = [gated(pipe, *pair) for line in lines for pair in zip(line, in_use, strict=False)]
        if not design.learns:
            return Features([taps], (), (), None)

        # φ[t]·φ[t-j] is the sum of x[t-k] x[t-k-j] over the taps k.
        by_lag = list(zip(*lines, strict=True))[: lags + 1]
        products = dots(pipe, by_lag, by_lag[0], formats.sum_fraction)
        width = formats.overlap.width - formats.overlap.fraction + formats.sum_fraction
        sums = sliding_sums(pipe, products, order, sample.real, width)
        energy, *overlaps = (x.narrowed(formats.overlap) for x in sums)
        return Features([taps], (), overlaps, energy)
