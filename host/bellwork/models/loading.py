"""Opening a model of any kind, or whatever names a design."""

from pathlib import Path
from typing import Any

import msgspec

from bellwork_hdl.design import Design, shipped_designs
from bellwork_hdl.errors import InputError

from .file import ModelFile, read_limited
from .input_output import InputOutputModel
from .model import Model
from .state_space import StateSpaceModel
from .static import StaticMap

KINDS: dict[str, type[Model]] = {
    model.kind: model for model in (StaticMap, StateSpaceModel, InputOutputModel)
}

type DesignSource = str | Path | Design[Any] | Model
"""A shipped design's name, a TOML file, a design, or a model or its file."""


def load_model(path: str | Path | Model) -> Model:
    """The model in a file. One that is open already is returned as it is."""
    if isinstance(path, Model):
        return path
    try:
        file = ModelFile.read(path)
        if file.kind not in KINDS:
            raise InputError(f"the kind {file.kind!r} is not one of {', '.join(KINDS)}")
        return KINDS[file.kind].from_file(file)
    except (InputError, msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise InputError(f"{path} is not a usable model: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from None


def load_design(source: DesignSource) -> tuple[Design, Model | None]:
    """The design, and the model if `source` is one."""
    if isinstance(source, str | Path):
        source = load_model(source) if _is_json(source) else Design.load(source)
    return (source.design, source) if isinstance(source, Model) else (source, None)


def _is_json(source: str | Path) -> bool:
    """No TOML file starts with a brace."""
    try:
        return source not in shipped_designs() and read_limited(source).lstrip().startswith(b"{")
    except OSError:
        return False
