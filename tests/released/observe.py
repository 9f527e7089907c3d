"""What a user sees of a model or a design, as plain data.

`make_fixtures` records this from the release, and the tests take it again from the checkout. So it
uses only the commands and names that the released manual shows.
"""

import csv
import hashlib
import io
import json
import re
import tomllib
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

import bellwork
from bellwork.cli import main

HERE = Path(__file__).parent
MODELS, DESIGNS, DATA = HERE / "models", HERE / "designs", HERE / "data"

STREAM_LENGTH = 192
STREAM_SETTINGS = {"smoothing_step": 300, "dead_time": 2, "filter": 2, "differenced": 1}
"""Codes that switch on the stages that are idle after a reset."""


def command(*arguments):
    """Runs a command, and gives its JSON."""
    with redirect_stdout(io.StringIO()) as printed:
        status = main([*map(str, arguments), "--json"])
    assert status == 0, arguments
    return json.loads(printed.getvalue())


def recorded(path):
    """What the release showed of the file `path`."""
    return json.loads(record_of(path).read_text(encoding="utf-8"))


def record_of(path):
    return HERE / "expected" / path.parent.name / f"{path.stem}.json"


def losses(old, new, *, tolerance=0, place="", size=0):
    """Each place where `new` lacks what `old` has. Only tables may grow.

    A float may differ by `tolerance` times its size or, in a list, times that of the largest.
    """
    if isinstance(old, dict) and isinstance(new, dict):
        found = [f"{place}/{key} is gone" for key in old if key not in new]
        pairs = [(key, old[key], new[key]) for key in old if key in new]
        size = 0
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            return [f"{place} had {len(old)} items, and has {len(new)}"]
        found, pairs = [], zip(range(len(old)), old, new, strict=True)
        size = max((abs(item) for item in old if isinstance(item, float)), default=0)
    else:
        floats = isinstance(old, float) and isinstance(new, float)
        same = abs(new - old) <= tolerance * max(abs(old), size) if floats else old == new
        return [] if same else [f"{place} was {old!r}, and is {new!r}"]
    for key, was, now in pairs:
        found += losses(was, now, tolerance=tolerance, place=f"{place}/{key}", size=size)
    return found


def digest(codes):
    codes = np.asarray(codes)
    return hashlib.sha256(repr((codes.shape, codes.tolist())).encode()).hexdigest()[:16]


def predictions(model, data, folder, options):
    out = folder / "predicted.csv"
    command("predict", model, data, *options.split(), "--device", "model", "-o", out)
    return _columns(out)


def tracking(model, data, folder, device="model"):
    out, saved = folder / "tracked.csv", folder / "tracked.json"
    facts = command("track", data, "--from", model, "--device", device, "--save", saved, "-o", out)
    return {
        # A plant's parameters are read only every 16 rows.
        "columns": {
            name: values if name.startswith(("prediction", "error")) else values[15::16]
            for name, values in _columns(out).items()
        },
        "weights": digest(json.loads(saved.read_bytes())["weights"]),
        **{key: facts[key] for key in ("rows", "predicted", "step", "saturated")},
    }


def plant(path):
    """The parameters of an identified model, in the user's units."""
    model = bellwork.load_model(path)
    if hasattr(model, "A"):
        found = {"A": model.A, "B": model.B, "c": model.c} | dict(model.signs)
    else:
        found = dict(zip("ab", model.polynomials(), strict=True))
    found["poles"] = np.sort(abs(model.poles))
    return {name: np.asarray(values).tolist() for name, values in found.items()}


