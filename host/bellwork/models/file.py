"""The model file: JSON, checked in full as it is read."""

import codecs
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from bellwork_hdl.errors import InputError

from ..output import write_output
from .scale import Column

VERSION = 1
MAX_BYTES = 64 << 20

Word = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**32)]


class _Heading(msgspec.Struct):
    format: Literal["bellwork model"]
    version: int


class ModelFile(_Heading, forbid_unknown_fields=True):
    """`details` holds the fields that the `kind` adds."""

    kind: str
    design: dict[str, Any]
    inputs: tuple[Column, ...]
    outputs: tuple[Column, ...]
    details: dict[str, Any]
    settings: dict[str, tuple[Word, ...]]
    weights: list[Word]

    @staticmethod
    def read(path: str | Path) -> ModelFile:
        text = read_limited(path)
        if (version := msgspec.json.decode(text, type=_Heading).version) != VERSION:
            raise InputError(f"its version is {version}, and this Bellwork reads version {VERSION}")
        return msgspec.json.decode(text, type=ModelFile)

    def write(self, path: str | Path) -> None:
        text = msgspec.json.encode(self, enc_hook=lambda number: number.tolist())
        write_output(path, msgspec.json.format(text, indent=1) + b"\n")


def read_limited(path: str | Path) -> bytes:
    with Path(path).open("rb") as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise InputError(f"a model or a design has at most {MAX_BYTES >> 20} MB")
    return text.removeprefix(codecs.BOM_UTF8)
