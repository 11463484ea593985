"""What the predictions of a run's first splits tell, and its scores do not.

That is how heavy the tails of the row losses are, and how much a score varies with the shares of
the strata, which stratified splits hold fixed.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from fastresample import metrics
from fastresample._core._predictions import Predictions, take
from fastresample._core._rows import RowSets
from fastresample._core._truth import Truth, weights_of
from fastresample._core._types import Array, Floats, Ints
from fastresample._core._warnings import collect_warnings
from fastresample.engine._batch import Batch
from fastresample.engine._reducing import Tally
from fastresample.engine._scorer import Scoring
from fastresample.metrics._counted import counted, is_form_of
from fastresample.metrics._metric import Metric
from fastresample.metrics._row_losses import at_full_size, has_row_losses
from fastresample.metrics._scorers import ModelScorer
from fastresample.metrics._timings import Timing
from fastresample.splitters._foreign import apparent_strata

_LEAST_SEPARATION = 0.5
_MOST_REWEIGHTED, _MOST_FOR_A_FUNCTION = 200, 12
"""The smaller strata past these are reweighted as one."""


def digest_first_splits(tally: Tally, groups: Ints) -> None:
    """Put what they tell in their place."""
    batches, scoring = tally.sums.pop("first splits", None), tally.scoring
    if batches and scoring.design is not None and tally.n_splits > 1:
        batch, strata = Batch.joined(batches), scoring.design.strata
        if strata is None and scoring.design.scheme == "custom" and scoring.truth.is_classification:
            tests = (batch.test[at] for at in range(len(batch)))
            strata = apparent_strata(tests, scoring.truth.codes)
        for model, own in enumerate(batch.predictions):
            rows = batch.test.rows
            if batch.failed[:, model].any():
                entries = np.flatnonzero(~batch.failed[batch.test.set_numbers(), model])
                rows, own = rows[entries], take(own, entries)
            held_out = HeldOut(scoring, rows, own, len(batch))
            tally.sums["kurtosis", model] = kurtoses(held_out)
            if strata is not None:
                tally.sums["strata", model] = strata_terms(held_out, strata, groups)


class HeldOut(NamedTuple):
    scoring: Scoring
    rows: Ints
    predicted: Predictions
    n_splits: int


def kurtoses(held_out: HeldOut) -> Floats:
    """By metric. NaN without row losses, and for labels, whose link allows for rare losses."""
    scoring, rows, predicted, _ = held_out
    found, truth = np.full(len(scoring.metrics), np.nan), scoring.truth
    for column, given in enumerate(scoring.metrics.values()):
        is_squared = is_form_of(given, metrics.r2) or is_form_of(given, metrics.sse)
        metric = metrics.mse if is_squared else given
        if metric._is_compiled and has_row_losses(metric, truth) and metric.needs != "labels":
            losses = metric._row_losses(truth, RowSets.single(rows), predicted)
            with np.errstate(all="ignore"):
                if truth.weights.size:
                    weights = truth.weights[rows]
                    losses = np.where(weights > 0, losses, 0)
                    squares = (weights * (losses - losses @ weights / weights.sum())) ** 2
                else:
                    squares = (losses - losses.sum() / rows.size) ** 2
                found[column] = rows.size * (squares @ squares) / squares.sum() ** 2
    return found


def strata_terms(held_out: HeldOut, strata: Ints, groups: Ints) -> Array:
    """Terms × metrics, whose squares add up to that variance; NaN where it cannot be told.

    There is a term for each stratum or, as groups bring whole clusters of a stratum, for each
    group. They are linear in the score, so two models' terms subtract.
    """
    scoring, rows, predicted, n_splits = held_out
    truth, weights = scoring.truth, weights_of(scoring.truth.weights, np.arange(strata.size))
    n_strata = int(strata.max()) + 1
    slopes = np.full((n_strata, len(scoring.metrics)), np.nan)
    for column, given in enumerate(scoring.metrics.values()):
        metric = at_full_size(given, truth)
        if metric is not given:  # A sum, which a split takes over its share of the rows.
            n_sets = 1 if scoring.is_pooled else strata.size * n_splits / max(rows.size, 1)
            metric = replace(metric, _scale=metric._scale / n_sets)
        if isinstance(metric, Timing):  # It does not turn on the shares of the strata.
            slopes[:, column] = 0
        elif rows.size and not isinstance(metric, ModelScorer):
            with np.errstate(all="ignore"):
                slopes[:, column] = _slopes(metric, truth, rows, predicted, strata, n_strata)
    weights = weights / weights.sum()
    if not groups.size:
        return np.asarray(np.sqrt(np.bincount(strata, weights**2))[:, None] * slopes)
    return np.transpose([np.bincount(groups, weights * own[strata]) for own in slopes.T])


def _slopes(
    metric: Metric, truth: Truth, rows: Ints, predicted: Predictions, strata: Ints, n_strata: int
) -> Floats:
    """By stratum, the score's change per share of the data that is added to it."""
    own, weights = strata[rows], weights_of(truth.weights, rows)
    mass = np.bincount(own, weights, n_strata)
    if metric._is_compiled and has_row_losses(metric, truth):
        losses = metric._row_losses(truth, RowSets.single(rows), predicted)
        totals = np.bincount(own, np.where(weights > 0, losses, 0) * weights, n_strata)
        mean = totals.sum() / mass.sum()
        return np.asarray(np.where(mass > 0, totals / mass - mean, 0) * metric._slope(mean))
    if truth.is_classification and n_strata == truth.classes.size:
        class_of = np.zeros(n_strata, np.int64)
        class_of[strata] = truth.codes
        if np.array_equal(class_of[strata], truth.codes):
            if is_form_of(metric, metrics.roc_auc):
                return np.zeros(n_strata)
            if n_strata == 2 and metric._is_compiled and metric.needs == "labels":
                return _slopes_of_two_classes(metric, truth, rows, predicted["labels"])[class_of]
    most = _MOST_REWEIGHTED if metric._is_compiled else _MOST_FOR_A_FUNCTION
    unit_of = np.minimum((-mass).argsort(kind="stable").argsort(), most - 1)
    shares = np.bincount(unit_of, mass) / mass.sum()
    steps = np.eye(shares.size, dtype=np.int64)
    score = scorer_of_counts(metric, truth.of_rows(rows), predicted, unit_of[own])
    more, fewer = np.split(score(np.vstack([2 + steps, 2 - steps])), 2)
    # With this divisor, the central difference is exact for a mean of row losses.
    slopes = np.where(shares > 0, (more - fewer) * (1 - shares**2 / 4) / shares, 0)
    return np.asarray(slopes[unit_of])


