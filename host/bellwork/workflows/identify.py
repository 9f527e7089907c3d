"""From a record to a plant learned on the device, and how far it can be trusted."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from bellwork_hdl.errors import InputError, Option, require_between
from bellwork_hdl.fixed import Reals
from bellwork_hdl.rules import rule_named

from ..driver import Device
from ..errors import IdentificationWarning
from ..estimate.designs import imposed_design
from ..estimate.plants.descent import Convergence, Descent
from ..estimate.plants.from_outputs import OutputForm
from ..estimate.plants.from_states import StateForm, uncertainty
from ..estimate.plants.problem import Problem
from ..estimate.plants.recording import MAX_ROWS, Clock, Recording
from ..estimate.plants.tracking import conditioned_for_tracking, in_service, with_guards
from ..estimate.screening import screen_plant
from ..models import Data, DesignSource, LeftOut, Plant, Range, StateSpaceModel
from ..models.rows import checked, matrix, named, part, pieces, rms, row_count
from ..models.timing import seconds_in
from ..progress import progress_bar
from .predict import WARMUP

_OF_STATES = ("derivatives", "signs", "arrays", "constant", "known")
_OF_OUTPUTS = ("nonlinear", "input_lags", "output_lags", "dead_time")

HELD_OUT = 0.2
_MOST_UNCERTAINTY = 0.1
_UNCONVERGED = 0.02


@dataclass(frozen=True)
class Errors:
    """RMS errors by output, in the user's units."""

    one_step: dict[str, float]
    free_run: dict[str, float]

    @property
    def rmse(self) -> float:
        """Of the free run, with all outputs taken together."""
        return float(rms(list(self.free_run.values())))


@dataclass(frozen=True)
class Identified:
    """`model` was learned on the device from every row.

    errors: its own, on those rows.
    held_out: on the rows from `held_out_from` on, of a model that was chosen and solved on the host
        without them. None if the other rows cannot determine one.
    least_squares: that structure solved directly from the unrounded data, to compare.
    free_run: [row, output], and NaN in the rows out of range.
    uncertainty: of a state-space model, the standard error of [A B] as a share of its size.
    """

    model: Plant
    device: str
    record: Recording
    errors: Errors
    held_out: Errors | None
    held_out_from: int
    least_squares: Plant
    least_squares_errors: Errors
    free_run: Reals
    convergence: Convergence
    filter_rows: int
    uncertainty: float | None
    warnings: list[str]

    @property
    def left_out(self) -> LeftOut:
        return self.record.left_out

    @property
    def rmse(self) -> float:
        return self.errors.rmse


def identify(
    *,
    states: Data | None = None,
    outputs: Data | None = None,
    inputs: Data | None = None,
    derivatives: Data | None = None,
    time: Data | None = None,
    dt: float | None = None,
    time_unit: float | None = None,
    starts: Sequence[int] = (),
    keep_all: bool = False,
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
    rule: str | None = None,
    ranges: Mapping[str, Range] | None = None,
    design: DesignSource | None = None,
    device: str | Device = "virtual",
    first_row: int = 0,
    progress: bool = False,
) -> Identified:
    """Learn a plant from its `states` or from its `outputs`, as `bellwork identify` does.

    Columns that come without names are called x, y and u, or x1, x2, ... if there are several.
    `signs`, `arrays`, `ranges` and `known`, as in {("x1", "x2"): 1.0}, refer to those names.

    time_unit: in seconds. Left out, it is the one in the column's name, or else 1.
    starts: the first row of each further experiment. Time that goes back starts one too.
    keep_all: leaves no row out for being wild or stuck. One with a NaN always is.
    """
    parts = {"x": states, "y": outputs, "u": inputs, "dx": derivatives, "time": time}
    columns, given = _named_columns(parts)
    form = _form_of(
        states=given["x"],
        outputs=given["y"],
        inputs=given["u"],
        derivatives=given["dx"],
        signs=[signs] if isinstance(signs, str) else [*signs],
        arrays=[arrays] if isinstance(arrays, str) else [*arrays],
        constant=constant,
        known=known or {},
        nonlinear=nonlinear or None,
        input_lags=input_lags,
        output_lags=output_lags,
        dead_time=dead_time,
        basis=basis,
        size=size,
        rule=rule_named(rule),
    )
    rows, stamps = checked(columns, may_be_empty=True), next(iter(given["time"]), None)
    require_between(
        "the number of rows", row_count(rows), 2, MAX_ROWS, t"choose some {Option('rows')}"
    )
    if stray := (ranges or {}).keys() - (rows.keys() - {stamps}):
        raise InputError(f"a range is given for {min(stray)!r}, which is not a signal")
    clock = Clock(stamps, dt)
    clock.check()
    if stamps:
        unit = time_unit or seconds_in(stamps, stamps=rows[stamps])
        clock = clock._replace(unit=unit)
    measured = [*dict.fromkeys([*given["x"], *given["y"], *given["dx"]])]
    screened = screen_plant(
        rows, given["u"], measured, ranges, keep_all=keep_all, first_row=first_row
    )
    record = Recording.of(screened, clock, starts, ranges or {}, first_row)
    result = _identified(form, record, design, device, progress)
    for warning in result.warnings:
        warnings.warn(warning, IdentificationWarning, stacklevel=2)
    return result


