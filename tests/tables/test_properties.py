import csv
import io
import sys
from contextlib import suppress
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bellwork.tables import CsvWriter, ReadOptions, read_chunks, read_table, survey
from bellwork_hdl.errors import InputError

FINITE = st.floats(allow_nan=False, allow_infinity=False)
NUMBERS = FINITE | st.integers(-9, 2000) | st.integers(-9999, 9999).map(lambda n: n / 100)
JUNK = [*'0123,,;;\t\n\n\n\r "".-e#%|x:', "nan", "1.5", "2024-01-01", " 10:00", "V", "\ufeff", "é"]
EXAMPLES = settings(max_examples=200)


class Trickle(io.BytesIO):
    def __init__(self, content, size):
        super().__init__(content)
        self.size = size

    def read1(self, _):
        return super().read1(self.size)


def piped(content, size=1 << 16):
    return patch.object(sys, "stdin", io.TextIOWrapper(Trickle(content, size)))


@st.composite
def tables(draw, spoil=False):
    """A table as someone might save it, its columns, its values and where its bad cell is."""
    width = draw(st.integers(1, 4))
    values = draw(
        st.lists(st.lists(NUMBERS, min_size=width, max_size=width), min_size=2, max_size=6)
    )
    separator = draw(st.sampled_from([",", ", ", ";", "\t", " ", "   "]))
    comma = "," not in separator and width > 1 and draw(st.booleans())
    rows = [[f"{v:.17e}".replace(".", ",") if comma else repr(v) for v in row] for row in values]
    names = ["time", "u", "y", "z"][:width]
    bad = draw(st.integers(0, len(rows) - 1)), draw(st.integers(0, width - 1))
    if spoil:
        rows[bad[0]][bad[1]] = draw(st.sampled_from(["nan", "oops", "#REF!", "1.2.3", "-", "7x"]))
    lines = [separator.join(row) for row in rows]
    for filler in draw(st.lists(st.sampled_from(["", " ", "# 1, 2", separator]), max_size=2)):
        lines.insert(draw(st.integers(0, len(lines))), filler)
    top = draw(st.lists(st.sampled_from(["Run 3", "", f"Gain{separator}2", "# a; b"]), max_size=3))
    top.append(separator.join(names).upper())
    if draw(st.booleans()):
        top.append(separator.join(["s", "V", "(mm)", "m/s^2"][:width]))
    end = (separator if width > 1 and draw(st.booleans()) else "") + draw(
        st.sampled_from(["\n", "\r\n"])
    )
    return "".join(line + end for line in top + lines).encode(), names, values, bad


@EXAMPLES
@given(tables(), st.sampled_from([7, 1 << 16]))
def test_any_saved_form_gives_the_same_bits(table, size):
    content, names, values, _ = table
    with piped(content, size):
        assert read_table("-", names).matrix(names).tolist() == values
    with piped(content, size):
        assert np.vstack([c.matrix(names) for c in read_chunks("-", names)]).tolist() == values


@pytest.mark.parametrize("size", range(1, 12))
def test_cells_of_several_lines_keep_rows_and_line_numbers(size):
    content = b'x,a,b\n1,"p\r\nq","r\n\n""s"""\n2,"t,",u\n3,"stray,v\n?,w,z\n'
    with piped(content, size):
        assert read_table("-", "x", ReadOptions(rows=slice(3)))["x"].tolist() == [1, 2, 3]
    with piped(content, size), pytest.raises(InputError, match=r"row 3 \(line 8\)"):
        read_table("-", "x")


CODES = st.lists(st.tuples(st.integers(0, 4095), st.integers(0, 4095)), min_size=8, max_size=30)


@given(CODES, st.sampled_from([("HEX", "03x"), ("BINARY", "012b"), ("UNSIGNED", "d")]))
def test_codes_are_read_in_their_radix(rows, radix):
    name, form = radix
    lines = (f"{n},{x:{form}},{y}\n" for n, (x, y) in enumerate(rows))
    with piped(f"n,x,y\nRadix - UNSIGNED,{name},UNSIGNED\n{''.join(lines)}".encode()):
        assert np.array_equal(read_table("-", "xy").matrix("xy"), rows)


@given(CODES, st.sampled_from(["x: {} V, y: {} mA", "x={} y={}", "x:{}\ty:{}"]))
def test_a_log_of_named_values_is_a_table(rows, form):
    with piped("".join(form.format(*row) + "\n" for row in rows).encode()):
        assert np.array_equal(read_table("-", "xy").matrix("xy"), rows)


@given(CODES, st.integers(2, 7), st.sampled_from(["tare done", "sensor ready", "low battery"]))
def test_a_message_among_the_rows_costs_none(rows, place, message):
    lines = ["x,y", *(f"{x},{y}" for x, y in rows), ""]
    lines.insert(place, message)
    with piped("\n".join(lines).encode()):
        table = read_table("-", "xy")
    assert np.array_equal(table.matrix("xy"), rows) and table.messages == [(place + 1, message)]


@EXAMPLES
@given(tables(spoil=True))
def test_a_bad_cell_anywhere_is_named(table):
    content, names, _, (row, column) = table
    with piped(content), pytest.raises(InputError, match=f"row {row} .*'{names[column].upper()}'"):
        read_table("-", names)


@EXAMPLES
@given(
    st.lists(st.sampled_from(JUNK), max_size=40).map("".join).map(str.encode) | st.binary(),
    st.builds(
        ReadOptions,
        rows=st.just(slice(None)),
        separator=st.sampled_from([None, None, ",", " "]),
        decimal=st.sampled_from([None, None, ","]),
        header_line=st.sampled_from([None, None, 0, 2]),
        data_line=st.sampled_from([None, None, 2]),
        encoding=st.just("utf-8"),
        keep_empty=st.just(False),
    ),
)
def test_junk_is_read_or_refused_and_inspect_agrees(content, options):
    with piped(content), suppress(InputError):
        column = survey("-", options)[1][0]
        try:
            with piped(content):
                values = read_table("-", ["@1"], options)["@1"]
        except InputError:
            assert column.problem or not column.rows
        else:
            assert (len(values), values.min(), None) == (column.rows, column.min, column.problem)


@given(st.lists(st.tuples(FINITE, FINITE), min_size=1), st.sampled_from(["=1+1", "-v", 'a;"b"']))
def test_what_is_written_reads_back_and_is_no_formula(rows, name):
    writer = CsvWriter(file := io.BytesIO(), [name, "y"])
    writer.write(np.array(rows[:1]))
    writer.write(*np.array(rows).T[:, 1:])
    with piped(file.getvalue()):
        assert (
            read_table("-", [name, "y"]).matrix([name, "y"]).tobytes() == np.array(rows).tobytes()
        )
    assert next(csv.reader(io.StringIO(file.getvalue().decode())))[0][0] not in "=+-@"


def test_values_that_are_not_finite_are_written_as_such():
    CsvWriter(file := io.BytesIO(), "ab").write([np.nan, 1], [-np.inf, 0.1])
    assert file.getvalue() == b"a,b\nnan,-inf\n1.0,0.1\n"
