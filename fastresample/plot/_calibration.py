"""The reliability diagram: predicted probabilities against observed shares."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastresample._core._checks import check_choice, check_count
from fastresample._core._truth import class_code, weights_of
from fastresample._core._types import Array, Floats, Ints
from fastresample.plot import _inputs
from fastresample.plot._canvas import GREY, add_legend, axes, free_style, guide
from fastresample.plot._text import explain, label_axes, wrapped
from fastresample.plot._validation import smooth_calibration
from fastresample.procedures.bootstrap._records import CalibrationCurve
from fastresample.procedures.bootstrap._validation import BootstrapValidation
from fastresample.procedures.evaluate._evaluation import Evaluation
from fastresample.procedures.evaluate._kept import held_out
from fastresample.procedures.fixed._prediction_evaluation import PredictionEvaluation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BINS = 1000
_BINS = {"quantile": "by quantile", "uniform": "of equal width"}


def calibration(
    result: Evaluation | PredictionEvaluation | BootstrapValidation | CalibrationCurve,
    *,
    model: str | Sequence[str] | None = None,
    pos_label: Any = None,
    n_bins: int = 10,
    strategy: str = "quantile",
    ax: Axes | None = None,
) -> Axes:
    """Draw how often a class occurs against its predicted probability.

    An evaluation is drawn bin by bin: the held-out predictions of all splits are pooled, and
    scoring weights weight each bin's means. A bootstrap validation is drawn as its smooth
    ``calibration_curve``, in regression too. The axes span the points, so that small risks fill
    the plot; where a curve's would still be crowded, they are on a square-root scale.

    Parameters
    ----------
    result : Evaluation, PredictionEvaluation, BootstrapValidation or its calibration curve
        From `evaluate` or `bootstrap_validate` with ``keep="predictions"``, or from
        `evaluate_predictions` with a metric of probabilities, such as ``"brier"``.
    model : str or list of str, optional
        By default, all.
    pos_label : optional
        The class to draw against the rest. Of two, by default the run's positive one.
    n_bins : int
        At most 1,000. Empty bins are left out.
    strategy : {"quantile", "uniform"}
        Bins with equally many predictions, as far as ties allow, or of equal width.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import fastresample as fr
    >>> y, p = [0, 0, 0, 1, 1, 1], [0.2, 0.2, 0.8, 0.8, 0.8, 0.8]
    >>> result = fr.evaluate_predictions(y, y_score=p, scoring="brier", random_state=0)
    >>> fr.plot.calibration(result, strategy="uniform").lines[0].get_ydata().tolist()
    [0.0, 0.75]
    """
    if isinstance(result, BootstrapValidation | CalibrationCurve):
        return smooth_calibration(result, model, pos_label, ax)
    makers = "evaluate, evaluate_predictions or bootstrap_validate"
    _inputs.check_result(result, _inputs.Evaluated, makers)
    names, _, truth = _inputs.contents(result)
    models = _inputs.chosen_models(names, model)
    check_choice("strategy", strategy, _BINS)
    if check_count("n_bins", n_bins) > _MOST_BINS:
        raise ValueError(f"n_bins={n_bins} is too many to draw; use at most {_MOST_BINS}.")
    if not truth.is_classification:
        raise ValueError("Calibration is of class probabilities, but this result is a regression.")
    code = class_code(truth, pos_label)
    points = []
    for name in models:
        rows, probabilities = _probabilities(result, name)
        weights = weights_of(truth.weights, rows)
        parts = probabilities[:, code], truth.codes[rows] == code, weights
        predicted, occurred, weights = (part[weights > 0] for part in parts)
        points.append(_binned(predicted, occurred, weights, n_bins, strategy))

    is_own, ax, lines = ax is None, axes(ax, 5.2, 5.0), []
    for (name, position), (x, y) in zip(models.items(), points, strict=True):
        style = free_style(ax, position, marked=True)
        label = wrapped(_inputs.shown_name(result, name))
        lines += ax.plot(x, y, label=label, markersize=4.5, linewidth=1.2, **style)
    perfect = guide(ax, [0, 1], [0, 1], "perfect calibration")
    _fit_limits(ax)
    label_axes(ax, f"Predicted probability of {truth.classes.tolist()[code]}", "Observed share")
    kind = "Held-out predictions" if isinstance(result, Evaluation) else "Predictions"
    explain(ax, f"{kind} in up to {n_bins} bins {_BINS[strategy]}.")
    add_legend(ax, [*lines, perfect], is_own)
    return ax


def _fit_limits(ax: Axes) -> None:
    """Around the points of all models, also those drawn earlier; square if that costs little."""
    drawn = [line for line in ax.lines if str(line.get_color()) != GREY]
    points = np.concatenate([np.asarray(line.get_xydata()) for line in drawn])
    across, both = _span(points[:, 0]), _span(points)
    ax.set(xlim=both if np.ptp(both) < 1.5 * np.ptp(across) else across, ylim=both)


def _span(shares: Array) -> tuple[float, float]:
    """With the nearer end of the scale, and the other if that is not far."""
    shares = shares[np.isfinite(shares)]
    low, high = (float(shares.min()), float(shares.max())) if shares.size else (0.0, 1.0)
    if low + high <= 1:
        low, high = 0.0, high if 0 < high < 2 / 3 else 1.0
    else:
        low, high = low if 1 / 3 < low < 1 else 0.0, 1.0
    margin = 0.02 if high - low == 1 else 0.04 * (high - low)
    return low - margin, high + margin


def _probabilities(result: _inputs.Evaluated, model: str) -> tuple[Ints, Array]:
    """The rows that were predicted, and the probability of each class."""
    if isinstance(result, Evaluation):
        kept = held_out(result._tally, result._model(model))
        rows, probabilities = kept.row, kept.probabilities
        remedy = "evaluate a model that has predict_proba, with keep='predictions'"
    else:
        rows = result._sample.whole.rows
        probabilities = result._predictions(model).get("probabilities")
        remedy = "pass them as y_score, and add a metric such as 'brier' to scoring"
    if probabilities is None:
        raise ValueError(f"There are no probabilities for {model!r}; {remedy}.")
    return rows, probabilities


def _binned(
    predicted: Floats, occurred: Array, weights: Floats, n_bins: int, strategy: str
) -> tuple[Floats, Floats]:
    edges = np.linspace(0, 1, n_bins + 1)[1:-1]
    if strategy == "quantile" and predicted.size:
        edges = np.quantile(predicted, edges)
    bins = edges.searchsorted(predicted)
    mass, x, y = (np.bincount(bins, weights * part) for part in (1.0, predicted, occurred))
    return x[mass > 0] / mass[mass > 0], y[mass > 0] / mass[mass > 0]
