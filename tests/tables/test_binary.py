import io
import struct
import sys
import wave
from datetime import datetime

import h5py
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from bellwork.tables import ReadOptions, read_table, survey
from bellwork_hdl.errors import InputError, ToolError

X = np.arange(12.0)
Y = np.sin(X)


def save_npy(file, x, y):
    np.save(file, np.rec.fromarrays([x, y], names="x,y"))


def save_npz(file, x, y):
    np.savez_compressed(file, x=x, y=y, gain=2.0)


def save_matlab(file, x, y):
    savemat(file, {"run": {"x": x, "y": y[:, None], "note": "text"}}, do_compression=True)


def save_matlab_73(file, x, y):
    with h5py.File(file, "w", userblock_size=512) as root:
        root["run/x"], root["run/y"] = x[None], y[None]
    file.seek(0)
    file.write(b"MATLAB 7.3 MAT-file")


def save_parquet(file, x, y):
    pq.write_table(pa.table({"x": x, "y": pa.array(y, mask=np.isnan(y))}), file)


def save_workbook(file, x, y):
    book = openpyxl.Workbook()
    rows = [[a, "#DIV/0!" if np.isnan(b) else b] for a, b in zip(x, y, strict=True)]
    for row in [["Run 7"], [], ["X", "Y"], ["s", "V"], *rows]:
        book.active.append(row)
    book.save(file)


SAVERS = [save_npy, save_npz, save_matlab, save_matlab_73, save_parquet, save_workbook]


def saved(save, *args, **settings):
    save(file := io.BytesIO(), *args, **settings)
    return file.getvalue()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data"


@pytest.mark.parametrize("save", SAVERS)
def test_formats_are_known_by_content(path, save):
    path.write_bytes(saved(save, X, Y))
    table = read_table(path, "xy", ReadOptions(rows=slice(2, 9)))
    np.testing.assert_allclose(table.matrix("xy"), np.c_[X, Y][2:9], rtol=1e-15)


@pytest.mark.parametrize("save", SAVERS)
def test_a_missing_value_is_named(path, save):
    path.write_bytes(saved(save, X, np.where(X == 5, np.nan, Y)))
    with pytest.raises(InputError, match=r"row 5 .*column '(run\.y|y|Y)'"):
        read_table(path, "xy")
    assert len(read_table(path, "x")) == len(X)


@pytest.mark.parametrize("save", SAVERS)
def test_a_damaged_file_is_read_or_refused(path, save):
    whole = saved(save, X, Y)
    path.write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(InputError):
        read_table(path, "xy")
    random = np.random.default_rng(0)
    for _ in range(2 if save is save_matlab else 25):
        damaged = bytearray(whole)
        damaged[random.integers(len(whole))] ^= 1 << random.integers(8)
        path.write_bytes(damaged)
        try:
            assert np.isfinite(read_table(path, "xy").matrix("xy")).all()
        except InputError as error:
            assert str(path) in str(error)


def test_a_matlab_file_that_crashes_scipy(path):
    content = bytearray(saved(savemat, {"x": X}))
    content[content.index(X.tobytes()) - 8] = 0  # The type of the elements.
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read_table(path, "x")


def test_arrays_come_through_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(saved(save_npz, X, Y))))
    np.testing.assert_array_equal(read_table("-", "y")["y"], Y)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (self.path, "w")


@pytest.mark.parametrize("save", [np.save, np.savez])
def test_nothing_is_unpickled(path, save):
    sprung = path.with_name("sprung")
    path.write_bytes(saved(save, np.array([Trap(sprung)])))
    with pytest.raises(InputError, match="pickled"):
        read_table(path, ["@1"])
    assert not sprung.exists()


def test_a_huge_array_is_refused_from_its_header(path):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    path.write_bytes(saved(np.lib.format.write_array_header_1_0, header))
    with pytest.raises(InputError, match="the limit is"):
        read_table(path, ["@1"])


