"""Choosing a structure by its free run on held-out rows, which one-step errors cannot tell."""

from collections.abc import Callable, Sequence
from itertools import chain, product

import numpy as np
import scipy

from bellwork_hdl.bases.arx import Arx
from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError
from bellwork_hdl.fixed import Codes, Flags, Format, Reals

from ...models.input_output import run_free, tapped
from ...models.terms import ArrayCodes, SignCodes, Terms, low_pass, stretches
from ..least_squares import LeastSquares, normal_equations
from ..selection import Selector
from .structure import Curve, Space, Structure, own_terms

_FOLDS = 5
_MOST_FITTED, _MOST_RUN = 6000, 1500
"""Rows of each fold."""
_HELD_OUT_WEIGHT = 1e-3
"""A fold keeps this weight in its own fit, which settles what no other fold does."""
_LATE = 1.5
_LONGEST_LEAD = 1024
"""A fold's run starts up to this many rows before its end, so that slow errors can show."""
_LEAST_COST_OF_A_TERM, _ROWS_A_TERM = 0.002, 3
"""In the log of the error. Among so many structures, a large one is likelier to be lucky."""
_COST_OF_A_FILTER = 0.0008
"""For each doubling. It settles a tie, since a model tracks more slowly through a long one."""
_FOR_CURVES, _FOR_COUPLING = 1, 4
"""Over the root of the rows: what each must take off the log of the error.

Coupling needs more, since outputs often move together, and more lags can stand in for it.
"""
_WIDEST_BEAM, _BEAM_ROWS = 4, 1500
"""The beam is wider for shorter runs, which are cheaper, and whose errors are more erratic."""


def curve_margin(structure: Structure) -> float:
    """A cubic may be carried some way past the data. Anything wilder goes on as a line."""
    return 1.5 if structure.units <= 2 else 1.1


def likely_dead_times(x: Reals, y: Reals, inputs: int, longest: int, usable: Flags) -> list[int]:
    """For each input, the lag from which a few of its values best explain the outputs."""
    rows = _most_varying(np.flatnonzero(usable), y, 4 * _MOST_FITTED)
    width = 3
    past = np.array([(s, k) for s in range(inputs, x.shape[1]) for k in range(4)], int)
    known = np.c_[np.ones(len(rows)), tapped(x, past.reshape(-1, 2), rows)]

    def residuals(values: Reals) -> Reals:
        return values - known @ LeastSquares.of(known, values).solve()

    unexplained = residuals(y[rows])
    unexplained /= np.linalg.norm(unexplained, axis=0).clip(1e-12)
    delays = []
    for signal in range(inputs):
        lagged = tapped(x, np.array([(signal, k) for k in range(longest + width)]), rows)
        gram, moments = normal_equations(residuals(lagged), unexplained)
        explained = [
            np.sum(
                moments[window] * LeastSquares(gram[window, window], moments[window]).solve(1e-9)
            )
            for window in (slice(delay, delay + width) for delay in range(longest + 1))
        ]
        delays.append(int(np.argmax(explained)))
    return delays


def late_response(u: Reals, y: Reals, usual: int, longest: int) -> int | None:
    """The latest lag past `usual` at which changes of an input show far more than before it."""
    late = []
    for moves, changes in product(np.diff(u, axis=0).T, np.diff(y, axis=0).T):
        echo = scipy.signal.correlate(changes, moves)[len(moves) - 1 :][: longest + 1]
        # Neighbouring lags are summed, since a slow plant answers over many.
        echo = abs(scipy.ndimage.uniform_filter1d(echo, 5))
        if len(echo) > usual + 1 and echo[usual + 1 :].max() > _LATE * echo[: usual + 1].max():
            late.append(int(echo.argmax()))
    return max(late, default=None)


