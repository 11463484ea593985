"""Scores by split whose mean is the pooled score, so that a pooled row loss has an interval.

With mean losses l and weights w by split, and the pooled loss L, split k gets
``f(L) + f'(L) (w[k] / mean(w)) (l[k] - L)``, where f turns a mean loss into the score. For a plain
mean over test sets of equal weight, that is the split's own score.
"""

from collections.abc import Sequence

import numpy as np

from fastresample._core._predictions import Predictions, take
from fastresample._core._rows import RowSets
from fastresample._core._truth import Truth, weights_of
from fastresample._core._types import Array, Floats
from fastresample.engine._batch import Batch
from fastresample.metrics._metric import Metric
from fastresample.metrics._row_losses import has_row_losses, mean_loss


def split_shares(metrics: Sequence[Metric], truth: Truth, batch: Batch, pooled: Array) -> Array:
    """From repeats × models × metrics to splits × models × metrics; NaN without row losses."""
    per_repeat, sets = len(batch) // len(pooled), batch.test
    shares = np.full((len(batch), *pooled.shape[1:]), np.nan)
    mass = np.bincount(sets.set_numbers(), weights_of(truth.weights, sets.rows), len(sets))
    for model, column in np.argwhere(np.isfinite(pooled).any(axis=0)).tolist():
        if has_row_losses(metric := metrics[column], truth):
            scores = pooled[:, model, column].repeat(per_repeat)
            splits = np.flatnonzero(np.isfinite(scores))  # Elsewhere, the metric may raise.
            own, entries = sets.select(splits)
            predicted = take(batch.predictions[model], entries)
            weights = mass[splits].reshape(-1, per_repeat)
            gaps = _gaps(metric, truth, own, predicted, weights)
            shares[splits, model, column] = scores[splits] + gaps
    return shares


def _gaps(
    metric: Metric, truth: Truth, sets: RowSets, predicted: Predictions, weights: Array
) -> Floats:
    """`weights` are repeats × splits."""
    losses = mean_loss(metric)._score(truth, sets, predicted).reshape(weights.shape)
    relative = weights / weights.mean(axis=1, keepdims=True)
    totals = np.where(weights > 0, losses, 0) * relative
    loss = totals.mean(axis=1, keepdims=True)
    return np.ravel(metric._slope(loss) * (totals - relative * loss))
