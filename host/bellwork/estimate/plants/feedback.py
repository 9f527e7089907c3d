"""Records in which a free run says nothing of a model's worth: closed loops, and noise."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bellwork_hdl.errors import InputError, Option
from bellwork_hdl.fixed import Reals

from ..selection import Selector
from .pilot import Pilot
from .recording import Recording
from .structure import LAG_COUNTS, Space, Structure

_REACH = 13
"""The rows that these tests look back."""

_FEWEST_ROWS = 200
_GROWTH = 20
"""An unstable plant that would have grown by e to this power in its record was under control."""
_AGREEMENT = 0.3
_EXACT, _NO_GAIN_AT_REST, _EVIDENCE = 0.02, 0.05, 30


def under_feedback(
    record: Recording, inputs: Sequence[str], outputs: Sequence[str], space: Space
) -> Structure | None:
    """The structure of a plant that a controller held, or none if the loop may have been open."""
    if not inputs:
        return None
    pilots = Pilot.for_each(record, inputs, outputs, _REACH)
    said_open = space.fixed.get("dead_times") == (0,) * len(inputs)
    if not said_open and any(map(_shows_only_a_controller, pilots)):
        raise InputError(
            t"the record is of feedback at a fixed set point: an input answers the output, and "
            t"the model would be the controller turned round. Move the set point, or add a signal "
            t"to the input. If the loop was open, give {Option('dead_time', 0)}"
        )
    if not any(map(_is_held_by_feedback, pilots)):
        return None
    return _by_next_row(pilots, replace(space, dead_time=max(space.dead_time, 1)))


def driven_by_noise(record: Recording, outputs: Sequence[str], space: Space) -> Structure | None:
    """The structure of a plant with no input, if its record is long enough to give one."""
    if record.follows(_REACH).sum() < 2 * _REACH:
        return None
    return _by_next_row(Pilot.for_each(record, (), outputs, _REACH), space)


def _is_held_by_feedback(pilot: Pilot) -> bool:
    """Whether equations of several orders agree on a pole far too unstable for an open loop."""
    if (count := pilot.usable.sum()) < _FEWEST_ROWS:
        return False
    delays = [1] * pilot.u.shape[1]
    rates = np.log([max(pilot.fit(order, delays).radius, 0.5) for order in (6, 9, _REACH - 1)])
    return bool(rates.min() * count > _GROWTH and np.ptp(rates) < _AGREEMENT * rates.max())


def _shows_only_a_controller(pilot: Pilot) -> bool:
    """Whether an input is a controller's answer to the output, at a fixed set point.

    The output then follows from that input at once and all but exactly, with no gain at rest, which
    is integral action turned round. A high-pass plant does too. But its input may hold still, it
    does not foretell that input, and it seldom opposes it.
    """
    if pilot.usable.sum() < _FEWEST_ROWS:
        return False
    for u in pilot.u.T:
        inverse, moves = Pilot(u[:, None], pilot.y, pilot.usable).fit(3, [0]), np.diff(u)
        at_once = inverse.b[0, 0]
        if (
            inverse.error < _EXACT * abs(at_once) * moves.std()
            and abs(inverse.b.sum()) < _NO_GAIN_AT_REST * abs(at_once * inverse.a.sum())
            and np.median(abs(moves)) > 0
            and (at_once < 0 or _foretells(pilot, u))
        ):
            return True
    return False


def _by_next_row(pilots: list[Pilot], space: Space) -> Structure | None:
    """The strictly causal structure that best predicts one row ahead, which feedback does not bias.

    The score is the Bayesian information criterion.
    """

    def score(structure: Structure) -> float:
        fits = (pilot.fit(structure.output_lags, structure.dead_times) for pilot in pilots)
        count = len(pilots[0].rows)
        fit = count * np.mean([math.log(fit.error**2 + 1e-30) for fit in fits])
        return float(fit + structure.size(space.signals) * math.log(count))

    orders = (lags for lags in LAG_COUNTS if lags < _REACH)
    allowed = space.allowed(Structure(lags, lags, (1,) * space.inputs) for lags in orders)
    allowed = [structure for structure in allowed if structure.output_lags]
    return Selector[Structure].by(score).best(allowed) if allowed else None


def _foretells(pilot: Pilot, u: Reals) -> bool:
    """Whether the output's past says more of the input than the input's own (Granger, 1969)."""
    alone, informed = (Pilot(y[:, None], u, pilot.usable).fit(2, [1]) for y in (0 * u, pilot.y))
    return alone.error > informed.error * math.exp(_EVIDENCE / 2 / len(pilot.rows))
