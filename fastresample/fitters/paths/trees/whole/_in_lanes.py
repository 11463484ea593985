"""Cuts of eight columns at once, for a single target, without a sort and without a branch."""

from typing import Any

import numpy as np

from fastresample._core._jit import borrowing
from fastresample._core._simd import LANES, keep_loops_plain, store
from fastresample._core._types import Bools, Floats2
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
    Limits,
    Room,
    Tree,
    Unsigned,
    signed,
)
from fastresample.fitters.paths.trees.whole._table import Table

FEW_ROWS = 32
"""Up to so many, comparing all pairs of rows beats ordering them."""
_HIGHEST = float(np.finfo(float).max)
VALUES = 2 * EIGHT
"""Where the rows' values begin in `Room.lanes`, after eight scores and eight bounds."""


@borrowing
def allowed(node: Node, count: Any, left: Any, scores: Any) -> Any:
    """The scores, or -inf where a cut that sends so much to the left breaks a limit."""
    least_leaf, least_weight = eight(node.least_leaf), eight(node.least_weight)
    refused = eight(-np.inf)
    scores = if_at_most(scores, eight(_HIGHEST), scores, refused)  # A side's weight may round away.
    scores = if_at_most(least_leaf, count, scores, refused)
    scores = if_at_most(least_leaf, eight(node.size) - count, scores, refused)
    scores = if_at_most(least_weight, left, scores, refused)
    return if_at_most(least_weight, eight(node.weight) - left, scores, refused)


@borrowing
def scores_of(node: Node, count: Any, left: Any, on_left: Any) -> Any:
    weight, total = eight(node.weight), eight(node.total)
    scores = score_single(node.impurity, eight(1.0), left, on_left, weight, total)
    return allowed(node, count, left, scores)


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
    scores = if_set(np.uint8(in_any ^ in_all), scores_of(node, count, left, on_left), eight(np.nan))
    store(room.pack_scores, signed(pack) * EIGHT, scores)


@borrowing
def _scores_up_to(
    node: Node, tallies: Floats2, rows: Unsigned, room: Room, bounds: Any, highest: Any
) -> Any:
    keep_loops_plain()
    left = on_left = eight(0.0)
    for i in range(node.stop - node.start):
        at = signed(rows[np.uint64(node.start + i)]) * LANES
        values = load_eight(room.lanes, VALUES + i * EIGHT)
        left = if_at_most(values, bounds, left + eight_at(tallies, at + WEIGHT), left)
        on_left = if_at_most(values, bounds, on_left + eight_at(tallies, at + SUMS), on_left)
    count = if_at_most(highest, bounds, eight(0.0), eight(1.0))  # As good, for a least leaf of 1.
    if node.least_leaf > 1:
        count = eight(0.0)
        for i in range(node.stop - node.start):
            own = eight_at(tallies, signed(rows[np.uint64(node.start + i)]) * LANES + COUNT)
            values = load_eight(room.lanes, VALUES + i * EIGHT)
            count = if_at_most(values, bounds, count + own, count)
    return scores_of(node, count, left, on_left)


@borrowing
def read_lanes(
    node: Node, table: Table, limits: Limits, rows: Unsigned, first: int, room: Room
) -> tuple[Any, Any]:
    """Copy the node's values of eight listed columns. Gives the lowest and the highest."""
    keep_loops_plain()
    values, low, high = table.values, eight(np.inf), eight(-np.inf)
    for i in range(node.stop - node.start):
        at = signed(rows[np.uint64(node.start + i)]) * values.shape[1]
        if limits.tries_most_in_lanes:
            own = load_singles(values, at + first)
        else:
            own = gather(values, at, room.steps, first)
        store(room.lanes, VALUES + i * EIGHT, own)
        low, high = if_at_most(own, low, own, low), if_at_most(high, own, own, high)
    return low, high


@borrowing
def hand_over(scores: Any, bounds: Any, first: int, spare: int, cuts: Cuts, room: Room) -> None:
    """Lanes that list no column write to the `spare` cut, and all are left so."""
    lanes, listed = room.lanes, room.in_lanes
    store(lanes, 0, scores)
    store(lanes, EIGHT, bounds)
    for lane in range(EIGHT):
        at = np.uint64(first + lane)
        drawn, listed[at] = np.uint64(listed[at]), spare
        cuts.scores[drawn], cuts.bounds[drawn] = lanes[lane], lanes[EIGHT + lane]


@borrowing
def search_pairs(
    halt: Bools,
    node: Node,
    table: Table,
    limits: Limits,
    tallies: Floats2,
    tree: Tree,
    n_lanes: int,
    cuts: Cuts,
    room: Room,
) -> None:
    """Try each row's value as the bound, in the plain columns that `room` lists."""
    keep_loops_plain()
    for first in range(0, n_lanes, EIGHT):
        bounds, high = read_lanes(node, table, limits, tree.rows, first, room)
        best = eight(-np.inf)
        for i in range(node.stop - node.start):
            own = load_eight(room.lanes, VALUES + i * EIGHT)
            scores = _scores_up_to(node, tallies, tree.rows, room, own, high)
            lower = if_at_most(own, bounds, own, bounds)  # Wins a tie.
            bounds = if_at_most(best, scores, if_at_most(scores, best, lower, own), bounds)
            best = if_at_most(best, scores, scores, best)
        hand_over(best, bounds, first, len(table.bins), cuts, room)
