"""The exact rule on one CPU core: tuned C, and padasip. Each gives its errors and its best time."""

import ctypes
import subprocess
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
from padasip.filters import FilterNLMS

from bellwork_hdl.bases.fir import Fir
from bellwork_hdl.design import Design
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Reals

from ..streams import features, targets

_FLAGS = ("-O3", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC")
_CURVE_WEIGHTS = 72


@cache
def _library() -> ctypes.CDLL:
    built = Path("build/bench/lms.so").absolute()
    built.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cc", *_FLAGS, Path(__file__).with_name("lms.c"), "-o", built], check=True)
    return ctypes.CDLL(str(built))


def _best_seconds(run: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        run()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def _bound(name: str, *arguments: int | float | np.ndarray) -> Callable[[], object]:
    """The arguments are converted here, so that no timing includes that."""
    kinds = {int: ctypes.c_long, float: ctypes.c_float, np.ndarray: np.ctypeslib.as_ctypes}
    return partial(_library()[name], *(kinds[type(each)](each) for each in arguments))


def in_c(design: Design, samples: Records, step: float) -> tuple[Reals, float]:
    """For `fir-16`, or for `gaussian-1d` with any number of channels."""
    basis, least = design.basis, float(design.basis.energy_range[0])
    d = targets(design, samples)[:, 0].astype(np.float32)
    errors = np.zeros_like(d)
    if isinstance(basis, Fir):
        x = np.pad(design.formats.data.decode(samples["x"][:, 0]), (basis.taps - 1, 0))
        arguments = len(d), x.astype(np.float32), d, float(step), least, errors
        return errors, _best_seconds(_bound("fir", *arguments), 50)

    position = (samples["x"][:, 0].astype(int) - design.formats.data.min).astype(np.uint16)
    within = np.arange(1 << basis.step_width(design)) / (1 << basis.step_width(design))
    bell = basis.units(within, 0)[:, ::-1].astype(np.float32)
    counts = len(d) // design.channels, design.channels
    weights = np.zeros(design.channels * _CURVE_WEIGHTS, np.float32)
    run = _bound("gaussian", *counts, position, d, bell, step / least, weights, errors)
    run()
    return errors.copy(), _best_seconds(run, 50)


def in_padasip(design: Design, samples: Records, step: float) -> tuple[Reals, float]:
    """It is handed the features, whose cost is not timed."""
    phi, d = features(design, samples), targets(design, samples)[:, 0]
    errors = np.zeros_like(d)

    def run() -> None:
        errors[:] = FilterNLMS(phi.shape[1], mu=step, w="zeros").run(d, phi)[1]

    return errors, _best_seconds(run, 3)
