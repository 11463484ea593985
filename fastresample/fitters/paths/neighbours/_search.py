"""Find the nearest of a subset of the rows, under any weighting of the columns.

A *distance* here is the weighted sum of squared, or of absolute, differences. A list of
neighbours is ordered by distance and then by row, and is padded with `NO_ROW` at an infinite
distance. It is therefore the same however the search went.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastresample._core._interrupts import haltable
from fastresample._core._jit import borrowing, kernel, uncounted, vectorised
from fastresample._core._rng import random_below
from fastresample._core._rows import RowSets
from fastresample._core._types import (
    ArraySpec,
    Bools,
    Floats,
    Floats2,
    Ints,
    OutFloats2,
    OutFloats3,
    OutInts,
    OutInts2,
)
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths._rank_sort import Singles2, lowest_bit

NO_ROW = -1
LEAF = 32
"""Rows in a leaf of the tree."""

_TILE_QUERIES, _TILE_ROWS = 256, 2048
"""Their float32 products stay in the cache."""
_ROWS_PER_PASS = 32 * _TILE_ROWS
_BITS = np.uint32(1) << np.arange(32, dtype=np.uint32)
_SINGLE_EPSILON = float(np.finfo(np.float32).eps)


@grouped
class Tree(NamedTuple):
    """A k-d tree (Bentley, 1975). Node `i` has children 2i + 1 and 2i + 2; leaves come last."""

    boxes: OutFloats3
    members: OutInts2
    leaves: OutFloats3
    """The values of their `members`."""


@grouped
class Lists(NamedTuple):
    rows: OutInts2
    distances: OutFloats2


@grouped
class Training(NamedTuple):
    """A split trains on the universe without its `changed` rows, or on those if that is empty."""

    n_universe: int
    in_universe: Ints
    changed: Ints
    offsets: Ints
    copies: OutInts
    """By row, in the split in hand. Between splits it equals `in_universe`."""


def new_lists(n_lines: int, length: int) -> Lists:
    return Lists(np.full((n_lines, length), NO_ROW), np.full((n_lines, length), np.inf))


def new_training(n_rows: int, universe: Ints, changed: RowSets) -> Training:
    counts = np.bincount(universe, minlength=n_rows)
    return Training(universe.size, counts, changed.rows, changed.offsets, counts.copy())


@uncounted
def enter_split(training: Training, split: int) -> int:
    """Set the copies, and count them."""
    n_train, _, changed, offsets, copies = training
    for i in range(offsets[split], offsets[split + 1]):
        step = -copies[changed[i]] if training.n_universe else 1
        copies[changed[i]] += step
        n_train += step
    return n_train


@uncounted
def leave_split(training: Training, split: int) -> None:
    _, in_universe, changed, offsets, copies = training
    for i in range(offsets[split], offsets[split + 1]):
        copies[changed[i]] = in_universe[changed[i]]


@borrowing
def _is_nearer(distance: float, row: int, other_distance: float, other_row: int) -> Any:
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))


@borrowing
def _replace_farthest(
    rows: OutInts2, distances: OutFloats2, line: int, length: int, row: int, distance: float
) -> None:
    """While a list is being filled, it is a heap with the farthest row first."""
    hole, child = np.uint64(0), np.uint64(1)
    while child < np.uint64(length):
        other = min(child + np.uint64(1), np.uint64(length - 1))
        child += np.uint64(
            _is_nearer(
                distances[line, child], rows[line, child], distances[line, other], rows[line, other]
            )
        )
        if not _is_nearer(distance, row, distances[line, child], rows[line, child]):
            break
        rows[line, hole], distances[line, hole] = rows[line, child], distances[line, child]
        hole, child = child, child + child + np.uint64(1)
    rows[line, hole], distances[line, hole] = row, distance


@borrowing
def _sort_heap(rows: OutInts2, distances: OutFloats2, line: int, length: int) -> None:
    for end in range(length - 1, 0, -1):
        row, distance = rows[line, end], distances[line, end]
        rows[line, end], distances[line, end] = rows[line, 0], distances[line, 0]
        _replace_farthest(rows, distances, line, end, row, distance)


def build_tree(X: Floats2, is_scaled: bool) -> Tree:
    n_rows, n_columns = X.shape
    n_leaves = 1 << ((n_rows - 1) // LEAF).bit_length()
    boxes = np.empty((2 * n_leaves - 1, 2, n_columns))
    members, leaves = np.full((n_leaves, LEAF), NO_ROW), np.zeros((n_leaves, n_columns, LEAF))
    units = X.std(axis=0) if is_scaled else np.ones(n_columns)
    n_steps = 4 * X.size * n_leaves.bit_length()
    tree = Tree(boxes, members, leaves)
    haltable(_fill_tree, n_steps)(X, units, np.arange(n_rows), tree)
    return tree


@kernel
def _fill_tree(halt: Bools, X: Floats2, units: Floats, order: OutInts, tree: Tree) -> None:
    (n_rows, n_columns), (boxes, members, leaves) = X.shape, tree
    n_inner, n_on_level = members.shape[0] - 1, 1
    for node in range(boxes.shape[0]):
        if halt[0]:
            return
        if node == 2 * n_on_level - 1:
            n_on_level *= 2
        place = node - (n_on_level - 1)
        start, stop = place * n_rows // n_on_level, (place + 1) * n_rows // n_on_level
        for j in range(n_columns):
            boxes[node, 0, j], boxes[node, 1, j] = np.inf, -np.inf
        for i in range(start, stop):
            for j in range(n_columns):
                boxes[node, 0, j] = min(boxes[node, 0, j], X[order[i], j])
                boxes[node, 1, j] = max(boxes[node, 1, j], X[order[i], j])
        if node < n_inner:
            column, widest = 0, 0.0
            for j in range(n_columns):
                if boxes[node, 1, j] - boxes[node, 0, j] > widest * units[j]:
                    column, widest = j, (boxes[node, 1, j] - boxes[node, 0, j]) / units[j]
            _select(X, column, order, start, stop - 1, (2 * place + 1) * n_rows // (2 * n_on_level))
        else:
            for i in range(start, stop):
                members[place, i - start] = order[i]
                for j in range(n_columns):
                    leaves[place, j, i - start] = X[order[i], j]


@uncounted
def _select(X: Floats2, column: int, order: OutInts, low: int, high: int, middle: int) -> None:
    """Hoare's selection: no row before `middle` exceeds one from there on."""
    while low < high:
        pivot = X[order[low + random_below(low, high, high - low + 1)], column]
        i, j = low, high
        while i <= j:
            while X[order[i], column] < pivot:
                i += 1
            while X[order[j], column] > pivot:
                j -= 1
            if i <= j:
                order[i], order[j] = order[j], order[i]
                i, j = i + 1, j - 1
        if j < middle:
            low = i
        if middle < i:
            high = j


