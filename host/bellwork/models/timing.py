"""What time stamps say about a record."""

import numpy as np

from bellwork_hdl.errors import InputError, Option
from bellwork_hdl.fixed import Reals

SHORTEST_STEP = 1e-20
GAP = 1.8
"""A step this many times the usual one means that rows are missing, and not jitter."""


def time_steps(time: Reals, name: str, first_row: int, usual: float = np.inf) -> Reals:
    """From each row to the next. Time must go forward, and with no gap if `usual` is given."""
    steps = np.diff(time)
    if len(wrong := np.flatnonzero((steps <= 0) | (steps > GAP * usual))):
        step, row = steps[wrong[0]], first_row + wrong[0] + 1
        fault = "has a gap" if step > 0 else "runs backwards" if step else "stands still"
        raise InputError(
            t"time {fault} at row {row}: column {name!r} moves by {step:.6g} s. "
            t"Choose the {Option('rows')} on one side of it"
        )
    return steps
