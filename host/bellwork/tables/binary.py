"""The formats that are not text, each through its library. Nothing is ever unpickled."""

import math
import zipfile
from collections.abc import Callable, Iterator, Sequence
from itertools import batched
from typing import Any, BinaryIO

import numpy as np
import scipy

from bellwork_hdl.errors import InputError, Option
from bellwork_hdl.extras import require

from .arrays import ROWS_AT_ONCE, ArraySource, array_chunk
from .matlab import load_matlab
from .table import (
    MAX_COLUMNS,
    Chunk,
    ReadOptions,
    Source,
    library_errors,
    listing,
    require_size,
    require_width,
)
from .text import SAMPLE_LINES, TextSource

Opener = Callable[[BinaryIO, ReadOptions, Sequence[str]], Source]


def find_opener(start: bytes) -> Opener | None:
    """Files are known by their first bytes, so that the name does not matter and a pipe works."""
    openers: dict[bytes, Opener] = {
        b"\x93NUMPY": _open_npy,
        b"PK\x03\x04": _open_zip,
        b"MATLAB 5.0 MAT": _open_matlab,
        b"MATLAB 7.3 MAT": _open_hdf5,
        b"MATLAB 7.0 MAT": _open_hdf5,
        b"\x89HDF": _open_hdf5,
        b"PAR1\x15": _Parquet,
        b"\xd0\xcf\x11\xe0": _refuse_xls,
    }
    if start[8:12] == b"WAVE" and start.startswith((b"RIFF", b"RIFX", b"RF64")):
        return _open_wav
    return next((opener for magic, opener in openers.items() if start.startswith(magic)), None)


def _read_npy(file: Any) -> np.ndarray:
    npy = np.lib.format
    old = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    if dtype.hasobject:
        raise InputError("it holds pickled objects, which could run code; save plain arrays")
    require_size(math.prod(shape) * max(1, dtype.itemsize))
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _open_npy(file: BinaryIO, options: ReadOptions, _: Sequence[str]) -> Source:
    return ArraySource("npy", _read_npy(file), options.samples)


def _open_zip(file: BinaryIO, options: ReadOptions, wanted: Sequence[str]) -> Source:
    archive = zipfile.ZipFile(file)
    require_size(sum(member.file_size for member in archive.infolist()))
    if "xl/workbook.xml" in archive.namelist():
        return _open_workbook(file, options, wanted)
    if not (names := [name for name in archive.namelist() if name.endswith(".npy")]):
        raise InputError("it is a zip archive, but neither .npz nor .xlsx")
    require_width(len(names))
    arrays = {name.removesuffix(".npy"): _read_npy(archive.open(name)) for name in names}
    return ArraySource("npz", arrays, options.samples)


def _open_matlab(file: BinaryIO, options: ReadOptions, _: Sequence[str]) -> Source:
    return ArraySource("MATLAB v5", load_matlab(file.read()), options.samples)


def _open_hdf5(file: BinaryIO, options: ReadOptions, _: Sequence[str]) -> Source:
    h5py = require("h5py", "files")
    matlab = file.read(6) == b"MATLAB"
    size = items = 0

    def load(node: Any) -> Any:
        nonlocal size, items
        require_width(items := items + 1)
        if isinstance(node, h5py.Group):
            # Links of other kinds can lead out of the file.
            keys = [key for key in node if isinstance(node.get(key, getlink=True), h5py.HardLink)]
            return {key: load(node[key]) for key in keys if not key.startswith("#")}
        opaque = {"MATLAB_empty", "MATLAB_object_decode"} & node.attrs.keys()
        if opaque or node.external or node.is_virtual:
            return []
        require_size(size := size + node.nbytes)
        array = np.asarray(node[()])
        if h5py.check_ref_dtype(node.dtype):
            return [load(root[reference]) for reference in array.ravel()]
        if node.attrs.get("MATLAB_class") == b"char":
            return array.T.tobytes().decode("utf-16-le", "replace")
        return array.T.squeeze() if matlab else array

    with h5py.File(file) as root:
        return ArraySource("MATLAB v7.3" if matlab else "HDF5", load(root), options.samples)


def _open_wav(file: BinaryIO, *_: Any) -> Source:
    rate, sound = scipy.io.wavfile.read(file)
    if sound.dtype.kind != "f":
        full_scale = 2.0 ** (8 * sound.itemsize - 1)
        sound = sound / full_scale - (sound.dtype.kind == "u")
    channels = {f"ch{n}": channel for n, channel in enumerate(np.atleast_2d(sound.T), 1)}
    source = ArraySource("WAV", channels | {"time": np.arange(len(sound)) / rate})
    source.notes["constants"]["rate"] = rate
    return source


class _Parquet:
    def __init__(self, file: BinaryIO, *_: Any) -> None:
        self._file = require("pyarrow.parquet", "files").ParquetFile(file)
        self.header: list[str] = self._file.schema_arrow.names
        self.notes: dict[str, Any] = {"format": "Parquet"}
        require_width(len(self.header))

    def extent(self, index: int) -> int:
        return self._file.metadata.num_rows

    def chunks(self, indices: Sequence[int]) -> Iterator[Chunk]:
        names = [self.header[index] for index in indices]
        batches = self._file.iter_batches(ROWS_AT_ONCE, columns=names, use_threads=False)
        columns = (
            [batch[name].to_numpy(zero_copy_only=False) for name in names] for batch in batches
        )
        for arrays in _guarded(columns):
            yield array_chunk(self.header, dict(zip(indices, arrays, strict=True)))


def _guarded[T](items: Iterator[T]) -> Iterator[T]:
    """Items that a library reads on demand, with its errors handled by `library_errors`."""
    while True:
        with library_errors():
            if (item := next(items, None)) is None:
                return
        yield item


def _open_workbook(file: BinaryIO, options: ReadOptions, wanted: Sequence[str]) -> Source:
    """A sheet has titles, units and gaps as a text table has, so it is read as one."""
    openpyxl = require("openpyxl", "files")
    book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if options.sheet is not None and options.sheet not in sheets:
        raise InputError(f"there is no sheet {options.sheet!r}; it has {listing(list(sheets))}")
    visible = (name for name, sheet in sheets.items() if sheet.sheet_state == "visible")
    sheet = sheets[options.sheet or next(visible)]
    sheet.reset_dimensions()  # Some programs state them wrongly, and rows would be lost.
    rows = sheet.iter_rows(values_only=True)

    def blocks() -> Iterator[str]:
        width = 0
        for block in _guarded(batched(rows, SAMPLE_LINES, strict=False)):
            width = max(width, min(MAX_COLUMNS + 1, max(map(len, block))))
            lines = ("\t".join(map(_cell_text, row)) + "\t" * (width - len(row)) for row in block)
            yield "\n".join(lines)

    try:
        source = TextSource(blocks(), options._replace(separator="\t"), wanted)
    except InputError as error:
        others = t" ({Option('sheet')} chooses from {listing(list(sheets))})"
        raise InputError(
            t"sheet {sheet.title!r}: {error}{others if len(sheets) > 1 else ''}"
        ) from None
    del source.notes["separator"], source.notes["decimal"]
    source.notes |= {"format": "xlsx", "sheet": sheet.title, "sheets": list(sheets)}
    return source


def _cell_text(value: Any) -> str:
    if isinstance(value, str):
        text = " ".join(value.split())
        return '"' + text.replace('"', '""') + '"' if '"' in text else text
    return "" if value is None else str(int(value) if isinstance(value, bool) else value)


def _refuse_xls(*_: Any) -> Source:
    raise InputError("it is an old or encrypted Office file; save it as .xlsx or CSV")
