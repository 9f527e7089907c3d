"""How well recursive least squares learns on the virtual board, beside the gradient rule.

python -m benchmarks rls

Silverbox is read from the folder that BELLWORK_DATA names.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

import bellwork
from bellwork.driver import Device
from bellwork.models.adaptation import adaptation
from bellwork_hdl.fixed import Reals
from bellwork_hdl.registers import Preset

from .systems import WARMUP, silverbox_parts

SENSOR = Path(__file__).parents[1] / "examples/sensor.csv"
ORDERS = {
    "sorted": lambda count: np.arange(count),
    "reversed": lambda count: np.arange(count)[::-1],
    "shuffled": lambda count: np.random.default_rng(0).permutation(count),
}
POOR_INPUTS = {
    "a lone sine": lambda count: 0.4 * np.sin(0.3 * np.arange(count)),
    "silence": np.zeros,
}
NOISE = 1e-3


def correlated(rng: np.random.Generator, count: int, level: float = 0.25) -> Reals:
    """AR(0.95), at that RMS."""
    innovations = rng.normal(0, level * np.sqrt(1 - 0.95**2), count + 200)
    return lfilter([1], [1, -0.95], innovations)[200:].clip(-0.99, 0.99)


def tap_error(device: Device, rng: np.random.Generator, x: Reals, **pace: float) -> float:
    """In decibels, after learning a random filter of 16 taps from zero."""
    design, taps = device.design, rng.normal(size=16)
    taps *= 0.25 / np.linalg.norm(taps)
    samples = design.sample.zeros(len(x))
    samples["x"][:, 0] = design.formats.data.encode(x)
    target = lfilter(taps, 1, x) + rng.normal(0, NOISE, len(x))
    samples["target"][:, 0], samples["learn"] = design.formats.data.encode(target), 1
    device.reset(Preset(adaptation(design, **pace)))
    device.process(samples)
    device.flush()
    [learned] = design.rule.weights(design, device.read_weights())
    return float(20 * np.log10(np.linalg.norm(learned - taps) / np.linalg.norm(taps)))


def early_tap_error(device: Device, level: float = 0.25, **pace: float) -> float:
    """After 128 samples. The median of 20 seeds."""
    rngs = map(np.random.default_rng, range(20))
    return float(np.median([tap_error(device, r, correlated(r, 128, level), **pace) for r in rngs]))


def tap_error_after(device: Device, poor: Reals) -> float:
    """With forgetting, after 500 samples of a good input and then all of a `poor` one."""
    rng = np.random.default_rng(0)
    return tap_error(device, rng, np.append(correlated(rng, 500), poor), forget=0.99)


def sensor_error(order: str, **options: str) -> float:
    """The RMS error in °C of the map that one pass leaves."""
    table = bellwork.read_table(SENSOR, ["counts", "celsius"])
    x, y = (table[name][ORDERS[order](len(table))] for name in ("counts", "celsius"))
    model = bellwork.track(x, y, **options).model
    return float(np.sqrt(np.mean((bellwork.predict(model, x) - y) ** 2)))


def silverbox(folder: Path, *, nonlinear: bool) -> str:
    (u, y), test, _ = silverbox_parts(folder)
    result = bellwork.identify(inputs=u, outputs=y, nonlinear=nonlinear, rule="rls")
    rows = dict(zip("uy", test, strict=True))
    runs = (bellwork.predict(model, rows) for model in (result.model, result.least_squares))
    learned, direct = (np.sqrt(np.mean((run - rows["y"])[WARMUP:] ** 2)) for run in runs)
    return f"{learned:#.4g} in {result.convergence.passes} pass; solved directly, {direct:#.4g}"


def table() -> Iterator[str]:
    yield "| Case | `rls` | `nlms` |"
    yield "|---|---|---|"
    for order in ORDERS:
        errors = (f"{sensor_error(order, rule=rule):.2g}" for rule in ("rls", "nlms"))
        yield f"| Sensor, one pass, {order}, °C | {' | '.join(errors)} |"
    with (
        bellwork.open_device("virtual", bellwork.Design.load("fir-16-rls")) as exact,
        bellwork.open_device("virtual", bellwork.Design.load("fir-16")) as gradient,
    ):
        for level in 0.25, 0.1:
            both = early_tap_error(exact, level), early_tap_error(gradient, level, step=1)
            cells = " | ".join(f"{error:.1f}" for error in both)
            yield f"| Taps after 128 samples at an RMS of {level}, dB | {cells} |"
        for name, poor in POOR_INPUTS.items():
            error = tap_error_after(exact, poor(100_000))
            yield f"| Taps after 100,000 samples of {name}, dB | {error:.1f} | |"
    if folder := os.environ.get("BELLWORK_DATA"):
        for kind in "linear", "nonlinear":
            figures = silverbox(Path(folder) / "systems", nonlinear=kind == "nonlinear")
            yield f"| Silverbox, {kind}, multisine, mV | {figures} | |"
