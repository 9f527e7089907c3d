"""The samples that a board's self-test makes."""

import numpy as np

from bellwork_hdl.design import Design
from bellwork_hdl.fields import Records
from bellwork_hdl.link.stimulus import NOISE_WIDTH, SHIFTS, seeds


def stimulus(design: Design, count: int) -> Records:
    """The first `count` after a reset."""
    noise = np.array([_xorshift(seed, count) for seed in seeds(design)], "<u4")
    inputs = design.basis.input_count
    x = design.formats.data.from_bits(noise.T.copy().view("<u2")[:, :inputs])
    outputs = np.arange(design.outputs)

    samples = design.sample.zeros(count)
    samples["x"] = x
    samples["target"] = x[:, outputs % inputs] // 2 + x[:, (outputs + 1) % inputs] // 4
    samples["learn"] = 1
    return samples


def _xorshift(state: int, count: int) -> list[int]:
    first, second, third = SHIFTS
    states = []
    for _ in range(count):
        states.append(state)
        state ^= (state << first) % (1 << NOISE_WIDTH)
        state ^= state >> second
        state ^= (state << third) % (1 << NOISE_WIDTH)
    return states
