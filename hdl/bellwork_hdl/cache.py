"""Folders of compiled and routed results, named by a hash of what they were made from."""

import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


def cache_root() -> Path:
    return Path(os.environ.get("BELLWORK_CACHE") or user_cache_path("bellwork")).absolute()


def cached(kind: str, key: object, make: Callable[[Path], object]) -> Path:
    """The folder that `make` fills for `key`, whose `repr` must cover all that it depends on.

    Of several processes that ask at once, one makes it and the others wait. A folder whose
    `make` failed keeps its logs, and is made afresh the next time.
    """
    digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
    folder = cache_root() / kind / digest
    complete = folder / "complete"
    if not complete.exists():
        with FileLock(folder.with_suffix(".lock")):
            if not complete.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                make(folder)
                complete.touch()
    return folder
