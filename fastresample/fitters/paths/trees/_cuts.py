"""The best cut of one node along one column, for each impurity.

A cut's *gain* is the fall in weight × impurity. Each scan takes the node's ranks in ascending
order, tries the cuts after positions `low` to `high` - 1, and gives the position and gain
of the first best one; the position is -1 unless that gain exceeds `bar`. A later cut must
win by `margin`, so that rounding does not decide ties. The third value is the position of the
last cut that tied with the best, or -1.
"""

from typing import Any, NamedTuple

import numpy as np

from fastresample._core._jit import borrowing
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import Floats, Floats2, Ints, OutFloats
from fastresample.fitters.paths._rank_sort import Indices, Ranks, Singles2

VARIANCE, GINI, ENTROPY = range(3)

LEAST_GAP = np.float32(1e-7)
"""scikit-learn takes closer values to be equal."""
_SHARES, _COUNTS = np.array([0.0, 1.0]), np.array([0, 1])
"""Looked up, they spare a branch that could not be foreseen."""


class Node(NamedTuple):
    """A tree's data, and what is written about the node in hand."""

    row_of_rank: Ranks
    value_of_rank: Singles2
    ranks: Indices
    weights: Floats
    residuals: OutFloats
    """Weighted, and summing to zero."""
    totals: OutFloats
    """The weight by class, or the weighted sum by output."""
    lefts: OutFloats
    codes: Ints
    targets: Floats2
    impurity: int
    has_whole_weights: bool
    least_weight: float


@borrowing
def are_apart(value_of_rank: Singles2, column: Any, lower: Any, upper: Any) -> Any:
    return value_of_rank[column, upper] > value_of_rank[column, lower] + LEAST_GAP


@borrowing
def threshold_after(value_of_rank: Singles2, column: Any, ranks: Indices, cut: int) -> Any:
    below, above = value_of_rank[column, ranks[cut]], value_of_rank[column, ranks[cut + 1]]
    return np.float64(below) / 2 + np.float64(above) / 2


@borrowing
def x_log_x(x: float) -> Any:
    return x * np.log2(x) if x > 0 else 0.0


@borrowing
def describe(
    node: Node, rows: Indices, start: int, stop: int, sizes: Ints, has_one_target: bool
) -> tuple[int, float, float]:
    """A node's size, weight and weight × impurity. Also writes what the scans need."""
    _, _, _, weights, residuals, totals, _, codes, targets, impurity, _, _ = node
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


@borrowing
def scan_one_target(
    node: Node, column: Any, low: int, high: int, total: float, bar: float, margin: float
) -> tuple[int, float, int]:
    """Also serves two-class Gini, up to a factor."""
    row_of_rank, value_of_rank, ranks, weights, residuals, _, _, _, _, _, _, least_weight = node
    best, tied, best_gain, to_match = -1, -1, 0.0, bar / total
    left = residual = 0.0
    for i in range(high):
        row = row_of_rank[column, ranks[i]]
        left += weights[row]
        residual += residuals[row]
        right = total - left
        # Few cuts pass this test, so it comes first and does without a division.
        if residual * residual > to_match * (left * right):
            is_allowed = i >= low and right > 0 and min(left, right) >= least_weight
            if is_allowed and are_apart(value_of_rank, column, ranks[i], ranks[i + 1]):
                gain, tied = residual * residual * total / (left * right), i
                if best < 0 or gain > best_gain + margin:
                    best, tied, best_gain, to_match = i, -1, gain, (gain - margin) / total
    return best, best_gain, tied


@borrowing
def sum_lower_value(
    node: Node,
    ranks: Ranks,
    column: Any,
    n_low: int,
    rows: Indices,
    start: int,
    stop: int,
    sizes: Ints,
) -> tuple[int, float, float]:
    """The size, weight and residual of the rows with the lower value. They need no order."""
    keep_loops_plain()
    size, left, residual = 0, 0.0, 0.0
    for i in range(start, stop):
        row = rows[np.uint64(i)]
        is_low = np.uint64(ranks[column, row] < n_low)
        share = _SHARES[is_low]
        size += sizes[row] * _COUNTS[is_low]
        left += node.weights[row] * share
        residual += node.residuals[row] * share
    return size, left, residual


@borrowing
def scan_many_targets(
    node: Node, column: Any, low: int, high: int, total: float, bar: float, margin: float
) -> tuple[int, float, int]:
    row_of_rank, value_of_rank, ranks, weights, _, totals, lefts, codes, targets = node[:9]
    impurity, has_whole_weights, least_weight = node[9:]
    width = totals.size
    best, tied, best_gain = -1, -1, 0.0
    left = on_left = on_right = 0.0
    for j in range(width):
        lefts[j] = 0.0
        on_right += x_log_x(totals[j]) if impurity == ENTROPY else totals[j] * totals[j]
    whole = x_log_x(total) - on_right if impurity == ENTROPY else on_right / total
    for i in range(high):
        row = row_of_rank[column, ranks[i]]
        weight = weights[row]
        left += weight
        right = total - left
        if impurity == VARIANCE:
            for j in range(width):
                lefts[j] += weight * targets[row, j]
        else:
            code = np.uint64(codes[row])
            had, remained = lefts[code], totals[code] - lefts[code]
            lefts[code] = had + weight
            if impurity == GINI:
                on_left += weight * (2 * had + weight)
                on_right -= weight * (2 * remained - weight)
            else:
                on_left += x_log_x(had + weight) - x_log_x(had)
                on_right += x_log_x(remained - weight) - x_log_x(remained)
        if not are_apart(value_of_rank, column, ranks[i], ranks[i + 1]):
            continue
        if i < low or right <= 0 or min(left, right) < least_weight:
            continue
        if impurity == ENTROPY:
            gain = whole - (x_log_x(left) - on_left) - (x_log_x(right) - on_right)
        elif impurity == GINI and has_whole_weights:  # Other running sums of squares would drift.
            gain = (on_left * right + on_right * left) / (left * right) - whole
        else:
            squares, share = 0.0, left / total
            for j in range(width):
                excess = lefts[j] - share * totals[j]
                squares += excess * excess
            gain = squares * total / (left * right)
        if gain > bar:
            tied = i
            if best < 0 or gain > best_gain + margin:
                best, tied, best_gain, bar = i, -1, gain, gain - margin
    return best, best_gain, tied
