"""Draw a node's columns as scikit-learn does, and find the best of their cuts.

Its draws depend on which columns prove constant, and on the order in which earlier nodes left them.
"""

from typing import Any

import numpy as np

from fastresample._core._jit import borrowing, uncounted
from fastresample._core._simd import LANES, keep_loops_plain, load, splat, store
from fastresample._core._types import Bools, Floats2
from fastresample.fitters.paths._rank_sort import Singles2
from fastresample.fitters.paths.trees._cuts import LEAST_GAP
from fastresample.fitters.paths.trees.whole._impurity import (
    Node,
    is_allowed,
    score_many,
    score_single,
)
from fastresample.fitters.paths.trees.whole._in_bins import bin_searcher
from fastresample.fitters.paths.trees.whole._in_lanes import FEW_ROWS, lane_searcher, score_pack
from fastresample.fitters.paths.trees.whole._records import (
    COUNT,
    N_CONSTANT,
    NO_GAPS,
    SUMS,
    WEIGHT,
    Cuts,
    Limits,
    Room,
    Tree,
    Unsigned,
    goes_left,
    signed,
)
from fastresample.fitters.paths.trees.whole._streams import LARGEST, shifted
from fastresample.fitters.paths.trees.whole._table import IRREGULAR, TWO_VALUED, Table


@borrowing
def _varies(node: Node, values: Singles2, rows: Unsigned, column: Any) -> bool:
    first, at = values[rows[np.uint64(node.start)], column], node.stop - 1
    while at > node.start and values[rows[np.uint64(at)], column] == first:
        at -= 1
    return at > node.start


@borrowing
def _extent(node: Node, values: Singles2, rows: Unsigned, column: Any) -> tuple[Any, Any, bool]:
    """The lowest and the highest value, and whether there is a gap."""
    keep_loops_plain()
    low, high, has_gaps = np.float32(np.inf), np.float32(-np.inf), False
    for i in range(node.start, node.stop):
        value = values[rows[np.uint64(i)], column]
        low, high = value if value < low else low, value if value > high else high
        has_gaps |= value != value
    return low, high, has_gaps


@borrowing
def _random_bound(low: Any, high: Any, draw: float) -> Any:
    bound = (np.float64(high) - np.float64(low)) * draw / LARGEST + np.float64(low)
    return np.float64(low) if bound >= high else bound


def _random_cutter(is_single: bool) -> Any:
    @uncounted
    def cut_at_random(
        halt: Bools,
        node: Node,
        table: Table,
        limits: Limits,
        tallies: Floats2,
        tree: Tree,
        n_columns: int,
        best: float,
        cuts: Cuts,
        room: Room,
    ) -> None:
        """For the columns that the lanes cannot take."""
        keep_loops_plain()
        values, rows, lefts = table.values, tree.rows, room.lefts
        for k in range(n_columns):
            if halt[0]:
                return
            drawn = np.uint64(room.in_bins[k])
            column, gaps_left = np.uint64(cuts.columns[drawn]), cuts.sides[drawn] == 1
            low, high, _ = _extent(node, values, rows, column)
            cuts.bounds[drawn] = bound = _random_bound(low, high, cuts.bounds[drawn])
            for j in range(0, lefts.size, LANES):
                sums = splat(0.0)
                for i in range(node.start, node.stop):
                    row = rows[np.uint64(i)]
                    share = splat(1.0 * goes_left(values[row, column], bound, gaps_left))
                    sums = sums + share * load(tallies, signed(row) * lefts.size + j)
                store(lefts, j, sums)
            if not is_allowed(node, lefts[COUNT], lefts[WEIGHT]):
                continue
            if is_single:
                cuts.scores[drawn] = score_single(
                    node.impurity, 1.0, lefts[WEIGHT], lefts[SUMS], node.weight, node.total
                )
            else:
                cuts.scores[drawn] = score_many(node, limits.n_targets, lefts, tree.totals)

    return cut_at_random


