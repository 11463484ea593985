"""Small frozen results, which say what the numbers of a statistical method are."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Self

from fastresample._core._frames import Backend, make_frame
from fastresample._core._predictions import Predictions
from fastresample._core._stored import stored
from fastresample._core._table import Table, limits, number, percent
from fastresample._core._truth import Truth
from fastresample._core._types import Array, Floats, Ints
from fastresample.metrics._custom import flat_if_single
from fastresample.metrics._metric import Better, Metric
from fastresample.stats._corrected_t import StudentT
from fastresample.stats._record import Inference, Probabilities
from fastresample.storage._saving import Tabular


@stored("interval")
@dataclass(frozen=True, repr=False)
class Interval(Tabular):
    """A confidence interval.

    Attributes
    ----------
    estimate, low, high : float
        The limits are clipped to the metric's range.
    method : str
    confidence_level : float
    target : str
        In words, the quantity that the interval covers.
    """

    estimate: float
    low: float
    high: float
    method: str
    confidence_level: float
    target: str

    def _table(self) -> Table:
        header = ["method", "estimate", f"{percent(self.confidence_level)} interval"]
        row = [self.method, number(self.estimate), limits(self.low, self.high)]
        return Table(f"Interval for {self.target}", header, [row])


@stored("comparison")
@dataclass(frozen=True, repr=False)
class Comparison(Tabular):
    """A paired comparison of two models, a minus b.

    Attributes
    ----------
    difference, low, high : float
        The mean difference and its confidence limits.
    statistic, pvalue : float
        Of the two-sided test that there is no difference.
    method : str
    n : int
        The number of paired scores: splits, rows, groups or resamples, by the method.
    """

    difference: float
    low: float
    high: float
    statistic: float
    pvalue: float
    method: str
    n: int
    _subject: str = "a - b"
    _confidence_level: float = 0.95
    _better: Better = "higher"
    _standard_error: float = math.nan
    _df: float = math.inf

    def probabilities(self, rope: float) -> Probabilities:
        """The posterior probabilities ``(a_better, equivalent, b_better)``.

        "Better" follows the metric: for a loss, it means lower. After the corrected t this
        is the Bayesian correlated t. After other methods it is a flat prior with their
        standard error: normal, or for 5x2cv a t with 5 degrees of freedom.

        Parameters
        ----------
        rope : float
            The largest difference that does not matter, in the metric's units.
            Fix it before seeing the result.
        """
        if self._better is None:
            raise ValueError(
                f"Neither direction is better for {self._subject}; compare a metric "
                "that has one, or read the limits of the difference."
            )
        advantage = self.difference if self._better == "higher" else -self.difference
        return StudentT(advantage, self._standard_error, self._df).probabilities(rope)

    def _table(self) -> Table:
        level = percent(self._confidence_level)
        header = ["method", "difference", f"{level} interval", "statistic", "p-value", "n"]
        row = [
            self.method,
            number(self.difference),
            limits(self.low, self.high),
            number(self.statistic, 3),
            number(self.pvalue, 2),
            f"{self.n:,}",
        ]
        return Table(f"Comparison of {self._subject}", header, [row])


@stored("curve_band")
@dataclass(frozen=True, eq=False, repr=False)
class CurveBand(Tabular):
    """Bootstrap percentile limits of a curve. Each holds at its own point, not for all at once.

    Attributes
    ----------
    x : ndarray
        101 false-positive rates for a ROC curve, or recalls for a precision-recall curve.
    estimate, low, high : ndarray
        The true-positive rate, or the precision, of all rows, and its limits.
    kind : {"roc", "pr"}
    confidence_level : float
    n_curves : int
        The resamples on which the curve was defined.
    """

    x: Floats
    estimate: Floats
    low: Floats
    high: Floats
    kind: str
    confidence_level: float
    n_curves: int

    def to_frame(self, backend: Backend = None) -> Any:
        """A pandas or polars frame with a row per point."""
        return make_frame(self._columns(), backend)

    def _columns(self) -> dict[str, Floats]:
        x, y = ("fpr", "tpr") if self.kind == "roc" else ("recall", "precision")
        return {x: self.x, y: self.estimate, "low": self.low, "high": self.high}

    def _table(self) -> Table:
        columns = self._columns()
        points = zip(*(values[::10] for values in columns.values()), strict=True)
        rows = [[f"{x:.1f}", number(y), limits(low, high)] for x, y, low, high in points]
        header = [*list(columns)[:2], f"{percent(self.confidence_level)} interval"]
        title = f"Pointwise band from {self.n_curves:,} resamples"
        return Table(title, header, rows, 0, [f"to_frame() gives all {self.x.size} points."])


@stored("held_out_predictions")
@dataclass(frozen=True, eq=False, repr=False)
class HeldOutPredictions(Tabular):
    """One item per test row of each split that did not fail, in split order.

    Attributes
    ----------
    split, row : ndarray
        The split's number, and the row's position in the data.
    y_true : ndarray
    y_pred, probabilities, decisions, std : ndarray or None
        From ``predict``, ``predict_proba`` and ``decision_function``, and the predictive
        standard deviation. None if not computed. Columns are ordered as `classes`; with
        two classes, `decisions` is flat and belongs to the second.
    classes : ndarray or None
    """

    split: Ints
    row: Ints
    y_true: Array
    y_pred: Array | None
    probabilities: Array | None
    decisions: Array | None
    std: Array | None
    classes: Array | None

    @classmethod
    def _of(cls, truth: Truth, splits: Ints, rows: Ints, own: Predictions, *more: Any) -> Self:
        """`more` are the fields of a subclass."""
        if truth.is_classification:
            y_true = truth.classes[truth.codes[rows]]
            y_pred = truth.classes[own["labels"]] if "labels" in own else None
        else:
            y_true = flat_if_single(truth.values[rows])
            y_pred = flat_if_single(own["values"]) if "values" in own else None
        decisions = flat_if_single(own["decisions"]) if "decisions" in own else None
        classes = truth.classes.copy() if truth.is_classification else None
        return cls(
            splits, rows, y_true, y_pred,
            own.get("probabilities"), decisions, own.get("std"), classes, *more,
        )  # fmt: skip

    def to_frame(self, backend: Backend = None) -> Any:
        """A pandas or polars frame, with a column per class or output where there are several."""
        return make_frame(self._columns(), backend)

    def _columns(self) -> dict[str, Array]:
        columns = {}
        for name in ("split", "row", "y_true", "y_pred", "probabilities", "decisions", "std"):
            array = getattr(self, name)
            if array is not None and array.ndim == 1:
                columns[name] = array
            elif array is not None:
                keys = range(array.shape[1]) if self.classes is None else self.classes.tolist()
                columns.update({f"{name}_{key}": array[:, i] for i, key in enumerate(keys)})
        return columns

    def _table(self) -> Table:
        columns = self._columns()
        shown = dict(list(columns.items())[:6])
        rows = [
            [number(item) if isinstance(item, float) else str(item) for item in row]
            for row in zip(*(array[:5].tolist() for array in shown.values()), strict=True)
        ]
        title = f"{self.row.size:,} {self._kind()} in {len(columns)} columns"
        return Table(title, list(shown), rows, len(shown), ["to_frame() gives them all."])

    def _kind(self) -> str:
        return "held-out predictions"


def as_interval(found: Inference, metric: Metric, level: float, target: str) -> Interval:
    least, most = metric.bounds
    low, high = (float(min(max(limit, least), most)) for limit in (found.low, found.high))
    return Interval(found.estimate, low, high, found.method, level, target)


def as_comparison(
    found: Inference,
    n: int,
    names: tuple[str, str, str],
    metric: Metric,
    level: float,
    df: float = math.inf,
) -> Comparison:
    """`names` are those of the metric and of the two models."""
    return Comparison(
        found.estimate, found.low, found.high, found.statistic, found.pvalue, found.method, n,
        "{}: {} - {}".format(*names), level, metric.better, found.standard_error, df,
    )  # fmt: skip
