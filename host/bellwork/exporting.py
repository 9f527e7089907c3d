"""A design or a model as Verilog, for use in a design of one's own."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError, require_between
from bellwork_hdl.export import AxiCore, Meaning, Pinout, PlainCore, Units, check_name, documents
from bellwork_hdl.families import FAMILIES
from bellwork_hdl.fixed import Format
from bellwork_hdl.registers import Preset
from bellwork_hdl.schedule import fold_to

from .models import Column, DesignSource, Model, load_design
from .models.adaptation import adaptation
from .output import check_writable, write_output

_UNTIMED_MULTIPLIERS = ("ice40", "gowin")
"""nextpnr does not time these families' multipliers, so both their sides must be registered."""


@dataclass(frozen=True)
class Export:
    """What `export` wrote. `component` is the same core, and holds its design, timing and ports."""

    top: str
    verilog: Path
    header: Path
    manual: Path
    component: AxiCore | PlainCore


def export(
    design: DesignSource, folder: str | Path, *, name: str | None = None, **options: Any
) -> Export:
    """Write NAME.v, NAME.h and NAME.md into `folder`. The `options` are those of `drop_in`.

    The module's `name` is `bellwork_` and the stem of the design's, unless it is given.
    """
    folder = Path(folder)
    check_writable(folder, folder=True)
    if name is None:
        stem = Path(design).stem if isinstance(design, str | Path) else "core"
        name = re.sub(r"[^A-Za-z0-9]+", "_", f"bellwork_{stem}")[:64].rstrip("_")
    check_name(name)
    component = drop_in(design, **options)
    texts = {folder / f"{name}{end}": text for end, text in documents(component, name).items()}
    folder.mkdir(parents=True, exist_ok=True)
    for path in texts:
        check_writable(path)
    for path, text in texts.items():
        write_output(path, text)
    verilog, header, manual = texts
    return Export(name, verilog, header, manual, component)


def drop_in(
    design: DesignSource,
    *,
    family: str | None = None,
    multipliers: int | None = None,
    plain: bool = False,
    predict_only: bool = False,
    snapshots: bool = True,
    guards: bool = True,
    step: float | None = None,
    forget: float | None = None,
    ports: Mapping[str, str] | None = None,
) -> AxiCore | PlainCore:
    """The Amaranth component that `export` writes. A model is its power-on state.

    family: allows that family's primitives.
    multipliers: folds the core until it needs no more.
    plain: valid/ready ports and no bus, in place of AXI.
    predict_only: leaves the learner out.
    snapshots: whether an AXI core that learns can copy its weights while samples flow.
    guards: whether a core that learns keeps those of its design.
    step, forget: the step of nlms, or the forgetting factor of rls, in place of the model's.
    ports: by column, the codes that its ports are to carry, as `u12[:PER_CODE[:AT_ZERO]]`.
    """
    if family is not None and family not in FAMILIES:
        raise InputError(f"there is no family {family!r}; there are {', '.join(FAMILIES)}")
    core, model = load_design(design)
    learns = core.learns and not predict_only
    if plain and not learns and model is None:
        raise InputError("with no learner and no bus the weights would stay zero; export a model")
    preset = (model.preset if model else Preset()).with_settings(adaptation(core, step, forget))
    if not guards:
        core, preset = core.without_guards(preset)
    if learns:
        core = replace(core, snapshots=snapshots and not plain)
    else:
        core, preset = core.without_learner(preset)
    if family in _UNTIMED_MULTIPLIERS and core.pipelining == "standard":
        core = replace(core, pipelining="shallow")
    if multipliers is not None:
        core = fold_to(core, multipliers)

    pinout = _pinout(core, model, ports or {})
    return (PlainCore if plain else AxiCore)(core, FAMILIES.get(family or ""), preset, pinout)


def _pinout(design: Design, model: Model | None, ports: Mapping[str, str]) -> Pinout:
    if model is None:
        if ports:
            raise InputError("a port's codes are given by column, and only a model has columns")
        return Pinout.of(design)
    names = [column.name for column in (*model.inputs, *model.outputs)]
    if unknown := [name for name in ports if name not in names]:
        known = ", ".join(map(repr, dict.fromkeys(names)))
        raise InputError(f"the model has no column {unknown[0]!r}; it has {known}")

    def meanings(columns: Sequence[Column]) -> Iterator[Meaning]:
        for name, scale in ((column.name, column.scale) for column in columns):
            # An output that is fed back keeps the codes that it left with.
            codes = ports.get(name, ports.get(name.removesuffix("[t-1]")))
            outer = None if codes is None else _outer(codes)
            yield Meaning(name, Units(scale.per_code, scale.at_zero), outer)

    return Pinout.of(
        design, [*meanings(model.inputs)], [*meanings(model.outputs)], model.port_notes()
    )


def _outer(text: str) -> tuple[Format, Units]:
    wrong = InputError(
        f"{text!r} is not a port's codes. Expected u or s and a width, and then any units of a "
        "code and value of the code 0, such as u12, s16:0.01 or u12:0.000806:-1.65"
    )
    codes, *numbers = text.split(":")
    try:
        per_code, at_zero = [*map(float, numbers), *(1.0, 0.0)[len(numbers) :]]
    except ValueError:
        raise wrong from None
    if not (
        re.fullmatch(r"[us][0-9]{1,9}", codes) and per_code and math.isfinite(per_code + at_zero)
    ):
        raise wrong
    require_between("a port's width", int(codes[1:]), 2, 32)
    return Format(int(codes[1:]), 0, signed=codes[0] == "s"), Units(per_code, at_zero)
