"""Cuts of eight columns at once, for a single target, without a sort and without a branch."""

from typing import Any

import numpy as np

from fastresample._core._jit import borrowing
from fastresample._core._simd import LANES, store
from fastresample._core._types import Floats2
from fastresample.fitters.paths.trees.whole._eights import (
    EIGHT,
    eight,
    eight_at,
    gather,
    if_at_most,
    if_set,
    load_eight,
)
from fastresample.fitters.paths.trees.whole._impurity import Node, score_single
from fastresample.fitters.paths.trees.whole._records import (
    COUNT,
    SUMS,
    WEIGHT,
    Cuts,
    Room,
    Unsigned,
)
from fastresample.fitters.paths.trees.whole._streams import LARGEST
from fastresample.fitters.paths.trees.whole._table import Table

FEW_ROWS = 24
"""Up to so many, comparing all pairs of rows beats ordering them."""
_VALUES = 2 * EIGHT
"""Where the rows' values begin in `Room.lanes`, after eight scores and eight bounds."""


@borrowing
def _scores(node: Node, count: Any, left: Any, on_left: Any) -> Any:
    weight, refused = eight(node.weight), eight(-np.inf)
    scores = score_single(node.impurity, eight(1.0), left, on_left, weight, eight(node.total))
    least_leaf, least_weight = eight(node.least_leaf), eight(node.least_weight)
    scores = if_at_most(least_leaf, count, scores, refused)
    scores = if_at_most(least_leaf, eight(node.count) - count, scores, refused)
    scores = if_at_most(least_weight, left, scores, refused)
    return if_at_most(least_weight, weight - left, scores, refused)


@borrowing
def score_pack(
    node: Node, table: Table, tallies: Floats2, rows: Unsigned, pack: Any, room: Room
) -> None:
    """Write the score of the one cut of each of its columns, or NaN if that is constant."""
    bits = table.bits
    count = left = on_left = eight(0.0)
    for i in range(node.start, node.stop):
        row = rows[np.uint64(i)]
        byte, at = bits[pack, row], np.int64(row) * LANES
        count = if_set(byte, count + eight_at(tallies, at + COUNT), count)
        left = if_set(byte, left + eight_at(tallies, at + WEIGHT), left)
        on_left = if_set(byte, on_left + eight_at(tallies, at + SUMS), on_left)
    product, scores = count * (eight(node.count) - count), _scores(node, count, left, on_left)
    scores = if_at_most(product, eight(0.0), eight(np.nan), scores)
    store(room.pack_scores, np.int64(pack) * EIGHT, scores)


@borrowing
def _scores_up_to(node: Node, tallies: Floats2, rows: Unsigned, room: Room, bounds: Any) -> Any:
    count = left = on_left = eight(0.0)
    for i in range(node.stop - node.start):
        at = np.int64(rows[np.uint64(node.start + i)]) * LANES
        values = load_eight(room.lanes, _VALUES + i * EIGHT)
        count = if_at_most(values, bounds, count + eight_at(tallies, at + COUNT), count)
        left = if_at_most(values, bounds, left + eight_at(tallies, at + WEIGHT), left)
        on_left = if_at_most(values, bounds, on_left + eight_at(tallies, at + SUMS), on_left)
    return _scores(node, count, left, on_left)


def lane_searcher(is_random: bool) -> Any:
    @borrowing
    def search_lanes(
        node: Node,
        table: Table,
        tallies: Floats2,
        rows: Unsigned,
        n_columns: int,
        cuts: Cuts,
        room: Room,
    ) -> None:
        """For the plain columns that `room` lists. Lanes past their end hold stale columns."""
        values, lanes, listed = table.values, room.lanes, room.in_lanes
        for first in range(0, n_columns, EIGHT):
            low, high = eight(np.inf), eight(-np.inf)
            if is_random:
                for lane in range(EIGHT):
                    lanes[lane] = cuts.bounds[np.uint64(listed[np.uint64(first + lane)])]
            for i in range(node.stop - node.start):
                at = np.int64(rows[np.uint64(node.start + i)]) * values.shape[1]
                own = gather(values, at, room.steps, first)
                store(lanes, _VALUES + i * EIGHT, own)
                low, high = if_at_most(low, own, low, own), if_at_most(own, high, high, own)
            if is_random:
                bounds = (high - low) * load_eight(lanes, 0) / eight(float(LARGEST)) + low
                bounds = if_at_most(high, bounds, low, bounds)
                best = _scores_up_to(node, tallies, rows, room, bounds)
            else:
                best, bounds = eight(-np.inf), low
                for i in range(node.stop - node.start):
                    own = load_eight(lanes, _VALUES + i * EIGHT)
                    scores = _scores_up_to(node, tallies, rows, room, own)
                    lower = if_at_most(own, bounds, own, bounds)  # Wins a tie.
                    bounds = if_at_most(best, scores, if_at_most(scores, best, lower, own), bounds)
                    best = if_at_most(best, scores, scores, best)
            store(lanes, 0, best)
            store(lanes, EIGHT, bounds)
            for lane in range(min(EIGHT, n_columns - first)):
                drawn = np.uint64(listed[np.uint64(first + lane)])
                cuts.scores[drawn], cuts.bounds[drawn] = lanes[lane], lanes[EIGHT + lane]

    return search_lanes