def _named_columns(parts: Mapping[str, Data | None]) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """Every column by name, and the names in each part. A part's key names those without one."""
    given = {stem: {} if data is None else named(data, stem) for stem, data in parts.items()}
    columns = {name: values for role in given.values() for name, values in role.items()}
    for name, values in (pair for role in given.values() for pair in role.items()):
        if values is not columns[name] and not np.array_equal(values, columns[name]):
            raise InputError(f"two different columns are called {name!r}")
    if len(given["time"]) > 1:
        raise InputError("time must be one column")
    return columns, {stem: [*role] for stem, role in given.items()}


def _form_of(
    states: Sequence[str], outputs: Sequence[str], **options: Any
) -> StateForm | OutputForm:
    """The form that these options belong to. An option that is `None` or empty was not given."""
    if bool(states) == bool(outputs):
        raise InputError(
            t"give {Option('states')} for a state-space model, or else {Option('outputs')}"
        )
    given = {name: value for name, value in options.items() if value not in (None, [], {})}
    other, foreign = ("outputs", _OF_OUTPUTS) if states else ("states", _OF_STATES)
    if stray := [name for name in foreign if name in given]:
        raise InputError(t"{Option(stray[0])} can be given only with {Option(other)}")
    if given.get("basis") not in (None, "bernstein", "gaussian"):
        raise InputError(f"the basis is bernstein or gaussian, not {given['basis']!r}")
    if given.keys() & {"basis", "size"} and not given.keys() & {"arrays", "nonlinear"}:
        raise InputError(
            t"{Option('basis')} and {Option('size')} describe curves, and need "
            t"{Option('arrays')} or {Option('nonlinear')}"
        )
    if states:
        return StateForm(states, **given)
    return OutputForm(given.pop("inputs", []), outputs, **given)


