"""What the searches share that try eight columns at once."""

from typing import Any

import numpy as np

from fastresample._core._jit import borrowing
from fastresample._core._simd import keep_loops_plain, store
from fastresample.fitters.paths.trees.whole._eights import (
    EIGHT,
    eight,
    gather,
    if_at_most,
    load_singles,
)
from fastresample.fitters.paths.trees.whole._impurity import Node, score_single
from fastresample.fitters.paths.trees.whole._records import (
    Cuts,
    Limits,
    Room,
    Unsigned,
    signed,
)
from fastresample.fitters.paths.trees.whole._table import Table

HIGHEST = float(np.finfo(float).max)
VALUES = 2 * EIGHT
"""Where the rows' values begin in `Room.lanes`, after eight scores and eight bounds."""


@borrowing
def allowed(node: Node, count: Any, left: Any, scores: Any) -> Any:
    """The scores, or -inf where a cut that sends so much to the left breaks a limit."""
    least_leaf, least_weight = eight(node.least_leaf), eight(node.least_weight)
    refused = eight(-np.inf)
    scores = if_at_most(scores, eight(HIGHEST), scores, refused)  # A side's weight may round away.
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
