"""How a model fares when its core is left alone: at rest, with wild targets, and after a change.

python -m benchmarks guards

All data is simulated.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.signal import cont2discrete, dlsim, lfilter

import bellwork
from bellwork.models.rows import rms
from bellwork_hdl.fixed import Reals

from .rls import SENSOR

type Record = dict[str, Reals]

SEEDS = range(1, 13)
_WARMUP = 50


def drive(seed: int, rows: int) -> Reals:
    return np.random.default_rng(seed).normal(size=rows // 10).repeat(10)


def measured(seed: int, values: Reals, noise: float | Reals) -> Reals:
    return values + noise * np.random.default_rng([seed, 1]).normal(size=values.shape)


def outputs(seed: int, u: Reals, noise: float, gain: float = 1.0) -> Record:
    """Of a plant of the second order and unit gain, whose output has an RMS of about 0.85."""
    return {"u": u, "y": measured(seed, gain * lfilter([0, 0.02, 0.02], [1, -1.7, 0.74], u), noise)}


def states(seed: int, u: Reals, noise: float, gain: float = 1.0) -> Record:
    """Of a mass on a spring, sampled 63 times a period."""
    a, b = np.array([[0, 1], [-25, -3]]), np.array([[0], [25 * gain]])
    clean = dlsim(cont2discrete((a, b, np.eye(2), 0 * b), 0.02), u)[1]
    y, speed = measured(seed, clean, noise * np.array([1, 4])).T
    return {"u": u, "y": y, "speed": speed}


@cache
def plant(form: Callable[..., Record], noise: float, rule: str | None = None) -> bellwork.Model:
    record = form(0, drive(0, 3000), noise)
    inputs = {"u": record.pop("u")}
    return bellwork.identify(**{form.__name__: record}, inputs=inputs, dt=0.02, rule=rule).model


def free_run_error(model: bellwork.Model, form: Callable[..., Record], gain: float = 1.0) -> float:
    """In percent of the true output, on a fresh input."""
    truth = form(99, drive(99, 3000), 0, gain)
    run = bellwork.predict(model, truth, warmup=_WARMUP).reshape(len(truth["y"]), -1)[:, 0]
    return float(100 * rms((run - truth["y"])[_WARMUP:]) / truth["y"].std())


def gain_error(model: Any, gain: float) -> float:
    """In percent."""
    return float(100 * abs(model.response(np.zeros(1))[0, 0, 0] / gain - 1))


def moved(
    form: Callable[..., Record], noise: float, gain: float, seed: int, **options: Any
) -> bellwork.Model:
    """After 1,000 more rows of a moving plant."""
    model = plant(form, noise, options.pop("rule", None))
    return bellwork.track(form(seed, drive(seed, 1000), noise, gain), start=model, **options).model


def rested_plant(rows: int, rule: str | None = None, **options: Any) -> float:
    """The free run's error, after that many noisy rows at a set point."""
    resting = {"u": np.ones(rows), "y": measured(1, np.ones(rows), 0.04)}
    end = bellwork.track(resting, start=plant(outputs, 0.04, rule), **options).model
    return free_run_error(end, outputs)


@cache
def sensor(rule: str | None = None) -> tuple[bellwork.Model, Reals]:
    """The fit of the example, and its inputs."""
    table = bellwork.read_table(SENSOR, ["counts", "celsius"])
    return bellwork.fit(table["counts"], table["celsius"], rule=rule).model, table["counts"]


def curve_change(counts: Reals, offsets: Reals, rule: str | None, **options: Any) -> Reals:
    """In °C, at the example's rows.

    Each new row has the ADC's jitter on its `counts`, and the fit and an offset as its target.
    """
    model, grid = sensor(rule)
    x, y = measured(2, counts, 0.7).round(), bellwork.predict(model, counts) + offsets
    end = bellwork.track(x, y, start=model, **options).model
    return bellwork.predict(end, grid) - bellwork.predict(model, grid)


def wild_target(rule: str | None = None, **options: Any) -> float:
    return abs(curve_change(np.array([2048.0]), np.array([10.0]), rule, **options)).max()


def rested_sensor(rows: int, rule: str | None = None, **options: Any) -> float:
    noise = measured(3, np.zeros(rows), 0.05)
    return abs(curve_change(np.full(rows, 2048.0), noise, rule, **options)).max()


def confined_sensor(rows: int, rule: str | None = None, **options: Any) -> float:
    """After rows that stay within a tenth of the range."""
    counts = np.random.default_rng(0).uniform(1900, 2250, rows)
    return abs(curve_change(counts, measured(3, np.zeros(rows), 0.05), rule, **options)).max()


def shifted_sensor(rule: str | None = None, **options: Any) -> float:
    """The RMS that is left to follow after 5,000 rows all over the range, each 1.5 °C higher."""
    counts = np.random.default_rng(0).choice(sensor(rule)[1][2:-2], 5000)
    return rms(curve_change(counts, measured(3, np.full(5000, 1.5), 0.05), rule, **options) - 1.5)


def _briefly_under_rls(case: Callable[..., float], rows: int, **options: Any) -> float:
    """Its virtual board is a hundred times slower."""
    return case(rows // 20 if options["rule"] == "rls" else rows, **options)


def table() -> Iterator[str]:
    yield "| Case | `nlms` | without guards | `rls` |"
    yield "|---|---|---|---|"
    columns = {"rule": "nlms"}, {"rule": "nlms", "guards": False}, {"rule": "rls"}
    cases = {
        "Sensor, one target 10 °C wrong, °C": wild_target,
        "Sensor, a million rows at 25 °C, °C": partial(_briefly_under_rls, rested_sensor, 10**6),
        "Sensor, a million rows in a tenth of its range, °C": partial(
            _briefly_under_rls, confined_sensor, 10**6
        ),
        "Sensor, 5,000 rows after a shift of 1.5 °C, RMS °C": shifted_sensor,
        "Plant, a million rows at a set point, %": partial(_briefly_under_rls, rested_plant, 10**6),
    }
    for name, case in cases.items():
        yield f"| {name} | {' | '.join(f'{case(**column):.2g}' for column in columns)} |"

    yield ""
    yield "| Known from | Noise | Rule | Unchanged | Gain up: gain | run | Gain down: gain | run |"
    yield "|---|---|---|---|---|---|---|---|"
    for form, noise, rule in (
        (form, noise, rule)
        for form in (outputs, states)
        for noise in (0.002, 0.04)
        for rule in ("nlms", "rls")
    ):
        errors = []
        for gain in 1.0, 1.3, 0.7:
            models = [moved(form, noise, gain, seed, rule=rule) for seed in SEEDS]
            errors += [[gain_error(model, gain) for model in models]] * (gain != 1)
            errors += [[free_run_error(model, form, gain) for model in models]]
        cells = " | ".join(f"{np.median(each):.2g} ({max(each):.2g})" for each in errors)
        yield f"| {form.__name__} | {noise} | `{rule}` | {cells} |"
