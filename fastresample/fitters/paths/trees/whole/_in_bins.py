"""A single target's best cut, from a histogram with a bin for each of a column's values."""

from typing import Any

import numpy as np

from fastresample._core._jit import borrowing, uncounted
from fastresample._core._simd import (
    LANES,
    keep_loops_plain,
    load,
    maximum,
    multiply_add,
    splat,
    store,
)
from fastresample._core._types import Bools, Floats, Floats2
from fastresample.fitters.paths._rank_sort import Ranks
from fastresample.fitters.paths.trees._cuts import GINI
from fastresample.fitters.paths.trees.whole._by_value import list_bins, offer
from fastresample.fitters.paths.trees.whole._eights import EIGHT, eight, fourth_lanes, second_lanes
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
    Unsigned,
    signed,
)
from fastresample.fitters.paths.trees.whole._table import IRREGULAR, Table

_BINS_PER_ROW = 4
"""Up to so many, looking at each bin beats marking those in use."""
_CEILED_BINS_PER_ROW = 10


@borrowing
def _add(histograms: Floats, position: int, lanes: Any) -> None:
    store(histograms, position, load(histograms, position) + lanes)


@borrowing
def _fill(node: Node, bins: Ranks, tallies: Floats2, rows: Unsigned, size: int, room: Room) -> None:
    """Up to four histograms at once, since an addition to a bin waits for the one before it."""
    keep_loops_plain()
    histograms, steps, bases = room.histograms, room.steps, room.bases
    a, b, c, d = np.uint64(steps[0]), np.uint64(steps[1]), np.uint64(steps[2]), np.uint64(steps[3])
    in_b, in_c, in_d = bases[1], bases[2], bases[3]
    for i in range(node.start, node.stop if size == 4 else 0):
        row = rows[np.uint64(i)]
        own = load(tallies, signed(row) * LANES)
        at_a, at_b, at_c, at_d = bins[a, row], bins[b, row], bins[c, row], bins[d, row]
        _add(histograms, signed(at_a) * LANES, own)
        _add(histograms, in_b + signed(at_b) * LANES, own)
        _add(histograms, in_c + signed(at_c) * LANES, own)
        _add(histograms, in_d + signed(at_d) * LANES, own)
    for i in range(node.start, node.stop if size < 4 else 0):
        row = rows[np.uint64(i)]
        own = load(tallies, signed(row) * LANES)
        _add(histograms, signed(bins[a, row]) * LANES, own)
        if size > 1:
            _add(histograms, in_b + signed(bins[b, row]) * LANES, own)
            if size > 2:
                _add(histograms, in_c + signed(bins[c, row]) * LANES, own)


@borrowing
def _score_line(node: Node) -> tuple[float, float]:
    """A single target's score is the first + the second × excess² / (left × right)."""
    unsplit = node.total * node.total / node.weight
    if node.impurity == GINI:
        return 2 * (unsplit - node.total), 2 * node.weight
    return unsplit, node.weight


@borrowing
def _ceiling(node: Node, base: int, n_bins: int, room: Room) -> Any:
    """The highest score of a single target's cuts, allowed or not, four bins at a time."""
    keep_loops_plain()
    histograms, weight, mean = room.histograms, splat(node.weight), splat(-node.total / node.weight)
    least = splat(1e-12 * node.weight * node.weight)  # For the cuts with an empty side.
    d = highest = splat(0.0)
    for at in range(base, base + n_bins * LANES, 4 * LANES):
        a, c = load(histograms, at), load(histograms, at + 2 * LANES)
        b = d + (a + load(histograms, at + LANES))
        a, c, d = d + a, b + c, b + (c + load(histograms, at + 3 * LANES))
        left = second_lanes(a, b, c, d)
        excess = multiply_add(mean, left, fourth_lanes(a, b, c, d))
        highest = maximum(highest, excess * excess / maximum(least, left * (weight - left)))
    lanes = room.lefts
    store(lanes, 0, highest)
    unsplit, unit = _score_line(node)
    return unsplit + unit * max(max(lanes[0], lanes[1]), max(lanes[2], lanes[3]))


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

    Cuts that score below `floor` may be passed over. The histogram is left clear.
    """
    keep_loops_plain()
    (drawn, base, n_present), histograms, present = place, room.histograms, room.present
    weight, total, n_levels = node.weight, node.total, table.n_levels[cuts.columns[drawn]]
    has_gaps, (unsplit, unit) = present[np.uint64(n_present - 1)] == n_levels, _score_line(node)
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
    for i in range(n_present):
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
    allows_any = node.least_leaf == 1 and not node.least_weight
    while first < n_columns and not halt[0]:
        size = n_cells = 0
        while first + size < n_columns and size < 4 and n_cells < BATCH_CELLS:
            steps[size], bases[size] = cuts.columns[room.in_bins[first + size]], n_cells
            n_cells += (table.n_levels[steps[size]] + 4) // 4 * 4 * LANES
            size += 1
        _fill(node, table.bins, tallies, tree.rows, size, room)
        for k in range(size):
            ceilings[k], n_levels = np.inf, table.n_levels[np.uint64(steps[k])]
            has_gaps = histograms[np.uint64(bases[k] + n_levels * LANES + COUNT)] > 0
            if n_levels <= _CEILED_BINS_PER_ROW * n_rows and not has_gaps:
                ceilings[k] = _ceiling(node, bases[k], n_levels, room)
        for _ in range(size):  # From the most promising, which mostly rules out the others.
            k = 0
            for other in range(1, size):
                k = other if ceilings[other] > ceilings[k] else k
            column, drawn, base = np.uint64(steps[k]), np.uint64(room.in_bins[first + k]), bases[k]
            ceiling, ceilings[k], n_levels = ceilings[k], -np.inf, table.n_levels[column]
            if ceiling < best - slack:
                for at in range(base, base + n_levels * LANES, 4 * LANES):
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
        first += size
