"""The two ways an operation fails through no fault of the code."""


class InputError(ValueError):
    """A file, an option or a design is wrong. The message names the cause."""


class ToolError(RuntimeError):
    """A tool or a device failed or is missing. The message says what to do about it."""


def require_between(name: str, value: float, low: float, high: float, why: str = "") -> None:
    if not low <= value <= high:
        reason = f": {why}" if why else ""
        raise InputError(f"{name} must be between {low} and {high}, not {value}{reason}")
