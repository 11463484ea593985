"""Cuts of eight columns at once, for a single target, without a sort and without a branch."""

from typing import Any

import numpy as np

from fastresample._core._jit import borrowing
from fastresample._core._simd import LANES, keep_loops_plain, store
from fastresample._core._types import Floats2
from fastresample.fitters.paths.trees.whole._eights import (
    EIGHT,
    eight,
    eight_at,
    gather,
    if_at_most,
    if_set,
    load_eight,
    load_singles,
)
from fastresample.fitters.paths.trees.whole._impurity import Node, score_single
from fastresample.fitters.paths.trees.whole._records import (
    COUNT,
    SUMS,
    WEIGHT,
    Cuts,
    Room,
    Unsigned,
    signed,
)
from fastresample.fitters.paths.trees.whole._streams import LARGEST
from fastresample.fitters.paths.trees.whole._table import Table

FEW_ROWS = 32
"""Up to so many, comparing all pairs of rows beats ordering them."""
_HIGHEST = float(np.finfo(float).max)
_VALUES = 2 * EIGHT
"""Where the rows' values begin in `Room.lanes`, after eight scores and eight bounds."""


@borrowing
def _scores(node: Node, count: Any, left: Any, on_left: Any) -> Any:
    weight, refused = eight(node.weight), eight(-np.inf)
    scores = score_single(node.impurity, eight(1.0), left, on_left, weight, eight(node.total))
    least_leaf, least_weight = eight(node.least_leaf), eight(node.least_weight)
    scores = if_at_most(scores, eight(_HIGHEST), scores, refused)  # A side's weight may round away.
    scores = if_at_most(least_leaf, count, scores, refused)
    scores = if_at_most(least_leaf, eight(node.size) - count, scores, refused)
    scores = if_at_most(least_weight, left, scores, refused)
    return if_at_most(least_weight, weight - left, scores, refused)


@borrowing
def score_pack(
    node: Node, table: Table, tallies: Floats2, rows: Unsigned, pack: Any, room: Room
) -> None:
    """Write the score of the one cut of each of its columns, or NaN if that is constant."""
    keep_loops_plain()
    bits, start, stop = table.bits, np.uint64(node.start), np.uint64(node.stop)
    left = on_left = eight(0.0)
    in_any, in_all = np.uint8(0), np.uint8(255)
    for i in range(start, stop):
        byte, at = bits[pack, rows[i]], signed(rows[i]) * LANES
        in_any, in_all = np.uint8(in_any | byte), np.uint8(in_all & byte)
        left = if_set(byte, left + eight_at(tallies, at + WEIGHT), left)
        on_left = if_set(byte, on_left + eight_at(tallies, at + SUMS), on_left)
    count = eight(1.0 * (node.least_leaf == 1))
    for i in range(start, stop if node.least_leaf > 1 else start):
        own = eight_at(tallies, signed(rows[i]) * LANES + COUNT)
        count = if_set(bits[pack, rows[i]], count + own, count)
    scores = if_set(np.uint8(in_any ^ in_all), _scores(node, count, left, on_left), eight(np.nan))
    store(room.pack_scores, signed(pack) * EIGHT, scores)


@borrowing
def _scores_up_to(
    node: Node, tallies: Floats2, rows: Unsigned, room: Room, bounds: Any, highest: Any
) -> Any:
    keep_loops_plain()
    left = on_left = eight(0.0)
    for i in range(node.stop - node.start):
        at = signed(rows[np.uint64(node.start + i)]) * LANES
        values = load_eight(room.lanes, _VALUES + i * EIGHT)
        left = if_at_most(values, bounds, left + eight_at(tallies, at + WEIGHT), left)
        on_left = if_at_most(values, bounds, on_left + eight_at(tallies, at + SUMS), on_left)
    count = if_at_most(highest, bounds, eight(0.0), eight(1.0))  # As good, for a least leaf of 1.
    if node.least_leaf > 1:
        count = eight(0.0)
        for i in range(node.stop - node.start):
            own = eight_at(tallies, signed(rows[np.uint64(node.start + i)]) * LANES + COUNT)
            values = load_eight(room.lanes, _VALUES + i * EIGHT)
            count = if_at_most(values, bounds, count + own, count)
    return _scores(node, count, left, on_left)


def lane_searcher(is_random: bool) -> Any:
    @borrowing
    def search_lanes(
        node: Node,
        table: Table,
        tallies: Floats2,
        rows: Unsigned,
        n_columns: int,
        are_in_place: bool,
        cuts: Cuts,
        room: Room,
    ) -> None:
        """For the plain columns that `room` lists. The other lanes write to a spare cut."""
        keep_loops_plain()
        values, lanes, listed = table.values, room.lanes, room.in_lanes
        for first in range(0, n_columns, EIGHT):
            low, high = eight(np.inf), eight(-np.inf)
            if is_random:
                for lane in range(EIGHT):
                    lanes[lane] = cuts.bounds[np.uint64(listed[np.uint64(first + lane)])]
            for i in range(node.stop - node.start):
                at = signed(rows[np.uint64(node.start + i)]) * values.shape[1]
                if are_in_place:
                    own = load_singles(values, at + first)
                else:
                    own = gather(values, at, room.steps, first)
                store(lanes, _VALUES + i * EIGHT, own)
                low, high = if_at_most(low, own, low, own), if_at_most(own, high, high, own)
            if is_random:
                bounds = (high - low) * load_eight(lanes, 0) / eight(float(LARGEST)) + low
                bounds = if_at_most(high, bounds, low, bounds)
                best = _scores_up_to(node, tallies, rows, room, bounds, high)
            else:
                best, bounds = eight(-np.inf), low
                for i in range(node.stop - node.start):
                    own = load_eight(lanes, _VALUES + i * EIGHT)
                    scores = _scores_up_to(node, tallies, rows, room, own, high)
                    lower = if_at_most(own, bounds, own, bounds)  # Wins a tie.
                    bounds = if_at_most(best, scores, if_at_most(scores, best, lower, own), bounds)
                    best = if_at_most(best, scores, scores, best)
            store(lanes, 0, best)
            store(lanes, EIGHT, bounds)
            for lane in range(EIGHT):
                drawn = np.uint64(listed[np.uint64(first + lane)])
                listed[np.uint64(first + lane)] = values.shape[1]
                cuts.scores[drawn], cuts.bounds[drawn] = lanes[lane], lanes[EIGHT + lane]

    return search_lanes
