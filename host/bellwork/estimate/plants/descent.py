"""Learning a plant's weights on the device, from zero, in passes over its record."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bellwork_hdl.fixed import Codes, Flags, Reals

from ...driver import Device, Progress
from ...models import Plant, Saturation
from ...models.adaptation import by_least_squares
from ..annealing import Annealing
from ..training import Stage, TrainingRun, first_pass, train
from .problem import Problem, with_frozen

_FIRST_STEP = 0.5
_APPROACH = 16
"""Time constants of the slowest direction that are spent at the first step."""
_AVERAGING_SAMPLES = 200_000
_MOST_APPROACH_SAMPLES = 4_000_000
_LEAST_SQUARES_SAMPLES = 20_000
"""A shorter record is repeated, until the ridge of a start from zero counts for nothing."""
_ENERGY = 0.5
"""Low enough that the step is seldom normalised, so rows count alike, as in least squares."""


@dataclass(frozen=True)
class Convergence:
    """`weights[n]`, as [output, term], had been learned after `samples[n]` samples."""

    samples: Codes
    weights: Reals
    passes: int
    saturation: Saturation


class Descent:
    """Outputs with different terms to learn are learned apart, each conditioned for itself."""

    def __init__(self, problem: Problem) -> None:
        problem, self._gains, self._baseline = problem.in_increments()
        self._problem = problem
        known, solution = np.nan_to_num(problem.known), problem.least_squares()
        self._starts: list[tuple[Flags, Plant]] = []
        rates = []
        for outputs, free in problem.groups:
            used = free | ~np.isnan(problem.known[outputs][0])
            frozen = np.tile(used & ~free, (len(outputs), 1))
            plant = replace(problem, active=used).conditioned(frozen, solution[outputs], _ENERGY)
            if len(problem.groups) > 1:
                plant = with_frozen(plant, ~np.outer(outputs, free))
            if frozen.any():
                plant = plant.with_weights(known * outputs[:, None])
            self._starts.append((outputs, plant.with_codes(**plant.host_settings)))
            rates += _rates(problem, plant, free).tolist()
        self._slowest, self._fastest = min(rates), max(rates)

    @property
    def condition_number(self) -> float:
        """How much faster the fastest direction converges than the slowest."""
        return self._fastest / self._slowest

    @cached_property
    def runs(self) -> list[TrainingRun[Plant]]:
        samples, steps = self._problem.equations.samples, self._steps()
        runs = []
        for outputs, plant in self._starts:
            own = samples.copy()
            own["target"][:, np.flatnonzero(~outputs)] = 0  # They lack terms, and might saturate.
            stages = [*first_pass(own, steps[0]), Stage(own, steps[1:])]
            runs.append(TrainingRun(plant, stages, outputs))
        return runs

    def learn(self, device: Device, progress: Progress | None = None) -> Convergence:
        runs, rows = self.runs, len(self._problem.record)
        weights, saturation = np.nan_to_num(self._problem.known), Saturation()
        for run in runs:
            samples, learned, clipped = _observed(device, run, rows, progress)
            weights = np.where(run.outputs[:, None], learned, weights)
            saturation += clipped
        outside = max(saturation.out_of_range, int(self._problem.equations.outside.sum()))
        return Convergence(
            samples,  # Every run has the same checkpoints.
            weights / self._gains + self._baseline,
            runs[0].sample_count // rows,
            replace(saturation, out_of_range=outside),
        )

    def _steps(self) -> Codes:
        """One for each pass.

        Under a gradient rule, after the approach the step falls as 1/t, from where a pass is two
        time constants of the slowest direction. It ends so small that the last rows count for no
        more than the first.
        """
        rows, usable = len(self._problem.record), int(self._problem.equations.usable.sum())
        design = self._problem.plant.design
        if by_least_squares(design):
            return design.formats.step.encode(np.ones(math.ceil(_LEAST_SQUARES_SAMPLES / usable)))
        slowest, fastest = self._slowest * usable, self._fastest * usable
        approach = math.ceil(
            min(_APPROACH / (_FIRST_STEP * slowest), _MOST_APPROACH_SAMPLES / rows)
        )
        averaging = int(np.clip(_AVERAGING_SAMPLES / rows, 4, 20) * max(1, approach / 10))
        start = min(_FIRST_STEP, 2 / slowest)
        end = start / (1 + (averaging - 1) * start * slowest / 2)
        annealing = (
            Annealing.between(_FIRST_STEP, _FIRST_STEP, approach)
            + _thirds(_FIRST_STEP, start)
            + Annealing.between(start, end, averaging, power=-1)
            + _thirds(end, 0.03 / fastest)
        )
        return design.formats.step.encode(annealing.steps).clip(1)


def _observed(
    device: Device, run: TrainingRun[Plant], rows: int, progress: Progress | None
) -> tuple[Codes, Reals, Saturation]:
    """The samples and the weights at each checkpoint, and what saturated."""
    readings, early = {}, Saturation()
    for samples in train(device, run, progress):
        if samples == run.sample_count:
            device.flush()
        readings[samples] = device.read_weights()
        if samples == rows:  # Later passes would count the same rows again.
            early = Saturation.of_training(device, device.counters()["out_of_range"])
    clipped = replace(early, weight_saturations=device.counters()["weight_saturations"])
    return np.array([*readings]), run.start.unconditioned(np.array([*readings.values()])), clipped


def _thirds(above: float, below: float) -> Annealing:
    """Steps strictly between the two, each a third of the one before."""
    count = max(0, math.ceil(math.log(above / below, 3)) - 1)
    return Annealing.between(above / 3, above / 3**count, count)


def _rates(problem: Problem, plant: Plant, free: Flags) -> Reals:
    """The share of its error that each direction loses in a sample, at step 1."""
    formats, matrix = plant.design.formats, plant.conditioning
    features = problem.filtered.terms @ matrix.T
    floor = formats.energy_range[0]
    features /= np.sqrt(np.maximum(np.sum(features**2, axis=1), floor))[:, None]
    rounding = (matrix @ matrix.T + np.eye(len(matrix))) * formats.data.lsb**2 / 12 / floor
    moments = features.T @ features / len(features) + rounding
    return np.linalg.eigvalsh(moments[np.ix_(free, free)]).astype(float)
