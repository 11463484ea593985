"""The critical-difference diagram of Demšar (2006)."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from fastresample._core._table import number, percent
from fastresample._core._types import Floats
from fastresample.plot import _inputs, _text
from fastresample.plot._canvas import COLOURS, GREY, axes
from fastresample.procedures.benchmark._suite import Benchmark
from fastresample.stats._ranks import FriedmanTest

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Heights are in inches below the axis of ranks, if the figure is made here.
_BAR_STEP = 0.11
_LINE_HEIGHT = 0.17
_RULER_HEIGHT = 0.55


def critical_difference(result: Benchmark | FriedmanTest, *, ax: Axes | None = None) -> Axes:
    """Draw the models' mean ranks, and join those that Nemenyi's test does not tell apart.

    Parameters
    ----------
    result : Benchmark or FriedmanTest
        For another of a benchmark's metrics, pass ``result.by(metric)``.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import fastresample as fr
    >>> errors = {"a": [0.1, 0.2, 0.1, 0.3], "b": [0.2, 0.3, 0.4, 0.2], "c": [0.3, 0.4, 0.5, 0.6]}
    >>> ax = fr.plot.critical_difference(fr.stats.friedman(errors, better="lower"))
    >>> [text.get_text() for text in ax.texts]
    ['a (1.25)', 'b (1.75)', 'c (3.00)', 'critical difference 1.66']
    """
    _inputs.check_result(result, Benchmark | FriedmanTest, "benchmark or stats.friedman")
    test = result.friedman if isinstance(result, Benchmark) else result
    ranked = sorted(test.mean_ranks.items(), key=lambda item: item[1])
    labels = [f"{_text.wrapped(name)} ({rank:.2f})" for name, rank in ranked]
    ranks, n_models = np.array([rank for _, rank in ranked]), len(ranked)
    bars, n_left = _alike(ranks, test.critical_difference), math.ceil(n_models / 2)
    first_row = _BAR_STEP * (len(bars) + 2)
    row_height = 0.07 + _LINE_HEIGHT * _text.most_lines(labels)
    bottom = first_row + row_height * n_left + _RULER_HEIGHT
    ax = axes(ax, 4.8 + 0.16 * _text.longest_line(labels), bottom + 1.2)

    last = max(n_models, 1 + test.critical_difference)
    left, right = 1 - 0.04 * (last - 1), last + 0.04 * (last - 1)
    for place, (label, rank) in enumerate(zip(labels, ranks, strict=True)):
        is_left = place < n_left
        y = first_row + row_height * (0.5 + (place if is_left else n_models - 1 - place))
        edge = left if is_left else right
        ax.plot([rank, rank, edge], [0, y, y], color=GREY, linewidth=1)
        ax.annotate(
            label, (edge, y), xytext=(-4 if is_left else 4, 0), textcoords="offset points",
            ha="right" if is_left else "left", va="center", annotation_clip=False,
            **_text.literal(label),
        )  # fmt: skip
    for level, members in enumerate(bars):
        heights = np.full(members.size, _BAR_STEP * (level + 1.5))
        ax.plot(members, heights, color=COLOURS[0], linewidth=2.5, marker="o", markersize=5)
    y = bottom - 0.25
    ax.plot([1, 1 + test.critical_difference], [y, y], color=COLOURS[1], marker="|", markersize=8)
    ruler = f"critical difference {test.critical_difference:.2f}"
    ax.annotate(ruler, (1, y), xytext=(0, -7), textcoords="offset points", va="top", size="small")

    ax.set(xlim=(left, right), ylim=(bottom, 0), yticks=[])
    ax.set_xticks(range(1, n_models + 1, math.ceil(n_models / 15)))
    ax.xaxis.tick_top()
    ax.xaxis.set_label_position("top")
    ax.grid(False)
    ax.spines[:].set_visible(False)
    ax.spines["top"].set(visible=True, bounds=(1, n_models))
    by_metric = f" by {result.metric}" if isinstance(result, Benchmark) else ""
    _text.label_axes(ax, f"Mean rank{by_metric} (1 is best)")
    _text.explain(
        ax,
        f"{test.n_datasets:,} data sets; Friedman's p = {number(test.pvalue, 2)}.",
        f"Bars join models not told apart by Nemenyi's {percent(test.confidence_level)} test.",
    )
    return ax


def _alike(ranks: Floats, difference: float) -> list[Floats]:
    """Each longest run of ascending ranks that spans less than `difference`."""
    runs, reached = [], 0
    for first, rank in enumerate(ranks):
        last = int(np.count_nonzero(ranks - rank < difference)) - 1
        if last > max(first, reached):
            runs.append(ranks[first : last + 1])
            reached = last
    return runs
