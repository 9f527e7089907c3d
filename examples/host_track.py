"""Follow a drifting curve on a board, a batch at a time, through the driver.

    bellwork serve gaussian-1d &              # prints a port
    python examples/host_track.py PORT        # or a real board's port

The curve is simulated. The driver works in codes; `design.formats` converts them.
"""

import sys

import numpy as np

from bellwork.driver import open_device
from bellwork_hdl.design import Design
from bellwork_hdl.registers import Preset

BATCHES, BATCH = 8, 2000


def main(port: str) -> None:
    rng = np.random.default_rng(0)
    with open_device(port, Design.load("gaussian-1d")) as device:
        formats = device.design.formats
        device.reset(Preset())
        device.set("step", formats.step.encode(0.5))

        for batch in range(BATCHES):
            x = rng.uniform(-0.7, 0.7, (BATCH, 1))
            y = 0.5 * np.sin(6 * x + 0.01 * batch)

            samples = device.design.sample.zeros(BATCH)
            samples["x"] = formats.data.encode(x)
            samples["target"] = formats.data.encode(y)
            samples["learn"] = 1
            prediction = formats.error.decode(device.process(samples)["prediction"])
            print(f"batch {batch}: rmse {np.sqrt(np.mean((y - prediction) ** 2)):.5f}")

        print(device.counters())


if __name__ == "__main__":
    main(sys.argv[1])
