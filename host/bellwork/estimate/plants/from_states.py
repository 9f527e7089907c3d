"""Setting up the identification of a state-space model."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from bellwork_hdl.bases.conditioning import gain_format
from bellwork_hdl.bases.dense import MAX_TERMS
from bellwork_hdl.bases.state_space import MAX_INPUTS, MAX_STATES, StateSpace
from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError, Option, require_between, require_distinct
from bellwork_hdl.fixed import Flags, Reals
from bellwork_hdl.pipeline.filters import LOW_PASS_SHIFT
from bellwork_hdl.registers import Preset
from bellwork_hdl.rules import Rls, Rule

from ...models.rows import rms
from ...models.scale import Column, Scale
from ...models.state_space import StateSpaceModel
from ...models.terms import ArrayCodes
from ...tables.table import listing
from ..designs import rounded_up
from ..selection import Selector
from .descent import Descent
from .problem import Problem
from .recording import Recording

_BARE_DESIGN, _FILTERED_DESIGN = "state-space-4x2", "state-space-4x2-filtered"
_WORST_CONDITION_UNMIXED = 100
"""Past this, descent is too slow without decorrelation."""
_FAR_FROM_ZERO = 20
"""A column whose mean is this many times its spread would lose its changes without a constant."""
_WORTHWHILE, _WORTH_MORE_UNITS = 0.9, 0.97
"""A choice must cut the residual to this share."""
_ROUNDING = 2e-4
"""A residual that 16 bits cause anyway."""
_TARGET_RMS = 1 / 8
_FOLDS = 8
_ARRAY_SIZES = (2, 4, 6, 8, 12)


@dataclass(frozen=True)
class StateForm:
    """What the user says of the plant. What is `None` is chosen from the data."""

    states: Sequence[str]
    inputs: Sequence[str] = ()
    derivatives: Sequence[str] = ()
    signs: Sequence[str] = ()
    arrays: Sequence[str] = ()
    basis: Literal["bernstein", "gaussian"] | None = None
    size: int | None = None
    constant: bool | None = None
    known: Mapping[tuple[str, str], float] = field(default_factory=dict)
    rule: Rule | None = None

    def __post_init__(self) -> None:
        require_between("the number of states", len(self.states), 1, MAX_STATES)
        require_between("the number of inputs", len(self.inputs), 0, MAX_INPUTS)
        if len(self.derivatives) not in (0, len(self.states)):
            raise InputError(
                t"give {Option('derivatives')} for each of the {len(self.states)} states"
            )
        if self.known and self.rule == Rls():
            raise InputError(
                t"{Option('known')} is for the rule nlms, which can hold single weights"
            )
        for names in (self.signals, self.signs, self.arrays):
            require_distinct(names)
        for name in (*self.signs, *self.arrays, *(signal for _, signal in self.known)):
            if name not in self.signals:
                raise InputError(f"{name!r} is not among the signals {listing(self.signals)}")
        for (state, signal), value in self.known.items():
            if state not in self.states or not np.isfinite(value):
                raise InputError(f"a known entry needs a state and a number: {state!r}, {value}")
            if signal in self.arrays and self.basis == "gaussian":
                raise InputError(f"a Gaussian array of {signal!r} would change its known slope")

    @property
    def signals(self) -> list[str]:
        return [*self.states, *self.inputs]

    def objection(self, design: Design) -> str | None:
        basis = design.basis
        if not isinstance(basis, StateSpace):
            return "is not of the kind state-space"
        extras = basis.constant or basis.signs or basis.arrays
        lacks = {
            f"room for {len(self.states)} states and {len(self.inputs)} inputs": (
                len(self.states) > min(basis.states, design.outputs)
                or len(self.signals) > basis.input_count
            ),
            "constant term": self.constant and not basis.constant,
            f"room for {len(self.signs)} signs": len(self.signs) > basis.signs,
            f"room for {len(self.arrays)} arrays": len(self.arrays) > basis.arrays,
            "arrays of that kind and size": self.arrays
            and (self.basis or basis.array, self.size or basis.units) != (basis.array, basis.units),
            "freezing": self.known and not basis.freezing,
            "conditioning, to switch terms off": basis.conditioning == "none" and extras,
        }
        return next((f"has no {what}" for what, lacking in lacks.items() if lacking), None)

    def design(self) -> Design[StateSpace]:
        """A design with differencing, filtering and decorrelation."""
        states = rounded_up(len(self.states), 2)
        basis = StateSpace(
            states=states,
            inputs=rounded_up(max(len(self.signals) - states, 1), 2),
            differencing=True,
            filtering=True,
            constant=True,
            signs=len(self.signs),
            arrays=len(self.arrays),
            array=self.basis or "bernstein",
            units=self.size or 4,
            conditioning="decorrelate",
            freezing=bool(self.known),
        )
        design = Design(basis, states, weight_headroom=4 if self.known else 2)
        return replace(design.with_rule(self.rule), weight_width=32)

    def pose(
        self, record: Recording, design: Design[StateSpace] | None, tick: Callable[[int], object]
    ) -> Problem:
        """Choose whatever the form leaves open, by least squares."""
        form = self
        if record.dt is None:
            raise InputError(t"a state-space model needs {Option('time')} or {Option('dt')}")
        terms = len(form.signals) + len(form.signs) + len(form.arrays) * (form.size or 4) + 1
        record.require_rows(4 * terms, reach=not form.derivatives)
        record.require_varying(form.signals)
        roomy = design or form.design()

        if form.constant is None:
            form = replace(
                form, constant=roomy.basis.constant and _needs_constant(form, record, roomy)
            )
        record.require_independent(form.signals, centred=bool(form.constant))
        if form.arrays and not (form.size or design):
            room = min(len(record) // 10, MAX_TERMS - terms + 4 * len(form.arrays)) / len(
                form.arrays
            )
            sized = {n: replace(form, size=n) for n in _ARRAY_SIZES if n <= max(room, 2)}
            selector = Selector[int].by(
                lambda n: _score(_held_out_residual(_best(sized[n], record, sized[n].design())))
            )
            form = sized[selector.simplest(sized, -math.log(_WORTH_MORE_UNITS))]

        small = Design.load(_FILTERED_DESIGN)
        if design is None and form.rule in (None, small.rule) and not form.objection(small):
            problem = _best(form, record, small)
            if form.derivatives and not problem.plant.filter and not record.ranges:
                problem = _best(form, record, Design.load(_BARE_DESIGN))
            if Descent(problem).condition_number < _WORST_CONDITION_UNMIXED:
                return problem
        return _with_known(_best(form, record, design or form.design()))


def uncertainty(problem: Problem) -> float:
    """The standard error of [A B] as a share of its size, with every signal at unit RMS."""
    terms, target = problem.filtered
    scales = terms.std(axis=0) / np.linalg.norm(target, axis=0).clip(1e-30)[:, None]
    fits = np.array([problem.least_squares(rows) for rows, _ in _folds(problem)]) * scales
    fits = fits[:, :, problem.plant.terms.linear]
    jackknife = (len(fits) - 1) * fits.var(axis=0).sum()
    return float(np.sqrt(jackknife) / max(np.linalg.norm(fits.mean(axis=0)), 1e-30))


def _needs_constant(form: StateForm, record: Recording, design: Design[StateSpace]) -> bool:
    values = record.matrix(form.signals)
    lacks_zero = any(not a <= 0 <= b for n, (a, b) in record.ranges.items() if n in form.signals)
    far = abs(values.mean(axis=0)) > _FAR_FROM_ZERO * np.ptp(values, axis=0) / 2
    if form.arrays or lacks_zero or far.any():
        return True
    without = _best(replace(form, constant=False), record, design)
    active = np.concatenate([[True], without.active[1:]])
    residual = replace(without, active=active).relative_residual
    return bool(
        np.any(residual + _ROUNDING < _WORTHWHILE * (without.relative_residual + _ROUNDING))
    )


def _best(form: StateForm, record: Recording, design: Design[StateSpace]) -> Problem:
    """With the shortest filter whose residual is within a tenth of the best.

    Even time steps are preferred by the same margin.
    """
    options = [_problem(form, record, design, uneven=False)]
    if record.time and record.dt and not form.derivatives:
        steps = record.steps[~record.breaks[1:]]
        if steps.std() > _ROUNDING * record.dt:
            options.append(_problem(form, record, design, uneven=True))
    # A filter that is long beside the record leaves few independent rows.
    shifts = range(min(LOW_PASS_SHIFT.max + 1, max(1, (len(record) // 30).bit_length())))
    shifts = shifts if design.basis.filtering else range(1)
    selector = Selector[tuple[Problem, int]].by(
        lambda option: _score(option[0].filtered_by(option[1]).relative_residual.mean())
    )
    bests = [selector.best((problem, shift) for shift in shifts) for problem in options]
    problem, _ = selector.simplest(bests, -math.log(_WORTHWHILE))
    _, shift = selector.simplest(((problem, shift) for shift in shifts), -math.log(_WORTHWHILE))
    return problem.filtered_by(shift)


def _score(residual: float) -> float:
    return math.log(residual + _ROUNDING)


def _folds(problem: Problem) -> list[tuple[Reals, Flags]]:
    """For each block, row weights that all but leave it out, and its rows.

    What remains of it still settles a model that has no noise and no other excitation.
    """
    count = len(problem.filtered.terms)
    blocks = np.arange(count) * _FOLDS // count
    return [(np.where(blocks == block, 1e-4, 1), blocks == block) for block in range(_FOLDS)]


def _held_out_residual(problem: Problem) -> float:
    """The median over the blocks, as the one that holds an end of a curve is extrapolated."""
    terms, target = problem.filtered
    errors = [
        np.linalg.norm(target[held] - terms[held] @ problem.least_squares(rest).T, axis=0)
        for rest, held in _folds(problem)
    ]
    shares = errors / np.linalg.norm(target, axis=0).clip(1e-30)
    return float(np.median(shares.mean(axis=1)) * np.sqrt(_FOLDS))


def _problem(
    form: StateForm, record: Recording, design: Design[StateSpace], *, uneven: bool
) -> Problem:
    data, signals = design.formats.data, form.signals
    inputs = [
        Column(
            name, record.scale(name, data, None if form.constant and name not in form.signs else 0)
        )
        for name in signals
    ]
    if design.basis.conditioning == "none":
        inputs = [_levelled(column, record, design) for column in inputs]
    zeros = [int(column.scale.encode(0, data)) for column in inputs]
    outputs, rate_scales = _targets(form, record, design, inputs, uneven=uneven)
    signs = [signals.index(name) for name in form.signs]
    if any(zeros) and design.basis.conditioning == "none":
        raise InputError("the design has no conditioning, so each range must be even about zero")
    known = tuple(
        (signals.index(a), signals.index(b), float(v)) for (a, b), v in form.known.items()
    )
    plant = StateSpaceModel(
        design,
        Preset(),
        tuple(inputs),
        tuple(outputs),
        tuple(form.inputs),
        record.dt,
        record.time,
        not form.derivatives,
        uneven,
        known,
        **record.clock.stamps,
    )
    curves = [(signals.index(name), signals.index(name), 1) for name in form.arrays]
    linear = plant.encode(inputs, record.rows)[record.inside]
    plant = plant.with_arrays(ArrayCodes.spanning(design, linear, curves, 1))
    if design.basis.signs:
        plant = plant.with_codes(sign_source=signs, sign_offset=[zeros[place] for place in signs])
    if plant.conditioned:
        plant = plant.with_codes(offset=[0] * design.basis.constant + zeros)
    if design.basis.differencing and rate_scales:
        plant = plant.with_codes(differenced=len(rate_scales), rate_scale=rate_scales)

    active = plant.terms.mask(bool(form.constant), range(len(signals)), len(signs), len(curves))
    return Problem.of(plant, record, active)


def _levelled(column: Column, record: Recording, design: Design[StateSpace]) -> Column:
    """Where the core cannot bring its signals to one size, their scales do."""
    if column.name in record.ranges:
        return column
    scale, size = column.scale, rms(record.rows[column.name])
    fill = min(0.5, _TARGET_RMS * scale.high / size)
    return Column(column.name, Scale.centred((scale.low, scale.high), design.formats.data, fill))


def _targets(
    form: StateForm,
    record: Recording,
    design: Design[StateSpace],
    inputs: list[Column],
    *,
    uneven: bool,
) -> tuple[list[Column], list[int]]:
    """The columns of the derivatives, and the gains that make them from changes of state."""
    data, gain = design.formats.data, gain_format(design)
    if form.derivatives:
        return [
            Column(name, record.scale(name, data, 0, target=True)) for name in form.derivatives
        ], []
    assert record.dt
    follows = record.follows(1)[1:]
    steps = record.steps[follows] / record.dt if uneven else 1
    outputs, gains = [], []
    for state in inputs[: len(form.states)]:
        changes = np.diff(data.decode(state.scale.exact(record.rows[state.name])))[follows] / steps
        gains.append(max(1, int(gain.encode(0.5 / max(abs(changes).max(), data.lsb)))))
        reach = state.scale.per_code / data.lsb / (gains[-1] * gain.lsb) / record.dt / 2
        outputs.append(Column(f"d({state.name})/dt", Scale.centred((-reach, reach), data)))
    return outputs, gains


def _with_known(problem: Problem) -> Problem:
    """The core's weights are not quite [A B], so what to freeze them at is found by iteration."""
    plant = problem.plant
    assert isinstance(plant, StateSpaceModel)
    if not plant.known:
        return problem
    states, signals, values = map(np.array, zip(*plant.known, strict=True))
    entries = states, plant.terms.linear.start + signals
    per_weight = plant.data_units(plant.outputs)[states] / plant.data_units(plant.inputs)[signals]
    known = problem.known.copy()
    known[entries] = values / per_weight
    for _ in range(8):
        problem = replace(problem, known=known.copy())
        got = plant.matrices(problem.least_squares())[states, signals]
        known[entries] += (values - got) / per_weight
    if not problem.groups:
        raise InputError("every entry is known, so there is nothing to learn")
    return problem
