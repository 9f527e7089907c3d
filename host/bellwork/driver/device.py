"""What every back end offers, in codes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes, Format
from bellwork_hdl.registers import SNAPSHOT_BASE, WEIGHT_BASE, WORD, Access, Preset, Register

Progress = Callable[[int], object]
"""Called with the number of samples taken since the last call."""

_WORK = 1 << 17
"""About this many samples go to a back end at once. It bounds memory and paces progress."""


class Device(ABC):
    """A core, wherever it runs. The same calls give the same bits on every back end."""

    def __init__(self, name: str, design: Design) -> None:
        self.name = name
        self.design = design
        self._record = design.sample.zeros(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def process(self, samples: Records, progress: Progress | None = None) -> Records:
        """A result for each sample. Make the samples with `design.sample.zeros`."""
        self._check(samples)
        results = self.design.result.zeros(len(samples))
        for start in range(0, len(samples), _WORK):
            batch = samples[start : start + _WORK]
            results[start : start + _WORK] = self._process(batch)
            if progress:
                progress(len(batch))
        return results

    def load(self, samples: Records) -> None:
        """Keep a record, of any length, for `replay`. Nothing is learned yet."""
        self._check(samples)
        self._record = samples.copy()
        self._load()

    def replay(
        self, steps: ArrayLike, progress: Progress | None = None, *, rows: range | None = None
    ) -> None:
        """One pass over the loaded record for each code in `steps`, with no results.

        Each pass has the effect of `set("step", code)` and then `process(record[rows])`.
        """
        if not (length := len(self._record)):
            raise InputError("there is no record to replay; load one first")
        rows = range(length) if rows is None else rows
        if rows.step != 1 or not 0 <= rows.start < rows.stop <= length:
            raise InputError(f"rows must be consecutive ones of the record's {length}, not {rows}")
        codes = _checked("step", np.ravel(steps), self.design.registers["step"].format)
        at_once = max(1, _WORK // len(rows))
        for start in range(0, len(codes), at_once):
            batch = codes[start : start + at_once]
            self._replay(batch, rows)
            if progress:
                progress(len(batch) * len(rows))

    def get(self, name: str) -> Codes:
        """Every word of a register."""
        register = self._register(name)
        return register.format.from_bits(self._read(self._addresses(register)))

    def set(self, name: str, codes: ArrayLike) -> None:
        """Write a register: a code for each of its words, or one code for them all."""
        self._write(*self._words(name, codes))

    def _words(self, name: str, codes: ArrayLike) -> tuple[Codes, Codes]:
        """The addresses of a register, and what to write there."""
        register = self._register(name)
        if register.access in (Access.CONSTANT, Access.STATUS):
            raise InputError(f"the register {name} is read-only")
        words = _checked(name, np.ravel(codes), register.format)
        if len(words) not in (1, register.count):
            raise InputError(f"{name} takes {register.count} codes, not {len(words)}")
        return self._addresses(register), WORD.from_bits(np.resize(words, register.count))

    def flush(self) -> None:
        """Apply every pending update."""
        self.set("flush", 1)

    def counters(self) -> dict[str, int]:
        registers = self.design.registers
        names = [register.name for register in registers.with_access(Access.COUNTER)]
        words = self._read(np.array([registers.address(name) for name in names]))
        return dict(zip(names, words.tolist(), strict=True))

    def read_weights(self) -> Codes:
        """The weights, shaped as `design.weight_addresses`. Pending updates need a `flush`.

        They are one consistent set even while a board's own samples flow, if it has snapshots.
        """
        if self.design.snapshots:
            return self.snapshot()[1]
        return self._read_weights(WEIGHT_BASE)

    def snapshot(self) -> tuple[int, Codes]:
        """What the counter `samples` was at one moment, and the weights at that moment."""
        self.set("snapshot", 1)
        return int(self.get("snapshot_samples")[0]), self._read_weights(SNAPSHOT_BASE)

    def _read_weights(self, base: int) -> Codes:
        addresses = self.design.weight_addresses - WEIGHT_BASE + base
        words = self._read(addresses.ravel())
        return self.design.formats.weight.from_bits(words).reshape(addresses.shape)

    def write_weights(self, weights: ArrayLike) -> None:
        addresses = self.design.weight_addresses
        codes = _checked("weights", weights, self.design.formats.weight)
        if codes.shape != addresses.shape:
            raise InputError(f"weights must have the shape {addresses.shape}, not {codes.shape}")
        self._write(addresses.ravel(), WORD.from_bits(codes.ravel()))

    def reset(self, preset: Preset | None = None) -> None:
        """Return to the power-on state, or to `preset` in its place. The record stays loaded.

        A board may have been built to power on with a fitted model; `Preset()` starts from zero.
        """
        self._reset()
        if preset is not None:
            settings = self.design.registers.with_access(Access.SETTING)
            writes = [self._words(register.name, preset.words(register)) for register in settings]
            self._write(*np.hstack(writes))
            self.write_weights(self.design.weights_in(preset))

    def _register(self, name: str) -> Register:
        if name not in self.design.registers:
            known = ", ".join(register.name for register in self.design.registers)
            raise InputError(f"the design has no register {name!r}; it has {known}")
        return self.design.registers[name]

    def _addresses(self, register: Register) -> Codes:
        return self.design.registers.address(register.name) + np.arange(register.count)

    def _check(self, samples: Records) -> None:
        if samples.ndim != 1 or samples.dtype != self.design.sample.zeros(0).dtype:
            raise InputError("these are not this design's samples; use design.sample.zeros")
        for field in self.design.sample:
            _require_fit(field.name, samples[field.name], field.format)

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _process(self, samples: Records) -> Records: ...

    @abstractmethod
    def _load(self) -> None:
        """Take note that `_record` has changed."""

    @abstractmethod
    def _replay(self, steps: Codes, rows: range) -> None: ...

    @abstractmethod
    def _read(self, addresses: Codes) -> Codes: ...

    @abstractmethod
    def _write(self, addresses: Codes, words: Codes) -> None:
        """The addresses are distinct, and may be written in any order."""

    @abstractmethod
    def _reset(self) -> None: ...


def _checked(name: str, values: ArrayLike, number_format: Format) -> Codes:
    codes = np.asarray(values)
    if codes.size and codes.dtype.kind not in "biu":
        raise InputError(f"{name} takes integer codes; see Format.encode")
    _require_fit(name, codes, number_format)
    return codes.astype(np.int64)


def _require_fit(name: str, codes: np.ndarray, number_format: Format) -> None:
    low, high = number_format.min, number_format.max
    if codes.size and not low <= codes.min() <= codes.max() <= high:
        stray = codes.min() if codes.min() < low else codes.max()
        raise InputError(f"{name} takes codes from {low} to {high}, not {stray}")
