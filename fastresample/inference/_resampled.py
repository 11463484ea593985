"""Intervals and tests from the scores and predictions of an evaluation."""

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
from fastresample.inference._cautions import cautions
from fastresample.inference._fixed import FixedInference
from fastresample.inference._methods import INSTEAD, Setting, Use
from fastresample.inference._of_splits import Contrast, SplitMethods, bounds_on, why_too_few
from fastresample.inference._records import Comparison, Interval, as_comparison, as_interval
from fastresample.inference._replicates import FixedSample, Replicates, resample_scores
from fastresample.inference._row_losses import HeldOutLosses
from fastresample.inference._variances import linked_limits, of_left_out
from fastresample.metrics._metric import Metric
from fastresample.metrics._row_losses import has_row_losses
from fastresample.metrics._scorers import ModelScorer
from fastresample.metrics._timings import Timing
from fastresample.reducers._scores import ScoreStream
from fastresample.splitters._plan import Design
from fastresample.stats._corrected_t import StudentT
from fastresample.stats._record import NoValidMethod

_FIVE_BY_TWO = {"5x2cv_t": stats.five_by_two_t, "5x2cv_f": stats.five_by_two_f}
_SETTINGS: tuple[Setting, ...] = (
    "kfold",
    "subsampling",
    "leave_one_out",
    "time",
    "custom",
    "fixed",
)
_NO_ROW_LOSSES = "The Wald method needs the row losses; run with keep='predictions'."
_MORE = "run cv=KFold(10, n_repeats=10) instead"
_LINKED = ("adjusted_t", "half_sampling", "hac")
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
        trained, what = (
            f"trained on {training_size(self.tally):,} rows",
            Contrast(model, None, column),
        )
        target = f"the expected {name} of a model {trained}"
        if method == "wald":
            target = f"the mean {name} on new data of the fitted models, {trained}"
        elif method == "hac":
            target = f"the mean {name} of such forecasts, if the series stays as it was"
        if method == "wald" and not self._has_unit_scores:
            losses, (predicted,) = self._losses(metric, [model])
            return as_interval(losses.interval(predicted, level), metric, level, target)
        t, _ = self._student_t(method, what)
        found = t.inference(method, level)
        if method in _LINKED:
            bounds = bounds_on(metric, self.tally.scoring.truth)
            low, high = linked_limits(t, bounds, level, self.splits.n_trials(metric))
            found = replace(found, low=low, high=high)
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
        if method in _FIVE_BY_TWO:
            if (n := self._stream.difference(a, b, column).n) < 10:
                raise NoValidMethod(f"method={method!r} needs all 10 scores, not {n}; {INSTEAD}.")
            gaps = self._stream.series(a, column) - self._stream.series(b, column)
            found, df = _FIVE_BY_TWO[method](gaps, confidence_level=level), 5.0
        else:
            t, n = self._student_t(method, Contrast(a, b, column))
            found, df = t.inference(method, level), t.df
        names = name, self.tally.names[a], self.tally.names[b]
        return as_comparison(found, n, names, metric, level, df)

    def cautions(self, found: Interval | Comparison, what: Contrast) -> list[str]:
        return list(cautions(self.splits, found, what, *self._metric(what.column)))

    def is_slow(self, column: int) -> bool:
        """Whether the automatic interval needs a bootstrap that printing should not wait for."""
        if not self._is_holdout or self._why_not_fixed(column) or column in self._replicates:
            return False
        if self.default == "closed_form":
            return self._fixed(column).resolved("auto", "interval") == "bca"
        metric = self._metric(column)[1]
        return not (metric._is_compiled or metric.is_row_mean)

    def _student_t(self, method: str, what: Contrast) -> tuple[StudentT, int]:
        """With the number of scores, rows or groups behind it."""
        if method == "adjusted_t" and self._setting == "leave_one_out":
            t, n = self._student_t("wald", what)
            return of_left_out(t, n), n
        if method == "wald" and not self._has_unit_scores:
            losses, predicted = self._losses(self._metric(what.column)[1], what.models)
            t = losses.score(*predicted) if what.b is None else losses.difference(*predicted)
            return t, losses.n_units
        return getattr(self.splits, method)(what), self.splits.count(what)

    @property
    def _stream(self) -> ScoreStream:
        return self.tally.sides["test"].stream

    @cached_property
    def splits(self) -> SplitMethods:
        return SplitMethods(self.tally, self.design, self.groups)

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
            method, what = self.default, Contrast(models[0], (*models, None)[1], column)
            if method == "half_sampling" and self.splits.usable_halves(what) is None:
                method = "adjusted_t"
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
        is_timed = method == "hac" and self.design.times is not None and not self._is_holdout
        where = "time" if is_timed else self._setting, self.design.description
        if method != "auto" and (reason := _methods.why_not_for_setting(method, *where)):
            return reason
        if self._is_holdout:
            return self._why_not_fixed(column)
        if isinstance(metric, Timing) and method == "half_sampling":
            return f"{name} on half the rows tells nothing of that on all; use method='auto'."
        if isinstance(metric, Timing) and tally.scoring.is_pooled:
            return f"Inference on {name} needs k-fold or repeated holdouts, with pooled=False."
        if method == "adjusted_t" and self._setting == "leave_one_out":
            if not has_row_losses(metric, tally.scoring.truth):
                return (
                    f"Leave-one-out needs a loss for each row, but {name} is no mean of row "
                    f"losses; {INSTEAD}."
                )
            return self._why_too_few(method) or self._why_not("wald", column)
        if reason := _methods.why_not_for_metric(method, name, metric, tally.scoring.truth):
            return f"{reason}; {INSTEAD}."
        if method in _FIVE_BY_TWO:
            return self._why_not_five_by_two(method)
        if method == "hac":
            return self._why_too_few(method) if is_timed else _methods.WITHOUT_DEFAULT["time"]
        if method != "corrected_t" and (reason := self._why_too_few(method)):
            return reason
        if method == "half_sampling":
            return None
        if method == "wald":
            has_losses = tally.batches or self._has_unit_scores
            return None if has_losses else _NO_ROW_LOSSES
        is_pooled = tally.scoring.is_pooled and self.design.splits_per_repeat != 1
        if is_pooled and not (has_row_losses(metric, tally.scoring.truth) and tally.by_split):
            return (
                f"method={method!r} needs a score per split; run with pooled=False, or with "
                "inference='refit'."
            )
        return None

    def _why_too_few(self, method: str) -> str | None:
        """The Wald method on rows is the textbook's, whatever the data."""
        is_judged = method != "wald" or self.groups.size
        return why_too_few(self.tally.scoring.truth, self.groups) if is_judged else None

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
        if isinstance(metric, Timing) or self.tally.scoring.truth.is_passed_through:
            return f"One split gives a single {name}, and no predictions to resample; {_MORE}."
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
