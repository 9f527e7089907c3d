"""Setting up the identification of an input-output model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import scipy

from bellwork_hdl.bases.arx import MAX_SIGNALS, Arx
from bellwork_hdl.bases.dense import MAX_DEAD_TIME, MAX_TERMS
from bellwork_hdl.bases.fir import Fir
from bellwork_hdl.bases.regression import MAX_ARRAYS, MAX_UNITS
from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError, Option, require_between, require_distinct
from bellwork_hdl.fixed import Flags, Reals
from bellwork_hdl.pipeline.filters import LOW_PASS_SHIFT
from bellwork_hdl.registers import Preset
from bellwork_hdl.rules import Rule
from bellwork_hdl.specification import MAX_OUTPUTS

from ...models.input_output import InputOutputModel
from ...models.rows import matrix
from ...models.scale import Column
from ...models.terms import ArrayCodes
from ..designs import rounded_up
from .drift import without_drift
from .feedback import driven_by_noise, under_feedback
from .problem import Problem
from .recording import Recording, condition_number, undetermined
from .search import StructureSearch, curve_margin, late_response, likely_dead_times
from .structure import Space, Structure, own_terms

_FEWEST_ROWS = 30
_MOST_TAPS, _USUAL_DEAD_TIME = 16, 255
"""The search goes no further, unless the user or a plain late response calls for more."""
_MOSTLY = 0.5
"""Of the variance."""
_ONE_TONE = 300
"""Three samples of one sine depend on each other: their condition number is past this."""


@dataclass(frozen=True)
class OutputForm:
    """What the user says of the plant. What is `None` is chosen from the data."""

    inputs: Sequence[str]
    outputs: Sequence[str]
    nonlinear: bool = False
    basis: Literal["bernstein", "gaussian"] | None = None
    size: int | None = None
    input_lags: int | None = None
    output_lags: int | None = None
    dead_time: int | None = None
    rule: Rule | None = None

    def __post_init__(self) -> None:
        require_between("the number of outputs", len(self.outputs), 1, MAX_OUTPUTS)
        require_between(
            "the number of inputs", len(self.inputs), 0, MAX_SIGNALS - len(self.outputs)
        )
        require_distinct(self.signals)
        if not self.inputs and (self.input_lags or self.dead_time or self.output_lags == 0):
            raise InputError(t"with no {Option('inputs')}, a model has only lags of its outputs")
        limits = {
            "input lags": (self.input_lags, 1, MAX_TERMS),
            "output lags": (self.output_lags, 0, MAX_TERMS),
            "the dead time": (self.dead_time, 0, MAX_DEAD_TIME),
            "size": (self.size, 1, MAX_UNITS),
        }
        for name, (value, low, high) in limits.items():
            require_between(name, low if value is None else value, low, high)

    @property
    def signals(self) -> list[str]:
        return [*self.inputs, *self.outputs]

    def objection(self, design: Design) -> str | None:
        basis = design.basis
        if not isinstance(basis, Arx | Fir):
            return "is of neither the kind arx nor fir"
        arx = basis if isinstance(basis, Arx) else None
        lacks = {
            f"room for {len(self.inputs)} inputs and {len(self.outputs)} outputs": (
                len(self.outputs) > design.outputs
                or len(self.signals if arx else self.inputs) > basis.input_count
            ),
            "constant term and conditioning": arx
            and (not arx.constant or arx.conditioning == "none"),
            "past outputs": (self.output_lags or not self.inputs) and not arx,
            "arrays": self.nonlinear and not (arx and arx.arrays),
            "arrays of that kind and size": arx
            and (self.basis or arx.array, self.size or arx.units) != (arx.array, arx.units),
            "room for those lags": max(self.input_lags or 0, self.output_lags or 0) > basis.taps,
            "room for that dead time": (self.dead_time or 0) > basis.dead_time,
        }
        return next((f"has no {what}" for what, lacking in lacks.items() if lacking), None)

    def design(self, structure: Structure) -> Design[Arx | Fir]:
        """The smallest ARX design that has room for `structure`."""
        signals, curves = len(self.signals), len(structure.curves)
        taps = max(structure.input_lags, structure.output_lags)
        if signals * rounded_up(taps, 4) + curves * structure.units < MAX_TERMS:
            taps = rounded_up(taps, 4)
        basis = Arx(
            signals=signals,
            taps=taps,
            dead_time=(1 << max([15, *structure.dead_times]).bit_length()) - 1,
            constant=True,
            arrays=curves,
            array=self.basis or "bernstein",
            units=structure.units,
            filtering=True,
            conditioning="decorrelate",
        )
        design = Design(basis, len(self.outputs), weight_headroom=3)
        return replace(design.with_rule(self.rule), weight_width=32)

    def pose(
        self,
        record: Recording,
        design: Design[Arx | Fir] | None,
        tick: Callable[[int], object],
    ) -> Problem:
        """Choose whatever the form leaves open. `tick` counts the structures tried."""
        record = record.resampled(self.inputs)
        record.require_rows(_FEWEST_ROWS, reach=4 + (self.dead_time or 0))
        record.require_varying(self.signals)
        record.require_independent(self.signals, centred=True)
        for name in self.inputs:
            _require_excitation(name, record.matrix([name])[:, 0])

        plain = Structure(1, 1, (0,) * len(self.inputs))
        blank = _plant(self, record, design or self.design(plain), plain)
        (x, y), space = blank.ports(record.rows), _space(self, record, design)
        dead_times, space = _dead_times(self, record, x, y, space)
        if (steady := without_drift(record, self.inputs, self.outputs, dead_times)) is not record:
            return self.pose(steady, design, tick)
        usable = _searched(record, self, space.taps + space.dead_time)
        if structure := under_feedback(record, self.inputs, self.outputs, space):
            record = record.with_warning(
                "the loop was closed, so the lags were chosen by the error one row ahead"
            )
        else:
            search = StructureSearch(space, blank.design.formats.data, x, y, usable)
            structure = search.best(dead_times, tick)
            is_noise = not self.inputs and search.unexplained(structure) > _MOSTLY
            if is_noise and (by_noise := driven_by_noise(record, self.outputs, space)):
                structure = by_noise
                record = record.with_warning(
                    "only noise drives it, so the lags were chosen by the error one row ahead"
                )

        plant = _plant(self, record, design or self.design(structure), structure)
        design, taps = plant.design, len(plant.taps) // plant.design.basis.input_count
        curves = [(a * taps + j, b * taps + k, sign) for (a, j), (b, k), sign in structure.curves]
        linear = plant.linear_terms(x, y)[0][usable]
        in_use = [signal * taps + k for signal, k in structure.taps(space.signals)]
        active = plant.terms.mask(True, in_use, 0, len(curves))
        plant = plant.with_arrays(
            ArrayCodes.spanning(design, linear, curves, curve_margin(structure))
        )
        if plant.conditioned:
            plant = plant.with_codes(scale=active)
        problem = Problem.of(plant, record, active)
        if structure.coupled:
            return problem
        own = own_terms(plant.terms, plant.taps, len(self.inputs), len(self.outputs))
        return replace(problem, uses=own)


def _dead_times(
    form: OutputForm, record: Recording, x: Reals, y: Reals, space: Space
) -> tuple[list[int], Space]:
    """A guess for each input, and the space with room for little more."""
    inputs = len(form.inputs)
    if not inputs:
        return [], replace(space, dead_time=0)
    if form.dead_time is not None:
        return [form.dead_time] * inputs, space
    # A long search leaves few rows to judge by, so it is made only if a short one fails.
    usual = min(space.dead_time, _USUAL_DEAD_TIME)
    limits = [min(usual, record.longest_run // 5), usual]
    if late := late_response(x[:, :inputs], y, limits[0], space.dead_time):
        limits = [min(late + 8, space.dead_time)]
    for longest in limits:
        dead_times = likely_dead_times(x, y, inputs, longest, _searched(record, form, longest + 4))
        if max(dead_times) < longest - 1:
            break
    return dead_times, replace(space, dead_time=min(longest, max(dead_times) + 4))


def _searched(record: Recording, form: OutputForm, reach: int) -> Flags:
    """The rows that every structure is judged on: those with `reach` rows before them.

    A step test may be over by then. It is taken to start from rest, and is judged from its step.
    """
    record.require_rows(10, reach)
    usable, first = record.follows(reach), record.runs[0]
    moves = np.diff(matrix(record.rows, form.inputs).T, prepend=np.nan) ** 2
    moves = np.where(record.follows(1), moves, 0)
    if np.any(moves[:, usable].sum(axis=1) < 0.6 * moves.sum(axis=1)):
        usable[first][max(1, np.argmax(moves[:, first].any(axis=0)) - 1) :] = True
    return usable


def _require_excitation(name: str, values: np.ndarray) -> None:
    centred = (values - values.mean()) / np.ptp(values)
    autocorrelation = scipy.signal.correlate(centred, centred)[len(values) - 1 :][
        : len(values) // 4
    ]
    apart = int(np.argmax(np.append(autocorrelation, 0) < autocorrelation[0] / 2))
    three = np.column_stack([centred[n * apart :][: len(values) - 2 * apart] for n in range(3)])
    if condition_number(three, centred=True)[0] > _ONE_TONE and np.ptp(three, axis=0).all():
        raise undetermined(
            f"the input {name!r} is no richer than one sine or a ramp, and shows the plant at one "
            "frequency. Drive it with steps, noise or a sweep"
        )


def _space(form: OutputForm, record: Recording, design: Design[Arx | Fir] | None) -> Space:
    longest = record.longest_run
    given = {"input_lags": form.input_lags, "output_lags": form.output_lags}
    fixed: dict[str, object] = {name: lags for name, lags in given.items() if lags is not None}
    if form.dead_time is not None:
        fixed["dead_times"] = (form.dead_time,) * len(form.inputs)
    space = Space(
        inputs=len(form.inputs),
        signals=len(form.signals),
        taps=max(2, min(_MOST_TAPS, longest // 10), form.input_lags or 0, form.output_lags or 0),
        terms=int(record.inside.sum()) // 6,
        dead_time=min(MAX_DEAD_TIME, longest * 2 // 5)
        if form.dead_time is None
        else form.dead_time,
        filters=LOW_PASS_SHIFT.max + 1,
        arrays=MAX_ARRAYS * form.nonlinear,
        units=[form.size] if form.size else (4, 6, 8) if form.basis == "gaussian" else (2, 4, 6),
        array=form.basis or "bernstein",
        fixed=fixed,
    )
    if design is None:
        return space
    basis = design.basis
    space = replace(space, dead_time=min(space.dead_time, basis.dead_time))
    if isinstance(basis, Fir):
        taps = max(min(basis.taps, longest // 6), form.input_lags or 0)
        return replace(space, signals=space.inputs, taps=taps, filters=1)
    return replace(
        space,
        taps=min(space.taps, basis.taps),
        filters=space.filters if basis.filtering else 1,
        arrays=min(space.arrays, basis.arrays),
        units=[basis.units],
        array=basis.array,
    )


def _plant(
    form: OutputForm, record: Recording, design: Design[Arx | Fir], structure: Structure
) -> InputOutputModel:
    def column(name: str) -> Column:
        # A delay line alone has no constant term, so the scaling takes out the means.
        if design.basis.constant:
            return Column(name, record.scale(name, design.formats.data))
        mean = float(record.matrix([name]).mean())
        return Column(name, record.scale(name, design.formats.data, mean, target=True))

    inputs, outputs = [*map(column, form.inputs)], [*map(column, form.outputs)]
    if design.basis.feeds_back:
        inputs += [Column(f"{output.name}[t-1]", output.scale) for output in outputs]
    columns = tuple(inputs), tuple(outputs), tuple(form.inputs)
    plant = InputOutputModel(
        design, Preset(), *columns, record.dt, record.time, **record.clock.stamps
    )
    if design.basis.dead_time:
        plant = plant.with_codes(dead_time=structure.dead_times)
    if isinstance(design.basis, Fir):
        plant = plant.with_codes(order=structure.input_lags - 1)
    return plant.with_filter(structure.filter)
