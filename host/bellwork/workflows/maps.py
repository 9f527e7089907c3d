"""What `fit` and `solve` both return."""

from dataclasses import dataclass

from bellwork_hdl.fixed import Reals

from ..models import Saturation, StaticMap
from ..models.rows import rms


@dataclass(frozen=True)
class MapResult:
    """Errors are those of `model` as the device computes it, in the user's units.

    rows: how many were given. Those outside the ranges count in `saturation`, and in no error.
    """

    model: StaticMap
    device: str
    rows: int
    rmse_by_output: Reals
    saturation: Saturation

    @property
    def rmse(self) -> float:
        return float(rms(self.rmse_by_output))
