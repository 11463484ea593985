"""The score that a fitted model would get on the whole population."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from fastresample._core._predictions import Output
from fastresample._core._task import Task, make_task
from fastresample._core._types import Floats
from fastresample.engine._outcome import Outcome
from fastresample.engine._scorer import Scoring
from fastresample.fitters._model import Model
from fastresample.metrics import accuracy, error, mae, max_error, mse, r2, rmse, sse
from fastresample.metrics._metric import Metric
from fastresample.procedures.studies._studies import (
    FitCounts,
    Sample,
    Source,
    draw,
    fit_first_rows,
    stacked,
)
from fastresample.sources import Empirical, Linear, TwoGaussians

_AFFINE = {
    Linear: (LinearRegression, Ridge, Lasso, ElasticNet),
    TwoGaussians: (LogisticRegression, LinearDiscriminantAnalysis),
}
"""By source, the estimators whose coefficients give their true score."""


def is_squared_error(metric: Metric) -> bool:
    """Whether the score is a function of the mean squared error."""
    return metric._row_kernel in (mse._row_kernel, rmse._row_kernel)


def check_has_true_value(metrics: Mapping[str, Metric], wanted: str = "true value") -> None:
    for name, metric in metrics.items():
        if metric._kernel in (sse._kernel, max_error._kernel):
            raise ValueError(
                f"scoring={name!r} grows with the number of test rows, so it has no {wanted}; "
                "use a mean, such as 'mse' or 'mae'."
            )


@dataclass(frozen=True)
class TrueScores:
    source: Source
    metrics: Mapping[str, Metric]
    is_classification: bool
    pos_label: Any
    n_test: int

    def has_closed_form(self, estimator: Any) -> bool:
        source: Any = self.source
        steps = [s for _, s in estimator.steps] if type(estimator) is Pipeline else [estimator]
        return (
            type(steps[-1]) in _AFFINE.get(type(source), ())
            and all(type(step) is StandardScaler for step in steps[:-1])
            and source.n_features < self.n_test
            and not np.isnan(self._closed_form(1.0, np.ones(source.n_features))).any()
        )

    def describe(self, estimator: Any) -> str:
        if self.has_closed_form(estimator):
            return "in closed form"
        if type(self.source) is Empirical:
            return "on all rows of the source"
        return f"on {self.n_test:,} fresh rows"

    def of_probes(self, predicted: Floats) -> Floats:
        """From the predictions at the origin and at the unit vectors."""
        return self._closed_form(float(predicted[0]), predicted[1:] - predicted[0])

    def _closed_form(self, intercept: float, slopes: Floats) -> Floats:
        """NaN for a metric that has none."""
        source: Any = self.source
        if isinstance(source, Linear):
            gap = slopes - source.coefficients
            variance = source.noise_variance + float(gap @ gap)
            total = 1 + source.noise_variance
            scores = [_of_residual(m, intercept, variance, total) for m in self.metrics.values()]
        else:
            shift = float(slopes @ source._diagonal(source.separation / 2))
            spread = math.sqrt(slopes @ slopes)
            margins = np.array([intercept + shift, shift - intercept])
            right = float(ndtr(margins / spread).mean()) if spread else 0.5
            known = {accuracy: right, error: 1 - right}
            scores = [known.get(metric, math.nan) for metric in self.metrics.values()]
        return np.array(scores)


def _of_residual(metric: Metric, mean: float, variance: float, target_variance: float) -> float:
    """The score of a model whose residual is normal."""
    square = variance + mean * mean
    if is_squared_error(metric):
        return float(metric._score_of_mean(square))
    if metric._row_kernel is mae._row_kernel:
        z = mean / math.sqrt(variance) if variance else math.copysign(math.inf, mean)
        folded = math.sqrt(2 * variance / math.pi) * math.exp(-z * z / 2)
        return float(metric._score_of_mean(folded + mean * math.erf(z / math.sqrt(2))))
    return 1 - square / target_variance if metric is r2 else math.nan


class Population:
    """Scores the models that are fitted on one data set. They share their test rows."""

    def __init__(self, truth: TrueScores, train: Sample, rng: np.random.Generator) -> None:
        self._truth, self._train, self._rng = truth, train, rng

    def scores(self, model: Model, is_affine: bool, seed: int, counts: FitCounts) -> Floats:
        truth, n_train = self._truth, len(self._train.y)
        if is_affine:
            output: Output = "decisions" if truth.is_classification else "values"
            model = model.with_request(outputs=frozenset([output]))
            fit, _ = fit_first_rows(model, self.with_probes, n_train, seed, counts)
            return truth.of_probes(fit.predictions[0][output][:, 0])
        task = self._with_test_rows
        fit, rows = fit_first_rows(model, task, n_train, seed, counts)
        scoring = Scoring(truth.metrics, task.truth, raise_errors=True)
        scores: Floats = scoring.score_query(rows, [fit], 0, -1, Outcome()).values[0, 0]
        return scores

    @cached_property
    def with_probes(self) -> Task:
        """The training rows, then the origin and the unit vectors."""
        n_features = self._train.X.shape[1]
        probes = np.eye(n_features + 1, n_features, -1)
        return self._task(Sample(probes, self._train.y[:1].repeat(n_features + 1)))

    @cached_property
    def _with_test_rows(self) -> Task:
        source = self._truth.source
        if type(source) is Empirical:
            task = self._task(Sample(source._X, source._y))
        else:
            task = self._task(draw(source, self._truth.n_test, self._rng))
        for metric in self._truth.metrics.values():
            metric._check(task.truth)
        return task

    def _task(self, extra: Sample) -> Task:
        truth, both = self._truth, stacked(self._train, extra)
        return make_task(
            *both.as_given(), is_classification=truth.is_classification, pos_label=truth.pos_label
        )
