"""From a record to a model learned on the device, and how far it can be trusted."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bellwork_hdl.fixed import Reals

from ..driver import Device
from ..models.rows import part, pieces, rms
from ..prediction import WARMUP
from ..progress import progress_bar
from . import from_outputs, from_states
from .designs import DesignSource, imposed_design
from .from_outputs import OutputEquation
from .from_states import StateEquation
from .input_output import InputOutputModel
from .plant import Plant
from .problem import Problem
from .record import Record
from .state_space import StateSpaceModel
from .training import History, Training

HELD_OUT = 0.2
_CLEAN_STEP, _NOISY_STEP = 0.5, 0.2
"""For tracking. States count as clean if they needed no filter."""
_TRACKING_ENERGY = 1.5
"""High enough that learning goes on apace in the quieter stretches."""
_VAGUE = 0.1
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
    held_out: on the rows from `held_out_from` on, of the same structure learned without them.
    least_squares: that structure solved directly from the unrounded data, to compare.
    free_run: [row, output], and NaN in the rows out of range.
    uncertainty: of a state-space model, the standard error of [A B] as a share of its size.
    """

    model: Plant
    device: str
    record: Record
    errors: Errors
    held_out: Errors
    held_out_from: int
    least_squares: Plant
    least_squares_errors: Errors
    free_run: Reals
    history: History
    filter_rows: int
    uncertainty: float | None
    warnings: list[str]

    @property
    def rmse(self) -> float:
        return self.errors.rmse

    def facts(self) -> dict[str, Any]:
        return {
            "device": self.device,
            "rows": len(self.record),
            **_described(self.model, self.errors),
            "held_out": {"from_row": self.record.first_row + self.held_out_from}
            | vars(self.held_out),
            "least_squares": _described(self.least_squares, self.least_squares_errors),
            "uncertainty": self.uncertainty,
            "filter_rows": self.filter_rows,
            "passes": self.history.passes,
            "step": self.model.step,
            **self.history.saturation.facts(),
            "warnings": self.warnings,
        }


def identify_record(
    form: StateEquation | OutputEquation,
    record: Record,
    design: DesignSource = None,
    device: str | Device = "virtual",
    *,
    progress: bool = False,
) -> Identified:
    imposed = imposed_design(design, device, form.objection)
    if isinstance(form, StateEquation):
        problem = from_states.pose(form, record, imposed)
    else:
        with progress_bar("choosing", unit="structures", show=progress) as bar:
            problem = from_outputs.pose(form, record, imposed, bar.update)

    training, rows = Training(problem), len(record)
    split = int(np.quantile(np.flatnonzero(problem.equations.usable), 1 - HELD_OUT))
    cost = training.cost(split) + training.cost(rows)
    with problem.plant.on(device) as opened, progress_bar("learning", cost, show=progress) as bar:
        early, history = (training.run(opened, count, bar.update) for count in (split, rows))

    solution = problem.least_squares()
    learned = [history.weights[-1], early.weights[-1], solution]
    blank = _for_use(problem, np.vstack(learned))
    model, blind, direct = map(blank.with_weights, learned)
    errors, run = _assess(model, record, 0)
    state_space = isinstance(form, StateEquation)
    result = Identified(
        model=model,
        device=opened.name,
        record=record,
        errors=errors,
        held_out=_assess(blind, record, split)[0],
        held_out_from=split,
        least_squares=direct,
        least_squares_errors=_assess(direct, record, 0)[0],
        free_run=run,
        history=history,
        filter_rows=1 << problem.plant.filter,
        uncertainty=from_states.uncertainty(problem) if state_space else None,
        warnings=[],
    )
    return replace(result, warnings=[*record.warnings, *_doubts(result, problem, solution)])


def _for_use(problem: Problem, weights: Reals) -> Plant:
    """The conditioning that the saved model goes on with, in which all of `weights` fit."""
    step = _NOISY_STEP if problem.plant.filter else _CLEAN_STEP
    if isinstance(problem.plant, InputOutputModel):
        # A core must predict the output itself, and not the filtered one that it learned from.
        problem, step = problem.filtered_by(0), _NOISY_STEP
    plant = problem.conditioned(~np.isnan(problem.known), weights, _TRACKING_ENERGY)
    return plant.with_step(step)


def _assess(model: Plant, record: Record, start: int) -> tuple[Errors, Reals]:
    """The errors from row `start` on, with each run warmed up as `predict` would, and the run."""
    measured = np.column_stack([record.rows[name] for name in model.predicts])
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


def _described(model: Plant, errors: Errors) -> dict[str, Any]:
    numerators, denominator = model.transfer_function()
    return {
        "rmse": errors.rmse,
        **vars(errors),
        **model.facts(),
        "poles": np.column_stack([model.poles.real, model.poles.imag]),
        "stable": model.stable,
        "transfer_function": {"numerators": numerators, "denominator": denominator},
    }


def _doubts(result: Identified, problem: Problem, solution: Reals) -> list[str]:
    model, doubts = result.model, result.history.saturation.warnings()
    if (result.uncertainty or 0) > _VAGUE:
        doubts.append(
            f"[A B] is poorly determined by this record, to within {result.uncertainty:.0%}"
        )
    if isinstance(model, StateSpaceModel):
        sizes = problem.sides[0].std(axis=0) / np.linalg.norm(problem.sides[1], axis=0)[:, None]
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
