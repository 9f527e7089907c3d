"""A model: a design, what it has learned, and how the user's units map to its codes."""

from .file import load_design, load_model, save_model
from .model import Learned, Model, Predictor, Rows, Tracker
from .scale import Column, Range, Scale, value_range

__all__ = [
    "Column",
    "Learned",
    "Model",
    "Predictor",
    "Range",
    "Rows",
    "Scale",
    "Tracker",
    "load_design",
    "load_model",
    "save_model",
    "value_range",
]
