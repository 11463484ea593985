"""ROC and precision-recall curves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastresample._core._checks import check_confidence_level
from fastresample._core._table import number, percent
from fastresample._core._types import Floats
from fastresample.metrics._curves import CurveKind, PrecisionRecallCurve, RocCurve
from fastresample.plot import _inputs
from fastresample.plot._canvas import SPREAD_BAND, add_legend, axes, free_style, guide, shade
from fastresample.plot._text import explain, label_axes, wrapped
from fastresample.procedures.evaluate._evaluation import Evaluation
from fastresample.procedures.fixed._prediction_evaluation import PredictionEvaluation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_AXES = {"roc": ("False-positive rate", "True-positive rate"), "pr": ("Recall", "Precision")}


class _Line(NamedTuple):
    label: str
    position: int
    x: Floats
    y: Floats
    is_exact: bool
    band: tuple[Floats, Floats, Floats] | None
    """Its x, and its two edges."""
    notes: tuple[str, ...]


def roc_curve(
    result: Evaluation | PredictionEvaluation | RocCurve | Mapping[str, RocCurve],
    *,
    model: str | Sequence[str] | None = None,
    band: bool | None = None,
    confidence_level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draw each model's ROC curve.

    After `evaluate` it is the mean curve, and the band is one standard deviation over the
    splits each way: a spread, not a confidence band. After `evaluate_predictions` it is the
    exact curve, and the band holds pointwise bootstrap confidence limits.

    Parameters
    ----------
    result : Evaluation, PredictionEvaluation, RocCurve, or dict of RocCurve by name
    model : str or list of str, optional
        By default, all.
    band : bool, optional
        By default, bands are drawn for up to three models.
    confidence_level : float
        Of the bootstrap limits. It does not change a spread.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import fastresample as fr
    >>> curve = fr.metrics.roc_curve([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
    >>> fr.plot.roc_curve(curve).get_xlabel()
    'False-positive rate'
    """
    return _draw("roc", result, model, band, confidence_level, ax)


def pr_curve(
    result: Evaluation
    | PredictionEvaluation
    | PrecisionRecallCurve
    | Mapping[str, PrecisionRecallCurve],
    *,
    model: str | Sequence[str] | None = None,
    band: bool | None = None,
    confidence_level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draw each model's precision-recall curve. Arguments and bands are as in `roc_curve`.

    An exact curve is drawn in steps, so the area below it is the average precision.

    Examples
    --------
    >>> import fastresample as fr
    >>> curve = fr.metrics.pr_curve([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
    >>> fr.plot.pr_curve(curve).get_xlabel()
    'Recall'
    """
    return _draw("pr", result, model, band, confidence_level, ax)


def _draw(kind: CurveKind, result: Any, model: Any, band: Any, level: Any, ax: Axes | None) -> Axes:
    level, (x_label, y_label), chance = check_confidence_level(level), _AXES[kind], None
    if isinstance(result, _inputs.Evaluated):
        lines = _lines_of_result(kind, result, model, band, level)
        truth = _inputs.contents(result)[2]
        if (positive := truth.classes.tolist()[truth.positive]) != 1:
            y_label += f" (positive: {positive})"
        is_positive = truth.codes == truth.positive
        chance = np.average(is_positive, weights=truth.weights if truth.weights.size else None)
    else:
        lines = _lines_of_curves(kind, result, model, band)
    # An exact precision-recall curve ends at the share of positives among its own rows.
    if ends := {line.y[-1] for line in lines if line.is_exact and not np.isnan(line.x).any()}:
        chance = ends.pop() if np.allclose(list(ends), max(ends)) else None

    is_own, ax, artists = ax is None, axes(ax, 5.2, 5.0), []
    for line in lines:
        style = free_style(ax, line.position)
        steps = "steps-pre" if kind == "pr" and line.is_exact else "default"
        artists += ax.plot(line.x, line.y, label=line.label, drawstyle=steps, **style)
        if line.band is not None:
            shade(ax, *line.band, style["color"])
    if kind == "roc":
        artists.append(guide(ax, [0, 1], [0, 1], "chance"))
    elif chance is not None:
        artists.append(guide(ax, [0, 1], [chance, chance], "chance"))
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    label_axes(ax, x_label, y_label)
    explain(ax, *(note for line in lines for note in line.notes))
    add_legend(ax, artists, is_own, "lower right" if kind == "roc" else "lower left")
    return ax


def _lines_of_result(
    kind: CurveKind, result: _inputs.Evaluated, model: Any, band: Any, level: float
) -> list[_Line]:
    names, metrics, _ = _inputs.contents(result)
    models = _inputs.chosen_models(names, model)
    has_bands = _inputs.wants_bands(band, len(models))
    area = next((name for name, metric in metrics.items() if metric._curve == kind), None)
    lines = []
    for name, position in models.items():
        curve = getattr(result, f"{kind}_curve")(model=name)
        label = wrapped(_inputs.shown_name(result, name))
        if area is not None:
            estimate = number(result.estimate(area, model=name), 3)
            label += f" ({'AUC' if kind == 'roc' else 'AP'} {estimate})"
        line = _line(label, position, curve, has_bands, _inputs.scored_unit(result))
        is_defined = not np.isnan(line.x + line.y).any()
        if has_bands and is_defined and isinstance(result, PredictionEvaluation):
            limits = result._band(kind, name, level)
            note = f"Band: pointwise {percent(level)} bootstrap confidence limits."
            line = line._replace(band=(limits.x, limits.low, limits.high), notes=(note,))
        lines.append(line)
    return lines


def _lines_of_curves(kind: CurveKind, result: Any, model: Any, band: Any) -> list[_Line]:
    makers = f"evaluate, evaluate_predictions or metrics.{kind}_curve"
    named = _inputs.by_name(result, RocCurve if kind == "roc" else PrecisionRecallCurve, makers)
    curves = {str(name) or "model": curve for name, curve in named.items()}
    models = _inputs.chosen_models(list(curves), model)
    has_bands = _inputs.wants_bands(band, len(models))
    return [
        _line(wrapped(name), position, curves[name], has_bands, "test sets")
        for name, position in models.items()
    ]


def _line(
    label: str, position: int, curve: RocCurve | PrecisionRecallCurve, has_band: bool, unit: str
) -> _Line:
    if isinstance(curve, RocCurve):
        x, y = curve.fpr, curve.tpr
    else:
        x, y = curve.recall, curve.precision
    line = _Line(label, position, x, y, curve.thresholds is not None, None, ())
    if np.isnan(x + y).any():
        return line._replace(label=f"{label}: undefined")
    if curve.std is None or curve.n_curves < 2:
        return line
    mean = f"Mean curve over {unit}."
    if not has_band:
        return line._replace(notes=(mean,))
    edges = (y - curve.std).clip(0, 1), (y + curve.std).clip(0, 1)
    return line._replace(band=(x, *edges), notes=(mean, SPREAD_BAND))
