"""What a bench does to a core, and what the model says must come of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from bellwork_hdl.design import Design
from bellwork_hdl.fields import Payload, Records
from bellwork_hdl.registers import WORD, Preset

from ..model import CoreModel

_MOST_WEIGHTS_READ = 300


@dataclass(frozen=True)
class Stream:
    """Samples and their results as integers. `gaps` and `stalls` are chances in each clock."""

    samples: list[int]
    results: list[int]
    gaps: float
    stalls: float


@dataclass(frozen=True)
class Request:
    address: int
    write: int | None
    response: int


@dataclass(frozen=True)
class MidStreamReset:
    """Offer `samples` while results are refused, and reset before they are through."""

    samples: list[int]


@dataclass
class Script:
    """Each method adds a step, and runs it on the model."""

    design: Design
    preset: Preset | None = None
    steps: list[Stream | Request | MidStreamReset] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.model = CoreModel(self.design, self.preset)

    def stream(self, samples: Records, gaps: float = 0.0, stalls: float = 0.0) -> None:
        results = _words(self.design.result, self.model.process(samples))
        self.steps.append(Stream(_words(self.design.sample, samples), results, gaps, stalls))

    def write(self, address: int, code: int) -> None:
        self.model.write(address, code)
        self.steps.append(Request(address, int(WORD.from_bits(code)), 0))

    def read(self, address: int) -> None:
        self.steps.append(Request(address, None, self.model.read(address)))

    def set(self, register: str, *codes: int) -> None:
        for index, code in enumerate(codes):
            self.write(self.design.registers.address(register) + index, code)

    def check_state(self) -> None:
        """Read every register and weight. Of a large array, read a spread of those in use."""
        for address in range(self.design.registers.word_count):
            self.read(address)
        addresses = self.design.weight_addresses.ravel().tolist()
        if len(addresses) > _MOST_WEIGHTS_READ:
            addresses = [address for address in addresses if self.model.read(address)]
        for address in addresses[:: len(addresses) // (_MOST_WEIGHTS_READ + 1) + 1]:
            self.read(address)

    def reset(self, samples: Records) -> None:
        self.model = CoreModel(self.design, self.preset)
        self.steps.append(MidStreamReset(_words(self.design.sample, samples)))


def stimuli(design: Design, length: int, rng: np.random.Generator) -> Iterator[tuple[str, Records]]:
    """White, slow, stepped, constant and full-scale inputs, with targets that depend on them."""
    data, inputs = design.formats.data, design.basis.input_count
    time = np.arange(length)[:, None]
    signals = {
        "white": rng.uniform(-1, 1, (length, inputs)),
        "slow": 0.9 * np.sin(time / 50 + rng.uniform(0, 6, inputs)),
        "stepped": rng.uniform(-1, 1, (length, inputs))[time[:, 0] // 20],
        "constant": np.full((length, inputs), 0.3),
        "full-scale": rng.choice([-1.0, 1.0], (length, inputs)),
    }
    for name, x in signals.items():
        samples = design.sample.zeros(length)
        for member in design.sample:
            shape = samples[member.name].shape
            samples[member.name] = rng.integers(member.format.min, member.format.max + 1, shape)
        target = 0.7 * np.sin(3 * x @ rng.uniform(-1, 1, (inputs, design.outputs)))
        target += rng.normal(0, 0.02, target.shape)
        if name == "full-scale":
            target = rng.choice([-1.0, 1.0], target.shape)
        samples["x"], samples["target"] = data.encode(x), data.encode(target)
        if design.warp_width:  # Of every size, with the signs of the data.
            samples["x"] <<= rng.integers(0, design.warp_width - data.width + 1, x.shape)
        samples["learn"] = rng.random(length) < 0.9
        yield name, samples


def workout(
    design: Design,
    preset: Preset | None = None,
    length: int = 80,
    settings: Sequence[dict[str, list[int]]] = ({},),
) -> Script:
    """Every stimulus, step and kind of stall, with saturation, live reads and a reset.

    Each stimulus runs under the next of `settings`, which gives codes for the basis's registers.
    """
    rng = np.random.default_rng(0)
    script, formats = Script(design, preset), design.formats
    signals = dict(stimuli(design, length, rng))
    conditions = (0.5, 0, 0), (1.5, 0, 0), (1.0, 0.5, 0), (0.004, 0.2, 0.7), (0.0003, 0.9, 0.2)
    for index, (samples, (step, gaps, stalls)) in enumerate(
        zip(signals.values(), conditions, strict=True)
    ):
        for name, codes in settings[index % len(settings)].items():
            script.set(name, *codes)
        script.set("step", int(formats.step.encode(step)))
        script.stream(samples, gaps, stalls)
    script.stream(signals["white"][:1])
    script.check_state()

    if design.guarded:
        _work_guards(script, signals)

    script.set("flush", 1)
    extremes = np.array([formats.weight.min, formats.weight.max])
    for address in rng.permutation(design.weight_addresses.ravel())[:_MOST_WEIGHTS_READ].tolist():
        script.write(address, int(rng.choice(extremes) * 0.999))
    script.set("step", formats.step.max)
    script.stream(signals["full-scale"])
    inputs = design.basis.input_count
    script.set("input_low", *[formats.data.min // 2] * inputs)
    script.set("input_high", *[formats.data.max // 2] * inputs)
    script.stream(signals["white"], 0.1, 0.1)
    script.set("flush", 1)
    script.check_state()
    script.set("samples", 0)
    script.read(design.registers.address("samples"))

    script.reset(signals["full-scale"])
    if "warm_up" in design.registers:
        script.set("warm_up", 3)
    script.stream(signals["slow"], 0.1, 0.1)
    script.set("flush", 1)
    script.check_state()
    return script


def _work_guards(script: Script, signals: dict[str, Records]) -> None:
    """Rest and motion, and errors on both sides of a limit. The guards stay closed afterwards."""
    design, full_scale = script.design, script.design.formats.data.max
    limits = {"jitter": full_scale // 16, "hold": 2, "error_limit": full_scale // 4, "patience": 2}
    limits["aftermath"] = 1
    limits["ceiling"] = 1 << max(design.weight_width - 17, 0)
    for name, code in limits.items():
        if name in design.registers:
            script.set(name, *[code] * design.registers[name].count)
    script.set("step", int(design.formats.step.encode(0.5)))
    script.stream(signals["slow"])
    script.stream(signals["white"], 0.2, 0.2)
    script.check_state()


def _words(payload: Payload, records: Records) -> list[int]:
    raw, size = payload.pack(records), payload.byte_count
    return [int.from_bytes(raw[i : i + size], "little") for i in range(0, len(raw), size)]
