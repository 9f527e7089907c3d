import io
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from bellwork.tables import ReadOptions, read_chunks, read_table, reader, survey
from bellwork.tables.table import MAX_COLUMNS
from bellwork_hdl.errors import InputError

CLEAN = [[1, 10.5], [2, -20.25], [3, 0.003]]
BODY = "1,10.5\n2,-20.25\n3,3e-3\n"
SPACED = BODY.replace(",", " ")
GERMAN = BODY.replace(",", ";").replace(".", ",")

SAVED_FORMS = {
    "plain": "x,y\n" + BODY,
    "no last newline": "x,y\n" + BODY.strip(),
    "crlf": ("x,y\n" + BODY).replace("\n", "\r\n"),
    "cr": ("x,y\n" + BODY).replace("\n", "\r"),
    "utf-8 mark": "\ufeffx,y\n" + BODY,
    "utf-16": ("x,y\n" + BODY).encode("utf-16"),
    "latin-1 unit": ("x (°C),y [µm]\n" + BODY).encode("latin-1"),
    "letter case": " X , Y \n" + BODY,
    "semicolons": "x;y\n" + BODY.replace(",", ";"),
    "bars": "x|y\n" + BODY.replace(",", "|"),
    "comma and tab": "x,\ty\n" + BODY.replace(",", ",\t"),
    "spaces": "x   y\n" + SPACED,
    "spaces with units": "x (s) y (V)\n" + SPACED,
    "decimal commas": "x;y\n" + GERMAN,
    "decimal commas and tabs": "x\ty\n" + GERMAN.replace(";", "\t"),
    "decimal commas and spaces": "x y\n" + GERMAN.replace(";", " "),
    "decimal commas in quotes": 'x,y\n1,"10,5"\n2,"-20,25"\n3,"0,003"\n',
    "fortran and typography": "x y\n1 1.05D+01\n2 −20.25\n3 3.0d-3\n",
    "title": "Run 12, 5 March 2024\n\nx,y\n" + BODY,
    "many settings": "Rate,1000\n" * 12 + "Operator,Ann\nx,y\n" + BODY,
    "excel's hint": "sep=;\nx;y\n" + GERMAN,
    "comments": "# one\nx,y\n% two\n1,10.5\n#7,8\n2,-20.25\n// three\n3,3e-3\n",
    "names in a comment": "# made by hand\n# x y\n" + SPACED,
    "names after a label": "Data:  x  y\n" + SPACED,
    "units": "x,y\ns,1e-6/K\n" + BODY,
    "scales for units": "x,y\n[1],10^-6 per K\n" + BODY,
    "one unit": "x,y\n,[V]\n" + BODY,
    "dashes for units": "x,y\n-,-\n" + BODY,
    "title and units": "Bench,A\nx,y\nms,deg C\n" + BODY,
    "rule": "x y\n--- ---\n" + SPACED,
    "code fence": "```csv\nx,y\n" + BODY + "```\n",
    "trailing commas": ("x,y\n" + BODY).replace("\n", ",\n"),
    "trailing commas in rows": "x,y\n" + BODY.replace("\n", ",\n"),
    "empty rows": "\nx,y\n\n1,10.5\n,\n2,-20.25\n  \n3,3e-3\n,,\n\n",
    "ragged side column": "x,y,Ts\n1,10.5,4\n2,-20.25,\n3,3e-3\n",
    "notes": 'x,y,note\n1,10.5,"a, b"\n2,-20.25,"two\nlines"\n3,3e-3,5" pipe\n',
    "spaces and quotes": 'x y note \n1 10.5 "a b" \n2 -20.25 c \n3 3e-3 "d" \n',
    "space before a quote": 'x, "y", note\n1, 10.5, "a, b"\n2, -20.25, c\n3, 3e-3, "d"\n',
    "page break": "x,y\n" + BODY.replace("\n", "\n\f\n", 1),
    "a logger's headings": (
        '"TOA5","site","CR1000","123","prog"\n"n","k","x","y"\n"RN","no","Volts","Deg C"\n'
        '"","","Min","Avg"\n0,0,1,10.5\n1,0,2,-20.25\n2,0,3,3e-3\n'
    ),
    "messages": "x,y\nready\n1,10.5\ntare done\n2,-20.25\n[net] lost, a, b\n3,3e-3\nend\n",
    "names again": "x,y\n1,10.5\nx,y\n2,-20.25\n3,3e-3\n",
    "stepped runs": "x\ty\nStep: R=1K  (Run: 1/2)\n1\t10.5\n2\t-20.25\nStep: R=2K\n3\t3e-3\n",
    "pairs": "booting\nx: 1 s, y: 10.5V\nx: 2 s, y: -20.25V\nlow battery\nx: 3 s, y: 3e-3V\n",
    "pairs with stamps": "".join(f"10:00:0{x}.5 -> x={x} y={y}\n" for x, y in CLEAN),
    "json lines": "".join(f'{{"x": {x}, "y": {y}}}\n' for x, y in CLEAN),
    "hexadecimal literals": "x,y\n0x1,10.5\n0x02,-20.25\n0X3,3e-3\n",
    "stray quote": 'x,y,note\n1,10.5,"a\n2,-20.25,b\n3,3e-3,c\n',
}


