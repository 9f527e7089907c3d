"""Backpropagation through one hidden layer, with Bishop's curvature penalty."""

from .rule import Backpropagation

__all__ = ["Backpropagation"]
