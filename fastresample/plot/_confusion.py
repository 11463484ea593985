"""The confusion matrix as a heat map."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from fastresample._core._checks import check_flag
from fastresample._core._table import number
from fastresample._core._types import Floats2
from fastresample.plot import _inputs, _text
from fastresample.plot._canvas import axes
from fastresample.procedures.evaluate._evaluation import Evaluation
from fastresample.procedures.fixed._prediction_evaluation import PredictionEvaluation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CLASSES_WITH_NUMBERS = 15
_MOST_TICKS = 30


def confusion_matrix(
    result: Evaluation | PredictionEvaluation,
    *,
    model: str | None = None,
    normalize: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw one model's confusion matrix, with the true classes in rows.

    Up to 15 classes, each cell shows its number; past that there is a colour bar.

    Parameters
    ----------
    result : Evaluation or PredictionEvaluation
    model : str, optional
        May be left out when there is only one.
    normalize : bool
        Show shares of each true class, not counts.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import fastresample as fr
    >>> result = fr.evaluate_predictions([0, 0, 1], [0, 1, 1], scoring="error", random_state=0)
    >>> [cell.get_text() for cell in fr.plot.confusion_matrix(result).texts]
    ['1', '1', '0', '1']
    """
    names, _, truth = _inputs.contents(result)
    model = _inputs.chosen_name("model", model, names)
    matrix = result.confusion_matrix(model=model).astype(float)
    what = "weights" if truth.weights.size else "counts"
    if check_flag("normalize", normalize):
        totals = matrix.sum(axis=1, keepdims=True)
        matrix, what = matrix / np.where(totals > 0, totals, np.nan), "shares of each true class"
    if isinstance(result, Evaluation) and result.n_splits > 1:
        what += f", over {result.n_splits:,} splits together"

    places = range(0, len(matrix), math.ceil(len(matrix) / _MOST_TICKS))
    labels = [_text.wrapped(label) for label in truth.classes[places].tolist()]
    has_numbers = len(matrix) <= _MOST_CLASSES_WITH_NUMBERS
    cells = _cell_texts(matrix, normalize) if has_numbers else [""]
    step = max(0.06 + 0.17 * _text.most_lines(labels), 0.12 + 0.08 * _text.longest_line(cells))
    side = max(3.0, step * len(labels)) + 0.07 * _text.longest_line(labels)
    ax = axes(ax, side + (1.2 if has_numbers else 2.2), side + 1.2)
    top = 1.0 if normalize else matrix.max() or 1.0
    image = ax.imshow(matrix, cmap="Blues", vmin=0, vmax=top)
    if has_numbers:
        for ((row, column), value), text in zip(np.ndenumerate(matrix), cells, strict=True):
            colour = "white" if value > 0.63 * top else "black"
            ax.text(column, row, text, color=colour, ha="center", va="center", fontsize="small")
    else:
        ax.figure.colorbar(image, ax=ax, shrink=0.8)
    _text.label_ticks(ax.xaxis, places, labels)
    _text.label_ticks(ax.yaxis, places, labels)
    _text.slant_crowded_ticks(ax)
    ax.grid(False)
    ax.spines[:].set_visible(True)
    _text.label_axes(ax, "Predicted class", "True class")
    _text.explain(ax, f"{model}: {what}")
    return ax


def _cell_texts(matrix: Floats2, are_shares: bool) -> list[str]:
    values = matrix.ravel().tolist()
    if are_shares:
        return ["-" if math.isnan(value) else f"{value:.2f}" for value in values]
    return [f"{value:,.0f}" if value.is_integer() else number(value, 3) for value in values]
