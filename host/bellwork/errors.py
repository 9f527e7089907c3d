"""What the API raises and warns of."""

from bellwork_hdl.errors import InputError, ToolError

__all__ = ["IdentificationWarning", "InputError", "SaturationWarning", "ToolError"]


class SaturationWarning(RuntimeWarning):
    """Some rows were outside the model's range, or were clipped."""


class IdentificationWarning(RuntimeWarning):
    """A reason to doubt an identified model."""
