"""Intervals and tests for fixed predictions: a user's own, or those of one holdout."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastresample import stats
from fastresample._core._predictions import Predictions
from fastresample._core._types import NO_INTS, Bools
from fastresample.inference._methods import METHODS, SHARES, Use, why_not_for_metric
from fastresample.inference._records import Comparison, Interval, as_comparison, as_interval
from fastresample.inference._replicates import FixedSample, Replicates
from fastresample.inference._row_losses import HeldOutLosses
from fastresample.metrics._counted import is_form_of
from fastresample.metrics._metric import Metric
from fastresample.metrics._ranking import positive_scores
from fastresample.stats._bootstrap_limits import ROUNDING
from fastresample.stats._record import Inference, NoValidMethod

_INSTEAD = "use method='auto', the bootstrap, instead"


@dataclass(frozen=True)
class FixedInference:
    """For one metric. Methods are among those for fixed predictions."""

    sample: FixedSample
    name: str
    metric: Metric
    column: int
    replicates: Callable[[], Replicates]
    """Called only by the methods that need them; the metric is in their `column`."""
    default: str

    def resolved(self, method: str, use: Use) -> str:
        """The method to use, unless it does not suit the metric or the rows."""
        if method == "auto" and self.default == "closed_form":
            method = next((each for each in ("wald", "delong") if not self._why_not(each)), "bca")
        elif method == "auto":
            method = self.default
        if reason := self._why_not(method):
            raise NoValidMethod(f"{reason}; {_INSTEAD}.")
        return method if use in METHODS[method].uses else "bootstrap"

    def interval(self, model: int, method: str, level: float) -> Interval:
        predicted, method = self._predictions(model), self.resolved(method, "interval")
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
        method = self.resolved(method, "test")
        if method == "wald":
            losses = self._losses()
            found, n = losses.difference(*pair).inference(method, level), losses.n_units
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

    def _why_not(self, method: str) -> str | None:
        if reason := why_not_for_metric(method, self.name, self.metric, self.sample.truth):
            return reason
        weights, is_grouped = self.sample.truth.weights, self.sample.is_grouped
        if METHODS[method].counts_rows and (is_grouped or (weights.size and np.ptp(weights))):
            what = "groups" if is_grouped else "weights"
            return f"method={method!r} counts independent rows, so it ignores {what}"
        return None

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
        groups = sample.units if sample.is_grouped else NO_INTS
        return HeldOutLosses(self.metric, sample.truth, sample.whole.rows, groups)

    def _delong(self, level: float, *predictions: Predictions) -> Inference:
        truth = self.sample.truth
        is_positive = truth.codes == truth.positive
        if is_positive.all() or not is_positive.any():
            raise NoValidMethod("DeLong's method needs both classes; use more rows.")
        scores = [positive_scores(truth, own) for own in predictions]
        return stats.delong(is_positive, *scores, confidence_level=level)

    def _outcomes(self, method: str, predicted: Predictions) -> Bools:
        """The trials of which the metric is the share of successes."""
        metric, truth = self.metric, self.sample.truth
        if metric.needs == "labels" and metric.is_row_mean:
            losses = metric._row_losses(truth, self.sample.whole, predicted)
            if not ((losses == 0) | (losses == 1)).all():
                unmet = METHODS[method].metric.unmet.format(self.name)
                raise NoValidMethod(f"method={method!r} {unmet}; {_INSTEAD}.")
            outcomes = losses == 1
        else:
            _, is_true_class, is_positive, is_right = next(
                share for share in SHARES if is_form_of(metric, share[0])
            )
            classes = truth.codes if is_true_class else predicted["labels"]
            is_trial = (classes == truth.positive) == is_positive
            outcomes = (truth.codes == predicted["labels"])[is_trial] == is_right
        if not outcomes.size:
            raise NoValidMethod(f"{self.name} is a share of no rows here; use more rows.")
        return np.asarray(outcomes)


def _gaps(a: Any, b: Any) -> Any:
    """Differences, in which rounding does not break a tie."""
    with np.errstate(invalid="ignore"):
        return np.where(np.abs(a - b) < ROUNDING * np.abs(a), 0.0, a - b)
