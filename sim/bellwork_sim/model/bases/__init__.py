"""Models of feature blocks. The module named after a kind of basis holds its `Model`."""

import importlib

from bellwork_hdl.design import Design

from .basis import BasisModel

__all__ = ["BasisModel", "basis_model"]


def basis_model(design: Design, lags: int) -> BasisModel:
    module = str(design.basis.__struct_config__.tag).replace("-", "_")
    return importlib.import_module(f".{module}", __name__).Model(design, lags)
