"""A single target's best cut, from a histogram with a bin for each of a column's values."""

from typing import Any

import numpy as np

from fastresample._core._jit import borrowing, uncounted
from fastresample._core._simd import (
    LANES,
    keep_loops_plain,
    splat,
    store,
)
from fastresample._core._types import Bools, Floats2
from fastresample.fitters.paths.trees.whole._bounds import (
    ceiling_of,
    fill,
    kept_at,
    score_line,
    screen,
)
from fastresample.fitters.paths.trees.whole._by_value import list_bins, offer
from fastresample.fitters.paths.trees.whole._eights import (
    EIGHT,
    eight,
)
from fastresample.fitters.paths.trees.whole._impurity import (
    Node,
    score_single,
)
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
from fastresample.fitters.paths.trees.whole._table import IRREGULAR, Table

_BINS_PER_ROW = 4
"""Up to so many, looking at each bin beats marking those in use."""
_CEILED_BINS_PER_ROW = 10


@borrowing
def _list_filled(base: int, n_bins: int, room: Room) -> Any:
    keep_loops_plain()
    n_present = np.uint64(0)
    for number in range(n_bins):
        room.present[n_present] = number
        n_present += np.uint64(room.histograms[np.uint64(base + number * LANES + COUNT)] > 0)
    return signed(n_present)


@borrowing
def _scan(
    node: Node, table: Table, place: tuple[Any, int, int], floor: float, cuts: Cuts, room: Room
) -> None:
    """`place` holds the column's position in `cuts`, its histogram's, and its number of bins.

    Cuts that score below `floor` may be passed over. Outside a ledger, the histogram is left clear.
    """
    keep_loops_plain()
    (drawn, base, n_present), histograms, present = place, room.histograms, room.present
    weight, total, n_levels = node.weight, node.total, table.n_levels[cuts.columns[drawn]]
    has_gaps, (unsplit, unit) = present[np.uint64(n_present - 1)] == n_levels, score_line(node)
    mean, bar = total / weight, (floor - node.margin - unsplit) / unit
    for side in range(1 + has_gaps):
        at = np.uint64(base + n_levels * LANES)
        count, left = side * histograms[at], side * histograms[at + np.uint64(WEIGHT)]
        on_left = side * histograms[at + np.uint64(SUMS)]
        for i in range(n_present - 1 - side):
            at = np.uint64(base + signed(present[i]) * LANES)
            count += histograms[at]
            left += histograms[at + np.uint64(WEIGHT)]
            on_left += histograms[at + np.uint64(SUMS)]
            excess = on_left - mean * left
            if excess * excess >= bar * (left * (weight - left)):
                score = score_single(node.impurity, 1.0, left, on_left, weight, total)
                cut = i, side if has_gaps else NO_GAPS, count, left, score
                offer(node, table, present, cut, cuts, drawn)
                bar = max(bar, (cuts.scores[drawn] - node.margin - unsplit) / unit)
    for i in range(n_present if base < room.ledgers.first else 0):
        store(histograms, base + signed(present[i]) * LANES, splat(0.0))


@uncounted
def search_bins(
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
    """For the columns that `room` lists. `best` is the best score of the others."""
    keep_loops_plain()
    histograms, ceilings, bases, steps = room.histograms, room.ceilings, room.bases, room.steps
    n_rows, slack, first = node.stop - node.start, 4 * node.margin, 0
    listed = room.in_bins
    allows_any = node.least_leaf == 1 and not node.least_weight
    screened = screen(halt, node, table, tallies, tree.rows, n_columns, cuts, room)
    while first < n_columns and not halt[0]:
        size = n_cells = 0
        is_kept = kept_at(node, cuts.columns[listed[first]], room) > 0
        # The most hopeful goes alone, since its score mostly rules out the rest.
        end = screened if first < screened else screened + 1 if first == screened else n_columns
        while first < end and size < 4 and n_cells < BATCH_CELLS:
            if room.hopes[first] >= best - 1e4 * slack:
                own = cuts.columns[listed[first]]
                kept = kept_at(node, own, room)
                if (kept > 0) != is_kept:
                    break
                steps[size], bases[size] = own, kept if is_kept else n_cells
                listed[size] = listed[first]
                n_cells += 0 if is_kept else (table.n_levels[own] + 4) // 4 * 4 * LANES
                size += 1
            first += 1
        if size and not is_kept:
            fill(node, table.bins, tallies, tree.rows, size, np.uint64(0), room)
        for k in range(size):
            ceilings[k], n_levels = np.inf, table.n_levels[np.uint64(steps[k])]
            has_gaps = histograms[np.uint64(bases[k] + n_levels * LANES + COUNT)] > 0
            if n_levels <= _CEILED_BINS_PER_ROW * n_rows and not has_gaps:
                ceilings[k] = ceiling_of(node, bases[k], n_levels, room)
        for _ in range(size):  # From the most promising, which mostly rules out the others.
            k = 0
            for other in range(1, size):
                k = other if ceilings[other] > ceilings[k] else k
            column, drawn, base = np.uint64(steps[k]), np.uint64(listed[k]), bases[k]
            ceiling, ceilings[k], n_levels = ceilings[k], -np.inf, table.n_levels[column]
            if ceiling < best - slack:
                for at in range(base, 0 if is_kept else base + n_levels * LANES, 4 * LANES):
                    store(histograms, at, eight(0.0))
                    store(histograms, at + EIGHT, eight(0.0))
                continue
            if n_levels < _BINS_PER_ROW * n_rows:
                n_present = _list_filled(base, n_levels + 1, room)
            else:
                n_present = list_bins(node, table.bins, tree.rows, column, n_levels + 1, room)
            is_reached = allows_any and table.kinds[column] != IRREGULAR and ceiling < np.inf
            # Less a wide berth for the rounding of the ceiling.
            floor = max(best, ceiling - 1e4 * slack) if is_reached else best
            _scan(node, table, (drawn, base, n_present), floor, cuts, room)
            best = max(best, cuts.scores[drawn])
