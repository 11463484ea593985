"""The exact fast path of `KNeighborsClassifier` and `KNeighborsRegressor`."""

import numbers
import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
import sklearn
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from fastresample._core._interrupts import haltable
from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import NO_INTS, Bools, Floats2, Floats3, Ints, Ints2
from fastresample.fitters._fast_path import (
    IGNORED,
    FastPath,
    Recipe,
    Rules,
    at_least,
    one_of,
    target_precision_obstacle,
)
from fastresample.fitters._verdicts import Doubts, Verdicts
from fastresample.fitters.paths.neighbours._search import build_tree, list_by_products, list_by_tree
from fastresample.fitters.paths.neighbours._votes import RAN_OUT, SURE, fit_metric, vote
from fastresample.splitters._block import Block

LIST_BYTES = 1 << 28
"""The most that the shared lists may take. Beyond it, each split searches for itself."""
_LISTED_PER_CALL = 1 << 18
_MOST_COLUMNS_FOR_TREE = 15
"""Also where scikit-learn's ``algorithm="auto"`` turns to brute force."""
_FEWEST_CELLS_FOR_PRODUCTS = 1 << 13
_MOST_COLUMNS_FOR_FEW_FITS = 128
_MOST_ROWS_FOR_EARLY_LISTS = 4096

_RULES: Rules = {
    "n_neighbors": at_least(1, numbers.Integral),
    "weights": one_of("uniform", "distance", None),
    "algorithm": one_of("auto", "ball_tree", "kd_tree", "brute"),
    "leaf_size": at_least(1, numbers.Integral),
    "metric": one_of("minkowski", "euclidean", "l2", "manhattan", "cityblock", "l1"),
    "p": one_of(1, 2, 1.0, 2.0),
    "metric_params": one_of(None),
    "n_jobs": IGNORED,
}


class _Lists(NamedTuple):
    lines: Ints
    """For each query entry, its line of the other two."""
    rows: Ints2
    distances: Floats2


class _Votes(NamedTuple):
    """By recipe and query entry. What was not asked for has no entries."""

    labels: Ints2
    means: Floats3
    verdicts: Ints2


_NO_LISTS = _Lists(NO_INTS, np.empty((0, 0), np.int64), np.empty((0, 0)))
_NO_TREE = np.empty((0, 0, 0)), np.empty((0, 0), np.int64), np.empty((0, 0, 0))


