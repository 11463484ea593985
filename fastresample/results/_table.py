"""Tables for the terminal and for notebooks. Users' text stays text in both."""

from __future__ import annotations

import html
import math
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

from fastresample.results._frames import Backend, make_frame
from fastresample.results._saving import Savable

WIDTH = 80
_GAP = "  "


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    n_label_columns: int = 1
    """The leading columns that hold names. They align left, and wrap if room is short."""
    notes: Sequence[str] = ()

    def text(self) -> str:
        rows = [[_printable(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
        labels = range(self.n_label_columns)
        while sum(widths) + len(_GAP) * (len(widths) - 1) > WIDTH:
            widest = max(labels, key=widths.__getitem__, default=None)
            if widest is None or widths[widest] <= 8:
                break
            widths[widest] -= 1
        header, *body = (self._lines(row, widths) for row in rows)
        rule = _GAP.join("-" * width for width in widths)
        lines = [*_wrapped(self.title), "", *header, rule, *(line for row in body for line in row)]
        if self.notes:
            lines += ["", *(line for note in self.notes for line in _wrapped(note))]
        return "\n".join(lines)

    def html(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            sides = ["left" if i < self.n_label_columns else "right" for i in range(len(cells))]
            return "".join(
                f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
                for side, cell in zip(sides, cells, strict=True)
            )

        body = "".join(f"<tr>{row('td', cells)}</tr>" for cells in self.rows)
        notes = "".join(f"<p><small>{html.escape(note)}</small></p>" for note in self.notes)
        # The classes keep MathJax from reading a name between dollar signs as a formula.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{html.escape(self.title)}</b></p>'
            f"<table><thead><tr>{row('th', self.header)}</tr></thead><tbody>{body}</tbody></table>"
            f"{notes}</div>"
        )

    def _lines(self, row: Sequence[str], widths: Sequence[int]) -> list[str]:
        cells = [_cut(cell, width) for cell, width in zip(row, widths, strict=True)]
        lines = []
        for depth in range(max(map(len, cells))):
            parts = []
            for column, (cell, width) in enumerate(zip(cells, widths, strict=True)):
                part = cell[depth] if depth < len(cell) else ""
                padding = " " * (width - _width(part))
                parts.append(part + padding if column < self.n_label_columns else padding + part)
            lines.append(_GAP.join(parts).rstrip())
        return lines


class Tabular(Savable):
    """A result: it prints as its `_table`, and can be saved."""

    def _table(self) -> Table:
        raise NotImplementedError

    def to_frame(self, backend: Backend = None) -> Any:
        """A pandas or polars frame: the result's summary, or one row of its numbers."""
        record: Any = self
        if hasattr(record, "summary"):
            return record.summary(backend)
        row: dict[str, list[Any]] = {}
        for name in (item.name for item in fields(record) if not item.name.startswith("_")):
            value = getattr(record, name)
            if hasattr(value, "mc_error"):
                row |= {name: [value.value], f"{name}_mc_error": [value.mc_error]}
            elif isinstance(value, Real | str):
                row[name] = [value]
        return make_frame(row, backend)

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()


def number(value: float, digits: int = 4) -> str:
    """With so many significant digits; a dash for NaN."""
    if math.isnan(value):
        return "-"
    if 10**digits <= abs(value) < 1e8:
        return f"{value:.0f}"
    return f"{value:#.{digits}g}".rstrip(".") if value else "0"


def limits(low: float, high: float) -> str:
    return f"[{number(low)}, {number(high)}]"


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def _printable(text: str) -> str:
    """Control characters would move the cursor, so they are shown as escapes."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)


def _width(text: str) -> int:
    visible = (c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in visible)


def _cut(text: str, width: int) -> list[str]:
    lines = [""]
    for character in text:
        if _width(lines[-1] + character) > width:
            lines.append("")
        lines[-1] += character
    return lines


def _wrapped(text: str) -> list[str]:
    lines = textwrap.wrap(_printable(" ".join(text.split())), WIDTH, subsequent_indent="  ")
    return [part for line in lines for part in _cut(line, WIDTH)]
