"""What the searches share that go through a column's distinct values in order."""

from typing import Any

import numpy as np

from fastresample._core._jit import borrowing
from fastresample._core._simd import keep_loops_plain
from fastresample.fitters.paths._rank_sort import Ranks, lowest_bit
from fastresample.fitters.paths.trees._cuts import are_apart
from fastresample.fitters.paths.trees.whole._impurity import Node
from fastresample.fitters.paths.trees.whole._records import NO_GAPS, Cuts, Room, Unsigned, signed
from fastresample.fitters.paths.trees.whole._table import Table

_ONE, _SIX, _LOW_SIX = np.uint64(1), np.uint64(6), np.uint64(63)


@borrowing
def list_bins(node: Node, bins: Ranks, rows: Unsigned, column: Any, n_bins: int, room: Room) -> Any:
    """Write the bins that hold a row, ascending, and give their number."""
    keep_loops_plain()
    present, bitmap, n_present = room.present, room.bitmap, np.uint64(0)
    n_words = np.uint64(n_bins // 64 + 1)  # After these, a bit for each of them.
    for i in range(node.start, node.stop):
        own = np.uint64(bins[column, rows[np.uint64(i)]])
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
    return signed(n_present)


@borrowing
def offer(
    node: Node,
    table: Table,
    present: Unsigned,
    cut: tuple[int, int, float, float, float],
    cuts: Cuts,
    drawn: Any,
) -> None:
    """Keep a cut if it is allowed and the column's first best.

    `cut` holds the place in `present` of the last bin on the left, the side of gaps, the count and
    the weight on the left, and the score.
    """
    at, side, count, weight, score = cut
    column, best = np.uint64(cuts.columns[drawn]), cuts.scores[drawn]
    last, following = present[np.uint64(at)], present[np.uint64(at + 1)]
    has_rows = min(count, node.size - count) >= node.least_leaf
    if not (has_rows and min(weight, node.weight - weight) >= node.least_weight and score < np.inf):
        return
    bound = np.inf  # It parts the gaps from all values.
    if side == NO_GAPS or following < table.n_levels[column]:
        if not are_apart(table.levels, column, last, following):
            return
        bound = np.float64(last)
    if score > best:
        cuts.tied_bounds[drawn] = cuts.bounds[drawn] if score - best <= node.margin else np.nan
        cuts.scores[drawn], cuts.bounds[drawn], cuts.sides[drawn] = score, bound, side
    elif best - score <= node.margin:
        cuts.tied_bounds[drawn] = bound
