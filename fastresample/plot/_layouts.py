"""Two ways to lay out a plot: a row per name, and an axis of parameter values."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastresample._types import Array, Floats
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

BOX_PARTS = "Box: quartiles. Whiskers: range."

_LEAST_LOG_RATIO = 20


def named_rows(ax: Axes | None, labels: Sequence[str]) -> Axes:
    """Axes with row `i` at height `i`, from the top down."""
    row_height = max(0.36, 0.04 + 0.16 * most_lines(labels))
    ax = axes(ax, 5.4 + 0.08 * longest_line(labels), 1.5 + row_height * max(len(labels), 2))
    label_ticks(ax.yaxis, range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.grid(axis="x", alpha=0.3)
    ax.set_axisbelow(True)
    return ax


def box_rows(
    ax: Axes | None, names: Sequence[str], samples: Sequence[Floats], centres: Sequence[float]
) -> Axes:
    """A box of each sample and a diamond at its centre. A label counts the values left out."""
    finite = [sample[np.isfinite(sample)] for sample in samples]
    labels = [
        wrapped(name) + f"\n({own.size:,} of {sample.size:,} finite)" * (own.size < sample.size)
        for name, own, sample in zip(names, finite, samples, strict=True)
    ]
    ax = named_rows(ax, labels)
    line = {"color": COLOURS[0], "linewidth": 1.2}
    for row, sample in enumerate(finite):
        if sample.size > 1:
            ax.boxplot(
                sample, positions=[row], widths=0.55, whis=(0, 100), orientation="horizontal",
                patch_artist=True, showfliers=False, manage_ticks=False,
                boxprops={"facecolor": (COLOURS[5], 0.35), "edgecolor": COLOURS[0]},
                medianprops=line, whiskerprops=line, capprops=line,
            )  # fmt: skip
    ax.plot(centres, range(len(centres)), "D", color=COLOURS[1], markersize=5, zorder=3)
    return ax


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
