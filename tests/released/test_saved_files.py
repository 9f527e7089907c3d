"""Model and design files that release 0.1.0 saved open whole, and do what they did."""

import json

import numpy as np
import pytest
from released import observe
from released.observe import DATA, DESIGNS, MODELS, losses, recorded

import bellwork

HOST_TOLERANCE = 1e-9
"""For what the host computes in floating point. A device must give the same bits."""


def each(argument, paths, *, quick=None):
    """Runs a test on each file. If `quick` names some, the others are slow."""
    assert paths
    assert set(quick or ()) <= {path.stem for path in paths}
    cases = [
        pytest.param(
            path, id=path.stem, marks=[] if not quick or path.stem in quick else pytest.mark.slow
        )
        for path in paths
    ]
    return pytest.mark.parametrize(argument, cases)


def is_plant(model):
    return "plant" in recorded(model)


def tolerance(model):
    return HOST_TOLERANCE if is_plant(model) else 0


def tracking_losses(model, now):
    """The weights are the same bits. Where the host undid a noise filter in floating point, the
    core now does: its filtered target is off by up to a code, and that is magnified likewise."""
    then, loaded = recorded(model)["tracking"], bellwork.load_model(model)
    shift = loaded.preset.settings.get("noise_filter", [0])[0]
    for name in [name for name in then["columns"] if name.startswith(("prediction", "error"))]:
        rounding = 2**shift * max(column.scale.per_code for column in loaded.outputs)
        if shift and np.allclose(now["columns"][name], then["columns"][name], 0, rounding):
            now["columns"][name] = then["columns"][name]
    return losses(then, now, tolerance=tolerance(model))


def interface_losses(then, now):
    """A window on the bus is as large as the registers need, so those of small cores have moved."""
    for registers in then["registers"], now["registers"]:
        for name in [name for name in registers if name.startswith(("weights", "snapshot "))]:
            registers[name] = registers[name].partition(" | ")[2]
    return losses(then, now, tolerance=1e-12)


ALL_MODELS, ALL_DESIGNS = sorted(MODELS.glob("*.json")), sorted(DESIGNS.glob("*.toml"))


@each("model", ALL_MODELS)
def test_saving_a_model_again_loses_nothing(model, tmp_path):
    bellwork.load_model(model).save(tmp_path / "again.json")
    old, new = (json.loads(path.read_bytes()) for path in (model, tmp_path / "again.json"))
    if noise_filter := old["details"].pop("learned_through", 0):
        old["settings"]["noise_filter"] = [noise_filter]
    assert losses(old, new) == []


@each("model", ALL_MODELS)
def test_a_model_predicts_the_same(model, tmp_path):
    record = recorded(model)
    now = {
        options: observe.predictions(model, DATA / record["data"], tmp_path, options)
        for options in record["predictions"]
    }
    assert losses(record["predictions"], now, tolerance=tolerance(model)) == []


@each("model", ALL_MODELS)
def test_tracking_from_a_model_gives_the_same(model, tmp_path):
    record = recorded(model)
    now = observe.tracking(model, DATA / record["data"], tmp_path)
    assert list(now["columns"]) == list(record["tracking"]["columns"])
    assert tracking_losses(model, now) == []


@each("model", [*filter(is_plant, ALL_MODELS)])
def test_a_plant_has_the_same_parameters(model):
    assert losses(recorded(model)["plant"], observe.plant(model), tolerance=HOST_TOLERANCE) == []


@pytest.mark.slow
@each("model", ALL_MODELS)
def test_the_virtual_board_tracks_from_a_model_to_the_same_values(model, tmp_path):
    now = observe.tracking(model, DATA / recorded(model)["data"], tmp_path, device="virtual")
    assert tracking_losses(model, now) == []


@each("model", ALL_MODELS, quick=["network"])
def test_a_model_exports_with_the_same_ports_and_registers(model, tmp_path):
    now = observe.interface(model, tmp_path)
    assert interface_losses(recorded(model)["interface"], now) == []


@each("path", ALL_DESIGNS)
def test_a_design_has_every_setting_that_it_had(path):
    """Those that its file leaves out too, since a changed default is another core."""
    design, settings = bellwork.Design.load(path), recorded(path)["interface"]["design"]
    basis = settings.pop("basis")
    del settings["version"], basis["kind"]
    assert {name: getattr(design, name) for name in settings} == settings
    assert {name: getattr(design.basis, name) for name in basis} == basis


@each("path", [path for path in ALL_DESIGNS if recorded(path)["shipped"]])
def test_a_shipped_name_means_the_same_design(path):
    assert bellwork.Design.load(path.stem) == bellwork.Design.load(path)


@each("path", ALL_DESIGNS)
def test_a_design_has_the_same_layout_and_gives_the_same_bits(path):
    behaviour = recorded(path)["behaviour"]
    now = observe.behaviour(bellwork.Design.load(path), behaviour["defaults"].keys())
    assert losses(behaviour, now) == []


@each("path", ALL_DESIGNS, quick=["snapshots"])
def test_a_design_exports_with_the_same_ports_and_registers(path, tmp_path):
    assert (
        interface_losses(recorded(path)["interface"], observe.design_interface(path, tmp_path))
        == []
    )


@pytest.mark.parametrize(
    ("new", "found"),
    [
        ({"a": [1.0, {"b": 2, "added": 3}], "added": 4}, []),
        ({}, ["/a is gone"]),
        ({"a": [1.0]}, ["/a had 2 items, and has 1"]),
        ({"a": [1.0, {"b": 3}]}, ["/a/1/b was 2, and is 3"]),
        ({"a": [1.000001, {"b": 2}]}, ["/a/0 was 1.0, and is 1.000001"]),
        ({"a": [np.nan, {"b": 2}]}, ["/a/0 was 1.0, and is nan"]),
    ],
)
def test_the_comparison_allows_only_added_keys(new, found):
    assert losses({"a": [1.0, {"b": 2}]}, new, tolerance=HOST_TOLERANCE) == found
