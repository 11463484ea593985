"""Scores and row losses of several models' fits on one query."""

from collections.abc import Sequence

import numpy as np

from fastresample._core._predictions import Predictions, take
from fastresample._core._rows import RowSets
from fastresample._core._truth import Truth
from fastresample._core._types import Bools, Floats
from fastresample.engine._batch import Scores
from fastresample.engine._blockwise import FitReport
from fastresample.engine._scorer import Scoring
from fastresample.fitters._protocol import Fitted
from fastresample.metrics._metric import Metric


def score_query(
    scoring: Scoring, sets: RowSets, fits: Sequence[Fitted], query: int, first: int, log: FitReport
) -> Scores:
    """Faults of metrics go to `log`. `first` is the number of the block's first split."""
    failed = np.array([fit.failed for fit in fits]).T
    predictions = [fit.predictions[query] for fit in fits]
    scores, faults = scoring.score_sets(sets, predictions, failed, range(first, first + len(sets)))
    log.faults += faults
    scores.add_scorers(scoring.metrics, fits, query, first)
    return scores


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