@pytest.fixture
def read(tmp_path):
    def read(content, columns=("x", "y"), **options):
        path = tmp_path / "data.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, columns, ReadOptions(**options))

    return read


@pytest.mark.parametrize("columns", [("x", "y"), ("@1", "@2")])
@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_give_the_clean_result(read, form, columns):
    if form == "a logger's headings" and columns[0] == "@1":
        assert read(SAVED_FORMS[form], ["@3", "@4"]).names == ["x", "y"]
        return
    assert read(SAVED_FORMS[form], columns).matrix(columns).tolist() == CLEAN


def test_unknown_units_under_the_wanted_names(read):
    assert read("x,y\nfurlong,Stück\n" + BODY).matrix("xy").tolist() == CLEAN


@pytest.mark.parametrize("codes", [range(100, 1580, 37), [0x100, 0x101, 0x123]])
def test_a_line_of_radices(read, codes):
    rows = "".join(f"{row},{code:03x},{code:b}\n" for row, code in enumerate(codes))
    table = read("n,x[11:0],y\nRadix - UNSIGNED,HEX,BINARY\n" + rows)
    assert table["x"].tolist() == table["y"].tolist() == [*codes]


def test_a_message_is_named(read):
    assert read("x,y\n1,2\ntare done\n3,4\n").messages == [(3, "tare done")]


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "#DIV/0!", "-", "None"])
def test_an_empty_cell_can_be_kept(read, cell):
    assert np.isnan(read(f"x,y\n1,2\n3,{cell}\n5,6\n", keep_empty=True)["y"]).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    "content",
    ["x,y\n1,2\n3,oops\n5,6\n", "x,y\n1,2\n3\n5,6\n", "x=1 y=2V\nx=3 y=4mV\nx=5 y=6V\nx=7 y=8V\n"],
    ids=["text", "a cut row", "another unit"],
)
def test_no_other_bad_cell_is(read, content):
    with pytest.raises(InputError, match="row 1 "):
        read(content, keep_empty=True)


def test_error_is_a_name(read):
    assert read("prediction,error\n" + BODY, ["@2"]).names == ["error"]


def test_a_label_is_not_a_comment(read):
    assert read("id,y\na,1\n#2,2\nc,3\n", ["y"])["y"].tolist() == [1, 2, 3]


