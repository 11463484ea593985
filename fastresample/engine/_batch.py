"""The held-out predictions of all models on consecutive splits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fastresample._core._predictions import Predictions, join, take
from fastresample._core._rows import RowSets
from fastresample._core._stored import stored
from fastresample._core._types import Array
from fastresample.fitters._protocol import Fitted


@stored("scores")
@dataclass
class Scores:
    """Scores × models × metrics. A NaN is undefined unless `is_error` marks it."""

    values: Array
    is_error: Array

    @classmethod
    def blank(cls, n_scores: int, n_models: int, n_metrics: int) -> Scores:
        shape = n_scores, n_models, n_metrics
        return cls(np.full(shape, np.nan), np.zeros(shape, bool))

    @classmethod
    def joined(cls, parts: Sequence[Scores]) -> Scores:
        values = np.concatenate([part.values for part in parts])
        return cls(values, np.concatenate([part.is_error for part in parts]))

    def add_scorers(
        self, metrics: Iterable[str], fits: Sequence[Fitted], query: int, first: int
    ) -> None:
        """Fill in what the generic fitter got from scorers of the fitted model."""
        for model, fit in enumerate(fits):
            for name, by_query in fit.scorer_scores.items():
                column = list(metrics).index(name)
                values = self.values[:, model, column]
                values[:] = np.where(fit.failed, np.nan, by_query[query])
                raised = [fault.split - first for fault in fit.faults if fault.metric == name]
                self.is_error[raised, model, column] = np.isnan(values[raised])

    def averaged(self, run_length: int) -> Scores:
        """The mean of each run's defined scores; an error spoils its run."""
        values = self.values.reshape(-1, run_length, *self.values.shape[1:])
        is_error = np.logical_or.reduce(self.is_error.reshape(values.shape), axis=1)
        counts = np.count_nonzero(values == values, axis=1)
        means = np.nansum(values, axis=1) / np.where((counts > 0) & ~is_error, counts, np.nan)
        return Scores(means, is_error)


@stored("batch")
@dataclass
class Batch:
    first: int
    test: RowSets
    predictions: list[Predictions]
    """By model."""
    failed: Array
    """Splits × models."""
    train_scores: Scores | None = None
    times: Scores | None = None
    """For pooling: by split, with NaN for the metrics that are no times."""

    def __len__(self) -> int:
        return len(self.test)

    def head(self, n_splits: int) -> Batch:
        test = self.test.part(0, min(n_splits, len(self)))
        predictions = [take(own, slice(test.rows.size)) for own in self.predictions]
        return Batch(self.first, test, predictions, self.failed[:n_splits])

    @classmethod
    def joined(cls, parts: Sequence[Batch]) -> Batch:
        if len(parts) == 1:
            return parts[0]
        train_scores = [part.train_scores for part in parts if part.train_scores is not None]
        times = [part.times for part in parts if part.times is not None]
        return cls(
            parts[0].first,
            RowSets.joined([part.test for part in parts]),
            [join(own) for own in zip(*(part.predictions for part in parts), strict=True)],
            np.concatenate([part.failed for part in parts]),
            Scores.joined(train_scores) if train_scores else None,
            Scores.joined(times) if times else None,
        )
