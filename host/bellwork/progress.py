"""Progress on standard error, shown only in a terminal and only once a job has lasted."""

from threading import RLock

from tqdm import tqdm


class _Bar(tqdm):
    """Of one process. The lock that tqdm shares between processes would start another."""


_Bar.set_lock(RLock())


def progress_bar(
    label: str, total: int | None = None, *, unit: str = "samples", show: bool = True
) -> tqdm:
    """A context manager. Its `update` counts samples, and suits a device's `progress`."""
    return _Bar(
        desc=label,
        total=total,
        unit=f" {unit}",
        unit_scale=unit == "samples",
        delay=0.3,
        miniters=1,
        leave=False,
        dynamic_ncols=True,
        disable=None if show else True,
    )
