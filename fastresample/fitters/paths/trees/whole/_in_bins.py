"""The best cut of any column, from a histogram with a bin for each of its distinct values."""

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
from fastresample.fitters.paths._rank_sort import Ranks, lowest_bit
from fastresample.fitters.paths.trees._cuts import ENTROPY, GINI, are_apart, x_log_x
from fastresample.fitters.paths.trees.whole._eights import EIGHT, eight, fourth_lanes, second_lanes
from fastresample.fitters.paths.trees.whole._impurity import (
    Node,
    is_allowed,
    score_many,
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
_UNKNOWN = np.inf
_ONE, _SIX, _LOW_SIX = np.uint64(1), np.uint64(6), np.uint64(63)


@borrowing
def _add(histograms: Floats, position: int, lanes: Any) -> None:
    store(histograms, position, load(histograms, position) + lanes)


@borrowing
def _fill(
    node: Node, bins: Ranks, tallies: Floats2, rows: Unsigned, width: int, size: int, room: Room
) -> None:
    """Up to four histograms at once, since an addition to a bin waits for the one before it."""
    keep_loops_plain()
    histograms, steps, bases = room.histograms, room.steps, room.bases
    a, b, c, d = np.uint64(steps[0]), np.uint64(steps[1]), np.uint64(steps[2]), np.uint64(steps[3])
    for j in range(0, width, LANES):
        in_b, in_c, in_d = bases[1] + j, bases[2] + j, bases[3] + j
        for i in range(node.start, node.stop if size == 4 else 0):
            row = rows[np.uint64(i)]
            own = load(tallies, signed(row) * width + j)
            _add(histograms, j + signed(bins[a, row]) * width, own)
            _add(histograms, in_b + signed(bins[b, row]) * width, own)
            _add(histograms, in_c + signed(bins[c, row]) * width, own)
            _add(histograms, in_d + signed(bins[d, row]) * width, own)
        for i in range(node.start, node.stop if size < 4 else 0):
            row = rows[np.uint64(i)]
            own = load(tallies, signed(row) * width + j)
            _add(histograms, j + signed(bins[a, row]) * width, own)
            if size > 1:
                _add(histograms, in_b + signed(bins[b, row]) * width, own)
                if size > 2:
                    _add(histograms, in_c + signed(bins[c, row]) * width, own)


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
def _list_bins(
    node: Node, table: Table, rows: Unsigned, column: Any, base: int, width: int, room: Room
) -> int:
    """Write the bins that hold a row, ascending, and give their number."""
    keep_loops_plain()
    present, bitmap, n_bins = room.present, room.bitmap, table.n_levels[column] + 1
    n_present = np.uint64(0)
    if n_bins <= _BINS_PER_ROW * (node.stop - node.start):
        for number in range(n_bins):
            present[n_present] = number
            n_present += np.uint64(room.histograms[np.uint64(base + number * width + COUNT)] > 0)
        return int(n_present)
    n_words = np.uint64(n_bins // 64 + 1)  # After these, a bit for each of them.
    for i in range(node.start, node.stop):
        own = np.uint64(table.bins[column, rows[np.uint64(i)]])
        word = own >> _SIX
        bitmap[word] |= _ONE << (own & _LOW_SIX)
        bitmap[n_words + (word >> _SIX)] |= _ONE << (word & _LOW_SIX)
    for group in range(n_bins // 4096 + 1):
        summary = n_words + np.uint64(group)
        marked, bitmap[summary] = bitmap[summary], 0
        while marked:
            word = (np.uint64(group) << _SIX) + lowest_bit(marked)
            marked &= marked - _ONE
            bits, bitmap[word] = bitmap[word], 0
            while bits:
                present[n_present] = (word << _SIX) + lowest_bit(bits)
                n_present += _ONE
                bits &= bits - _ONE
    return int(n_present)


@borrowing
def _looked_up(known: Floats, amount: float) -> Any:
    return known[np.uint64(amount)] if amount < known.size else x_log_x(amount)


@borrowing
def _may_reach(node: Node, n_targets: int, totals: Floats2, room: Room, bar: float) -> Any:
    """Whether the cut that `room.lefts` describes may score `bar`, by a cheaper formula."""
    lefts, known = room.lefts, room.x_log_x
    left, right = lefts[WEIGHT], node.weight - lefts[WEIGHT]
    on_left = on_right = 0.0
    if node.impurity == ENTROPY:
        for j in range(SUMS, SUMS + n_targets):
            on_left += _looked_up(known, lefts[j])
            on_right += _looked_up(known, max(totals[node.number, j] - lefts[j], 0.0))
        whole = _looked_up(known, left) + _looked_up(known, max(right, 0.0))
        return on_left + on_right - whole >= bar
    for j in range(SUMS, SUMS + n_targets):
        here, there = lefts[j], totals[np.uint64(node.number), j] - lefts[j]
        on_left += here * here
        on_right += there * there
    offset = node.weight if node.impurity == GINI else 0.0
    return on_left * right + on_right * left >= (bar + offset) * left * right


def bin_searcher(is_single: bool) -> Any:
    @borrowing
    def scan(
        node: Node,
        table: Table,
        limits: Limits,
        totals: Floats2,
        place: tuple[Any, int, int],
        best_of_all: float,
        cuts: Cuts,
        room: Room,
    ) -> None:
        """`place` holds the column's position in `cuts`, its histogram's, and its number of bins.

        Cuts that fall short of `best_of_all` may be passed over.
        """
        keep_loops_plain()
        drawn, base, n_present = place
        histograms, present, lefts = room.histograms, room.present, room.lefts
        column, width = np.uint64(cuts.columns[drawn]), LANES if is_single else lefts.size
        weight, total, levels = node.weight, node.total, table.levels
        has_gaps = present[np.uint64(n_present - 1)] == table.n_levels[column]
        n_filled, best = n_present - has_gaps, -np.inf
        unsplit, unit = _score_line(node)
        mean, bar = total / weight, (best_of_all - node.margin - unsplit) / unit
        for side in range(1 + has_gaps):
            at = np.uint64(base + table.n_levels[column] * width)
            count, left = side * histograms[at], side * histograms[at + np.uint64(WEIGHT)]
            on_left = side * histograms[at + np.uint64(SUMS)]
            if not is_single:
                for j in range(0, width, LANES):
                    store(lefts, j, splat(float(side)) * load(histograms, signed(at) + j))
            for i in range(n_present - 1 - side):
                at = np.uint64(base + signed(present[i]) * width)
                count += histograms[at]
                left += histograms[at + np.uint64(WEIGHT)]
                if is_single:
                    on_left += histograms[at + np.uint64(SUMS)]
                    excess = on_left - mean * left
                    if excess * excess < bar * (left * (weight - left)):
                        continue
                    score = score_single(node.impurity, 1.0, left, on_left, weight, total)
                else:
                    for j in range(0, width, LANES):
                        store(lefts, j, load(lefts, j) + load(histograms, signed(at) + j))
                    to_reach = max(best, best_of_all) - node.margin
                    if not _may_reach(node, limits.n_targets, totals, room, to_reach):
                        continue
                    score = score_many(node, limits.n_targets, lefts, totals)
                parts_gaps = i + 1 == n_filled
                if not is_allowed(node, count, left) or not score < np.inf:
                    continue
                if not parts_gaps and not are_apart(levels, column, present[i], present[i + 1]):
                    continue
                bound = np.inf if parts_gaps else np.float64(levels[column, present[i]])
                if score > best:
                    is_tied = score - best <= node.margin
                    cuts.tied_bounds[drawn] = cuts.bounds[drawn] if is_tied else np.nan
                    cuts.bounds[drawn], cuts.sides[drawn] = bound, side if has_gaps else NO_GAPS
                    best, bar = score, max(bar, (score - node.margin - unsplit) / unit)
                elif best - score <= node.margin:
                    cuts.tied_bounds[drawn] = bound
        cuts.scores[drawn] = best
        for i in range(n_present):
            for j in range(0, width, LANES):
                store(histograms, base + signed(present[i]) * width + j, splat(0.0))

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
        bases, listed, steps = room.bases, room.in_bins, room.steps
        rows, width = tree.rows, LANES if is_single else tallies.shape[1]
        histograms, ceilings, first = room.histograms, room.ceilings, 0
        is_unbounded = node.least_leaf == 1 and not node.least_weight
        while first < n_columns and not halt[0]:
            size = n_cells = 0
            while first + size < n_columns and size < 4 and n_cells < BATCH_CELLS:
                steps[size] = column = cuts.columns[listed[first + size]]
                bases[size] = n_cells
                n_cells += (table.n_levels[column] + 4) // 4 * 4 * width
                size += 1
            _fill(node, table.bins, tallies, rows, width, size, room)
            for k in range(size):
                ceilings[k], n_levels = _UNKNOWN, table.n_levels[np.uint64(steps[k])]
                if is_single:
                    is_dense = n_levels <= _CEILED_BINS_PER_ROW * (node.stop - node.start)
                    if is_dense and not histograms[bases[k] + n_levels * LANES + COUNT]:
                        ceilings[k] = _ceiling(node, bases[k], n_levels, room)
            for _ in range(size):  # From the most promising, which mostly rules out the others.
                k = 0
                for other in range(1, size):
                    k = other if ceilings[other] > ceilings[k] else k
                column, drawn, base = np.uint64(steps[k]), np.uint64(listed[first + k]), bases[k]
                if ceilings[k] < best - 4 * node.margin:
                    for at in range(base, base + table.n_levels[column] * LANES, 4 * LANES):
                        store(histograms, at, eight(0.0))
                        store(histograms, at + EIGHT, eight(0.0))
                else:
                    is_reached = is_unbounded and table.kinds[column] != IRREGULAR
                    floor = (
                        max(best, ceilings[k] - 4 * node.margin)
                        if is_reached and ceilings[k] < _UNKNOWN
                        else best
                    )
                    place = drawn, base, _list_bins(node, table, rows, column, base, width, room)
                    scan(node, table, limits, tree.totals, place, floor, cuts, room)
                    best = max(best, cuts.scores[drawn])
                ceilings[k] = -np.inf
            first += size

    return search_bins
