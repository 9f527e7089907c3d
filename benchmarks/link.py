"""Times the virtual board through the driver, and measures how well the link fills a line.

python -m benchmarks.link
"""

import os
import time
from collections.abc import Callable, Iterator
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from bellwork.driver import BoardDevice, open_device
from bellwork_hdl.design import Design, shipped_designs
from bellwork_hdl.link import BAUD
from bellwork_sim.model.stimulus import stimulus
from bellwork_sim.testing.line import Line
from bellwork_sim.virtual import VirtualBoard

SAMPLES = 100_000
ROUND_TRIP = 0.016


def cpu_seconds(job: Callable[[], object]) -> float:
    """Those of the compiler included."""

    def now() -> float:
        times = os.times()
        return time.process_time() + times.children_user + times.children_system

    start = now()
    job()
    return now() - start


def virtual_row(name: str) -> str:
    design = Design.load(name)
    samples = stimulus(design, SAMPLES)
    with TemporaryDirectory() as cache, patch.dict(os.environ, BELLWORK_CACHE=cache):
        cold, warm = (cpu_seconds(lambda: open_device("virtual", design).close()) for _ in range(2))
        with open_device("virtual", design) as device:
            streamed = SAMPLES / cpu_seconds(lambda: device.process(samples))
            device.load(samples)
            replayed = SAMPLES / cpu_seconds(lambda: device.replay(device.get("step")))
    rates = " | ".join(f"{np.round(rate, -3):,.0f}" for rate in (streamed, replayed))
    return f"| `{name}` | {cold:.1f} | {1e3 * warm:.0f} | {rates} |"


def line_row(fault_rate: float, count: int) -> str:
    design = Design.load("gaussian-1d")
    line = Line(VirtualBoard(design, host_baud=BAUD), round_trip=ROUND_TRIP, fault_rate=fault_rate)
    with BoardDevice(line, "the line") as device:
        start = line.now()
        device.process(stimulus(design, count))
        rate = count / (line.now() - start)
    share = rate * design.sample.byte_count / (BAUD / 10)
    return f"| {fault_rate:g} | {count:,} | {share:.1%} | {np.round(rate, -2):,.0f} |"


def table() -> Iterator[str]:
    yield "| Design | Cold start, s | Warm start, ms | Streamed a second | Replayed a second |"
    yield "|---|---|---|---|---|"
    yield from map(virtual_row, shipped_designs())
    yield ""
    yield "| Share of bytes damaged | Samples | Payload's share of the line | Samples a second |"
    yield "|---|---|---|---|"
    for fault_rate, count in (0, SAMPLES), (1e-5, SAMPLES), (1e-3, SAMPLES // 20):
        yield line_row(fault_rate, count)


if __name__ == "__main__":
    print(*table(), sep="\n")
