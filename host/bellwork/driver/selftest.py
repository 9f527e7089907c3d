"""Checks a board against the model, and shows it learning at the core's own rate."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bellwork_hdl.errors import require_between
from bellwork_hdl.fields import Records
from bellwork_hdl.registers import Preset
from bellwork_sim.model.stimulus import stimulus

from .board import BoardDevice
from .device import Device
from .model import ModelDevice

_PROBE = 1000


@dataclass(frozen=True)
class SelfTest:
    """What a self-test found.

    checks: whether the board gave the model's bits, for each part that was tried.
    clocks_per_sample, samples_per_second: of the on-chip run, by the board's own counter.
    rmse_before, rmse_after: on samples that were not learned, as fractions of full scale.
    recoveries: how often the line lost something, which was then sent again.
    """

    checks: dict[str, bool]
    samples: int
    clocks_per_sample: float
    samples_per_second: float
    rmse_before: float
    rmse_after: float
    recoveries: int

    @property
    def passed(self) -> bool:
        return all(self.checks.values())


def self_test(board: BoardDevice, samples: int = 10_000) -> SelfTest:
    """The board forgets what it has learned, and is left in its power-on state."""
    require_between("the number of samples", samples, 1, 1_000_000, "the model must follow them")
    board.excite(0)  # A bitstream without the self-test is refused before anything is lost.
    design, model = board.design, ModelDevice(board.design)
    learned, probe = np.split(stimulus(design, samples + _PROBE), [samples])
    weight = design.formats.weight
    pattern = np.random.default_rng(0).integers(
        weight.min, weight.max, design.weight_addresses.shape, endpoint=True
    )

    def same_state() -> bool:
        board.flush()
        model.flush()
        same_weights = np.array_equal(board.read_weights(), model.read_weights())
        return same_weights and board.counters() == model.counters()

    def agree(exercise: Callable[[Device], Records | None]) -> bool:
        given, expected = (exercise(device) for device in (board, model))
        same_results = given is None or expected is None or np.array_equal(given, expected)
        return same_state() and same_results

    def replay(device: Device) -> None:
        device.load(probe)
        device.replay(design.formats.step.encode([0.5, 0.25]))

    checks = {
        "weights": agree(lambda device: device.reset(Preset(weights=pattern))),
        "stream": agree(lambda device: _from_zero(device).process(probe)),
        "record": agree(replay),
    }

    probe["learn"] = 0
    before = _rmse(_from_zero(board), probe)
    clocks = _from_zero(board).excite(samples)
    _from_zero(model).process(learned)
    checks["on-chip"] = same_state()
    after = _rmse(board, probe)
    board.reset()

    rate = samples * board.identity.core_hz / clocks
    return SelfTest(
        checks, samples, clocks / samples, rate, before, after, board.connection.recoveries
    )


def _from_zero[AnyDevice: Device](device: AnyDevice) -> AnyDevice:
    device.reset(Preset())
    return device


def _rmse(device: Device, probe: Records) -> float:
    errors = probe["target"] - device.process(probe)["prediction"]
    return float(np.sqrt(np.mean(device.design.formats.data.decode(errors) ** 2)))
