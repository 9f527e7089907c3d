"""A whole core, as seen from its streams and its bus."""

from dataclasses import replace

import numpy as np

from bellwork_hdl.design import Design
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes
from bellwork_hdl.registers import SNAPSHOT_BASE, WEIGHT_BASE, WORD, Access, Preset

from .bases import basis_model
from .bases.basis import Batch
from .guards import InputGuards, Screen
from .integers import saturated
from .rules import RULE_MODELS

_BATCH_LENGTH = 4096
"""Bounds the memory that features take. It has no effect on the bits."""


class CoreModel:
    """The twin of `Core`, fresh from reset. Addresses that hold no weight are not modelled."""

    def __init__(self, design: Design, preset: Preset | None = None) -> None:
        preset = preset or Preset()
        self.design = design
        self._basis = basis_model(design, design.schedule.plan.max_lag)
        self._rule = RULE_MODELS[design.rule](design)
        self._guards, self._screen = InputGuards(design), Screen(design.outputs)
        self._weights = self._rule.weights.reshape(-1)
        self._weights[design.weight_addresses - WEIGHT_BASE] = design.weights_in(preset)
        self._snapshot = self._weights[:0]
        self._words = {r.name: design.codes(preset, r.name) for r in design.registers}
        self._map = [(r, index) for r in design.registers for index in range(r.count)]

    def process(self, samples: Records) -> Records:
        results = self.design.result.zeros(len(samples))
        for start in range(0, len(samples), _BATCH_LENGTH):
            part = slice(start, start + _BATCH_LENGTH)
            results["prediction"][part] = self._run(
                Batch.of(self.design, samples[part], self._words)
            )
        return results

    def _run(self, given: Batch) -> Codes:
        given = self._guards.warmed_up(given)
        resting, batch = self._guards.resting(given), self._basis.preprocess(given)
        batch = replace(batch, learn=batch.learn & ~resting)
        predictions, clipped = self._rule.run(batch, self._basis.features(batch), self._screen)
        wide = self._basis.postprocess(given, batch, predictions)
        results = saturated(wide, self.design.formats.error)
        counts: dict[str, int | np.integer] = {
            "samples": len(batch.x),
            "out_of_range": batch.out_of_range.sum(),
            "error_saturations": (clipped | (results != wide).any(axis=1)).sum(),
            "resting": resting.sum(),
            "wild_targets": self._screen.wild_targets,
        }
        self._screen.wild_targets = 0
        for name in counts.keys() & self._words.keys():
            self._words[name] += counts[name]
        return results

    def read(self, address: int) -> int:
        """The word on the bus, as an unsigned number."""
        self._collect_saturations()
        word = np.int64(0)
        if address < len(self._map):
            register, index = self._map[address]
            word = self._words[register.name][index]
        elif 0 <= address - WEIGHT_BASE < len(self._weights):
            word = self._weights[address - WEIGHT_BASE]
        elif 0 <= address - SNAPSHOT_BASE < len(self._snapshot):
            word = self._snapshot[address - SNAPSHOT_BASE]
        return int(WORD.from_bits(word))

    def write(self, address: int, word: int) -> None:
        self._collect_saturations()
        if address < len(self._map):
            register, index = self._map[address]
            if register.name == "flush":
                self._rule.flush()
            elif register.name == "snapshot":
                self._snapshot = self._weights.copy()
                self._words["snapshot_samples"][:] = self._words["samples"]
            elif register.access is Access.SETTING:
                self._words[register.name][index] = register.format.from_bits(word)
            elif register.access is Access.COUNTER:
                self._words[register.name][index] = 0
        elif 0 <= address - WEIGHT_BASE < len(self._weights):
            self._weights[address - WEIGHT_BASE] = self.design.formats.weight.from_bits(word)

    def _collect_saturations(self) -> None:
        self._words["weight_saturations"] += self._rule.weight_saturations
        self._rule.weight_saturations = 0
