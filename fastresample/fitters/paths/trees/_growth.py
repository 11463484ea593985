"""Grow CART trees (Breiman et al., 1984) and forests (Breiman, 2001), and predict with them.

No tree is stored. The query rows descend with the training rows, and a node that none of
them reaches is not grown. A node's draws depend only on the way to it, so that this
changes no prediction.
"""

from typing import Any

import numpy as np

from fastresample._core._jit import borrowing, helper, inlined, kernel
from fastresample._core._rng import random_below, random_bits
from fastresample._core._types import (
    EPSILON,
    Bools,
    Floats,
    Floats2,
    Ints,
    OutFloats,
    OutFloats2,
    OutInts,
)
from fastresample.fitters.paths._rank_sort import (
    FEW,
    Indices,
    Ranks,
    Singles2,
    new_bitmap,
    sort_ranks,
)
from fastresample.fitters.paths.trees._cuts import (
    ENTROPY,
    GINI,
    VARIANCE,
    are_apart,
    scan_many_targets,
    scan_one_target,
    threshold_after,
    x_log_x,
)
from fastresample.fitters.paths.trees._ties import has_held_out, least_watched, rounding_decides
from fastresample.fitters.steps._scaler_fit import fit_scaler

UNBALANCED, BY_COUNT, BY_WEIGHT, BY_DRAW, NEEDS_ALL_CLASSES = range(5)
"""How classes are weighted: not per split; inversely to their rows, their weight or their
draws in each tree; or by a dict that scikit-learn may refuse if a class is missing."""

MAY_BE_REFUSED, TIED_CUTS = 1, 2
"""The codes of the doubts."""

_TIE = 1e-13
"""Gains that differ by less than this share of the node's impurity are equal."""


@kernel
def add_trees(
    halt: Bools,
    X: Floats2,
    rank_of_row: Ranks,
    row_of_rank: Ranks,
    value_of_rank: Singles2,
    centres: bool,
    scales: bool,
    scales_in_float32: bool,
    codes: Ints,
    targets: Floats2,
    train: Ints,
    train_offsets: Ints,
    query: Ints,
    query_offsets: Ints,
    seed: int,
    first_split: int,
    n_trees: int,
    row_weights: Floats,
    balance: int,
    n_draws: Ints,
    draws_by_weight: bool,
    least_leaf: Ints,
    least_split: Ints,
    impurity: int,
    max_depth: int,
    max_features: int,
    least_share: float,
    least_decrease: float,
    sums: OutFloats2,
    verdicts: OutInts,
) -> None:
    """Add the trees' leaf values to `sums`, which is query entries × classes or outputs.

    `n_draws` (0 for no bootstrap) and the least sizes are by split. After a scaler,
    `value_of_rank` is overwritten. For two classes, `targets` holds the codes.
    """
    n_rows, width = X.shape[0], sums.shape[1]
    rows = np.empty(n_rows + 1, np.uint32)
    sizes, weights = np.empty(n_rows, np.int64), np.empty(n_rows)
    by_class, has_whole_targets = np.empty(width), True
    for target in targets.flat:
        has_whole_targets &= bool(target == np.floor(target) and abs(target) < 2**26)
    for split in range(train_offsets.size - 1):
        own = train[train_offsets[split] : train_offsets[split + 1]]
        asked = query[query_offsets[split] : query_offsets[split + 1]]
        own_sums = sums[query_offsets[split] : query_offsets[split + 1]]
        entry_weights, drawn = np.empty(own.size), np.empty(own.size, np.int64)
        if not _weigh(own, codes, row_weights, balance, by_class, entry_weights) or (
            (centres or scales)
            and not _rescale(
                X, own, centres, scales, scales_in_float32, row_of_rank, sizes, value_of_rank
            )
        ):
            verdicts[split] = MAY_BE_REFUSED
            continue
        is_weighted = row_weights.size > 0 or balance in (BY_COUNT, BY_WEIGHT)
        is_uniform = not (is_weighted and draws_by_weight)
        if n_draws[split] and not is_uniform:
            for entry in range(1, own.size):
                entry_weights[entry] += entry_weights[entry - 1]
        split_key = random_bits(seed, np.int64(first_split + split))  # type: ignore[arg-type]
        for tree in range(n_trees):
            if halt[0]:
                return
            draw_key, key = random_bits(split_key, 2 * tree), random_bits(split_key, 2 * tree + 1)
            if n_draws[split]:
                _draw(draw_key, n_draws[split], is_uniform, entry_weights, drawn)
                if balance == BY_DRAW:
                    _balance_draws(own, codes, drawn, by_class)
            for row in range(n_rows):
                sizes[row], weights[row] = 0, 0.0
            for entry in range(own.size):
                weight = float(drawn[entry]) if n_draws[split] else 1.0
                if is_uniform or not n_draws[split]:
                    weight *= entry_weights[entry]
                if balance == BY_DRAW:
                    weight *= by_class[codes[own[entry]]]
                # Each copy that has any weight counts once towards the least sizes.
                sizes[own[entry]] += weight > 0
                weights[own[entry]] += weight
            n_used, total, is_whole = 0, 0.0, True
            for row in range(n_rows):
                rows[n_used] = row
                n_used += sizes[row] > 0
                total += weights[row]
                is_whole &= weights[row] == np.floor(weights[row])
            is_drawn = n_draws[split] > 0 or max_features < X.shape[1]
            fewest = least_watched(n_used, balance in (BY_COUNT, BY_WEIGHT) and not is_whole)
            if not n_used or not _grow(
                halt, rank_of_row, row_of_rank, value_of_rank, codes, targets, rows[:n_used], sizes,
                weights, is_whole and total < 2**26, has_whole_targets, asked, key, impurity,
                max_depth, max_features, least_leaf[split], least_split[split], least_share * total,
                (least_decrease - EPSILON) * total,
                n_rows + 1 if is_drawn else fewest, own_sums,
            ):  # fmt: skip
                verdicts[split] = TIED_CUTS if n_used else MAY_BE_REFUSED
                break


