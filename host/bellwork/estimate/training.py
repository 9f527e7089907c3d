"""Learning on a device, in passes over a record."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise, starmap
from typing import Self

import numpy as np

from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes, Flags
from bellwork_hdl.registers import Settings

from ..driver import Device, Progress
from ..models import Model

_GROWTH = 1.3
"""The ratio of the samples learned at successive checkpoints."""

_PIECES = 24


@dataclass(frozen=True)
class Stage:
    """Write `settings`, and then pass over `record` once for each code in `steps`.

    checkpoint: whether it ends in a checkpoint, even if none is due.
    """

    record: Records
    steps: Codes
    settings: Settings = field(default_factory=dict)
    checkpoint: bool = False


@dataclass(frozen=True)
class TrainingRun[M: Model]:
    """The stages that take a device from `start` to the weights of some of its `outputs`."""

    start: M
    stages: Sequence[Stage]
    outputs: Flags

    @property
    def sample_count(self) -> int:
        return sum(len(stage.steps) * len(stage.record) for stage in self.stages)

    def with_records(self, change: Callable[[Records], Records]) -> Self:
        """Stages that shared a record still do, so that it is loaded once."""
        records = {id(stage.record): stage.record for stage in self.stages}
        changed = {key: change(record) for key, record in records.items()}
        stages = [replace(stage, record=changed[id(stage.record)]) for stage in self.stages]
        return replace(self, stages=[stage for stage in stages if len(stage.record)])


def first_pass(record: Records, step: int, settings: Settings | None = None) -> list[Stage]:
    """A pass in growing pieces, each with a checkpoint, since most is learned early."""
    ends = np.unique(np.geomspace(1, len(record), _PIECES).round().astype(int))
    pieces = np.split(record, ends[:-1])
    return [Stage(piece, np.array([step]), settings or {}, checkpoint=True) for piece in pieces]


def learn_stage(device: Device, stage: Stage) -> None:
    """Goes on from the weights that `device` has."""
    device.load(stage.record)
    _configure(device, stage)
    device.replay(stage.steps)


def train(device: Device, run: TrainingRun, progress: Progress | None = None) -> Iterator[int]:
    """Resets `device` and runs `run`, pausing at checkpoints for the caller to look.

    It gives the samples learned so far. Checkpoints grow rarer, and the last is at the end.
    """
    device.reset(run.start.preset)
    learned = checkpoint = 0
    for stage, rows in _loaded(device, run.stages):
        _configure(device, stage)
        steps, length = stage.steps, len(rows)
        while len(steps):
            passes = max(1, math.ceil((checkpoint * _GROWTH - learned) / length))
            now, steps = np.split(steps, [passes])
            device.replay(now, progress, rows=rows)
            learned += len(now) * length
            if learned >= checkpoint * _GROWTH or (stage.checkpoint and not len(steps)):
                yield (checkpoint := learned)
    if checkpoint < learned:
        yield learned


def _loaded(device: Device, stages: Sequence[Stage]) -> Iterator[tuple[Stage, range]]:
    """Each stage, and its rows in what `device` holds. Records that alternate are held together."""
    last_use = {id(stage.record): index for index, stage in enumerate(stages)}
    start = end = 0
    for index, stage in enumerate(stages):
        end = max(end, last_use[id(stage.record)])
        if index == end:
            together, start = stages[start : end + 1], end + 1
            records = {id(each.record): each.record for each in together}
            bounds = pairwise(accumulate(map(len, records.values()), initial=0))
            places = dict(zip(records, starmap(range, bounds), strict=True))
            device.load(np.concatenate([*records.values()]))
            yield from ((each, places[id(each.record)]) for each in together)


def _configure(device: Device, stage: Stage) -> None:
    for name, words in stage.settings.items():
        device.set(name, words)
