"""λ for one size: by cross-validation, but never less than the likeliest.

Cross-validation is right on the whole, but now and then it follows the noise. The marginal
likelihood is steady, and errs towards too little smoothing. The greater of the two beats either.
Only a ripple of one period can fool the likelihood, and cross-validation then shows that strongly.
"""

import math
from collections.abc import Callable
from functools import partial

from ..selection import Selector
from .trial import STRAIGHT_LINE_SMOOTH, Trial

SOME_EVIDENCE, STRONG_EVIDENCE = 4, 40
"""Groups of rows × a change of log MSE. One useless parameter changes that by about 1."""

_ALIKE = 0.5
"""Of the scores of fits that pass through all their rows, but for rounding."""

_FINEST = 1 / 8
"""Of a decade."""


def likeliest_smooth(
    trial: Trial, output: int | None = None, *, near: float | None = None, rough: bool = False
) -> float:
    """For one output or for all, on the rows that the trial has seen.

    near: a λ to search from, in place of all.
    rough: enough to compare trials by.
    """
    return _least(partial(trial.deviance, output=output), trial.least_smooth, near, rough)


def best_smooth(
    trial: Trial, output: int | None = None, *, near: float | None = None, rough: bool = False
) -> float:
    """The arguments are those of `likeliest_smooth`."""
    if trial.task.smooth is not None or not trial.penalised:
        return trial.task.smooth or 0.0
    if trial.is_scant:
        decades = range(round(math.log10(STRAIGHT_LINE_SMOOTH / trial.least_smooth)) + 1)
        smooths = [STRAIGHT_LINE_SMOOTH / 10**n for n in (0, *decades)]
        return Selector[float].by(partial(trial.score, output=output)).simplest(smooths, _ALIKE)
    likeliest = likeliest_smooth(trial, output, near=near, rough=rough)

    def score(smooth: float) -> float:
        """Of two that score alike, this prefers the smoother."""
        return trial.score(smooth, output) + trial.validation(smooth).doubt

    usual = _least(score, likeliest, near, rough)

    def score_of_modest(smooth: float) -> float:
        return score(smooth) if trial.validation(smooth).freedom_share < 1 / 2 else math.inf

    if near:
        finer = _least(score_of_modest, trial.least_smooth, near, rough)
    else:
        decades = range(2, round(math.log10(likeliest / trial.least_smooth)) + 1)
        finer = min((likeliest / 10**n for n in decades), key=score_of_modest, default=usual)
    if score_of_modest(finer) > score(usual) - STRONG_EVIDENCE / trial.forecast.group_count:
        return usual
    return _least(score_of_modest, trial.least_smooth, finer, rough)


def _least(score: Callable[[float], float], least: float, near: float | None, rough: bool) -> float:
    top = math.log10(STRAIGHT_LINE_SMOOTH)
    bottom = min(round(math.log10(least) / _FINEST) * _FINEST, top)

    def steps(*strides: float) -> Callable[[float], list[float]]:
        return lambda exponent: [min(max(exponent + s, bottom), top) for s in strides]

    exponents = Selector[float].by(lambda exponent: score(10**exponent))
    if near:
        return 10 ** exponents.search(steps(0)(math.log10(near)), steps(0.25, -0.25))
    return 10 ** exponents.minimum(bottom, top, 2, 0.5 if rough else _FINEST)


def smooths_by_output(trial: Trial, smooth: float) -> list[float]:
    """`smooth`, which was chosen for all, except where that would serve an output badly."""
    if len(trial.model.outputs) == 1 or trial.task.stops_early:
        return [smooth] * len(trial.model.outputs)
    shared, margin = best_smooth(trial), SOME_EVIDENCE / trial.forecast.group_count
    bests = {output: best_smooth(trial, output) for output in range(len(trial.model.outputs))}
    return [
        for_all_rows(trial, own)
        if trial.score(own, output) < trial.score(shared, output) - margin
        else smooth
        for output, own in bests.items()
    ]


def for_all_rows(trial: Trial, smooth: float) -> float:
    """λ was chosen on some of the rows. The penalty is a prior, which more rows outweigh."""
    return float(f"{min(smooth * trial.share_seen, trial.most_smooth):.2g}")
