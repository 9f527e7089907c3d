"""Folds a design until it fits a chip, or says what would."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ..design import Design
from ..errors import InputError
from ..registers import Preset
from ..schedule import foldings, schedule
from .flow import Resources
from .target import Target

_NAMES = "LUTs", "flip-flops", "multipliers", "RAM blocks"

_SURVIVING_FLIP_FLOPS = 0.75
"""Synthesis removes constant and unused bits, but in no shipped design this many."""
_MOST_WORDS_IN_LOGIC = 256
_LUTS_A_MULTIPLIER = 100
"""Roughly what it costs to feed one."""


class Shortage(NamedTuple):
    resource: str
    needed: int
    usable: int

    @property
    def ratio(self) -> float:
        return self.needed / max(self.usable, 0.5)


class Fitter:
    """Tries the cheap tests first: the schedule, then the unsynthesised design, then synthesis."""

    def __init__(self, target: Target, mhz: float, multipliers: int, say: Callable[[str], None]):
        self._target = target
        self._mhz = mhz
        self._say = say
        luts, ffs, dsps, brams = target.chip.capacity
        fill = target.chip.toolchain.fill
        self._usable = Resources(int(luts * fill), int(ffs * fill), min(dsps, multipliers), brams)

    def fit(self, design: Design, preset: Preset | None) -> Design:
        """About the fastest folding that fits."""
        outcome = self._fold(design, preset)
        if isinstance(outcome, Design):
            return outcome
        raise InputError(
            f"the design does not fit the {self._target.chip.name}: however it is folded, it needs "
            f"{outcome.needed:,} {outcome.resource} or more, and {outcome.usable:,} can be used. "
            f"{self._advice(design)}"
        )

    def _fold(self, design: Design, preset: Preset | None) -> Design | Shortage:
        shortages = []
        # After a failure, only a folding that is clearly smaller is worth synthesising.
        worth_trying = math.inf
        smallest: tuple[float, Design | None] = math.inf, None
        for candidate in foldings(design):
            multipliers = schedule(candidate).multipliers
            if shortage := self._shortage(Resources(0, 0, multipliers, 0)):
                shortages.append(shortage)
                continue
            sources = self._target.sources(candidate, preset, self._mhz)
            least = self._least(sources[0])
            if shortage := self._shortage(least):
                shortages.append(shortage)
                continue
            bulk = least.ffs + _LUTS_A_MULTIPLIER * multipliers
            if bulk > worth_trying:
                if bulk < smallest[0]:
                    smallest = bulk, candidate
                continue
            if not (shortage := self._synthesise(candidate, preset)):
                return candidate
            shortages.append(shortage)
            worth_trying = bulk / min(shortage.ratio, 1.25)
            smallest = min(bulk, smallest[0]), None
        if last := smallest[1]:
            if not (shortage := self._synthesise(last, preset)):
                return last
            shortages.append(shortage)
        return min(shortages, key=lambda shortage: shortage.ratio)

    def _synthesise(self, design: Design, preset: Preset | None) -> Shortage | None:
        self._say(f"synthesising at {schedule(design).clocks_per_sample} clocks a sample")
        sources = self._target.sources(design, preset, self._mhz)
        return self._shortage(self._target.chip.count(*sources).used)

    def _least(self, rtlil: str) -> Resources:
        """What the design's registers and large memories take at the very least."""
        registers = re.findall(r"cell \$dff \S+\s+parameter \\WIDTH (\d+)", rtlil)
        memories = re.findall(r"memory width (\d+) size (\d+)", rtlil)
        bits = sum(
            int(w) * int(depth) for w, depth in memories if int(depth) > _MOST_WORDS_IN_LOGIC
        )
        ffs = int(_SURVIVING_FLIP_FLOPS * sum(map(int, registers)))
        return Resources(0, ffs, 0, math.ceil(bits / self._target.chip.toolchain.ram_block_bits))

    def _shortage(self, needed: Resources) -> Shortage | None:
        worst = max(map(Shortage, _NAMES, needed, self._usable), key=lambda each: each.ratio)
        return worst if worst.needed > worst.usable else None

    def _advice(self, design: Design) -> str:
        for smaller, changes in _reductions(design):
            if isinstance(self._fold(smaller, None), Design):
                return f"It fits with {' and '.join(f'{k} = {v}' for k, v in changes.items())}."
        return "No smaller form of it fits either: use a larger board."


def _reductions(design: Design) -> Iterator[tuple[Design, dict[str, int]]]:
    """Halves again and again whichever setting saves the most weights."""
    changes: dict[str, int] = {}
    while halves := list(_halves(design)):
        design, name, value = min(halves, key=lambda half: half[0].weight_addresses.size)
        changes[name] = value
        yield design, changes


def _halves(design: Design) -> Iterator[tuple[Design, str, int]]:
    table = design.to_dict()
    for section in table["basis"], table:
        for name, value in section.items():
            if type(value) is int and value > 1:
                section[name] = value // 2
                with suppress(InputError):
                    half = Design.from_dict(table)
                    if half.weight_addresses.size < design.weight_addresses.size:
                        yield half, name, value // 2
                section[name] = value
