"""How well `identify` does with its default settings, on the virtual board.

python -m benchmarks.systems [SECTION ...]

The measured records are read from the folder that BELLWORK_DATA names.
"""

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.io import loadmat

import bellwork
from bellwork.models import Model
from bellwork.models.rows import rms
from bellwork_hdl.fixed import Reals
from bellwork_sim.reference.hopfield import (
    descent_multiplications,
    hopfield,
    hopfield_multiplications,
)
from bellwork_sim.reference.lms import lms
from bellwork_sim.reference.plants import random_record, standard_record

from .records import varied_records

Row = tuple[str, str, str, str]
"""The case, what the device learned, least squares, and a figure to compare."""

SEEDS = range(5)
WARMUP = 50


def matrices(model: Model) -> Reals:
    return np.hstack([model.A, model.B])


def noisy(rng: np.random.Generator, states: Reals) -> Reals:
    return states + rng.normal(size=states.shape) * 0.01 * np.sqrt(np.mean(states**2, axis=0))


def percent(shares: ArrayLike) -> str:
    return f"{100 * np.max(shares):.2g}%"


def standard_plant() -> Iterator[Row]:
    cases = {
        "states and derivatives": (100, True, False),
        "states alone": (100, False, False),
        "states with 1% noise": (100, False, True),
        "states with 1% noise, 1 kHz": (1000, False, True),
    }
    for name, (hertz, derivatives, noise) in cases.items():
        errors = []
        for rng in map(np.random.default_rng, SEEDS):
            record = standard_record(rng, hertz=hertz)
            result = bellwork.identify(
                states=noisy(rng, record.states) if noise else record.states,
                derivatives=record.derivatives if derivatives else None,
                inputs=record.inputs,
                dt=1 / hertz,
            )
            models = result.model, result.least_squares
            errors.append([record.error(matrices(model))[0] for model in models])
        yield f"Standard plant, {name}", *map(percent, np.transpose(errors)), ""


def drifting_plant() -> Iterator[Row]:
    for name in "states and derivatives", "states alone", "states with 1% noise":
        errors = []
        for rng in map(np.random.default_rng, SEEDS):
            record = standard_record(rng, seconds=80, drift=0.1)
            states = noisy(rng, record.states) if "noise" in name else record.states
            columns = {"states": states, "inputs": record.inputs}
            if "derivatives" in name:
                columns["derivatives"] = record.derivatives
            model = bellwork.identify(**columns, dt=0.01).model
            with bellwork.open_session(model) as session:
                entries = session.feed(*columns.values()).extra
            rows = [[entries[f"{m}_{i}_{j}"] for m, j in ("A1", "A2", "B1")] for i in "12"]
            errors.append(record.error(np.transpose(rows, (2, 0, 1)))[record.time >= 10])
        yield f"Drifting plant after 10 s, {name}", percent(errors), "", ""


def random_plants() -> Iterator[Row]:
    """A third of them are drawn until their condition number is near the limit."""
    rng, errors, conditions = np.random.default_rng(0), [], []
    while len(errors) < 20:
        states = 2 + len(errors) % 5
        record = random_record(rng, states, int(rng.integers(1, 3)), 4000)
        least = 500 if states > 3 and len(errors) % 2 else 0
        if least < record.condition <= 1000:
            result = bellwork.identify(
                states=record.states, inputs=record.inputs, derivatives=record.derivatives, dt=0.01
            )
            models = result.model, result.least_squares
            errors.append([record.error(matrices(model), scaled=True)[0] for model in models])
            conditions.append(record.condition)
    name = f"20 random plants, condition numbers {min(conditions):.0f} to {max(conditions):.0f}"
    yield name, *map(percent, np.transpose(errors)), ""


