"""Folds a design until it fits a chip, or says what would."""

import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..design import Design
from ..errors import InputError
from ..registers import Preset
from ..schedule import foldings, schedule
from .flow import Resources
from .target import Target
from .top import Contents

_NAMES = "LUTs", "flip-flops", "multipliers", "RAM blocks"

_SURVIVING_FLIP_FLOPS = 0.75
"""Synthesis removes constant and unused bits, but in no shipped design this many."""
_MOST_WORDS_IN_LOGIC = 256
_LUTS_A_MULTIPLIER = 100
"""Roughly what it costs to feed one."""
_CLOSE = 1.25
_CLOSE_TRIES = 3
"""Size before synthesis is only a guide, so after a close miss the next smallest are tried too."""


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

    def fit(self, design: Design, preset: Preset | None) -> Contents:
        """About the fastest folding that fits, with as much of the link as there is room for."""
        outcome = self._fold(design, preset)
        if isinstance(outcome, Contents):
            return outcome
        raise InputError(
            f"the design does not fit the {self._target.chip.name}: however it is folded, it needs "
            f"about {outcome.needed:,} {outcome.resource}, and {outcome.usable:,} can be used. "
            f"{self._advice(design, outcome)}"
        )

    def _fold(self, design: Design, preset: Preset | None) -> Contents | Shortage:
        link = self._target.link_options(design)
        short_of_multipliers, shortages, bulks = [], [], {}
        # After a failure, only a folding that is clearly smaller is worth synthesising.
        worth_trying = math.inf
        for candidate in foldings(design):
            multipliers = schedule(candidate).multipliers
            if shortage := self._shortage(Resources(0, 0, multipliers, 0)):
                short_of_multipliers.append(shortage)
                continue
            contents = Contents(candidate, preset, link)
            least = self._least(contents)
            bulks[candidate] = bulk = least.ffs + _LUTS_A_MULTIPLIER * multipliers
            if bulk <= worth_trying:
                if not (shortage := self._shortage(least) or self._synthesise(contents)):
                    return contents
                worth_trying = bulk / min(shortage.ratio, _CLOSE)
        for candidate in sorted(bulks, key=bulks.__getitem__)[:_CLOSE_TRIES]:
            outcome = self._trim_link(Contents(candidate, preset, link))
            if isinstance(outcome, Contents):
                return outcome
            shortages.append(outcome)
            if outcome.ratio > _CLOSE:
                break
        return min(shortages or short_of_multipliers, key=lambda each: each.ratio)

    def _trim_link(self, contents: Contents) -> Contents | Shortage:
        """The self-test goes first, and then the record buffer."""
        untested = replace(contents.link, self_test=False)
        smallest = contents._replace(link=replace(untested, record_depth=0))
        if shortage := self._shortage(self._least(smallest)) or self._synthesise(smallest):
            return shortage
        larger = contents, contents._replace(link=untested)
        return next((each for each in larger if not self._synthesise(each)), smallest)

    def _synthesise(self, contents: Contents) -> Shortage | None:
        self._say(f"synthesising at {schedule(contents.design).clocks_per_sample} clocks a sample")
        sources = self._target.sources(contents, self._mhz)
        return self._shortage(self._target.chip.count(*sources).used)

    def _least(self, contents: Contents) -> Resources:
        """What the design's registers and large memories take at the very least."""
        rtlil, _ = self._target.sources(contents, self._mhz)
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

    def _advice(self, design: Design, shortage: Shortage) -> str:
        changes: dict[str, object] = {}
        for smaller, changed in _reductions(design, options=shortage.resource != _NAMES[-1]):
            changes |= changed
            if isinstance(self._fold(smaller, None), Contents):
                settings = (f"{name} = {json.dumps(value)}" for name, value in changes.items())
                return f"It fits with {', '.join(settings)}."
        return "No smaller form of it fits either: use a larger board."


def _reductions(design: Design, *, options: bool) -> Iterator[tuple[Design, dict[str, object]]]:
    """Turns the basis's `options` off, and then keeps halving whatever saves the most weights."""
    if options:
        off: dict[str, object] = {}
        for name, value in design.to_dict()["basis"].items():
            nothing = False if value is True else "none"
            if value != nothing and (plainer := _changed(design, name, nothing)):
                design, off[name] = plainer, nothing
        if off:
            yield design, off
    while True:
        table = design.to_dict()
        halves: list[tuple[Design, dict[str, object]]] = [
            (half, {name: value // 2})
            for name, value in (table | table["basis"]).items()
            if type(value) is int
            and (half := _changed(design, name, value // 2))
            and half.weight_addresses.size < design.weight_addresses.size
        ]
        if not halves:
            return
        design, changed = min(halves, key=lambda half: half[0].weight_addresses.size)
        yield design, changed


def _changed(design: Design, name: str, value: object) -> Design | None:
    """None if no such design can be built."""
    table = design.to_dict()
    (table["basis"] if name in table["basis"] else table)[name] = value
    with suppress(InputError):
        return Design.from_dict(table)
    return None
