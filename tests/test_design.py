"""Design descriptions, formats and payloads."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bellwork_hdl.bases.bernstein import Bernstein
from bellwork_hdl.bases.gaussian import Gaussian
from bellwork_hdl.design import Design, shipped_designs
from bellwork_hdl.errors import InputError
from bellwork_hdl.fields import Field, Payload
from bellwork_hdl.fixed import Format
from bellwork_hdl.schedule import fold_to

GAUSSIAN = '[basis]\nkind = "gaussian"\n'


@pytest.mark.parametrize("name", shipped_designs())
def test_a_shipped_design_survives_plain_data(name):
    design = Design.load(name)
    again = Design.from_dict(design.to_dict())
    assert (again, again.id) == (design, design.id)
    addresses = design.weight_addresses
    assert len(np.unique(addresses)) == addresses.size


def test_toml_and_python_describe_the_same_design(tmp_path):
    file = tmp_path / "mine.toml"
    file.write_bytes(b'\xef\xbb\xbfoutputs = 2\r\n[basis]\r\nkind = "bernstein"\r\ndegree = 3\r\n')
    assert Design.load(file) == Design(Bernstein(degree=3), outputs=2)
    assert Design.load(file).id != Design(Bernstein(degree=3)).id


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "needs a \\[basis\\]"),
        ('[basis]\nkind = "spline"', "one of .*gaussian"),
        (GAUSSIAN + "size = 5000", "size must be between 8 and 4096"),
        (GAUSSIAN + "size = 6.5", "Expected `int`"),
        (GAUSSIAN + "centres = 64", "unknown field `centres`"),
        (GAUSSIAN + "sigma = 2.0", "die away inside the window"),
        (GAUSSIAN + "sigma = nan", "sigma must be between"),
        ("data_width = 24\n" + GAUSSIAN, "18-bit ports"),
        ("data_width = 8\n" + GAUSSIAN + "size = 256", "too coarse for 256 centres"),
        ("weight_width = 16\n" + GAUSSIAN, "must resolve one data code"),
        ("speed = 1\n" + GAUSSIAN, "no setting 'speed'"),
        ("version = 99\n" + GAUSSIAN, "version 99"),
        ('channels = 2\n[basis]\nkind = "fir"', "only a static map"),
        ("outputs = = 2", "line 1"),
    ],
)
def test_an_impossible_design_is_refused_with_its_reason(tmp_path, text, reason):
    (file := tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=reason):
        Design.load(file)


def test_an_unknown_name_lists_the_shipped_designs():
    with pytest.raises(InputError, match="gaussian-1d"):
        Design.load("gausian-1d")


def test_a_budget_that_no_fold_meets_is_refused():
    with pytest.raises(InputError, match="at least 1 multipliers"):
        fold_to(Design(Gaussian()), 0)


def test_a_format_rounds_and_saturates():
    q = Format(8, 6)
    assert str(q) == "Q1.6"
    assert q.encode([0.5, 0.012, -2, 2, -1e30]).tolist() == [32, 1, -128, 127, -128]
    assert q.from_bits([0xFF, 0x17F]).tolist() == [-1, 127]
    assert Format.covering(2.0, 8) == Format(8, 5)


@given(st.lists(st.tuples(st.integers(1, 24), st.booleans()), min_size=1, max_size=6), st.data())
def test_packed_records_are_what_the_gateware_layout_reads(shapes, data):
    formats = [Format(width, 0, signed) for width, signed in shapes]
    payload = Payload(tuple(Field(f"f{n}", q, "") for n, q in enumerate(formats)))
    codes = {
        field.name: data.draw(st.integers(field.format.min, field.format.max)) for field in payload
    }
    records = payload.zeros(1)
    records[0] = tuple(codes.values())
    raw = payload.pack(records)
    assert int.from_bytes(raw, "little") == payload.layout.const(codes).as_bits()
    assert payload.unpack(raw) == records
