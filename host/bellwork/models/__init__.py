"""A model: a design, what it has learned, and how the user's units map to its codes."""

from bellwork_hdl.design import Design

from . import rows
from .guards import Guards, Withheld
from .input_output import InputOutputModel
from .left_out import LeftOut
from .loading import DesignSource, load_design, load_model
from .model import Learned, Model
from .plant import Plant
from .rows import Data, Rows
from .saturation import Saturation
from .scale import Column, Range, Scale
from .state_space import StateSpaceModel
from .static import StaticMap

__all__ = [
    "Column",
    "Data",
    "Design",
    "DesignSource",
    "Guards",
    "InputOutputModel",
    "Learned",
    "LeftOut",
    "Model",
    "Plant",
    "Range",
    "Rows",
    "Saturation",
    "Scale",
    "StateSpaceModel",
    "StaticMap",
    "Withheld",
    "load_design",
    "load_model",
    "rows",
]
