"""A fast path as the last step of a pipeline whose other steps are fitted as they are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from fastresample._core._features import as_matrix, take_rows
from fastresample._core._predictions import Predictions, take
from fastresample._core._rng import derive_seed
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._threads import ONE_BLAS_THREAD
from fastresample._core._truth import of_rows
from fastresample._core._types import Ints
from fastresample._core._warnings import collect_warnings
from fastresample.fitters._estimators import last_step
from fastresample.fitters._fast_path import FastPath, NoFastPath, Recipe
from fastresample.fitters._generic import Refitter
from fastresample.fitters._protocol import Request
from fastresample.fitters._sandbox import has_timeout
from fastresample.fitters._verdicts import fallbacks
from fastresample.fitters.steps._scaler import scaler_dtype
from fastresample.splitters._block import Block

# Measured limits. These paths gain by what splits share, and here they share nothing: on more
# transformed data than this, setting one up for a single fit costs more than the estimator.
_MOST_COLUMNS = 100
_MOST_CELLS = {
    "Ridge": 50_000,
    "Lasso": 50_000,
    "ElasticNet": 50_000,
    "LogisticRegression": 200_000,
    "DummyClassifier": 5_000,
    "DummyRegressor": 5_000,
}


class StandIn(BaseEstimator):  # type: ignore[misc]
    """Takes the last step's place, and hands back what reaches it.

    `random_state` is None where that step's is, so that the other steps keep their seeds.
    """

    def __init__(self, random_state: int | None) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> StandIn:
        self.X_ = X
        return self

    def predict(self, X: Any) -> Any:
        return X


class AfterSteps:
    """Gives each split a task of its own, made of the transformed rows, and runs `path` on it."""

    def __init__(
        self, path: type[FastPath], recipes: Sequence[Recipe], task: Task, seed: int
    ) -> None:
        self._path, self._task, self._seed = path, task, derive_seed(seed, "fast")
        self._recipes = [replace(recipe, steps=None) for recipe in recipes]
        self._steps = Refitter(recipes[0].steps, task, Request(frozenset(), seed))

    def predict(
        self, block: Block, query: RowSets, into: Sequence[Predictions]
    ) -> list[dict[int, str]]:
        """By recipe, the reason for each split that it does not vouch for."""
        if has_timeout():
            reason = "fit_timeout can end the earlier steps only in a real fit"
            return [dict.fromkeys(range(len(block)), reason) for _ in into]
        reasons: list[dict[int, str]] = [{} for _ in into]
        for split in range(len(block)):
            train, number = block.train_of(split), block.first + split
            try:
                task = self._transform(train, query[split], number)
            except NoFastPath as obstacle:
                for own_reasons in reasons:
                    own_reasons[split] = str(obstacle)
                continue
            own = Block.whole(np.arange(train.size), number)
            asked = RowSets.single(np.arange(train.size, task.n_rows))
            parts = [take(predictions, query.span(split)) for predictions in into]
            recipe = self._recipes[0]  # The others differ only in what is swept.
            with ONE_BLAS_THREAD, np.errstate(all="ignore"):
                path = self._path(self._recipes, task, self._seed)
                verdicts = path.predict(own, asked, parts)
            for own_reasons, part, verdict in zip(reasons, parts, verdicts, strict=True):
                if found := fallbacks(path, recipe, verdict, asked, part):
                    own_reasons[split] = found[0]
        return reasons

    def transform_all(self) -> Task:
        rows = np.arange(self._task.n_rows)
        with collect_warnings():  # The splits will give them again.
            return self._transform(rows, rows[:0], -1)

    def check_gain(self, transformed: Task) -> None:
        """Raise unless the path repays its set-up on each task of this size."""
        name, X = self._recipes[0].estimator_type.__name__, transformed.matrix.values
        if name not in _MOST_CELLS or len(self._recipes) > 1:
            return
        if X.size > _MOST_CELLS[name] or X.shape[1] > _MOST_COLUMNS:
            raise NoFastPath(
                f"after other steps than a StandardScaler, {name}'s fast path does not pay on "
                "data of this size; apply steps that learn nothing from the data beforehand"
            )

    def _transform(self, train: Ints, query: Ints, number: int) -> Task:
        """The training rows and then the query rows, whose targets it does not reveal."""
        task, truth = self._task, self._task.truth
        try:
            model = self._steps.fit(train, number)
            parts = [last_step(model)[1].X_]
            if query.size:
                parts.append(model.predict(take_rows(task.X, query)))
        except Exception as error:  # The refit will meet it again, and report it.
            raise NoFastPath(f"its earlier steps raised {type(error).__name__}") from error
        matrices = [as_matrix(part) for part in parts]
        for matrix, size in zip(matrices, (train.size, query.size), strict=False):
            if matrix.obstacle:
                raise NoFastPath(
                    "its earlier steps give sparse, missing or non-numeric values; "
                    "make them dense numbers, as with sparse_output=False or an imputer"
                )
            if matrix.values.shape != (size, matrices[0].values.shape[1]):
                raise NoFastPath("its earlier steps do not keep the shape of their output")
            if matrix.is_low_precision and not self._path.casts_to_float32:
                raise NoFastPath("its earlier steps give float32; make them give float64")
        rows = np.concatenate([train, np.resize(train, query.size)])
        X = np.concatenate([matrix.values for matrix in matrices])
        if matrices[0].is_low_precision:
            X = X.astype(scaler_dtype(parts[0]))
        truth = truth.of_rows(rows)
        own = Task(X, task.y[rows], truth, fit_weights=of_rows(task.fit_weights, rows))
        for recipe in self._recipes:
            if obstacle := self._path.obstacle(recipe, own):
                raise NoFastPath(obstacle)
        return own
