"""Ties between cuts that scikit-learn settles by its rounding, alike for every seed.

Among a deep tree's many small nodes such choices act as noise, like that of a seed. In a large
node of a tree that draws nothing else, one of them can move the score by more than any seed does.
"""

from typing import Any

from fastresample._core._jit import borrowing, inlined
from fastresample._core._types import Floats, Ints
from fastresample.fitters.paths._rank_sort import Indices, Ranks, Singles2


@inlined
def least_watched(n_rows: int, is_balanced: bool) -> int:
    """The rows of the smallest node that counts as large. Balancing lets a few rows weigh much."""
    return 2 if is_balanced else max(12, n_rows // 10)


@borrowing
def has_held_out(query: Ints, entries: Indices, first: int, last: int, sizes: Ints) -> bool:
    is_found = False
    for i in range(first, last):
        is_found |= sizes[query[entries[i]]] == 0
    return is_found


@borrowing
def rounding_decides(
    rank_of_row: Ranks,
    value_of_rank: Singles2,
    cut: tuple[Any, float],
    rival: tuple[Any, float],
    rows: Indices,
    weights: Floats,
    has_exact_sums: bool,
    query: Ints,
    entries: Indices,
    spans: tuple[int, int, int, int],
) -> bool:
    """Between two equally good cuts, each a column and a threshold, to any effect.

    `spans` gives the node's part of `rows` and of `entries`. Like cuts part the same weight from
    the rest. Where sums are exact they round alike, and the random order of the columns decides.
    """
    start, stop, first, last = spans
    n_rows, n_alike = stop - start, 0
    n_asked, total, left, rivals_left = last - first, 0.0, 0.0, 0.0
    for i in range(n_rows + n_asked):
        row = int(rows[start + i]) if i < n_rows else query[entries[first + i - n_rows]]
        is_left = value_of_rank[cut[0], rank_of_row[cut[0], row]] <= cut[1]
        is_rivals_left = value_of_rank[rival[0], rank_of_row[rival[0], row]] <= rival[1]
        n_alike += is_left == is_rivals_left
        weight = weights[row] * (i < n_rows)
        total += weight
        left += weight * is_left
        rivals_left += weight * is_rivals_left
    is_like = rivals_left in (left, total - left)
    return 0 < n_alike < n_rows + n_asked and not (is_like and has_exact_sums)
