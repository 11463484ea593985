"""Two ways to lay out a plot: a row per name, and an axis of parameter values."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fastresample._core._types import Array, Floats
from fastresample.plot._canvas import COLOURS, axes
from fastresample.plot._text import (
    label_ticks,
    longest_line,
    most_lines,
    slant_crowded_ticks,
    wrapped,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D
    from numpy.typing import ArrayLike

BOX_PARTS = "Box: quartiles. Whiskers: range."

_LEAST_LOG_RATIO = 20
_SHIFTS = (0.0, 0.32, -0.32, 0.16, -0.16)
_ROWS_OF: WeakKeyDictionary[Line2D, Mapping[str, str]] = WeakKeyDictionary()
"""For the marks of each plot, the label of each name."""


def named_rows(ax: Axes | None, labels: Sequence[str]) -> Axes:
    """Axes with row `i` at height `i`, from the top down."""
    row_height = max(0.36, 0.04 + 0.16 * most_lines(labels))
    ax = axes(ax, 5.4 + 0.08 * longest_line(labels), 1.5 + row_height * max(len(labels), 2))
    label_ticks(ax.yaxis, range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.grid(axis="x", alpha=0.3)
    ax.set_axisbelow(True)
    return ax


class Series(NamedTuple):
    """The marks of one plot on named rows."""

    ax: Axes
    marks: Line2D
    earlier: list[Line2D]
    """The marks of the plots that were drawn on these axes before."""


def mark_rows(ax: Axes | None, labels: Mapping[str, str], values: ArrayLike, marker: str) -> Series:
    """One mark on each name's row. A name that `ax` has from an earlier plot keeps its row,
    where the new mark stands a little apart. Each plot has its own colour."""
    earlier = [] if ax is None else [line for line in ax.lines if line in _ROWS_OF]
    rows: dict[str, str] = {}
    for own in (*(_ROWS_OF[line] for line in earlier), labels):
        for name, label in own.items():  # A label differs only by what it says is missing.
            is_same = rows.get(name, label) == label
            rows[name] = label if is_same else f"{wrapped(name)}\n(some missing)"
    ax = named_rows(ax, list(rows.values()))
    n_sharing = sum(not _ROWS_OF[line].keys().isdisjoint(labels) for line in earlier)
    heights = [list(rows).index(name) + _SHIFTS[n_sharing % len(_SHIFTS)] for name in labels]
    colour = COLOURS[len(earlier) % len(COLOURS)]
    (marks,) = ax.plot(values, heights, marker, color=colour, markersize=5.5, zorder=3)
    _ROWS_OF[marks] = labels
    return Series(ax, marks, earlier)


def box_rows(
    ax: Axes | None, names: Sequence[str], samples: Sequence[Floats], centres: Sequence[float]
) -> Series:
    """A box of each sample and a diamond at its centre. A label counts the values left out."""
    finite = [sample[np.isfinite(sample)] for sample in samples]
    labels = {
        name: wrapped(name) + f"\n({own.size:,} of {all_.size:,} finite)" * (own.size < all_.size)
        for name, own, all_ in zip(names, finite, samples, strict=True)
    }
    series = mark_rows(ax, labels, centres, "D")
    colour = series.marks.get_color()
    line = {"color": colour, "linewidth": 1.2}
    for height, sample in zip(np.asarray(series.marks.get_ydata()), finite, strict=True):
        if sample.size > 1:
            series.ax.boxplot(
                sample, positions=[height], widths=0.28, whis=(0, 100), orientation="horizontal",
                patch_artist=True, showfliers=False, manage_ticks=False,
                boxprops={"facecolor": (colour, 0.2), "edgecolor": colour},
                medianprops=line, whiskerprops=line, capprops=line,
            )  # fmt: skip
    return series


def parameter_axis(ax: Axes | None, values: Sequence[Any]) -> tuple[Axes, Floats]:
    """Axes for a parameter, and the place of each value on them.

    Numbers stand at their size, on a log scale if that spaces them more evenly. Other
    values, and a zero among numbers that need a log scale, make all stand at equal steps.
    """
    if all(map(_is_number, values)):
        distinct = np.unique(np.array(values, float))
        is_log = _suits_log_scale(distinct[distinct > 0])
        if not is_log or distinct[0] > 0:
            ax = axes(ax)
            ax.set_xscale("log" if is_log else "linear")
            if not is_log and not (distinct % 1).any():
                ax.locator_params(axis="x", integer=True)
            return ax, np.array(values, float)
        steps = [f"{value:.6g}" for value in distinct]
        places = distinct.searchsorted(np.array(values, float))
    else:
        names = [f"{value:.6g}" if isinstance(value, float) else str(value) for value in values]
        steps = list(dict.fromkeys(names))
        places = np.array([steps.index(name) for name in names])
    labels = [wrapped(step) for step in steps]
    width = max(6.0, 1.5 + len(labels) * (0.1 + 0.22 * most_lines(labels)))
    ax = axes(ax, min(width, 16), 4.2 + 0.05 * longest_line(labels))
    label_ticks(ax.xaxis, range(len(labels)), labels)
    slant_crowded_ticks(ax)
    return ax, places.astype(float)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


def _suits_log_scale(ascending: Array) -> bool:
    if ascending.size < 3 or ascending[-1] < _LEAST_LOG_RATIO * ascending[0]:
        return False
    widest = [np.diff(x).max() / np.ptp(x) for x in (np.log(ascending), ascending)]
    return bool(widest[0] < widest[1])
