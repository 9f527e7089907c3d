"""Simulated streams for any shipped design, and what the exact rule makes of them in float."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bellwork import open_device
from bellwork.models.adaptation import by_least_squares
from bellwork.models.rows import rms
from bellwork_hdl.bases.array import Array
from bellwork_hdl.bases.fir import Fir
from bellwork_hdl.bases.network import Network
from bellwork_hdl.design import Design
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Reals
from bellwork_hdl.rules.rls.formats import FLOOR
from bellwork_sim.reference.features import float_features
from bellwork_sim.reference.hidden_layer import from_core
from bellwork_sim.reference.lms import lms
from bellwork_sim.reference.rls import rls

NOISE = 0.002


def stream(design: Design, kind: str, turns: int) -> Records:
    """`turns` samples of each channel, whose inputs are "white" or "slow".

    A slow input is three sines with periods of 100 to 1,000 samples. A filter's target is that of
    a resonance, and any other's is a smooth map.
    """
    random, data = np.random.default_rng(0), design.formats.data
    shape = design.channels, design.basis.input_count
    if kind == "white":
        x = random.uniform(-0.9, 0.9, (turns, *shape))
    else:
        periods, phases = random.uniform(100, 1000, (3, *shape)), random.random((3, *shape))
        cycles = np.divide.outer(np.arange(turns), periods) + phases
        x = 0.3 * np.sin(2 * np.pi * cycles).sum(axis=1)
    samples = design.sample.zeros(turns * design.channels)
    samples["x"], samples["learn"] = data.encode(x.reshape(len(samples), -1)), 1

    if isinstance(design.basis, Fir):
        lag = np.arange(design.basis.taps)
        y = features(design, samples) @ (0.3 * 0.8**lag * np.cos(0.6 * lag))[:, None]
    else:
        mix = random.uniform(2, 4, (shape[1], design.outputs)) / shape[1]
        y = 0.5 * np.sin(data.decode(samples["x"]) @ mix)
    samples["target"] = data.encode(y + random.normal(0, NOISE, y.shape))
    return samples


def features(design: Design, samples: Records) -> Reals:
    x, basis = design.formats.data.decode(samples["x"]), design.basis
    if isinstance(basis, Array):
        return float_features(design, samples["x"]).toarray()
    if isinstance(basis, Fir):
        return sliding_window_view(np.pad(x[:, 0], (basis.taps - 1, 0)), basis.taps)[:, ::-1]
    return x


def targets(design: Design, samples: Records) -> Reals:
    return design.formats.data.decode(samples["target"])


def core_errors(design: Design, samples: Records, step: float) -> Reals:
    """From the bit-exact model."""
    with open_device("model", design) as core:
        core.set("step", design.formats.step.encode(step))
        return design.formats.error.decode(samples["target"] - core.process(samples)["prediction"])


def float_errors(design: Design, samples: Records, step: float) -> Reals:
    errors, least = targets(design, samples), design.basis.energy_range[0]
    if by_least_squares(design):
        return rls(features(design, samples), errors, FLOOR, row_weights=step)[0]
    for channel in range(design.channels):
        own = slice(channel, None, design.channels)
        errors[own], _ = lms(features(design, samples[own]), errors[own], step, least_energy=least)
    return errors


def distance_from_float(design: Design, turns: int = 4000, step: float = 0.5) -> float:
    """The RMS difference of the predictions on a slow input, in codes.

    The float rule learns beside the core. A network is instead held against a float network with
    the weights that it has learned, since two descents part ways on a surface that is not convex.
    """
    samples, data = stream(design, "slow", turns), design.formats.data
    if isinstance(design.basis, Network):
        with open_device("model", design) as core:
            core.process(samples)
            samples["learn"] = 0
            fixed = data.decode(core.process(samples)["prediction"])
            gap = fixed - from_core(design, core.read_weights())(data.decode(samples["x"]))
    else:
        gap = core_errors(design, samples, step) - float_errors(design, samples, step)
    return rms(gap) * 2**data.fraction