def against_hopfield() -> Iterator[Row]:
    """Both in floating point and in one pass, each with the best of a grid of settings."""
    rng = np.random.default_rng(0)
    record = standard_record(rng)
    for name, states in ("clean", record.states), ("1% noise", noisy(rng, record.states)):
        signals = np.hstack([states, record.inputs])
        sizes, rates = signals.std(axis=0), record.derivatives.std(axis=0)
        z, d = signals / sizes, record.derivatives / rates

        def error(weights: Reals) -> float:
            return record.error(weights * rates[:, None] / sizes)[0]  # noqa: B023

        settings = [(gain, memory) for gain in (0.125, 0.5) for memory in (64, 512, 4096)]
        network = min(error(hopfield(z, d, *both, bound=4)[-1]) for both in settings)
        descent = min(error(lms(z, d, 2.0**-n, least_energy=3)[1]) for n in range(1, 8))
        yield f"One pass in float, {name}", percent(descent), "", f"Hopfield {percent(network)}"
    for size in (2, 1), (4, 2), (8, 4):
        name = "Multiplications a sample, {} states and {} inputs".format(*size)
        yield (
            name,
            str(descent_multiplications(*size)),
            "",
            f"Hopfield {hopfield_multiplications(*size)}",
        )


def free_runs(name: str, unit: str, train: tuple, tests: dict, *, nonlinear: bool) -> Iterator[Row]:
    """`train` is (input, output), and each of `tests` that pair and a published figure."""
    start = sum(os.times()[:4])
    result = bellwork.identify(inputs=train[0], outputs=train[1], nonlinear=nonlinear)
    seconds = sum(os.times()[:4]) - start
    name += ", nonlinear" if nonlinear else ", linear"
    for test, (u, y, published) in tests.items():
        runs = (bellwork.predict(m, {"u": u, "y": y}) for m in (result.model, result.least_squares))
        errors = (np.sqrt(np.mean((run - y)[WARMUP:] ** 2)) for run in runs)
        yield name + test, *(f"{error:#.4g}{unit}" for error in errors), published
    yield f"{name}, CPU time with any compile", f"{seconds:.0f} s", "", ""


def silverbox_parts(folder: Path) -> list[Reals]:
    """The input and the output, in mV, of the training part and of the two tests."""
    file = folder / "silverbox/SNLS80mV.csv"
    volts = np.loadtxt(file, delimiter=",", skiprows=1, usecols=(0, 1))
    return [1e3 * volts[a:b].T for a, b in ((40650, 105712), (105712, 127400), (100, 40575))]


def silverbox(folder: Path) -> Iterator[Row]:
    train, test, arrow = silverbox_parts(folder)
    published = ("ARX 6.95", "ARX 14.2"), ("NARX 0.640, best 0.301", "NARX 2.25, best 0.26")
    for nonlinear, (on_test, on_arrow) in enumerate(published):
        tests = {", multisine": (*test, on_test), ", arrow": (*arrow, on_arrow)}
        yield from free_runs("Silverbox", " mV", train, tests, nonlinear=bool(nonlinear))


def free_run_error(result: bellwork.Identified, u: Reals, y: Reals, warmup: int = WARMUP) -> Reals:
    run = bellwork.predict(result.model, np.c_[u, y], warmup=warmup)
    return rms((run - y)[warmup:], axis=0)


def over_linear(seed: int) -> float:
    """The error of `nonlinear` on the fresh rows of a varied plant, over that without it."""
    (u, y), fresh = varied_records(seed)
    linear, curved = (bellwork.identify(inputs=u, outputs=y, nonlinear=n) for n in (False, True))
    return float(free_run_error(curved, *fresh) / free_run_error(linear, *fresh))


def varied_plants() -> Iterator[Row]:
    ratios = [over_linear(seed) for seed in range(30)]
    yield (
        "30 varied plants, nonlinear over linear",
        f"{min(ratios):.2f} to {max(ratios):.2f}",
        "",
        "",
    )


def tank_columns(folder: Path) -> Reals:
    file = folder / "cascaded_tanks/dataBenchmark.csv"
    return np.loadtxt(file, delimiter=",", skiprows=1, usecols=range(4)).T


def tanks_error(folder: Path, cut: int) -> float:
    u, u_test, y, y_test = tank_columns(folder)
    result = bellwork.identify(inputs=u[cut:], outputs=y[cut:], nonlinear=True)
    return float(free_run_error(result, u_test, y_test))


def cut_tanks(folder: Path) -> Iterator[Row]:
    errors = [tanks_error(folder, cut) for cut in range(31)]
    yield "The same, less 0 to 30 leading rows", f"{min(errors):.3f} to {max(errors):.3f} V", "", ""


