"""`fit` and `predict` as a scikit-learn estimator."""

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from bellwork_hdl.design import Design
from bellwork_hdl.extras import require
from bellwork_hdl.fixed import Reals

from .models import Range
from .workflows.fit import fit
from .workflows.predict import predict
from .workflows.track import track

_base = require("sklearn.base", "sklearn")
_validation = require("sklearn.utils.validation", "sklearn")


class Regressor(_base.MultiOutputMixin, _base.RegressorMixin, _base.BaseEstimator):  # type: ignore[name-defined]
    """A map of up to three features (four for the network), learned on a device.

    The parameters are those of `bellwork.fit`. `ranges` knows the columns by their names in a
    data frame, or else as x (or x1, x2, ...) and y (or y1, y2, ...). `step` is for `partial_fit`.

    model_: what was learned. Save it for `bellwork build` and `bellwork export`.
    """

    def __init__(
        self,
        *,
        basis: str | None = None,
        size: int | None = None,
        rule: str | None = None,
        smooth: float | Literal["auto"] = "auto",
        passes: int | None = None,
        monotone: bool = False,
        step: float | None = None,
        ranges: dict[str, Range] | None = None,
        design: str | Path | Design | None = None,
        device: str = "virtual",
    ) -> None:
        self.basis = basis
        self.size = size
        self.rule = rule
        self.smooth = smooth
        self.passes = passes
        self.monotone = monotone
        self.step = step
        self.ranges = ranges
        self.design = design
        self.device = device

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, y = self._training_data(X, y, reset=True)
        self.model_ = fit(
            x, y, smooth=self.smooth, passes=self.passes, monotone=self.monotone, **self._map()
        ).model
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """One pass, as `bellwork.track`. Without `ranges`, the first call's data fixes them."""
        fitted = hasattr(self, "model_")
        x, y = self._training_data(X, y, reset=not fitted)
        start = {"start": self.model_, "device": self.device} if fitted else self._map()
        tracked = track(x, y, step=self.step, **start)
        tracked.saturation.warn()
        self.model_ = tracked.model  # type: ignore[assignment]
        return self

    def predict(self, X: ArrayLike) -> Reals:
        _validation.check_is_fitted(self, "model_")
        values = predict(self.model_, self._inputs(X, reset=False), device=self.device)
        return values.reshape(len(values), *self._target_shape)

    def _map(self) -> dict[str, Any]:
        keys = "basis", "size", "rule", "ranges", "design", "device"
        return {key: getattr(self, key) for key in keys}

    def _inputs(self, X: ArrayLike, *, reset: bool) -> Any:
        fewest = 2 if reset and self.ranges is None else 1
        x = _validation.validate_data(self, X, reset=reset, ensure_min_samples=fewest)
        names = getattr(self, "feature_names_in_", None)
        return x if names is None else dict(zip(names, x.T, strict=True))

    def _training_data(self, X: ArrayLike, y: ArrayLike, *, reset: bool) -> tuple[Any, Reals]:
        _, y = _validation.check_X_y(X, y, multi_output=True, y_numeric=True, estimator=self)
        if reset:
            self._target_shape = np.shape(y)[1:]
        return self._inputs(X, reset=reset), np.asarray(y)
