"""The error on rows that were neither learned nor used to choose λ."""

from collections.abc import Sequence

import numpy as np

from bellwork_hdl.fixed import Reals

from ...models.rows import matrix, part, rms
from .smoothing import best_smooth
from .trial import Trial, each_at_its_own

FOLDS = 5
_ENOUGH_ROWS = 400
"""Once this many have been held out, the other folds would add little."""


def held_out_errors(trial: Trial, smooths: Sequence[float]) -> Reals | None:
    """RMS by output, in the user's units, of maps like the trial's that are forecast in float.

    A group of rows is held out whole. The ends of a curve never are, since a map is not
    extrapolated. Too few rows give None.
    """
    task, model = trial.task.part(slice(trial.rows_seen)), trial.model
    _, groups = np.unique(task.groups, return_inverse=True)
    if len(model.inputs) == 1:
        folds = np.where((groups > 0) & (groups < groups.max()), groups % FOLDS, -1)
    else:  # Every fifth row of a table could be a whole line of it.
        folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % FOLDS

    errors: list[Reals] = []
    for fold in np.unique(folds[folds >= 0]) if groups.max() >= 2 else ():
        rest, unseen = Trial(task.part(folds != fold), model.size), part(task.rows, folds == fold)
        shared = len(set(smooths)) == 1
        anew = [best_smooth(rest, None if shared else n, near=s) for n, s in enumerate(smooths)]
        weights = each_at_its_own(anew, rest.weights)
        errors.append(matrix(unseen, model.predicts) - rest.evaluate(weights, unseen))
        if sum(map(len, errors)) >= _ENOUGH_ROWS:
            break
    return rms(np.concatenate(errors), axis=0) if errors else None
