"""Recursive least squares, by Gram-Schmidt orthogonalisation with error feedback."""

from .rule import Rls

__all__ = ["Rls"]
