"""Datapaths written as equations: registers, alignment and folding follow by themselves."""

from .arithmetic import (
    any_of,
    by_leading_one,
    floating,
    gated,
    interpolate,
    less,
    lookup,
    rounded,
    saturate,
    shifted,
    subtract,
    total,
    unless,
)
from .folding import Tiling, accumulate, dots, each, fold, unfold
from .history import Recall, earlier, pending
from .pipeline import Pipeline, pick, select
from .timed import Delay, Timed

__all__ = [
    "Delay",
    "Pipeline",
    "Recall",
    "Tiling",
    "Timed",
    "accumulate",
    "any_of",
    "by_leading_one",
    "dots",
    "each",
    "earlier",
    "floating",
    "fold",
    "gated",
    "interpolate",
    "less",
    "lookup",
    "pending",
    "pick",
    "rounded",
    "saturate",
    "select",
    "shifted",
    "subtract",
    "total",
    "unfold",
    "unless",
]
