"""Bishop's special case of one hidden layer (his section III), and its weights in a core."""

import numpy as np
from numpy.typing import ArrayLike

from bellwork_hdl.bases import network as gateware
from bellwork_hdl.bases.hidden_layer import HIDDEN_SHIFT
from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError
from bellwork_hdl.fixed import Codes, Reals

from .bishop import Network


def _layers(network: Network) -> tuple[slice, slice, slice]:
    """The inputs, the hidden units and the outputs."""
    inputs, outputs = slice(1, 1 + network.inputs), slice(-network.outputs, None)
    hidden = slice(inputs.stop, outputs.start)
    if network.connected[hidden, hidden].any():
        raise InputError("the network has more than one hidden layer")
    return inputs, hidden, outputs


def curvature_gradient(network: Network, x: ArrayLike) -> Reals:
    """The gradient of E^C, by the shorter equations that one hidden layer allows."""
    inputs, hidden, outputs = _layers(network)
    activations = network.forward(x, derivatives=False).z
    z, w_out = activations[:, hidden], network.weights[outputs, hidden]
    gradient = np.zeros_like(network.weights)  # (33)
    for axis in range(inputs.start, inputs.stop):
        w = network.weights[hidden, axis]
        slope = z * (1 - z) * w  # (27)
        curvature = z * (1 - z) * (1 - 2 * z) * w**2  # (28)
        bends = curvature @ w_out.T  # (29)
        delta = bends @ w_out  # (30)
        gradient[outputs, hidden] += bends.T @ curvature  # (31)
        bracket = (1 - 2 * z) * curvature - 2 * slope**2
        gradient[hidden, : inputs.stop] += (bracket * delta).T @ activations[:, : inputs.stop]
        gradient[hidden, axis] += np.sum(2 * (1 - 2 * z) * slope * delta, axis=0)  # (32)
    return gradient[network.connected] / len(z)


def core_weights(network: Network, design: Design) -> Codes:
    """The weights that make a core of `design` compute `network`, on inputs in [-1, 1).

    Spare units get no weight to the outputs, so any number of units may be in use.
    """
    inputs, hidden, outputs = _layers(network)
    w, basis = network.weights, design.basis
    units = len(w[hidden])
    if not (
        isinstance(basis, gateware.Network)
        and (basis.inputs, design.outputs) == (network.inputs, network.outputs)
        and basis.units >= units
    ):
        raise InputError(
            f"this needs a network design with {network.inputs} inputs, {network.outputs} outputs"
            f" and at least {units} units"
        )
    matrix = np.zeros(design.weight_addresses.shape)
    last, first = np.split(matrix, [design.outputs])
    last[:, :units] = w[outputs, hidden]
    last[:, basis.units : -1] = w[outputs, inputs]
    last[:, -1] = w[outputs, 0] + w[outputs, hidden].sum(axis=1) / 2
    first[:, :units] = np.vstack([w[hidden, inputs].T, w[hidden, 0]]) / 2**HIDDEN_SHIFT

    if not np.abs(matrix).max() < (limit := 2**design.weight_headroom):
        raise InputError(
            f"the design holds weights within ±{limit} to the outputs and"
            f" ±{limit << HIDDEN_SHIFT} to the hidden units; this network's are larger"
        )
    return design.formats.weight.encode(matrix)


def from_core(
    design: Design[gateware.Network], weights: Codes, units: int | None = None
) -> Network:
    """What a core with these weights computes, with `units` of its units in use."""
    basis = design.basis
    units = units or basis.units
    layer = np.repeat([0, 1, 2], [1 + basis.inputs, units, design.outputs])
    connected = layer[:, None] > layer
    network = Network(basis.inputs, design.outputs, connected, np.zeros(connected.shape))
    inputs, hidden, outputs = _layers(network)

    last, first = np.split(design.formats.weight.decode(weights), [design.outputs])
    first = first[:, :units] * 2**HIDDEN_SHIFT
    w = network.weights
    w[hidden, inputs], w[hidden, 0] = first[:-1].T, first[-1]
    w[outputs, hidden], w[outputs, inputs] = last[:, :units], last[:, basis.units : -1]
    w[outputs, 0] = last[:, -1] - last[:, :units].sum(axis=1) / 2
    return network
