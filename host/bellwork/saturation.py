"""How often values did not fit, as every workflow reports it."""

import sys
import warnings
from dataclasses import asdict, dataclass
from typing import Self

from .driver import Device


class SaturationWarning(RuntimeWarning):
    """Some rows were outside the model's range, or were clipped."""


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

    @property
    def total(self) -> int:
        return self.out_of_range + self.error_saturations + self.weight_saturations

    def facts(self) -> dict[str, int]:
        return {"saturated": self.total, **asdict(self)}

    def warnings(self) -> list[str]:
        causes = {
            "rows outside the model's range": self.out_of_range,
            "rows whose prediction or error was clipped": self.error_saturations,
            "updates that clipped a weight": self.weight_saturations,
        }
        return [f"{cause}: {count:,}" for cause, count in causes.items() if count]

    def warn(self) -> None:
        """To whoever called the caller."""
        if self.total:
            warnings.warn("; ".join(self.warnings()), SaturationWarning, stacklevel=3)

    def show(self) -> None:
        for warning in self.warnings():
            print(f"bellwork: warning: {warning}", file=sys.stderr)
