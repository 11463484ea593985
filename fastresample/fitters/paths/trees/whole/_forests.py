"""Fit trees and forests split by split, with scikit-learn's samples, weights and columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastresample._core._interrupts import haltable
from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._truth import weights_of
from fastresample._core._types import NO_FLOATS, NO_INTS, Floats, Floats2, Ints
from fastresample._sklearn import FOREST_DRAWS_BY_WEIGHT
from fastresample.fitters._fast_path import Recipe
from fastresample.fitters.paths.trees._cuts import ENTROPY, GINI
from fastresample.fitters.paths.trees._params import (
    IMPURITIES,
    Params,
    cuts_at_random,
    draws_by_weight,
    has_whole_weights,
    is_count,
    row_weights,
    sharing_fits,
)
from fastresample.fitters.paths.trees._samples import MAY_BE_REFUSED, TIED_CUTS
from fastresample.fitters.paths.trees._ties import least_watched
from fastresample.fitters.paths.trees.whole._bagging import WHOLE_TREE_ADDERS, Bag
from fastresample.fitters.paths.trees.whole._limits import limits_of, steps_of_tree
from fastresample.fitters.paths.trees.whole._records import Spaces
from fastresample.fitters.paths.trees.whole._rivals import rivals_differ
from fastresample.fitters.paths.trees.whole._streams import new_twister, twister_of
from fastresample.fitters.paths.trees.whole._table import Table
from fastresample.fitters.paths.trees.whole._tables import Tables
from fastresample.splitters._block import Block

_EXACT_SUMS = 2.0**53
_TIES_IN_STEP = 24
"""A regression tree's draws hardly ever stay in step through so many."""
_COLUMNS_PER_DRAW = 32
"""A node that draws on its own must first put all columns in order."""


