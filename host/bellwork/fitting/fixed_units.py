"""Fitting units that the host has placed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from bellwork_hdl.bases.fixed_units import MAX_UNITS
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes, Reals
from bellwork_sim.reference.units import unit_features

from ..models.kinds.static import StaticMap
from .linear import LinearMethod
from .penalty import even_points
from .plan import Task

_BUDGET = 1.6e7
"""Samples times units. Every sample touches every unit, so each costs that much more."""


class FixedUnitsMethod(LinearMethod):
    """The step is divided by the greatest φ·φ in range, so that all rows of a kind weigh alike.

    Curvature rows have a divisor of their own. Here they are scaled as if they had not.
    """

    def ample_sizes(self, inputs: int, rows: int) -> Sequence[int]:
        usual = 32 if inputs == 1 else 64
        return [usual, *(size for size in (64, MAX_UNITS) if usual < size <= rows / 2)]

    def budget(self, model: StaticMap) -> float:
        return _BUDGET / max(model.size, 32)

    def cells(self, model: StaticMap) -> int:
        return max(1, round(model.size ** (1 / len(model.inputs))))

    def blank(self, task: Task, size: int) -> StaticMap:
        model = task.blank(size).placed(task.rows)
        inputs, points = len(model.inputs), even_points(model, 64 * size)
        register = model.design.registers["least_energy"]

        def greatest(orders: Codes) -> float:
            return max(1, np.max(np.sum(_features(model, points, orders) ** 2, axis=1)))

        energies = [greatest(np.zeros(inputs, int))]
        if register.count > 1:
            energies += [max(map(greatest, 2 * np.eye(inputs, dtype=int)))]
        settings = {register.name: tuple(register.format.encode(energies).tolist())}
        preset = replace(model.preset, settings={**model.preset.settings, **settings})
        return replace(model, preset=preset)

    def features(self, model: StaticMap, samples: Records) -> sparse.csr_array:
        x = samples["x"].clip(*model.basis.input_codes(model.design, model.size))
        orders = samples["order"] if "order" in (samples.dtype.names or ()) else 0 * x
        features = np.zeros((len(samples), model.design.bank_count))
        for kind in np.unique(orders, axis=0):
            chosen = (orders == kind).all(axis=1)
            scale = _curvature_scale(model) if kind.any() else 1
            features[chosen] = scale * _features(model, x[chosen], kind)
        return sparse.csr_array(features)

    def least_energy(self, model: StaticMap) -> float:
        return float(_least_energies(model)[0])

    def curvature_gain(self, model: StaticMap) -> float:
        return super().curvature_gain(model) / _curvature_scale(model)


def _features(model: StaticMap, codes: Codes, orders: Codes) -> Reals:
    return unit_features(model.design, model.preset, codes, orders.tolist())


def _least_energies(model: StaticMap) -> Reals:
    register = model.design.registers["least_energy"]
    return register.format.decode(model.preset.words(register))


def _curvature_scale(model: StaticMap) -> float:
    energies = _least_energies(model)
    return float(np.sqrt(energies[0] / energies[-1]))
