"""Parameters of a sweep, of which `make test` runs a few and `make test-slow` the others."""

import pytest


def sweep(cases, quick):
    assert set(quick) <= set(cases)
    return [case if case in quick else pytest.param(case, marks=pytest.mark.slow) for case in cases]
