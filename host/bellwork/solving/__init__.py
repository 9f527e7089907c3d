"""Weights without iteration. They are solved on the host, and their models say so."""

from .diffusion import diffuse
from .workflow import Solved, solve, solve_rows

__all__ = ["Solved", "diffuse", "solve", "solve_rows"]
