"""What the API raises and warns of."""

from bellwork_hdl.errors import InputError, ToolError

__all__ = ["GuardWarning", "IdentificationWarning", "InputError", "SaturationWarning", "ToolError"]


class SaturationWarning(RuntimeWarning):
    """Some rows were outside the model's range, or were clipped."""


class GuardWarning(RuntimeWarning):
    """A board lacks the guards that a model sets."""


class IdentificationWarning(RuntimeWarning):
    """A reason to doubt an identified model."""
