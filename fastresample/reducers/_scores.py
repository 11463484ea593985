"""Everything that is streamed about the scores of several models."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fastresample._core._stored import stored
from fastresample._core._types import Array
from fastresample.reducers._moments import Moments
from fastresample.reducers._repeats import RepeatMeans

_NO_MOMENTS, _NO_REPEATS = Moments.empty(0), RepeatMeans.empty(0, 1)


class Summary(NamedTuple):
    n: int
    """The number of defined scores."""
    mean: float
    variance: float


@stored("score_stream")
@dataclass
class ScoreStream:
    """Reduces arrays of scores × models × metrics, which must arrive in split order."""

    n_models: int
    n_metrics: int
    scores: Moments
    differences: Moments
    """Of each pair of models, over the scores that are defined for both."""
    repeat_means: Moments
    repeats: RepeatMeans
    kept: list[Array] | None
    repeat_differences: Moments | None = None
    """Of each pair's repeat means. The first release's files lack them."""

    @classmethod
    def empty(
        cls, n_models: int, n_metrics: int, scores_per_repeat: int | None, keep: bool
    ) -> ScoreStream:
        n_series = n_models * n_metrics
        return cls(
            n_models,
            n_metrics,
            Moments.empty(n_series),
            Moments.empty(n_series * (n_models - 1) // 2),
            Moments.empty(n_series),
            RepeatMeans.empty(n_series, scores_per_repeat),
            [] if keep else None,
            Moments.empty(n_series * (n_models - 1) // 2),
        )

    @classmethod
    def unreduced(cls, n_models: int, n_metrics: int) -> ScoreStream:
        """It only keeps the scores, of models that are too many to be paired."""
        return cls(n_models, n_metrics, _NO_MOMENTS, _NO_MOMENTS, _NO_MOMENTS, _NO_REPEATS, [])

    def update(self, scores: Array) -> None:
        if self.kept is not None:
            self.kept.append(scores)
        if self.scores is _NO_MOMENTS:
            return
        flat = scores.reshape(len(scores), self.n_models * self.n_metrics)
        self.scores.update(flat)
        self.repeat_means.update(means := self.repeats.push(flat))
        if self.n_models > 1 and self.repeat_differences is not None:
            self._update_pairs(self.differences, scores)
            self._update_pairs(self.repeat_differences, means.reshape(-1, *scores.shape[1:]))

    def _update_pairs(self, moments: Moments, scores: Array) -> None:
        first, second = np.triu_indices(self.n_models, 1)
        step = max(1, (1 << 20) // moments.count.size)  # Pairs can be many.
        for part in (scores[start : start + step] for start in range(0, len(scores), step)):
            with np.errstate(invalid="ignore"):
                gaps = part[:, first] - part[:, second]
            moments.update(gaps.reshape(len(part), -1))

    def summary(self, model: int, metric: int) -> Summary:
        return _summary(self.scores, model * self.n_metrics + metric)

    def mc_error(self, model: int, metric: int) -> float:
        """The standard error of the mean of the repeats' means."""
        n, _, variance = _summary(self.repeat_means, model * self.n_metrics + metric)
        return float(np.sqrt(variance / n)) if n > 1 else np.nan

    def difference(self, a: int, b: int, metric: int) -> Summary:
        """Of model `a` minus model `b`."""
        if a == b:
            return Summary(self.summary(a, metric).n, 0.0, 0.0)
        n, mean, variance = _summary(self.differences, self._pair(a, b, metric))
        return Summary(n, mean if a < b else 0 - mean, variance)

    def of_repeats(self, a: int, b: int | None, metric: int) -> Summary:
        """Of the repeats' means of model `a`, or of their gaps to those of `b`, up to the sign."""
        if b is None:
            return _summary(self.repeat_means, a * self.n_metrics + metric)
        if a == b or self.repeat_differences is None:
            return Summary(0, 0.0, 0.0)
        return _summary(self.repeat_differences, self._pair(a, b, metric))

    def _pair(self, a: int, b: int, metric: int) -> int:
        pair = list(combinations(range(self.n_models), 2)).index((min(a, b), max(a, b)))
        return pair * self.n_metrics + metric

    def all_kept(self) -> Array:
        return np.concatenate(self.kept or [])

    def series(self, model: int, metric: int) -> Array:
        assert self.kept is not None
        return np.concatenate([part[:, model, metric] for part in self.kept])


def _summary(moments: Moments, series: int) -> Summary:
    mean, variance = moments.value()
    return Summary(int(moments.count[series]), float(mean[series]), float(variance[series]))
