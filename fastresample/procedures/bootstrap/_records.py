"""What a bootstrap validation makes of its kept predictions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastresample._core._frames import Backend, make_frame
from fastresample._core._stored import stored
from fastresample._core._table import Table, limits, number, percent
from fastresample._core._types import Array, Floats, Ints
from fastresample.inference._records import HeldOutPredictions
from fastresample.storage._saving import Tabular

_SHOWN_SHARES = np.array([0, 0.1, 0.25, 0.5, 0.75, 0.9, 1])


@stored("sample_predictions")
@dataclass(frozen=True, eq=False, repr=False)
class SamplePredictions(HeldOutPredictions):
    """One item per row of the data, for each bootstrap sample whose fit did not fail.

    They come sample by sample, so ``reshape(-1, n_rows)`` gives a table of samples × rows.

    Attributes
    ----------
    split, row : ndarray
        The sample's number, and the row's position in the data.
    copies : ndarray
        How often the sample drew the row; 0 if it is out of bag.
    y_true, y_pred, probabilities, decisions, std, classes : ndarray or None
        As in the predictions of an `Evaluation`.
    """

    copies: Ints

    def _columns(self) -> dict[str, Array]:
        return {"split": self.split, "row": self.row, "copies": self.copies} | super()._columns()

    def _kind(self) -> str:
        return "predictions by bootstrap samples"


@stored("calibration_curve")
@dataclass(frozen=True, eq=False, repr=False)
class CalibrationCurve(Tabular):
    """The smoothed outcome against the prediction, before and after correcting for optimism.

    Attributes
    ----------
    predicted : ndarray
        Ascending: 50 evenly spaced predictions, and up to 49 quantiles between them.
    apparent, corrected : ndarray
        The observed share, or in regression the mean outcome, at each.
    low, high : ndarray
        Limits of the corrected curve. Each holds at its own point, not for all at once.
    mean_absolute_error : float
        Over the rows, of the distance from the prediction to the corrected curve.
    confidence_level : float
    n_samples : int
        Those whose fit did not fail.
    model : str
    label : str or None
        The class whose probability is predicted; None in regression.
    """

    predicted: Floats
    apparent: Floats
    corrected: Floats
    low: Floats
    high: Floats
    mean_absolute_error: float
    confidence_level: float
    n_samples: int
    model: str
    label: str | None
    _deciles: Floats
    """Of the predictions, from the first to the ninth."""

    def to_frame(self, backend: Backend = None) -> Any:
        """A pandas or polars frame with a row per point."""
        names = "predicted", "apparent", "corrected", "low", "high"
        return make_frame({name: getattr(self, name) for name in names}, backend)

    def _table(self) -> Table:
        curves = self.predicted, self.apparent, self.corrected
        rows = [
            [*(number(curve[at]) for curve in curves), limits(self.low[at], self.high[at])]
            for at in _shown(self.predicted.size)
        ]
        header = ["predicted", "apparent", "corrected", f"{percent(self.confidence_level)} band"]
        notes = [
            f"Mean absolute error of the corrected curve: {number(self.mean_absolute_error)}.",
            f"The band is pointwise. to_frame() gives all {self.predicted.size} points.",
        ]
        return Table(f"Calibration of {_subject(self)}", header, rows, 0, notes)


@stored("instability")
@dataclass(frozen=True, eq=False, repr=False)
class Instability(Tabular):
    """By row, how far the bootstrap samples' predictions lie from the model's own.

    Attributes
    ----------
    predicted : ndarray
        By the model fitted on all rows: a probability, or in regression a value.
    mean_absolute_difference : ndarray
        Between that and the samples' predictions.
    low, high : ndarray
        The percentiles that hold the share `confidence_level` of the samples' predictions.
    label_changes : ndarray or None
        The share of the samples that predict another class than the model does.
    confidence_level : float
    n_samples : int
        Those whose fit did not fail.
    model : str
    label : str or None
        The class whose probability is predicted; None in regression.
    """

    predicted: Floats
    mean_absolute_difference: Floats
    low: Floats
    high: Floats
    label_changes: Floats | None
    confidence_level: float
    n_samples: int
    model: str
    label: str | None

    def to_frame(self, backend: Backend = None) -> Any:
        """A pandas or polars frame with a row per row of the data, in its order."""
        names = "predicted", "mean_absolute_difference", "low", "high", "label_changes"
        columns = {name: own for name in names if (own := getattr(self, name)) is not None}
        return make_frame({"row": np.arange(self.predicted.size), **columns}, backend)

    def _table(self) -> Table:
        distances, order = self.mean_absolute_difference, self.predicted.argsort(kind="stable")
        rows = [
            [
                str(row),
                number(self.predicted[row]),
                number(distances[row]),
                limits(self.low[row], self.high[row]),
            ]
            for row in order[_shown(order.size)]
        ]
        share = f"{percent(self.confidence_level)} of samples"
        notes = [
            f"Over all rows, the mean absolute difference is {number(distances.mean())}, and at "
            f"most {number(distances.max())}.",
            f"These rows span the predictions; to_frame() gives all {order.size:,}.",
        ]
        header = ["row", "predicted", "mean absolute difference", share]
        return Table(f"Instability of {_subject(self)}", header, rows, 0, notes)


def _shown(n_items: int) -> Ints:
    return np.unique((_SHOWN_SHARES * (n_items - 1)).round().astype(np.int64))


def _subject(record: CalibrationCurve | Instability) -> str:
    what = "" if record.label is None else f", for the probability of {record.label}"
    return f"{record.model}{what}: {record.n_samples:,} bootstrap samples"
