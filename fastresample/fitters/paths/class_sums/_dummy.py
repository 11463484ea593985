"""The fast path of `DummyClassifier` and `DummyRegressor`."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from fastresample._core._jit import kernel
from fastresample._core._predictions import Predictions
from fastresample._core._rng import random_bits
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import NO_FLOATS, Array, Bools, Floats2, Ints, OutInts
from fastresample.fitters._fast_path import Exactness, FastPath, Recipe, target_precision_obstacle
from fastresample.fitters._rules import IGNORED, Rule, Rules, at_least, one_of, or_none
from fastresample.fitters._verdicts import Verdicts
from fastresample.fitters.paths.class_sums._class_moments import ClassMoments
from fastresample.fitters.steps._tables import Numbers
from fastresample.splitters._block import Block

_RANDOM = ("stratified", "uniform")
_QUANTILES = ("median", "quantile")


def _is_finite(given: Any) -> bool:
    return isinstance(given, numbers.Real) and abs(float(given)) < np.inf


class Dummy(FastPath):
    rules: ClassVar[Mapping[type, Rules]] = {
        DummyClassifier: {
            "strategy": one_of("prior", "most_frequent", "constant", *_RANDOM),
            "constant": or_none(Rule(lambda c: isinstance(c, numbers.Integral | str), "a label")),
            "random_state": IGNORED,
        },
        DummyRegressor: {
            "strategy": one_of("mean", "constant", *_QUANTILES),
            "constant": or_none(Rule(_is_finite, "a number")),
            "quantile": or_none(at_least(0)),
        },
    }
    method = "shared sums"
    fallback_reasons = (
        "the weights of the largest classes tie, or the training rows have no weight",
    )
    fits_sparse_alike = True

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        params, truth = recipe.params, task.truth
        strategy, constant = params["strategy"], params["constant"]
        if (params.get("quantile") or 0) > 1 or (
            strategy == "quantile" and params["quantile"] is None
        ):
            return "quantile is not between 0 and 1"
        if strategy in _QUANTILES and task.fit_weights.size:
            return "weighted quantiles have no fast path"
        if strategy != "constant":
            return target_precision_obstacle(task)
        if truth.is_classification:
            return None if constant in truth.classes.tolist() else "constant is not a label of y"
        is_valid = constant is not None and truth.values.shape[1] == 1
        return None if is_valid else "constant does not have one value per target"

    @classmethod
    def exactness(cls, recipe: Recipe) -> Exactness:
        return "equivalent" if cls.is_random(recipe) else "exact"

    @classmethod
    def is_random(cls, recipe: Recipe) -> bool:
        return recipe.params["strategy"] in _RANDOM

    @classmethod
    def counts_votes(cls, recipe: Recipe) -> bool:
        return True

    @classmethod
    def takes_gaps(cls, recipe: Recipe) -> bool:
        return True

    @classmethod
    def takes_table(cls, recipe: Recipe, table: Numbers) -> bool:
        return not (cls.is_random(recipe) or cls.obstacle(recipe, table.splits.setting.task))

    @classmethod
    def predict_table(
        cls, recipes: Sequence[Recipe], table: Numbers, into: Sequence[Predictions]
    ) -> Verdicts:
        splits, truth = table.splits, table.splits.truth
        y = truth.codes if truth.is_classification else truth.values
        path = cls(recipes, Task(None, y, truth, fit_weights=splits.weights), 0)
        return path.predict(splits.block, splits.query, into)

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        self._params, self._truth, self._seed = recipes[0].params, task.truth, seed
        self._strategy, self._is_weighted = self._params["strategy"], task.fit_weights.size > 0
        if task.truth.is_classification:
            data = np.empty((task.n_rows, 0)), task.truth.codes, task.truth.classes.size
        else:
            data = task.truth.values, np.zeros(task.n_rows, np.int64), 1
        # These ask only which classes are there.
        ignores_weights = self._strategy in ("uniform", "constant")
        self._sums = ClassMoments(*data, NO_FLOATS if ignores_weights else task.fit_weights)

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Sequence[Bools]:
        fit = self._classify if self._truth.is_classification else self._regress
        outputs, is_trusted = fit(block, query)
        for predictions in into:
            for output in predictions.keys() & outputs.keys():  # The spread stays zero.
                predictions[output][:] = outputs[output]
        return [is_trusted] * len(into)

    def _regress(self, block: Block, query: RowSets) -> tuple[Predictions, Array]:
        mass, means, _ = self._sums.of(block)
        levels, is_trusted = means[:, 0], mass[:, 0] > 0
        if self._strategy == "constant":
            levels[:] = self._params["constant"]
        elif self._strategy in _QUANTILES:
            quantile = 0.5 if self._strategy == "median" else self._params["quantile"]
            for split in np.flatnonzero(is_trusted).tolist():
                targets = self._truth.values[block.train_of(split)]
                levels[split] = np.quantile(targets, quantile, axis=0)
        is_trusted &= np.isfinite(levels).all(axis=1)
        return {"values": np.repeat(levels, query.sizes, axis=0)}, is_trusted

    def _classify(self, block: Block, query: RowSets) -> tuple[Predictions, Array]:
        mass = self._sums.of(block).mass
        if self._strategy == "uniform":
            mass = np.sign(mass)
        elif self._strategy == "constant":
            mass = mass * [label == self._params["constant"] for label in self._truth.classes]
        total = mass.sum(axis=1, keepdims=True)
        shares, is_trusted = mass / total, total[:, 0] > 0
        labels = np.repeat(mass.argmax(axis=1), query.sizes)
        if self._strategy in _RANDOM:
            _draw_labels(shares, query.rows, query.offsets, self._seed, block.first, labels)
        elif self._is_weighted:  # Rounding would break a tie.
            second, first = np.sort(shares, axis=1)[:, -2:].T
            is_trusted &= first - second > 1e-10
        if self._strategy in ("prior", "uniform"):
            probabilities = np.repeat(shares, query.sizes, axis=0)
        else:
            probabilities = labels[:, None] == np.arange(mass.shape[1])
        return {"labels": labels, "probabilities": probabilities}, is_trusted


@kernel
def _draw_labels(
    shares: Floats2, rows: Ints, offsets: Ints, seed: int, first: int, labels: OutInts
) -> None:
    """A draw depends on the split and the row, and so not on what else is asked for."""
    for split in range(shares.shape[0]):
        key = random_bits(seed, first + split)
        for entry in range(offsets[split], offsets[split + 1]):
            left = (random_bits(key, rows[entry]) >> np.uint64(11)) * 2.0**-53
            for k in range(shares.shape[1]):
                if left >= 0 and shares[split, k] > 0:
                    labels[entry] = k
                left -= shares[split, k]
