"""Intervals and tests for fixed predictions: a user's own, or those of one holdout."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastresample import metrics, stats
from fastresample._core._predictions import Predictions
from fastresample._core._types import NO_INTS, Bools
from fastresample.inference._labelling import as_comparison, as_interval
from fastresample.inference._records import Comparison, Interval
from fastresample.inference._replicates import FixedSample, Replicates
from fastresample.inference._row_losses import HeldOutLosses
from fastresample.metrics._counted import is_form_of
from fastresample.metrics._metric import Metric
from fastresample.metrics._ranking import positive_scores
from fastresample.metrics._row_losses import has_row_losses
from fastresample.stats._bootstrap_limits import BOOTSTRAP_METHODS, ROUNDING
from fastresample.stats._record import Inference, NoValidMethod

INTERVAL_METHODS = (*BOOTSTRAP_METHODS, "delong", "wilson", "wald")
COMPARE_METHODS = ("bootstrap", "delong", "mcnemar", "wald")

# Shares of the rows of one class: whether that is the true class or the predicted
# one, whether it is the positive one, and whether right or wrong labels are counted.
_SHARES = (
    (metrics.recall, True, True, True),
    (metrics.specificity, True, False, True),
    (metrics.fpr, True, False, False),
    (metrics.precision, False, True, True),
    (metrics.npv, False, False, True),
)
_INSTEAD = "use method='auto', the bootstrap, instead"


@dataclass(frozen=True)
class FixedInference:
    """For one metric. Methods are already checked, and not ``"auto"``."""

    sample: FixedSample
    name: str
    metric: Metric
    column: int
    replicates: Callable[[], Replicates]
    """Called only by the methods that need them; the metric is in their `column`."""

    def interval(self, model: int, method: str, level: float) -> Interval:
        predicted = self._predictions(model)
        unit = "groups" if self.sample.is_grouped else "rows"
        target = f"the {self.name} of this fitted model on new {unit}"
        if method == "wald":
            found = self._losses().interval(predicted, level)
        elif method == "delong":
            found = self._delong(level, predicted)
        elif method == "wilson":
            outcomes = self._outcomes(method, predicted)
            found = stats.wilson(int(outcomes.sum()), outcomes.size, confidence_level=level)
        else:
            drawn = self.replicates()
            values = drawn.bootstrap[:, model, self.column]
            found = stats.bootstrap_interval(
                self._estimate(model),
                values,
                method=method,
                jackknife=[part[:, model, self.column] for part in drawn.jackknife],
                confidence_level=level,
            )
            if found.method != method:
                target += " (BCa is undefined here)"
            if n_missing := np.isnan(values).sum():
                target += f"; {n_missing:,} of {values.size:,} resamples had no score"
        return as_interval(found, self.metric, level, target)

    def compare(self, a: int, b: int, method: str, level: float) -> Comparison:
        pair, n = (self._predictions(a), self._predictions(b)), self.sample.n_units
        if method == "wald":
            losses = self._losses()
            found, n = losses.difference(*pair, level), losses.n_units
        elif method == "delong":
            found = self._delong(level, *pair)
        elif method == "mcnemar":
            first, second = (self._outcomes(method, own) for own in pair)
            found, n = stats.mcnemar(first, second, confidence_level=level), first.size
        else:
            values = self.replicates().bootstrap[:, :, self.column]
            estimate = float(_gaps(self._estimate(a), self._estimate(b)))
            gaps = _gaps(values[:, a], values[:, b])
            found = stats.bootstrap_test(estimate, gaps, confidence_level=level)
            n = int(np.sum(gaps == gaps))
        models = list(self.sample.predictions)
        return as_comparison(found, n, (self.name, models[a], models[b]), self.metric, level)

    def closed_form(self) -> str | None:
        """A method without resampling that agrees with the bootstrap on large samples."""
        if has_row_losses(self.metric, self.sample.truth):
            return "wald"
        is_plain = not (self.sample.is_grouped or self._is_weighted)
        return "delong" if self._is_auc and is_plain else None

    @property
    def _is_auc(self) -> bool:
        return is_form_of(self.metric, metrics.roc_auc)

    @property
    def _is_weighted(self) -> bool:
        weights = self.sample.truth.weights
        return bool(weights.size and weights.min() < weights.max())

    def _predictions(self, model: int) -> Predictions:
        return list(self.sample.predictions.values())[model]

    def _estimate(self, model: int) -> float:
        estimate = float(self.replicates().estimates[model, self.column])
        if not math.isfinite(estimate):
            raise NoValidMethod(
                f"{self.name} is {estimate} on these rows; use more rows, or another metric."
            )
        return estimate

    def _losses(self) -> HeldOutLosses:
        sample = self.sample
        if not has_row_losses(self.metric, sample.truth):
            raise NoValidMethod(
                f"method='wald' needs a mean of row losses, which {self.name} is not; {_INSTEAD}."
            )
        groups = sample.units if sample.is_grouped else NO_INTS
        return HeldOutLosses(self.metric, sample.truth, sample.whole.rows, groups)

    def _require_plain_rows(self, method: str) -> None:
        if self.sample.is_grouped or self._is_weighted:
            what = "groups" if self.sample.is_grouped else "weights"
            raise NoValidMethod(
                f"method={method!r} counts independent rows, so it ignores {what}; {_INSTEAD}."
            )

    def _delong(self, level: float, *predictions: Predictions) -> Inference:
        if not self._is_auc:
            raise NoValidMethod(f"method='delong' is for roc_auc, not {self.name}; {_INSTEAD}.")
        self._require_plain_rows("delong")
        truth = self.sample.truth
        is_positive = truth.codes == truth.positive
        if is_positive.all() or not is_positive.any():
            raise NoValidMethod("DeLong's method needs both classes; use more rows.")
        scores = [positive_scores(truth, own) for own in predictions]
        return stats.delong(is_positive, *scores, confidence_level=level)

    def _outcomes(self, method: str, predicted: Predictions) -> Bools:
        """The trials of which the metric is the share of successes."""
        outcomes: Bools | None = self._trials(predicted, must_be_shared=method == "mcnemar")
        if outcomes is None:
            rows = "the same rows for both models" if method == "mcnemar" else "rows"
            raise NoValidMethod(
                f"method={method!r} is for a share of {rows}, such as accuracy or recall, "
                f"not {self.name}; {_INSTEAD}."
            )
        self._require_plain_rows(method)
        if not outcomes.size:
            raise NoValidMethod(f"{self.name} is a share of no rows here; use more rows.")
        return outcomes

    def _trials(self, predicted: Predictions, must_be_shared: bool) -> Any:
        metric, truth = self.metric, self.sample.truth
        if metric.needs == "labels" and metric.is_row_mean:
            losses = metric._row_losses(truth, self.sample.whole, predicted)
            return losses == 1 if ((losses == 0) | (losses == 1)).all() else None
        for known, is_true_class, is_positive, is_right in _SHARES:
            if is_form_of(metric, known) and (is_true_class or not must_be_shared):
                classes = truth.codes if is_true_class else predicted["labels"]
                is_trial = (classes == truth.positive) == is_positive
                return (truth.codes == predicted["labels"])[is_trial] == is_right
        return None


def _gaps(a: Any, b: Any) -> Any:
    """Differences, in which rounding does not break a tie."""
    with np.errstate(invalid="ignore"):
        return np.where(np.abs(a - b) < ROUNDING * np.abs(a), 0.0, a - b)
