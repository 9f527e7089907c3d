"""Learning a static map on a device, in as many passes as it needs."""

from .workflow import Fit, fit, fit_rows

__all__ = ["Fit", "fit", "fit_rows"]
