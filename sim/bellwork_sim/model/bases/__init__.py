"""The twin of each basis."""

from bellwork_hdl.design import Design

from . import arrays, layers, plants
from .basis import BasisModel

__all__ = ["arrays", "basis_model", "layers", "plants"]


def basis_model(design: Design, lags: int) -> BasisModel:
    """One that gives a sample's overlaps with the `lags` before it."""
    return BasisModel.twins[type(design.basis)](design, lags)
