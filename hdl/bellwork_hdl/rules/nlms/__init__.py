"""Normalised LMS, made exact by look-ahead."""

from .rule import Nlms

__all__ = ["Nlms"]
