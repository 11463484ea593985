"""The axes, colours and legend that all plots share."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

from fastresample._core._types import Array
from fastresample.plot._text import literal, longest_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9")
"""Okabe and Ito's, for colour-blind readers, less the yellow and black that a page can hide."""
GREY = "#808080"
SPREAD_BAND = "Band: ± 1 SD; a spread, not a confidence band."

_DASHES = ("-", "--", "-.", ":")
_MARKERS = ("o", "s", "^", "D", "v", "P", "X")
_MOST_ENTRIES_INSIDE, _LONGEST_ENTRY_INSIDE = 5, 28


def axes(ax: Axes | None, width: float = 6.0, height: float = 4.2) -> Axes:
    """`ax`, or a new figure's. Call it after the checks, so that an error leaves no figure."""
    try:
        import matplotlib.axes
    except ImportError as error:
        raise ImportError(
            "Plots need matplotlib; in a checkout of fastresample, install it with: "
            'pip install ".[plot]"'
        ) from error
    if ax is None:
        from matplotlib import pyplot

        new: Axes = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
        new.spines[["top", "right"]].set_visible(False)
        return new
    if not isinstance(ax, matplotlib.axes.Axes):
        raise TypeError(f"ax is a {type(ax).__name__}; pass one matplotlib Axes, or leave it out.")
    return ax


def free_style(ax: Axes, position: int, marked: bool = False) -> dict[str, Any]:
    """The line style of the model at `position`, or the next one that `ax` does not show yet.

    When the colours run out the dashes change or, if `marked`, the markers.
    """
    key, variants = ("marker", _MARKERS) if marked else ("linestyle", _DASHES)
    taken = [(str(line.get_color()), getattr(line, f"get_{key}")()) for line in ax.lines]
    for number in count(position):
        colour = COLOURS[number % len(COLOURS)]
        variant = variants[(number if marked else number // len(COLOURS)) % len(variants)]
        if (colour, variant) not in taken or number > position + len(taken):
            break
    return {"color": colour, key: variant}


def shade(ax: Axes, x: Array, low: Array, high: Array, colour: str) -> None:
    ax.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)


def guide(ax: Axes, x: Sequence[float], y: Sequence[float], label: str) -> Line2D:
    """A line to compare with, such as that of chance."""
    return ax.plot(x, y, color=GREY, linestyle=":", linewidth=1, zorder=1, label=label)[0]


def add_legend(ax: Axes, lines: Sequence[Line2D], is_own: bool, loc: str = "best") -> None:
    """Add labelled lines to the legend. A large one stands beside the axes, if room is made.

    `is_own` says that the figure was made for this plot, and so may grow.
    """
    old = ax.get_legend()
    handles: list[Any] = list(old.legend_handles) if old else []
    labels = [text.get_text() for text in old.get_texts()] if old else []
    for line in lines:
        if line.get_color() != GREY or line.get_label() not in labels:  # Guides are listed once.
            handles.append(line)
            labels.append(str(line.get_label()))
    figure = ax.get_figure(root=True)
    assert figure is not None
    is_large = len(labels) > _MOST_ENTRIES_INSIDE or longest_line(labels) > _LONGEST_ENTRY_INSIDE
    is_beside = is_large and figure.get_layout_engine() is not None
    place: dict[str, Any] = {"loc": loc}
    if is_beside:
        place = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False}
    # matplotlib would drop a label with a leading underscore, so the texts are set afterwards.
    legend = ax.legend(handles, [""] * len(handles), fontsize="small", handlelength=2.6, **place)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **literal(label))
    if is_beside and is_own:
        width, height = figure.get_size_inches()
        box, dpi = legend.get_window_extent(), figure.dpi
        figure.set_size_inches(width + box.width / dpi, max(height, box.height / dpi + 1.2))
