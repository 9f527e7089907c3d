import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import bellwork

pytestmark = pytest.mark.filterwarnings("ignore::bellwork.SaturationWarning")


class AnyWidth(bellwork.Regressor):
    """The checks bring up to ten features, more than a core takes. This learns the best one."""

    def _training_data(self, X, y, *, reset):
        if reset:
            self._feature = None
        x, y = super()._training_data(X, y, reset=reset)
        if reset:
            target = y.reshape(len(y), -1)[:, 0].astype(float)
            self._feature = int(abs((target - target.mean()) @ _matrix(x)).argmax())
            x = _matrix(x)[:, self._feature]
        return x, y

    def _inputs(self, X, *, reset):
        x = super()._inputs(X, reset=reset)
        return x if self._feature is None else _matrix(x)[:, self._feature]


def _matrix(x):
    return np.column_stack([*x.values()]) if isinstance(x, dict) else x


@parametrize_with_checks([AnyWidth(basis="bernstein", size=2, passes=4, step=0.5, device="model")])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_partial_fit_is_track():
    x = np.random.default_rng(0).uniform(0, 6, (400, 1))
    settings = {"size": 12, "step": 0.5, "ranges": {"x": (0, 6), "y": (-1, 1)}}
    regressor = bellwork.Regressor(**settings)
    for rows in np.split(x, [1, 100]):
        regressor.partial_fit(rows, np.sin(rows))
    whole = bellwork.track(x, np.sin(x), **settings).model
    assert regressor.predict(x).shape == (400, 1)
    assert regressor.predict(x)[:, 0] == pytest.approx(bellwork.predict(whole, x), abs=1e-3)


def test_too_many_features_are_refused():
    with pytest.raises(ValueError, match="number of inputs must be between 1 and 4, not 10"):
        bellwork.Regressor().fit(np.eye(10), np.arange(10))
