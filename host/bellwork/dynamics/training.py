"""Learning a plant's weights on the device, from zero, in passes with a falling step."""

import math
from dataclasses import dataclass

import numpy as np

from bellwork_hdl.fixed import Codes, Reals

from ..driver import Device, Progress
from ..models.model import Flags
from ..saturation import Saturation
from .plant import Plant
from .problem import Problem

_FIRST_STEP = 0.5
_APPROACH = 16
"""Time constants of the slowest direction that are spent at the first step."""
_AVERAGING_SAMPLES = 200_000
_MOST_APPROACH_SAMPLES = 4_000_000
_READINGS = 24
_ENERGY = 0.5
"""Low enough that the step is seldom normalised, so rows count alike, as in least squares."""


@dataclass(frozen=True)
class History:
    """`weights[n]`, as [output, term], had been learned after `samples[n]` samples."""

    samples: Codes
    weights: Reals
    passes: int
    saturation: Saturation


def falling_steps(slowest: float, fastest: float, rows: int) -> Reals:
    """A step for each pass, where a pass at step 1 is `slowest` to `fastest` time constants long.

    After the approach the step falls as 1/n, which averages the noise away as least squares does
    (Robbins and Monro). It ends so small that the last rows count for no more than the first.
    """
    needed = _APPROACH / (_FIRST_STEP * slowest)
    approach = math.ceil(min(needed, _MOST_APPROACH_SAMPLES / rows))
    averaging = int(np.clip(_AVERAGING_SAMPLES / rows, 4, 20) * max(1, approach / 10))
    start = min(_FIRST_STEP, 2 / slowest)
    harmonic = start / (1 + np.arange(averaging) * start * slowest / 2)

    def thirds(high: float, low: float) -> Reals:
        return high / 3.0 ** np.arange(1, math.log(high / low, 3))

    last = thirds(harmonic[-1], 0.03 / fastest)
    return np.concatenate([[_FIRST_STEP] * approach, thirds(_FIRST_STEP, start), harmonic, last])


class Training:
    """Outputs with different known weights are learned apart, each with its own conditioning."""

    def __init__(self, problem: Problem) -> None:
        problem, self._gains, self._baseline = problem.in_increments()
        self._problem = problem
        known, solution = np.nan_to_num(problem.known), problem.least_squares()
        self._starts: list[tuple[Flags, Plant]] = []
        rates = []
        for outputs, free in problem.groups:
            frozen = np.tile(problem.active & ~free, (len(outputs), 1))
            plant = problem.conditioned(frozen, solution[outputs], _ENERGY)
            if len(problem.groups) > 1:
                everything = (1 << len(outputs)) - 1
                learning = int((outputs << np.arange(len(outputs))).sum())
                masks = everything - learning * free
                plant = plant.with_settings({"frozen": tuple(masks.tolist())})
            if frozen.any():
                plant = plant.with_weights(known * outputs[:, None])
            self._starts.append((outputs, plant))
            rates += _rates(problem, plant, free).tolist()
        self._slowest, self._fastest = min(rates), max(rates)

    @property
    def spread(self) -> float:
        """How much faster the fastest direction converges than the slowest."""
        return self._fastest / self._slowest

    def steps(self, rows: int) -> Codes:
        """For the first `rows` of the record."""
        usable = max(1, int(self._problem.equations.usable[:rows].sum()))
        steps = falling_steps(self._slowest * usable, self._fastest * usable, rows)
        return self._problem.plant.design.formats.step.encode(steps).clip(1)

    def cost(self, rows: int) -> int:
        return len(self._starts) * len(self.steps(rows)) * rows

    def run(self, device: Device, rows: int, progress: Progress | None = None) -> History:
        samples, steps = self._problem.equations.samples[:rows], self.steps(rows)
        # Most of the learning is over within the first pass, so that is read in pieces.
        pieces = np.unique(np.geomspace(1, rows, _READINGS).round().astype(int))
        passes = np.unique(np.geomspace(1, len(steps), _READINGS).round().astype(int))
        seen = np.concatenate([pieces, passes[1:] * rows])
        weights = np.tile(np.nan_to_num(self._problem.known), (len(seen), 1, 1))
        counts = np.zeros(3, int)
        device.load(samples)
        for outputs, plant in self._starts:
            with plant.on(device):
                plant.prepare(device)
                device.set("step", steps[0])
                readings = []
                for piece in np.split(samples, pieces[:-1]):
                    device.process(piece, progress)
                    readings.append(device.read_weights())
                first = Saturation.read(device, device.counters()["out_of_range"])
                for group in np.split(steps, passes[:-1])[1:]:
                    device.replay(group, progress)
                    device.flush()
                    readings.append(device.read_weights())
                end = Saturation.read(device, 0)
            counts += first.out_of_range, first.error_saturations, end.weight_saturations
            weights[:, outputs] = plant.unconditioned(np.array(readings))[:, outputs]
        outside = int(self._problem.equations.outside[:rows].sum())
        saturation = Saturation(max(outside, int(counts[0])), *counts[1:].tolist())
        return History(seen, weights / self._gains + self._baseline, len(steps), saturation)


def _rates(problem: Problem, plant: Plant, free: Flags) -> Reals:
    """The share of its error that each direction loses in a sample, at step 1."""
    formats, matrix = plant.design.formats, plant.conditioning
    features = problem.sides[0] @ matrix.T
    floor = formats.energy_range[0]
    features /= np.sqrt(np.maximum(np.sum(features**2, axis=1), floor))[:, None]
    rounding = (matrix @ matrix.T + np.eye(len(matrix))) * formats.data.lsb**2 / 12 / floor
    moments = features.T @ features / len(features) + rounding
    return np.linalg.eigvalsh(moments[np.ix_(free, free)]).astype(float)
