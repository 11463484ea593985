"""Many permutations as the columns of one target.

Where each column's fit is the one that it would get alone, they share the steps of the pipeline,
and each split's factorisation or search for neighbours.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets, offsets_of
from fastresample._core._task import Task
from fastresample._core._truth import regression_truth
from fastresample._core._types import Array
from fastresample.engine._scorer import Scoring
from fastresample.fitters._model import Model
from fastresample.fitters._reasons import ReasonsByModel, add_by_model, by_model
from fastresample.procedures._shuffled import with_same_features
from fastresample.splitters._block import Block

_MOST_COLUMNS = 64
"""The cross-products of the columns, which are not needed, grow with the square of this."""
_MOST_TARGETS = 1 << 21


def permutations_per_fit(task: Task, models: Sequence[Model], scoring: Scoring) -> int:
    can_share = (
        not task.truth.is_classification
        and all(model.fits_targets_apart for model in models)
        and all(metric._is_compiled for metric in scoring.metrics.values())
    )
    if not can_share:
        return 1
    n_columns = min(_MOST_COLUMNS, _MOST_TARGETS // task.n_rows)
    return max(1, n_columns // int(task.truth.values.shape[1]))


class SideBySide:
    def __init__(
        self, task: Task, orders: Array, models: Sequence[Model], scoring: Scoring
    ) -> None:
        values, weights = task.truth.values, task.truth.weights
        self._n_permutations, self._n_outputs = len(orders), values.shape[1]
        wide = values.take(orders.T, axis=0).reshape(task.n_rows, -1)
        y = wide.astype(task.y.dtype, copy=False) if task.y.dtype.kind == "f" else wide
        self.task = with_same_features(task, y=y, truth=regression_truth(wide, weights))
        quiet = (model.with_request(raise_errors=False) for model in models)
        self._fitters = [model.fitter(self.task) for model in quiet]
        # For the metrics, the permutations are one long data set.
        long = regression_truth(values.take(orders.ravel(), axis=0), np.tile(weights, len(orders)))
        self._scoring = replace(scoring, truth=long)
        self._reasons: ReasonsByModel = {}

    def score(self, block: Block) -> Array | None:
        """Permutations × test sets × models × metrics; None if a fit fails, for any of them.

        If scores are pooled, the block is whole repeats.
        """
        fits = [fit for fitter in self._fitters for fit in fitter.predict(block, [block.test])]
        if any(fit.faults for fit in fits):
            return None
        add_by_model(self._reasons, by_model(fit.reasons for fit in fits))
        scoring, count, sets = self._scoring, self._n_permutations, block.test
        if scoring.is_pooled:
            sets = sets.pooled(scoring.splits_per_repeat or len(block))
        rows = sets.rows + self.task.n_rows * np.arange(count)[:, None]
        long = RowSets(rows.ravel(), offsets_of(np.tile(sets.sizes, count)))
        predictions = [self._lengthwise(fit.predictions[0]["values"]) for fit in fits]
        none_failed = np.zeros((len(long), len(fits)), bool)
        scores, _ = scoring.score_sets(long, predictions, none_failed, range(len(long)))
        return scores.values.reshape(count, len(sets), len(fits), -1)

    def reasons(self, n_permutations: int) -> ReasonsByModel:
        """A split that was handed back counts once for each permutation."""
        return {
            model: {reason: count * n_permutations for reason, count in own.items()}
            for model, own in self._reasons.items()
        }

    def _lengthwise(self, values: Array) -> Predictions:
        by_permutation = values.reshape(-1, self._n_permutations, self._n_outputs).swapaxes(0, 1)
        return {"values": np.ascontiguousarray(by_permutation).reshape(-1, self._n_outputs)}
