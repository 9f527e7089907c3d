"""The two ways an operation fails through no fault of the code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from string.templatelib import Interpolation, Template, convert


@dataclass(frozen=True)
class Option:
    """A keyword argument that a message names, with a value to give it if there is one."""

    name: str
    value: object = None

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value!r}"


class InputError(ValueError):
    """A file, an option or a design is wrong. The message names the cause.

    A message that names an `Option`, or that quotes another error, is a template string:
    `t"give {Option('smooth', 0)}"`. Python then reads `smooth=0`, and a command `--smooth 0`.
    """

    def __init__(self, message: str | Template) -> None:
        self._message = message
        super().__init__(self.spelled(str))

    def spelled(self, spell: Callable[[Option], str]) -> str:
        """The message, with each option as `spell` writes it."""

        def text(part: object) -> str:
            match part:
                case Option():
                    return spell(part)
                case InputError():
                    return part.spelled(spell)
                case Template():
                    return "".join(map(text, part))
                case Interpolation(value=Option() | InputError() | Template()):
                    return text(part.value)
                case Interpolation():
                    return format(convert(part.value, part.conversion), part.format_spec)
            return str(part)

        return text(self._message)


class ToolError(RuntimeError):
    """A tool or a device failed or is missing. The message says what to do about it."""


def require_between(
    name: str, value: float, low: float, high: float, why: str | Template = ""
) -> None:
    if not low <= value <= high:
        reason = t": {why}" if why else ""
        raise InputError(t"{name} must be between {low} and {high}, not {value}{reason}")


def require_distinct(columns: Sequence[str]) -> None:
    if twice := [name for name in columns if columns.count(name) > 1]:
        raise InputError(f"column {twice[0]!r} is given twice")
