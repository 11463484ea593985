"""The null scores of a permutation test, and where the estimate lies among them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fastresample._core._types import Floats
from fastresample.plot import _inputs
from fastresample.plot._canvas import add_legend, axes, free_style
from fastresample.plot._text import explain, label_axes, wrapped
from fastresample.procedures.permutation._result import PermutationTest

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 30
_HEADROOM = 1.35
"""For the legend."""


def null_scores(
    result: PermutationTest, metric: str | None, model: str | Sequence[str] | None, ax: Axes | None
) -> Axes:
    metrics = result._observed.scoring.metrics
    metric = _inputs.chosen_name("metric", metric, metrics)
    models = _inputs.chosen_models(result._observed.names, model)
    is_own, ax, lines, tallest = ax is None, axes(ax), [], 1.0
    for name, position in models.items():
        style, null = free_style(ax, position), result.null_scores(metric, model=name)
        finite = null[np.isfinite(null)]
        label = f"{wrapped(name)}: p = {result.pvalue(metric, model=name):.3g}"
        if finite.size < null.size:
            label += f"\n({null.size - finite.size:,} undefined or infinite)"
        if finite.size:
            counts, edges = np.histogram(finite, _edges(finite))
            ax.stairs(counts, edges, fill=True, color=style["color"], alpha=0.35, linewidth=0)
            tallest = max(tallest, float(counts.max()))
        estimate = result.estimate(metric, model=name)
        lines.append(ax.axvline(estimate, ymax=1 / _HEADROOM, linewidth=2, label=label, **style))
    ax.set_ylim(0, max(_HEADROOM * tallest, ax.get_ylim()[1]))
    ax.locator_params(axis="y", integer=True)
    label_axes(ax, _inputs.metric_label(metric, metrics[metric]), "Permutations")
    explain(ax, f"Bars: the scores of {result._description}.", "Line: that of the real targets.")
    add_legend(ax, lines, is_own)
    return ax


def _edges(scores: Floats) -> Floats:
    """Scores such as accuracy lie on a lattice, and bars of unequal shares of it would zigzag."""
    low, span = float(scores.min()), float(np.ptp(scores))
    if span <= 1e-9 * abs(low):
        margin = 0.005 * (abs(low) or 1)
        return np.array([low - margin, low + margin])
    gaps = np.diff(np.sort(scores))
    step = max(gaps[gaps > 1e-9 * span].min(), 1e-6 * span)
    n_bars = min(_MOST_BARS, max(5, round(2 * np.sqrt(scores.size))))
    width = step * np.ceil(span / n_bars / step)
    edges: Floats = low - step / 2 + width * np.arange(int((span + step / 2) / width) + 2)
    return edges
