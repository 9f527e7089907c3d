"""What an experiment says of a claim."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """`supported` follows from the measurements, which `outcome` gives in words."""

    claim: str
    supported: bool
    outcome: str

    @property
    def verdict(self) -> str:
        return "supported" if self.supported else "not supported"
