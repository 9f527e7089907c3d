"""Reports: each is one HTML page that needs no other file."""

from .fit import describe_fit, describe_solved
from .identify import describe_plant
from .page import Page
from .plant_text import plant_summary
from .trace import Trace
from .track import describe_pass

__all__ = [
    "Page",
    "Trace",
    "describe_fit",
    "describe_pass",
    "describe_plant",
    "describe_solved",
    "plant_summary",
]