class StructureSearch:
    """`x` and `y` are a core's inputs and targets in data units, for every row of the record."""

    def __init__(self, space: Space, data: Format, x: Reals, y: Reals, usable: Flags) -> None:
        self._space, self._data, self._x, self._y = space, data, x, y
        rows = np.flatnonzero(usable)
        folds = np.array_split(rows, _FOLDS)
        self._fitted = [_most_varying(fold, y, _MOST_FITTED) for fold in folds]
        unbroken = [max(np.split(f, np.flatnonzero(np.diff(f) > 1) + 1), key=len) for f in folds]
        length = min(_MOST_RUN, *map(len, unbroken))
        self._scored = np.array([_most_varying(some, y, length) for some in unbroken])
        firsts, begins = self._scored[:, 0], np.array([run.start for run in stretches(usable)])
        earliest = begins[np.searchsorted(begins, firsts, "right") - 1]
        self._starts = np.maximum(earliest, firsts - max(_LONGEST_LEAD - length, 0))
        self._beam = int(np.clip(_BEAM_ROWS // length, 1, _WIDEST_BEAM))
        self._cost = max(_LEAST_COST_OF_A_TERM, _ROWS_A_TERM / len(rows))
        self._doubt = len(rows) ** -0.5
        # If one fold holds nearly all that happens, as in a step test, none can be held out.
        activity = np.array([y[fold].var(axis=0) for fold in folds])
        self._own_weight = 1 if np.any(activity > 0.8 * activity.sum(axis=0)) else _HELD_OUT_WEIGHT
        self._spread = y[usable].std(axis=0)

    def best(self, dead_times: Sequence[int], tick: Callable[[int], object]) -> Structure:
        """A free run's error has many local minima, so the search follows the few best at once."""
        space = self._space

        def scores(structures: list[Structure]) -> list[float]:
            found: dict[Structure, float] = {}
            for units in {s.units for s in structures}:
                alike = [s for s in structures if s.units == units]
                found |= zip(alike, self._score(alike).tolist(), strict=True)
            tick(len(structures))
            return [found[structure] for structure in structures]

        def linear(*, coupled: bool) -> Structure:
            if not (starts := space.allowed(space.linear_starts(dead_times, coupled=coupled))):
                raise InputError("the record is too short, or the design too small, for those lags")
            return selector.search(starts, lambda s: space.allowed(space.neighbours(s)), self._beam)

        selector = Selector(scores)
        best = linear(coupled=False)
        if self._y.shape[1] > 1:
            best = selector.simplest([best, linear(coupled=True)], _FOR_COUPLING * self._doubt)
        if not space.arrays:
            return best
        curved = selector.search(
            space.allowed(
                chain([best], space.nonlinear_starts(best), space.curve_neighbours(best))
            ),
            lambda s: space.allowed(chain(space.neighbours(s), space.curve_neighbours(s))),
            self._beam,
        )
        return (
            selector.simplest([best, curved], _FOR_CURVES * self._doubt) if curved.curves else best
        )

    def unexplained(self, structure: Structure) -> float:
        """The least share of an output's variance that its free run misses."""
        squares, _ = self._free_runs([structure])
        return float(np.min(squares.mean(axis=(1, 2)) / self._spread**2))

    def _score(self, structures: list[Structure]) -> Reals:
        """The mean log of each one's errors on the folds, which no one fold can sway."""
        squares, terms = self._free_runs(structures)
        costs = self._cost * terms + _COST_OF_A_FILTER * np.array([s.filter for s in structures])
        return np.log(squares).mean(axis=(0, 2)) / 2 + costs

    def _free_runs(self, structures: list[Structure]) -> tuple[Reals, Reals]:
        """Mean squared errors [output, structure, fold], and each one's terms for an output.

        All run at once, on a pool of terms.
        """
        taps, terms, members = self._pool(structures)
        weights = self._fit(structures, taps, terms, members)
        past, outputs = int(taps[:, 1].max()), self._y.shape[1]
        places = self._scored - self._starts[:, None]
        rows = self._starts + np.arange(-past, places.max() + 2)[:, None]
        signals = np.hstack([self._x[:, : self._space.inputs], np.roll(self._y, 1, axis=0)])
        x = np.tile(signals[rows.clip(0, len(signals) - 1)].swapaxes(1, 2), len(structures))
        run_free(terms, taps, weights.reshape(-1, *weights.shape[2:]), np.zeros(1), x, past)

        run = x[past + 1 :, -outputs:].reshape(-1, outputs, len(structures), _FOLDS)
        run = np.take_along_axis(run, places.T[:, None, None], axis=0)
        errors = run - self._y[self._scored].T.swapaxes(0, 1)[:, :, None]
        # Below a few codes, an error is rounding. A run that left the range counts for no more.
        limit, floor = 20 * self._spread[:, None, None], 4 * self._data.lsb
        squares = np.mean(errors.clip(-limit, limit) ** 2, axis=0) + floor**2
        return squares, members.sum(axis=2).mean(axis=1)

    def _pool(self, structures: list[Structure]) -> tuple[Codes, Terms, Flags]:
        signals = self._space.signals
        tap_sets = [{s.delayed(tap) for tap in s.taps(signals)} for s in structures]
        curve_sets = [
            {Curve(s.delayed(a), s.delayed(b), sign) for a, b, sign in s.curves} for s in structures
        ]
        taps, curves = sorted(set().union(*tap_sets)), sorted(set().union(*curve_sets))
        units, array = structures[0].units, self._space.array
        design = Design(Arx(constant=True, array=array, units=units), data_width=self._data.width)
        linear = tapped(self._x, np.array(taps), np.concatenate(self._fitted))
        picks = [(taps.index(a), taps.index(b), sign) for a, b, sign in curves]
        arrays = ArrayCodes.spanning(design, linear, picks, curve_margin(structures[0]))
        members = [
            [
                True,
                *(t in own_taps for t in taps),
                *(c in own for c in curves for _ in range(units)),
            ]
            for own_taps, own in zip(tap_sets, curve_sets, strict=True)
        ]
        terms, outputs = Terms.of(design, len(taps), SignCodes(), arrays), self._y.shape[1]
        own = own_terms(terms, np.array(taps), self._space.inputs, outputs)
        coupled = np.array([s.coupled for s in structures])[:, None, None]
        return np.array(taps), terms, np.array(members)[:, None] & (own | coupled)

    def _fit(self, structures: list[Structure], taps: Codes, terms: Terms, members: Flags) -> Reals:
        """Weights [structure, fold, output, term], each fitted to the other folds."""
        count = members.shape[-1]
        sides = [np.c_[terms(tapped(self._x, taps, rows)), self._y[rows]] for rows in self._fitted]
        rounding = self._data.lsb**2 / 12 * sum(map(len, sides))
        moments = {}
        for shift in {s.filter for s in structures}:
            smooth = [low_pass(side, np.ones(len(side), bool), shift) for side in sides]
            own = np.array([side.T @ side for side in smooth])
            moments[shift] = own.sum(axis=0) - (1 - self._own_weight) * own
        weights = np.zeros((len(structures), _FOLDS, self._y.shape[1], count))
        every = np.arange(self._y.shape[1])
        for structure, used, result in zip(structures, members, weights, strict=True):
            for outputs in [every] if structure.coupled else every[:, None]:
                own = np.flatnonzero(used[outputs[0]])
                left = moments[structure.filter][:, own]
                solution = LeastSquares(left[:, :, own], left[:, :, count + outputs]).solve(
                    rounding
                )
                result[:, outputs[:, None], own] = solution.swapaxes(1, 2)
        return weights


def _most_varying(rows: Codes, y: Reals, length: int) -> Codes:
    """The `length` neighbours among `rows` in which the outputs vary most."""
    starts = np.linspace(0, max(len(rows) - length, 0), 2 * len(rows) // length + 1).astype(int)
    return max((rows[n : n + length] for n in starts), key=lambda some: y[some].var(axis=0).sum())
