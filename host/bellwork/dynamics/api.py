"""`identify`, on arrays."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from bellwork_hdl.errors import InputError

from ..driver import Device
from ..models.rows import Data, checked, named
from ..models.scale import Range
from .designs import DesignSource
from .from_outputs import OutputEquation
from .from_states import StateEquation
from .identification import Identified, identify_record
from .record import Record

_OF_STATES = ("derivatives", "signs", "arrays", "constant", "known")
_OF_OUTPUTS = ("nonlinear", "input_lags", "output_lags", "dead_time")


class IdentificationWarning(RuntimeWarning):
    """A reason to doubt an identified model."""


def identify(
    *,
    states: Data | None = None,
    outputs: Data | None = None,
    inputs: Data | None = None,
    derivatives: Data | None = None,
    time: ArrayLike | None = None,
    dt: float | None = None,
    signs: Sequence[str] = (),
    arrays: Sequence[str] = (),
    constant: bool | None = None,
    known: Mapping[tuple[str, str], float] | None = None,
    nonlinear: bool = False,
    input_lags: int | None = None,
    output_lags: int | None = None,
    dead_time: int | None = None,
    basis: Literal["bernstein", "gaussian"] | None = None,
    size: int | None = None,
    ranges: Mapping[str, Range] | None = None,
    design: DesignSource = None,
    device: str | Device = "virtual",
) -> Identified:
    """Learn a plant from its `states` or from its `outputs`, as `bellwork identify` does.

    Columns that come without names are called x, y and u, or x1, x2, ... if there are several.
    `signs`, `arrays`, `ranges` and `known`, as in {("x1", "x2"): 1.0}, refer to those names.
    """
    parts = {"x": states, "y": outputs, "u": inputs, "dx": derivatives, "time": time}
    given = {stem: {} if data is None else named(data, stem) for stem, data in parts.items()}
    columns = {name: values for part in given.values() for name, values in part.items()}
    for name, values in (pair for part in given.values() for pair in part.items()):
        if values is not columns[name] and not np.array_equal(values, columns[name]):
            raise InputError(f"two different columns are called {name!r}")
    if len(given["time"]) > 1:
        raise InputError("time must be one column")
    form = equation_of(
        states=[*given["x"]],
        outputs=[*given["y"]],
        inputs=[*given["u"]],
        derivatives=[*given["dx"]],
        signs=[signs] if isinstance(signs, str) else [*signs],
        arrays=[arrays] if isinstance(arrays, str) else [*arrays],
        constant=constant,
        known=known or {},
        nonlinear=nonlinear or None,
        input_lags=input_lags,
        output_lags=output_lags,
        dead_time=dead_time,
        array=basis,
        units=size,
    )
    record = Record.of(checked(columns), next(iter(given["time"]), None), dt, ranges or {})
    result = identify_record(form, record, design, device)
    for warning in result.warnings:
        warnings.warn(warning, IdentificationWarning, stacklevel=2)
    return result


def equation_of(
    states: Sequence[str], outputs: Sequence[str], **options: Any
) -> StateEquation | OutputEquation:
    """The one form that these belong to. An option that is `None` or empty was not given."""
    if bool(states) == bool(outputs):
        raise InputError("give --state for a state-space model, or else --output")
    given = {name: value for name, value in options.items() if value not in (None, [], {})}
    other, foreign = ("--output", _OF_OUTPUTS) if states else ("--state", _OF_STATES)
    if stray := [name for name in foreign if name in given]:
        raise InputError(f"{stray[0].replace('_', ' ')} can be given only with {other}")
    if given.get("array") not in (None, "bernstein", "gaussian"):
        raise InputError(f"the basis is bernstein or gaussian, not {given['array']!r}")
    if given.keys() & {"array", "units"} and not given.keys() & {"arrays", "nonlinear"}:
        raise InputError("--basis and --size describe curves, and need --array or --nonlinear")
    if states:
        return StateEquation(states, **given)
    return OutputEquation(given.pop("inputs", []), outputs, **given)
