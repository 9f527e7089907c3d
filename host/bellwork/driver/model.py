"""The bit-exact numpy model as a device."""

import numpy as np

from bellwork_hdl.design import Design
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes
from bellwork_hdl.registers import WORD
from bellwork_sim.model import CoreModel

from .device import Device


class ModelDevice(Device):
    def __init__(self, design: Design) -> None:
        super().__init__("model", design)
        self._reset()

    def close(self) -> None:
        """A model holds nothing open."""

    def _process(self, samples: Records) -> Records:
        return self._core.process(samples)

    def _load(self) -> None:
        """The model reads the record where it is."""

    def _replay(self, steps: Codes, rows: range) -> None:
        for step in steps.tolist():
            self._core.write(self.design.registers.address("step"), step)
            self._core.process(self._record[rows.start : rows.stop])

    def _read(self, addresses: Codes) -> Codes:
        return WORD.from_bits(np.array([self._core.read(place) for place in addresses.tolist()]))

    def _write(self, addresses: Codes, words: Codes) -> None:
        for address, word in zip(addresses.tolist(), words.tolist(), strict=True):
            self._core.write(address, word)

    def _reset(self) -> None:
        self._core = CoreModel(self.design)