def _identified(
    form: StateForm | OutputForm,
    record: Recording,
    design: DesignSource | None,
    device: str | Device,
    progress: bool,
) -> Identified:
    imposed = imposed_design(form, design, device, form.rule)
    with progress_bar("choosing", unit="structures", show=progress) as bar:
        problem = form.pose(record, imposed, bar.update)
        record = problem.record
        split = int(np.quantile(np.flatnonzero(problem.equations.usable), 1 - HELD_OUT))
        try:
            early = form.pose(record.first(split), imposed, bar.update)
            solution = early.least_squares()
            unseen = conditioned_for_tracking(early, solution).with_weights(solution)
            held_out = _assess(unseen, record, split)[0]
        except InputError:
            held_out = None

    descent = Descent(problem)
    cost = sum(run.sample_count for run in descent.runs)
    with problem.plant.on(device) as opened, progress_bar("learning", cost, show=progress) as bar:
        convergence = descent.learn(opened, bar.update)

    bad = record.left_out.count if record.ranges else int(np.sum(~record.inside))
    outside = max(convergence.saturation.out_of_range - bad, 0)
    convergence = replace(
        convergence, saturation=replace(convergence.saturation, out_of_range=outside)
    )
    solution = problem.least_squares()
    learned = [convergence.weights[-1], solution]
    blank = conditioned_for_tracking(problem, np.vstack(learned))
    model, direct = map(blank.with_weights, learned)
    model = in_service(model, problem)
    errors, run = _assess(model, record, 0)
    model = with_guards(model, problem, errors.free_run, errors.one_step)
    result = Identified(
        model=model,
        device=opened.name,
        record=record,
        errors=errors,
        held_out=held_out,
        held_out_from=split,
        least_squares=direct,
        least_squares_errors=_assess(direct, record, 0)[0],
        free_run=run,
        convergence=convergence,
        filter_rows=1 << problem.plant.filter,
        uncertainty=uncertainty(problem) if model.continuous else None,
        warnings=[],
    )
    return replace(
        result,
        warnings=[
            *record.left_out.notes(),
            *record.warnings,
            *_warnings(result, problem, solution),
        ],
    )


def _assess(model: Plant, record: Recording, start: int) -> tuple[Errors, Reals]:
    """The errors from row `start` on, with each run warmed up as `predict` would, and the run."""
    measured = matrix(record.rows, model.predicts)
    one_step, free_run = np.full((2, *measured.shape), np.nan)
    scored = np.zeros(len(record), bool)
    for run in record.runs:
        rows, length = part(record.rows, run), run.stop - run.start
        warmup = max(start - run.start, min(WARMUP, length // 4), model.reach, 1)
        if warmup < length:
            simulate = model.simulator(warmup)
            parts = [part(rows, slice(warmup)), *pieces(part(rows, slice(warmup, None)))]
            free_run[run] = np.vstack([simulate(piece)[0] for piece in parts])
            one_step[run] = model.one_step(rows)
            scored[run][warmup:] = True
    by_output = (rms((values - measured)[scored], 0).tolist() for values in (one_step, free_run))
    return Errors(*(dict(zip(model.predicts, e, strict=True)) for e in by_output)), free_run


def _warnings(result: Identified, problem: Problem, solution: Reals) -> list[str]:
    model, doubts = result.model, result.convergence.saturation.warnings()
    if (result.uncertainty or 0) > _MOST_UNCERTAINTY:
        doubts.append(
            f"[A B] is poorly determined by this record, to within {result.uncertainty:.0%}"
        )
    if isinstance(model, StateSpaceModel):
        sizes = (
            problem.filtered.terms.std(axis=0)
            / np.linalg.norm(problem.filtered.target, axis=0)[:, None]
        )
        gap, size = (np.linalg.norm(w * sizes) for w in (model.weights - solution, solution))
        if gap > _UNCONVERGED * size:
            doubts.append(f"the learned weights are {gap / size:.0%} from those of least squares")
        if model.from_states and abs(model.poles).max() * model.period > 2.5:
            doubts.append("the plant moves too fast for these rows: its fastest pole is a guess")
    elif result.rmse > 1.25 * result.least_squares_errors.rmse + 8 * _coarsest_code(model):
        doubts.append("the learned model runs free markedly worse than that of least squares")
    if not model.stable:
        doubts.append("the model's linear part is not stable, so a free run may drift or diverge")
    spreads = result.record.matrix(model.predicts).std(axis=0)
    for (name, error), spread in zip(result.errors.free_run.items(), spreads, strict=True):
        if error > 0.9 * spread:
            doubts.append(f"the free run of {name!r} is little or no better than its mean")
    return doubts


def _coarsest_code(model: Plant) -> float:
    return max(column.scale.per_code for column in model.outputs)
