"""The twin of the guards."""

import math
from dataclasses import replace

import numpy as np

from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Codes, Flags
from bellwork_hdl.guards import DOUBT_SHIFT, NUDGE_SHIFT, RESPITE_SHIFT

from .bases.basis import Batch


class InputGuards:
    """The warm-up and the rest gate. In a design without them, they are open."""

    def __init__(self, design: Design) -> None:
        self._age = 0
        self._left = 0
        self._ranges = [range(0)] * design.basis.input_count

    def warmed_up(self, batch: Batch) -> Batch:
        [warm_up] = batch.settings.get("warm_up", [0])
        cold = np.arange(len(batch.x)) < warm_up - self._age
        self._age += int(cold.sum())
        return replace(batch, learn=batch.learn & ~cold)

    def resting(self, batch: Batch) -> Flags:
        resting, [hold] = np.zeros(len(batch.x), bool), batch.settings.get("hold", [0])
        jitters = batch.settings["jitter"].tolist() if hold else []
        for t in np.flatnonzero(batch.learn & bool(hold)):
            moved = False
            for place, (x, jitter) in enumerate(zip(batch.x[t].tolist(), jitters, strict=True)):
                if x not in self._ranges[place]:
                    self._ranges[place], moved = range(x - jitter, x + jitter + 1), True
            resting[t] = not (moved or self._left)
            self._left = hold if moved else max(self._left - 1, 0)
        return resting


class Screen:
    """Is shown the errors of each sample that would be learned, and counts the wild ones."""

    def __init__(self, outputs: int) -> None:
        self.wild_targets = 0
        self._doubt = np.zeros(outputs, np.int64)
        self._believed = np.zeros(outputs, bool)
        self._age = math.inf

    @staticmethod
    def is_open(batch: Batch) -> bool:
        return not np.any(batch.settings.get("error_limit", 0))

    def __call__(
        self, batch: Batch, errors: Codes, nudge_shift: int = NUDGE_SHIFT
    ) -> tuple[Flags, Codes]:
        """For each output, whether its target is wild, and the nudge to learn if so."""
        limit, doubt = batch.settings["error_limit"], self._doubt
        screened, exhausted = limit > 0, doubt >> DOUBT_SHIFT >= batch.settings["patience"]
        outside = screened & (abs(errors) > limit)
        wild = outside & ~self._believed
        self._believed[screened] = (exhausted | self._believed & (doubt > 0))[screened]
        doubt += np.where(outside, ~exhausted << DOUBT_SHIFT, -1 * (screened & (doubt > 0)))
        nudges = wild * np.where(errors < 0, ~(limit >> nudge_shift), limit >> nudge_shift)
        [aftermath] = batch.settings.get("aftermath", [0])
        tainted = self._age < aftermath
        if self._age < aftermath << RESPITE_SHIFT:
            self._age += 1
        elif wild.any():
            self._age = 0
        self.wild_targets += bool(wild.any() or tainted)
        return wild | tainted, nudges