@kernel
def list_by_tree(
    halt: Bools,
    X: Floats2,
    tree: Tree,
    training: Training,
    queries: Ints,
    offsets: Ints,
    by_split: Floats2,
    is_squared: bool,
    lists: Lists,
) -> None:
    """Fill new lists with each query's nearest training rows. `by_split` weights the columns."""
    (boxes, members, leaves), (rows, distances), copies = tree, lists, training.copies
    n_columns, n_inner, length = X.shape[1], members.shape[0] - 1, rows.shape[1]
    scratch = np.empty((3, 64))
    for split in range(offsets.size - 1):
        if offsets[split] == offsets[split + 1]:
            continue
        enter_split(training, split)
        weights = by_split[split % len(by_split)]
        for line in range(offsets[split], offsets[split + 1]):
            if halt[0]:
                return
            query = queries[line]
            scratch[0, 0], scratch[1, 0], n_waiting = 0, 0.0, 1
            while n_waiting:
                n_waiting -= 1
                node = int(scratch[0, n_waiting])
                if scratch[1, n_waiting] > distances[line, 0]:
                    continue
                if node < n_inner:
                    to_left = to_right = 0.0
                    left, right = np.uint64(2 * node + 1), np.uint64(2 * node + 2)
                    for j in range(n_columns):
                        x = X[query, j]
                        gap = max(boxes[left, 0, j] - x, x - boxes[left, 1, j], 0.0)
                        to_left += weights[j] * (gap * gap if is_squared else gap)
                        gap = max(boxes[right, 0, j] - x, x - boxes[right, 1, j], 0.0)
                        to_right += weights[j] * (gap * gap if is_squared else gap)
                    nearer = int(to_left <= to_right)  # It goes on top.
                    on_left, on_right = n_waiting + nearer, n_waiting + 1 - nearer
                    scratch[0, on_left], scratch[1, on_left] = left, to_left
                    scratch[0, on_right], scratch[1, on_right] = right, to_right
                    n_waiting += 2
                    continue
                leaf = np.uint64(node - n_inner)
                for i in range(LEAF):
                    scratch[2, i] = 0.0
                for j in range(n_columns):
                    x, weight = X[query, j], weights[j]
                    for i in range(leaves.shape[2]):  # A constant here is unrolled, not vectorised.
                        gap = abs(leaves[leaf, j, i] - x)
                        scratch[2, i] += weight * (gap * gap if is_squared else gap)
                for i in range(LEAF):
                    if scratch[2, i] <= distances[line, 0]:
                        row, distance = members[leaf, i], scratch[2, i]
                        is_nearer = _is_nearer(distance, row, distances[line, 0], rows[line, 0])
                        if row != NO_ROW and copies[row] and is_nearer:
                            _replace_farthest(rows, distances, line, length, row, distance)
            _sort_heap(rows, distances, line, length)
        leave_split(training, split)


