"""The files of an export: the Verilog, a C header, and a page that describes both."""

import json
import re
from typing import Any

import jinja2
import tomli_w

from ..errors import InputError
from ..fixed import Format
from ..registers import SNAPSHOT_BASE, WEIGHT_BASE, Access
from .axi import AxiCore
from .plain import PlainCore
from .verilog import convert

_UNSAFE = re.compile(r"[^A-Za-z0-9 _.,:;()\[\]%+=/-]")
"""Any other character could end a comment, a string or a table's cell somewhere."""


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name):
        raise InputError(
            f"the name {name!r} will not do for Verilog and C: it must start with a letter, and "
            "have at most 64 letters, digits and underscores"
        )


def documents(top: AxiCore | PlainCore, name: str) -> dict[str, str]:
    """The text of each file, by suffix. `name` is the module's, and begins every name in C."""
    check_name(name)
    core = top.core
    facts: dict[str, Any] = {
        "name": name,
        "top": top,
        "core": core,
        "design": core.design,
        "axi": isinstance(top, AxiCore),
        "registers": [(r, core.design.registers.address(r.name)) for r in core.design.registers],
        "weights": (core.design.weight_addresses - WEIGHT_BASE).ravel().tolist(),
        "modules": convert(top, name, top.CLOCK, top.RESET, top.RESET_LEVEL),
    }
    templates = _templates()
    return {
        suffix: templates.get_template(f"core{suffix}.jinja").render(facts)
        for suffix in (".v", ".h", ".md")
    }


def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {
        "Access": Access,
        "SNAPSHOT_BASE": SNAPSHOT_BASE,
        "WEIGHT_BASE": WEIGHT_BASE,
    }
    environment.filters |= {
        "quoted": _quoted,
        "c_string": _c_string,
        "codes": _codes,
        "toml": tomli_w.dumps,
    }
    return environment


def _quoted(text: str) -> str:
    """A JSON string that stays text in a comment and in Markdown."""

    def escaped(match: re.Match[str]) -> str:
        return f"\\u{ord(match[0]):04x}" if match[0].isascii() else json.dumps(match[0])[1:-1]

    return f'"{_UNSAFE.sub(escaped, text)}"'


def _c_string(text: str) -> str:
    def escaped(match: re.Match[str]) -> str:
        return "".join(f"\\{byte:03o}" for byte in match[0].encode(errors="replace"))

    return f'"{_UNSAFE.sub(escaped, text)}"'


def _codes(number_format: Format) -> str:
    return f"{'s' if number_format.signed else 'u'}{number_format.width}"
