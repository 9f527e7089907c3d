import json
import tomllib
import warnings
from contextlib import suppress
from functools import cache

import numpy as np
import pytest
import tomli_w
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import signal

import bellwork
from bellwork import InputError
from bellwork.models import Scale, load_design, load_model
from bellwork_hdl.design import Design, shipped_designs
from bellwork_hdl.fixed import Format

DATA = Format(16, 15)
ODD_NUMBERS = st.sampled_from([0, 1, -1, 2, 7, 2**15, 2**31, 2**64, 10**30, 0.5, 1e-320, 1e308])
LEAVES = ODD_NUMBERS | st.booleans() | st.integers(-40, 40) | st.floats() | st.text(max_size=4)
VALUES = LEAVES | st.lists(LEAVES, max_size=2) | st.dictionaries(st.text(max_size=2), LEAVES)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


X = np.random.default_rng(0).uniform(3, 5, 60)
LAG = signal.lfilter([0, 0.2], [1, -0.8], X - 4)
KINDS = {
    "static": lambda: bellwork.track(
        {"<b>=µ": X}, {"y": 1e9 + X**2}, basis="bernstein", size=5, step=0.3, device="model"
    ),
    "state-space": lambda: bellwork.identify(states=LAG, inputs=X - 4, dt=0.1, device="model"),
    "input-output": lambda: bellwork.identify(
        outputs=LAG, inputs=X - 4, input_lags=2, output_lags=1, dead_time=0, device="model"
    ),
}


@cache
def learned(kind="static"):
    return KINDS[kind]().model


@cache
def saved(folder, kind="static"):
    learned(kind).save(folder / "good.json")
    return (folder / "good.json").read_bytes()


def places(value, path=()):
    """Every path into nested tables. Two elements stand for a list."""
    inner = value if isinstance(value, dict) else {}
    if isinstance(value, list):
        inner = dict(enumerate(value[:2]))
    for key, item in inner.items():
        yield (*path, key)
        yield from places(item, (*path, key))


def mutate(table, data):
    *path, key = data.draw(st.sampled_from(list(places(table))))
    parent = table
    for step in path:
        parent = parent[step]
    if data.draw(st.integers(0, 5)):
        parent[key] = data.draw(VALUES)
    else:
        del parent[key]


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], part[key]) for key in part)
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part, strict=True))
    return whole == (float(part) if isinstance(whole, float) else part)


def test_a_model_survives_its_file(folder):
    text = saved(folder)
    (folder / "marked.json").write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    design, model = load_design(folder / "marked.json")
    assert (design, model.inputs, model.size) == (learned().design, learned().inputs, 5)
    x = X[:9]
    assert np.array_equal(*(bellwork.predict(m, x, device="model") for m in (model, learned())))
    model.save(folder / "again.json")
    assert (folder / "again.json").read_bytes() == text


def test_a_design_is_a_name_or_a_toml_file(folder):
    design, model = load_design("gaussian-1d")
    (folder / "design.json").write_text(tomli_w.dumps(design.to_dict()))
    assert load_design(folder / "design.json") == (design, model) == (design, None)
    with pytest.raises(InputError, match="neither a file nor a shipped design"):
        load_design("gausian-1d")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "its version is 2"),
        ({"format": "other"}, "format"),
        ({"kind": "os"}, "the kind 'os' is not one of"),
        ({"weights": [0]}, "it has 1 weights, and its design 8"),
        ({"weights": [2**30] * 8}, "the weights must be codes from"),
        ({"weights": [0.5] * 8}, r"Expected `int`, got `float` - at `\$.weights\[0\]`"),
        ({"settings": {"samples": [1]}}, "no setting 'samples'"),
        ({"settings": {"step": [-1]}}, "the setting step takes"),
        ({"details": {"size": 9, "solved_on_host": None}}, "size must be between 2 and 8"),
        ({"inputs": []}, "the design has 1 inputs"),
        ({"extra": 1}, "unknown field `extra`"),
    ],
)
def test_a_damaged_model_is_refused_with_the_cause(folder, change, cause):
    (folder / "bad.json").write_text(json.dumps(json.loads(saved(folder)) | change))
    with pytest.raises(InputError, match=cause):
        load_model(folder / "bad.json")


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=200)
@given(st.data())
def test_a_changed_model_is_refused_or_read_as_written(folder, kind, data):
    table = json.loads(saved(folder, kind))
    mutate(table, data)
    (folder / "changed.json").write_text(json.dumps(table))
    try:
        model = load_model(folder / "changed.json")
    except InputError:
        return
    model.save(folder / "changed.json")
    assert holds(json.loads((folder / "changed.json").read_text()), table)
    if model.design == learned(kind).design:
        rows = dict.fromkeys(model.learns_from, X[:8] - 4)
        with suppress(InputError), warnings.catch_warnings(action="ignore"):
            assert np.isfinite(bellwork.predict(model, rows, warmup=3, device="model")).all()
            assert np.isfinite(bellwork.track(rows, start=model, device="model").prediction).all()


@settings(max_examples=400)
@given(st.sampled_from(shipped_designs()), st.data())
def test_a_changed_design_is_refused_or_read_as_written(folder, name, data):
    table = json.loads(json.dumps(Design.load(name).to_dict()))
    mutate(table, data)
    (folder / "changed.toml").write_text(text := tomli_w.dumps(table), encoding="utf-8")
    try:
        design, _ = load_design(folder / "changed.toml")
    except InputError:
        return
    assert holds(design.to_dict(), tomllib.loads(text))
    assert len(np.unique(design.weight_addresses)) == design.weight_addresses.size


@settings(max_examples=150)
@given(st.integers(0, 1000), st.integers(0, 1000), st.binary(max_size=4))
@example(1, 1000, b'"a":' + b"[" * 100_000)
@example(0, 1000, b"a=" + b"[" * 100_000)
@example(0, 1000, b"")
def test_damaged_bytes_raise_nothing_but_input_errors(folder, start, length, noise):
    text = saved(folder)
    (folder / "cut").write_bytes(text[:start] + noise + text[start + length :])
    try:
        design, model = load_design(folder / "cut")
    except InputError as error:
        assert "cut" in str(error)
    else:
        assert model.design == design


@given(st.floats(-1e9, 1e9), st.integers(-12, 12), st.floats(0, 1))
def test_a_scale_returns_a_value_to_within_half_a_code(offset, exponent, share):
    span = 10.0**exponent
    scale = Scale.centred((offset * span, (offset + 1) * span), DATA)
    value = (offset + share) * span
    assert abs(scale.decode(scale.encode(value, DATA)) - value) <= 0.51 * scale.per_code
    assert scale.encode([-1e308, 1e308], DATA).tolist() == [DATA.min, DATA.max]
