"""What a static map asks of its basis."""

from abc import ABC, abstractmethod
from typing import ClassVar

from bellwork_hdl.bases import Basis
from bellwork_hdl.bases.bernstein import Bernstein
from bellwork_hdl.bases.gaussian import Gaussian
from bellwork_hdl.bases.static import Static
from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes, Reals
from bellwork_hdl.registers import Preset

from ...driver import Device


class MapBasis(ABC):
    """The defaults suit a `Static` block.

    name: as `--basis` spells it.
    block: the feature block of its designs.
    """

    name: ClassVar[str]
    block: ClassVar[type[Basis]]

    def shipped(self, inputs: int) -> str:
        """The shipped design to use where it is large enough. There need not be one."""
        return f"{self.name}-{inputs}d"

    @abstractmethod
    def design(self, inputs: int, outputs: int, size: int | None) -> Design:
        """A design that holds `size`, or a usual size. Like sizes should share one."""

    def capacity(self, design: Design) -> int:
        return _block(design).capacity

    def input_codes(self, design: Design, size: int) -> tuple[int, int]:
        """The codes of the ends of an input's range. A size that does not fit is refused."""
        active = _block(design).active(design, size)
        return active.low, active.high

    def start(self, design: Design, size: int) -> Preset:
        """The state before anything is learned."""
        settings = _block(design).active(design, size).settings
        return Preset({name: (code,) for name, code in settings.items()})

    def placed(self, design: Design, size: int, preset: Preset, codes: Codes) -> Preset:
        """That state, with the units moved to suit these rows of input codes if they can be."""
        return preset

    def float_features(
        self, design: Design, size: int, preset: Preset, codes: Reals
    ) -> Reals | None:
        """[row, weight] for unrounded input codes, if the map is linear in its weights."""
        if not isinstance(design.basis, Gaussian | Bernstein):
            return None
        from bellwork_sim.reference.arrays import array_features  # SciPy is slow to import.

        return array_features(design, codes, size)

    def derivative_gain(self, design: Design, size: int, preset: Preset, order: int) -> float:
        """Turns an output into the derivative by an input whose range is scaled to [0, 1]."""
        return _block(design).derivative_gain(size, order)

    def derivative(
        self, device: Device, size: int, preset: Preset, samples: Records, order: int
    ) -> Reals:
        """[sample, output] of a one-input map that `device` holds, with codes for both units."""
        array = device.design.basis
        if not (isinstance(array, Static) and array.derivatives):
            raise InputError(f"this {self.name} design gives no derivatives")
        samples["order"] = order
        low, high = self.input_codes(device.design, size)
        per_code = self.derivative_gain(device.design, size, preset, order) / (high - low) ** order
        return device.process(samples)["prediction"] * per_code


def _block(design: Design) -> Static:
    assert isinstance(design.basis, Static)
    return design.basis