def searcher(is_single: bool, is_random: bool) -> Any:
    search_lanes = lane_searcher(is_random)
    search_others = _random_cutter(is_single) if is_random else bin_searcher(is_single)

    @borrowing
    def search(
        halt: Bools,
        node: Node,
        table: Table,
        limits: Limits,
        tallies: Floats2,
        tree: Tree,
        cuts: Cuts,
        room: Room,
        state: Any,
    ) -> tuple[int, int, Any]:
        """The winner's position in `cuts` or -1, their number, and the generator's state."""
        keep_loops_plain()
        values, rows, order = table.values, tree.rows, room.order
        n_known = tree.nodes[np.uint64(node.number), N_CONSTANT]
        # In `order`: known constants; new ones; the undrawn; those that vary.
        n_redrawn = n_found = n_varied = n_in_lanes = n_in_bins = n_visited = 0
        end, best = values.shape[1], -np.inf
        is_small = node.stop - node.start <= FEW_ROWS and node.size < limits.fewest_watched
        while end > n_known + n_found and (n_visited < limits.max_features or not n_varied):
            n_visited += 1
            state = shifted(state)
            draw, span = np.uint32(state & np.uint32(LARGEST)), np.uint32(end - n_found - n_redrawn)
            pick = n_redrawn + signed(np.uint32(draw % span))
            if pick < n_known:  # scikit-learn swaps these about, but then restores their order.
                n_redrawn += 1
                continue
            at = np.uint64(pick + n_found)
            column = np.uint64(order[at])
            kind, score, has_gaps = table.kinds[column], -np.inf, False
            if is_single and kind == TWO_VALUED:
                place = np.uint64(table.places[column])
                pack = place >> np.uint64(3)
                if room.pack_nodes[pack] != node.number:
                    room.pack_nodes[pack] = node.number
                    if is_single:
                        score_pack(node, table, tallies, rows, pack, room)
                score = room.pack_scores[place]
                varies = score == score
            elif kind == IRREGULAR:
                low, high, has_gaps = _extent(node, values, rows, column)
                varies = low <= high and (has_gaps or high > low + LEAST_GAP)
            else:
                varies = _varies(node, values, rows, column)
            if not varies:
                last = np.uint64(n_known + n_found)
                order[at] = order[last]
                order[last] = column
                n_found += 1
                continue
            end -= 1
            order[at] = order[np.uint64(end)]
            drawn, bound, side = np.uint64(n_varied), 0.0, NO_GAPS
            order[np.uint64(end)] = cuts.columns[drawn] = column
            if is_random:
                state = for_bound = shifted(state)
                if has_gaps:
                    state = for_side = shifted(state)
                    if limits.draws_side_first:
                        for_side, for_bound = for_bound, for_side
                    side = signed(for_side) & 1
                bound = np.float64(for_bound & np.uint32(LARGEST))
            if is_single and kind == TWO_VALUED:
                best = max(best, score)
                low, high = table.levels[column, 0], table.levels[column, 1]
                bound = _random_bound(low, high, bound) if is_random else np.float64(low)
            elif is_single and kind != IRREGULAR and (is_random or is_small):
                lane = column if limits.tries_most_in_lanes else np.uint64(n_in_lanes)
                room.in_lanes[lane], room.steps[lane] = n_varied, column
                n_in_lanes += 1
            else:
                room.in_bins[np.uint64(n_in_bins)] = n_varied
                n_in_bins += 1
            cuts.scores[drawn], cuts.bounds[drawn], cuts.sides[drawn] = score, bound, side
            if not is_random:
                cuts.tied_bounds[drawn] = np.nan
            n_varied += 1
        tree.nodes[np.uint64(node.number), N_CONSTANT] = n_known + n_found
        if is_single:  # noqa: SIM102 (Numba leaves out a branch only if its test is a constant.)
            if n_in_lanes:
                n_lanes = values.shape[1] if limits.tries_most_in_lanes else n_in_lanes
                search_lanes(
                    node, table, tallies, rows, n_lanes, limits.tries_most_in_lanes, cuts, room
                )
        if n_in_bins:
            search_others(halt, node, table, limits, tallies, tree, n_in_bins, best, cuts, room)
        winner, best = -1, -np.inf
        for k in range(n_varied):
            score = cuts.scores[k]
            winner, best = k if score > best else winner, score if score > best else best
        return winner, n_varied, state

    return search
