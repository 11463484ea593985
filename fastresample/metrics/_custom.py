"""Users' own metrics."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastresample._core._checks import check_choice
from fastresample._core._predictions import Predictions, take
from fastresample._core._rows import RowSets
from fastresample._core._truth import Truth
from fastresample._core._types import Array, Floats, Ints
from fastresample.metrics._metric import CLASS_BY_NEEDS, Better, Metric, Needs
from fastresample.metrics._ranking import positive_scores


def make_metric(
    function: Callable[..., Any],
    *,
    needs: Needs = "values",
    better: Better = "lower",
    name: str | None = None,
    bounds: tuple[float, float] = (-np.inf, np.inf),
    per_row: bool = False,
    is_proper: bool = False,
) -> Metric:
    """Make a `Metric` of a function of the truth and the predictions.

    It scores stored predictions, so it keeps a model on its fast path.

    Parameters
    ----------
    function : callable
        ``function(y_true, y_pred)`` on the rows of one split, with the original labels;
        NaN means undefined. To be weighted, it must take ``sample_weight``.
    needs : {"values", "labels", "scores", "probabilities", "mean_and_std"}
        What it gets as `y_pred`. Scores and probabilities are the positive class's if
        there are two classes, else one column per class. With ``"mean_and_std"`` the
        standard deviations are a third argument.
    better : {"lower", "higher", None}
    name : str, optional
        By default the function's.
    bounds : tuple of float
        The range of the score. Intervals are clipped to it.
    per_row : bool
        The function returns one loss per row, and the score is their weighted mean.
        It is then called once for many splits, and methods that need row losses work.
    is_proper : bool
        Declares a proper scoring rule.

    Examples
    --------
    >>> overshoot = make_metric(lambda y, p: (p - y).clip(0), name="overshoot", per_row=True)
    >>> overshoot([1, 2], [2, 0])
    0.5
    """
    if not callable(function):
        raise TypeError(f"function={function!r} is not callable; pass function(y_true, y_pred).")
    check_choice("needs", needs, CLASS_BY_NEEDS)
    if better is not None:
        check_choice("better", better, ("lower", "higher"))
    low, high = bounds
    if not low < high:
        raise ValueError(f"bounds={bounds!r} is not valid; give (lowest, highest).")
    adapter = _UserFunction(function, needs)
    return CLASS_BY_NEEDS[needs](
        name=name or str(getattr(function, "__name__", "metric")),
        needs=needs,
        better=better,
        bounds=(low, high),
        is_row_mean=per_row,
        is_proper=is_proper,
        _kernel=None if per_row else adapter.score_sets,
        _row_kernel=adapter.row_losses if per_row else None,
        _takes_weights=per_row or takes_argument(function, "sample_weight"),
        _is_compiled=False,
    )


def takes_argument(function: Callable[..., Any], name: str) -> bool:
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # Compiled functions may have no signature.
        return False
    return name in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def can_call(function: Callable[..., Any], n_arguments: int) -> bool:
    try:
        inspect.signature(function).bind(*range(n_arguments))
    except TypeError:
        return False
    except ValueError:  # It has no signature to go by.
        pass
    return True


def score_each_set(
    score: Callable[..., Any], truth: Truth, sets: RowSets, predicted: Predictions
) -> Floats:
    """Call ``score(rows, predictions[, sample_weight])`` on each set that weighs something."""
    scores = np.full(len(sets), np.nan)
    for number, span in enumerate(sets.spans()):
        rows = sets.rows[span]
        weights = {"sample_weight": truth.weights[rows]} if truth.weights.size else {}
        if rows.size and all(part.any() for part in weights.values()):
            # Copies, since the function may work in place and other metrics read them next.
            own = take(predicted, np.arange(span.start, span.stop))
            scores[number] = float(score(rows, own, **weights))
    return scores


def flat_if_single(columns: Array) -> Array:
    return columns[:, 0] if columns.shape[1] == 1 else columns


@dataclass(frozen=True)
class _UserFunction:
    function: Callable[..., Any]
    needs: Needs

    def score_sets(self, truth: Truth, sets: RowSets, predicted: Predictions) -> Floats:
        def score(rows: Ints, own: Predictions, **weights: Floats) -> Any:
            return self.function(*self._arguments(truth, rows, own), **weights)

        return score_each_set(score, truth, sets, predicted)

    def row_losses(self, truth: Truth, sets: RowSets, predicted: Predictions) -> Floats:
        own = take(predicted, np.arange(sets.rows.size))
        losses = np.ascontiguousarray(self.function(*self._arguments(truth, sets.rows, own)), float)
        if losses.shape != sets.rows.shape:
            raise ValueError(
                f"A metric with per_row=True returned shape {losses.shape} for "
                f"{sets.rows.size} rows; return one loss per row."
            )
        return losses

    def _arguments(self, truth: Truth, rows: Ints, predicted: Predictions) -> tuple[Array, ...]:
        if self.needs in ("values", "mean_and_std"):
            pair = flat_if_single(truth.values[rows]), flat_if_single(predicted["values"])
            return pair if self.needs == "values" else (*pair, predicted["std"])
        y_true = truth.classes[truth.codes[rows]]
        if self.needs == "labels":
            return y_true, truth.classes[predicted["labels"]]
        use_decisions = self.needs == "scores" and "decisions" in predicted
        if truth.classes.size == 2:
            return y_true, positive_scores(truth, predicted, use_decisions)
        return y_true, predicted["decisions" if use_decisions else "probabilities"]
