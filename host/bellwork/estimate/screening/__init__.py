"""Finding the rows of a record that must not be learned: empty, wild and stuck ones."""

from .screen import Screened, screen_map, screen_plant

__all__ = ["Screened", "screen_map", "screen_plant"]
