"""Small frozen results."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from fastresample._types import Array, Ints
from fastresample.results._frames import Backend, make_frame
from fastresample.results._table import Table, Tabular, limits, number, percent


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
        The number of paired scores.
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
        title = f"{self.row.size:,} held-out predictions in {len(columns)} columns"
        return Table(title, list(shown), rows, len(shown), ["to_frame() gives them all."])