@pytest.mark.parametrize("columns", [("x", "y"), ("@1", "@2")])
@pytest.mark.parametrize("row", [0, 1, 3])
@pytest.mark.parametrize("cell", ["", "NaN", "-inf", "1e999", "oops", "V", "#N/A", "1_0", "1.5V"])
def test_a_bad_cell_is_named(read, cell, row, columns):
    for name, bad in ("x", f"{cell},1"), ("y", f"1,{cell}"):
        lines = BODY.splitlines()
        lines.insert(row, bad)
        with pytest.raises(InputError, match=rf"row {row} \(line {row + 2}\), column '{name}'"):
            read("\n".join(["x,y", *lines]), columns)


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("", "xy", "is empty"),
        ("x,y\n", "xy", "no rows of numbers"),
        (b"\x1f\x8b\x08\x00\x00", "xy", "neither text nor"),
        ("x,y\n" + BODY, "xz", "no column 'z'; the columns are 'x', 'y'"),
        ("x,y\n" + BODY, ["@3"], "from @1 to @2"),
        ("x,x\n" + BODY, "x", r"choose @1 \(x\) or @2"),
        ("x,y\nbad,bad\n" + BODY, ["@1"], "row 0 .*'bad'.*data_line=3"),
        ("x,y\n1.5V,2.5V\n" + BODY, ["@1"], "row 0 .*'1.5V'"),
        ("x,y\n1,5,2,5\n", "xy", "decimal commas need"),
        ("y\noops\n1\n2\n", ["@1"], "row 0 .*'oops'"),
        ("id,y\na,oops\nb,1\nc,2\n", ["@2"], "row 0 .*'oops'"),
        ('y\n1\n""\n2\n', "y", "row 1 .*empty"),
        ("x,y\n1,2\n3,1,234\n5,6\n", "xy", "row 1 .*expected 2 cells in the row, found 3"),
        ("x y z\n1 2 3\n4 6\n7 8 9\n", "xy", "row 1 .*expected 3 cells"),
        ("x,y,z\n1,2,3\n5,6\n7,8,9\n", "xy", "row 1 .*expected 3 cells"),
        ("id,y\na,1\nb,2\nTotal,3\n", "y", "row 2 .*totals"),
        ("id,y\na,1\nSum,1\n" + "b,2\n" * 9, "y", "row 1 .*totals"),
        ("flow in\n-\n1\n2\n", ["@1"], "row 0 .*'-'"),
        ("x;y\n1,5;2,5\n3;1.234\n", "xy", "row 1 .*thousands"),
        ("x;y\n950;2\n1.000;3\n", "xy", "row 1 .*may be thousands"),
        ('x,y\n1.5,2\n3,"1,234.5"\n', "xy", "row 1 .*thousands separator"),
        ("t,y\n01/02/2024,1\n02/02/2024,2\n", "t", "row 0 .*ISO time stamp"),
        ("t,y\n2024-02-28,1\n2024-02-30,2\n", "t", "row 1 .*ISO time stamp"),
        ("t,y\n2024-02-28,1\n2900-01-01,2\n", "t", "row 1 .*ISO time stamp"),
        ("1," * MAX_COLUMNS + "1\n", ["@1"], "4,097 columns; the limit"),
        ("1" * 200_000, ["@1"], "line is longer than the limit"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_refusals_name_the_cause(read, content, columns, message):
    with pytest.raises(InputError, match=message):
        read(content, columns)


@pytest.mark.parametrize(
    ("content", "option", "settled", "last_column"),
    [
        ("a,1,2\n0,5,6\n1,7,8\n", "header_line=1", {"header_line": 1}, [6, 8]),
        ("a,1,2\n0,5,6\n1,7,8\n", "header_line=0", {"header_line": 0}, [2, 6, 8]),
        ("Rate,100\n0,5\n1,7\n", "data_line=2", {"data_line": 2}, [5, 7]),
        ("y\n1,5\n2,25\n", "decimal=','", {"decimal": ","}, [1.5, 2.25]),
        ("x\ty\n1\t1,500\n2\t2,250\n", "decimal=','", {"decimal": ","}, [1.5, 2.25]),
        ("x,y\n1,2,3\n4,5,6\n", "header_line=1", {"header_line": 1}, [3, 6]),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(
    read, content, option, settled, last_column
):
    last = f"@{len(read(content, ['@1'], rows=slice(1, None), **settled).header)}"
    with pytest.raises(InputError, match=option):
        read(content, [last])
    assert read(content, [last], **settled)[last].tolist() == last_column


def test_a_survey_spells_options_as_it_is_told(tmp_path):
    (path := tmp_path / "data.txt").write_text("x,y\nbad,bad\n" + BODY)
    assert survey(path)[1][0].problem.endswith("give data_line=3")
    assert survey(path, spell=lambda option: option.name.upper())[1][0].problem.endswith("LINE")


def test_an_encoding_can_be_given(read):
    assert read("Maß\n1\n".encode("cp1252"), ["maß"], encoding="cp1252").names == ["Maß"]


def test_columns_of_one_name_stay_apart(read):
    table = read("v,v\n" + BODY, ["@2", "@1"])
    assert table.matrix(table.names)[0].tolist() == [10.5, 1]


def test_rows_are_data_rows_and_only_those_chosen_are_checked(read):
    table = read("x,y\nbad,0\n\n" + BODY + "4,bad\n", rows=slice(1, 4))
    assert (table.first_row, table.matrix("xy").tolist()) == (1, CLEAN)
    for rows in slice(3, None), slice(2, 2), slice(-1, None):
        with pytest.raises(InputError, match="rows"):
            read("x,y\n" + BODY, rows=rows)


@pytest.mark.parametrize("separator", ",; ")
def test_time_stamps_keep_their_nanoseconds(read, separator):
    stamps = "2024-03-31T00:00:00Z", "2024-03-31 00:00:00.000000001", "2024-03-31T02:00:01.5+02:00"
    table = read(f"t{separator}y\n" + "".join(f"{stamp}{separator}1\n" for stamp in stamps), "t")
    assert table.elapsed("t").tolist() == [0, 1e-9, 1.5]
    assert table["t"][0] == 1711843200


def test_what_comes_long_after_the_first_lines(read):
    whole = "x;y\n" + "1;2\n" * 100_000
    assert read(whole + "3;4,5\n")["y"][-1] == 4.5
    with pytest.raises(InputError, match=r"row 100000 \(line 100003\), column 'y'"):
        read(whole + "\n3;?\n")


@pytest.mark.parametrize("count", [101, 300_000])
def test_the_row_limit(read, monkeypatch, count):
    monkeypatch.setattr(reader, "MAX_ROWS", 100)
    with pytest.raises(InputError, match="more rows than the limit"):
        read("1\n" * count, ["@1"])
    assert len(read("1\n" * count, ["@1"], rows=slice(1, 101))) == 100


@pytest.mark.parametrize("rows", [1, 199, 500, 999])
def test_a_pipe_gives_a_first_burst_at_once(monkeypatch, rows):
    out, into = os.pipe()
    with ThreadPoolExecutor(1) as pool, io.FileIO(into, "w") as pipe:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.FileIO(out))))
        pipe.write(b"x,y\n" + b"1,2\n" * rows)
        assert len(pool.submit(next, read_chunks("-", "xy")).result(timeout=60)) == rows


def test_a_pipe_gives_each_row_as_it_comes(monkeypatch):
    out, into = os.pipe()
    with ThreadPoolExecutor(1) as pool, io.FileIO(into, "w") as pipe:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.FileIO(out))))
        chunks = read_chunks("-", "xy")
        for row, sent in enumerate([b"Rate,100\nx,y\n0,0\n1,", b"1.5\n", b"\n2,3\n3,oops\n"]):
            pipe.write(sent)
            chunk = pool.submit(next, chunks).result(timeout=60)
            assert chunk.first_row == row
            np.testing.assert_array_equal(chunk.matrix("xy"), [[row, 1.5 * row]])
        with pytest.raises(InputError, match="standard input: row 3"):
            next(chunks)
