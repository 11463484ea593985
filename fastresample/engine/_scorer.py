"""Score predictions: by split or pooled by repeat, with faults kept apart."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastresample._core._checks import check_flag, listing
from fastresample._core._predictions import Predictions, take
from fastresample._core._rows import RowSets
from fastresample._core._stored import stored
from fastresample._core._truth import Truth, regression_truth, weights_of
from fastresample._core._types import NO_FLOATS, Array, Bools, Floats, Ints
from fastresample._core._warnings import warn
from fastresample.engine._batch import Batch, Scores
from fastresample.engine._outcome import ModelFault, Outcome
from fastresample.engine._split_shares import split_shares
from fastresample.errors import ResamplingWarning
from fastresample.fitters._protocol import Fault, Fitted
from fastresample.metrics._curves import GRID, curves_on_grid
from fastresample.metrics._metric import Metric
from fastresample.metrics._row_losses import has_row_losses
from fastresample.metrics._scorers import ModelScorer
from fastresample.metrics._timings import Timing, timed_columns
from fastresample.reducers._by_time import SumsByTime
from fastresample.reducers._confusion import ConfusionSum
from fastresample.reducers._moments import Moments
from fastresample.splitters._plan import Design

_RANDOM_SCHEMES = ("kfold", "subsampling", "custom")


@stored("scoring")
@dataclass(frozen=True)
class Scoring:
    metrics: Mapping[str, Metric]
    truth: Truth
    is_pooled: bool = False
    splits_per_repeat: int | None = 1
    raise_errors: bool = False
    design: Design | None = None
    is_brief: bool = False
    """Without the curves, confusion matrices and shares, which no search reads."""

    @property
    def gives_shares(self) -> bool:
        """See `split_shares`. Leave-one-out needs none, since its interval comes from the rows."""
        if self.is_brief or not self.is_pooled or self.splits_per_repeat == 1:
            return False
        return self.design is not None and self.design.scheme != "leave_one_out"

    @property
    def advice(self) -> str:
        """What to try when scores are undefined. It keeps to the question that the splits ask."""
        design = self.design
        if self.is_pooled:
            return "Another metric may avoid that."
        if self.truth.is_passed_through:
            return "Larger test sets, or ones that are stratified by an array, may avoid that."
        if design is not None and design.held_out_groups is not None:
            return (
                "A metric that every group can have, such as a mean of row losses, may avoid that; "
                "pooled=True scores the rows of all groups together."
            )
        if design is not None and design.scheme == "leave_one_out":
            return "pooled=True scores all rows together."
        if self.truth.is_classification and (design is None or design.scheme != "time"):
            return "Larger or stratified test sets, or pooled=True, may avoid that."
        return "Larger test sets, or pooled=True, may avoid that."

    def can_score(self, batch: Batch) -> bool:
        """Pooling must wait for whole repeats."""
        length = self.splits_per_repeat
        if not self.is_pooled:
            return True
        return length is not None and batch.first % length == 0 and len(batch) % length == 0

    def score(self, batch: Batch, into: Outcome) -> Outcome:
        sets, failed, train, step = batch.test, batch.failed, batch.train_scores, 1
        if self.is_pooled:
            step = self.splits_per_repeat or len(batch)
            sets = sets.pooled(step)
            failed = np.logical_or.reduce(failed.reshape(len(sets), step, -1), axis=1)
            train = None if train is None else train.averaged(step)
        numbers = range(batch.first, batch.first + len(batch), step)
        test, faults = self.score_sets(sets, batch.predictions, failed, numbers)
        if batch.times is not None and (columns := timed_columns(self.metrics)):
            means = batch.times.averaged(step).values[..., columns]
            test.values[..., columns] = np.where(failed[..., None], np.nan, means)
        into.scores["test"], into.faults = test, into.faults + faults
        if train is not None:
            into.scores["train"] = train
        if self.gives_shares:
            shares = split_shares(list(self.metrics.values()), self.truth, batch, test.values)
            into.scores["shares"] = Scores(shares, np.zeros(shares.shape, bool))
        if self.is_brief:
            return into
        if (n_wanted := self.n_first_splits - batch.first) > 0:
            into.parts["first splits"] = [batch.head(n_wanted)]
        for model, own in enumerate(batch.predictions):
            into.parts |= self._sums(batch, model, *_succeeded(sets, own, failed[:, model])[:2])
            if self.design is not None and self.design.times is not None:
                # The scores of the fitted model are filled in afterwards.
                is_later = [isinstance(each, ModelScorer) for each in self.metrics.values()]
                is_scored = ~np.isnan(test.values[:, model]) | (~failed[:, [model]] & is_later)
                is_sound = np.repeat(is_scored, step, axis=0)
                into.parts["by time", model] = self._by_time(
                    self.design.times, batch.test, own, is_sound
                )
        return into

    @property
    def n_first_splits(self) -> int:
        """Those whose predictions inference reads: a repeat of k-fold, or a few holdouts."""
        design = self.design
        if design is None or design.scheme not in _RANDOM_SCHEMES or design.times is not None:
            return 0
        return (self.splits_per_repeat or 1) if design.scheme == "kfold" else 10

    def _by_time(
        self, times: Ints, sets: RowSets, predicted: Predictions, is_sound: Array
    ) -> SumsByTime:
        """Times × (the weight in the estimate, the weighted row loss) × metrics.

        `is_sound` is splits × metrics. A metric without row losses has only the weights.
        """
        numbers = sets.set_numbers()
        weights = weights_of(self.truth.weights, sets.rows)
        if not self.is_pooled:  # Then each split counts alike.
            weights = weights / np.bincount(numbers, weights)[numbers].clip(1e-300)
        tested = times[sets.rows]
        first = int(tested.min())
        sums = np.zeros((tested.max() + 1 - first, 2, len(self.metrics)))
        for column, metric in enumerate(self.metrics.values()):
            counts = is_sound[numbers, column] & (weights > 0)
            when, own = tested[counts] - first, weights[counts]
            sums[:, 0, column] = np.bincount(when, own, len(sums))
            if has_row_losses(metric, self.truth):
                losses = row_losses(metric, self.truth, sets, predicted, is_sound[:, column])
                sums[:, 1, column] = np.bincount(when, own * losses[counts], len(sums))
        return SumsByTime(first, sums)

    def score_query(
        self, sets: RowSets, fits: Sequence[Fitted], query: int, first: int, log: Outcome
    ) -> Scores:
        """Faults of metrics go to `log`. `first` is the number of the block's first split."""
        failed = np.array([fit.failed for fit in fits]).T
        predictions = [fit.predictions[query] for fit in fits]
        scores, faults = self.score_sets(sets, predictions, failed, range(first, first + len(sets)))
        log.faults += faults
        scores.add_scorers(self.metrics, fits, query, first)
        return scores

    def score_sets(
        self, sets: RowSets, predictions: Sequence[Predictions], failed: Array, numbers: range
    ) -> tuple[Scores, list[ModelFault]]:
        """Score each model on each set, except where `failed` (sets × models) is set.

        `numbers` are the sets' splits, for faults. The columns of a `ModelScorer` stay NaN.
        """
        scores = Scores.blank(len(sets), len(predictions), len(self.metrics))
        faults: list[ModelFault] = []
        for model, own in enumerate(predictions):
            sound_sets, sound, places = _succeeded(sets, own, failed[:, model])
            if len(sound_sets) < len(sets):
                scores.is_error[failed[:, model], model] = True
            for column, (name, metric) in enumerate(self.metrics.items()):
                if len(sound_sets) and not isinstance(metric, ModelScorer):
                    values, errors = self._apply(metric, sound_sets, sound)
                    scores.values[places, model, column] = values
                    for position, error in errors.items():
                        place = position if isinstance(places, slice) else places[position]
                        scores.is_error[place, model, column] = True
                        faults.append((model, Fault.of(numbers[place], name, error)))
        return scores, faults

    def _apply(
        self, metric: Metric, sets: RowSets, predicted: Predictions
    ) -> tuple[Floats, dict[int, Exception]]:
        if metric._is_compiled or self.raise_errors:
            return metric._score(self.truth, sets, predicted), {}
        if metric.is_row_mean:  # One call serves all sets, unless it raises.
            try:
                return metric._score(self.truth, sets, predicted), {}
            except Exception:
                pass
        values, errors = np.full(len(sets), np.nan), {}
        for number, span in enumerate(sets.spans()):
            try:
                one = sets.part(number, number + 1)
                values[number] = metric._score(self.truth, one, take(predicted, span))[0]
            except Exception as error:
                errors[number] = error
        return values, errors

    def _sums(
        self, batch: Batch, model: int, sets: RowSets, predicted: Predictions
    ) -> dict[tuple[str, int], Any]:
        """What is not a single number. `sets` and `predicted` are those that were scored."""
        sums: dict[tuple[str, int], Any] = {}
        if "labels" in predicted:
            splits, own, _ = _succeeded(
                batch.test, batch.predictions[model], batch.failed[:, model]
            )
            sums["confusion", model] = confusion = ConfusionSum.empty(self.truth)
            confusion.update(self.truth, splits.rows, own["labels"])
        for kind in {metric._curve for metric in self.metrics.values()}:
            if kind is not None:
                sums[kind, model] = curves = Moments.empty(GRID.size)
                curves.update(curves_on_grid(kind, self.truth, sets, predicted))
        return sums


