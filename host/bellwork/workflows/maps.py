"""What `fit` and `solve` both return."""

from dataclasses import dataclass

from bellwork_hdl.fixed import Reals

from ..models import LeftOut, Saturation, StaticMap
from ..models.rows import rms


@dataclass(frozen=True)
class MapResult:
    """Errors are those of `model` as the device computes it, in the user's units.

    rows: how many were given. Those `left_out`, and those outside the ranges, which count in
        `saturation`, are in no error.
    """

    model: StaticMap
    device: str
    rows: int
    rmse_by_output: Reals
    saturation: Saturation
    left_out: LeftOut

    @property
    def rmse(self) -> float:
        return float(rms(self.rmse_by_output))
