"""MATLAB v5 files, read in a process of their own, since a damaged one can crash SciPy's reader."""

import io
import math
import os
import subprocess
import sys
import tempfile

import numpy as np
import scipy

from bellwork_hdl.errors import InputError

from .arrays import leaves
from .table import library_errors, require_size, require_width

_REFUSED = 2


def load_matlab(content: bytes) -> dict[str, np.ndarray]:
    with tempfile.TemporaryFile(buffering=0) as arrays:
        done = subprocess.run(
            [sys.executable, "-P", "-c", f"from {__name__} import main; main()"],
            input=content,
            stdout=arrays,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        if done.returncode == _REFUSED:
            raise InputError(done.stderr.decode(errors="replace").strip())
        if done.returncode:
            raise InputError(f"it is damaged: the reader stopped with status {done.returncode}")
        arrays.seek(0)
        return {str(name): np.load(arrays) for name in np.load(arrays)}


def _convert(file: io.BytesIO) -> None:
    """Write the names, and then each array, to standard output as .npy."""
    variables, size, opaque = {}, 0, False
    for name, alone in scipy.io.matlab.varmats_from_mat(file):
        if not name:  # The contents of the file's objects.
            continue
        try:
            [(_, shape, _)] = scipy.io.whosmat(alone)
        except TypeError:  # SciPy cannot list a string, a table or a date, which have no shape.
            opaque = True
            continue
        require_size(size := size + 8 * math.prod(shape))
        variables[name] = scipy.io.loadmat(alone, simplify_cells=True)[name]
    if opaque and not variables:
        raise InputError("it holds a MATLAB object, such as a table; save plain arrays or a struct")
    arrays = dict(leaves("", variables))
    require_width(len(arrays))
    for array in np.array(list(arrays), str), *arrays.values():
        np.save(sys.stdout.buffer, array, allow_pickle=False)


def main() -> None:
    """The child process of `load_matlab`."""
    try:
        with library_errors():
            _convert(io.BytesIO(sys.stdin.buffer.read()))
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(_REFUSED)