def heaters_errors(folder: Path, cut: int = 0) -> Reals:
    rows = np.loadtxt(folder / "tclab/tclab_3s.txt", delimiter=",", skiprows=1)
    u, y = rows[:, 1:3], rows[:, 3:]
    result = bellwork.identify(inputs=u[cut:140], outputs=y[cut:140])
    return free_run_error(result, u[140:], y[140:], warmup=10)


def heaters(folder: Path) -> Iterator[Row]:
    errors, both = [heaters_errors(folder, cut) for cut in range(11)], "{:.2f} and {:.2f} °C".format
    yield "Two heaters", both(*errors[0]), "", "ARX 0.88 and 1.48"
    for name, summary in ("median", np.median), ("worst", np.max):
        yield f"The same, less 0 to 10 leading rows, {name}", both(*summary(errors, 0)), "", ""


def pendulum(folder: Path) -> Iterator[Row]:
    file = loadmat(folder / "pendulum/SinglePendulumDataForParameterEstimation.mat")
    swings, test = [part[0] for part in file["Y_id"][:, 0]], file["Y_vad"][0, 0][0]
    result = bellwork.identify(outputs=np.concatenate(swings), dt=0.001, nonlinear=True)
    runs = (bellwork.predict(m, test) for m in (result.model, result.least_squares))
    errors = (f"{rms((run - test)[WARMUP:]):.3g} rad" for run in runs)
    yield "Pendulum, from its angle alone", *errors, f"swing {test.std():.2f} RMS"


def tanks(folder: Path) -> Iterator[Row]:
    u, u_test, y, y_test = tank_columns(folder)
    for nonlinear, published in enumerate(["ARX 0.685", "NARX 0.413, best 0.191"]):
        tests = {"": (u_test, y_test, published)}
        yield from free_runs("Cascaded tanks", " V", (u, y), tests, nonlinear=bool(nonlinear))


def dryer(folder: Path) -> Iterator[Row]:
    rows = np.loadtxt(folder / "daisy/dryer.dat")
    yield from free_runs("Dryer", "", rows[:500].T, {"": (*rows[500:].T, "")}, nonlinear=False)


def emps(folder: Path) -> Iterator[Row]:
    file = loadmat(folder / "emps/DATA_EMPS.mat", squeeze_me=True)
    result = bellwork.identify(
        states={"speed": np.gradient(file["qm"], file["t"])},
        inputs={"force": file["vir"] * file["gtau"]},
        time=file["t"],
        signs=["speed"],
        constant=True,
    )
    learned, direct = (
        np.array([1, -m.A[0, 0], -m.signs["speed"][0], -m.c[0]]) / m.B[0, 0]
        for m in (result.model, result.least_squares)
    )
    published = {"mass, kg": 95.11, "viscous friction, N s/m": 203.5}
    published |= {"Coulomb friction, N": 20.39, "offset, N": -3.16}
    for name, own, other in zip(published, learned, direct, strict=True):
        yield f"EMPS {name}", f"{own:.4g}", f"{other:.4g}", str(published[name])


SIMULATED: list[Callable] = [
    standard_plant,
    drifting_plant,
    random_plants,
    against_hopfield,
    varied_plants,
]
MEASURED: list[Callable] = [silverbox, tanks, cut_tanks, heaters, pendulum, dryer, emps]


def table(names: Sequence[str] = ()) -> Iterator[str]:
    """Lines of Markdown. Errors of [A B] are the worst of their runs; others are free-run RMSE."""
    yield "| Case | Learned | Least squares | To compare |"
    yield "|---|---|---|---|"
    folder = os.environ.get("BELLWORK_DATA")
    for section in (s for s in SIMULATED + MEASURED if not names or s.__name__ in names):
        if section in SIMULATED:
            rows = section()
        elif folder:
            rows = section(Path(folder) / "systems")
        else:
            rows = [(section.__name__, "skipped: BELLWORK_DATA is not set", "", "")]
        yield from (f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    warnings.simplefilter("default", RuntimeWarning)
    for line in table(sys.argv[1:]):
        print(line, flush=True)
