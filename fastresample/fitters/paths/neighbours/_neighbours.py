"""The exact fast path of `KNeighborsClassifier` and `KNeighborsRegressor`."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from types import SimpleNamespace
from typing import ClassVar

import numpy as np
import sklearn
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from fastresample._core._features import Matrix
from fastresample._core._interrupts import haltable
from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import EPSILON, NO_INTS, Bools, Floats, Floats2, Ints
from fastresample.fitters._fast_path import FastPath, Recipe, target_precision_obstacle
from fastresample.fitters._rules import COUNT, IGNORED, Rules, one_of
from fastresample.fitters._verdicts import RowVerdict, Verdicts
from fastresample.fitters.paths._blocks import chunks, count_by_split
from fastresample.fitters.paths.neighbours._nearby import Nearby, NearbyLists
from fastresample.fitters.paths.neighbours._search import (
    Lists,
    Training,
    Tree,
    build_tree,
    list_by_products,
    list_by_tree,
    new_lists,
    new_training,
)
from fastresample.fitters.paths.neighbours._votes import (
    RAN_OUT,
    SURE,
    Asked,
    Rule,
    Votes,
    find_norms,
    vote,
)
from fastresample.fitters.steps._scaler import Scaler, ScalerFitter
from fastresample.fitters.steps._tables import Numbers
from fastresample.fitters.steps._writing import can_be_dense, write_rows
from fastresample.splitters._block import Block

LIST_BYTES = 1 << 28
"""The most that the shared lists may take. Beyond it, each split searches for itself."""
_LISTED_PER_CALL = 1 << 18
_SCALED_AT_ONCE = 1 << 19
_MOST_COLUMNS_FOR_TREE = 15
"""Also where scikit-learn's ``algorithm="auto"`` turns to brute force."""
_FEWEST_CELLS_FOR_PRODUCTS = 1 << 13
_MOST_COLUMNS_FOR_FEW_FITS = 128
_MOST_ROWS_FOR_EARLY_LISTS = 4096
_ROWS_FOR_CENTRE, _SPARE_PLACES = 256, 2

_RULES: Rules = {
    "n_neighbors": COUNT,
    "weights": one_of("uniform", "distance", None),
    "algorithm": one_of("auto", "ball_tree", "kd_tree", "brute"),
    "leaf_size": COUNT,
    "metric": one_of("minkowski", "euclidean", "l2", "manhattan", "cityblock", "l1"),
    "p": one_of(1, 2, 1.0, 2.0),
    "metric_params": one_of(None),
    "n_jobs": IGNORED,
}