@grouped
class _Bounds(NamedTuple):
    """Each array also as the integers of its bits, whose minima vectorise."""

    values: Singles2
    bits: Annotated[NDArray[np.int32], ArraySpec("int32", 2)]
    minima: Annotated[NDArray[np.int32], ArraySpec("int32", 1, True)]
    minima_values: Annotated[NDArray[np.float32], ArraySpec("float32", 1)]


def list_by_products(
    X: Floats2, queries: Ints, among: Ints, centre: Floats, weights: Floats, lists: Lists
) -> None:
    """Fill new lists by squared distances in many columns, where a tree no longer prunes.

    A float32 matrix product bounds each distance from below, and only the few
    pairs that it does not rule out are measured in float64.
    """
    (rows, distances), length = lists, lists.rows.shape[1]
    roots = np.sqrt(weights)
    asked = np.empty((queries.size, X.shape[1] + 2), np.float32)
    _extend(X, queries, centre, roots, True, asked)
    bounds, minima = np.empty(_TILE_QUERIES * _TILE_ROWS, np.float32), np.empty(64, np.int32)
    for first in range(0, among.size, _ROWS_PER_PASS):
        candidates = among[first : first + _ROWS_PER_PASS]
        known = np.empty((candidates.size, asked.shape[1]), np.float32)
        _extend(X, candidates, centre, roots, False, known)
        for top in range(0, queries.size, _TILE_QUERIES):
            lines = slice(top, top + _TILE_QUERIES)
            for left in range(0, candidates.size, _TILE_ROWS):
                part = slice(left, left + _TILE_ROWS)
                a, b = asked[lines], known[part]
                tile = np.matmul(a, b.T, out=bounds[: len(a) * len(b)].reshape(len(a), len(b)))
                haltable(_sift, len(a) * min(len(b), 8 * length) * X.shape[1])(
                    X, queries[lines], candidates[part], weights,
                    _Bounds(tile, tile.view(np.int32), minima, minima.view(np.float32)),
                    first + left + len(b) == among.size, Lists(rows[lines], distances[lines]),
                )  # fmt: skip


