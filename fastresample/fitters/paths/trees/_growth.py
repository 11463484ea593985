"""Grow CART trees (Breiman et al., 1984) and forests (Breiman, 2001), and predict with them.

No tree is stored. The query rows descend with the training rows, and a node that none of
them reaches is not grown. A node's draws depend only on the way to it, so that this
changes no prediction.
"""

from typing import Any, NamedTuple

import numpy as np

from fastresample._core._jit import borrowing, helper, kernel
from fastresample._core._rng import random_below, random_bits
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import EPSILON, Bools, Floats, Floats2, Ints, OutFloats3, OutInts
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths._rank_sort import (
    FEW,
    Indices,
    Ranks,
    Singles3,
    new_bitmap,
    sort_ranks,
)
from fastresample.fitters.paths.trees._cuts import (
    VARIANCE,
    Node,
    are_apart,
    describe,
    scan_many_targets,
    scan_one_target,
    sum_lower_value,
    threshold_after,
)
from fastresample.fitters.paths.trees._samples import MAY_BE_REFUSED, TIED_CUTS, Samples
from fastresample.fitters.paths.trees._ties import has_held_out, least_watched, rounding_decides

_TIE = 1e-13
"""Gains that differ by less than this share of the node's impurity are equal."""


@grouped
class Data(NamedTuple):
    rank_of_row: Ranks
    row_of_rank: Ranks
    values: Singles3
    """The values of the ranks: one table for all splits, or after a scaler one for each."""
    codes: Ints
    targets: Floats2
    """For two classes, the codes."""
    has_whole_targets: bool
    n_lows: Ints
    """By column: the rows with the lower of its two values, or 0 if it has more."""


@grouped
class Limits(NamedTuple):
    impurity: int
    depths: Ints
    """The limits to predict for, deepest first."""
    max_features: int
    least_leaf: Ints
    least_split: Ints
    """Both by split."""
    least_share: float
    least_decrease: float
    watches_ties: bool
    is_balanced: bool


@grouped
class Query(NamedTuple):
    rows: Ints
    offsets: Ints
    sums: OutFloats3
    """Of the trees' leaf values, as depths × entries × classes or outputs."""
    verdicts: OutInts
    """By split. One that has a code gets no more trees."""