@helper
def _weigh(
    train: Ints,
    codes: Ints,
    row_weights: Floats,
    balance: int,
    by_class: OutFloats,
    weights: OutFloats,
) -> bool:
    """The weight of each training entry. False where scikit-learn may raise."""
    for entry in range(train.size):
        weights[entry] = row_weights[train[entry]] if row_weights.size else 1.0
    if balance != UNBALANCED and balance != BY_DRAW:
        for code in range(by_class.size):
            by_class[code] = 0.0
        for entry in range(train.size):
            by_class[codes[train[entry]]] += weights[entry] if balance == BY_WEIGHT else 1.0
        n_present, even = _even_share(by_class)
        if balance != NEEDS_ALL_CLASSES:
            for entry in range(train.size):
                weights[entry] *= even / by_class[codes[train[entry]]]
        elif n_present < by_class.size:
            return False
    total = 0.0
    for weight in weights:
        total += weight
    return 1e-50 < total < 1e50


@inlined
def _even_share(by_class: Floats) -> tuple[int, Any]:
    n_present, total = 0, np.float64(0)
    for amount in by_class:
        n_present += amount > 0
        total += amount
    return n_present, total / n_present


@helper
def _balance_draws(train: Ints, codes: Ints, drawn: Ints, by_class: OutFloats) -> None:
    """Write the factor by which each class gets an even share of the draws."""
    for code in range(by_class.size):
        by_class[code] = 0.0
    for entry in range(train.size):
        by_class[codes[train[entry]]] += drawn[entry]
    even = _even_share(by_class)[1]
    for code in range(by_class.size):
        by_class[code] = even / max(by_class[code], 1.0)


@helper
def _rescale(
    X: Floats2,
    train: Ints,
    centres: bool,
    scales: bool,
    in_float32: bool,
    row_of_rank: Ranks,
    copies: OutInts,
    value_of_rank: Singles2,
) -> bool:
    """A scaler keeps the ranks, but changes which values float32 tells apart."""
    n_rows, n_columns = X.shape
    shift, scale = np.empty(n_columns), np.empty(n_columns)
    for row in range(n_rows):
        copies[row] = 0
    for row in train:
        copies[row] += 1
    is_clear = fit_scaler(X, copies, centres, scales, shift, scale)
    for j in range(n_columns):
        for rank in range(n_rows):
            x = X[row_of_rank[j, rank], j]
            if in_float32:
                value = (np.float32(x) - np.float32(shift[j])) / np.float32(scale[j])
            else:
                value = (x - shift[j]) / scale[j]
            value_of_rank[j, rank] = value
        if not (np.isfinite(value_of_rank[j, 0]) and np.isfinite(value_of_rank[j, n_rows - 1])):
            is_clear = False
    return is_clear


