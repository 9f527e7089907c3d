"""Input-output models: the terms are past inputs and outputs, and curves of some of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from amaranth.hdl import Mux

from ..errors import InputError, require_between
from ..fields import FLAG, Field
from ..pipeline import Delay, Pipeline, Timed, unless
from ..registers import Register
from .basis import Context, Sample
from .dense import MAX_TERMS, check_dead_time, dead_time_registers, delay_lines
from .filtering import NOISE_FILTER_REGISTERS, unfiltered
from .regression import Regression

MAX_SIGNALS = 12


class Arx(Regression, frozen=True, kw_only=True, tag="arx", tag_field="kind"):
    """The linear terms are x[t - dead time - k], for each signal in a sample's `x` and k < `taps`.

    An output enters as one more signal, a sample late. Giving the measured output there learns
    or predicts one step ahead; giving the last prediction runs the model free.

    dead_time: the longest that can be set.
    late_targets: whether samples marked `late` have delay lines of their own, as `LateCore` needs.
    """

    signals: int = 2
    taps: int = 8
    dead_time: int = 0
    late_targets: bool = False

    revision: ClassVar = 2
    feeds_back: ClassVar = True

    @property
    def input_count(self) -> int:
        return self.signals

    @property
    def linear_count(self) -> int:
        return self.signals * self.taps

    @property
    def min_feature_rms(self) -> float:
        """Higher than usual, so that conditioned features can be large and yet count alike."""
        return 1 / 8

    @property
    def has_state(self) -> bool:
        return True

    @property
    def stages(self) -> list[str]:
        return ["dead time"] * bool(self.dead_time) + ["delay lines", *super().stages]

    def check(self, design: Context) -> None:
        require_between("signals", self.signals, 1, MAX_SIGNALS)
        require_between("taps", self.taps, 1, MAX_TERMS)
        check_dead_time(self.dead_time)
        if self.late_targets and self.filtering:
            raise InputError("late_targets and filtering cannot be combined")
        super().check(design)

    def fields(self, design: Context) -> Sequence[Field]:
        doc = "1 if the sample repeats an earlier one, now that its target is known"
        return [*super().fields(design), *[Field("late", FLAG, doc)] * self.late_targets]

    def registers(self, design: Context) -> Sequence[Register]:
        return [*dead_time_registers(self.dead_time, self.signals), *super().registers(design)]

    def service_registers(self, design: Context) -> Sequence[Register]:
        return NOISE_FILTER_REGISTERS if self.filtering and design.learns else ()

    def postprocess(
        self, pipe: Pipeline, given: Sample, sample: Sample, predictions: Sequence[Timed]
    ) -> Sequence[Timed] | None:
        if "noise_filter" not in sample.settings:
            return None
        return unfiltered(pipe, given.target, sample, predictions)

    def linear_terms(self, pipe: Pipeline, design: Context, sample: Sample) -> Sample:
        def taps(when: Timed) -> list[Timed]:
            lines = delay_lines(pipe, sample.x, sample.settings.get("dead_time"), self.taps, when)
            return [tap for line in lines for tap in line]

        if not self.late_targets:
            return replace(sample, x=taps(sample.real))

        [late], real, cost = sample.fields["late"], sample.real, Delay.LUT
        repeated = pipe.logic(lambda real, late: real & late, real, late, cost=cost, name="late")
        fresh = unless(pipe, real, late)
        terms = [
            pipe.logic(Mux, late, old, new, cost=cost, name="tap", fraction=new.fraction)
            for old, new in zip(taps(repeated), taps(fresh), strict=True)
        ]
        return replace(sample, x=terms)
