"""Progress on standard error, shown only in a terminal and only once a job has lasted."""

from tqdm import tqdm


def progress_bar(
    label: str, total: int | None = None, *, unit: str = "samples", show: bool = True
) -> tqdm:
    """A context manager. Its `update` counts samples, and suits a device's `progress`."""
    return tqdm(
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
