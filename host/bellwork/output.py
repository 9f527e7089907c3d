"""Writing files so that a failure loses nothing. The path `-` is standard output."""

import errno
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from bellwork_hdl.errors import InputError


@contextmanager
def open_output(path: str | Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` when the block ends without an exception.

    Pipes and devices cannot be replaced, and are written directly.
    """
    path = Path(path)
    if is_standard_output(path):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    check_writable(path)
    if _is_stream(path):
        with path.open("ab") as file:
            yield file
        return
    path = Path(os.path.realpath(path))  # A symbolic link stays one.
    draft = path.with_name(f".bellwork-{os.urandom(6).hex()}.part")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise OSError(f"cannot write {path}: {error.strerror}") from None
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_output(path: str | Path, content: str | bytes) -> None:
    with open_output(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def check_writable(path: Path, *, folder: bool = False) -> None:
    """Refuse a file that could not be written, or a folder that could not be made and filled."""
    try:
        # `exists` and `is_dir` take a name that is too long, a loop of links or a closed folder
        # for a path that is free.
        with suppress(FileNotFoundError):
            path.stat()
        if folder:
            nearest = next(p for p in (path, *path.absolute().parents) if p.exists())
            _require(nearest.is_dir(), errno.ENOTDIR)
            _require(os.access(nearest, os.W_OK), errno.EACCES)
        elif not is_standard_output(path):
            _require(not path.is_dir(), errno.EISDIR)
            _require(not path.exists() or os.access(path, os.W_OK), errno.EACCES)
            if not _is_stream(path):
                if not (parent := Path(os.path.realpath(path)).parent).is_dir():
                    raise InputError(f"cannot write {path}: there is no folder {parent}")
                _require(os.access(parent, os.W_OK), errno.EACCES)
                _require(shutil.disk_usage(parent).free > 0, errno.ENOSPC)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def is_standard_output(path: Path) -> bool:
    return str(path) in ("-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")


def would_replace(output: Path, other: Path) -> bool:
    """Whether writing `output` destroys `other`, which need not exist yet."""
    if is_standard_output(output) or _is_stream(output):
        return False
    try:
        return output.samefile("/dev/stdin" if str(other) == "-" else other)
    except OSError:
        return os.path.realpath(output) == os.path.realpath(other)


def _is_stream(path: Path) -> bool:
    inherited = str(path).startswith(("/dev/stderr", "/dev/fd/", "/proc/self/fd/"))
    return path.exists() and not path.is_dir() and (inherited or not path.is_file())


def _require(condition: bool, code: int) -> None:
    if not condition:
        raise OSError(code, os.strerror(code))
