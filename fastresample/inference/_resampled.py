"""Intervals and tests from the scores and predictions of an evaluation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from fastresample import stats
from fastresample._core._checks import check_choice, check_confidence_level
from fastresample._core._predictions import Predictions, take
from fastresample._core._rng import derive_seed
from fastresample._core._types import NO_INTS, Ints
from fastresample.engine._batch import Batch
from fastresample.engine._reducing import Tally
from fastresample.inference import _methods
from fastresample.inference._fixed import FixedInference
from fastresample.inference._methods import INSTEAD, Setting, Use
from fastresample.inference._records import Comparison, Interval, as_comparison, as_interval
from fastresample.inference._replicates import FixedSample, Replicates, resample_scores
from fastresample.inference._row_losses import HeldOutLosses
from fastresample.metrics._metric import Metric
from fastresample.metrics._row_losses import has_row_losses
from fastresample.metrics._scorers import ModelScorer
from fastresample.reducers._scores import ScoreStream, Summary
from fastresample.splitters._plan import Design
from fastresample.stats._corrected_t import StudentT, corrected_t_of_moments
from fastresample.stats._record import NoValidMethod

_FIVE_BY_TWO = {"5x2cv_t": stats.five_by_two_t, "5x2cv_f": stats.five_by_two_f}
_SETTINGS: tuple[Setting, ...] = ("kfold", "subsampling", "leave_one_out", "custom", "fixed")
_NO_ROW_LOSSES = "The Wald method needs the row losses; run with keep='predictions'."
_HOLDOUT_RESAMPLES = 2000


@dataclass(frozen=True, eq=False)
class ResampledInference:
    """What inference reads of an evaluation. Models and metrics go by position."""

    tally: Tally
    design: Design
    groups: Ints
    seed: int
    default: str | None
    _replicates: dict[int, Replicates] = field(default_factory=dict)
    """Of a single holdout, by metric, drawn when first needed."""

    def interval(self, model: int, column: int, method: str, confidence_level: float) -> Interval:
        level = check_confidence_level(confidence_level)
        name, metric = self._metric(column)
        method = self._resolved(method, "interval", column, [model])
        if self._is_holdout:
            return self._fixed(column).interval(self._scored(column).index(model), method, level)
        summary = self._stream_for(method).summary(model, column)
        trained = f"trained on {training_size(self.tally):,} rows"
        if method == "corrected_t":
            found = self._corrected_t(summary).inference(method, level)
            return as_interval(found, metric, level, f"the expected {name} of a model {trained}")
        if self._has_unit_scores:
            found = _wald_of_scores(summary).inference(method, level)
        else:
            losses, (predicted,) = self._losses(metric, [model])
            found = losses.interval(predicted, level)
        target = f"the mean {name} on new data of the fitted models, {trained}"
        return as_interval(found, metric, level, target)

    def compare(
        self, a: int, b: int, column: int, method: str, confidence_level: float
    ) -> Comparison:
        level = check_confidence_level(confidence_level)
        name, metric = self._metric(column)
        method = self._resolved(method, "test", column, [a, b])
        if self._is_holdout:
            scored = self._scored(column)
            return self._fixed(column).compare(scored.index(a), scored.index(b), method, level)
        summary = self._stream_for(method).difference(a, b, column)
        n, df = summary.n, math.inf
        if method == "corrected_t":
            found, df = self._corrected_t(summary).inference(method, level), n - 1
        elif method in _FIVE_BY_TWO:
            if n < 10:
                raise NoValidMethod(f"method={method!r} needs all 10 scores, not {n}; {INSTEAD}.")
            gaps = self._stream.series(a, column) - self._stream.series(b, column)
            found, df = _FIVE_BY_TWO[method](gaps, confidence_level=level), 5
        elif self._has_unit_scores:
            found = _wald_of_scores(summary).inference(method, level)
        else:
            losses, (first, second) = self._losses(metric, [a, b])
            found, n = losses.difference(first, second, level), losses.n_units
        names = name, self.tally.names[a], self.tally.names[b]
        return as_comparison(found, n, names, metric, level, df)

    def is_slow(self, column: int) -> bool:
        """Whether the automatic interval needs a bootstrap that printing should not wait for."""
        if not self._is_holdout or self._why_not_fixed(column) or column in self._replicates:
            return False
        if self.default == "closed_form":
            return self._fixed(column).resolved("auto", "interval") == "bca"
        metric = self._metric(column)[1]
        return not (metric._is_compiled or metric.is_row_mean)

    @property
    def _stream(self) -> ScoreStream:
        return self.tally.sides["test"].stream

    def _stream_for(self, method: str) -> ScoreStream:
        by_split = self.tally.by_split
        return by_split if by_split and method == "corrected_t" else self._stream

    @property
    def _is_holdout(self) -> bool:
        return self._setting == "fixed"

    @property
    def _setting(self) -> Setting:
        return _methods.setting_of(self.design, self.tally.n_splits)

    @property
    def _has_unit_scores(self) -> bool:
        """Whether each score is that of one row or group, and the estimate is their mean."""
        return self.design.scheme == "leave_one_out" and not self.tally.scoring.is_pooled

    @property
    def _batch(self) -> Batch:
        assert self.tally.batches
        return self.tally.batches[0]

    def _metric(self, column: int) -> tuple[str, Metric]:
        return list(self.tally.scoring.metrics.items())[column]

    def _resolved(self, method: str, use: Use, column: int, models: Sequence[int]) -> str:
        """The method to use, unless it does not fit. A holdout's may depend on its rows."""
        check_choice("method", method, _methods.methods_for(use, *_SETTINGS))
        if method == "auto" and not self._is_holdout:
            if self.default is None:
                raise NoValidMethod(_methods.WITHOUT_DEFAULT[self._setting])
            method = self.default
        if reason := self._why_not(method, column):
            raise NoValidMethod(reason)
        for model in models:
            if self._stream.summary(model, column).n == 0:
                is_undefined = self.tally.sides["test"].n_undefined(model, column)
                raise NoValidMethod(
                    f"{self._metric(column)[0]} of {self.tally.names[model]} has no defined score. "
                    + (self.tally.scoring.advice if is_undefined else "See the failures.")
                )
        return method

    def _why_not(self, method: str, column: int) -> str | None:
        """By the table of methods, and then by what this run has kept."""
        (name, metric), tally = self._metric(column), self.tally
        where = self._setting, self.design.description
        if method != "auto" and (reason := _methods.why_not_for_setting(method, *where)):
            return reason
        if self._is_holdout:
            return self._why_not_fixed(column)
        if reason := _methods.why_not_for_metric(method, name, metric, tally.scoring.truth):
            return f"{reason}; {INSTEAD}."
        if method in _FIVE_BY_TWO:
            return self._why_not_five_by_two(method)
        if method == "wald":
            has_losses = tally.batches or self._has_unit_scores
            return None if has_losses else _NO_ROW_LOSSES
        is_pooled = tally.scoring.is_pooled and self.design.splits_per_repeat != 1
        if is_pooled and not (has_row_losses(metric, tally.scoring.truth) and tally.by_split):
            return "The corrected t needs a score per split; run with pooled=False instead."
        return None

    def _why_not_five_by_two(self, method: str) -> str | None:
        shape = self.design.scheme, self.tally.n_splits, self.design.splits_per_repeat
        if shape != ("kfold", 10, 2) or self.tally.scoring.is_pooled:
            return (
                f"method={method!r} needs a score for each fold of 5 × 2-fold cross-validation; "
                "run cv=KFold(2, n_repeats=5) without pooling, or use method='auto'."
            )
        if self._stream.kept is None:
            return f"method={method!r} needs the ten scores; run with keep='scores'."
        return None

    def _why_not_fixed(self, column: int) -> str | None:
        name, metric = self._metric(column)
        if isinstance(metric, ModelScorer):
            return (
                f"{name} needs the fitted model, so its predictions cannot be resampled; wrap "
                f"a function of the predictions in make_metric, or {INSTEAD}."
            )
        if not self.tally.batches:
            return "A single holdout's interval needs its predictions; run with keep='predictions'."
        if self._sample.units.size < 2 or self._sample.n_units < 2:
            return f"The test set needs 2 or more rows or groups; enlarge it, or {INSTEAD}."
        return None

    def _corrected_t(self, summary: Summary) -> StudentT:
        _require_spread("The corrected t", summary)
        return corrected_t_of_moments(*summary, self.tally.n_test_rows / self.tally.n_train_rows)

    def _losses(
        self, metric: Metric, models: Sequence[int]
    ) -> tuple[HeldOutLosses, list[Predictions]]:
        """On the splits where none of the models failed."""
        batch = self._batch
        entries = np.flatnonzero(~batch.failed[:, models][batch.test.set_numbers()].any(axis=1))
        rows, truth = batch.test.rows[entries], self.tally.scoring.truth
        predictions = [take(batch.predictions[model], entries) for model in models]
        return HeldOutLosses(metric, truth, rows, self.groups), predictions

    def _scored(self, column: int) -> list[int]:
        """The models that have a score. On the others, the metric may raise."""
        models = range(len(self.tally.names))
        return [model for model in models if self._stream.summary(model, column).n]

    def _fixed(self, column: int) -> FixedInference:
        """Its models are those of `_scored`."""
        by_model = list(self._sample.predictions.items())
        sample = replace(self._sample, predictions=dict(by_model[i] for i in self._scored(column)))
        drawn = partial(self._drawn, sample, column)
        return FixedInference(sample, *self._metric(column), 0, drawn, self.default or "bca")

    def _drawn(self, sample: FixedSample, column: int) -> Replicates:
        if column not in self._replicates:
            self._replicates[column] = resample_scores(sample, dict([self._metric(column)]))
        return self._replicates[column]

    @cached_property
    def _sample(self) -> FixedSample:
        """The single holdout's test rows, as a data set of their own."""
        truth, rows = self.tally.scoring.truth, self._batch.test.rows
        tested = truth.of_rows(rows)
        units = np.unique(self.groups[rows] if self.groups.size else rows, return_inverse=True)[1]
        predictions = dict(zip(self.tally.names, self._batch.predictions, strict=True))
        seed = derive_seed(self.seed, "interval")
        return FixedSample(tested, predictions, units, NO_INTS, _HOLDOUT_RESAMPLES, seed)


def training_size(tally: Tally) -> int:
    return round(tally.n_train_rows / tally.n_splits)


def _wald_of_scores(summary: Summary) -> StudentT:
    _require_spread("The Wald method", summary)
    n, mean, variance = summary
    return StudentT(mean, math.sqrt(variance * (n - 1)) / n, math.inf)


def _require_spread(method: str, summary: Summary) -> None:
    if summary.n < 2:
        raise NoValidMethod(f"{method} needs 2 or more defined scores, not {summary.n}; {INSTEAD}.")
    if not math.isfinite(summary.variance):
        raise NoValidMethod(f"{method} needs finite scores; use a metric that stays finite.")
