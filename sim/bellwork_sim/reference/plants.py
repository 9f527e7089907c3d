"""Simulated linear plants and their records, whose true [A B] is known."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, expm

from bellwork_hdl.fixed import Reals

STANDARD_A = np.array([[-0.9425, 12.56], [-12.56, -0.9425]])
STANDARD_B = np.array([[1.0], [2.0]])


@dataclass(frozen=True)
class PlantRecord:
    """Arrays have a row for each time. `truth[row]` is [A B] from that row to the next."""

    time: Reals
    states: Reals
    inputs: Reals
    derivatives: Reals
    truth: Reals

    @property
    def signals(self) -> Reals:
        return np.hstack([self.states, self.inputs])

    @property
    def condition(self) -> float:
        """Of [x u], with each signal at unit RMS."""
        return float(np.linalg.cond(self.signals / np.linalg.norm(self.signals, axis=0)))

    def error(self, matrices: Reals, *, scaled: bool = False) -> Reals:
        """For each row, the Frobenius distance from the truth, as a share of the truth.

        If `scaled`, each signal and derivative is first brought to unit RMS.
        """
        sizes = np.linalg.norm(self.signals, axis=0)
        scales = sizes / np.linalg.norm(self.derivatives, axis=0)[:, None] if scaled else 1
        gap, size = (
            np.linalg.norm(m * scales, axis=(1, 2)) for m in (matrices - self.truth, self.truth)
        )
        return gap / size


def simulated(truth: Reals, inputs: Reals, time: Reals, start: Reals | None = None) -> PlantRecord:
    """Exact, with each input held until the next row. `truth` is one [A B], or one a row."""
    size, width = truth.shape[-2:]
    truth = np.broadcast_to(truth, (len(time), size, width))
    exponents = (
        np.pad(truth[:-1], ((0, 0), (0, width - size), (0, 0))) * np.diff(time)[:, None, None]
    )
    signals = np.hstack([np.zeros((len(time), size)), inputs])
    signals[0, :size] = 0 if start is None else start
    for row, transition in enumerate(expm(exponents)[:, :size]):
        signals[row + 1, :size] = transition @ signals[row]
    derivatives = np.einsum("tij,tj->ti", truth, signals)
    return PlantRecord(time, signals[:, :size], inputs, derivatives, truth)


def random_steps(rng: np.random.Generator, rows: int, inputs: int, held: int) -> Reals:
    return rng.uniform(-1, 1, (rows // held + 1, inputs)).repeat(held, axis=0)[:rows]


def standard_record(
    rng: np.random.Generator, seconds: float = 40, hertz: int = 100, drift: float = 0
) -> PlantRecord:
    """A lightly damped oscillator, driven by steps of 0.1 s. A swings by `drift` every 40 s."""
    time = np.arange(round(seconds * hertz)) / hertz
    a = STANDARD_A * (1 + drift * np.sin(2 * np.pi * 0.025 * time))[:, None, None]
    truth = np.concatenate([a, np.broadcast_to(STANDARD_B, (len(time), 2, 1))], axis=2)
    return simulated(truth, random_steps(rng, len(time), 1, hertz // 10), time)


def random_record(rng: np.random.Generator, states: int, inputs: int, rows: int) -> PlantRecord:
    """A stable plant in random coordinates, whose states differ in scale by up to 10**4."""
    blocks = []
    for damping, frequency in rng.uniform([0.5, 1], [5, 20], (states // 2, 2)):
        blocks.append([[-damping, frequency], [-frequency, -damping]])
    modes = block_diag(*blocks, *[[-rng.uniform(0.5, 10)]] * (states % 2))
    basis = 10 ** rng.uniform(-2, 2, (states, 1)) * rng.normal(size=(states, states))
    a, b = basis @ modes @ np.linalg.inv(basis), basis @ rng.normal(size=(states, inputs))
    return simulated(np.hstack([a, b]), random_steps(rng, rows, inputs, 10), np.arange(rows) / 100)
