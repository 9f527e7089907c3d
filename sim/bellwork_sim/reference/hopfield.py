"""A Hopfield network as an identifier: the method that Bhama and Singh set out to simplify.

It is due to Chu, Shoureshi and Tenorio (1990). There is a neuron for each entry of [A B], and the
network's energy is the mean of |dx/dt - Ax - Bu|² / 2 over the recent past. So its connections are
the correlations of z = [x; u], and its biases the correlations of z with dx/dt.
"""

import numpy as np

from bellwork_hdl.fixed import Reals


def hopfield(signals: Reals, derivatives: Reals, gain: float, memory: float, bound: float) -> Reals:
    """[A B] after each row. The network takes one Euler step a row.

    memory: rows over which the correlations are averaged.
    bound: the neurons' outputs are `bound` tanh(potential / `bound`).
    """
    size = signals.shape[1]
    connections = np.zeros((size, size))
    biases, potentials, outputs = np.zeros((3, derivatives.shape[1], size))
    estimates = np.empty((len(signals), *outputs.shape))
    for row, (z, rate) in enumerate(zip(signals, derivatives, strict=True)):
        connections += (-np.outer(z, z) - connections) / memory
        biases += (np.outer(rate, z) - biases) / memory
        potentials += gain * (outputs @ connections + biases)
        estimates[row] = outputs = bound * np.tanh(potentials / bound)
    return estimates


def hopfield_multiplications(states: int, inputs: int) -> int:
    """A sample, at the least: the gain and the memory are shifts, and tanh is a table.

    The connections are symmetric, and the same for every row of [A B].
    """
    size = states + inputs
    return size * (size + 1) // 2 + states * size + states * size**2


def descent_multiplications(states: int, inputs: int) -> int:
    """A sample, for normalised descent: φ·φ, μ, μφ, the prediction and the update."""
    size = states + inputs
    return 2 * size + 1 + 2 * states * size
