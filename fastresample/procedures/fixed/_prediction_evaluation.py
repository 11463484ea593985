"""The result of `evaluate_predictions`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastresample._core._checks import check_choice, check_confidence_level
from fastresample._core._frames import Backend, make_frame
from fastresample._core._predictions import Predictions
from fastresample._core._stored import stored
from fastresample._core._table import Table, limits, number
from fastresample._core._types import Array, Floats
from fastresample._core._warnings import warn
from fastresample.engine._failure_log import Failure
from fastresample.errors import FitFailedWarning, UndefinedScoreWarning
from fastresample.inference._fixed import FixedInference
from fastresample.inference._methods import methods_for
from fastresample.inference._pairwise import PairwiseComparisons, compare_all_pairs
from fastresample.inference._records import Comparison, CurveBand, Interval
from fastresample.inference._replicates import FixedSample, Replicates, resample_curves
from fastresample.metrics._curves import (
    GRID,
    CurveKind,
    PrecisionRecallCurve,
    RocCurve,
    curves_on_grid,
    exact_curves,
)
from fastresample.metrics._metric import Metric
from fastresample.metrics._ranking import average_precision, roc_auc
from fastresample.procedures._reporting import interval_note, position_of
from fastresample.reducers._confusion import ConfusionSum
from fastresample.stats._record import NoValidMethod
from fastresample.storage._saving import Tabular


@stored("prediction_evaluation")
@dataclass(frozen=True, eq=False, repr=False)
class PredictionEvaluation(Tabular):
    """Scores of fixed predictions, with intervals and comparisons. Print it for a table.

    They cover the noise of the test set, not that of training. ``metric`` and the
    keyword ``model`` may be left out when there is only one.
    """

    _sample: FixedSample
    _metrics: Mapping[str, Metric]
    _replicates: Replicates
    _n_workers: int
    _progress: bool | None
    _default_method: str

    @property
    def random_state(self) -> int:
        """The seed that replays this run."""
        return self._sample.seed

    @property
    def n_resamples(self) -> int:
        """The number of bootstrap resamples that were drawn."""
        return self._sample.n_resamples

    @property
    def classes(self) -> Array | None:
        """The class labels; None in regression."""
        truth = self._sample.truth
        return truth.classes.copy() if truth.is_classification else None

    @property
    def failures(self) -> tuple[Failure, ...]:
        """The first 1,000 calls of metrics that raised; a ``split`` is a resample."""
        return self._replicates.failures.in_order()

    def estimate(self, metric: str | None = None, *, model: str | None = None) -> float:
        """The score on all rows."""
        return float(self._replicates.estimates[self._cell(model, metric)])

    def scores(self, metric: str | None = None, *, model: str | None = None) -> Floats:
        """The score on each resample; NaN where undefined or failed."""
        return self._replicates.bootstrap[:, *self._cell(model, metric)].copy()

    def std(self, metric: str | None = None, *, model: str | None = None) -> float:
        """The standard deviation of the resamples' scores: the bootstrap standard error."""
        scores = self.scores(metric, model=model)
        scores = scores[~np.isnan(scores)]
        has_spread = scores.size > 1 and np.isfinite(scores).all()
        return float(scores.std(ddof=1)) if has_spread else math.nan

    def n_undefined(self, metric: str | None = None, *, model: str | None = None) -> int:
        """How many resamples have no score although nothing failed, such as AUC on one class."""
        n_errors = self._replicates.n_errors[self._cell(model, metric)]
        return int(np.isnan(self.scores(metric, model=model)).sum() - n_errors)

    def interval(
        self,
        metric: str | None = None,
        *,
        model: str | None = None,
        method: str = "auto",
        confidence_level: float = 0.95,
    ) -> Interval:
        """A confidence interval for the score of this model on new data.

        Parameters
        ----------
        metric, model : str, optional
        method : {"auto", "bca", "percentile", "basic", "delong", "wilson", "wald"}
            ``"auto"`` is BCa; where that is undefined, the result's method says
            ``"percentile"``. DeLong is for AUC and Wilson for shares such as accuracy,
            both without groups or weights. Wald is for means of row losses, and RMSE.
        confidence_level : float
        """
        check_choice("method", method, methods_for("interval", "fixed"))
        level = check_confidence_level(confidence_level)
        position, column = self._cell(model, metric)
        return self._inference(column).interval(position, method, level)

    def compare(
        self,
        a: str,
        b: str,
        *,
        metric: str | None = None,
        method: str = "auto",
        confidence_level: float = 0.95,
    ) -> Comparison:
        """Test model `a` minus model `b` on the same rows.

        Parameters
        ----------
        a, b : str
        metric : str, optional
        method : {"auto", "bootstrap", "delong", "mcnemar", "wald"}
            ``"auto"`` is the paired bootstrap, with percentile limits. McNemar's exact
            test is for accuracy, error, recall, specificity and the false-positive rate.
        confidence_level : float
        """
        check_choice("method", method, methods_for("test", "fixed"))
        level = check_confidence_level(confidence_level)
        (first, column), (second, _) = self._cell(a, metric), self._cell(b, metric)
        return self._inference(column).compare(first, second, method, level)

    def pairwise(
        self, metric: str | None = None, *, method: str = "auto", confidence_level: float = 0.95
    ) -> PairwiseComparisons:
        """`compare` for every pair of models, with Holm's correction of the p-values."""
        models = list(self._sample.predictions)
        return compare_all_pairs(self.compare, models, metric, method, confidence_level)

    def confusion_matrix(self, *, model: str | None = None) -> Array:
        """Counts, or weights, of all rows: true classes in rows, ordered as `classes`."""
        predicted, truth = self._predictions(model), self._sample.truth
        if "labels" not in predicted:
            raise ValueError("There are no predicted labels; pass y_pred, or a threshold.")
        counts = ConfusionSum.empty(truth)
        counts.update(truth, self._sample.whole.rows, predicted["labels"])
        return counts.value()

    def roc_curve(self, *, model: str | None = None) -> RocCurve:
        """The exact ROC curve of all rows."""
        curve: RocCurve = exact_curves("roc", *self._ranked("roc", model))[0]
        return curve

    def pr_curve(self, *, model: str | None = None) -> PrecisionRecallCurve:
        """The exact precision-recall curve of all rows."""
        curve: PrecisionRecallCurve = exact_curves("pr", *self._ranked("pr", model))[0]
        return curve

    def roc_band(self, *, model: str | None = None, confidence_level: float = 0.95) -> CurveBand:
        """Pointwise limits of the true-positive rate, from another pass over the resamples."""
        return self._band("roc", model, confidence_level)

    def pr_band(self, *, model: str | None = None, confidence_level: float = 0.95) -> CurveBand:
        """Pointwise limits of the precision, from another pass over the resamples."""
        return self._band("pr", model, confidence_level)

    def summary(self, backend: Backend = None) -> Any:
        """A pandas or polars frame with a row per model and metric."""
        rows = []
        for model, metric in self._keys():
            interval = self._interval_or_reason(model, metric)
            rows.append({
                "model": model,
                "metric": metric,
                "estimate": self.estimate(metric, model=model),
                "low": getattr(interval, "low", math.nan),
                "high": getattr(interval, "high", math.nan),
                "method": getattr(interval, "method", None),
                "std": self.std(metric, model=model),
                "n_undefined": self.n_undefined(metric, model=model),
                "n_failed": int(self._replicates.n_errors[self._cell(model, metric)]),
            })  # fmt: skip
        return make_frame({name: [row[name] for row in rows] for name in rows[0]}, backend)

    def to_frame(self, backend: Backend = None) -> Any:
        """A long frame of model, metric, resample and score."""
        models, metrics = zip(*self._keys(), strict=True)
        columns = {
            "model": np.repeat(models, self.n_resamples),
            "metric": np.repeat(metrics, self.n_resamples),
            "resample": np.tile(np.arange(self.n_resamples), len(models)),
            "score": self._replicates.bootstrap.transpose(1, 2, 0).flatten(),
        }
        return make_frame(columns, backend)

    def _table(self) -> Table:
        rows, notes = [], []
        for model, metric in self._keys():
            found = self._interval_or_reason(model, metric)
            ends = "-" if isinstance(found, str) else limits(found.low, found.high)
            rows.append([model, metric, number(self.estimate(metric, model=model)), ends])
            notes.append(found if isinstance(found, str) else interval_note(found, metric))
        if failures := self._replicates.failures.summary():
            notes.append(failures)
        sample = self._sample
        groups = f" in {sample.n_units:,} groups" if sample.is_grouped else ""
        title = (
            f"{sample.units.size:,} rows{groups}: {self.n_resamples:,} "
            f"{'stratified ' * bool(sample.strata.size)}resamples, random_state={sample.seed}"
        )
        header = ["model", "metric", "estimate", "95% interval"]
        return Table(title, header, rows, 2, list(dict.fromkeys(notes)))

    def _warn_of_gaps(self) -> None:
        if failures := self._replicates.failures.summary():
            warn(f"{failures}\nSee the failures, or use on_error='raise'.", FitFailedWarning)
        gaps = [
            f"{metric} of {model} on {count:,}"
            for model, metric in self._keys()
            if (count := self.n_undefined(metric, model=model))
        ]
        if gaps:
            warn(
                f"Some of the {self.n_resamples:,} resamples have no score, and the intervals "
                f"leave them out: {'; '.join(gaps)}. stratify=True may avoid that.",
                UndefinedScoreWarning,
            )

    def _keys(self) -> Iterator[tuple[str, str]]:
        return ((model, metric) for model in self._sample.predictions for metric in self._metrics)

    def _cell(self, model: str | None, metric: Any) -> tuple[int, int]:
        position = position_of("model", model, self._sample.predictions)
        return position, position_of("metric", metric, self._metrics)

    def _name(self, model: str | None) -> str:
        names = list(self._sample.predictions)
        return names[position_of("model", model, names)]

    def _predictions(self, model: str | None) -> Predictions:
        return self._sample.predictions[self._name(model)]

    def _inference(self, column: int) -> FixedInference:
        name, metric = list(self._metrics.items())[column]
        return FixedInference(
            self._sample, name, metric, column, lambda: self._replicates, self._default_method
        )

    def _interval_or_reason(self, model: str, metric: str) -> Interval | str:
        try:
            return self.interval(metric, model=model)
        except NoValidMethod as reason:
            return f"No interval. {reason}"

    def _ranked(self, kind: CurveKind, model: str | None) -> tuple[Any, Any, Predictions]:
        """The truth, the rows and the predictions, if they have such a curve."""
        predicted, area = self._predictions(model), roc_auc if kind == "roc" else average_precision
        if area._output(predicted) is None:
            raise ValueError("There are no scores to draw a curve from; pass y_score.")
        area._check(self._sample.truth)
        return self._sample.truth, self._sample.whole, predicted

    def _band(self, kind: CurveKind, model: str | None, confidence_level: float) -> CurveBand:
        level = check_confidence_level(confidence_level)
        estimate = curves_on_grid(kind, *self._ranked(kind, model))[0]
        curves = resample_curves(
            self._sample, kind, self._name(model), self._n_workers, self._progress
        )
        curves = curves[~np.isnan(curves[:, 0])]
        if len(curves) < 2:
            raise NoValidMethod(
                f"A band needs 2 or more resamples with both classes, not {len(curves)}; "
                "use more rows, or stratify=True."
            )
        low, high = np.quantile(curves, [(1 - level) / 2, (1 + level) / 2], axis=0)
        return CurveBand(GRID.copy(), estimate, low, high, kind, level, len(curves))
