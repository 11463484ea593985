"""The fast path of `RidgeClassifier`: ridge on a target of ±1 for each class."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.linear_model import Ridge, RidgeClassifier

from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._truth import Truth, regression_truth
from fastresample._core._types import Floats, Floats2, Ints, Ints2
from fastresample.fitters._fast_path import Exactness, FastPath, Recipe
from fastresample.fitters._rules import Rules, class_weights
from fastresample.fitters._tied_ranks import hash_rows
from fastresample.fitters._verdicts import TRUSTED, Verdicts, as_codes
from fastresample.fitters.paths._blocks import defining_rows
from fastresample.fitters.paths._class_scores import ROUNDING, doubt_close_calls, write_outputs
from fastresample.fitters.paths._class_weights import fixed_class_weights
from fastresample.fitters.paths.linear._least_squares import LeastSquares
from fastresample.fitters.steps._splits import Splits, remembered
from fastresample.fitters.steps._tables import Numbers
from fastresample.splitters._block import Block

_LACKS_CLASS = len(LeastSquares.fallback_reasons) + 1
_MOST_CLASSES = 100

_Fit = Callable[[Ints, Floats | None, Sequence[Predictions]], Any]
"""Ridge on those splits, with class weights that balance them, if any; gives its verdicts."""


class RidgeClasses(FastPath):
    rules: ClassVar[Mapping[type, Rules]] = {
        RidgeClassifier: {**LeastSquares.rules[Ridge], "class_weight": class_weights("balanced")}
    }
    method = LeastSquares.method
    fallback_reasons = (*LeastSquares.fallback_reasons, "the training set lacks a class")
    minds_ties = True
    swept = ("alpha",)

    @classmethod
    def exactness(cls, recipe: Recipe) -> Exactness:
        return LeastSquares.exactness(recipe)

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        if task.truth.classes.size > _MOST_CLASSES:
            return f"the fast path takes {_MOST_CLASSES} classes, not {task.truth.classes.size:,}"
        try:
            _fixed_weights(recipe, task.truth)
        except ValueError:
            return "class_weight names a label that y lacks"
        return None

    @classmethod
    def takes_table(cls, recipe: Recipe, table: Numbers) -> bool:
        setting, key = table.splits.setting, ("ridge classes", repr(recipe.params["class_weight"]))
        obstacle = remembered(setting.memory, key, lambda: cls.obstacle(recipe, setting.task))
        return not obstacle and LeastSquares.takes_table(recipe, table)

    @classmethod
    def predict_table(
        cls, recipes: Sequence[Recipe], table: Numbers, into: Sequence[Predictions]
    ) -> Verdicts:
        def fit(numbers: Ints, balance: Floats | None, values: Sequence[Predictions]) -> Verdicts:
            part = table.part(numbers)
            own = _as_regression(recipes[0], part.splits, balance)
            return LeastSquares.predict_table(recipes, replace(part, splits=own), values)

        splits = table.splits
        return _classify(recipes[0], splits.truth, splits.block, splits.query, fit, into)

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        self._recipe, self._truth = recipes[0], task.truth
        weights = _weighted(task.fit_weights, _fixed_weights(recipes[0], task.truth), task.truth)
        regression = Task(task.matrix.values, task.y, _signs(task.truth), fit_weights=weights)
        self._ridge, self._weights = LeastSquares(recipes, regression, seed), weights
        self.row_hashes = hash_rows(task.matrix.values)

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Verdicts:
        def fit(numbers: Ints, balance: Floats | None, values: Sequence[Predictions]) -> Verdicts:
            part, ridge = (
                block if numbers.size == len(block) else block.select(numbers),
                self._ridge,
            )
            if balance is not None:
                ridge = ridge.with_weights(_weighted(self._weights, balance, self._truth))
            asked = part.test if query is block.test else query.select(numbers)[0]
            return ridge.predict(part, asked, values)

        return _classify(self._recipe, self._truth, block, query, fit, into)


def _as_regression(recipe: Recipe, splits: Splits, balance: Floats | None) -> Splits:
    truth = splits.truth

    def make() -> tuple[Truth, Floats, Ints]:
        weights = _weighted(splits.weights, _fixed_weights(recipe, truth), truth)
        return _signs(truth), weights, truth.codes  # Which keeps their id from being reused.

    # Shared sums are known by their targets, so each weighting has a copy of its own.
    key = "signs", id(truth.codes), repr(recipe.params["class_weight"])
    signs, weights, _ = splits.lasting(key, make)
    own = replace(splits, truth=signs, weights=_weighted(weights, balance, truth))
    if balance is None:
        return own
    return replace(own, setting=replace(own.setting, memory={}), scratch={})


def _classify(
    recipe: Recipe,
    truth: Truth,
    block: Block,
    query: RowSets,
    fit: _Fit,
    into: Sequence[Predictions],
) -> Verdicts:
    n_outputs = truth.classes.size if truth.classes.size > 2 else 1
    scores = np.zeros((len(into), query.rows.size, n_outputs))
    codes = np.full((len(into), len(block)), _LACKS_CLASS)
    for numbers, balance in _alike(recipe, _class_counts(truth, block)):
        entries = query.select(numbers)[1]
        values = np.zeros((len(into), entries.size, n_outputs))
        verdicts = fit(numbers, balance, [{"values": own} for own in values])
        scores[:, entries], codes[:, numbers] = values, [as_codes(own) for own in verdicts]
    for own, verdict, predictions in zip(scores, codes, into, strict=True):
        if "labels" in predictions:
            doubt_close_calls(own, query.offsets, ROUNDING, verdict)
        own[(verdict != TRUSTED).repeat(query.sizes)] = 0.0
        write_outputs(own, predictions)
    return list(codes)


def _alike(recipe: Recipe, counts: Ints2) -> Iterator[tuple[Ints, Floats | None]]:
    """The splits that have every class, in groups that weight them alike, and so share sums."""
    numbers = np.flatnonzero(counts.all(axis=1))
    if recipe.params["class_weight"] != "balanced":
        yield from [(numbers, None)] * bool(numbers.size)
        return
    kinds, groups = np.unique(counts[numbers], axis=0, return_inverse=True)
    for at, kind in enumerate(kinds):
        yield numbers[groups.reshape(-1) == at], kind.sum() / (kind.size * kind)


def _class_counts(truth: Truth, block: Block) -> Ints2:
    """Of each training set."""
    sets, n_classes = defining_rows(block), truth.classes.size
    cells = sets.set_numbers() * n_classes + truth.codes[sets.rows]
    counts = np.bincount(cells, minlength=len(block) * n_classes).reshape(-1, n_classes)
    if block.is_complement.any():
        whole = np.bincount(truth.codes[block.universe], minlength=n_classes)
        counts[block.is_complement] = whole - counts[block.is_complement]
    return counts


def _signs(truth: Truth) -> Truth:
    classes = np.arange(truth.classes.size == 2, truth.classes.size)
    signs: Floats2 = np.where(truth.codes[:, None] == classes, 1.0, -1.0)
    return regression_truth(signs)


def _fixed_weights(recipe: Recipe, truth: Truth) -> Floats | None:
    is_fixed = recipe.params["class_weight"] not in (None, {}, "balanced")
    return fixed_class_weights(recipe.params, truth) if is_fixed else None


def _weighted(weights: Floats, by_class: Floats | None, truth: Truth) -> Floats:
    if by_class is None:
        return weights
    return by_class[truth.codes] * (weights if weights.size else 1.0)