@helper
def _draw(key: Any, n_draws: int, is_uniform: bool, cumulative: Floats, drawn: OutInts) -> None:
    """Count draws with replacement, whose chances are the steps of `cumulative`."""
    size = drawn.size
    for entry in range(size):
        drawn[entry] = 0
    for draw in range(n_draws):
        if is_uniform:
            entry = random_below(key, draw, size)
        else:
            point = (random_bits(key, draw) >> np.uint64(12)) * 2.0**-52 * cumulative[size - 1]
            entry, span = 0, size
            while span > 1:
                half = span // 2
                entry += half * (cumulative[entry + half - 1] <= point)
                span -= half
        drawn[entry] += 1


@helper
def _grow(
    halt: Bools,
    rank_of_row: Ranks,
    row_of_rank: Ranks,
    value_of_rank: Singles2,
    codes: Ints,
    targets: Floats2,
    rows: Indices,
    sizes: Ints,
    weights: Floats,
    has_whole_weights: bool,
    has_whole_targets: bool,
    query: Ints,
    key: Any,
    impurity: int,
    max_depth: int,
    max_features: int,
    least_leaf: int,
    least_split: int,
    least_weight: float,
    least_gain: float,
    fewest_watched: int,
    sums: OutFloats2,
) -> bool:
    """False if rounding would choose the cut of a node of at least `fewest_watched` rows."""
    n_columns, n_rows = rank_of_row.shape
    width = sums.shape[1]
    has_one_target = width == (1 if impurity == VARIANCE else 2) and impurity != ENTROPY
    # Turns the scans' gains into those of scikit-learn's impurity.
    unit = 1 / width if impurity == VARIANCE else 2.0 if has_one_target else 1.0
    has_exact_sums = has_whole_weights and has_whole_targets
    bitmap, few = new_bitmap(n_rows), np.empty(FEW, np.uint32)
    ranks, residuals = np.empty(rows.size, np.uint32), np.empty(n_rows)
    totals, lefts = np.empty(width), np.empty(width)
    columns, swaps = np.empty(n_columns, np.uint32), np.empty(n_columns, np.int64)
    for j in range(n_columns):
        columns[j] = j
    entries = np.empty(query.size, np.uint32)
    for entry in range(query.size):
        entries[entry] = entry
    capacity = min(rows.size, query.size) + 1  # Waiting nodes share no row and no entry.
    waiting, keys = np.empty((capacity, 5), np.int64), np.empty(capacity, np.uint64)
    n_waiting, start, stop, first, last, depth = 0, 0, rows.size, 0, query.size, 0
    while first < last and not halt[0]:
        size, total, spread = _describe(
            rows, start, stop, sizes, weights, codes, targets, impurity, has_one_target, totals,
            residuals,
        )  # fmt: skip
        best_column, threshold, best_gain = np.uint32(0), 0.0, -np.inf
        is_doubtful = False
        may_split = depth < max_depth and size >= least_split and total >= 2 * least_weight
        if may_split and stop - start > 1 and spread * unit > EPSILON * total:
            bar, margin = -spread, _TIE * spread
            n_drawn, has_varied = 0, False
            is_watched = stop - start >= fewest_watched and has_held_out(
                query, entries, first, last, sizes
            )
            # Constant columns count as drawn, but the draws go on until one varies.
            while n_drawn < n_columns and (n_drawn < max_features or not has_varied):
                swap = swaps[n_drawn] = n_drawn + random_below(key, n_drawn, n_columns - n_drawn)
                column = columns[swap]
                columns[swap], columns[n_drawn] = columns[n_drawn], column
                n_drawn += 1
                sort_ranks(rank_of_row, column, rows, start, stop, bitmap, few, ranks)
                low, high = 0, stop - start - 1
                if not are_apart(value_of_rank, column, ranks[0], ranks[high]):
                    continue
                has_varied = True
                if least_leaf > 1:
                    held = sizes[row_of_rank[column, ranks[low]]]
                    while held < least_leaf:
                        low += 1
                        held += sizes[row_of_rank[column, ranks[low]]]
                    held = sizes[row_of_rank[column, ranks[high]]]
                    while held < least_leaf:
                        high -= 1
                        held += sizes[row_of_rank[column, ranks[high]]]
                if has_one_target:
                    cut, gain, tied = scan_one_target(
                        row_of_rank, value_of_rank, column, ranks, low, high, weights, residuals,
                        total, least_weight, bar, margin,
                    )  # fmt: skip
                else:
                    cut, gain, tied = scan_many_targets(
                        row_of_rank, value_of_rank, column, ranks, low, high, weights, codes,
                        targets, impurity, has_whole_weights, totals, total, least_weight, bar,
                        margin, lefts,
                    )  # fmt: skip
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
                            rank_of_row, value_of_rank, (best_column, threshold), rival, rows,
                            weights, has_exact_sums, query, entries,
                            (start, stop, first, last),
                        )  # fmt: skip
            for j in range(n_drawn - 1, -1, -1):
                columns[swaps[j]], columns[j] = columns[j], columns[swaps[j]]
        if best_gain > -np.inf and max(best_gain, 0.0) * unit >= least_gain:
            if is_doubtful:
                return False
            middle, between = start, first
            for i in range(start, stop):
                row = rows[i]
                rows[i], rows[middle] = rows[middle], row
                middle += value_of_rank[best_column, rank_of_row[best_column, row]] <= threshold
            for i in range(first, last):
                moved = entries[i]
                entries[i], entries[between] = entries[between], moved
                rank = rank_of_row[best_column, query[moved]]
                between += value_of_rank[best_column, rank] <= threshold
            depth += 1
            if between < last:
                waiting[n_waiting, 0], waiting[n_waiting, 1] = middle, stop
                waiting[n_waiting, 2], waiting[n_waiting, 3] = between, last
                waiting[n_waiting, 4], keys[n_waiting] = depth, random_bits(key, n_columns)
                n_waiting += 1
            stop, last, key = middle, between, random_bits(key, n_columns + 1)
        else:
            for i in range(first, last):
                for j in range(width):
                    sums[entries[i], j] += totals[j] / total
            first = last
        if first == last and n_waiting:
            n_waiting -= 1
            start, stop = waiting[n_waiting, 0], waiting[n_waiting, 1]
            first, last = waiting[n_waiting, 2], waiting[n_waiting, 3]
            depth, key = waiting[n_waiting, 4], keys[n_waiting]
    return True


