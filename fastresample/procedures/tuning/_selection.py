"""Pick a search's winner, and correct its score for having been picked."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from fastresample._core._defined import defined_means, defined_stds, mean_scores
from fastresample._core._predictions import take
from fastresample._core._rng import derive_seed
from fastresample._core._rows import RowSets
from fastresample._core._targets import PASSED_THROUGH
from fastresample._core._task import Task
from fastresample._core._truth import Truth, classification_truth, weights_of
from fastresample._core._types import EPSILON, NO_FLOATS, Array, Floats, Floats2, Ints
from fastresample.engine._batch import Batch
from fastresample.engine._reducing import Tally
from fastresample.engine._scorer import Scoring, make_scoring
from fastresample.metrics._metric import Metric
from fastresample.metrics._row_losses import has_row_losses
from fastresample.metrics._scorers import ModelScorer
from fastresample.procedures.tuning._candidates import MOST_KEPT_BYTES, scores_of
from fastresample.splitters._bootstrap import Bootstrap, BootstrapPlan
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Design

N_RESAMPLES = 500
_ENTRIES_PER_BLOCK = 1 << 20
ROUNDING = 1e-12
"""Scores that agree to this share of their size are tied."""


@dataclass(frozen=True)
class Criterion:
    """How a search scores its candidates."""

    name: str
    metric: Metric
    pooled: bool | None = None
    pos_label: Any = None
    """None for that of the task."""
    weights: Literal["score", "fit", "none"] = "score"
    """Which of the task's weights apply."""

    def truth_of(self, task: Task) -> Truth:
        truth = task.truth
        if self.pos_label is not None:
            own = classification_truth(truth.codes, truth.classes, self.pos_label)
            truth = replace(truth, positive=own.positive, positive_is_known=True)
        by_name = {"score": truth.weights, "fit": task.fit_weights, "none": NO_FLOATS}
        return replace(truth, weights=by_name[self.weights])

    def scoring(self, truth: Truth, design: Design, raise_errors: bool = False) -> Scoring:
        metrics = {self.name: self.metric}
        return make_scoring(metrics, truth, design, self.pooled, raise_errors, is_brief=True)


def merits(metric: Metric, scores: Array) -> Array:
    """Scores turned so that higher is better, with NaN last."""
    return np.where(np.isnan(scores), -np.inf, scores if metric.better == "higher" else -scores)


def rounding_floor(metric: Metric, truth: Truth) -> float:
    """What rounding leaves in a score near zero, which has no size to measure that by.

    An R² is rounded as 1 is, and the error of a perfect fit as y is.
    """
    ideal = metric.bounds[metric.better == "higher"]
    if ideal and math.isfinite(ideal):
        return ROUNDING * abs(ideal)
    if metric.needs != "values" or not metric._is_compiled or isinstance(metric, ModelScorer):
        return 0.0
    y, rows = truth.values, RowSets.single(np.arange(len(truth.values)))
    rounded = y + ROUNDING * np.minimum(y.std(axis=0), np.abs(y)) + 4 * EPSILON * np.abs(y)
    with np.errstate(all="ignore"):
        exact, near = (metric._score(truth, rows, {"values": own})[0] for own in (y, rounded))
        return _finite(abs(near - exact))


def rounding_at(merit: float, floor: float) -> float:
    """How far a score may lie from this one and still be tied with it."""
    return _finite(ROUNDING * abs(merit)) + floor


def _finite(value: float) -> float:
    return float(value) if math.isfinite(value) else 0.0


@dataclass(frozen=True)
class Rule:
    """Takes the first candidate in `order` that is within `margin` of the best."""

    order: Ints
    margin: float = 0.0
    rounding: float = 0.0

    def pick(self, merit: Array) -> Array:
        """Along the last axis."""
        ranked = merit[..., self.order]
        is_near = ranked >= ranked.max(axis=-1, keepdims=True) - self.margin - self.rounding
        return np.asarray(self.order[is_near.argmax(axis=-1)])


@dataclass(frozen=True)
class Selection:
    means: Floats
    """NaN for a candidate that failed anywhere: its other splits may be the easy ones."""
    rule: Rule
    winner: int
    held_out: HeldOut | None


def select(
    tally: Tally,
    groups: Ints,
    n_rows: int,
    simplest_first: Ints | None,
    seed: int,
    *,
    is_foreign: bool = False,
) -> Selection:
    """The best candidate, or with `simplest_first` the simplest within one standard error.

    `groups` are those of the task's rows, or empty; `n_rows` counts the rows that were split.
    A foreign search gets scikit-learn's choice, in which rounding can break a tie.
    """
    ((name, metric),) = tally.scoring.metrics.items()
    scores, is_root = scores_of(tally)[:, 0], tally.roots[0] and not is_foreign
    means = np.where(tally.sides["test"].n_errors[:, 0] > 0, np.nan, mean_scores(scores, is_root))
    if np.isnan(means).all():
        raise ValueError(_why_no_winner(tally, name))
    held_out = None
    if tally.batches and not isinstance(metric, ModelScorer):
        held_out = HeldOut(metric, tally.scoring.truth, tally.batches, groups, seed)
    usable = np.flatnonzero(~np.isnan(means))
    rule, merit = Rule(usable), merits(metric, means)
    if not is_foreign:
        floor = rounding_floor(metric, tally.scoring.truth)
        rule = replace(rule, rounding=rounding_at(merit.max(), floor))
    if simplest_first is not None:
        best = int(rule.pick(merit))
        if not tally.scoring.is_pooled and np.count_nonzero(~np.isnan(scores[best])) > 1:
            # For k folds this is the usual s / √k; more repeats do not shrink it.
            tested_share = tally.n_test_rows / tally.n_splits / n_rows
            margin = defined_stds(scores[best]) * np.sqrt(tested_share)
        else:
            margin = defined_stds(required(held_out, "rule='one_se'").resampled([best])[0][:, 0])
        order = simplest_first[np.isin(simplest_first, usable)]
        rule = Rule(order, float(np.nan_to_num(margin)), rule.rounding)
    return Selection(means, rule, int(rule.pick(merit)), held_out)