class Neighbours(FastPath):
    rules: ClassVar[Mapping[type, Rules]] = {
        KNeighborsClassifier: _RULES,
        KNeighborsRegressor: _RULES,
    }
    method = "shared neighbour search"
    fallback_reasons = (
        "rows with different targets tie for the last neighbour, or nearly so; "
        "centre X, or add a little noise to it",
    )
    swept = ("n_neighbors",)
    hands_back_by_row = True
    fits_sparse_alike = True
    fits_targets_apart = True

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        X, k = task.matrix.values, recipe.params["n_neighbors"]
        if k > len(X):
            return f"n_neighbors={k} exceeds the {len(X)} rows; lower it"
        if max(X.max(), -X.min()) > 1e100:
            return "X is so large that distances may overflow; scale it"
        return target_precision_obstacle(task)

    @classmethod
    def fewest_fits(cls, recipe: Recipe, task: Task) -> int:
        # In very many columns one search costs more than scikit-learn's; only sharing it pays.
        is_very_wide = (
            not recipe.scaler.scales and task.matrix.values.shape[1] > _MOST_COLUMNS_FOR_FEW_FITS
        )
        return 20 if is_very_wide else super().fewest_fits(recipe, task)

    @classmethod
    def repays_single_fit(cls, n_train: int, n_query: int) -> bool:
        # The search wades through the query rows too.
        return n_query * (n_train + n_query) <= 15_000 * n_train

    @classmethod
    def counts_votes(cls, recipe: Recipe) -> bool:
        return bool(recipe.params["weights"] != "distance")

    @classmethod
    def takes_table(cls, recipe: Recipe, table: Numbers) -> bool:
        task = table.splits.setting.task
        is_small = 16 * task.n_rows * _length_if_nearby(recipe.params["n_neighbors"]) <= LIST_BYTES
        is_plain = not (recipe.is_single or target_precision_obstacle(task))
        is_shared = table.splits.is_shared and not table.is_mostly_dropped
        return is_shared and is_small and is_plain and can_be_dense(table)

    @classmethod
    def predict_table(
        cls, recipes: Sequence[Recipe], table: Numbers, into: Sequence[Predictions]
    ) -> Verdicts:
        splits, first = table.splits, recipes[0]
        key = first.steps and first.steps.key, repr(first.params), first.scaler
        recipes = [replace(own, scaler=Scaler()) for own in recipes]
        everyone = RowSets.single(np.arange(len(table.values.array)))
        k = int(max(own.params["n_neighbors"] for own in recipes))

        def path_of(split: int) -> "Neighbours":
            X = write_rows(table, everyone, int(table.n_kept[0]), first=split)
            task = Task(X, everyone.rows, splits.truth)
            vars(task)["matrix"] = Matrix(X)  # It is finite, and so needs no second reading.
            return cls(recipes, task, 0)

        leader = path_of(0)
        search = partial(leader._lists_of_all, min(_length_if_nearby(k), everyone.rows.size + 1))
        nearby = splits.lasting(key, NearbyLists).of(table, leader._rule.is_squared, search)
        is_doubtful = np.empty((len(into), splits.query.rows.size), bool)
        step = _LISTED_PER_CALL // ((k + _SPARE_PLACES) * int(splits.query.sizes.max(initial=1)))
        for place, entries, block, query in chunks(splits.block, splits.query, step):
            votes = leader._blank_votes(query.rows.size, into[0])
            if nearby is not None:
                leader._vote_nearby(nearby, table, place.start, block, query, votes)
            left = np.flatnonzero((votes.verdicts == RAN_OUT).any(axis=0))
            unsettled = RowSets(left, left.searchsorted(query.offsets))
            for split in np.flatnonzero(unsettled.sizes).tolist():
                path = path_of(place.start + split) if place.start + split else leader
                own = unsettled[split]
                asked = RowSets.single(query.rows[own])
                found = path._votes(block.part(split, split + 1), asked, None, into[0])
                for whole, part in zip(votes, found, strict=True):
                    if part.size:  # Else it was not asked for.
                        whole[:, own] = part
            is_doubtful[:, entries] = votes.verdicts != SURE
            _enter(votes, into, entries)
        return list(count_by_split(is_doubtful, splits.query) == 0)

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        self._scaler, self._truth = recipes[0].scaler, task.truth
        self._X = X = task.matrix.values
        params = recipes[0].params
        is_minkowski = params["metric"] == "minkowski"
        is_squared = params["p"] == 2 if is_minkowski else params["metric"] in ("euclidean", "l2")
        ks = np.array([recipe.params["n_neighbors"] for recipe in recipes], np.int64)
        is_wide, is_auto = X.shape[1] > _MOST_COLUMNS_FOR_TREE, params["algorithm"] == "auto"
        most_rows_for_brute = (2 * ks + 1) * is_auto
        if params["algorithm"] == "brute" or (is_auto and is_wide) or recipes[0].is_sparse:
            most_rows_for_brute[:] = np.iinfo(np.int64).max
        is_rescaled = bool(self._scaler or recipes[0].steps)
        self._rule = Rule(
            task.truth.codes, task.truth.values, ks, most_rows_for_brute,
            params["weights"] == "distance", bool(is_squared), is_rescaled,
            2 * EPSILON * (X.shape[1] + 8),
        )  # fmt: skip
        # Enough to hold k + 1 rows of nearly every training set that has half of all rows.
        self._length = min(2 * int(ks.max()) + 12, len(X) + 1)
        by_products = is_wide and is_squared and X.size >= _FEWEST_CELLS_FOR_PRODUCTS
        self._by_products = bool(by_products)
        self._scaler_fitter, self._ones = ScalerFitter(self._scaler, X), np.ones((1, X.shape[1]))
        # The lists follow from X alone, so that they also serve other targets.
        blank = SimpleNamespace(lock=threading.Lock(), n_asked=0, lists=None)
        self._shared = task.readings.setdefault(("neighbours", is_squared, self._length), blank)

    @cached_property
    def _tree(self) -> Tree:
        return build_tree(self._X, self._scaler.scales)

    @cached_property
    def _centre(self) -> Floats:
        centre: Floats = self._X[:: 1 + len(self._X) // _ROWS_FOR_CENTRE].mean(axis=0)
        return centre

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Verdicts:
        shared = self._shared_lists(query.rows)
        is_doubtful = np.empty((len(into), query.rows.size), bool)
        step = _SCALED_AT_ONCE // sum(self._X.shape) if self._scaler else len(block)
        for _, entries, part, asked in chunks(block, query, step):
            votes = self._votes(part, asked, shared, into[0])
            is_doubtful[:, entries] = votes.verdicts != SURE
            _enter(votes, into, entries)
        is_trusted = count_by_split(is_doubtful, query) == 0
        return [
            own if own.all() else RowVerdict(own, self._needed(block, query, by_entry))
            for own, by_entry in zip(is_trusted, is_doubtful, strict=True)
        ]

    def _votes(
        self, block: Block, query: RowSets, shared: Lists | None, wanted: Predictions
    ) -> Votes:
        """By the shared lists; where those run out, by the split's own, short and then long."""
        rule, votes = self._rule, self._blank_votes(query.rows.size, wanted)
        training, (weights, norms) = self._training(block), self._weights_and_norms(block, query)
        entries = np.arange(query.rows.size)
        if self._scaler and not (is_clear := weights < 1e100).all():
            entries = entries[np.repeat(is_clear.all(axis=1), query.sizes)]

        def settle(own: Ints, offsets: Ints, lines: Ints, lists: Lists) -> None:
            asked = Asked(own, offsets, lines, lists is shared or self._by_products)
            n_steps = own.size * self._length * rule.ks.size
            haltable(vote, n_steps)(rule, training, asked, lists, norms, votes)

        if shared is not None:
            lines = query.rows if entries.size == query.rows.size else query.rows[entries]
            settle(entries, entries.searchsorted(query.offsets), lines, shared)
        shortest = int(rule.ks.max()) + (2 if self._by_products else 1)
        for length in (min(shortest, self._length), self._length):
            if not (has_run_out := votes.verdicts == RAN_OUT).any():
                break
            entries = entries[has_run_out.any(axis=0)[entries]]
            step = max(1, _LISTED_PER_CALL // length)
            for start in range(0, entries.size, step):
                own = entries[start : start + step]
                asked = RowSets(query.rows[own], own.searchsorted(query.offsets))
                lists = self._search(block, training, asked, weights, length)
                settle(own, asked.offsets, np.arange(own.size), lists)
        return votes

    def _vote_nearby(
        self, nearby: Nearby, table: Numbers, first: int, block: Block, query: RowSets, votes: Votes
    ) -> None:
        """For the table's splits from `first` on, of whose X only the shape is this path's."""
        rule, training, entries = self._rule, self._training(block), np.arange(query.rows.size)
        length, kind = int(rule.ks.max()) + _SPARE_PLACES, rule.is_squared + self._by_products
        lists, norms = nearby.listed(table, first, training, query, length, kind)
        asked = Asked(entries, query.offsets, entries, self._by_products)
        haltable(vote, lists.rows.size * rule.ks.size)(rule, training, asked, lists, norms, votes)

    def _training(self, block: Block) -> Training:
        if block.is_complement.all():
            return new_training(len(self._X), block.universe, block.test)
        return new_training(len(self._X), NO_INTS, block.train)

    def _weights_and_norms(self, block: Block, query: RowSets) -> tuple[Floats2, Floats]:
        """The columns' weights in a distance, by split or for all; and each entry's norm."""
        if not self._scaler:
            if query.rows.size >= len(self._X):
                return self._ones, self._plain_norms[query.rows]
            return self._ones, _norms(self._X[query.rows], self._rule.is_squared)
        learnt, norms = self._scaler_fitter.fit(block.train), np.empty(query.rows.size)
        weights = 1 / (learnt.squared_scale if self._rule.is_squared else learnt.scale)
        find_norms(
            self._X, query.rows, query.offsets, learnt.shift, weights, self._rule.is_squared, norms
        )
        return weights, norms

    @cached_property
    def _plain_norms(self) -> Floats:
        return _norms(self._X, self._rule.is_squared)

    def _search(
        self, block: Block, training: Training, query: RowSets, weights: Floats2, length: int
    ) -> Lists:
        """Each entry's nearest rows in its own training set."""
        X, lists = self._X, new_lists(query.rows.size, length)
        if not self._by_products:
            search = haltable(list_by_tree, query.rows.size * X.size)
            is_squared = self._rule.is_squared
            search(X, self._tree, training, query.rows, query.offsets, weights, is_squared, lists)
            return lists
        for split in np.flatnonzero(query.sizes).tolist():
            among, span = np.flatnonzero(np.bincount(block.train_of(split))), query.span(split)
            own = Lists(lists.rows[span], lists.distances[span])
            list_by_products(
                X, query[split], among, self._centre, weights[split % len(weights)], own
            )
        return lists

    def _needed(self, block: Block, query: RowSets, is_doubtful: Bools) -> Bools:
        """The doubtful entries, or all of a split where the estimator's answer for a row
        could depend on the rows asked with it: through rounding, or through its threads,
        which share out the training rows only while the query is small."""
        if not self._has_exact_distances:
            return np.ones_like(is_doubtful)
        written = block.written_train
        n_train = block.universe.size - block.test.sizes if written is None else written.sizes
        most = np.minimum(n_train, 4 * sklearn.get_config()["pairwise_dist_chunk_size"])
        is_needed: Bools = is_doubtful | np.repeat(query.sizes > most, query.sizes)
        return is_needed

    @cached_property
    def _has_exact_distances(self) -> bool:
        X = self._X
        is_small = 4 * X.shape[1] * max(X.max(), -X.min()) ** 2 < 2**53
        return bool(is_small and not self._scaler and (X.round() == X).all())

    def _shared_lists(self, query: Ints) -> Lists | None:
        """By row, made once enough rows have been asked for. They change no result."""
        n_rows = len(self._X)
        if self._scaler.scales or 16 * n_rows * self._length > LIST_BYTES:
            return None
        with (shared := self._shared).lock:
            shared.n_asked += query.size
            # Lists pay from the second repeat on, or at once in place of many small products.
            is_early = self._by_products and n_rows <= _MOST_ROWS_FOR_EARLY_LISTS
            if shared.lists is None and shared.n_asked > (n_rows // 2 if is_early else 2 * n_rows):
                shared.lists = self._lists_of_all(self._length)
            lists: Lists | None = shared.lists
            return lists

    def _lists_of_all(self, length: int) -> Lists:
        everyone = RowSets.single(np.arange(len(self._X)))
        block = Block.of_pairs(-1, everyone.rows, everyone, everyone)
        training = new_training(len(self._X), NO_INTS, everyone)
        return self._search(block, training, everyone, self._ones, length)

    def _blank_votes(self, n_entries: int, wanted: Predictions) -> Votes:
        n_recipes = self._rule.ks.size
        width = self._truth.classes.size or self._truth.values.shape[1]
        n_means = n_entries * ("values" in wanted or "probabilities" in wanted)
        return Votes(
            np.zeros((n_recipes, n_entries * ("labels" in wanted)), np.int64),
            np.zeros((n_recipes, n_means, width)),
            np.full((n_recipes, n_entries), RAN_OUT),
        )


def _norms(X: Floats2, is_squared: bool) -> Floats:
    norms: Floats = np.einsum("ij,ij->i", X, X) if is_squared else np.abs(X).sum(axis=1)
    return norms


def _enter(votes: Votes, into: Sequence[Predictions], entries: slice) -> None:
    for recipe, predictions in enumerate(into):
        for output, array in predictions.items():
            array[entries] = (votes.labels if output == "labels" else votes.means)[recipe]


def _length_if_nearby(n_neighbours: int) -> int:
    """In many columns, a little more distance takes in many more rows."""
    return 5 * int(n_neighbours) + 40
