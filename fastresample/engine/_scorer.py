"""Score predictions: by split or pooled by repeat, with faults kept apart."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastresample._core._checks import check_flag, listing
from fastresample._core._predictions import Predictions, take
from fastresample._core._rows import RowSets
from fastresample._core._truth import Truth
from fastresample._core._types import Array, Floats
from fastresample._core._warnings import warn
from fastresample.engine._batch import Batch, Scores
from fastresample.engine._split_shares import split_shares
from fastresample.errors import ResamplingWarning
from fastresample.fitters._protocol import Fault
from fastresample.metrics._curves import GRID, CurveKind, curves_on_grid
from fastresample.metrics._metric import Metric
from fastresample.metrics._scorers import ModelScorer
from fastresample.reducers._confusion import ConfusionSum
from fastresample.reducers._moments import Moments
from fastresample.splitters._plan import Design

ModelFault = tuple[int, Fault]
"""With the position of its model."""


@dataclass
class Extras:
    """One model's summaries that are not single numbers."""

    confusion: ConfusionSum | None
    curves: dict[CurveKind, Moments]

    def merge(self, other: Extras) -> None:
        if self.confusion is not None and other.confusion is not None:
            self.confusion.merge(other.confusion)
        for kind, moments in self.curves.items():
            moments.merge(other.curves[kind])


@dataclass
class Scored:
    test: Scores
    train: Scores | None
    extras: list[Extras]
    faults: list[ModelFault] = field(default_factory=list)
    shares: Array | None = None
    """Of pooled scores, by split; see `split_shares`."""


@dataclass(frozen=True)
class Scoring:
    metrics: Mapping[str, Metric]
    truth: Truth
    is_pooled: bool = False
    splits_per_repeat: int | None = 1
    raise_errors: bool = False
    design: Design | None = None

    def can_score(self, batch: Batch) -> bool:
        """Pooling must wait for whole repeats."""
        length = self.splits_per_repeat
        if not self.is_pooled:
            return True
        return length is not None and batch.first % length == 0 and len(batch) % length == 0

    def score(self, batch: Batch) -> Scored:
        sets, failed, train, step = batch.test, batch.failed, batch.train_scores, 1
        if self.is_pooled:
            step = self.splits_per_repeat or len(batch)
            sets = sets.pooled(step)
            failed = np.logical_or.reduce(failed.reshape(len(sets), step, -1), axis=1)
            train = None if train is None else train.averaged(step)
        numbers = range(batch.first, batch.first + len(batch), step)
        scores, faults = self.score_sets(sets, batch.predictions, failed, numbers)
        extras = [
            self._extras(batch, model, *_succeeded(sets, own, failed[:, model])[:2])
            for model, own in enumerate(batch.predictions)
        ]
        return Scored(scores, train, extras, faults, self._shares(batch, scores))

    def _shares(self, batch: Batch, scores: Scores) -> Array | None:
        """Leave-one-out needs none, since its interval comes from the rows."""
        if not self.is_pooled or self.splits_per_repeat == 1:
            return None
        if self.design is None or self.design.scheme == "leave_one_out":
            return None
        return split_shares(list(self.metrics.values()), self.truth, batch, scores.values)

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

    def _extras(self, batch: Batch, model: int, sets: RowSets, predicted: Predictions) -> Extras:
        """`sets` and `predicted` are those that were scored."""
        extras = Extras(None, {})
        if "labels" in predicted:
            splits, own, _ = _succeeded(
                batch.test, batch.predictions[model], batch.failed[:, model]
            )
            extras.confusion = ConfusionSum.empty(self.truth)
            extras.confusion.update(self.truth, splits.rows, own["labels"])
        for kind in {metric._curve for metric in self.metrics.values()}:
            if kind is not None:
                extras.curves[kind] = Moments.empty(GRID.size)
                extras.curves[kind].update(curves_on_grid(kind, self.truth, sets, predicted))
        return extras


def make_scoring(
    metrics: Mapping[str, Metric], truth: Truth, design: Design, pooled: Any, raise_errors: bool
) -> Scoring:
    """Check the metrics against the target and the splits."""
    is_leave_one_out = design.scheme == "leave_one_out"
    is_pooled = is_leave_one_out if pooled is None else check_flag("pooled", pooled)
    for name, metric in metrics.items():
        metric._check(truth)
        if is_pooled and isinstance(metric, ModelScorer):
            raise ValueError(
                f"scoring={name!r} scores a fitted model, so it cannot be pooled over splits; "
                "pass pooled=False, or wrap a function of the predictions in make_metric."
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
    return Scoring(metrics, truth, is_pooled, design.splits_per_repeat, raise_errors, design)


def _succeeded(
    sets: RowSets, predicted: Predictions, failed: Array
) -> tuple[RowSets, Predictions, Array | slice]:
    """The sets that did not fail, their predictions, and their positions."""
    if not failed.any():
        return sets, predicted, slice(None)
    places = np.flatnonzero(~failed)
    sound, entries = sets.select(places)
    return sound, take(predicted, entries), places
