"""Which interval or test fits which design, and their results."""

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
from fastresample.engine._advice import for_undefined
from fastresample.engine._batch import Batch
from fastresample.engine._reducing import Tally
from fastresample.inference._fixed import COMPARE_METHODS, INTERVAL_METHODS, FixedInference
from fastresample.inference._labelling import as_comparison, as_interval
from fastresample.inference._records import Comparison, Interval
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
_INSTEAD = "run cv=KFold(10, n_repeats=10), or error_interval, instead"
_HOLDOUT_RESAMPLES = 2000
_LARGE_HOLDOUT = 10_000
"""Test rows past which a bootstrap is slow, and agrees with the normal methods anyway."""


@dataclass(frozen=True, eq=False)
class Run:
    """What inference reads of an evaluation. Models and metrics go by position."""

    tally: Tally
    design: Design
    groups: Ints
    seed: int
    _replicates: dict[int, Replicates] = field(default_factory=dict)
    """Of a single holdout, by metric, drawn when first needed."""

    def interval(self, model: int, column: int, method: str, confidence_level: float) -> Interval:
        level = check_confidence_level(confidence_level)
        check_choice("method", method, ("auto", "corrected_t", *INTERVAL_METHODS))
        name, metric = self._metric(column)
        method = self._resolved(method, column, [model], "bca")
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
        check_choice("method", method, ("auto", "corrected_t", *_FIVE_BY_TWO, *COMPARE_METHODS))
        name, metric = self._metric(column)
        method = self._resolved(method, column, [a, b], "bootstrap")
        if self._is_holdout:
            scored = self._scored(column)
            return self._fixed(column).compare(scored.index(a), scored.index(b), method, level)
        summary = self._stream_for(method).difference(a, b, column)
        n, df = summary.n, math.inf
        if method == "corrected_t":
            found, df = self._corrected_t(summary).inference(method, level), n - 1
        elif method in _FIVE_BY_TWO:
            if n < 10:
                raise NoValidMethod(f"method={method!r} needs all 10 scores, not {n}; {_INSTEAD}.")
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
        if self.tally.n_test_rows > _LARGE_HOLDOUT:
            return self._fixed(column).closed_form() is None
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
        return self.tally.n_splits == 1 and self.design.scheme in ("subsampling", "custom")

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

    def _resolved(self, method: str, column: int, models: Sequence[int], bootstrap: str) -> str:
        """The method to use, unless it does not fit."""
        if reason := self._why_not(method, column):
            raise NoValidMethod(reason)
        for model in models:
            if self._stream.summary(model, column).n == 0:
                is_undefined = self.tally.sides["test"].n_undefined(model, column)
                raise NoValidMethod(
                    f"{self._metric(column)[0]} of {self.tally.names[model]} has no defined score. "
                    + (for_undefined(self.tally.scoring) if is_undefined else "See the failures.")
                )
        if method != "auto":
            return method
        if not self._is_holdout:
            return "wald" if self.design.scheme == "leave_one_out" else "corrected_t"
        is_large = self.tally.n_test_rows > _LARGE_HOLDOUT
        return (self._fixed(column).closed_form() if is_large else None) or bootstrap

    def _why_not(self, method: str, column: int) -> str | None:
        scheme = self.design.scheme
        if scheme == "time":
            return "No interval is valid for splits in time order; look at scores() one by one."
        if scheme == "bootstrap":
            return (
                "The spread of out-of-bag scores gives no valid interval or test; run "
                "error_interval or cv=KFold(10, n_repeats=10) instead, or bootstrap_validate "
                "for an estimate that corrects their bias."
            )
        if method in _FIVE_BY_TWO:
            return self._why_not_five_by_two(method)
        if method == "corrected_t" and self._is_holdout:
            return f"The corrected t needs 2 or more splits; use method='auto', or {_INSTEAD}."
        if self._is_holdout:
            return self._why_not_fixed(column)
        if method == "wald" or (method == "auto" and scheme == "leave_one_out"):
            return self._why_not_wald(column)
        if method in ("auto", "corrected_t"):
            return self._why_not_corrected_t(method, column)
        return (
            f"method={method!r} is for the predictions of one fitted model, not for "
            f"{self.design.description}; use method='auto', or run cv=Holdout() instead."
        )

    def _why_not_corrected_t(self, method: str, column: int) -> str | None:
        design = self.design
        if design.scheme == "leave_one_out":
            return (
                f"The corrected t is not valid for {design.description}; "
                f"use method='wald', or {_INSTEAD}."
            )
        is_pooled = self.tally.scoring.is_pooled and design.splits_per_repeat != 1
        is_by_row = has_row_losses(self._metric(column)[1], self.tally.scoring.truth)
        if is_pooled and not (is_by_row and self.tally.by_split):
            return "The corrected t needs a score per split; run with pooled=False instead."
        if design.scheme == "custom" and method == "auto":
            return (
                "It is not known how these splits were drawn. If they are random divisions of "
                f"the rows, ask for method='corrected_t'; else {_INSTEAD}."
            )
        return None

    def _why_not_wald(self, column: int) -> str | None:
        name, metric = self._metric(column)
        if self.design.scheme not in ("kfold", "leave_one_out"):
            return (
                "The Wald method needs every row to be tested equally often, as in k-fold; "
                f"use method='corrected_t', or {_INSTEAD}."
            )
        if not has_row_losses(metric, self.tally.scoring.truth):
            return f"The Wald method needs a mean of row losses, which {name} is not; {_INSTEAD}."
        if not (self.tally.batches or self._has_unit_scores):
            return "The Wald method needs the row losses; run with keep='predictions'."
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
                f"a function of the predictions in make_metric, or {_INSTEAD}."
            )
        if not self.tally.batches:
            return "A single holdout's interval needs its predictions; run with keep='predictions'."
        if self._sample.units.size < 2 or self._sample.n_units < 2:
            return f"The test set needs 2 or more rows or groups; enlarge it, or {_INSTEAD}."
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
        return FixedInference(sample, *self._metric(column), 0, drawn)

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
        raise NoValidMethod(
            f"{method} needs 2 or more defined scores, not {summary.n}; {_INSTEAD}."
        )
    if not math.isfinite(summary.variance):
        raise NoValidMethod(f"{method} needs finite scores; use a metric that stays finite.")
