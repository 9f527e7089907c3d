"""The solver, the selector and the trainer that maps and plants share."""

import numpy as np
import pytest
from scipy import sparse

import bellwork
from bellwork.estimate.annealing import Annealing
from bellwork.estimate.least_squares import LeastSquares, normal_equations
from bellwork.estimate.selection import GeneralisedCrossValidation, Selector
from bellwork.estimate.training import Stage, TrainingRun, train

RNG = np.random.default_rng(0)
FEATURES = RNG.normal(size=(30, 40)) * (abs(np.subtract.outer(np.arange(30), np.arange(40))) < 2)
FEATURES = np.vstack([FEATURES, RNG.permuted(FEATURES, axis=0) * (FEATURES != 0), FEATURES**2])
TARGETS, ROW_WEIGHTS = RNG.normal(size=(90, 2)), RNG.uniform(0.1, 2, 90)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_dense_and_banded_solutions_are_the_least_norm_one(form):
    """The last weights are touched by no row."""
    roots = np.sqrt(ROW_WEIGHTS)[:, None]
    expected = np.linalg.lstsq(FEATURES * roots, TARGETS * roots)[0]
    solved = LeastSquares.of(form(FEATURES), TARGETS, ROW_WEIGHTS).solve()
    assert solved == pytest.approx(expected, abs=1e-8)


def test_the_penalty_and_the_ridge_are_added_to_the_error():
    differences, start = np.diff(np.eye(40), 2, axis=0), np.ones((40, 2))
    stacked = np.vstack([FEATURES, 3 * differences, 2 * np.eye(40)])
    expected = np.linalg.lstsq(stacked, np.vstack([TARGETS, np.zeros((38, 2)), 2 * start]))[0]
    penalty = sparse.csr_array(differences.T @ differences)
    problem = LeastSquares(*normal_equations(sparse.csr_array(FEATURES), TARGETS), penalty)
    assert problem.solve(4, smoothing=9, start=start) == pytest.approx(expected)


def test_cross_validation_prefers_the_true_degree():
    x = np.linspace(-1, 1, 200)
    y = (x**3 + np.random.default_rng(1).normal(0, 0.05, 200))[:, None]

    def score(degree):
        features = sparse.csr_array(np.polynomial.legendre.legvander(x, degree))
        validation = GeneralisedCrossValidation(features, y, 1e-6)
        return validation.validate(LeastSquares.of(features, validation.targets).solve()).scores[0]

    assert Selector.by(score).best([1, 2, 3, 10, 30]) == 3


def test_the_selector_scores_each_candidate_once():
    asked = []
    selector = Selector(lambda new: asked.extend(new) or [abs(n - 7) for n in new])
    assert selector.search([0], lambda n: [n - 1, n + 1]) == 7
    assert selector.simplest(range(9), tolerance=2) == 5
    assert selector.simplest(range(9), tolerance=0, enough=4) == 3
    assert sorted(asked) == list(range(-1, 9))


def test_annealing_decays_exponentially_or_as_one_over_time():
    annealing = Annealing.between(1, 0.25, 3) + Annealing.between(1 / 4, 1 / 8, 5, power=-1)
    assert 1 / annealing.steps == pytest.approx([1, 2, 4, 4, 5, 6, 7, 8])
    assert (
        annealing.with_durations(np.array([3, 1, 1, 1, 1, 1, 1, 1])).allocate(20).tolist()
        == [6] + [2] * 7
    )


def test_the_trainer_runs_every_pass_and_pauses_ever_more_rarely():
    start = bellwork.blank_map({"x": (0, 1)}, {"y": (-1, 1)}, basis="bernstein", size=2)
    x = np.linspace(0, 1, 5)
    record, _ = start.samples({"x": x, "y": x}, learn=True)
    steps = start.design.formats.step.encode(np.full(60, 0.5))
    stages = [Stage(record, steps[:41], checkpoint=True), Stage(record, steps[41:])]
    with bellwork.open_device("model", start.design) as device:
        checkpoints = list(train(device, TrainingRun(start, stages, np.ones(1, bool))))
        assert device.counters()["samples"] == checkpoints[-1] == 300
        assert abs(start.residuals(device, {"x": x, "y": x})).max() < 1e-3
    assert 205 in checkpoints and len(checkpoints) < 16
