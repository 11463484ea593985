"""The methods that read the scores of many splits, for one model or for a difference."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastresample._core._truth import Truth
from fastresample._core._types import NO_INTS, Array, Floats, Ints
from fastresample.engine._reducing import Tally
from fastresample.inference import _variances
from fastresample.inference._methods import INSTEAD, WITHOUT_DEFAULT
from fastresample.inference._variances import Series, Spread
from fastresample.metrics import brier
from fastresample.metrics._counted import is_form_of
from fastresample.metrics._metric import Metric
from fastresample.metrics._row_losses import has_row_losses
from fastresample.reducers._scores import ScoreStream, Summary
from fastresample.splitters._half_samples import N_HALVINGS
from fastresample.splitters._plan import Design
from fastresample.stats._corrected_t import StudentT, corrected_t_of_moments
from fastresample.stats._record import NoValidMethod

_FEWEST_UNITS, _FEWEST_EVENTS, _FEWEST_TIMES = 3, 6, 8


class Contrast(NamedTuple):
    """Model `a`, or `a` minus `b`, on the metric in `column`."""

    a: int
    b: int | None
    column: int

    @property
    def models(self) -> list[int]:
        return [self.a] if self.b is None else [self.a, self.b]


def count_units(truth: Truth, groups: Ints) -> int:
    """The rows or groups that have weight."""
    if not groups.size and not truth.weights.size:
        return max(truth.codes.size, len(truth.values))
    weights = truth.weights if truth.weights.size else None
    return int(np.count_nonzero(np.bincount(groups, weights) if groups.size else truth.weights))


def count_events(truth: Truth) -> float:
    """The rows outside the commonest class."""
    if not truth.is_classification:
        return math.inf
    counts = np.bincount(truth.codes[truth.weights > 0] if truth.weights.size else truth.codes)
    return int(counts.sum() - counts.max())


def count_trials(metric: Metric, n_units: float, n_events: float) -> int:
    """How many things a share counts. To the likes of F1, one event is worth two."""
    if metric._row_kernel is None:
        n_units = min(n_units, n_events / (1 + (metric.needs == "labels")))
    return max(1, int(n_units + 1e-6))


def bounds_on(metric: Metric, truth: Truth) -> tuple[float, float]:
    """With two classes, the Brier score keeps to half of its range."""
    scale = 0.5 if is_form_of(metric, brier) and truth.classes.size == 2 else 1.0
    return scale * metric.bounds[0], scale * metric.bounds[1]


def why_too_few(truth: Truth, groups: Ints) -> str | None:
    """Why these data support no interval at all."""
    if (n_units := count_units(truth, groups)) < _FEWEST_UNITS:
        units = "groups" if groups.size else "rows"
        return f"{n_units} {units} cannot tell how much {units} vary; collect more."
    if (n_events := count_events(truth)) < _FEWEST_EVENTS:
        return (
            f"Only {n_events} rows lie outside the commonest class, and so few events support no "
            "interval; collect more."
        )
    return None


@dataclass(frozen=True, eq=False)
class SplitMethods:
    tally: Tally
    design: Design
    groups: Ints

    def corrected_t(self, what: Contrast) -> StudentT:
        return corrected_t_of_moments(*self._scores("The corrected t", what), self._ratio)

    def wald(self, what: Contrast) -> StudentT:
        """From scores that are each of one row, or of one group."""
        n, mean, variance = self._scores("The Wald method", what)
        if self.groups.size:
            return StudentT(mean, math.sqrt(variance / n), n - 1)
        return StudentT(mean, math.sqrt(variance * (n - 1)) / n, math.inf)

    def adjusted_t(self, what: Contrast) -> StudentT:
        spread = self.spread(what, self._scores("The adjusted t", what))
        self._estimate(what)  # It refuses roots that are not paired.
        # Each holdout is a repeat of its own, whose variance the corrected t has already.
        return _variances.adjusted_t(spread, is_kfold=self.design.scheme == "kfold")

    def half_sampling(self, what: Contrast) -> StudentT:
        halves = self.usable_halves(what)
        if halves is None:
            raise NoValidMethod(self.why_no_halves(what))
        repeats = self._stream(what.column, is_by_split=False).of_repeats(*what)
        scores = self.summary(what) if self.tally.by_split else Summary(0, math.nan, math.nan)
        spread = self.spread(what, scores)._replace(repeats=repeats)
        return _variances.half_sampling(self._estimate(what), halves, spread)

    def hac(self, what: Contrast) -> StudentT:
        series = self.series(what)
        if series.n_times < _FEWEST_TIMES or series.terms.size < 3:
            raise NoValidMethod(
                f"{series.terms.size} tested times or windows are too few to tell how the errors "
                "depend on each other; test on more."
            )
        if not np.isfinite(series.terms).all():
            raise NoValidMethod("HAC needs finite scores; use a metric that stays finite.")
        return _variances.hac(self._estimate(what), series)

    def series(self, what: Contrast) -> Series:
        """By time for row losses, and else by window."""
        times = self.design.times
        if times is None or ("by time", what.a) not in self.tally.sums:
            raise NoValidMethod(WITHOUT_DEFAULT["time"])
        by_time = [self.tally.sums["by time", model] for model in what.models]
        sums = [own.sums[..., what.column].T for own in by_time]
        is_tested = np.all([own[0] > 0 for own in sums], axis=0)
        n_times = int(is_tested.sum())
        if self._is_paired(what) and has_row_losses(self._metric(what), self.tally.scoring.truth):
            first, *second = (self._terms_by_time(own, what) for own in sums)
            return Series((first - sum(second))[is_tested], n_times)
        scores = self._kept_scores(what)
        n_tests = self.tally.n_test_rows * scores.size / self.tally.n_splits
        n_rows = np.bincount(times)[by_time[0].first :][: is_tested.size] @ is_tested
        overlap = n_tests / max(int(n_rows), 1)
        return Series(scores / max(scores.size, 1), n_times, overlap if overlap > 1.25 else 1.0)

    def usable_halves(self, what: Contrast) -> Array | None:
        halves = self._summed("halves", what)
        if halves is None:
            return None
        halves = halves[np.isfinite(halves).all(axis=(1, 2))]
        return halves if 2 * len(halves) >= N_HALVINGS else None

    def why_no_halves(self, what: Contrast) -> str:
        if ("halves", what.a) in self.tally.sums and "why no halves" not in self.tally.sums:
            return "Half-sampling needs a score in most halves of the data, which are too small."
        unasked = "Half-sampling needs further fits; run evaluate with inference='refit'."
        return str(self.tally.sums.get("why no halves", unasked))

    def sees_strata(self, what: Contrast) -> bool:
        if ("kurtosis", what.a) not in self.tally.sums:  # Such as a result of format version 1.
            is_plain = self.design.scheme == "leave_one_out"
            return is_plain or not self.tally.scoring.truth.is_classification
        terms = self._summed("strata", what)
        return terms is None or not np.isnan(terms).any()

    @cached_property
    def n_units(self) -> int:
        return count_units(self.tally.scoring.truth, self.groups)

    @cached_property
    def n_events(self) -> float:
        return count_events(self.tally.scoring.truth)

    def n_trials(self, metric: Metric) -> int:
        """Those that were tested. A group is one trial if it has one label, as a patient does."""
        truth = self.tally.scoring.truth
        n_rows = count_units(truth, NO_INTS)
        n_units = self.n_units if self._has_labels_by_group else n_rows
        share = min(self.tally.n_test_rows / n_rows, 1)
        return count_trials(metric, share * n_units, share * self.n_events)

    @cached_property
    def _has_labels_by_group(self) -> bool:
        codes = self.tally.scoring.truth.codes
        if not (self.groups.size and codes.size):
            return False
        label_of = np.zeros(self.groups.max() + 1, codes.dtype)
        label_of[self.groups] = codes
        return np.array_equal(label_of[self.groups], codes)

    def count(self, what: Contrast) -> int:
        """The defined scores, or pairs of them."""
        stream = self.tally.by_split or self.tally.sides["test"].stream
        if what.b is None:
            return stream.summary(what.a, what.column).n
        return stream.difference(what.a, what.b, what.column).n

    def summary(self, what: Contrast) -> Summary:
        stream = self._stream(what.column)
        if what.b is None:
            return stream.summary(what.a, what.column)
        return stream.difference(what.a, what.b, what.column)

    @property
    def _ratio(self) -> float:
        return self.tally.n_test_rows / self.tally.n_train_rows

    def _metric(self, what: Contrast) -> Metric:
        return list(self.tally.scoring.metrics.values())[what.column]

    def _is_paired(self, what: Contrast) -> bool:
        """Whether the models have scores on the same splits."""
        n_own = {self.count(Contrast(model, None, what.column)) for model in what.models}
        return n_own == {self.count(what)}

    def _estimate(self, what: Contrast) -> float:
        if what.b is None:
            return self.tally.estimate(what.a, what.column)
        if self.tally.roots[what.column]:
            if not self._is_paired(what):
                raise NoValidMethod(
                    "The models lack scores on different rows, so their roots cannot be paired; "
                    "compare their 'mse'."
                )
            return self._estimate(what._replace(b=None)) - self.tally.estimate(what.b, what.column)
        return self.tally.sides["test"].stream.difference(what.a, what.b, what.column).mean

    def _stream(self, column: int, is_by_split: bool = True) -> ScoreStream:
        if self.tally.roots[column]:
            return self._linearised
        test = self.tally.sides["test"].stream
        return (self.tally.by_split or test) if is_by_split else test

    @cached_property
    def _linearised(self) -> ScoreStream:
        """Scores whose plain mean is the root of the mean square of those of single rows."""
        test = self.tally.sides["test"].stream
        if test.kept is None:
            raise NoValidMethod("A root of single rows needs their scores; run with keep='scores'.")
        cells = np.ndindex(shape := (test.n_models, test.n_metrics))
        roots = np.reshape([self.tally.estimate(*cell) for cell in cells], shape)
        stream = ScoreStream.empty(*shape, test.repeats.splits_per_repeat, keep=True)
        with np.errstate(all="ignore"):
            stream.update(roots / 2 + test.all_kept() ** 2 / (2 * np.where(roots, roots, 1)))
        return stream

    def spread(self, what: Contrast, scores: Summary, is_by_split: bool = True) -> Spread:
        terms, metric = self._summed("strata", what), self._metric(what)
        between = 0.0 if terms is None else float(np.nansum(terms**2))
        repeats = self._stream(what.column, is_by_split).of_repeats(*what)
        spread = Spread(scores, self._ratio, repeats, between, self.n_units)
        if what.b is None:
            kurtosis = self._summed("kurtosis", what)
            return spread if kurtosis is None else spread._replace(kurtosis=float(kurtosis))
        width = metric.bounds[1] - metric.bounds[0]
        is_counted = metric.needs == "labels" and math.isfinite(width) and what.a != what.b
        resolution = 1 / self.n_trials(metric) if is_counted else 0.0
        is_smooth = metric.needs != "labels" and metric._row_kernel is not None
        has_steps = self.tally.scoring.truth.is_classification and not is_smooth
        return spread._replace(is_difference=True, has_steps=has_steps, resolution=resolution)

    def _scores(self, method: str, what: Contrast) -> Summary:
        summary = self.summary(what)
        if summary.n < 2:
            raise NoValidMethod(
                f"{method} needs 2 or more defined scores, not {summary.n}; {INSTEAD}."
            )
        if not math.isfinite(summary.variance):
            raise NoValidMethod(f"{method} needs finite scores; use a metric that stays finite.")
        return summary

    def _summed(self, kind: str, what: Contrast) -> Array | None:
        """From the tally's sums of this kind, whose last axis is the metrics'."""
        first, second = (self.tally.sums.get((kind, model)) for model in (what.a, what.b))
        if first is None or (what.b is not None and second is None):
            return None
        with np.errstate(invalid="ignore"):
            return np.asarray((first if second is None else first - second)[..., what.column])

    def _terms_by_time(self, sums: Array, what: Contrast) -> Floats:
        weights, losses = sums / sums[0].sum()
        with np.errstate(invalid="ignore"):
            slope = self._metric(what)._slope(losses.sum())
            return np.asarray((losses - weights * losses.sum()) * slope)

    def _kept_scores(self, what: Contrast) -> Floats:
        stream = self.tally.sides["test"].stream
        if stream.kept is None or self.tally.scoring.is_pooled:
            raise NoValidMethod(
                "Without row losses, or after failed fits, HAC needs each split's score; run "
                "with keep='scores' and pooled=False."
            )
        scores = stream.series(what.a, what.column)
        with np.errstate(invalid="ignore"):
            scores = scores if what.b is None else scores - stream.series(what.b, what.column)
        return scores[~np.isnan(scores)]