def _tree_adder(has_one_target: bool) -> Any:
    """A kernel for one kind of scan, so that only the one in use is compiled."""
    scan = scan_one_target if has_one_target else scan_many_targets

    @kernel
    def add_trees(halt: Bools, data: Data, limits: Limits, samples: Samples, into: Query) -> None:
        """Grow a tree on each sample, unless rounding would choose a large node's cut."""
        keep_loops_plain()
        rank_of_row, row_of_rank, values, codes, targets, has_whole_targets, n_lows = data
        impurity, depths, max_features, least_leaf, least_split = limits[:5]
        query, asked, sums, verdicts = into
        (n_columns, n_rows), width = rank_of_row.shape, sums.shape[2]
        rows, ranks = np.empty(n_rows + 1, np.uint32), np.empty(n_rows, np.uint32)
        columns, swaps = _counting(n_columns), np.empty(n_columns, np.uint32)
        entries, bitmap, few = _counting(query.size), new_bitmap(n_rows), np.empty(FEW, np.uint32)
        residuals, totals, lefts = np.empty(n_rows), np.empty(width), np.empty(width)
        waiting = np.empty((min(n_rows, query.size) + 1, 6), np.int64)  # No two share an entry.
        # Turns the scans' gains into those of scikit-learn's impurity.
        unit = 1 / width if impurity == VARIANCE else 2.0 if has_one_target else 1.0
        for tree in range(samples.splits.size):
            split, key = samples.splits[tree], np.uint64(samples.keys[tree])
            sizes, weights = samples.sizes[tree], samples.weights[tree]
            n_used, mass, is_whole = _list_rows(sizes, weights, rows)
            if verdicts[split] or not n_used:
                verdicts[split] = verdicts[split] or MAY_BE_REFUSED
                continue
            fewest_watched = least_watched(n_used, limits.is_balanced and not is_whole)
            is_whole &= mass < 2**26
            has_exact_sums, least_rows = is_whole and has_whole_targets, least_leaf[split]
            least_size, least_weight = least_split[split], limits.least_share * mass
            least_gain = (limits.least_decrease - EPSILON) * mass
            value_of_rank = values[split % len(values)]
            node = Node(
                row_of_rank, value_of_rank, ranks, weights, residuals, totals, lefts, codes,
                targets, impurity, is_whole, least_weight,
            )  # fmt: skip
            start, stop, first, last = 0, n_used, asked[split], asked[split + 1]
            n_waiting = depth = 0
            while first < last and not halt[0]:
                size, total, spread = describe(node, rows, start, stop, sizes, has_one_target)
                best_column, threshold, best_gain = np.uint32(0), 0.0, -np.inf
                is_doubtful = False
                may_split = depth < depths[0] and size >= least_size and total >= 2 * least_weight
                if may_split and stop - start > 1 and spread * unit > EPSILON * total:
                    bar, margin = -spread, _TIE * spread
                    n_drawn, has_varied = 0, False
                    is_large = limits.watches_ties and stop - start >= fewest_watched
                    is_watched = is_large and has_held_out(query, entries, first, last, sizes)
                    # Constant columns count as drawn, but the draws go on until one varies.
                    while n_drawn < n_columns and (n_drawn < max_features or not has_varied):
                        swap = n_drawn + random_below(key, n_drawn, n_columns - n_drawn)
                        swaps[n_drawn], column = swap, columns[swap]
                        columns[swap], columns[n_drawn] = columns[n_drawn], column
                        n_drawn += 1
                        if has_one_target and n_lows[column]:
                            ranks[0], ranks[1] = 0, n_rows - 1
                            held, left, excess = sum_lower_value(
                                node, rank_of_row, column, n_lows[column], rows, start, stop, sizes
                            )
                            if held in (0, size) or not are_apart(value_of_rank, column, 0, -1):
                                continue
                            right, has_varied, tied = total - left, True, -1
                            gain = excess * excess * total / (left * right)
                            is_heavy = right > 0 and min(left, right) >= least_weight
                            is_allowed = is_heavy and min(held, size - held) >= least_rows
                            cut = 0 if is_allowed and gain > bar else -1
                        else:
                            sort_ranks(rank_of_row, column, rows, start, stop, bitmap, few, ranks)
                            low, high = 0, stop - start - 1
                            if not are_apart(value_of_rank, column, ranks[0], ranks[high]):
                                continue
                            has_varied = True
                            if least_rows > 1:
                                low, high = _allowed_cuts(node, column, high, sizes, least_rows)
                            cut, gain, tied = scan(node, column, low, high, total, bar, margin)
                        if cut < 0:
                            continue
                        if gain > best_gain + margin:
                            best_column, best_gain, is_doubtful = column, gain, False
                            threshold = threshold_after(value_of_rank, column, ranks, cut)
                            bar, cut = gain - margin if is_watched else gain + margin, -1
                            if gain >= spread - margin and not is_watched:  # Both sides are pure.
                                break
                        for other in (cut, tied):
                            if is_watched and other >= 0:
                                rival = column, threshold_after(value_of_rank, column, ranks, other)
                                is_doubtful |= rounding_decides(
                                    rank_of_row, value_of_rank, (best_column, threshold), rival,
                                    rows, weights, has_exact_sums, query, entries,
                                    (start, stop, first, last),
                                )  # fmt: skip
                    for j in range(n_drawn - 1, -1, -1):
                        columns[swaps[j]], columns[j] = columns[j], columns[swaps[j]]
                is_cut = best_gain > -np.inf and max(best_gain, 0.0) * unit >= least_gain
                for k in range(depths.size):
                    if depths[k] == depth or (depths[k] > depth and not is_cut):
                        for i in range(first, last):
                            for j in range(width):
                                sums[k, entries[i], j] += totals[j] / total
                if is_cut:
                    if is_doubtful:
                        verdicts[split] = TIED_CUTS
                        break
                    middle, between = start, first
                    for i in range(start, stop):
                        row = rows[np.uint64(i)]
                        rank, front = rank_of_row[best_column, row], np.uint64(middle)
                        rows[np.uint64(i)], rows[front] = rows[front], row
                        middle += value_of_rank[best_column, rank] <= threshold
                    for i in range(first, last):
                        moved = entries[i]
                        entries[i], entries[between] = entries[between], moved
                        rank = rank_of_row[best_column, query[moved]]
                        between += value_of_rank[best_column, rank] <= threshold
                    depth += 1
                    if between < last:
                        waiting[n_waiting, 0], waiting[n_waiting, 1] = middle, stop
                        waiting[n_waiting, 2], waiting[n_waiting, 3] = between, last
                        waiting[n_waiting, 4] = depth
                        waiting[n_waiting, 5] = np.int64(random_bits(key, n_columns))
                        n_waiting += 1
                    stop, last, key = middle, between, random_bits(key, n_columns + 1)
                else:
                    first = last
                if first == last and n_waiting:
                    n_waiting -= 1
                    start, stop = waiting[n_waiting, 0], waiting[n_waiting, 1]
                    first, last = waiting[n_waiting, 2], waiting[n_waiting, 3]
                    depth, key = waiting[n_waiting, 4], np.uint64(waiting[n_waiting, 5])

    return add_trees


TREE_ADDERS = {has_one_target: _tree_adder(has_one_target) for has_one_target in (False, True)}


@borrowing
def _allowed_cuts(node: Node, column: Any, high: int, sizes: Ints, least: int) -> tuple[int, int]:
    """The range of those that leave enough samples on either side."""
    low, held = 0, sizes[node.row_of_rank[column, node.ranks[0]]]
    while held < least:
        low += 1
        held += sizes[node.row_of_rank[column, node.ranks[low]]]
    held = sizes[node.row_of_rank[column, node.ranks[high]]]
    while held < least:
        high -= 1
        held += sizes[node.row_of_rank[column, node.ranks[high]]]
    return low, high


@helper
def _counting(size: int) -> Indices:
    numbers = np.empty(size, np.uint32)  # `np.arange` is slow to compile.
    for number in range(size):
        numbers[number] = number
    return numbers


@borrowing
def _list_rows(sizes: Ints, weights: Floats, rows: Indices) -> tuple[int, float, bool]:
    """List the rows in use. Give their number and weight, and whether each weight is whole."""
    n_used, mass, is_whole = 0, 0.0, True
    for row in range(sizes.size):
        rows[n_used] = row
        n_used += sizes[row] > 0
        mass += weights[row]
        is_whole &= weights[row] == np.floor(weights[row])
    return n_used, mass, is_whole
