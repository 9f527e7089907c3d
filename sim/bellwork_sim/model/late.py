"""The twin of `LateCore`."""

from collections import deque

from bellwork_hdl.design import Design
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes
from bellwork_hdl.registers import Preset

from .core import CoreModel
from .integers import saturated


class LateModel:
    """The delay is however many more times `predict` has been called than `learn`, less one."""

    def __init__(self, design: Design, preset: Preset | None = None) -> None:
        self.core = CoreModel(design, preset)
        self._waiting: deque[tuple[Records, Codes]] = deque()

    def predict(self, sample: Records) -> Codes:
        """`sample` is one record."""
        unlearned = sample.copy()
        unlearned["learn"] = unlearned["target"] = 0
        [prediction] = self.core.process(unlearned)["prediction"]
        self._waiting.append((sample.copy(), prediction))
        return prediction

    def learn(self, value: Codes | int, *, is_error: bool = False) -> None:
        """The target, or the measured error, of the oldest sample that has had none."""
        sample, prediction = self._waiting.popleft()
        sample["target"] = saturated(prediction * is_error + value, self.core.design.formats.data)
        if "late" in (sample.dtype.names or ()):
            sample["late"] = 1
        self.core.process(sample)
