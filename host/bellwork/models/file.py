"""The model file: JSON, checked in full as it is read."""

import codecs
import dataclasses
from pathlib import Path
from typing import Annotated, Any, Literal, get_type_hints

import msgspec
import numpy as np

from bellwork_hdl.design import Design, shipped_designs
from bellwork_hdl.errors import InputError
from bellwork_hdl.registers import Preset

from ..output import write_output
from .kinds import model_kind
from .model import Model
from .scale import Column

VERSION = 1
MAX_BYTES = 64 << 20

Word = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**32)]


class _Heading(msgspec.Struct):
    format: Literal["bellwork model"]
    version: int


class _File(_Heading, forbid_unknown_fields=True):
    kind: str
    design: dict[str, Any]
    inputs: tuple[Column, ...]
    outputs: tuple[Column, ...]
    details: msgspec.Raw
    settings: dict[str, tuple[Word, ...]]
    weights: list[Word]


def save_model(model: Model, path: str | Path) -> None:
    weights = model.design.weights_in(model.preset)
    file = _File(
        "bellwork model",
        VERSION,
        model.kind,
        model.design.to_dict(),
        model.inputs,
        model.outputs,
        msgspec.Raw(_encode({name: getattr(model, name) for name in _details(type(model))})),
        dict(model.preset.settings),
        weights.ravel().tolist(),
    )
    write_output(path, msgspec.json.format(_encode(file), indent=1) + b"\n")


def load_model(path: str | Path) -> Model:
    try:
        return _decode(_read(path))
    except (InputError, msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise InputError(f"{path} is not a usable model: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from None


def load_design(source: str | Path | Design | Model) -> tuple[Design, Model | None]:
    """What a user's DESIGN names: a shipped design, a TOML file, or a model and its design."""
    if isinstance(source, str | Path):
        source = load_model(source) if _is_json(source) else Design.load(source)
    return (source.design, source) if isinstance(source, Model) else (source, None)


def _is_json(source: str | Path) -> bool:
    """No TOML file starts with a brace."""
    try:
        return source not in shipped_designs() and _read(source).lstrip().startswith(b"{")
    except OSError:
        return False


def _read(path: str | Path) -> bytes:
    with Path(path).open("rb") as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise InputError(f"a model or a design has at most {MAX_BYTES >> 20} MB")
    return text.removeprefix(codecs.BOM_UTF8)


def _decode(text: bytes) -> Model:
    if (version := msgspec.json.decode(text, type=_Heading).version) != VERSION:
        raise InputError(f"its version is {version}, and this Bellwork reads version {VERSION}")
    file = msgspec.json.decode(text, type=_File)
    kind, design = model_kind(file.kind), Design.from_dict(file.design)
    addresses = design.weight_addresses
    if len(file.weights) != addresses.size:
        raise InputError(f"it has {len(file.weights)} weights, and its design {addresses.size}")
    preset = Preset(file.settings, np.array(file.weights, np.int64).reshape(addresses.shape))
    schema = msgspec.defstruct("details", _details(kind).items(), forbid_unknown_fields=True)
    details = msgspec.structs.asdict(msgspec.json.decode(file.details, type=schema))
    return kind(design, preset, file.inputs, file.outputs, **details)


def _details(kind: type[Model]) -> dict[str, Any]:
    """The types of the fields that a kind adds."""
    types = get_type_hints(kind, include_extras=True)
    added = dataclasses.fields(kind)[len(dataclasses.fields(Model)) :]
    return {field.name: types[field.name] for field in added}


def _encode(value: object) -> bytes:
    return msgspec.json.encode(value, enc_hook=lambda array: array.tolist())
