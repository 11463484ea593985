"""What the paths of self-tuning estimators share. They read tables only, so X is made one."""

import numbers
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastresample._core._predictions import Predictions, take
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import Array, Bools, Ints
from fastresample.fitters._fast_path import FastPath, NoFastPath, Recipe
from fastresample.fitters._rules import Rule
from fastresample.fitters._verdicts import Verdicts
from fastresample.fitters.paths._blocks import chunks
from fastresample.fitters.steps._rescale import Standardise
from fastresample.fitters.steps._splits import Setting, Splits
from fastresample.fitters.steps._tables import Numbers, Values
from fastresample.fitters.steps._writing import can_be_dense
from fastresample.splitters._block import Block

SHARED_REASONS = (
    "two penalties score so nearly alike in its inner splits that rounding chooses between them",
    "its own cv cannot split the training set, or leaves a fold without weight or a class",
    "rounding decides whether the scaler takes a column to be constant",
)
"""Each path lists them after its own two."""
TIED_PENALTIES, NO_FOLDS, UNSURE_SCALE = 3, 4, 5
_NUMBERS_AT_ONCE = 1 << 17


def listing(each: Rule) -> Rule:
    def accepts(given: Any) -> bool:
        is_flat = isinstance(given, list | tuple) or np.ndim(given) == 1
        is_list = is_flat and isinstance(given, list | tuple | np.ndarray)
        return is_list and len(given) > 0 and all(map(each.accepts, given))

    return Rule(accepts, f"a list, each item {each.wanted}")


def either(*rules: Rule) -> Rule:
    wanted = ", or ".join(rule.wanted for rule in rules)
    return Rule(lambda given: any(rule.accepts(given) for rule in rules), wanted)


POSITIVE = Rule(
    lambda given: isinstance(given, numbers.Real) and 0 < float(given) < np.inf, "a positive number"
)


def rivals_of_least(losses: Array, margins: Array) -> tuple[Ints, Bools]:
    """Along the last axis: the first of the least losses, and which may be as small, itself too.

    With a NaN, all may.
    """
    winners = losses.argmin(axis=-1)
    bound = np.take_along_axis(losses + margins, winners[..., None], -1)
    return winners, ~(losses - margins > bound)


class SelfTuning(FastPath):
    @classmethod
    @abstractmethod
    def obstacle_at(cls, recipe: Recipe, task: Task, width: int) -> str | None:
        """Why it cannot take so many columns of this task's rows."""

    @classmethod
    @abstractmethod
    def tune(cls, recipe: Recipe, table: Numbers, into: Predictions) -> Ints:
        """`predict_table` for one recipe."""

    @classmethod
    def needs_dense_rows(cls, recipe: Recipe, table: Numbers) -> bool:
        return True

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        return cls.obstacle_at(recipe, task, task.matrix.values.shape[1])

    @classmethod
    def takes_table(cls, recipe: Recipe, table: Numbers) -> bool:
        """Or raise, since a training set on its own would not know its groups and copies."""
        if obstacle := cls.obstacle_at(recipe, table.splits.setting.task, int(table.n_kept[0])):
            raise NoFastPath(obstacle)
        if cls.needs_dense_rows(recipe, table) and not can_be_dense(table):
            raise NoFastPath("its steps give a sparse matrix that is too large to make dense")
        return True

    @classmethod
    def predict_table(
        cls, recipes: Sequence[Recipe], table: Numbers, into: Sequence[Predictions]
    ) -> Verdicts:
        return [cls.tune(recipe, table, own) for recipe, own in zip(recipes, into, strict=True)]

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        self._recipes = [replace(own, is_single=task.matrix.is_low_precision) for own in recipes]
        self._setting, self._values = Setting(task, seed), Values.of(task.matrix.values)

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Verdicts:
        codes, scaler = np.full((len(into), len(block)), UNSURE_SCALE), self._recipes[0].scaler
        step = _NUMBERS_AT_ONCE // self._values.array.shape[1]
        for own_splits, entries, part, asked in chunks(block, query, step):
            splits = Splits.of(self._setting, part, asked)
            table: Any = Numbers.of(self._values, splits, is_discrete=False)
            table = Standardise.of(scaler)(table) if scaler else table
            is_sure = np.ones(len(part), bool)
            for note in table.notes:
                is_sure &= ~note.splits
            if is_sure.any():
                table = table.select(np.flatnonzero(is_sure))
                places = entries.start + table.splits.entries
                found = [take(own, places) for own in into]
                verdicts = self.predict_table(self._recipes, table, found)
                codes[:, own_splits.start + table.splits.places] = verdicts
                for predictions, own in zip(into, found, strict=True):
                    for output, array in own.items():
                        predictions[output][places] = array
            splits.scratch.clear()  # Its tables refer to it, and would wait for the collector.
        return list(codes)
