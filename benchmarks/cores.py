"""Routes shipped designs, as exported for an ECP5, and tabulates their rates and sizes.

python -m benchmarks.cores [DESIGN ...]
"""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from statistics import median
from typing import NamedTuple

from amaranth.hdl import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from bellwork.exporting import drop_in
from bellwork_hdl.boards.flow import Report
from bellwork_hdl.boards.measure import route
from bellwork_hdl.design import Design

from .streams import distance_from_float


class Job(NamedTuple):
    """The seeds to route a design with, how many copies share the chip, and `route`'s flow."""

    seeds: Sequence[int] = (1, 2, 3)
    copies: int = 1
    plain: bool = False


JOBS = {
    "gaussian-1d": Job(),
    # nextpnr's router stalls on the seeds that are left out, here and below.
    "bernstein-1d": Job((2,)),
    "fir-16": Job(),
    "state-space-4x2": Job((1, 2)),
    "sigmoid-network": Job(),
    # These two nearly fill the chip's blocks, and a seed takes a quarter of an hour.
    "gaussian-2d": Job((1,)),
    "gaussian-1d-channels": Job((1,), copies=6),
    "fir-16-rls": Job((2,), plain=True),
    # A seed takes about an hour.
    "gaussian-1d-rls": Job((1,), plain=True),
}
HEADINGS = ("Design", "Million samples a second", "MHz by seed", "Latency, ns", "Look-ahead")
HEADINGS += ("LUTs", "Multipliers", "RAM blocks", "Codes from float", "Stages before the learner")


class SideBySide(wiring.Component):
    """Components of one kind, each with ports of its own."""

    def __init__(self, copies: Sequence[wiring.Component]) -> None:
        self._copies = copies
        super().__init__({"copies": Out(copies[0].signature).array(len(copies))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for index, (ports, copy) in enumerate(zip(self.copies, self._copies, strict=True)):
            m.submodules[f"copy_{index}"] = copy
            wiring.connect(m, wiring.flipped(ports), copy)
        return m


def routed(name: str, seed: int) -> Report:
    if JOBS[name].copies == 1:
        return route(drop_in(name, family="ecp5"), seed, plain=JOBS[name].plain)
    # The copies take the block RAM that snapshots would need.
    copies = [drop_in(name, family="ecp5", snapshots=False) for _ in range(JOBS[name].copies)]
    return route(SideBySide(copies), seed)


def routes(names: Sequence[str]) -> Iterator[list[Report]]:
    """For each design, a report for each seed. They are cached by a hash of the netlist."""
    with ProcessPoolExecutor() as pool:
        yield from map(list, [pool.map(routed, repeat(name), JOBS[name].seeds) for name in names])


def median_mhz(reports: Sequence[Report]) -> float:
    return median(report.fmax_mhz for report in reports)


def rate(name: str, reports: Sequence[Report]) -> float:
    """In millions of samples a second."""
    return JOBS[name].copies * median_mhz(reports) / Design.load(name).schedule.clocks_per_sample


def label(name: str) -> str:
    copies = JOBS[name].copies
    return f"`{name}`" + (f", {copies} copies" if copies > 1 else "")


def row(name: str, reports: Sequence[Report]) -> list[str]:
    design = Design.load(name)
    timing, used = design.schedule, reports[0].used
    return [
        label(name),
        f"{rate(name, reports):.1f}",
        ", ".join(f"{report.fmax_mhz:.1f}" for report in reports),
        f"{1000 * timing.latency_clocks / median_mhz(reports):.0f}",
        *(f"{count:,}" for count in (timing.lookahead, used.luts, used.dsps, used.brams)),
        f"{distance_from_float(design):.1f}",
        ", ".join(["input limits", *design.basis.stages]),
    ]


def table(names: Sequence[str] = tuple(JOBS)) -> Iterator[str]:
    """Lines of Markdown."""
    yield f"| {' | '.join(HEADINGS)} |"
    yield "|---" * len(HEADINGS) + "|"
    for name, reports in zip(names, routes(names), strict=True):
        yield f"| {' | '.join(row(name, reports))} |"


if __name__ == "__main__":
    for line in table(sys.argv[1:] or [*JOBS]):
        print(line, flush=True)