NO_SCORING = Scoring({}, regression_truth(NO_FLOATS))


def row_losses(
    metric: Metric, truth: Truth, sets: RowSets, predicted: Predictions, is_sound: Bools
) -> Floats:
    """By entry; NaN in the sets that are not sound, which the metric never sees."""
    if is_sound.all():
        return metric._row_losses(truth, sets, predicted)
    losses = np.full(sets.rows.size, np.nan)
    sound, entries = sets.select(np.flatnonzero(is_sound))
    if entries.size:
        losses[entries] = metric._row_losses(truth, sound, take(predicted, entries))
    return losses


def make_scoring(
    metrics: Mapping[str, Metric],
    truth: Truth,
    design: Design,
    pooled: Any,
    raise_errors: bool,
    is_brief: bool = False,
) -> Scoring:
    """Check the metrics against the target and the splits."""
    is_leave_one_out = design.scheme == "leave_one_out"
    is_pooled = is_leave_one_out if pooled is None else check_flag("pooled", pooled)
    for name, metric in metrics.items():
        metric._check(truth)
        if is_pooled and isinstance(metric, ModelScorer) and not isinstance(metric, Timing):
            other = ", or wrap a function of the predictions in make_metric"
            raise ValueError(
                f"scoring={name!r} scores a fitted model, so it cannot be pooled over splits; "
                f"pass pooled=False{'' if truth.is_passed_through else other}."
            )
    ranking = [name for name, metric in metrics.items() if metric.needs == "scores"]
    if is_pooled and design.held_out_groups is not None and ranking:
        warn(
            f"Pooling {listing(ranking)} over leave-one-group-out ranks rows that different models "
            "scored, and can be biased low: leaving a group out shifts its model against that "
            "group's classes. pooled=False scores each group on its own.",
            ResamplingWarning,
        )
    elif is_pooled and is_leave_one_out and ranking:
        warn(
            f"Pooling {listing(ranking)} over leave-one-out is biased low: leaving a row out "
            "shifts its model against that row's class. Use stratified KFold instead.",
            ResamplingWarning,
        )
    return Scoring(
        metrics, truth, is_pooled, design.splits_per_repeat, raise_errors, design, is_brief
    )


def _succeeded(
    sets: RowSets, predicted: Predictions, failed: Array
) -> tuple[RowSets, Predictions, Array | slice]:
    """The sets that did not fail, their predictions, and their positions."""
    if not failed.any():
        return sets, predicted, slice(None)
    places = np.flatnonzero(~failed)
    sound, entries = sets.select(places)
    return sound, take(predicted, entries), places
