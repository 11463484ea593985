"""Grow one CART tree (Breiman et al., 1984) on the rows' tallies, for forests and for boosting."""

from functools import cache
from typing import Any

import numpy as np

from fastresample._core._jit import borrowing, uncounted
from fastresample._core._rng import random_bits
from fastresample._core._simd import (
    LANES,
    keep_loops_plain,
)
from fastresample._core._types import EPSILON, Bools, Floats, Floats2, Ints, OutInts
from fastresample.fitters.paths.trees._cuts import ENTROPY, VARIANCE
from fastresample.fitters.paths.trees.whole._impurity import Node, impurity_many, impurity_single
from fastresample.fitters.paths.trees.whole._ledgers import write_ledgers
from fastresample.fitters.paths.trees.whole._parting import (
    follow,
    level_of,
    part,
    plant,
    sum_targets,
)
from fastresample.fitters.paths.trees.whole._records import (
    CHILD,
    COLUMN,
    COUNT,
    DEPTH,
    FIRST,
    GAPS_LEFT,
    KEY,
    LAST,
    LEDGER,
    MOST_RIVALS,
    N_CONSTANT,
    NEVER,
    NO_GAPS,
    SQUARES,
    START,
    STOP,
    SUMS,
    WEIGHT,
    Cuts,
    Limits,
    Room,
    Tree,
    signed,
)
from fastresample.fitters.paths.trees.whole._search import searcher
from fastresample.fitters.paths.trees.whole._table import Table
from fastresample.fitters.paths.trees.whole._variants import variant

_MARGIN = 1e-13
_NOISE = 1e-14
"""The share of a node's mean square that inexact sums may leave as the variance of equal values."""


@borrowing
def _is_tied(node: Node, cuts: Cuts, n_cuts: int, winner: int) -> bool:
    keep_loops_plain()
    n_alike = 0
    for drawn in range(n_cuts):
        n_alike += cuts.scores[drawn] >= cuts.scores[winner] - node.margin
    return n_alike > 1


