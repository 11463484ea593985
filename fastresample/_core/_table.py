"""Tables for the terminal and for notebooks. Users' text stays text in both."""

from __future__ import annotations

import html
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

from fastresample._core._frames import Backend, make_frame

WIDTH = 80
_GAP = "  "
_NARROWEST_LABEL = 8
# Where a line may end, from best to worst: between words, parts of a name, and letters.
_BREAKS = (r"(?<= )(?=\S)", r"(?<=[_\-/.,=(])|(?<=[a-z])(?=[A-Z])", "")


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    n_label_columns: int = 1
    """The leading columns that hold names. They align left, and wrap between words."""
    notes: Sequence[str] = ()

    def text(self) -> str:
        lines = _wrapped(self.title)
        rows = [[_printable(cell) for cell in row] for row in (self.header, *self.rows)]
        if self.n_label_columns > 1 and not all(self._fits(each) for each in self._panels(rows)):
            return self._under_headings().text()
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

    def _under_headings(self) -> Table:
        """For labels too long to stand side by side: the first gets a line of its own."""
        rows, heading = [], ""
        for first, second, *rest in self.rows:
            if first and first != heading:
                rows.append([heading := first, *[""] * len(rest)])
            rows.append([f"  {second}", *rest])
        header = [f"{self.header[0]}, {self.header[1]}", *self.header[2:]]
        return Table(self.title, header, rows, self.n_label_columns - 1, self.notes)

    def _widths(self, rows: list[list[str]], keeps_words: bool = False) -> list[int]:
        """Labels give up room between their words first, and within them only if they must."""
        columns = list(zip(*rows, strict=True))
        widths = [max(map(_width, column)) for column in columns]
        words = [max(map(_longest_word, column)) for column in columns[: self.n_label_columns]]
        for least in [words] if keeps_words else [words, [0] * len(words)]:
            while _span(widths) > WIDTH:
                loose = [i for i, n in enumerate(least) if widths[i] > max(n, _NARROWEST_LABEL)]
                if not loose:
                    break
                widths[max(loose, key=widths.__getitem__)] -= 1
        return widths

    def _fits(self, rows: list[list[str]]) -> bool:
        return _span(self._widths(rows, keeps_words=True)) <= WIDTH

    def _panels(self, rows: list[list[str]]) -> list[list[list[str]]]:
        """Columns that do not fit side by side go below, with the labels repeated."""
        n_labels, n_columns = self.n_label_columns, len(rows[0])
        if self._fits(rows) or n_columns - n_labels < 2:
            return [rows]
        middle = (n_labels + n_columns + 1) // 2
        left = [row[:middle] for row in rows]
        right = [row[:n_labels] + row[middle:] for row in rows]
        return self._panels(left) + self._panels(right)

    def _lines(self, row: Sequence[str], widths: Sequence[int]) -> list[str]:
        cells = [wrap(cell, width) for cell, width in zip(row, widths, strict=True)]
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
    if text.isascii():
        return len(text)
    visible = (c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in visible)


def _longest_word(text: str) -> int:
    """An indent stays with the first word."""
    return max(map(_width, re.findall(r"^ *\S+|\S+", text)), default=0)


def wrap(text: str, width: int, indent: str = "") -> list[str]:
    """Lines of at most `width` columns. Only a word that is longer than a line is broken."""
    if _width(text) <= width:
        return [text]
    lines = [""]
    for piece in _pieces(text, width - len(indent)):
        if lines[-1] not in ("", indent) and _width(lines[-1] + piece.rstrip()) > width:
            lines.append(indent)
        lines[-1] += piece
    return [line.rstrip() for line in lines]


def _pieces(text: str, width: int, level: int = 0) -> Iterator[str]:
    if level == len(_BREAKS) or _width(text.rstrip()) <= width:
        yield text
    else:
        for part in filter(None, re.split(_BREAKS[level], text)):
            yield from _pieces(part, width, level + 1)


def _wrapped(text: str) -> list[str]:
    return wrap(_printable(" ".join(text.split())), WIDTH, "  ") if text.strip() else []
