"""Bases in which every sample touches every weight."""

from collections.abc import Sequence

from amaranth.utils import ceil_log2

from ..errors import InputError, require_between
from ..fixed import Format
from ..pipeline import Pipeline, Timed, earlier
from ..pipeline.filters import lagged
from ..registers import Access, Register
from .basis import Basis

MAX_TERMS = 64
MAX_DEAD_TIME = 1023


class Dense(Basis, frozen=True, kw_only=True):
    @property
    def term_count(self) -> int:
        raise NotImplementedError

    @property
    def banks(self) -> tuple[int, ...]:
        return (self.term_count,)

    @property
    def min_feature_rms(self) -> float:
        """The RMS of the features below which the step is no longer normalised."""
        return 1 / 16

    @property
    def energy_range(self) -> tuple[float, float]:
        return 2 ** ceil_log2(self.term_count) * self.min_feature_rms**2, self.term_count


def check_dead_time(longest: int) -> None:
    require_between("dead_time", longest, 0, MAX_DEAD_TIME)
    if longest & longest + 1:
        enough = (1 << longest.bit_length()) - 1
        raise InputError(f"dead_time must be one less than a power of two, such as {enough}")


def dead_time_registers(longest: int, inputs: int) -> list[Register]:
    samples = Format(longest.bit_length(), 0, signed=False)
    doc = "samples by which each input is delayed"
    return [Register("dead_time", Access.SETTING, samples, doc, 0, inputs)] if longest else []


def delay_lines(
    pipe: Pipeline,
    inputs: Sequence[Timed],
    dead_times: Sequence[Timed] | None,
    length: int,
    when: Timed,
) -> list[list[Timed]]:
    """For each input, its last `length` values before its dead time, the latest first."""
    if dead_times:
        pairs = zip(inputs, dead_times, strict=True)
        inputs = [lagged(pipe, [x], by, when)[0] for x, by in pairs]
    inputs = pipe.align([pipe.registered(x) for x in inputs])
    return [[x, *earlier(pipe, x, length - 1, when=when)] for x in inputs]
