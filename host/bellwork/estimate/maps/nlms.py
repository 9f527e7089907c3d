"""How a map is trained by the normalised LMS rule."""

import numpy as np

from .choice import choose_size_and_smooth, own_smooths
from .training_plan import Task, TrainingPlan


def plan_nlms(task: Task) -> TrainingPlan:
    trial, smooth = choose_size_and_smooth(task)
    outputs = np.arange(len(trial.model.outputs))
    own = {} if task.stops_early else own_smooths(trial, task)
    passes = task.passes or trial.passes_needed(smooth)
    runs = [trial.run(smooth, passes, np.ones(len(outputs), bool))]
    runs += [
        trial.run(own[n], task.passes or trial.passes_needed(own[n]), outputs == n) for n in own
    ]
    smooths = [own.get(output, smooth) for output in outputs.tolist()]
    return TrainingPlan(trial.model, runs, smooth, smooths, passes, trial.minimum(smooths))
