"""Draw a node's columns as scikit-learn does, and find the best of their cuts.

Its draws depend on which columns prove constant, and on the order in which earlier nodes left them.
"""

from typing import Any

import numpy as np

from fastresample._core._jit import borrowing
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import Bools, Floats2
from fastresample.fitters.paths._rank_sort import Ranks, Singles2
from fastresample.fitters.paths.trees._cuts import LEAST_GAP
from fastresample.fitters.paths.trees.whole._at_random import random_searcher
from fastresample.fitters.paths.trees.whole._eights import EIGHT
from fastresample.fitters.paths.trees.whole._impurity import (
    Node,
)
from fastresample.fitters.paths.trees.whole._in_bins import search_bins
from fastresample.fitters.paths.trees.whole._in_chains import search_chains
from fastresample.fitters.paths.trees.whole._in_order import is_quicker_in_order, search_in_order
from fastresample.fitters.paths.trees.whole._keys import FEW_ROWS, MOST_BINS
from fastresample.fitters.paths.trees.whole._records import (
    N_CONSTANT,
    NO_GAPS,
    Cuts,
    Limits,
    Room,
    Tree,
    Unsigned,
    signed,
)
from fastresample.fitters.paths.trees.whole._streams import LARGEST, shifted
from fastresample.fitters.paths.trees.whole._table import IRREGULAR, TWO_VALUED, Table
from fastresample.fitters.paths.trees.whole._two_valued import (
    add_to_pack,
    has_both_values,
    score_packs,
)
from fastresample.fitters.paths.trees.whole._variants import variant


@borrowing
def _varies(node: Node, bins: Ranks, rows: Unsigned, column: Any) -> bool:
    first, at = bins[column, rows[np.uint64(node.start)]], node.stop - 1
    while at > node.start and bins[column, rows[np.uint64(at)]] == first:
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


@borrowing
def _list_all(table: Table, is_random: bool, state: Any, cuts: Cuts, room: Room) -> tuple[Any, int]:
    """Give each column a lane. Returns the generator's state, and their levels in all."""
    keep_loops_plain()
    n_levels = 0
    for column in range(len(table.bins)):
        state = shifted(state) if is_random else state
        cuts.columns[column] = room.in_lanes[column] = room.steps[column] = column
        cuts.scores[column], cuts.bounds[column] = -np.inf, signed(state) & LARGEST
        cuts.sides[column], cuts.tied_bounds[column] = NO_GAPS, np.nan
        n_levels += table.n_levels[column]
    return state, n_levels


