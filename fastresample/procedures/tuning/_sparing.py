"""A nested search needs only its winner, and so can spare the work that could not change it."""

from collections.abc import Sequence

import numpy as np

from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._types import Array, Floats2, Ints
from fastresample.engine._scorer import Scoring
from fastresample.fitters._fast import FastFitter
from fastresample.fitters._protocol import Fitted
from fastresample.procedures.tuning._selection import merits, rounding_at, rounding_floor
from fastresample.splitters._block import Block


class Sparing:
    """Weak penalties are both the likeliest to be in doubt and the least likely to win.

    A candidate gets no real fits if it loses even when they score perfectly. And the fits of the
    `rough` fitter serve if the winner stays ahead with every row's drift against it.
    """

    def __init__(
        self, fitter: FastFitter, rough: FastFitter | None, scoring: Scoring, n_splits: int | None
    ) -> None:
        self._fitter, self._scoring, self._n_splits = fitter, scoring, n_splits
        (self._metric,) = scoring.metrics.values()
        # These never fall when a row's own class gains.
        is_monotone = self._metric.needs == "scores" or self._metric.is_row_mean
        reads_scores = self._metric.needs in ("scores", "probabilities")
        self._rough = rough if self._metric._is_compiled and is_monotone and reads_scores else None

    def predict(self, block: Block, queries: Sequence[RowSets]) -> list[Fitted]:
        if len(block) != self._n_splits:
            return self._fitter.predict(block, queries)
        if self._rough is not None:
            fits = self._rough.predict(block, queries)
            if not any(fit.failed.any() for fit in fits) and self._has_clear_winner(block, fits):
                return fits
        return self._fitter.predict(block, queries, self._losers)

    def _has_clear_winner(self, block: Block, fits: Sequence[Fitted]) -> bool:
        codes = self._scoring.truth.codes[block.test.rows]
        worst, best = (
            self._merits(block, [_moved(fit.predictions[0], codes, sign) for fit in fits]).mean(0)
            for sign in (-1, 1)
        )
        leader = int(worst.argmax())
        return bool((np.delete(best, leader) < self._just_below(worst[leader])).all())

    def _losers(self, block: Block, fits: Sequence[Fitted]) -> list[int]:
        metric, is_doubted = self._metric, np.array([fit.failed for fit in fits]).T
        is_sure = ~is_doubted.any(axis=0)
        if not (is_sure.any() and metric._is_compiled):
            return []
        merit = self._merits(block, [fit.predictions[0] for fit in fits])
        best = np.where(is_doubted, merits(metric, np.array(metric.bounds)).max(), merit).mean(0)
        is_lost = best < self._just_below(best[is_sure].max())
        return np.flatnonzero(is_lost & ~is_sure & np.isfinite(merit).all(axis=0)).tolist()

    def _merits(self, block: Block, predictions: Sequence[Predictions]) -> Floats2:
        """By split and candidate."""
        none = np.zeros((len(block), len(predictions)), bool)
        scores, _ = self._scoring.score_sets(block.test, predictions, none, range(len(block)))
        return merits(self._metric, scores.values[:, :, 0])

    def _just_below(self, merit: float) -> float:
        return float(merit - rounding_at(merit, rounding_floor(self._metric, self._scoring.truth)))


def _moved(given: Predictions, codes: Ints, sign: int) -> Predictions:
    """With each row's drift towards its own class, or away from it."""
    moved: Predictions = {}
    for output in given.keys() & {"decisions", "probabilities"}:
        n_columns = given[output].shape[1]
        is_own: Array = codes[:, None] == (np.arange(n_columns) if n_columns > 1 else 1)
        steps = sign * np.where(is_own, 1, -1) * given["drift"][:, None]
        if output == "decisions":
            moved[output] = given[output] + steps
        else:
            odds = given[output] * np.exp(steps)
            moved[output] = odds / odds.sum(axis=1, keepdims=True)
    return moved
