"""Folders of compiled and routed results, named by a hash of what they were made from."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

_SIZES = "sizes.json"


def cache_root() -> Path:
    return Path(os.environ.get("BELLWORK_CACHE") or user_cache_path("bellwork")).absolute()


def cached(kind: str, key: object, make: Callable[[Path], object]) -> Path:
    """The folder that `make` fills for `key`, whose `repr` must cover all that it depends on.

    Of several processes that ask at once, one makes it and the others wait. A folder whose
    `make` failed keeps its logs, and is made afresh the next time.
    """
    digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
    folder = cache_root() / kind / digest
    if not _is_whole(folder):
        with FileLock(folder.with_suffix(".lock")):
            if not _is_whole(folder):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                make(folder)
                (folder / _SIZES).write_text(_sizes(folder))
    return folder


def _sizes(folder: Path) -> str:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != _SIZES)
    return json.dumps({str(path.relative_to(folder)): path.stat().st_size for path in files})


def _is_whole(folder: Path) -> bool:
    """Whether every file is there as it was made. A crash or a full disk can cut one short."""
    try:
        sizes = json.loads((folder / _SIZES).read_bytes())
        return all((folder / name).stat().st_size == size for name, size in sizes.items())
    except OSError, ValueError:
        return False
