"""Ending a pass early without losing it."""

import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO, Self

from ..output import is_standard_output, open_output

_HANG_UP = getattr(signal, "SIGHUP", None)


@contextmanager
def stopping_by(handler: Callable[..., object], *others: int) -> Iterator[None]:
    """Within it, `handler` takes SIGTERM, the `others`, and a hang-up unless that is ignored."""
    signals = [signal.SIGTERM, *others]
    signals += [_HANG_UP] if _HANG_UP and signal.getsignal(_HANG_UP) != signal.SIG_IGN else []
    signals *= threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handler) for number in signals}
    try:
        yield
    finally:
        for number, other in before.items():
            signal.signal(number, other)


class Stop:
    """Within it, Ctrl-C ends `watch` between two items, and a second one interrupts as usual."""

    def __init__(self) -> None:
        self.requested = False
        self._waiting = False

    def __enter__(self) -> Self:
        self._handling = ExitStack()
        self._handling.enter_context(stopping_by(self._handle, signal.SIGINT))
        return self

    def __exit__(self, *_: object) -> None:
        self._handling.close()

    def watch[T](self, items: Iterable[T]) -> Iterator[T]:
        with suppress(KeyboardInterrupt):
            self._waiting = True
            for item in () if self.requested else items:
                self._waiting = False
                yield item
                self._waiting = True
                if self.requested:
                    break
            self._waiting = False

    def _handle(self, *_: object) -> None:
        urgent, self.requested = self.requested or self._waiting, True
        if urgent:
            raise KeyboardInterrupt


def spare(path: Path) -> Path:
    """A free name beside `path`, for what a failed pass had done."""
    names = (path.with_stem(f"{path.stem}-partial-{n}") for n in count(1))
    return next(name for name in names if not os.path.lexists(name))


@contextmanager
def open_live(path: Path) -> Iterator[BinaryIO]:
    """An output for rows that cannot be read again.

    It grows where it can be followed: at `path`, or beside a file that is there already. If the
    block fails, what was written is kept under a spare name.
    """
    if not is_replaceable(path):
        with open_output(path) as file:
            yield file
        return
    kept = spare(path)
    draft = kept if os.path.lexists(path) else path
    try:
        with draft.open("xb") as file:
            yield file
    except BaseException:
        draft.rename(kept)
        print(f"bellwork: the rows so far are in {kept}", file=sys.stderr)
        raise
    if draft != path:
        with draft.open("rb") as source, open_output(path) as file:
            shutil.copyfileobj(source, file)
        draft.unlink()


def is_replaceable(path: Path) -> bool:
    return not is_standard_output(path) and (path.is_file() or not path.exists())
