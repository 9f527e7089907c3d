"""A page, built from the top down. Whatever is given as text stays text."""

import base64
import io
import shlex
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from bellwork_hdl.extras import require

from ..output import write_output

_PLOT_STYLE = {
    "text.parse_math": False,
    "font.size": 9.5,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e6e8eb",
    "legend.framealpha": 0.85,
    "legend.edgecolor": "none",
    "lines.linewidth": 1.4,
    "svg.hashsalt": "bellwork",
}
_WIDTH_INCHES = 9.5
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Page:
    """Make it before the work starts: without matplotlib it raises `ToolError`."""

    def __init__(self, title: str) -> None:
        require("matplotlib", "plot")
        self._title = title
        self._parts = [_tag("h1", title)]

    def heading(self, text: str) -> None:
        self._parts.append(_tag("h2", text))

    def text(self, text: str) -> None:
        self._parts.append(_tag("p", text))

    def warning(self, text: str) -> None:
        self._parts.append(f'<p class="warning">{escape(text)}</p>')

    def code(self, text: str) -> None:
        self._parts.append(_tag("pre", text))

    def command(self, words: Sequence[str]) -> None:
        self.code(shlex.join(words))

    def facts(self, facts: Mapping[str, object]) -> None:
        """A few headline figures, side by side."""
        tiles = (f"<div>{_tag('dt', key)}{_tag('dd', facts[key])}</div>" for key in facts)
        self._parts.append(f"<dl>{''.join(tiles)}</dl>")

    def table(self, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
        lines = ["".join(_tag("th", name) for name in header)]
        lines += ["".join(_tag("td", cell) for cell in row) for row in rows]
        self._parts.append(f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>")

    @contextmanager
    def figure(self, caption: str, height: float = 3.4) -> Iterator[Any]:
        """A matplotlib `Figure` to draw on, `height` inches tall. Rasterise many points."""
        style = require("matplotlib.style", "plot")
        image = io.BytesIO()
        with style.context(["default", _PLOT_STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure = require("matplotlib.figure", "plot").Figure(
                (_WIDTH_INCHES, height), layout="constrained"
            )
            yield figure
            _plain_logarithms(figure)
            figure.savefig(image, format="svg", dpi=160, metadata={"Date": None})
        source = f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
        picture = f'<img src="{source}" alt="{escape(caption)}">'
        self._parts.append(f"<figure>{picture}{_tag('figcaption', caption)}</figure>")

    def html(self) -> str:
        style = (resources.files(__package__) / "page.css").read_text()
        return "\n".join(
            [
                '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
                '<meta name="viewport" content="width=device-width, initial-scale=1">',
                f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
                _tag("title", self._title),
                f"<style>\n{style}</style>\n<main>",
                *self._parts,
                "</main>\n</html>\n",
            ]
        )

    def write(self, path: str | Path) -> None:
        write_output(path, self.html().encode(errors="replace"))


def _plain_logarithms(figure: Any) -> None:
    """Their usual labels are TeX, which is off so that a column's name cannot be taken for it."""
    ticker = require("matplotlib.ticker", "plot")

    class Plain(ticker.LogFormatter):  # type: ignore[name-defined]
        def __call__(self, value: float, position: int | None = None) -> str:
            return f"{value:g}" if super().__call__(value, position) else ""

    for axes in figure.axes:
        for axis, scale in ((axes.xaxis, axes.get_xscale()), (axes.yaxis, axes.get_yscale())):
            if scale == "log":
                axis.set_major_formatter(Plain())
                axis.set_minor_formatter(Plain())


def _tag(name: str, value: object) -> str:
    if isinstance(value, float | np.floating):
        value = f"{value:.5g}"
    elif isinstance(value, int | np.integer) and not isinstance(value, bool):
        value = f"{value:,}"
    return f"<{name}>{escape(str(value))}</{name}>"
