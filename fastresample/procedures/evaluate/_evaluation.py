"""The result of `evaluate`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from fastresample._core._checks import check_choice, check_flag
from fastresample._core._frames import Backend, make_frame
from fastresample._core._stored import stored
from fastresample._core._table import Table
from fastresample._core._types import Array, Floats, Ints
from fastresample.engine._reducing import Side, Tally
from fastresample.fitters._model import Engine, Model
from fastresample.inference._first_splits import digest_first_splits
from fastresample.inference._methods import default_method
from fastresample.inference._of_splits import Contrast
from fastresample.inference._pairwise import PairwiseComparisons, compare_all_pairs
from fastresample.inference._records import Comparison, HeldOutPredictions, Interval
from fastresample.inference._resampled import ResampledInference
from fastresample.inference._subgroups import SubgroupInference
from fastresample.metrics._curves import (
    PrecisionRecallCurve,
    RocCurve,
)
from fastresample.procedures._reporting import Resampled, position_of
from fastresample.procedures.evaluate import _kept, _report, _subgroups
from fastresample.procedures.evaluate._rescoring import rescored
from fastresample.scheduling._scheduler import StopReason
from fastresample.splitters._plan import Design
from fastresample.storage._saving import Tabular


@stored("evaluation")
@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Resampled, Tabular):
    """Estimates, intervals and comparisons from one run of `evaluate`. Print it for a table.

    ``metric`` and the keyword ``model`` may be left out when there is only one.
    ``on="train"`` needs ``train_scores=True``.
    """

    _tally: Tally
    _design: Design
    _engines: Sequence[Engine]
    _seed: int
    _default_method: str | None
    _groups: Ints
    """By row, or empty."""
    _stop_reason: StopReason

    @classmethod
    def _of(
        cls,
        tally: Tally,
        design: Design,
        models: Sequence[Model],
        seed: int,
        groups: Ints,
        stop_reason: StopReason = "completed",
        is_of_version_1: bool = False,
    ) -> Evaluation:
        if is_of_version_1:  # Only the splits since then have these.
            for key in ["first splits", *(("by time", at) for at in range(len(models)))]:
                tally.sums.pop(key, None)
        digest_first_splits(tally, groups)
        method = default_method(design, tally, groups.size > 0, is_of_version_1)
        return cls(
            tally, design, [each.engine for each in models], seed, method, groups, stop_reason
        )

    @property
    def n_repeats(self) -> int:
        """The number of repeats that were run."""
        return self.n_splits // (self._design.splits_per_repeat or self.n_splits)

    @property
    def stop_reason(self) -> StopReason:
        """``"completed"``, ``"mc_tolerance"`` or ``"max_time"``."""
        return self._stop_reason

    @property
    def classes(self) -> Array | None:
        """The sorted class labels; None unless y has one label per row."""
        truth = self._tally.scoring.truth
        return truth.classes.copy() if truth.is_classification else None

    def estimate(
        self, metric: str | None = None, *, model: str | None = None, on: str = "test"
    ) -> float:
        """The mean of the defined scores; for RMSE on single rows, their root mean square."""
        self._side(on)
        return self._tally.estimate(*self._cell(model, metric), on)

    def std(
        self, metric: str | None = None, *, model: str | None = None, on: str = "test"
    ) -> float:
        """The standard deviation of the scores. It is not a confidence interval."""
        return math.sqrt(self._side(on).stream.summary(*self._cell(model, metric)).variance)

    def mc_error(
        self, metric: str | None = None, *, model: str | None = None, on: str = "test"
    ) -> float:
        """How much the estimate would vary with other random splits of the same data.

        The standard error of the mean of the repeats' means; NaN for a single repeat.
        It shrinks with more repeats, and is not a confidence interval.
        """
        return self._side(on).stream.mc_error(*self._cell(model, metric))

    def n_undefined(
        self, metric: str | None = None, *, model: str | None = None, on: str = "test"
    ) -> int:
        """How many scores are NaN although nothing failed, such as AUC on one class."""
        return self._side(on).n_undefined(*self._cell(model, metric))

    def scores(
        self, metric: str | None = None, *, model: str | None = None, on: str = "test"
    ) -> Floats:
        """One score per split, or per repeat if pooled; NaN where undefined or failed.

        Groups that are left out one by one come in the sorted order of their labels.
        """
        return _kept.stream_of(self._side(on)).series(*self._cell(model, metric))

    def interval(
        self,
        metric: str | None = None,
        *,
        model: str | None = None,
        method: str = "auto",
        confidence_level: float = 0.95,
    ) -> Interval:
        """A confidence interval for the model's performance on unseen data.

        Where no method is valid, the error says what to run instead.

        Parameters
        ----------
        metric, model : str, optional
        method : str
            ``"auto"`` is the best that the run has: ``"half_sampling"`` after its further fits,
            else ``"adjusted_t"``; ``"hac"`` for splits in time order; ``"wald"`` for rows left
            out one by one. ``"corrected_t"`` is the textbook's, and so is ``"wald"`` on k-fold
            with ``keep="predictions"``. For a single holdout, ``"bca"``, ``"percentile"``,
            ``"basic"``, ``"delong"``, ``"wilson"`` or ``"wald"``; ``"auto"`` is BCa, or past
            10,000 test rows Wald or DeLong where they apply.
        confidence_level : float
        """
        position, column = self._cell(model, metric)
        found = self._inference.interval(position, column, method, confidence_level)
        _report.warn_of(self._inference.cautions(found, Contrast(position, None, column)))
        return found

    def compare(
        self,
        a: str,
        b: str,
        *,
        metric: str | None = None,
        method: str = "auto",
        confidence_level: float = 0.95,
    ) -> Comparison:
        """Test model `a` minus model `b`, over the splits that are defined for both.

        Parameters
        ----------
        a, b : str
        metric : str, optional
        method : str
            For several splits, those of `interval`, and ``"5x2cv_t"`` or
            ``"5x2cv_f"`` after ``cv=KFold(2, n_repeats=5)``. For a single holdout,
            ``"bootstrap"`` (auto), ``"delong"``, ``"mcnemar"`` or ``"wald"``.
        confidence_level : float
        """
        what = Contrast(self._model(a), self._model(b), self._cell(a, metric)[1])
        found = self._inference.compare(
            self._model(a), self._model(b), what.column, method, confidence_level
        )
        _report.warn_of(self._inference.cautions(found, what))
        return found

    def pairwise(
        self, metric: str | None = None, *, method: str = "auto", confidence_level: float = 0.95
    ) -> PairwiseComparisons:
        """`compare` for every pair of models, with Holm's correction of the p-values."""
        return compare_all_pairs(self.compare, self._tally.names, metric, method, confidence_level)

    def confusion_matrix(self, *, model: str | None = None) -> Array:
        """Counts, or weights, summed over splits: true classes in rows, ordered as `classes`."""
        self._tally.scoring.truth.check_is_read("confusion matrices")
        confusion = self._tally.sums.get(("confusion", self._model(model)))
        if confusion is None:
            raise ValueError(
                "No labels were predicted; add a metric such as 'accuracy' to scoring."
            )
        matrix: Array = confusion.value()
        return matrix

    def roc_curve(self, *, model: str | None = None) -> RocCurve:
        """The mean true-positive rate at 101 false-positive rates, with its spread.

        A single holdout, or leave-one-out, gives its exact curve.
        """
        curve: RocCurve = _kept.curve(self._tally, self._design, "roc", self._model(model))
        return curve

    def pr_curve(self, *, model: str | None = None) -> PrecisionRecallCurve:
        """The mean precision at 101 recalls, with its spread.

        A single holdout, or leave-one-out, gives its exact curve.
        """
        curve: PrecisionRecallCurve = _kept.curve(
            self._tally, self._design, "pr", self._model(model)
        )
        return curve

    def predictions(self, *, model: str | None = None) -> HeldOutPredictions:
        """The held-out predictions, by split and row. Needs ``keep="predictions"``."""
        found = _kept.held_out(self._tally, self._model(model))
        subgroup = self._tally.sums.get("subgroup")
        return found if subgroup is None else replace(found, row=subgroup["rows"][found.row])

    def models(self, *, model: str | None = None) -> list[Any]:
        """The fitted estimator of each split, or None where it failed. Needs ``keep="models"``."""
        fitted = self._tally.models.get(self._model(model))
        if not fitted:
            raise _kept.not_kept("The fitted models", "models")
        return list(fitted)

    def rescore(self, scoring: Any, *, pooled: bool | None = None) -> Evaluation:
        """A new evaluation of the kept predictions, without refitting or train scores."""
        if "subgroup" in self._tally.sums:
            if pooled is not None and not check_flag("pooled", pooled):
                raise ValueError("A subgroup is scored pooled; leave pooled out.")
            subgroup = _subgroups.scored(self, scoring)
            _report.warn_of_gaps(subgroup._tally, subgroup._tally.failures.n_failed_metrics > 0)
            return subgroup
        tally = rescored(self._tally, _kept.batch_of(self._tally), self._design, scoring, pooled)
        _report.warn_of_gaps(tally, of_failures=tally.failures.n_failed_metrics > 0)
        digest_first_splits(tally, self._groups)
        if self._default_method == "half_sampling":
            tally.sums["why no halves"] = "Half-sampling needs the metric to be passed to evaluate."
        return replace(self, _tally=tally)

    def subgroups(self, labels: Any) -> dict[Any, Evaluation]:
        """By label, the evaluation of its rows, without refitting. Needs ``keep="predictions"``.

        A subgroup's held-out predictions are pooled over each repeat. Where it is too small for
        a metric, that score is NaN, and one warning names all such.

        Parameters
        ----------
        labels : array-like
            One per row of the data, taken by position: a site, a sex, an age band. Rows whose
            label is missing are left out, with a warning.
        """
        return _subgroups.subgroups_of(self, labels)

    def summary(self, backend: Backend = None) -> Any:
        """A pandas or polars frame with a row per model and metric."""
        return make_frame(_report.summary_columns(self._inference, self.engines), backend)

    def to_frame(self, backend: Backend = None) -> Any:
        """A long frame of model, metric, on, repeat, split (unless pooled) and score.

        Where each score is that of one group left out, ``group`` has its label.
        """
        return make_frame(_kept.score_columns(self._tally, self._design), backend)

    def _table(self) -> Table:
        table, planned = _report.table(self._inference, self.engines), self._design.n_splits
        if self._stop_reason == "completed":
            return table
        ceiling = f" of {planned * self.n_repeats // self.n_splits:,}" if planned else ""
        note = f"Stopped by {self._stop_reason} after {self.n_repeats:,}{ceiling} repeats."
        return replace(table, notes=[note, *table.notes])

    @cached_property
    def _inference(self) -> ResampledInference:
        kind = SubgroupInference if "subgroup" in self._tally.sums else ResampledInference
        return kind(self._tally, self._design, self._groups, self._seed, self._default_method)

    def _cell(self, model: str | None, metric: Any) -> tuple[int, int]:
        return self._model(model), position_of("metric", metric, self._tally.scoring.metrics)

    def _side(self, on: str) -> Side:
        check_choice("on", on, ("test", "train"))
        if on not in self._tally.sides:
            raise ValueError("on='train' has no scores; run with train_scores=True.")
        return self._tally.sides[on]