@borrowing
def _rise(heap: OutInts, gains: Floats, hole: int, node: int) -> None:
    while hole and gains[heap[(hole - 1) // 2]] < gains[node]:
        heap[hole] = heap[(hole - 1) // 2]
        hole = (hole - 1) // 2
    heap[hole] = node


@uncounted
def _pop(heap: OutInts, gains: Floats, n_left: int) -> int:
    """Equal gains leave in the order that C++'s heap gives them: the hole sinks to the bottom."""
    top, hole = heap[0], 0
    while 2 * hole + 1 < n_left:
        child = 2 * hole + 2
        child -= child == n_left or gains[heap[child]] < gains[heap[child - 1]]
        heap[hole], hole = heap[child], child
    _rise(heap, gains, hole, heap[n_left])
    return int(top)


@borrowing
def _list_rivals(
    node: Node, table: Table, cuts: Cuts, n_cuts: int, winner: Any, tree: Tree
) -> None:
    keep_loops_plain()
    for k in range(2 * n_cuts):
        drawn, n_rivals = k // 2, tree.counts[1]
        bound = cuts.tied_bounds[drawn] if k % 2 else cuts.bounds[drawn]
        is_tied = cuts.scores[drawn] >= cuts.scores[winner] - node.margin
        if is_tied and bound == bound and k != 2 * winner and n_rivals < MOST_RIVALS:
            tree.rivals[n_rivals, 0], tree.rivals[n_rivals, 1] = node.number, cuts.columns[drawn]
            bound = level_of(table, cuts.columns[drawn], bound)
            tree.rivals[n_rivals, 2], tree.rivals[n_rivals, 3] = bound, cuts.sides[drawn]
            tree.counts[1] += 1


@cache
def grower(is_single: bool, is_random: bool) -> Any:
    """One for each kind of search, so that only the one in use is compiled."""
    search = searcher(is_single, is_random)
    has_ledgers = is_single and not is_random
    impurity_of = impurity_single if is_single else impurity_many

    @uncounted
    @variant(is_single, is_random)
    def grow(
        halt: Bools,
        table: Table,
        limits: Limits,
        tallies: Floats2,
        tree: Tree,
        cuts: Cuts,
        room: Room,
        seed: int,
        query: Ints,
    ) -> None:
        """Even if halted it leaves a tree, so that walking it is safe."""
        keep_loops_plain()
        nodes, totals, pending, gains = tree.nodes, tree.totals, room.pending, room.gains
        kind, n_targets = limits.impurity, limits.n_targets
        width, state = LANES if is_single else tallies.shape[1], np.uint32(seed if seed else 1)
        for j in range(table.values.shape[1]):
            room.order[j] = j
        for j in range(room.word_nodes.size):
            room.word_nodes[j] = -1
        plant(tallies, tree)
        if not is_single:
            sum_targets(limits, tallies, tree, np.uint64(0))
        for entry in range(query.size):
            tree.reached[entry] = 0
        nodes[0, FIRST], nodes[0, LAST], n_ties = 0, query.size, 0
        nodes[0, KEY] = signed(random_bits(seed, 0))
        mass, is_best_first = totals[0, WEIGHT], limits.max_leaves > 0
        least_weight = limits.least_share * mass
        least_gain = limits.least_decrease / (mass if limits.decrease_is_summed else 1.0)
        if has_ledgers:  # noqa: SIM102 (Numba leaves out a branch only if its test is a constant.)
            if room.ledgers.n_depths:
                write_ledgers(
                    halt, signed(0), signed(0), limits.least_leaf, table, tallies, tree, room
                )
        pending[0] = nodes[0, CHILD] = tree.counts[1] = n_heaped = 0
        n_nodes = n_pending = n_leaves = 1
        while (n_pending or n_heaped) and not halt[0]:
            if not n_pending:
                n_heaped -= 1
                at = np.uint64(_pop(room.heap, gains, n_heaped))
                if nodes[at, CHILD] and n_leaves < limits.max_leaves:
                    pending[0], pending[1] = nodes[at, CHILD] + 1, nodes[at, CHILD]
                    n_pending, n_leaves = 2, n_leaves + 1
                else:
                    nodes[at, CHILD] = 0
                continue
            n_pending -= 1
            number = pending[np.uint64(n_pending)]
            at, gain = np.uint64(number), 0.0
            count, weight, depth = totals[at, COUNT], totals[at, WEIGHT], nodes[at, DEPTH]
            winner = n_cuts = -1
            is_on_its_own = n_ties >= limits.most_ties
            is_needed = not is_on_its_own or nodes[at, FIRST] < nodes[at, LAST]
            if is_needed & (count >= limits.least_split) & (depth < limits.max_depth):
                impurity = impurity_of(kind, n_targets, totals, at)
                size = totals[at, SQUARES] if kind == VARIANCE else weight
                margin = _MARGIN * size * (64 if kind == ENTROPY else 1)
                node = Node(
                    number, nodes[at, START], nodes[at, STOP], count, weight, totals[at, SUMS],
                    limits.least_leaf, least_weight, kind, margin, nodes[at, LEDGER],
                )  # fmt: skip
                noise = 0.0 if limits.has_exact_sums else _NOISE * size / weight
                if impurity > EPSILON + noise and weight >= 2 * least_weight:
                    tree.counts[2] = max(tree.counts[2], depth)
                    if is_on_its_own:
                        state, nodes[at, N_CONSTANT] = np.uint32(nodes[at, KEY] >> 32 | 1), 0
                        for j in range(table.values.shape[1]):
                            room.order[j] = j
                    winner, n_cuts, state = search(
                        halt, node, table, limits, tallies, tree, cuts, room, state, is_on_its_own
                    )
                if winner >= 0 and not halt[0]:
                    best, left, right = (
                        np.uint64(winner),
                        np.uint64(n_nodes),
                        np.uint64(n_nodes + 1),
                    )
                    bound, side = cuts.bounds[best], cuts.sides[best]
                    column, values = np.uint64(cuts.columns[best]), table.values
                    cut = column, bound, is_random, side == 1
                    if is_random and side == 1:  # Twice, so that each loop has one comparison.
                        threshold = part(node, table, tallies, width, cut, n_nodes, tree)
                    else:
                        threshold = part(node, table, tallies, width, cut, n_nodes, tree)
                    tree.thresholds[at] = threshold
                    if not is_single:
                        sum_targets(limits, tallies, tree, left)
                        sum_targets(limits, tallies, tree, right)
                    on_left = impurity_of(kind, n_targets, totals, left)
                    on_right = impurity_of(kind, n_targets, totals, right)
                    gain = impurity - totals[right, WEIGHT] / weight * on_right
                    gain = weight / mass * (gain - totals[left, WEIGHT] / weight * on_left)
                    if (gain if limits.has_exact_sums else max(gain, 0.0)) + EPSILON < least_gain:
                        gain = 0.0
                    else:
                        if count >= limits.fewest_watched:
                            _list_rivals(node, table, cuts, n_cuts, winner, tree)
                        is_larger = totals[left, COUNT] > totals[right, COUNT]
                        nodes[at, GAPS_LEFT] = is_larger if side == NO_GAPS else side
                        nodes[at, COLUMN], nodes[at, CHILD] = cuts.columns[best], n_nodes
                        n_constant = 0 if is_best_first else nodes[at, N_CONSTANT]
                        nodes[left, N_CONSTANT] = nodes[right, N_CONSTANT] = n_constant
                        nodes[left, DEPTH] = nodes[right, DEPTH] = depth + 1
                        if has_ledgers:  # noqa: SIM102
                            if node.ledger:
                                write_ledgers(
                                    halt,
                                    node.ledger,
                                    n_nodes,
                                    limits.least_leaf,
                                    table,
                                    tallies,
                                    tree,
                                    room,
                                )
                        if not is_best_first:
                            follow(tree, values, query, at)
                            if n_ties < limits.most_ties < NEVER and node.stop - node.start > 2:
                                n_ties += _is_tied(node, cuts, n_cuts, winner)
                            pending[np.uint64(n_pending)] = n_nodes + 1
                            pending[np.uint64(n_pending + 1)] = n_nodes
                            n_pending += 2
                        n_nodes += 2
            if is_best_first:
                gains[at] = gain
                _rise(room.heap, gains, n_heaped, number)
                n_heaped += 1
        tree.counts[0] = n_nodes

    return grow