def interface(source, folder, *options):
    """The ports and the registers of the exported core. Its timing and its id may change."""
    facts = command("export", source, *options, "-o", folder)
    verilog, header, manual = (
        Path(facts[key]).read_text(encoding="utf-8") for key in ("verilog", "header", "manual")
    )
    assert re.search(rf"(?m)^module {facts['top']}\b", verilog)
    assert facts["top"] in header
    registers = {
        _register_name(row["Name"]): " | ".join(
            row[column] for column in ("Offset", "Words", "Access", "Codes", "Per code")
        )
        + ("" if row["Name"] == "`id`" else f" | {row['After reset']}")
        for row in _table(manual, "Offset")
    }
    keys = "top", "clock", "reset", "reset_level", "sample", "result", "design"
    return {key: facts[key] for key in keys} | {"registers": registers}


def design_interface(path, folder):
    """Left to itself, `export` would add snapshots to every design."""
    snapshots = tomllib.loads(path.read_text(encoding="utf-8")).get("snapshots")
    return interface(path, folder, *([] if snapshots else ["--no-snapshots"]))


def behaviour(design, registers):
    """What the driver shows of a design: its state after a reset, and then as it learns."""
    formats = design.formats
    with bellwork.open_device("model", design) as device:
        seen = {
            "formats": {
                name: getattr(formats, name).decode(1).item()
                for name in ("data", "error", "step", "weight")
            },
            "sample": _fields(design.sample),
            "result": _fields(design.result),
            "weight_addresses": digest(design.weight_addresses),
            "first_weights": digest(device.read_weights()),
            "defaults": {name: device.get(name).tolist() for name in registers},
        }
        first, second = np.split(_stream(design), 2)
        seen["results"] = digest(device.process(first)["prediction"])
        device.flush()
        # A core that cannot learn gives only zeros until it has weights.
        weights = device.read_weights()
        device.write_weights(weights + formats.weight.encode(_noise(weights.shape, "weights") / 8))
        for name in STREAM_SETTINGS.keys() & registers:
            device.set(name, np.full_like(device.get(name), STREAM_SETTINGS[name]))
        seen["later_results"] = digest(device.process(second)["prediction"])
        device.flush()
        return seen | {"last_weights": digest(device.read_weights()), "counters": device.counters()}


def _stream(design):
    samples = design.sample.zeros(STREAM_LENGTH)
    x, noise = (_noise(samples[name].shape, name) for name in ("x", "target"))
    x[1::4] = x[::4]  # Neighbours that overlap need the look-ahead.
    x *= np.where(np.arange(STREAM_LENGTH) % 16 == 7, 1, 0.625)[:, None]
    samples["x"] = design.formats.data.encode(x)
    samples["target"] = design.formats.data.encode(x[:, :1] * (x[:, -1:] + 1) / 2 + noise / 16)
    samples["learn"] = 1
    samples["learn"][5::8] = 0
    if "order" in samples.dtype.names:
        orders = samples["order"].reshape(STREAM_LENGTH, -1)
        orders[3::12, 0], orders[10::12, -1] = 1, 2
    if "restart" in samples.dtype.names:
        samples["restart"][::70] = 1
    return samples


def _noise(shape, seed):
    """Uniform in [-1, 1). numpy does not promise to keep the streams of its generators."""
    words = hashlib.shake_256(seed.encode()).digest(2 * int(np.prod(shape)))
    return np.frombuffer(words, "<i2").reshape(shape) / 2**15


def _fields(payload):
    """In the order in which the link packs them."""
    records = payload.zeros(1)
    return [f"{name} x {records[name].size}" for name in records.dtype.names]


def _columns(path):
    names, *rows = csv.reader(path.read_text(encoding="utf-8").splitlines())
    return dict(zip(names, np.array(rows, float).T.tolist(), strict=True))


def _register_name(cell):
    """The table also lists the areas that hold weights, and one is named as a register is."""
    return cell.strip("`") if cell.startswith("`") else f"{cell} area"


def _table(page, first_heading):
    [text] = re.findall(rf"(?m)^\| {first_heading} \|.*\n(?:\|.*\n)+", page)
    headings, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:]] for line in text.splitlines()
    )
    return [dict(zip(headings, row, strict=False)) for row in rows]
