"""Unseeded trees and random forests, with draws of our own that let most branches go ungrown."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fastresample._core._interrupts import haltable
from fastresample._core._jit import kernel
from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import Floats2, Ints
from fastresample._sklearn import FOREST_DRAWS_BY_WEIGHT
from fastresample.fitters._fast_path import Recipe
from fastresample.fitters.paths._blocks import chunks
from fastresample.fitters.paths._rank_sort import Ranks, Singles2, Singles3, rank_columns
from fastresample.fitters.paths.trees import _samples as sampling
from fastresample.fitters.paths.trees._cuts import ENTROPY, VARIANCE
from fastresample.fitters.paths.trees._growth import TREE_ADDERS, Data, Limits, Query
from fastresample.fitters.paths.trees._params import (
    IMPURITIES,
    columns_meant,
    is_count,
    row_weights,
    scales_in,
    sharing_fits,
)
from fastresample.fitters.steps._scaler import ScalerFitter
from fastresample.splitters._block import Block

_NUMBERS_PER_CALL = 1 << 21
"""Bounds the memory of one chunk of splits."""
_ROWS_PER_CALL = 1 << 16
"""In the samples of all trees of one kernel call, which so stay in the cache."""
_STEPS_PER_CELL = 64
"""A few for each level of a deep tree."""


class LazyTrees:
    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        truth = task.truth
        self._recipes, self._seed = recipes, seed
        self._X, self._codes = task.matrix.values, truth.codes
        self._scaler = ScalerFitter(recipes[0].scaler, self._X)
        self._scales_in_float32 = scales_in(np.float32, recipes[0], task)
        self._weights = row_weights(recipes[0].params, task)
        targets = truth.codes[:, None].astype(float) if truth.codes.size else truth.values
        are_whole = bool(((targets == np.floor(targets)) & (np.abs(targets) < 2**26)).all())
        rank_of_row, row_of_rank, values = rank_columns(self._X)
        n_lows = _count_lows(self._X, row_of_rank, values)
        self._data = Data(
            rank_of_row, row_of_rank, values[None], truth.codes, targets, are_whole, n_lows
        )
        self._families = sharing_fits([recipe.params for recipe in recipes])
        self._width = truth.classes.size or truth.values.shape[1]

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Sequence[Ints]:
        codes = np.zeros((len(into), len(block)), np.int64)
        has_scaler = bool(self._recipes[0].scaler)
        per_split = len(self._X) + int(query.sizes.max(initial=0)) * self._width * len(into)
        per_split += 4 * self._X.size * has_scaler  # Few enough tables to stay in the cache.
        for splits, entries, part, asked in chunks(block, query, _NUMBERS_PER_CALL // per_split):
            data, refused = self._data, np.zeros(len(part), np.int64)
            if has_scaler:
                data = data._replace(values=self._scaled_values(part.train))
                is_finite = np.isfinite(data.values[:, :, [0, -1]]).all(axis=(1, 2))
                refused[~is_finite] = sampling.MAY_BE_REFUSED
            for by_depth in self._families:
                for at, means, verdicts in self._shared(by_depth, data, part, asked, refused):
                    codes[at, splits] = verdicts
                    for output, array in into[at].items():
                        array[entries] = means.argmax(axis=1) if output == "labels" else means
        return list(codes)

    def _scaled_values(self, train: RowSets) -> Singles3:
        """A scaler keeps the ranks, but changes which values float32 tells apart."""
        learnt, order = self._scaler.fit(train), self._data.row_of_rank
        values = np.empty((len(train), *order.shape), np.float32)
        _rescale(self._X, order, learnt.shift, learnt.scale, self._scales_in_float32, values)
        return values

    def _shared(
        self, by_depth: list[list[int]], data: Data, block: Block, asked: RowSets, refused: Ints
    ) -> Iterator[tuple[int, Floats2, Ints]]:
        """Each candidate's means and verdicts. A forest is part of any larger and deeper one."""
        params = {at: self._recipes[at].params for members in by_depth for at in members}
        sizes = {at: int(own.get("n_estimators", 1)) for at, own in params.items()}
        depths = np.array([min(params[own[0]]["max_depth"] or 2**31, 2**31) for own in by_depth])
        sums = np.zeros((depths.size, asked.rows.size, self._width))
        query, n_grown = Query(asked.rows, asked.offsets, sums, refused.copy()), 0
        for size in sorted({*sizes.values()}):
            self._add_trees(
                params[by_depth[0][0]], depths, range(n_grown, size), data, block, query
            )
            n_grown = size
            for k, members in enumerate(by_depth):
                yield from (
                    (at, sums[k] / size, query.verdicts) for at in members if sizes[at] == size
                )
        if len(by_depth) > 1 and (query.verdicts == sampling.TIED_CUTS).any():
            yield from self._shared(
                by_depth[1:], data, block, asked, refused
            )  # They may be spared.

    def _add_trees(
        self,
        params: Mapping[str, Any],
        depths: Ints,
        trees: range,
        data: Data,
        block: Block,
        query: Query,
    ) -> None:
        (n_rows, n_columns), train = self._X.shape, block.train
        n_trees, n_draws = len(trees), self._count_draws(params, train)
        if not FOREST_DRAWS_BY_WEIGHT:
            query.verdicts[n_draws > train.sizes] = sampling.MAY_BE_REFUSED
        draws = sampling.Draws(self._seed, block.first, trees.start, n_trees, n_draws)
        training = self._weigh(params, train, query.verdicts)
        limits = _limits(params, depths, train.sizes, n_columns, training.balance)
        n_scanned = self._width - (limits.impurity != VARIANCE)
        add_trees = TREE_ADDERS[n_scanned == 1 and limits.impurity != ENTROPY]
        drawn = np.zeros(train.sizes.max(), np.int64)
        step = max(1, _ROWS_PER_CALL // n_rows)
        n_steps = _STEPS_PER_CELL * n_rows * (limits.max_features + self._width)
        for first in range(0, n_trees * len(block), step):
            n_own = min(step, n_trees * len(block) - first)
            by_row = np.zeros((n_own, n_rows), np.int64), np.zeros((n_own, n_rows))
            samples = sampling.Samples(
                np.empty(n_own, np.int64), np.empty(n_own, np.int64), *by_row
            )
            draw = haltable(sampling.draw_samples, n_own * int(n_draws.max()))
            draw(training, draws, first, drawn, samples)
            haltable(add_trees, n_own * n_steps)(data, limits, samples, query)

    def _weigh(
        self, params: Mapping[str, Any], train: RowSets, verdicts: Ints
    ) -> sampling.Training:
        balance = self._balance(params)
        is_weighted = self._weights.size > 0 or balance in (sampling.BY_COUNT, sampling.BY_WEIGHT)
        draws_by_weight = bool(is_weighted and params.get("bootstrap") and FOREST_DRAWS_BY_WEIGHT)
        training = sampling.Training(
            train.rows, train.offsets, self._codes, np.empty(train.rows.size * is_weighted),
            balance, draws_by_weight, np.empty(self._width),
        )  # fmt: skip
        if is_weighted:
            sampling.weigh_entries(self._weights, training, verdicts)
        return training

    def _balance(self, params: Mapping[str, Any]) -> int:
        given = params.get("class_weight")
        if given is None:
            return sampling.UNBALANCED
        if isinstance(given, dict):
            return sampling.NEEDS_ALL_CLASSES if len(given) < self._width else sampling.UNBALANCED
        if given == "balanced_subsample" and params["bootstrap"]:
            return sampling.BY_DRAW
        is_by_weight = "bootstrap" in params and FOREST_DRAWS_BY_WEIGHT
        return sampling.BY_WEIGHT if is_by_weight else sampling.BY_COUNT

    def _count_draws(self, params: Mapping[str, Any], train: RowSets) -> Ints:
        if not params.get("bootstrap"):
            return np.zeros(len(train), np.int64)
        given = params["max_samples"]
        if given is None or is_count(given):
            return train.sizes if given is None else np.full(len(train), given, np.int64)
        if not FOREST_DRAWS_BY_WEIGHT:
            rounded: Ints = np.maximum(np.round(given * train.sizes), 1).astype(np.int64)
            return rounded
        # A share of the total weight, which balancing the classes leaves as it is.
        totals: Any = train.sizes
        if self._weights.size:
            totals = np.array([self._weights[train.rows[span]].sum() for span in train.spans()])
        counts: Ints = np.maximum(given * totals, 1).astype(np.int64)
        return counts


def _count_lows(X: Floats2, row_of_rank: Ranks, values: Singles2) -> Ints:
    """In X itself, since a scaler may part values that float32 rounds alike."""
    n_lows = (values == values[:, :1]).sum(axis=1)
    columns, last = np.arange(len(values)), len(X) - 1
    low, last_low, first_high, high = (
        X[row_of_rank[columns, rank], columns]
        for rank in (0, n_lows - 1, n_lows.clip(0, last), last)
    )
    return np.where((low == last_low) & (low < first_high) & (first_high == high), n_lows, 0)


@kernel
def _rescale(
    X: Floats2, order: Ranks, shift: Floats2, scale: Floats2, in_float32: bool, values: Singles3
) -> None:
    for split in range(len(values)):
        for j in range(X.shape[1]):
            origin, unit = shift[split, j], scale[split, j]
            for rank in range(len(X)):
                x = X[order[j, rank], j]
                if in_float32:
                    values[split, j, rank] = (np.float32(x) - np.float32(origin)) / np.float32(unit)
                else:
                    values[split, j, rank] = (x - origin) / unit


def _limits(
    params: Mapping[str, Any], depths: Ints, sizes: Ints, n_columns: int, balance: int
) -> Limits:
    least_leaf = _rows_meant(params["min_samples_leaf"], sizes)
    n_tried = columns_meant(params["max_features"], n_columns)
    return Limits(
        impurity=IMPURITIES[params["criterion"]],
        depths=depths.astype(np.int64),
        max_features=n_tried,
        least_leaf=least_leaf,
        least_split=np.maximum(_rows_meant(params["min_samples_split"], sizes), 2 * least_leaf),
        least_share=float(params["min_weight_fraction_leaf"]),
        least_decrease=float(params["min_impurity_decrease"]),
        watches_ties=not params.get("bootstrap") and n_tried >= n_columns,
        is_balanced=balance in (sampling.BY_COUNT, sampling.BY_WEIGHT),
    )


def _rows_meant(given: Any, sizes: Ints) -> Ints:
    if is_count(given):
        return np.full(sizes.size, given, np.int64)
    rows: Ints = np.ceil(given * sizes).astype(np.int64)
    return rows
