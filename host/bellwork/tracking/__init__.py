"""One pass over the data in its own order: each row is predicted, and then learned."""

from .session import Session, Tracked, open_session
from .start import blank_map
from .whole import track

__all__ = ["Session", "Tracked", "blank_map", "open_session", "track"]