@kernel
def _extend(
    X: Floats2, rows: Ints, centre: Floats, roots: Floats, is_query: bool, into: Singles2
) -> None:
    """(-2a, 1, |a|²) · (b, |b|², 1) is |a - b|². The norms are cut by the most that can be lost."""
    n_columns = X.shape[1]
    for i in range(rows.size):
        norm = 0.0
        for j in range(n_columns):
            x = (X[rows[i], j] - centre[j]) * roots[j]
            norm += x * x
            into[i, j] = -2 * x if is_query else x
        least = norm * (1 - (n_columns + 8) * _SINGLE_EPSILON) - 1e-30
        into[i, n_columns + is_query] = least
        into[i, n_columns + 1 - is_query] = 1
        if norm > 1e36:  # Products could overflow, and NaN rules nothing out.
            into[i, 0] = np.nan


@kernel
def _sift(
    halt: Bools,
    X: Floats2,
    queries: Ints,
    candidates: Ints,
    weights: Floats,
    tile: _Bounds,
    is_last: bool,
    lists: Lists,
) -> None:
    (rows, distances), bounds, minima = lists, tile.values, tile.minima
    length, size = rows.shape[1], candidates.size
    for line in range(queries.size):
        if halt[0]:
            return
        # An empty list first takes the likeliest rows, since each improvement on it is dear.
        is_empty = rows[line, 0] == NO_ROW and size >= 4 * minima.size >= 5 * length
        likely = _guess_bound(tile, line, length) if is_empty else np.float32(-np.inf)
        for is_rest in range(1 - is_empty, 2):
            limit = np.float32(distances[line, 0]) if is_rest else likely
            for start in range(0, size, 32):
                near = np.uint32(0)
                if start + 32 <= size:
                    n_far = np.int32(0)
                    for i in range(32):
                        n_far = np.int32(n_far + (bounds[line, np.uint64(start + i)] > limit))
                    if n_far == 32:
                        continue
                    for i in range(32):
                        is_far = bounds[line, np.uint64(start + i)] > limit
                        near = np.uint32(near | (np.uint32(0) if is_far else _BITS[i]))
                else:
                    near = np.uint32((1 << (size - start)) - 1)
                while near:
                    at = start + np.int64(lowest_bit(np.uint64(near)))
                    near = np.uint32(near & (near - np.uint32(1)))
                    bound, row = bounds[line, at], candidates[at]
                    if bound > limit or (is_empty and is_rest and not bound > likely):
                        continue
                    distance = squared_distance(X, queries[line], row, weights)
                    if _is_nearer(distance, row, distances[line, 0], rows[line, 0]):
                        _replace_farthest(rows, distances, line, length, row, distance)
                        limit = np.float32(distances[line, 0]) if is_rest else likely
        if is_last:
            _sort_heap(rows, distances, line, length)


@uncounted
def _guess_bound(tile: _Bounds, line: int, length: int) -> Any:
    """A value that a little over `length` of a line's bounds lie below. Any value is safe."""
    _, bits, minima, minima_values = tile
    size = minima.size
    for i in range(size):
        minima[i] = bits[line, i]
    for start in range(size, bits.shape[1] - size + 1, size):
        for i in range(size):
            minima[i] = min(minima[i], bits[line, np.uint64(start + i)])
    guess = np.int32(0x7F800000)  # Infinity
    for own in minima:
        n_below = np.int32(0)
        for i in range(size):
            n_below = np.int32(n_below + (minima[i] <= own))
        guess = min(guess, max(own, np.int32(0))) if n_below >= length else guess
    minima[0] = guess
    return minima_values[0]


@vectorised
def squared_distance(X: Floats2, a: int, b: int, weights: Floats) -> float:
    total = 0.0
    for j in range(X.shape[1]):
        gap = X[a, j] - X[b, j]
        total += weights[j] * (gap * gap)
    return total
