import numpy as np
import pytest

from bellwork.driver import BoardDevice, open_device
from bellwork_hdl.design import Design
from bellwork_sim.testing.line import Line
from bellwork_sim.virtual import VirtualBoard


@pytest.fixture(scope="session")
def design():
    return Design.load("gaussian-1d")


@pytest.fixture(scope="session")
def make_samples():
    def make(design, count, seed=0):
        rng = np.random.default_rng(seed)
        samples, data = design.sample.zeros(count), design.formats.data
        samples["x"] = rng.integers(data.min, data.max + 1, samples["x"].shape)
        curve = 0.6 * np.sin(4 * data.decode(samples["x"][:, :1]))
        samples["target"] = data.encode(curve + rng.normal(0, 0.05, samples["target"].shape))
        samples["learn"] = rng.random(count) < 0.95
        return samples

    return make


@pytest.fixture(scope="session")
def state():
    def read(device):
        device.flush()
        return device.read_weights().tolist(), device.counters()

    return read


@pytest.fixture(scope="session")
def clean_run(design, state):
    """The results and the final state, over a perfect line."""

    def run(samples):
        with open_device("virtual", design) as device:
            return device.process(samples).tobytes(), state(device)

    return run


@pytest.fixture
def connect(design):
    def connect(host_baud=None, **conditions):
        line = Line(VirtualBoard(design, host_baud=host_baud), **conditions)
        return BoardDevice(line, "the line"), line

    return connect
