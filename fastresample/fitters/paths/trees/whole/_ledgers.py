"""Where every column is tried, a node's larger child gets its histograms by subtraction.

A node's *ledger* holds the sums of each pack, and the histogram of each column that has far fewer
values than the table has rows. The larger child takes over its parent's, and the smaller one gets
that of their depth, which no waiting node can hold.
"""

import numpy as np

from fastresample._core._jit import borrowing, uncounted
from fastresample._core._simd import LANES, keep_loops_plain, load, splat, store
from fastresample._core._types import Bools, Floats2
from fastresample.fitters.paths.trees.whole._bounds import fill
from fastresample.fitters.paths.trees.whole._eights import EIGHT
from fastresample.fitters.paths.trees.whole._impurity import Node
from fastresample.fitters.paths.trees.whole._records import (
    DEPTH,
    LEDGER,
    PACK_CELLS,
    SQUARES,
    START,
    STOP,
    WEIGHT,
    Ledgers,
    Room,
    Tree,
)
from fastresample.fitters.paths.trees.whole._table import Table
from fastresample.fitters.paths.trees.whole._two_valued import sum_pack

_LEAST_SHARE = 0.02
"""Of the root's weight and squares. A difference keeps the rounding errors of the root's sums."""


@borrowing
def _heir(tree: Tree, ledgers: Ledgers, left: int) -> int:
    """The larger child, or 0 if subtracting would be slow or imprecise."""
    nodes, totals, right = tree.nodes, tree.totals, left + 1
    is_left = nodes[left, STOP] - nodes[left, START] > nodes[right, STOP] - nodes[right, START]
    heir = left if is_left else right
    is_large = nodes[heir, STOP] - nodes[heir, START] >= ledgers.fewest_rows
    is_large &= totals[heir, WEIGHT] >= _LEAST_SHARE * totals[0, WEIGHT]
    is_large &= totals[heir, SQUARES] >= _LEAST_SHARE * totals[0, SQUARES]
    return heir if is_large and nodes[heir, DEPTH] < ledgers.n_depths else 0


@uncounted
def write_ledgers(
    halt: Bools,
    inherited: int,
    left: int,
    least_leaf: float,
    table: Table,
    tallies: Floats2,
    tree: Tree,
    room: Room,
) -> None:
    """For node `left` and its sibling, given their parent's. If `left` is 0, for the root."""
    keep_loops_plain()
    nodes, cells, ledgers = tree.nodes, room.histograms, room.ledgers
    heir = _heir(tree, ledgers, left) if left else 0
    if left and not heir:
        return
    own = 2 * left + 1 - heir if left else 0
    nodes[heir, LEDGER] = inherited
    nodes[own, LEDGER] = base = ledgers.first + nodes[own, DEPTH] * ledgers.n_cells
    node = Node(own, nodes[own, START], nodes[own, STOP], 0.0, 0.0, 0.0, least_leaf, 0.0, 0, 0.0, 0)
    for at in range(base, base + ledgers.n_cells, LANES):
        store(cells, at, splat(0.0))
    for pack in range(0 if halt[0] else ledgers.n_packs):
        count, weight, total = sum_pack(node, table, tallies, tree.rows, pack, room)
        store(cells, base + pack * PACK_CELLS, count)
        store(cells, base + pack * PACK_CELLS + EIGHT, weight)
        store(cells, base + pack * PACK_CELLS + 2 * EIGHT, total)
    size = 0
    for column in range(len(table.bins)):
        if ledgers.offsets[column] >= 0:
            room.steps[size], room.bases[size] = column, base + ledgers.offsets[column]
            size += 1
        if (size == 4 or (size and column == len(table.bins) - 1)) and not halt[0]:
            fill(node, table.bins, tallies, tree.rows, size, np.uint64(0), room)
        size %= 4
    for at in range(0, ledgers.n_cells if left else 0, LANES):
        store(cells, inherited + at, load(cells, inherited + at) - load(cells, base + at))