@pytest.mark.parametrize(
    ("array", "samples", "first"),
    [
        (np.c_[X, Y], None, X),
        (np.c_[X, Y].T, None, X),
        (np.c_[X, Y].T, "rows", [0, 0]),
        (X.reshape(3, 4), None, [0, 4, 8]),
        (X.reshape(3, 4), "columns", [0, 1, 2, 3]),
        (X.reshape(3, 4), "elements", X),
    ],
)
def test_what_a_sample_is(path, array, samples, first):
    path.write_bytes(saved(np.save, array))
    table = read_table(path, ["@1"], ReadOptions(samples=samples))
    np.testing.assert_array_equal(table["@1"], first)


def test_a_grid_is_a_sample_a_point(path):
    d, q = np.meshgrid(X, X[:5])
    path.write_bytes(saved(np.savez, i=d + 1j * q, flux=d * q))
    table = read_table(path, ["i.real", "i.imag", "flux"])
    assert len(table) == 60
    np.testing.assert_array_equal(table["i.real"] * table["i.imag"], table["flux"])


def test_columns_must_be_equally_long(path):
    path.write_bytes(saved(save_npz, X, Y[1:]))
    with pytest.raises(InputError, match="'x' has 12 rows, 'y' has 11 rows"):
        read_table(path, "xy")
    assert [column.rows for column in survey(path)[1]] == [12, 11]


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_sound_is_scaled_to_full_scale(path, width):
    full = 1 << 8 * width - 1
    codes = [code + (full if width == 1 else 0) for code in (-full, 0, full // 2, -full // 4)]
    with wave.open(str(path), "wb") as file:
        file.setparams((2, width, 100, 0, "NONE", ""))
        file.writeframes(
            b"".join(c.to_bytes(width, sys.byteorder, signed=width > 1) for c in codes)
        )
    names = "ch1", "ch2", "time"
    assert read_table(path, names).matrix(names).tolist() == [[-1, 0, 0], [0.5, -0.25, 0.01]]


def test_parquet_time_stamps(path):
    pq.write_table(pa.table({"t": pa.array([17 * 10**17, 17 * 10**17 + 3], "timestamp[ns]")}), path)
    assert read_table(path, "t").elapsed("t").tolist() == [0, 3e-9]


def test_sheets_and_their_dates(path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Log")
    for row in ["t", "y"], [datetime(2024, 1, 1), 1], [datetime(2024, 1, 1, 0, 0, 1, 500_000), 2]:
        sheet.append(row)
    book.save(path)
    with pytest.raises(InputError, match="sheet chooses from 'Sheet', 'Log'"):
        read_table(path, "t")
    assert read_table(path, "t", ReadOptions(sheet="Log")).elapsed("t").tolist() == [0, 1.5]


def test_a_missing_library_is_named(path, monkeypatch):
    path.write_bytes(saved(save_workbook, X, Y))
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ToolError, match=r"openpyxl.*'files' extra"):
        read_table(path, "xy")


@given(label=st.from_regex(r"[a-w][a-z0-9_]{0,30}", fullmatch=True))
def test_a_matlab_string_beside_the_arrays(tmp_path_factory, label):
    tmp_path = tmp_path_factory.mktemp("matlab")

    def element(kind, body):
        return struct.pack("<II", kind, len(body)) + body + bytes(-len(body) % 8)

    def array(kind, *parts):
        return element(14, element(6, struct.pack("<II", kind, 0)) + b"".join(parts))

    shape, name = element(5, struct.pack("<ii", 1, 1)), element(1, b"")
    handle = array(13, shape, name, element(6, bytes(4)))
    string = array(17, *(element(1, word) for word in (label.encode(), b"MCOS", b"string")), handle)
    savemat(file := io.BytesIO(), {"x": X, "y": Y})
    (path := tmp_path / "data.mat").write_bytes(file.getvalue() + string)
    assert read_table(path, "xy").matrix("xy").tolist() == np.c_[X, Y].tolist()
