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

from fastresample._frames import Backend, make_frame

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
        lines = _wrapped(self.title)
        rows = [[_printable(cell) for cell in row] for row in (self.header, *self.rows)]
        for panel in self._panels(rows):
            widths = self._widths(panel)
            header, *body = (self._lines(row, widths) for row in panel)
            rule = _GAP.join("-" * width for width in widths)
            lines += ["", *header, rule, *(line for row in body for line in row)]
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

    def _widths(self, rows: list[list[str]]) -> list[int]:
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
        while _span(widths) > WIDTH:
            widest = max(range(self.n_label_columns), key=widths.__getitem__, default=None)
            if widest is None or widths[widest] <= 8:
                break
            widths[widest] -= 1
        return widths

    def _panels(self, rows: list[list[str]]) -> list[list[list[str]]]:
        """Columns that do not fit side by side go below, with the labels repeated."""
        n_labels, n_columns = self.n_label_columns, len(rows[0])
        if _span(self._widths(rows)) <= WIDTH or n_columns - n_labels < 2:
            return [rows]
        middle = (n_labels + n_columns + 1) // 2
        left = [row[:middle] for row in rows]
        right = [row[:n_labels] + row[middle:] for row in rows]
        return self._panels(left) + self._panels(right)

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


class Printed:
    """A record that prints as its `_table`, by default a line for each of its numbers."""

    def _table(self) -> Table:
        rows = [
            [name, str(value) if isinstance(value, str | int) else number(value)]
            for name, value in self._scalars().items()
        ]
        return Table(type(self).__name__, ["", "value"], rows)

    def to_frame(self, backend: Backend = None) -> Any:
        """A pandas or polars frame: the result's summary, or one row of its numbers."""
        record: Any = self
        if hasattr(record, "summary"):
            return record.summary(backend)
        return make_frame({name: [value] for name, value in self._scalars().items()}, backend)

    def _scalars(self) -> dict[str, Any]:
        record: Any = self
        row: dict[str, Any] = {}
        for name in (item.name for item in fields(record) if not item.name.startswith("_")):
            value = getattr(record, name)
            if hasattr(value, "mc_error"):
                row |= {name: value.value, f"{name}_mc_error": value.mc_error}
            elif isinstance(value, Real | str):
                row[name] = value
        return row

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


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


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
