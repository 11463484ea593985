"""The fast path of decision trees, random forests and extra trees."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import Ints
from fastresample._sklearn import TREES_PART_GAPS_AS_KNOWN
from fastresample.fitters._fast_path import Exactness, FastPath, Recipe
from fastresample.fitters._rules import COUNT, FLAG, IGNORED, Rules, class_weights, one_of, or_none
from fastresample.fitters.paths.trees._lazy import LazyTrees
from fastresample.fitters.paths.trees._params import (
    GROWTH,
    count_or_share,
    cuts_at_random,
    precision_obstacle,
    row_weights,
    scales_alone,
)
from fastresample.fitters.paths.trees.whole._forests import Forests
from fastresample.fitters.paths.trees.whole._trials import (
    MOST_TARGETS,
    is_reproduced,
    trial_on_own_data,
    trial_without_ties,
)
from fastresample.splitters._block import Block

_MOST_TALLIED = 1 << 24
"""Whole trees keep a sum for each class or output, in every node."""


def _of_classes(*balances: str) -> Rules:
    criteria = one_of("gini", "entropy", "log_loss")
    return {"criterion": criteria, "class_weight": class_weights(*balances)}


_GROWTH: Rules = {**GROWTH, "monotonic_cst": one_of(None), "categorical_features": one_of(None)}
_TREE: Rules = {**_GROWTH, "splitter": one_of("best", "random")}
_FOREST: Rules = {
    **_GROWTH,
    "n_estimators": COUNT,
    "bootstrap": FLAG,
    "max_samples": or_none(count_or_share(1, 1)),
    "oob_score": FLAG,
    "warm_start": FLAG,
    "n_jobs": IGNORED,
    "verbose": IGNORED,
}
_OF_VALUES: Rules = {"criterion": one_of("squared_error")}
_FOREST_OF_CLASSES = {**_FOREST, **_of_classes("balanced", "balanced_subsample")}


class Trees(FastPath):
    rules: ClassVar[Mapping[type, Rules]] = {
        DecisionTreeClassifier: {**_TREE, **_of_classes("balanced")},
        DecisionTreeRegressor: {**_TREE, **_OF_VALUES},
        RandomForestClassifier: _FOREST_OF_CLASSES,
        RandomForestRegressor: {**_FOREST, **_OF_VALUES},
        ExtraTreesClassifier: _FOREST_OF_CLASSES,
        ExtraTreesRegressor: {**_FOREST, **_OF_VALUES},
    }
    method = "columns ranked once"
    fallback_reasons = (
        "scikit-learn may refuse the training rows, for their weights, a class that they lack, "
        "max_samples or their scale",
        "two cuts of a node are equally good, and rounding chooses between them",
    )
    is_exact = False
    swept = (*_FOREST, "criterion")
    casts_to_float32 = True
    fits_sparse_alike = True

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        params = recipe.params
        try:
            weights = row_weights(params, task)
        except ValueError:
            return "class_weight names labels that y lacks; use those of y"
        if not params.get("bootstrap", True) and (params["max_samples"] or params["oob_score"]):
            return "max_samples and oob_score need bootstrap=True"
        if isinstance(params.get("max_samples"), float) and weights.sum() > 2**31:
            return "max_samples is a fraction of a huge total weight; pass an integer"
        n_targets = task.truth.classes.size or task.truth.values.shape[1]
        is_wide = n_targets > max(2, min(MOST_TARGETS, _MOST_TALLIED // task.n_rows))
        if is_wide and not _is_lazy(recipe, task):
            return "y has too many classes or outputs for the fast path"
        return precision_obstacle(recipe, task)

    @classmethod
    def applies_scaler(cls, recipe: Recipe, task: Task) -> bool:
        return scales_alone(recipe, task)

    @classmethod
    def takes_gaps(cls, recipe: Recipe) -> bool:
        return TREES_PART_GAPS_AS_KNOWN and not (recipe.scaler or recipe.is_sparse)

    @classmethod
    def exactness(cls, recipe: Recipe) -> Exactness:
        return "exact" if is_reproduced(recipe) else "equivalent"

    @classmethod
    def is_exact_on(cls, recipe: Recipe, task: Task) -> bool:
        is_spoilt = is_reproduced(recipe) and not is_reproduced(recipe, task)
        return super().is_exact_on(recipe, task) and not is_spoilt

    @classmethod
    def is_random(cls, recipe: Recipe) -> bool:
        # Even with all columns tried, their random order breaks ties.
        return recipe.params["random_state"] is None

    @classmethod
    def counts_votes(cls, recipe: Recipe) -> bool:
        return is_reproduced(recipe)

    @classmethod
    def trial(cls, recipe: Recipe, task: Task) -> tuple[Recipe, Task] | None:
        if _is_lazy(recipe, task):
            return None
        if recipe.steps is None and is_reproduced(recipe, task):
            return trial_on_own_data(recipe, task)
        may_have_gaps = task.matrix.has_gaps or recipe.steps is not None
        return trial_without_ties(recipe, task, may_have_gaps and cls.takes_gaps(recipe))

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        self._fitters: list[tuple[LazyTrees | Forests, list[int]]] = []
        for is_lazy in (False, True):
            members = [at for at, own in enumerate(recipes) if _is_lazy(own, task) == is_lazy]
            if members:
                fitter = LazyTrees if is_lazy else Forests
                self._fitters.append((fitter([recipes[at] for at in members], task, seed), members))

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Sequence[Ints]:
        verdicts: dict[int, Ints] = {}
        for fitter, members in self._fitters:
            own = fitter.predict(block, query, [into[at] for at in members])
            verdicts.update(zip(members, own, strict=True))
        return [verdicts[at] for at in range(len(into))]


def _is_lazy(recipe: Recipe, task: Task) -> bool:
    """Whether branches that no query enters can be left out."""
    params = recipe.params
    is_plain = params["max_leaf_nodes"] is None and not cuts_at_random(recipe)
    return is_plain and params["random_state"] is None and not task.matrix.has_gaps
