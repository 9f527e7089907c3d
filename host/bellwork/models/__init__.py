"""A model: a design, what it has learned, and how the user's units map to its codes."""

from .file import load_design, load_model, save_model
from .model import Learned, Model, Predictor, Tracker
from .rows import Data, Rows, as_rows
from .scale import Column, Range, Scale, value_range

__all__ = [
    "Column",
    "Data",
    "Learned",
    "Model",
    "Predictor",
    "Range",
    "Rows",
    "Scale",
    "Tracker",
    "as_rows",
    "load_design",
    "load_model",
    "save_model",
    "value_range",
]
