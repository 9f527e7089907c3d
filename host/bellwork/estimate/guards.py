"""Setting a model's guards from the noise that was measured as it was learned."""

import math

import numpy as np

from bellwork_hdl.fixed import Reals
from bellwork_hdl.guards import HOLD, PATIENCE, distance_format

from ..models import InputOutputModel, Model, Plant, Rows, StaticMap
from ..models.rows import matrix, rms
from .screening.columns import noise_of

_MAP_DEVIATIONS, _PLANT_DEVIATIONS = 4, 8
"""In an error limit. One row moves a plant far less, and a change shows in its largest errors."""
_TAME_SHARE = 0.999
"""Of the errors that were measured, however long their tail."""
_LEAST_LIMIT = 8
"""In codes. Below it, the core's own rounding would be wild."""

_JITTER_DEVIATIONS = 8
"""Normal noise passes that from a typical sample about once in a thousand million."""
_LEAST_JITTER, _MOST_IMPLIED_JITTER, _MOST_JITTER = 1 / 256, 1 / 16, 1 / 8
"""As shares of an input's range. The least covers the flicker of an ADC that a table lacked."""

_PATIENCE, _HOLD = 16, 256
_SETTLING = 3
"""Time constants in a plant's response."""
_HARMFUL, _FADING = 2, 4
"""Time constants of a filter: while a wild row in it misleads, and while it still shows."""


def guarded_map(model: StaticMap, rows: Rows, residuals: Reals) -> StaticMap:
    """`rows` are in the order of their record, and `residuals[row, output]` in any."""
    positions, targets = model.unrounded(model.in_range(rows))
    per_code = [column.scale.per_code for column in model.outputs]
    errors = model.design.formats.data.decode(residuals / per_code)
    share = noise_share(rms(errors, axis=0), targets)
    jitters = [_jitter(x, share) for x in model.design.formats.data.decode(positions).T]
    return _guarded(model, jitters, _HOLD, _limits(errors, _MAP_DEVIATIONS), _PATIENCE)


def guarded_plant(
    plant: Plant, rows: Rows, errors: Reals, filter_rows: int, free_run: Reals, one_step: Reals
) -> Plant:
    """`errors[row, output]` are the core's, in data units, through a filter of `filter_rows`.

    The others are RMS errors by output, in the user's units. A driven plant is at rest when its
    inputs are, since a glitch on an output is no excitation.
    """
    share = noise_share(free_run, matrix(rows, plant.predicts))
    jitters = [math.inf] * len(plant.inputs)
    for place, column in enumerate(plant.inputs):
        if column.name in plant.driven_by:
            jitters[place] = _jitter(plant.encode([column], rows)[:, 0], share)
        elif not plant.driven_by:
            noise = one_step[place] / plant.data_units([column])[0]
            jitters[place] = max(_JITTER_DEVIATIONS * noise, _LEAST_JITTER)
    # One wild row is in the equations of all the rows that reach back to it, or filter it.
    memory = plant.reach + _FADING * (filter_rows - 1)
    # Once the response is over, each row that is learned only adds its noise.
    response = min(_SETTLING * max(plant.time_constant_rows, filter_rows), len(errors))
    hold = plant.reach + (math.ceil(response) if plant.driven_by else _HOLD)
    limits = _limits(errors, _PLANT_DEVIATIONS)
    guarded = _guarded(plant, jitters, hold, limits, _PATIENCE + memory)
    if not isinstance(guarded, InputOutputModel):
        return guarded
    fed_back = [lag for name in guarded.predicts for lag in guarded.lags.get(name, ())]
    aftermath = max(fed_back, default=0) + _HARMFUL * (filter_rows - 1)
    return guarded.with_codes_it_has(aftermath=PATIENCE.encode(aftermath))


def _guarded[M: Model](
    model: M, jitters: list[float], hold: int, limits: Reals, patience: int
) -> M:
    """With whichever guards its design has. Jitters and limits are in data units."""
    design, distance = model.design, distance_format(model.design)
    unused = [math.inf] * (design.basis.input_count - len(jitters))
    return model.with_codes_it_has(
        jitter=distance.encode(jitters + unused),
        hold=HOLD.encode(hold),
        error_limit=distance.encode(limits).clip(_LEAST_LIMIT),
        patience=PATIENCE.encode(patience),
    )


def _limits(errors: Reals, deviations: float) -> Reals:
    tail = np.quantile(abs(errors), _TAME_SHARE, axis=0)
    return np.maximum(deviations * rms(errors, axis=0), tail)


def noise_share(errors: Reals, outputs: Reals) -> float:
    """The least ratio of an output's RMS error to its spread."""
    return float(np.min(errors / outputs.std(axis=0).clip(1e-300)))


def _jitter(values: Reals, error_share: float) -> float:
    """The noise on an input is seen from row to row, unless the input itself jumps about.

    It is also about as much as would explain the outputs' errors, at most.
    """
    span = float(np.ptp(values))
    implied = min(_JITTER_DEVIATIONS * error_share * values.std(), _MOST_IMPLIED_JITTER * span)
    # An input that is mostly held still has only its moves for second differences.
    seen = _JITTER_DEVIATIONS * noise_of(values) * (np.mean(np.diff(values) != 0) > 1 / 2)
    return float(max(implied, seen * (seen < _MOST_JITTER * span), _LEAST_JITTER * span))