class Forests:
    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        self._params, self._seed = [recipe.params for recipe in recipes], seed
        self._tables, self._codes = Tables(recipes[0], task), task.truth.codes
        self._weights = row_weights(recipes[0].params, task)
        self._has_whole_weights = [has_whole_weights(own, task.fit_weights) for own in self._params]
        self._n_classes, self._targets = task.truth.classes.size, task.truth.values
        if self._n_classes:
            self._targets = self._codes[:, None].astype(float)
        self._has_whole_targets = bool((self._targets == np.floor(self._targets)).all())
        self._largest_square = float(np.square(self._targets).sum(axis=1).max())
        self._is_random = cuts_at_random(recipes[0])
        self._families = sharing_fits(self._params)

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> list[Ints]:
        verdicts, spaces = np.zeros((len(into), len(block)), np.int64), Spaces(self._is_random)
        for split, span in enumerate(query.spans()):
            train = block.train_of(split)
            table = self._tables.of(train) if train.size else None
            if table is None:
                verdicts[:, split] = MAY_BE_REFUSED
                continue
            for by_depth in self._families:
                means: dict[int, Floats2] = {}
                verdict, depth_reached = 0, np.inf
                for members in by_depth:
                    params = self._params[members[0]]
                    sizes = [self._params[at].get("n_estimators", 1) for at in members]
                    # A limit that the deeper trees never met changes none of their draws.
                    is_met = depth_reached >= (params["max_depth"] or np.inf)
                    if is_met or not means.keys() >= {*sizes}:
                        means, verdict, depth_reached = self._fit(
                            members[0],
                            sizes,
                            table,
                            train,
                            query.rows[span],
                            block.first + split,
                            spaces,
                        )
                    verdicts[members, split] = verdict
                    for at, size in zip(members, sizes, strict=True):
                        for output, array in () if verdict else into[at].items():
                            array[span] = (
                                means[size].argmax(1) if output == "labels" else means[size]
                            )
        return list(verdicts)

    def _fit(
        self,
        recipe: int,
        sizes: list[int],
        table: Table,
        train: Ints,
        query: Ints,
        split: int,
        spaces: Spaces,
    ) -> tuple[dict[int, Floats2], int, float]:
        """Predictions by number of trees, a verdict, and the deepest level that was searched."""
        params = self._params[recipe]
        impurity, is_random = IMPURITIES[params["criterion"]], self._is_random
        width = self._n_classes or self._targets.shape[1]
        n_targets = 1 if impurity == GINI and width == 2 else width
        if (bag := self._bag(params, train, split)) is None:
            return {}, MAY_BE_REFUSED, np.inf
        mass = bag.n_draws * bag.weights.max() if bag.n_draws else bag.weights.sum()
        is_whole = self._has_whole_weights[recipe]
        is_exact = (
            is_whole and self._has_whole_targets and mass * self._largest_square < _EXACT_SUMS
        )
        limits = limits_of(params, impurity, n_targets, train.size, table, bool(is_exact))
        if not (is_exact or is_random or bag.n_draws) and limits.max_features >= len(table.bins):
            is_balanced = isinstance(params.get("class_weight"), str)
            limits = limits._replace(fewest_watched=float(least_watched(train.size, is_balanced)))
        if not limits.max_leaves and len(table.bins) <= _COLUMNS_PER_DRAW * limits.max_features:
            if params["random_state"] is None:
                limits = limits._replace(most_ties=0)
            elif not (is_exact or self._n_classes):
                limits = limits._replace(most_ties=_TIES_IN_STEP)
        most_weight = int(mass) + 1 if is_whole and impurity == ENTROPY else 0
        space = spaces.of(table, limits, query.size, most_weight)
        add_trees = WHOLE_TREE_ADDERS[limits.n_targets == 1, is_random]
        sums, means, n_grown = np.zeros((query.size, width)), {}, 0
        for size in sorted({*sizes}):
            n_trees, n_grown = int(size) - n_grown, int(size)
            n_steps = n_trees * (steps_of_tree(table, limits) + bag.n_draws)
            haltable(add_trees, n_steps)(table, limits, bag, n_trees, query, sums, *space)
            means[size] = sums / size
        tree, verdict = space[1], 0 if np.isfinite(sums).all() else MAY_BE_REFUSED
        if tree.counts[1]:
            trained = train[bag.weights > 0]
            if rivals_differ(tree, table.values, np.append(trained, query), trained.size):
                return {}, TIED_CUTS, np.inf
        return means, verdict, tree.counts[2]

    def _bag(self, params: Params, train: Ints, split: int) -> Bag | None:
        given, has_bootstrap = params.get("class_weight"), bool(params.get("bootstrap"))
        weights, chances = weights_of(self._weights, train), NO_FLOATS
        balances_draws = given == "balanced_subsample" and has_bootstrap
        is_balanced = isinstance(given, str) and not balances_draws
        if is_balanced:
            by_weight = "bootstrap" in params and FOREST_DRAWS_BY_WEIGHT
            weights = weights * _balancing(self._codes[train], weights if by_weight else None)
        is_partial = isinstance(given, dict) and len(given) < self._n_classes
        if is_partial and np.unique(self._codes[train]).size < self._n_classes:
            return None
        if not 1e-50 < (total := weights.sum()) < 1e50:
            return None
        n_draws = _count_draws(params["max_samples"], train.size, total) if has_bootstrap else 0
        if n_draws > train.size and not FOREST_DRAWS_BY_WEIGHT:
            return None
        if draws_by_weight(params) and (is_balanced or self._weights.size):
            chances = (weights / total).cumsum()
            chances, weights = chances / chances[-1], np.ones(train.size)
        return Bag(
            train, weights, chances, n_draws, "bootstrap" in params,
            self._codes if balances_draws else NO_INTS, self._targets,
            np.zeros(2 * train.size, np.int64), np.empty(self._n_classes),
            twister_of(params["random_state"], self._seed, split), new_twister(),
        )  # fmt: skip


def _balancing(codes: Ints, weights: Floats | None) -> Floats:
    amounts, is_present = np.bincount(codes, weights), np.bincount(codes) > 0
    by_class: Floats = amounts[is_present].sum() / (is_present.sum() * amounts)
    return by_class[codes]


def _count_draws(given: Any, n_rows: int, total_weight: float) -> int:
    if given is None or is_count(given):
        return int(given or n_rows)
    return max(1, int(given * total_weight) if FOREST_DRAWS_BY_WEIGHT else round(n_rows * given))