def _slopes_of_two_classes(metric: Metric, truth: Truth, rows: Ints, labels: Ints) -> Floats:
    """A class that is commoner is also predicted more often, which moves recall and F1.

    Take each class's scores as normal, d apart. A change in the log odds of the classes then moves
    the cut by that change over d.
    """
    cells = np.bincount(2 * truth.codes[rows] + labels, weights_of(truth.weights, rows), 4)
    masses = cells[::2] + cells[1::2]
    share, cuts = masses[1] / masses.sum(), ndtri(cells[1::2] / masses)
    separation = max(np.nan_to_num(np.diff(cuts.clip(-3, 3))[0]), _LEAST_SEPARATION)
    step = np.array([[-0.1], [0.1]])
    shares, rates = expit(logit(share) + step), ndtr(cuts + step / separation)
    by_class = np.hstack([1 - shares, shares])
    weights = np.stack([by_class * (1 - rates), by_class * rates], axis=-1).ravel()
    codes, said = np.divmod(np.tile(np.arange(4), 2), 2)
    sets = RowSets(np.arange(8), np.array([0, 4, 8]))
    less, more = metric._score(replace(truth, codes=codes, weights=weights), sets, {"labels": said})
    return np.asarray((more - less) / 0.2 / np.array([share - 1, share]))


def scorer_of_counts(
    metric: Metric, truth: Truth, predicted: Predictions, units: Ints
) -> Callable[[Array], Array]:
    """It scores with each row copied as often as its unit's count says. `units` may have gaps."""
    present, units = np.unique(units, return_inverse=True)
    compiled = metric._is_compiled and counted(metric, truth, predicted, units)

    def score(counts: Array) -> Array:
        if counts.shape[1] > present.size:
            counts = counts.take(present, axis=1)
        if compiled:
            return compiled(counts)
        sets = RowSets.of([np.arange(units.size).repeat(own[units]) for own in counts])
        scoring, sound = Scoring({"": metric}, truth), np.zeros((len(sets), 1), bool)
        with collect_warnings():
            drawn = [take(predicted, sets.rows)]
            return scoring.score_sets(sets, drawn, sound, range(len(sets)))[0].values[:, 0, 0]

    return score