def required(held_out: HeldOut | None, purpose: str) -> HeldOut:
    if held_out is None:
        raise ValueError(
            f"{purpose} needs the held-out predictions here. They are not kept for a scorer of "
            f"the fitted model, a time or {PASSED_THROUGH}, or past {MOST_KEPT_BYTES >> 20} MB; "
            "use a named metric or make_metric, and fewer candidates or repeats."
        )
    return held_out


@dataclass(frozen=True)
class HeldOut:
    """The candidates' held-out predictions, to be bootstrapped by row, or by group."""

    metric: Metric
    truth: Truth
    batches: list[Batch]
    groups: Ints
    seed: int

    def corrected(self, rule: Rule) -> float:
        """BBC-CV (Tsamardinos et al., 2018): choose on the drawn rows, score on the others."""
        drawn, undrawn = self.resampled(rule.order.tolist())
        winners = replace(rule, order=np.arange(rule.order.size)).pick(merits(self.metric, drawn))
        scores = undrawn[np.arange(N_RESAMPLES), winners]
        return float(defined_means(scores[~np.isnan(drawn).all(axis=1)]))

    def resampled(self, candidates: Sequence[int]) -> tuple[Floats2, Floats2]:
        """Scores on the drawn rows and on the others: resamples × candidates.

        All predictions of one row, from however many repeats, are drawn together.
        """
        batch = Batch.joined(self.batches)
        rows = batch.test.rows
        units = np.unique(self.groups[rows] if self.groups.size else rows, return_inverse=True)[1]
        if units.max(initial=0) == 0:
            return np.full((2, N_RESAMPLES, len(candidates)), np.nan)  # type: ignore[return-value]
        has_losses = has_row_losses(self.metric, self.truth)
        of_resamples = self._from_losses if has_losses else self._from_predictions
        drawn, undrawn = zip(*of_resamples(batch, candidates, units), strict=True)
        return np.concatenate(drawn), np.concatenate(undrawn)

    def _draws(self, units: Ints) -> Iterator[tuple[BootstrapPlan, int, int]]:
        key = derive_seed(self.seed, "held out")
        plan = Bootstrap(N_RESAMPLES)._plan(Layout(units.size, units), key)
        step = max(1, _ENTRIES_PER_BLOCK // units.size)
        for start in range(0, N_RESAMPLES, step):
            yield plan, start, min(start + step, N_RESAMPLES)

    def _from_losses(
        self, batch: Batch, candidates: Sequence[int], units: Ints
    ) -> Iterator[list[Array]]:
        truth, sets = self.truth, batch.test
        weights = weights_of(truth.weights, sets.rows)
        losses = (self.metric._row_losses(truth, sets, batch.predictions[c]) for c in candidates)
        totals = np.array([np.bincount(units, np.where(weights > 0, own, 0) * weights)
                           for own in losses]).T  # fmt: skip
        mass = np.bincount(units, weights)[:, None]
        for plan, start, stop in self._draws(units):
            counts = plan.counts(start, stop)
            with np.errstate(invalid="ignore"):
                sides = counts.astype(float), (counts == 0).astype(float)
                means = [side @ totals / (side @ mass) for side in sides]
            yield [self.metric._score_of_mean(mean) for mean in means]

    def _from_predictions(
        self, batch: Batch, candidates: Sequence[int], units: Ints
    ) -> Iterator[list[Array]]:
        def scores(entries: RowSets) -> Array:
            sets = RowSets(batch.test.rows[entries.rows], entries.offsets)
            predictions = (take(batch.predictions[c], entries.rows) for c in candidates)
            return np.array([self.metric._score(self.truth, sets, own) for own in predictions]).T

        for plan, start, stop in self._draws(units):
            block = plan.block(start, stop)
            yield [scores(block.train), scores(block.test)]


def _why_no_winner(tally: Tally, metric: str) -> str:
    if tally.failures.first_faults:
        fault = next(iter(tally.failures.first_faults.values()))
        return (
            f"No candidate could be scored on every split. The first failure, on split "
            f"{fault.split}, was {fault.error}: {fault.message}"
        )
    return (
        f"scoring={metric!r} is undefined on every split, so no candidate can win. "
        + tally.scoring.advice
    )