class Neighbours(FastPath):
    rules: ClassVar[Mapping[type, Rules]] = {
        KNeighborsClassifier: _RULES,
        KNeighborsRegressor: _RULES,
    }
    method = "shared neighbour search"
    doubt = (
        "rows with different targets tie for the last neighbour, or nearly so; "
        "centre X, or add a little noise to it"
    )
    swept = ("n_neighbors",)
    doubts_single_rows = True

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
            not recipe.scales and task.matrix.values.shape[1] > _MOST_COLUMNS_FOR_FEW_FITS
        )
        return 20 if is_very_wide else super().fewest_fits(recipe, task)

    @classmethod
    def repays_single_fit(cls, n_train: int, n_query: int) -> bool:
        # The search wades through the query rows too.
        return n_query * (n_train + n_query) <= 15_000 * n_train

    @classmethod
    def counts_votes(cls, recipe: Recipe) -> bool:
        return bool(recipe.params["weights"] != "distance")

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        self._recipe, self._truth = recipes[0], task.truth
        self._X = X = task.matrix.values
        params = self._recipe.params
        is_minkowski = params["metric"] == "minkowski"
        self._is_squared = bool(
            params["p"] == 2 if is_minkowski else params["metric"] in ("euclidean", "l2")
        )
        self._ks = np.array([recipe.params["n_neighbors"] for recipe in recipes], np.int64)
        is_wide, is_auto = X.shape[1] > _MOST_COLUMNS_FOR_TREE, params["algorithm"] == "auto"
        if params["algorithm"] == "brute" or (is_auto and is_wide):
            self._most_rows_for_brute = np.full(len(recipes), np.iinfo(np.int64).max)
        else:
            self._most_rows_for_brute = (2 * self._ks + 1) * is_auto
        # Enough to hold k + 1 rows of nearly every training set that has half of all rows.
        self._length = min(2 * int(self._ks.max()) + 12, len(X) + 1)
        self._has_tree = not (is_wide and self._is_squared and X.size >= _FEWEST_CELLS_FOR_PRODUCTS)
        self._tree = build_tree(X, self._recipe.scales) if self._has_tree else _NO_TREE
        self._centre = np.zeros(0) if self._has_tree else X.mean(axis=0)
        self._lock = threading.Lock()
        self._n_asked = 0
        self._shared = _NO_LISTS

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Verdicts:
        lists = self._shared_lists(query.rows)
        if self._has_tree or lists.lines.size:
            is_complement = block.is_complement.all()
            universe = block.universe if is_complement else NO_INTS
            changed = block.test if is_complement else block.train
            votes = self._vote(universe, changed, query, lists, into[0])
        else:
            votes = self._blank_votes(query.rows.size, into[0])
        if not self._has_tree:
            entries = np.flatnonzero((votes.verdicts == RAN_OUT).any(axis=0))
            splits = query.offsets.searchsorted(entries, "right") - 1
            for split in np.unique(splits).tolist():
                train = block.part(split, split + 1).train
                own = entries[slice(*splits.searchsorted((split, split + 1)))]
                self._search_split(train, query.rows, own, votes, into[0])
        is_trusted = np.ones((len(into), len(block)), bool)
        recipes, entries = np.nonzero(votes.verdicts != SURE)
        is_trusted[recipes, query.offsets.searchsorted(entries, "right") - 1] = False
        for recipe, predictions in enumerate(into):
            for output, array in predictions.items():
                array[:] = (votes.labels if output == "labels" else votes.means)[recipe]
        return [
            own if own.all() else Doubts(own, self._needed(block, query, verdicts != SURE))
            for own, verdicts in zip(is_trusted, votes.verdicts, strict=True)
        ]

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
        X, has_scaler = self._X, self._recipe.centres or self._recipe.scales
        is_small = 4 * X.shape[1] * max(X.max(), -X.min()) ** 2 < 2**53
        return bool(is_small and not has_scaler and (X.round() == X).all())

    def _shared_lists(self, query: Ints) -> _Lists:
        """Made once enough rows have been asked for. They change no result."""
        X, length = self._X, self._length
        if self._recipe.scales or 16 * len(X) * length > LIST_BYTES:
            return _NO_LISTS
        with self._lock:
            self._n_asked += query.size
            # Lists pay from the second repeat on, or at once in place of many small products.
            is_early = not self._has_tree and len(X) <= _MOST_ROWS_FOR_EARLY_LISTS
            if self._n_asked <= (len(X) // 2 if is_early else 2 * len(X)):
                return _NO_LISTS
            if self._shared is _NO_LISTS:
                everyone, ones = np.arange(len(X)), np.ones(X.shape[1])
                if self._has_tree:
                    lists = np.empty((len(X), length), np.int64), np.empty((len(X), length))
                    copies = np.ones_like(everyone)
                    search = haltable(list_by_tree, len(X) * X.size)
                    search(X, everyone, *self._tree, copies, ones, self._is_squared, *lists)
                else:
                    lists = list_by_products(X, everyone, everyone, self._centre, ones, length)
                self._shared = _Lists(everyone, *lists)
        return self._shared._replace(lines=query)

    def _search_split(
        self, train: RowSets, query: Ints, entries: Ints, votes: _Votes, wanted: Predictions
    ) -> None:
        """Settle these entries of one split by lists of its own training rows."""
        X, recipe = self._X, self._recipe
        copies = np.bincount(train.rows, minlength=len(X))
        shift, weights = np.zeros(X.shape[1]), np.ones(X.shape[1])
        if recipe.scales and not fit_metric(X, copies, recipe.centres, True, True, shift, weights):
            return
        among = np.flatnonzero(copies)
        for length in (min(int(self._ks.max()) + 2, self._length), self._length):
            step = max(1, _LISTED_PER_CALL // length)
            for start in range(0, entries.size, step):
                own = entries[start : start + step]
                found = list_by_products(X, query[own], among, self._centre, weights, length)
                lists = _Lists(np.arange(own.size), *found)
                settled = self._vote(NO_INTS, train, RowSets.single(query[own]), lists, wanted)
                for whole, part in zip(votes, settled, strict=True):
                    if whole.size:
                        whole[:, own] = part
            entries = entries[(votes.verdicts[:, entries] == RAN_OUT).any(axis=0)]

    def _blank_votes(self, n_entries: int, wanted: Predictions) -> _Votes:
        width = self._truth.classes.size or self._truth.values.shape[1]
        n_labels = n_entries * ("labels" in wanted)
        n_means = n_entries * ("values" in wanted or "probabilities" in wanted)
        return _Votes(
            np.zeros((self._ks.size, n_labels), np.int64),
            np.zeros((self._ks.size, n_means, width)),
            np.full((self._ks.size, n_entries), RAN_OUT),
        )

    def _vote(
        self, universe: Ints, changed: RowSets, query: RowSets, lists: _Lists, wanted: Predictions
    ) -> _Votes:
        recipe, votes = self._recipe, self._blank_votes(query.rows.size, wanted)
        per_entry = self._X.size + self._length * self._ks.size
        haltable(vote, query.rows.size * per_entry)(
            self._X, self._truth.codes, self._truth.values, *self._tree, recipe.centres,
            recipe.scales, self._is_squared, recipe.params["weights"] == "distance", self._ks,
            self._most_rows_for_brute, self._length, universe, changed.rows, changed.offsets,
            query.rows, query.offsets, *lists, *votes,
        )  # fmt: skip
        return votes