@borrowing
def _describe(
    rows: Indices,
    start: int,
    stop: int,
    sizes: Ints,
    weights: Floats,
    codes: Ints,
    targets: Floats2,
    impurity: int,
    has_one_target: bool,
    totals: OutFloats,
    residuals: OutFloats,
) -> tuple[int, float, float]:
    """A node's size, weight and weight × impurity. Also writes what the scans need."""
    width = totals.size
    size, total, spread = 0, 0.0, 0.0
    for j in range(width):
        totals[j] = 0.0
    for i in range(start, stop):
        row = rows[np.uint64(i)]
        size += sizes[row]
        total += weights[row]
        if impurity == VARIANCE:
            for j in range(width):
                totals[j] += weights[row] * targets[row, j]
        else:
            totals[np.uint64(codes[row])] += weights[row]
    if impurity == VARIANCE or has_one_target:
        for j in range(targets.shape[1]):
            mean = totals[j if impurity == VARIANCE else 1] / total
            for i in range(start, stop):
                row = rows[np.uint64(i)]
                residuals[row] = weights[row] * (targets[row, j] - mean)
                spread += residuals[row] * (targets[row, j] - mean)
    else:
        for j in range(width):
            share = totals[j] / total
            spread += total * (share * (1 - share) if impurity == GINI else -x_log_x(share))
    return size, total, spread
