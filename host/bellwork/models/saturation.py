"""How often values did not fit, as every workflow reports it."""

import warnings
from dataclasses import astuple, dataclass, replace
from operator import add
from typing import Self

from ..driver import Device
from ..errors import SaturationWarning
from .adaptation import by_least_squares


@dataclass(frozen=True)
class Saturation:
    """Counts of rows outside the model's range, of clipped results and of clipped weights."""

    out_of_range: int = 0
    error_saturations: int = 0
    weight_saturations: int = 0

    @classmethod
    def read(cls, device: Device, out_of_range: int) -> Self:
        """The host counts the rows, since the core cannot see a value past full scale."""
        counters = device.counters()
        return cls(out_of_range, counters["error_saturations"], counters["weight_saturations"])

    @classmethod
    def of_training(cls, device: Device, out_of_range: int) -> Self:
        """Only what can harm the weights. Least squares learns rightly from a clipped residual."""
        counted = cls.read(device, out_of_range)
        return replace(counted, error_saturations=0) if by_least_squares(device.design) else counted

    def __add__(self, other: Saturation) -> Saturation:
        return Saturation(*map(add, astuple(self), astuple(other), strict=True))

    @property
    def total(self) -> int:
        return self.out_of_range + self.error_saturations + self.weight_saturations

    def warnings(self) -> list[str]:
        causes = {
            "rows outside the model's range": self.out_of_range,
            "rows whose prediction or error was clipped": self.error_saturations,
            "updates that clipped a weight": self.weight_saturations,
        }
        return [f"{cause}: {count:,}" for cause, count in causes.items() if count]

    def warn(self) -> None:
        """Issue a `SaturationWarning`, in the name of whoever called the API."""
        if self.total:
            warnings.warn("; ".join(self.warnings()), SaturationWarning, stacklevel=3)
