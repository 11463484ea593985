"""Score one random cut in each of eight columns at once (Geurts et al., 2006)."""

from typing import Any

import numpy as np

from fastresample._core._jit import borrowing
from fastresample._core._simd import keep_loops_plain, multiply_add, store
from fastresample._core._types import Bools, Floats2
from fastresample.fitters.paths.trees._cuts import VARIANCE
from fastresample.fitters.paths.trees.whole._eights import (
    EIGHT,
    eight,
    eight_at,
    if_at_most,
    load_eight,
)
from fastresample.fitters.paths.trees.whole._impurity import Node, score_many
from fastresample.fitters.paths.trees.whole._in_lanes import (
    VALUES,
    allowed,
    hand_over,
    read_lanes,
    scores_of,
)
from fastresample.fitters.paths.trees.whole._records import (
    COUNT,
    SUMS,
    WEIGHT,
    Cuts,
    Limits,
    Room,
    Tree,
    signed,
)
from fastresample.fitters.paths.trees.whole._streams import LARGEST
from fastresample.fitters.paths.trees.whole._table import Table
from fastresample.fitters.paths.trees.whole._variants import variant


@borrowing
def _add_row(
    node: Node, tallies: Floats2, row: Any, n_targets: int, share: Any, room: Room
) -> None:
    """To the sums by class or output, in the lanes whose `share` is 1."""
    sums, at = room.lane_sums, signed(row) * tallies.shape[1]
    if node.impurity == VARIANCE:
        for j in range(n_targets):
            own = share * eight_at(tallies, at + SUMS + j)
            store(sums, j * EIGHT, load_eight(sums, j * EIGHT) + own)
    else:
        place = int(tallies[row, SUMS]) * EIGHT
        store(sums, place, load_eight(sums, place) + share * eight_at(tallies, at + WEIGHT))


@borrowing
def _score_lanes(node: Node, n_targets: int, totals: Floats2, n_lanes: int, room: Room) -> None:
    """Replace the left weights in `room.lanes` by scores, and clear the sums."""
    keep_loops_plain()
    for lane in range(n_lanes):
        room.lefts[WEIGHT] = room.lanes[lane]
        for j in range(n_targets):
            room.lefts[SUMS + j] = room.lane_sums[j * EIGHT + lane]
        room.lanes[lane] = score_many(node, n_targets, room.lefts, totals)
    for j in range(n_targets):
        store(room.lane_sums, j * EIGHT, eight(0.0))


def random_searcher(is_single: bool) -> Any:
    @borrowing
    @variant(is_single)
    def search_at_random(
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
        keep_loops_plain()
        lanes, rows = room.lanes, tree.rows
        for first in range(0, n_lanes, EIGHT):
            if halt[0]:
                return
            for lane in range(EIGHT):
                drawn = np.uint64(room.in_lanes[np.uint64(first + lane)])
                lanes[lane], lanes[EIGHT + lane] = cuts.bounds[drawn], cuts.sides[drawn] != 1
            low, high = read_lanes(node, table, limits, rows, first, room)
            bounds = (high - low) * load_eight(lanes, 0) / eight(float(LARGEST)) + low
            bounds = if_at_most(high, bounds, low, bounds)
            for_gaps = if_at_most(load_eight(lanes, EIGHT), eight(0.0), low, eight(np.inf))
            count = left = on_left = eight(0.0)
            for i in range(node.stop - node.start):
                row = rows[np.uint64(node.start + i)]
                at, own = signed(row) * tallies.shape[1], load_eight(lanes, VALUES + i * EIGHT)
                own = if_at_most(own, own, own, for_gaps)
                share = if_at_most(own, bounds, eight(1.0), eight(0.0))
                count = multiply_add(share, eight_at(tallies, at + COUNT), count)
                left = multiply_add(share, eight_at(tallies, at + WEIGHT), left)
                if is_single:
                    on_left = multiply_add(share, eight_at(tallies, at + SUMS), on_left)
                else:
                    _add_row(node, tallies, row, limits.n_targets, share, room)
            if is_single:
                scores = scores_of(node, count, left, on_left)
            else:
                store(lanes, 0, left)
                _score_lanes(node, limits.n_targets, tree.totals, min(EIGHT, n_lanes - first), room)
                scores = allowed(node, count, left, load_eight(lanes, 0))
            hand_over(scores, bounds, first, len(table.bins), cuts, room)

    return search_at_random
