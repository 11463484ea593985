"""The best cut for many classes or outputs: the rows of each value are chained, and then visited.

A histogram would need a cell for each value and class.
"""

from typing import Any

import numpy as np

from fastresample._core._jit import borrowing, uncounted
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import Bools, Floats, Floats2
from fastresample.fitters.paths.trees._cuts import ENTROPY, GINI, VARIANCE, x_log_x
from fastresample.fitters.paths.trees.whole._by_value import list_bins, offer
from fastresample.fitters.paths.trees.whole._impurity import Node, score_many
from fastresample.fitters.paths.trees.whole._records import (
    BATCH_CELLS,
    COUNT,
    NO_GAPS,
    SUMS,
    WEIGHT,
    Cuts,
    Limits,
    Room,
    Tree,
    signed,
)
from fastresample.fitters.paths.trees.whole._table import Table

_DRIFT = 1e-9
"""Bounds the error of the running sums that rule most cuts out, as a share of the weight."""


@borrowing
def _term(impurity: int, known: Floats, amount: float) -> Any:
    if impurity == GINI:
        return amount * amount
    return known[np.uint64(amount)] if 0 <= amount < known.size else x_log_x(amount)


@borrowing
def _falls_short(
    node: Node, known: Floats, left: float, on_left: float, on_right: float, best: float
) -> Any:
    """`on_left` and `on_right` add up the classes' terms."""
    right, bar = node.weight - left, best - _DRIFT * node.weight
    if node.impurity == GINI:
        return on_left * right + on_right * left < (bar + node.weight) * left * right
    return on_left + on_right - _term(ENTROPY, known, left) - _term(ENTROPY, known, right) < bar


@borrowing
def _search_few(
    node: Node,
    table: Table,
    n_classes: int,
    tallies: Floats2,
    tree: Tree,
    drawn: Any,
    best: float,
    cuts: Cuts,
    room: Room,
) -> Any:
    """By a histogram after all, for a column of few values. Gives the new best score."""
    keep_loops_plain()
    cells, lefts, present, known = room.histograms, room.lefts, room.present, room.x_log_x
    column, width, number = np.uint64(cuts.columns[drawn]), lefts.size, np.uint64(node.number)
    n_levels, n_present = table.n_levels[column], 0
    for i in range(node.start, node.stop):
        row = tree.rows[np.uint64(i)]
        at = signed(table.bins[column, row]) * width
        cells[np.uint64(at + COUNT)] += tallies[row, COUNT]
        cells[np.uint64(at + SUMS + int(tallies[row, SUMS]))] += tallies[row, WEIGHT]
    for own in range(n_levels + 1):
        present[np.uint64(n_present)] = own
        n_present += cells[np.uint64(own * width + COUNT)] > 0
    has_gaps = present[np.uint64(n_present - 1)] == n_levels
    for side in range(1 + has_gaps):
        for j in range(width):
            lefts[j] = side * cells[np.uint64(n_levels * width + j)]
        for i in range(n_present - 1 - side):
            at, left, on_left, on_right = signed(present[i]) * width, 0.0, 0.0, 0.0
            lefts[COUNT] += cells[np.uint64(at + COUNT)]
            for j in range(SUMS, SUMS + n_classes):
                lefts[j] += cells[np.uint64(at + j)]
                left += lefts[j]
                on_left += _term(node.impurity, known, lefts[j])
                on_right += _term(node.impurity, known, tree.totals[number, j] - lefts[j])
            if not _falls_short(node, known, left, on_left, on_right, best):
                lefts[WEIGHT] = left
                score = score_many(node, n_classes, lefts, tree.totals)
                cut = i, side if has_gaps else NO_GAPS, lefts[COUNT], left, score
                offer(node, table, present, cut, cuts, drawn)
                best = max(best, cuts.scores[drawn])
    for j in range((n_levels + 1) * width):
        cells[j] = 0.0
    return best


@uncounted
def search_chains(
    halt: Bools,
    node: Node,
    table: Table,
    limits: Limits,
    tallies: Floats2,
    tree: Tree,
    n_columns: int,
    best: float,
    cuts: Cuts,
    room: Room,
) -> None:
    """For the columns that `room` lists."""
    keep_loops_plain()
    heads, links, present, lefts = room.heads, room.links, room.present, room.lefts
    rows, totals, known, kind = tree.rows, tree.totals, room.x_log_x, node.impurity
    number, end, whole = np.uint64(node.number), SUMS + limits.n_targets, 0.0
    for j in range(SUMS, SUMS if kind == VARIANCE else end):
        whole += _term(kind, known, totals[number, j])
    for k in range(n_columns):
        if halt[0]:
            return
        drawn = np.uint64(room.in_bins[k])
        column = np.uint64(cuts.columns[drawn])
        n_cells = (table.n_levels[column] + 1) * lefts.size
        if kind != VARIANCE and n_cells <= min(BATCH_CELLS, 2 * (node.stop - node.start) + 64):
            best = _search_few(
                node, table, limits.n_targets, tallies, tree, drawn, best, cuts, room
            )
            continue
        for i in range(node.start, node.stop):
            row = rows[np.uint64(i)]
            own = table.bins[column, row]
            links[row], heads[own] = heads[own], row + 1
        n_present = list_bins(node, table.bins, rows, column, table.n_levels[column] + 1, room)
        last = np.uint64(n_present - 1)
        has_gaps = present[last] == table.n_levels[column]
        for side in range(1 + has_gaps):
            for j in range(end):
                lefts[j] = 0.0
            count, left, on_left, on_right = 0.0, 0.0, 0.0, whole
            for i in range(-side, n_present - 1 - side):
                link = heads[present[np.uint64(i) if i >= 0 else last]]
                while link:
                    row = np.uint32(link - 1)
                    link, weight = links[row], tallies[row, WEIGHT]
                    count, left = count + tallies[row, COUNT], left + weight
                    if kind == VARIANCE:
                        for j in range(SUMS, end):
                            lefts[j] += tallies[row, j]
                        continue
                    at = np.uint64(SUMS + int(tallies[row, SUMS]))
                    had, remained = lefts[at], totals[number, at] - lefts[at]
                    lefts[at] = had + weight
                    on_left += _term(kind, known, had + weight) - _term(kind, known, had)
                    on_right += _term(kind, known, remained - weight) - _term(kind, known, remained)
                if kind != VARIANCE and _falls_short(node, known, left, on_left, on_right, best):
                    continue
                lefts[WEIGHT] = left
                score = score_many(node, limits.n_targets, lefts, totals)
                if i >= 0 and score >= best - node.margin:
                    cut = i, side if has_gaps else NO_GAPS, count, left, score
                    offer(node, table, present, cut, cuts, drawn)
                    best = max(best, cuts.scores[drawn])
        for i in range(n_present):
            heads[present[i]] = 0
