"""Impurities and the scores of cuts, each in scikit-learn's order of operations.

From equal sums they so round alike, and the same one of two equally good cuts wins.
"""

import math
from typing import Any, NamedTuple

from fastresample._core._jit import borrowing, inlined, uncounted
from fastresample._core._types import Floats, Floats2
from fastresample.fitters.paths.trees._cuts import ENTROPY, GINI, VARIANCE
from fastresample.fitters.paths.trees.whole._records import SQUARES, SUMS, WEIGHT

_LOG_TWO = math.log(2.0)


class Node(NamedTuple):
    """The one in hand."""

    number: int
    start: int
    stop: int
    size: float
    """Its count of samples."""
    weight: float
    total: float
    """Of the first target."""
    least_leaf: float
    least_weight: float
    impurity: int
    margin: float
    """Far more than the rounding of a score."""
    ledger: int
    """Where its own begins in `Room.histograms`, or 0."""


@inlined
def _gini(one: Any, weight: Any, second: Any) -> Any:
    first = weight - second
    return one - (first * first + second * second) / (weight * weight)


@inlined
def score_single(impurity: int, one: Any, left: Any, on_left: Any, weight: Any, total: Any) -> Any:
    """For numbers or lanes: the weight and the sum on the left, and those of the node."""
    right, on_right = weight - left, total - on_left
    if impurity == GINI:
        return one - one - right * _gini(one, right, on_right) - left * _gini(one, left, on_left)
    return on_left * on_left / left + on_right * on_right / right


@borrowing
def impurity_single(impurity: int, n_targets: int, totals: Floats2, node: Any) -> Any:
    weight, total = totals[node, WEIGHT], totals[node, SUMS]
    if impurity == GINI:
        return _gini(1.0, weight, total)
    return totals[node, SQUARES] / weight - (total / weight) * (total / weight)


@inlined
def _information(amount: float, weight: float) -> float:
    share = amount / weight
    return share * (math.log(share) / _LOG_TWO) if 0 < amount != weight else 0.0


@uncounted
def impurity_many(impurity: int, n_targets: int, totals: Floats2, node: Any) -> Any:
    weight = totals[node, WEIGHT]
    found = totals[node, SQUARES] / weight if impurity == VARIANCE else 0.0
    for j in range(SUMS, SUMS + n_targets):
        amount = totals[node, j]
        if impurity == GINI:
            found += amount * amount
        elif impurity == ENTROPY:
            found -= _information(amount, weight)
        else:
            found -= (amount / weight) * (amount / weight)
    if impurity == VARIANCE:
        return found / n_targets
    return 1.0 - found / (weight * weight) if impurity == GINI else found


@borrowing
def score_many(node: Node, n_targets: int, lefts: Floats, totals: Floats2) -> Any:
    left, right = lefts[WEIGHT], node.weight - lefts[WEIGHT]
    on_left = on_right = 0.0
    for j in range(SUMS, SUMS + n_targets):
        here, there = lefts[j], totals[node.number, j] - lefts[j]
        if node.impurity == ENTROPY:
            on_left -= _information(here, left)
            on_right -= _information(there, right)
        else:
            on_left += here * here
            on_right += there * there
    if node.impurity == VARIANCE:
        return on_left / left + on_right / right
    if node.impurity == GINI:
        on_left, on_right = 1.0 - on_left / (left * left), 1.0 - on_right / (right * right)
    return -right * on_right - left * on_left
