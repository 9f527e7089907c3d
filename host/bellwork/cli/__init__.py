"""The command line: a thin layer over the Python API."""

from .program import build_parser, main, run_process

__all__ = ["build_parser", "main", "run_process"]
