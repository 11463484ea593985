"""ROC and precision-recall curves, exact or sampled on a common grid."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from fastresample._core._frames import Backend, make_frame
from fastresample._core._jit import helper, kernel
from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._table import Printed, Table
from fastresample._core._table import number as formatted
from fastresample._core._truth import Truth, weight_of
from fastresample._core._types import Array, Floats, Floats2, Ints, OutFloats2
from fastresample.metrics import _arguments
from fastresample.metrics._ranking import average_precision, positive_scores, roc_auc
from fastresample.metrics._sorting import sort_within

CurveKind: TypeAlias = Literal["roc", "pr"]

GRID = np.arange(101) / 100
"""The false-positive rates or recalls at which curves are averaged."""
GRID.flags.writeable = False

_ROUNDING = 1e-12


class _Curve(Printed):
    """Prints some evenly spaced points."""

    n_curves: int

    def to_frame(self, backend: Backend = None) -> Any:
        """A pandas or polars frame with a row per point."""
        return make_frame(self._columns(), backend)

    def _columns(self) -> dict[str, Floats]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def _table(self) -> Table:
        columns = self._columns()
        points = np.column_stack(list(columns.values()))
        shown = np.unique(np.linspace(0, len(points) - 1, 11).round().astype(int))
        title = f"{type(self).__name__}: {shown.size} of {len(points):,} points"
        if self.n_curves > 1:
            title += f", the mean of {self.n_curves:,} curves"
        return Table(title, list(columns), [list(map(formatted, row)) for row in points[shown]], 0)


@dataclass(frozen=True, eq=False, repr=False)
class RocCurve(_Curve):
    """A ROC curve: straight lines through its points, from (0, 0) to (1, 1).

    Attributes
    ----------
    fpr, tpr : ndarray
        False- and true-positive rates; NaN if a class is missing.
    thresholds : ndarray or None
        The least score called positive at each point. None for a mean curve.
    std : ndarray or None
        For a mean curve, the spread of `tpr` over its curves; not a confidence band.
    n_curves : int
        How many curves were averaged.
    """

    fpr: Floats
    tpr: Floats
    thresholds: Floats | None = None
    std: Floats | None = None
    n_curves: int = 1

    def dominates(self, other: RocCurve, strict: bool = False) -> bool:
        """Whether this curve is nowhere below `other`.

        With `strict`, it must also be above it somewhere, so no curve strictly
        dominates itself.

        Examples
        --------
        >>> perfect, flat = roc_curve([0, 1], [0.2, 0.8]), roc_curve([0, 1], [0.5, 0.5])
        >>> perfect.dominates(flat, strict=True), flat.dominates(flat), flat.dominates(perfect)
        (True, True, False)
        """
        if not isinstance(other, RocCurve):
            raise TypeError(f"other is a {type(other).__name__}; pass a ROC curve.")
        if any(np.isnan(curve.fpr + curve.tpr).any() for curve in (self, other)):
            raise ValueError("A ROC curve is undefined, because its rows lack one class.")
        # Both are linear between these rates, so comparing there decides it.
        rates = np.union1d(self.fpr, other.fpr)
        gaps = np.concatenate(self._heights(rates)) - np.concatenate(other._heights(rates))
        return bool(gaps.min() >= -_ROUNDING and (not strict or gaps.max() > _ROUNDING))

    def _heights(self, rates: Floats) -> tuple[Array, Array]:
        """The bottom and the top of the curve at each rate; they differ where it is vertical."""
        first = self.fpr.searchsorted(rates - _ROUNDING, "left").clip(max=self.fpr.size - 1)
        last = self.fpr.searchsorted(rates + _ROUNDING, "right") - 1
        between, is_at_point = np.interp(rates, self.fpr, self.tpr), first <= last
        return (
            np.where(is_at_point, self.tpr[first], between),
            np.where(is_at_point, self.tpr[last], between),
        )


@dataclass(frozen=True, eq=False, repr=False)
class PrecisionRecallCurve(_Curve):
    """A precision-recall curve. Each precision holds from the previous recall up to its own.

    Attributes
    ----------
    recall, precision : ndarray
        By rising recall; NaN without positives. An exact curve starts at (0, 1).
    thresholds : ndarray or None
        The least score called positive at each point. None for a mean curve.
    std : ndarray or None
        For a mean curve, the spread of `precision` over its curves; not a confidence band.
    n_curves : int
        How many curves were averaged.
    """

    recall: Floats
    precision: Floats
    thresholds: Floats | None = None
    std: Floats | None = None
    n_curves: int = 1


def roc_curve(
    y_true: Any,
    y_score: Any,
    *,
    index: Any = None,
    sample_weight: Any = None,
    pos_label: Any = None,
    labels: Any = None,
) -> Any:
    """The `RocCurve`, with a point per distinct score; a list of them for several sets.

    The arguments are those of a `Metric`.

    Examples
    --------
    >>> roc_curve([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]).tpr.tolist()
    [0.0, 0.5, 0.5, 1.0, 1.0]
    """
    checked = _arguments.of_scores(y_true, y_score, sample_weight, pos_label, labels)
    return _curves_of_fixed("roc", *checked, index)


def pr_curve(
    y_true: Any,
    y_score: Any,
    *,
    index: Any = None,
    sample_weight: Any = None,
    pos_label: Any = None,
    labels: Any = None,
) -> Any:
    """The `PrecisionRecallCurve`, with a point per distinct score; a list for several sets.

    The arguments are those of a `Metric`.
    """
    checked = _arguments.of_scores(y_true, y_score, sample_weight, pos_label, labels)
    return _curves_of_fixed("pr", *checked, index)


def _curves_of_fixed(kind: CurveKind, truth: Truth, by_row: Predictions, index: Any) -> Any:
    (roc_auc if kind == "roc" else average_precision)._check(truth)
    sets, predicted, is_single = _arguments.selected(truth, by_row, index)
    curves = exact_curves(kind, truth, sets, predicted)
    return curves[0] if is_single else curves


def exact_curves(kind: CurveKind, truth: Truth, sets: RowSets, predicted: Predictions) -> list[Any]:
    scores = positive_scores(truth, predicted)
    order = sort_within(scores, sets)
    curves: list[Any] = []
    for span in sets.spans():
        points = np.empty((3, span.stop - span.start + 1))
        n_points = _one_curve(
            truth.positive, truth.codes, truth.weights, sets.rows, scores, order[span], points
        )
        false, true, thresholds = points[:, :n_points]
        recall = true / (true[-1] or np.nan)
        if kind == "roc":
            curves.append(RocCurve(false / (false[-1] or np.nan), recall, thresholds))
        else:
            precision = np.ones(n_points)
            precision[1:] = true[1:] / (true[1:] + false[1:])
            curves.append(PrecisionRecallCurve(recall, precision, thresholds))
    return curves


def curves_on_grid(kind: CurveKind, truth: Truth, sets: RowSets, predicted: Predictions) -> Floats2:
    """Sets × `GRID`: true-positive rates or precisions. An undefined curve is all NaN."""
    scores = positive_scores(truth, predicted)
    heights = np.empty((len(sets), GRID.size))
    _sample_curves(
        kind == "roc", truth.positive, truth.codes, truth.weights,
        sets.rows, sets.offsets, scores, sort_within(scores, sets), GRID, heights,
    )  # fmt: skip
    return heights


@helper
def _trace(
    positive: int,
    codes: Ints,
    weights: Floats,
    rows: Ints,
    scores: Floats,
    ascending: Ints,
    points: OutFloats2,
) -> int:
    """Write false positives, true positives and threshold per distinct score; give their number."""
    points[0, 0], points[1, 0], points[2, 0] = 0.0, 0.0, np.inf
    false = true = 0.0
    last = 0
    for rank in range(ascending.size - 1, -1, -1):
        entry = ascending[rank]
        weight = weight_of(weights, rows[entry])
        if weight > 0:
            is_positive = codes[rows[entry]] == positive
            true += weight * is_positive
            false += weight * (not is_positive)
            last += scores[entry] != points[2, last]
            points[0, last], points[1, last], points[2, last] = false, true, scores[entry]
    return last + 1


_one_curve = kernel(_trace)


@kernel
def _sample_curves(
    is_roc: bool,
    positive: int,
    codes: Ints,
    weights: Floats,
    rows: Ints,
    offsets: Ints,
    scores: Floats,
    order: Ints,
    grid: Floats,
    heights: OutFloats2,
) -> None:
    longest = 0
    for number in range(heights.shape[0]):
        longest = max(longest, offsets[number + 1] - offsets[number])
    points = np.empty((3, longest + 1))
    false, true = points[0], points[1]
    for number in range(heights.shape[0]):
        ascending = order[offsets[number] : offsets[number + 1]]
        last = _trace(positive, codes, weights, rows, scores, ascending, points) - 1
        at = 0
        for column in range(grid.size):
            if true[last] == 0 or (is_roc and false[last] == 0):
                heights[number, column] = np.nan
            elif is_roc:  # The top of the curve where it is vertical.
                wanted = grid[column] * false[last]
                while at < last and false[at + 1] <= wanted * (1 + _ROUNDING):
                    at += 1
                height = true[at]
                if at < last and true[at + 1] > height and wanted > false[at]:
                    slope = (true[at + 1] - height) / (false[at + 1] - false[at])
                    height += slope * (wanted - false[at])
                heights[number, column] = height / true[last]
            else:  # The precision at which this recall is first reached.
                wanted = grid[column] * true[last] * (1 - _ROUNDING)
                while at < last and (true[at] < wanted or true[at] == 0):
                    at += 1
                heights[number, column] = true[at] / (true[at] + false[at])
