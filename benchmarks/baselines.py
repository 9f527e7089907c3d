"""Bellwork beside the usual ways to run its rules: rates, and summed errors on a slow input.

It also draws build/bench/baselines.png.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from statistics import median
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from bellwork.models.adaptation import by_least_squares
from bellwork_hdl.boards.measure import route
from bellwork_hdl.design import Design
from bellwork_hdl.families import FAMILIES
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Reals
from bellwork_hdl.parts import Parts

from . import cores
from .rivals.cpu import best_seconds, in_c, in_padasip
from .rivals.gateware import Lms, simulated_errors
from .streams import core_errors, stream

JOBS = ("fir-16", "gaussian-1d", "gaussian-1d-channels")
LEAST_SQUARES_JOBS = ("fir-16-rls", "gaussian-1d-rls")
STEPS = (0.125, 0.25, 0.5, 1.0, 1.5)
SHIFTS = range(2, 9)
TURNS = 2000
_TIMED_SAMPLES = 40_000
"""Few enough to stay in a CPU's cache."""


class Entry(NamedTuple):
    """Rates are in millions of samples a second. The error is at the best of the steps tried."""

    name: str
    white_rate: float
    slow_rate: float
    step: float
    error: float


def best(errors_at: Callable[[float], Reals], steps: Iterable[float]) -> tuple[float, float]:
    """The step with the least summed squared error, and that error."""
    sums = {step: float(np.sum(errors_at(step) ** 2)) for step in steps}
    return min(sums.items(), key=lambda pair: pair[1])


def steps(design: Design) -> Iterable[float]:
    """Least squares has no step to tune."""
    return [1.0] if by_least_squares(design) else STEPS


def bellwork(name: str, design: Design, slow: Records) -> Entry:
    rate = cores.rate(name, *cores.routes([name]))
    return Entry("Bellwork", rate, rate, *best(partial(core_errors, design, slow), steps(design)))


def _routed_mhz(shift: int, pipelined: bool, seed: int) -> float:
    return route(Lms(FAMILIES["ecp5"], shift, pipelined=pipelined), seed, 250).fmax_mhz


def gateware(design: Design, slow: Records, *, pipelined: bool) -> Entry:
    shifts = {2.0**-shift: shift for shift in SHIFTS}

    def errors_at(step: float) -> Reals:
        filter_ = Lms(Parts(), shifts[step], pipelined=pipelined)
        codes = slow["x"][:, 0], slow["target"][:, 0].astype(int)
        return design.formats.error.decode(simulated_errors(filter_, *codes))

    step, error = best(errors_at, shifts)
    with ProcessPoolExecutor() as pool:
        mhz = median(pool.map(partial(_routed_mhz, shifts[step], pipelined), cores.Job().seeds))
    return Entry("delayed LMS" if pipelined else "single-clock LMS", mhz, mhz, step, error)


def cpu(name: str, job: str, design: Design, slow: Records) -> Entry:
    """It is timed on the channels of all the copies that are routed, and scored on those of one."""
    prepare, repeats = {"C": (in_c, 50), "padasip": (in_padasip, 3)}[name]
    step, error = best(lambda step: prepare(design, slow, step)(), steps(design))
    whole = replace(design, channels=cores.JOBS[job].copies * design.channels)

    def rate(kind: str) -> float:
        samples = stream(whole, kind, _TIMED_SAMPLES // whole.channels)
        return len(samples) / best_seconds(prepare(whole, samples, step), repeats) / 1e6

    return Entry(name, rate("white"), rate("slow"), step, error)


def entries(job: str) -> list[Entry]:
    design = Design.load(job)
    slow = stream(design, "slow", TURNS)
    found = [bellwork(job, design, slow)]
    if job == "fir-16":
        found += [gateware(design, slow, pipelined=pipelined) for pipelined in (False, True)]
    programs = ["C", "padasip"] if design.channels == 1 else ["C"]
    return found + [cpu(name, job, design, slow) for name in programs]


def plot(results: dict[str, list[Entry]]) -> None:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    names = dict.fromkeys(entry.name for found in results.values() for entry in found)
    markers = dict(zip(names, "*so^D", strict=True))
    for axes, (job, found) in zip(figure.subplots(1, len(results)), results.items(), strict=True):
        for entry in found:
            style = {"marker": markers[entry.name], "color": f"C{[*names].index(entry.name)}"}
            size = 260 if entry.name == "Bellwork" else 36
            axes.scatter(entry.slow_rate, entry.error, size, label=entry.name, zorder=2, **style)
        title = cores.label(job).replace("`", "")
        axes.set(title=title, xscale="log", xlim=(0.1, 3000), xlabel="million samples a second")
        axes.set_ylim(0, 1.2 * max(entry.error for entry in found))
        axes.grid(color="#e6e8eb")
    figure.axes[0].set_ylabel("summed squared error")
    figure.axes[0].legend()
    figure.savefig("build/bench/baselines.png", dpi=100)


def table() -> Iterator[str]:
    yield "| Job | Learner | Million a second, white | Slow | Best step | Summed error, slow |"
    yield "|---|---|--:|--:|--:|--:|"
    results = {}
    for job in *JOBS, *LEAST_SQUARES_JOBS:
        results[job] = entries(job)
        for name, *figures in results[job]:
            yield f"| {cores.label(job)} | {name} | {' | '.join(f'{x:.3g}' for x in figures)} |"
    plot({job: results[job] for job in JOBS})
