"""The exact rules on one CPU core: tuned C, and padasip. A run returns its errors."""

import ctypes
import subprocess
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
from padasip.filters import FilterNLMS, FilterRLS

from bellwork.models.adaptation import by_least_squares
from bellwork_hdl.bases.fir import Fir
from bellwork_hdl.design import Design
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Reals
from bellwork_hdl.rules.rls.formats import FLOOR

from ..streams import features, targets

_FLAGS = ("-O3", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC")
_CURVE_WEIGHTS = 72

type Run = Callable[[], Reals]


@cache
def _library(rule: str) -> ctypes.CDLL:
    built = Path(f"build/bench/{rule}.so").absolute()
    built.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cc", *_FLAGS, Path(__file__).with_name(f"{rule}.c"), "-o", built], check=True)
    return ctypes.CDLL(str(built))


def best_seconds(run: Run, repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        run()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def _bound(design: Design, *arguments: int | float | np.ndarray) -> Run:
    """Converts the arguments here, so that no timing includes that. The last is the errors."""
    kinds = {int: ctypes.c_long, float: ctypes.c_float, np.ndarray: np.ctypeslib.as_ctypes}
    function = partial(
        _library(design.rule.name)[design.basis.kind()],
        *(kinds[type(each)](each) for each in arguments),
    )

    def run() -> Reals:
        function()
        return arguments[-1]

    return run


def in_c(design: Design, samples: Records, step: float) -> Run:
    """For `fir-16` or `gaussian-1d` under either rule, and for channels of the second."""
    basis, least = design.basis, float(design.basis.energy_range[0])
    d = targets(design, samples)[:, 0].astype(np.float32)
    errors = np.zeros_like(d)
    if isinstance(basis, Fir):
        x = np.pad(design.formats.data.decode(samples["x"][:, 0]), (basis.taps - 1, 0))
        pace = [FLOOR / step] if by_least_squares(design) else [float(step), least]
        return _bound(design, len(d), x.astype(np.float32), d, *pace, errors)

    position = (samples["x"][:, 0].astype(int) - design.formats.data.min).astype(np.uint16)
    within = np.arange(1 << basis.step_width(design)) / (1 << basis.step_width(design))
    bell = basis.units(within, 0)[:, ::-1].astype(np.float32)
    if by_least_squares(design):
        return _bound(design, len(d), position, d, bell, FLOOR / step, errors)
    counts = len(d) // design.channels, design.channels
    weights = np.zeros(design.channels * _CURVE_WEIGHTS, np.float32)
    return _bound(design, *counts, position, d, bell, step / least, weights, errors)


def in_padasip(design: Design, samples: Records, step: float) -> Run:
    """It is handed the features, whose cost is not timed."""
    phi, d = features(design, samples), targets(design, samples)[:, 0]
    if by_least_squares(design):
        return lambda: FilterRLS(phi.shape[1], mu=1, eps=FLOOR / step, w="zeros").run(d, phi)[1]
    return lambda: FilterNLMS(phi.shape[1], mu=step, w="zeros").run(d, phi)[1]
