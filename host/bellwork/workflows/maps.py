"""What `fit` and `solve` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

from bellwork_hdl.errors import InputError
from bellwork_hdl.fixed import Reals

from ..models import LeftOut, Range, Saturation, StaticMap
from ..models.rows import rms

MAX_SMOOTH = 1e12


@dataclass(frozen=True)
class MapResult:
    """Errors are those of `model` as the device computes it, in the user's units.

    rows: how many were given. Those `left_out`, and those outside the ranges, which count in
        `saturation`, are in no error.
    gaps: the wide stretches of a curve that had no rows, and were bridged.
    crowded: the inputs that need a warp, where the design has none.
    """

    model: StaticMap
    device: str
    rows: int
    rmse_by_output: Reals
    saturation: Saturation
    left_out: LeftOut
    gaps: Sequence[Range]
    crowded: Sequence[str]

    @property
    def rmse(self) -> float:
        return float(rms(self.rmse_by_output))

    def warnings(self) -> list[str]:
        crowded = (
            f"{name!r} spans decades, and this design cannot warp it; give it a warp_width"
            for name in self.crowded
        )
        return [*self.left_out.notes(), *self.saturation.warnings(), *crowded]


def given_smooth(smooth: object) -> float | None:
    """None if it is left to choose."""
    if smooth == "auto":
        return None
    if not (isinstance(smooth, Real) and 0 <= float(smooth) <= MAX_SMOOTH):
        raise InputError(f"smooth must be auto or from 0 to {MAX_SMOOTH:g}, not {smooth!r}")
    return float(smooth)
