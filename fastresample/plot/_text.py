"""Put users' names on a plot as they are: never as a formula, and in a font that has them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from fastresample._core._table import _printable, wrap

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

_NAME_WIDTH = 30
_LONGEST_NAME = 90
_MOST_SLANTED = 15
_LETTER_WIDTH = 0.54
"""Of a usual letter, as a share of the font's size."""


def wrapped(name: Any, width: int = _NAME_WIDTH) -> str:
    """A name on short lines. A very long one keeps its two ends, where names tend to differ."""
    text, half = _printable(str(name)), _LONGEST_NAME // 2
    if len(text) > _LONGEST_NAME:
        text = f"{text[: half - 1]}…{text[-half:]}"
    return "\n".join(wrap(text, width)) or " "  # matplotlib invents a label for an empty one.


def most_lines(labels: Iterable[str]) -> int:
    return max(label.count("\n") + 1 for label in labels)


def longest_line(labels: Iterable[str]) -> int:
    return max(len(line) for label in labels for line in label.split("\n"))


def literal(*texts: str) -> dict[str, Any]:
    """The text properties that show `texts` letter for letter."""
    from matplotlib import font_manager, rcParams

    own = _letters_of(font_manager.findfont(font_manager.FontProperties()))
    families = list(rcParams["font.family"])
    missing = {ord(letter) for letter in "".join(texts) if letter != "\n"} - own
    fonts = font_manager.fontManager.ttflist if missing else []
    for font in sorted(fonts, key=lambda font: (font.weight != 400, font.name)):
        # Last Resort has a placeholder for every letter.
        if font.style != "normal" or font.name.startswith("Last Resort"):
            continue
        if found := missing & _letters_of(font.fname):
            families.append(font.name)
            if not (missing := missing - found):
                break
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def label_axes(ax: Axes, x: str, y: str = "") -> None:
    x, y = wrapped(x, 60), wrapped(y, 45)
    ax.set_xlabel(x, **literal(x))
    ax.set_ylabel(y, **literal(y))


def label_ticks(axis: Axis, places: Iterable[float], labels: Sequence[str]) -> None:
    axis.set_ticks(list(places), labels, **literal(*labels))


def slant_crowded_ticks(ax: Axes) -> None:
    ticks = ax.get_xticklabels()
    labels = [tick.get_text() for tick in ticks]
    needed = len(ticks) * (longest_line(labels) + 2)
    if needed > _letters_across(ax, float(ticks[0].get_fontsize())):
        # Slanted labels run into each other if they are many, or of several lines.
        angle = 45 if most_lines(labels) == 1 and len(labels) <= _MOST_SLANTED else 90
        for tick in ticks:
            tick.set(rotation=angle, ha="right", va="center", rotation_mode="anchor")


def explain(ax: Axes, *notes: str) -> None:
    """Say in the title what was drawn, below what it says already. Each note starts a line."""
    size = ax.title.get_fontproperties().copy()
    size.set_size("small")
    title, width = ax.get_title(), max(30, _letters_across(ax, size.get_size()))
    for note in map(_printable, notes):
        if "".join(note.split()) not in "".join(title.split()):
            title = "\n".join([*title.splitlines(), *wrap(note, width)])
            ax.set_title(title, fontsize="small", **literal(title))


def retract(ax: Axes, words: str) -> None:
    """Take them out of the title, wherever its lines break them."""
    pattern = r"\s*".join(map(re.escape, "".join(_printable(words).split())))
    ax.title.set_text(re.sub(rf"(?m)^{pattern}\s*", "", ax.get_title()))


def _letters_across(ax: Axes, font_size: float) -> int:
    # A plot's names and legend take their room only when it is laid out, so assume the least.
    inches = min(ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi, 4.8)
    return int(inches * 72 / (_LETTER_WIDTH * font_size))


@cache
def _letters_of(font_file: str) -> frozenset[int]:
    from matplotlib.font_manager import get_font

    return frozenset(get_font(font_file).get_charmap())