def searcher(is_single: bool, is_random: bool) -> Any:
    search_at_random = random_searcher(is_single)
    search_others = search_bins if is_single else search_chains

    @borrowing
    @variant(is_single, is_random)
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
        is_on_its_own: bool,
    ) -> tuple[int, int, Any]:
        """The winner's position in `cuts` or -1, their number, and the generator's state."""
        keep_loops_plain()
        values, rows, order = table.values, tree.rows, room.order
        n_known = tree.nodes[np.uint64(node.number), N_CONSTANT]
        # In `order`: known constants; new ones; the undrawn; those that vary.
        n_redrawn = n_found = n_varied = n_in_lanes = n_in_bins = n_visited = n_packed = (
            n_levels
        ) = 0
        end, best = values.shape[1], -np.inf
        is_small = node.stop - node.start <= FEW_ROWS and node.size < limits.fewest_watched
        is_small &= is_single and not is_random and len(values) <= MOST_BINS
        tries_all = limits.max_features >= end
        n_packs = room.ledgers.n_packs if tries_all else 0
        # The order then only settles ties, which is done last. In lanes, constants do no harm.
        skips_draws = (is_small or is_random) and tries_all and is_on_its_own
        if skips_draws and limits.tries_most_in_lanes and limits.is_regular:
            state, n_levels = _list_all(table, is_random, state, cuts, room)
            n_varied, n_in_lanes, end = end, end, 0
        while end > n_known + n_found and (n_visited < limits.max_features or not n_varied):
            n_visited += 1
            at = np.uint64(end - 1)
            if not skips_draws:
                state = shifted(state)
                draw = np.uint32(state & np.uint32(LARGEST))
                pick = n_redrawn + signed(np.uint32(draw % np.uint32(end - n_found - n_redrawn)))
                if pick < n_known:  # scikit-learn swaps these about, but then restores their order.
                    n_redrawn += 1
                    continue
                at = np.uint64(pick + n_found)
            column = np.uint64(order[at])
            kind, place, has_gaps = table.kinds[column], np.uint64(table.places[column]), False
            if kind == TWO_VALUED:
                varies = has_both_values(node, table, rows, place, room)
            elif kind == IRREGULAR:
                low, high, has_gaps = _extent(node, values, rows, column)
                varies = low <= high and (has_gaps or high > low + LEAST_GAP)
            else:
                varies = skips_draws or _varies(node, table.bins, rows, column)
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
                if is_random:
                    bound = _random_bound(table.levels[column, 0], table.levels[column, 1], bound)
                lane = signed(place)
                if not tries_all:
                    lane, n_packs = add_to_pack(place, n_packs, room)
                room.in_packs[np.uint64(n_packed)] = n_varied
                room.in_packs[np.uint64(n_packed + 1)] = lane
                n_packed += 2
            elif is_random or (is_small and kind != IRREGULAR):
                own = column if is_random and limits.tries_most_in_lanes else np.uint64(n_in_lanes)
                room.in_lanes[own], room.steps[own] = n_varied, column
                n_in_lanes, n_levels = n_in_lanes + 1, n_levels + table.n_levels[column]
            else:
                room.in_bins[np.uint64(n_in_bins)] = n_varied
                n_in_bins += 1
            cuts.scores[drawn], cuts.bounds[drawn], cuts.sides[drawn] = -np.inf, bound, side
            if not is_random:
                cuts.tied_bounds[drawn] = np.nan
            n_varied += 1
        tree.nodes[np.uint64(node.number), N_CONSTANT] = n_known + n_found
        if is_single and not is_random:
            if not is_quicker_in_order(node.stop - node.start, n_in_lanes, n_levels):
                for k in range(n_in_lanes):
                    room.in_bins[np.uint64(n_in_bins + k)] = room.in_lanes[k]
                n_in_bins, n_in_lanes = n_in_bins + n_in_lanes, 0
            if n_packed <= 2 * (-n_in_lanes % EIGHT):  # The idle lanes take them at no cost.
                for k in range(0, n_packed, 2):
                    own, drawn = np.uint64(n_in_lanes), np.uint64(room.in_packs[np.uint64(k)])
                    room.in_lanes[own], room.steps[own] = drawn, cuts.columns[drawn]
                    n_in_lanes += 1
                n_packed = 0
            search_in_order(node, table, tallies, rows, n_in_lanes, cuts, room)
        if is_single:
            score_packs(node, table, tallies, rows, n_packs if n_packed else 0, room)
            for k in range(0, n_packed, 2):
                score = room.pack_scores[np.uint64(room.in_packs[np.uint64(k + 1)])]
                cuts.scores[np.uint64(room.in_packs[np.uint64(k)])], best = score, max(best, score)
        if is_random:
            n_lanes = values.shape[1] if limits.tries_most_in_lanes and n_in_lanes else n_in_lanes
            search_at_random(halt, node, table, limits, tallies, tree, n_lanes, cuts, room)
        if not is_random:  # noqa: SIM102 (Numba leaves out a branch only if its test is a constant.)
            if n_in_bins:
                search_others(halt, node, table, limits, tallies, tree, n_in_bins, best, cuts, room)
        for k in range(n_varied):
            best = max(best, cuts.scores[k])
        first = 0  # Of those that score so much: a lot, followed by the position.
        for k in range(n_varied):
            state = shifted(state) if skips_draws else state
            lot = signed(state) & LARGEST | 1 if skips_draws else n_varied - k
            first = max(first, (lot << 32 | k) * (cuts.scores[k] == best))
        return first & LARGEST if best > -np.inf else -1, n_varied, state

    return search
