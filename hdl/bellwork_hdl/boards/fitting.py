"""Folds a design until it fits a chip, or says what would."""

import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from ..design import Design
from ..errors import InputError
from ..guards import any_closed
from ..registers import Preset
from ..schedule import foldings
from ..specification import MAX_FOLD
from .flow import Resources
from .target import Target
from .top import Contents

_NAMES = "LUTs", "flip-flops", "multipliers", "RAM blocks"

_SURVIVING_FLIP_FLOPS = 0.75
"""Synthesis removes constant and unused bits, but in no shipped design this many."""
_SURELY_IN_BLOCK_RAM = 256
"""Words. No family builds a deeper memory from logic."""
_LUTS_A_MULTIPLIER = 100
"""Roughly what it costs to feed one."""
_LONGEST_STEP = 1.25
_MOST_FOR_GUARDS = 1.3
"""Guards make no core larger by more than this."""


class Shortage(NamedTuple):
    resource: str
    needed: int
    usable: int

    @property
    def ratio(self) -> float:
        return self.needed / max(self.usable, 0.5)


class Fitter:
    """Tries the cheap tests first: the schedule, then the unsynthesised design, then synthesis."""

    def __init__(
        self, target: Target, mhz: float, multipliers: int, say: Callable[[str], None]
    ) -> None:
        self._target = target
        self._mhz = mhz
        self._say = say
        self._counted: dict[tuple[str, str], Resources] = {}
        luts, ffs, dsps, brams = target.chip.capacity
        fill = target.chip.toolchain.fill
        self._usable = Resources(int(luts * fill), int(ffs * fill), min(dsps, multipliers), brams)

    def fit(self, design: Design, preset: Preset | None) -> Contents:
        """About the fastest folding that fits, with as much of the link as there is room for.

        Guards that `preset` leaves open are the first to go, and those that it sets the last.
        """
        needs_guards = design.guarded and preset is not None and any_closed(preset)
        smallest = self._smallest(design, preset)
        if shortage := self._estimate(smallest):
            raise self._refusal(design, shortage)

        link = self._target.link_options(design)
        # After a failure, only a folding that is clearly smaller is worth synthesising.
        worth_trying = math.inf
        for candidate in foldings(design):
            if candidate.schedule.multipliers > self._usable.dsps:
                continue
            contents = Contents(candidate, preset, link)
            least = self._least(contents)
            bulk = least.ffs + _LUTS_A_MULTIPLIER * least.dsps
            if bulk > worth_trying:
                continue
            if not (shortage := self._shortage(least) or self._synthesise(contents)):
                return contents
            if design.guarded and not needs_guards and shortage.ratio < _MOST_FOR_GUARDS:
                contents = contents._replace(design=replace(candidate, guards=False))
                if not (shortage := self._synthesise(contents)):
                    return contents
            if hopeless := self._synthesise(smallest):
                raise self._refusal(design, hopeless)
            worth_trying = bulk / min(shortage.ratio, _LONGEST_STEP)

        # The self-test goes first, and then the record buffer.
        links = link, replace(link, self_test=False), smallest.link
        for guards, trimmed in product([True] * needs_guards + [False], links):
            contents = Contents(replace(smallest.design, guards=guards), preset, trimmed)
            if not (shortage := self._synthesise(contents)):
                return contents
        assert shortage
        raise self._refusal(design, shortage)

    def shun(self, contents: Contents) -> None:
        """From now on, only what is smaller fits. A full chip cannot always be placed."""
        used = self._counted[self._target.sources(contents, self._mhz)]
        self._usable = self._usable._replace(luts=used.luts - 1)

    def _smallest(self, design: Design, preset: Preset | None) -> Contents:
        """The bare link, no guards and one lane. More folding adds registers."""
        usual = design.rule.usual_settings(design).get("fold", 1)
        one_lane = min(max(design.fold, usual, design.outputs * design.bank_count), MAX_FOLD)
        for candidate in foldings(replace(design, fold=one_lane, lookahead=0, guards=False)):
            if candidate.schedule.multipliers <= self._usable.dsps:
                break
        link = replace(self._target.link_options(design), self_test=False, record_depth=0)
        return Contents(candidate, preset, link)

    def _refusal(self, design: Design, shortage: Shortage) -> InputError:
        return InputError(
            f"the design does not fit the {self._target.chip.name}: folded to its smallest, it "
            f"needs at least {shortage.needed:,} {shortage.resource}, and {shortage.usable:,} can "
            f"be used. {self._advice(design, shortage)}"
        )

    def _estimate(self, contents: Contents) -> Shortage | None:
        return self._shortage(self._least(contents))

    def _synthesise(self, contents: Contents) -> Shortage | None:
        sources = self._target.sources(contents, self._mhz)
        if sources not in self._counted:
            clocks = contents.design.schedule.clocks_per_sample
            self._say(f"synthesising at {clocks} clocks a sample")
            self._counted[sources] = self._target.chip.count(*sources).used
        return self._shortage(self._counted[sources])

    def _least(self, contents: Contents) -> Resources:
        """What the design's registers and large memories take at the very least."""
        rtlil, _ = self._target.sources(contents, self._mhz)
        registers = re.findall(r"cell \$dff \S+\s+parameter \\WIDTH (\d+)", rtlil)
        # A block has one read port beside its write port, so each further one takes a copy.
        bits = sum(
            int(width) * int(depth) * _read_ports(module, name)
            for module in rtlil.split("\nmodule ")
            for width, depth, name in re.findall(r"memory width (\d+) size (\d+) (\S+)", module)
            if int(depth) > _SURELY_IN_BLOCK_RAM
        )
        ffs = int(_SURVIVING_FLIP_FLOPS * sum(map(int, registers)))
        brams = math.ceil(bits / self._target.chip.toolchain.ram_block_bits)
        return Resources(0, ffs, contents.design.schedule.multipliers, brams)

    def _shortage(self, needed: Resources) -> Shortage | None:
        worst = max(
            map(Shortage, _NAMES, needed, self._usable, strict=True), key=lambda each: each.ratio
        )
        return worst if worst.needed > worst.usable else None

    def _advice(self, design: Design, shortage: Shortage) -> str:
        changes: dict[str, object] = {}
        for smaller, changed in _reductions(design, options=shortage.resource != _NAMES[-1]):
            changes |= changed
            smallest = self._smallest(smaller, None)
            if not (self._estimate(smallest) or self._synthesise(smallest)):
                settings = (f"{name} = {json.dumps(value)}" for name, value in changes.items())
                return f"It fits with {', '.join(settings)}."
        return "No smaller form of it fits either: use a larger board."


def _read_ports(module: str, memory: str) -> int:
    ports = re.findall(r'cell \$memrd_v2 \S+\s+parameter \\MEMID "\\(\S+)"', module)
    return ports.count(memory)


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
