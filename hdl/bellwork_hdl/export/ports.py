# amaranth: UnusedElaboratable=no
"""The codes that cross an exported core's boundary: one port each, with its meaning."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from amaranth.lib import data

from ..datapath import Datapath
from ..design import Design
from ..errors import InputError
from ..fields import FLAG, Payload
from ..fixed import Format
from ..netlist import Netlist, driver
from ..parts import Parts
from .conversion import Conversion, Units

CLIPPED = "clipped"


class Meaning(NamedTuple):
    """What an input or an output of a model is, and the units of the core's own codes for it.

    outer: a format and units for its ports, if they are to be other than the core's.
    """

    column: str
    units: Units
    outer: tuple[Format, Units] | None = None


@dataclass(frozen=True)
class Port:
    """One code of a sample or a result. `offset` is its first bit in the core's own payload."""

    name: str
    field: str
    offset: int | None
    format: Format
    doc: str
    units: Units | None = None
    column: str | None = None
    conversion: Conversion | None = None


@dataclass(frozen=True)
class Pinout:
    """The ports of a sample and of a result. What the core ignores has none, and is zero."""

    sample: tuple[Port, ...]
    result: tuple[Port, ...]

    @classmethod
    def of(
        cls,
        design: Design,
        inputs: Sequence[Meaning] = (),
        outputs: Sequence[Meaning] = (),
        notes: Mapping[str, str] | None = None,
    ) -> Self:
        """`notes` describe the ports that have a meaning, by field, in place of the design."""
        meanings = {"x": inputs, "target": outputs, "prediction": outputs}
        sample = list(_ports(design.sample, meanings, inward=True))
        for place, port in enumerate(sample):
            if port.column is not None and notes and port.field in notes:
                sample[place] = replace(port, doc=notes[port.field])
        if not design.learns:
            used = _used_bits(design)
            sample = [port for port in sample if port.offset in used]
        result = list(_ports(design.result, meanings, inward=False))
        if any(port.conversion for port in result):
            doc = "1 if a prediction was past the ends of its port, and saturated"
            result.append(Port(CLIPPED, CLIPPED, None, FLAG, doc))
        return cls(tuple(sample), tuple(result))


def layout(ports: Sequence[Port], *flags: str) -> data.StructLayout:
    shapes = {port.name: port.format.shape for port in ports}
    return data.StructLayout(shapes | dict.fromkeys(flags, FLAG.shape))


def _ports(
    payload: Payload, meanings: dict[str, Sequence[Meaning]], *, inward: bool
) -> Iterator[Port]:
    offset = 0
    for field in payload:
        count, known = field.count or 1, meanings.get(field.name, ())
        units = Units(field.format.lsb) if field.format.fraction else None
        for index in range(count):
            name = f"{field.name}{index}" if count > 1 else field.name
            port = Port(name, field.name, offset, field.format, field.doc, units)
            if index < len(known):
                port = _meaning(port, known[index], inward)
            elif known:
                port = replace(port, doc="not part of the model" + "; give 0" * inward, units=None)
            yield port
            offset += field.format.width


def _meaning(port: Port, meaning: Meaning, inward: bool) -> Port:
    port = replace(port, column=meaning.column, units=meaning.units)
    if (outer := meaning.outer) is None:
        return port
    inner = port.format, meaning.units
    try:
        conversion = Conversion.between(*(outer + inner if inward else inner + outer))
    except InputError as error:
        raise InputError(f"the port of {meaning.column!r} does not suit it: {error}") from None
    return replace(port, format=outer[0], units=outer[1], conversion=conversion)


def _used_bits(design: Design) -> set[int]:
    """The bits of a sample from which a path leads to a result or to a memory."""
    netlist = Netlist.of(Datapath(design, design.rule, Parts(), design.schedule.plan))
    writes = [cell for cell in netlist.cells if cell.type == "memory_write"]
    waiting = [netlist.outputs["result"], *(n for cell in writes for n in cell.inputs.values())]
    reached, bits = set(), set()
    while waiting:
        for index, bit in map(driver, waiting.pop()):
            cell = netlist.cells[index]
            if cell.type == "input" and cell.parameters["NAME"] == "sample":
                bits.add(bit)
            elif index not in reached:
                reached.add(index)
                waiting += cell.inputs.values()
    return bits
