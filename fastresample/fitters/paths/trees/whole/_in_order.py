"""A small node's cuts in eight columns at once, for a single target and without a branch.

Each lane is sorted by the same network of comparisons. A row's *key* is its bin,
followed by a byte that says where its weight and sum were copied to.
"""

import numpy as np

from fastresample._core._jit import borrowing
from fastresample._core._simd import keep_loops_plain, store
from fastresample._core._types import Floats2
from fastresample.fitters.paths.trees.whole._eights import EIGHT, eight, if_at_most
from fastresample.fitters.paths.trees.whole._impurity import Node, score_single
from fastresample.fitters.paths.trees.whole._in_lanes import HIGHEST, allowed
from fastresample.fitters.paths.trees.whole._keys import (
    BLOCK,
    FEW_ROWS,
    MERGED_BLOCKS,
    MERGES_END,
    bins_of_keys,
    firsts_at_keys,
    merge_blocks,
    pad_keys,
    seconds_at_keys,
    sort_block,
    write_keys,
)
from fastresample.fitters.paths.trees.whole._records import (
    COUNT,
    SUMS,
    WEIGHT,
    Cuts,
    Room,
    Unsigned,
    signed,
)
from fastresample.fitters.paths.trees.whole._table import Table

_COPIES, _COUNTS = 2 * EIGHT, 2 * EIGHT + 2 * FEW_ROWS
"""Places in `Room.lanes`, after eight scores and eight bounds."""


@borrowing
def is_quicker_in_order(n_rows: int, n_columns: int, n_levels: int) -> bool:
    """Than by histograms, for columns with so many levels in all. The costs are rough cycles."""
    in_order = (n_columns + EIGHT - 1) // EIGHT * n_rows * (32 + n_rows // 12)
    in_bins = n_columns * (200 + 4 * n_rows) + min(3 * n_levels, 20 * n_rows * n_columns)
    return n_rows <= FEW_ROWS and in_order < in_bins


@borrowing
def search_in_order(
    node: Node, table: Table, tallies: Floats2, rows: Unsigned, n_lanes: int, cuts: Cuts, room: Room
) -> None:
    """For the plain columns that `room` lists."""
    keep_loops_plain()
    lanes, keys, n_rows = room.lanes, room.keys, node.stop - node.start
    n_blocks, stride = (n_rows + BLOCK - 1) // BLOCK, BLOCK * EIGHT
    weight, total, refused = eight(node.weight), eight(node.total), eight(-np.inf)
    is_limited = node.least_leaf > 1 or node.least_weight > 0
    for first in range(0, n_lanes, EIGHT):
        pad_keys(keys, (n_blocks - 1) * stride)
        for i in range(n_rows):
            row, copy = rows[np.uint64(node.start + i)], np.uint64(_COPIES + 2 * i)
            write_keys(keys, i * EIGHT, table.bins, signed(row), room.steps, first, 2 * i)
            lanes[copy], lanes[copy + np.uint64(1)] = tallies[row, WEIGHT], tallies[row, SUMS]
            lanes[copy + np.uint64(_COUNTS - _COPIES)] = tallies[row, COUNT]
        for block in range(n_blocks):
            sort_block(keys, block * stride)
        for step in range(MERGES_END[n_blocks - 1], MERGES_END[n_blocks]):
            low, high = MERGED_BLOCKS[step, 0], MERGED_BLOCKS[step, 1]
            merge_blocks(keys, signed(low) * stride, signed(high) * stride)
        count = left = on_left = bounds = eight(0.0)
        best, own = refused, bins_of_keys(keys, 0)
        for at in range(0, (n_rows - 1) * EIGHT, EIGHT):
            left = left + firsts_at_keys(lanes, _COPIES, keys, at)
            on_left = on_left + seconds_at_keys(lanes, _COPIES, keys, at)
            scores = score_single(node.impurity, eight(1.0), left, on_left, weight, total)
            if is_limited:
                count = count + firsts_at_keys(lanes, _COUNTS, keys, at)
                scores = allowed(node, count, left, scores)
            following = bins_of_keys(keys, at + EIGHT)
            scores = if_at_most(scores, eight(HIGHEST), scores, refused)  # A weight may round away.
            scores = if_at_most(weight, left, refused, if_at_most(following, own, refused, scores))
            bounds, own = if_at_most(scores, best, bounds, own), following
            best = if_at_most(scores, best, best, scores)
        store(lanes, 0, best)
        store(lanes, EIGHT, bounds)
        for lane in range(min(EIGHT, n_lanes - first)):
            drawn = np.uint64(room.in_lanes[np.uint64(first + lane)])
            cuts.scores[drawn], cuts.bounds[drawn] = lanes[lane], lanes[EIGHT + lane]
