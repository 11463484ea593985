"""Hand a node's rows, tallies and query entries on to its children."""

from typing import Any

import numpy as np

from fastresample._core._jit import borrowing, uncounted
from fastresample._core._rng import random_bits
from fastresample._core._simd import (
    keep_loops_plain,
    load,
    multiply_add,
    splat,
    splat_at,
    store,
)
from fastresample._core._types import Floats2, Ints
from fastresample.fitters.paths._rank_sort import Singles2
from fastresample.fitters.paths.trees._cuts import VARIANCE
from fastresample.fitters.paths.trees.whole._impurity import Node
from fastresample.fitters.paths.trees.whole._records import (
    CHILD,
    COLUMN,
    COUNT,
    DEPTH,
    FIRST,
    GAPS_LEFT,
    KEY,
    LAST,
    LEDGER,
    N_CONSTANT,
    START,
    STOP,
    SUMS,
    WEIGHT,
    Limits,
    Tree,
    goes_left,
    signed,
)
from fastresample.fitters.paths.trees.whole._table import Table

_SHARES = np.array([1.0, 0.0, 1.0])
"""Indexed by a row's side, it spares a branch that could not be foreseen."""


@borrowing
def plant(tallies: Floats2, tree: Tree) -> None:
    keep_loops_plain()
    sums, n_used = splat(0.0), np.uint64(0)
    for row in range(len(tallies)):
        tree.rows[n_used] = row
        n_used += np.uint64(tallies[row, COUNT] > 0)
        sums = sums + load(tallies, row * tallies.shape[1])
    store(tree.totals, 0, sums)
    nodes = tree.nodes
    nodes[0, START], nodes[0, STOP], nodes[0, DEPTH], nodes[0, N_CONSTANT] = 0, n_used, 0, 0
    nodes[0, LEDGER] = 0


@borrowing
def level_of(table: Table, column: Any, number: Any) -> Any:
    """The value of a bin, or infinity past the last."""
    is_known = number < table.n_levels[column]
    return np.float64(table.levels[column, np.uint64(number)]) if is_known else np.inf


@borrowing
def part(
    node: Node,
    table: Table,
    tallies: Floats2,
    width: int,
    cut: tuple[Any, float, bool, bool],
    child: int,
    tree: Tree,
) -> Any:
    """Give two new nodes their rows and tallies. Returns the threshold.

    `cut` holds the column, the bound as in `Cuts`, whether it is random, and whether gaps go left.
    """
    keep_loops_plain()
    column, bound, is_random, gaps_left = cut
    rows, nodes, half = tree.rows, tree.nodes, tree.rows.size // 2
    start = node.start + (half if node.start < half else -half)
    stop = start + node.stop - node.start
    front, back, n_levels = start, stop - 1, table.n_levels[column]
    last = int(min(bound, n_levels - 1)) if not is_random else 0
    # Counted on from the cut and unsigned, the bins on the left come after those on the right.
    nearest, fewest_left = np.uint64(n_levels), np.uint64(n_levels - last - gaps_left)
    on_left = on_right = splat(0.0)
    for i in range(node.start, node.stop):
        row = rows[np.uint64(i)]
        if is_random:
            value = table.values[row, column]
            is_left = signed(not value > bound if gaps_left else value <= bound)
        else:
            beyond = np.uint64(signed(table.bins[column, row]) - last - 1)
            is_left, nearest = signed(beyond >= fewest_left), min(nearest, beyond)
        rows[np.uint64(front)] = rows[np.uint64(back)] = row
        front, back = front + is_left, back - 1 + is_left
        own = load(tallies, signed(row) * width)
        on_left = multiply_add(splat_at(_SHARES, is_left + 1), own, on_left)
        on_right = multiply_add(splat_at(_SHARES, is_left), own, on_right)
    store(tree.totals, child * tree.totals.shape[1], on_left)
    store(tree.totals, (child + 1) * tree.totals.shape[1], on_right)
    left, right = np.uint64(child), np.uint64(child + 1)
    nodes[left, START], nodes[left, STOP] = start, front
    nodes[right, START], nodes[right, STOP] = front, stop
    nodes[left, CHILD] = nodes[right, CHILD] = nodes[left, LEDGER] = nodes[right, LEDGER] = 0
    if is_random:
        return bound
    return (
        level_of(table, column, bound) / 2 + level_of(table, column, last + 1 + signed(nearest)) / 2
    )


@uncounted
def sum_targets(limits: Limits, tallies: Floats2, tree: Tree, node: Any) -> None:
    """For many. The sums of a single one come with the node's weight."""
    keep_loops_plain()
    totals, end = tree.totals, SUMS + limits.n_targets
    for j in range(SUMS, end):
        totals[node, j] = 0.0
    for i in range(tree.nodes[node, START], tree.nodes[node, STOP]):
        row = tree.rows[np.uint64(i)]
        if limits.impurity == VARIANCE:
            for j in range(SUMS, end):
                totals[node, j] += tallies[row, j]
        else:
            totals[node, np.uint64(SUMS + int(tallies[row, SUMS]))] += tallies[row, WEIGHT]


@borrowing
def follow(tree: Tree, values: Singles2, query: Ints, node: Any) -> None:
    """Hand a node's query entries and its key on to its children."""
    keep_loops_plain()
    nodes, entries = tree.nodes, tree.entries
    first, last, left = nodes[node, FIRST], nodes[node, LAST], np.uint64(nodes[node, CHILD])
    column, right, middle = np.uint64(nodes[node, COLUMN]), left + np.uint64(1), np.uint64(first)
    threshold, gaps_left = tree.thresholds[node], nodes[node, GAPS_LEFT] == 1
    for i in range(first, last):
        entry = entries[np.uint64(i)]
        is_left = np.uint64(
            goes_left(values[np.uint64(query[entry]), column], threshold, gaps_left)
        )
        entries[np.uint64(i)], entries[middle] = entries[middle], entry
        tree.reached[entry], middle = right - is_left, middle + is_left
    nodes[left, FIRST], nodes[left, LAST] = first, middle
    nodes[right, FIRST], nodes[right, LAST] = middle, last
    nodes[left, KEY] = signed(random_bits(nodes[node, KEY], 0))
    nodes[right, KEY] = signed(random_bits(nodes[node, KEY], 1))
