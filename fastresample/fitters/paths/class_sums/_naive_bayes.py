"""The exact fast path of `GaussianNB`."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from sklearn.naive_bayes import GaussianNB

from fastresample._core._jit import kernel, vectorised
from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._simd import keep_loops_plain
from fastresample._core._task import Task
from fastresample._core._types import NO_FLOATS, Array, Bools, Floats2, Floats3, Ints, OutFloats2
from fastresample.fitters._fast_path import FastPath, Recipe
from fastresample.fitters._rules import Rules, at_least
from fastresample.fitters._tied_ranks import hash_rows
from fastresample.fitters._verdicts import Verdicts, as_codes
from fastresample.fitters.paths._blocks import chunks
from fastresample.fitters.paths._class_scores import ROUNDING, doubt_close_calls
from fastresample.fitters.paths._gram import CHUNK_BYTES
from fastresample.fitters.paths.class_sums._class_moments import ClassMoments, Moments
from fastresample.fitters.paths.class_sums._priors import PRIORS, given_priors, priors_obstacle
from fastresample.fitters.steps._scaler import MARGIN_OF_SHARED_SUMS
from fastresample.splitters._block import Block

_LEAST_MASS = 1e-7
"""GaussianNB ignores the rows of a class whose weight is close to zero."""
_LEAST_RELATIVE_SPREAD = 1e-7
"""Below it, the rounding of a mean shows in the probabilities."""


class NaiveBayes(FastPath):
    rules: ClassVar[Mapping[type, Rules]] = {
        GaussianNB: {"priors": PRIORS, "var_smoothing": at_least(0)}
    }
    method = "shared sums by class"
    fallback_reasons = ("a column has almost no spread; centre X or raise var_smoothing",)
    swept = ("var_smoothing",)
    minds_ties = True

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        return priors_obstacle(recipe, task)

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        self._X, self._n_classes = task.matrix.values, task.truth.classes.size
        self._smoothings = [float(each.params["var_smoothing"]) for each in recipes]
        self._priors, self._scaler = given_priors(recipes[0]), recipes[0].scaler
        data = self._X, task.truth.codes, self._n_classes
        self._plain = ClassMoments(*data, NO_FLOATS)
        self._weighted = ClassMoments(*data, task.fit_weights) if task.fit_weights.size else None
        self.row_hashes = hash_rows(self._X)

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Verdicts:
        codes = np.empty((len(into), len(block)), np.int64)
        step = CHUNK_BYTES // (32 * self._n_classes * self._X.shape[1])
        for splits, entries, part, asked in chunks(block, query, step):
            plain = self._plain.of(part)
            moments = self._weighted.of(part) if self._weighted else plain
            units, widest = self._column_spreads(plain)
            for smoothing, predictions, verdicts in zip(
                self._smoothings, into, codes[:, splits], strict=True
            ):
                scores, is_trusted = self._scores(moments, units, smoothing * widest, asked)
                verdicts[:] = as_codes(is_trusted)
                doubt_close_calls(scores, asked.offsets, ROUNDING, verdicts)
                if "labels" in predictions:
                    predictions["labels"][entries] = scores.argmax(axis=1)
                if "probabilities" in predictions:
                    _normalise(scores, predictions["probabilities"][entries])
        return list(codes)

    def _column_spreads(self, plain: Moments) -> tuple[Array, Array]:
        """What the scaler divides by, squared, and the largest variance that the model sees."""
        counts = plain.mass[:, :, None]
        n_rows = counts.sum(axis=1, keepdims=True)
        mean = (counts * plain.means).sum(axis=1, keepdims=True) / n_rows
        squares = plain.squares + counts * (plain.means - mean) ** 2
        variance = squares.sum(axis=1, keepdims=True) / n_rows
        units = np.ones_like(variance)
        if self._scaler.scales:
            moments = n_rows[:, 0, 0], mean[:, 0], variance[:, 0]
            units[:, 0] = self._scaler.learn(*moments, MARGIN_OF_SHARED_SUMS).squared_scale
        return units, (variance / units).max(axis=2, keepdims=True)

    def _scores(
        self, moments: Moments, units: Array, added: Array, query: RowSets
    ) -> tuple[Floats2, Bools]:
        """Joint log-likelihoods, and whether each split's parameters are sound."""
        mass, means, squares = moments
        variances = squares / np.maximum(mass, _LEAST_MASS)[:, :, None] + added * units
        priors = mass / mass.sum(axis=1, keepdims=True) if self._priors is None else self._priors
        levels = np.log(priors) - 0.5 * np.log(2 * np.pi * variances / units).sum(axis=2)
        is_sound = (variances > (_LEAST_RELATIVE_SPREAD * means) ** 2).all(axis=2)
        is_sound &= (mass > _LEAST_MASS) | ((mass == 0) & (self._priors is None))
        scores = np.empty((query.rows.size, self._n_classes))
        _log_likelihoods(self._X, means, 1 / variances, levels, query.rows, query.offsets, scores)
        return scores, is_sound.all(axis=1)


@vectorised
def _distance(
    X: Floats2, row: int, means: Floats3, precisions: Floats3, split: int, k: int
) -> float:
    total = 0.0
    for j in range(X.shape[1]):
        gap = X[row, j] - means[split, k, j]
        total += gap * gap * precisions[split, k, j]
    return total


@kernel
def _log_likelihoods(
    X: Floats2,
    means: Floats3,
    precisions: Floats3,
    levels: Floats2,
    rows: Ints,
    offsets: Ints,
    scores: OutFloats2,
) -> None:
    for split in range(levels.shape[0]):
        for entry in range(offsets[split], offsets[split + 1]):
            for k in range(levels.shape[1]):
                distance = _distance(X, rows[entry], means, precisions, split, k)
                scores[entry, k] = levels[split, k] - 0.5 * distance


@kernel
def _normalise(scores: Floats2, probabilities: OutFloats2) -> None:
    """In scikit-learn's order of operations: which probabilities round to 1 decides AUC's ties."""
    keep_loops_plain()
    for entry in range(scores.shape[0]):
        best, others = 0, 0.0
        for k in range(1, scores.shape[1]):
            best = k if scores[entry, k] > scores[entry, best] else best
        for k in range(scores.shape[1]):
            if k != best:
                others += np.exp(scores[entry, k] - scores[entry, best])
        log_total = np.log1p(others) + scores[entry, best]
        for k in range(scores.shape[1]):
            probabilities[entry, k] = np.exp(scores[entry, k] - log_total)
