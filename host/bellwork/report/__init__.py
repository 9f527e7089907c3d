"""Reports: one HTML page that needs no other file."""

from .page import Page

__all__ = ["Page"]
