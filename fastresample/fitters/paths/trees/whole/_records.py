"""What a grower is told, what it works in, and the tree that it leaves.

A row, a bin and a node each have a *tally*: the samples' count, their weight, their weighted sum of
squared targets, and then weighted sums by output or class. One output, or the second of two classes
under Gini, is a *single* target, whose tally is one vector of four lanes. So is a row's among many
classes: in the place of the sums it has its class.
"""

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastresample._core._jit import borrowing
from fastresample._core._simd import LANES, aligned_empty, padded
from fastresample._core._types import (
    ArraySpec,
    Floats,
    OutFloats,
    OutFloats2,
    OutInts,
    OutInts2,
)
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths._rank_sort import Singles2
from fastresample.fitters.paths.trees._cuts import VARIANCE
from fastresample.fitters.paths.trees.whole._eights import EIGHT
from fastresample.fitters.paths.trees.whole._keys import FEW_ROWS
from fastresample.fitters.paths.trees.whole._table import TWO_VALUED, WORD, Table

Unsigned: TypeAlias = Annotated[NDArray[np.uint32], ArraySpec("uint32", 1, True)]
Bitmap: TypeAlias = Annotated[NDArray[np.uint64], ArraySpec("uint64", 1, True)]

signed: Any = np.int64
"""For an unsigned index in a sum. Numba's `int` would leave it unsigned."""

COUNT, WEIGHT, SQUARES, SUMS = range(4)
"""The places in a tally."""
START, STOP, DEPTH, N_CONSTANT, COLUMN, GAPS_LEFT, CHILD, FIRST, LAST, LEDGER, KEY = range(11)
"""The fields of a node. `CHILD` is the left one, which the right follows; 0 in a leaf.
Its query entries lie from `FIRST` to `LAST`, and `KEY` follows from the way to it."""
NO_GAPS = 2
"""In the place of the side to which a cut sends gaps, if its node has none."""

BATCH_CELLS = 1 << 13
"""Histograms are filled together while they fit in a near cache."""
PACK_CELLS = 3 * EIGHT
MOST_RIVALS = 256
NEVER = 2**62
_MOST_TABULATED = 1 << 20
_MOST_LEDGERS, _LEDGER_CELLS = 8, 1 << 20


@grouped
class Limits(NamedTuple):
    impurity: int
    n_targets: int
    max_depth: int
    max_features: int
    max_leaves: int
    """0 for any number. Otherwise the best cut of all leaves is made first."""
    least_leaf: float
    least_split: float
    least_share: float
    least_decrease: float
    decrease_is_summed: bool
    """Whether `least_decrease` bounds weight × impurity, and not its share of the whole weight."""
    has_exact_sums: bool
    """Every number then rounds as in scikit-learn, whatever the order of the rows."""
    fewest_watched: float
    """Nodes of so many samples have their tied cuts listed."""
    most_ties: int
    """Each tie that rounding settles may put the draws out of step with scikit-learn's. After so
    many, each node draws on its own, so that those which no query enters can be left out."""
    draws_side_first: bool
    tries_most_in_lanes: bool
    """For random cuts each column then has a lane of its own, and values need no gathering."""
    is_regular: bool
    """Whether every column is."""


@grouped
class Tree(NamedTuple):
    nodes: OutInts2
    thresholds: OutFloats
    totals: OutFloats2
    """Each node's tally."""
    rows: Unsigned
    """Two halves. A node's rows lie in one, and its children's at the same place in the other."""
    entries: Unsigned
    reached: Unsigned
    """By query entry: a node on its way, mostly its leaf."""
    rivals: OutFloats2
    """Node, column, highest value on the left, and side of gaps of the cuts that tied."""
    counts: OutInts
    """Of the nodes and of the rivals, and the greatest depth at which a cut was sought."""


@grouped
class Cuts(NamedTuple):
    """By drawn column: its best cut."""

    columns: OutInts
    scores: OutFloats
    bounds: OutFloats
    """The last bin on the left. For a random cut, the draw and then the threshold."""
    sides: OutInts
    tied_bounds: OutFloats
    """Of another cut of the column that is as good, or NaN."""


@grouped
class Ledgers(NamedTuple):
    """How they are laid out. See `_ledgers`."""

    n_depths: int
    """0 if there are none."""
    first: int
    n_cells: int
    fewest_rows: int
    n_packs: int
    offsets: OutInts
    """By column: where its histogram begins, or -1."""


@grouped
class Room(NamedTuple):
    order: OutInts
    pending: OutInts
    heap: OutInts
    gains: OutFloats
    in_lanes: OutInts
    """Positions in `Cuts` of the columns to search in lanes, and in `steps` those columns."""
    steps: OutInts
    in_bins: OutInts
    lanes: OutFloats
    keys: Unsigned
    word_nodes: OutInts
    """By word: the node for which `mixed` has the bits that vary, and `free_lanes` a lane."""
    mixed: Bitmap
    free_lanes: OutInts
    pack_words: OutInts
    masks: Bitmap
    """By lane of the packs, as are the `pack_scores`."""
    pack_scores: OutFloats
    in_packs: OutInts
    """In turn, a position in `Cuts` and its lane."""
    ledgers: Ledgers
    histograms: OutFloats
    """Up to the ledgers, zeros between uses, as is the `bitmap`."""
    bitmap: Bitmap
    present: Unsigned
    bases: OutInts
    ceilings: OutFloats
    hopes: OutFloats
    """By entry of `in_bins`: no cut of that column scores more."""
    heads: Unsigned
    """By bin, and `links` by row: one more than the next row of the same value, or 0."""
    links: Unsigned
    lane_sums: OutFloats
    lefts: OutFloats
    x_log_x: Floats
    """Of whole numbers, if of use."""


Space = tuple[OutFloats2, Tree, Cuts, Room]
"""First the rows' tallies."""


class Spaces:
    """For one thread's fits in turn, which reuse a space while table and limits stay the same."""

    def __init__(self, is_random: bool) -> None:
        self._is_random = is_random
        self._latest: tuple[Table, tuple[Limits, int], Space] | None = None

    def of(self, table: Table, limits: Limits, n_asked: int = 0, most_weight: int = 0) -> Space:
        """`most_weight` is the extent of the table for entropy."""
        key = limits, most_weight
        if self._latest is None or self._latest[0] is not table or self._latest[1] != key:
            self._latest = None  # Two at once would double the memory.
            self._latest = table, key, _new_space(table, limits, self._is_random, most_weight)
        tallies, tree, cuts, room = self._latest[2]
        tallies[:] = tree.counts[:] = 0
        entries = np.arange(n_asked, dtype=np.uint32)
        return tallies, tree._replace(entries=entries, reached=np.empty_like(entries)), cuts, room


def _new_space(table: Table, limits: Limits, is_random: bool, most_weight: int) -> Space:
    (n_rows, n_columns), width = table.values.shape, padded(SUMS + limits.n_targets)
    n_nodes, n_bins = 2 * n_rows + 2, int(table.n_levels.max()) + LANES
    tallies = aligned_empty(n_rows, width if limits.impurity == VARIANCE else LANES)
    ledgers = _lay_out(table, limits, is_random, BATCH_CELLS + padded(n_bins) * LANES)
    n_cells = ledgers.first + ledgers.n_depths * ledgers.n_cells
    histograms = aligned_empty(n_cells if width == LANES else BATCH_CELLS)
    histograms[: ledgers.first] = 0.0
    tree = Tree(
        np.empty((n_nodes, KEY + 1), np.int64), np.empty(n_nodes), aligned_empty(n_nodes, width),
        np.empty(2 * n_rows + 2, np.uint32), np.empty(0, np.uint32), np.empty(0, np.uint32),
        np.empty((MOST_RIVALS, 4)), np.empty(3, np.int64),
    )  # fmt: skip
    whole, real = np.zeros((7, n_columns + EIGHT), np.int64), np.zeros((4, n_columns + EIGHT))
    cuts = Cuts(whole[0], real[0], real[1], whole[1], real[2])
    whole[4] = n_columns
    amounts = np.arange(float(min(most_weight, _MOST_TABULATED)))
    n_words = len(table.bits)
    masks = np.uint64(1) << np.arange(n_words * WORD, dtype=np.uint64) % np.uint64(WORD)
    room = Room(
        whole[2], np.empty(n_nodes, np.int64), np.empty(n_nodes, np.int64),
        np.empty(n_nodes), whole[4], whole[5], whole[6],
        aligned_empty(EIGHT * (2 + (n_rows if is_random else FEW_ROWS))),
        aligned_empty(EIGHT * FEW_ROWS).view(np.uint32),
        np.empty(n_words, np.int64), np.empty(n_words, np.uint64), np.empty(n_words, np.int64),
        np.arange(n_words * EIGHT, dtype=np.int64) // EIGHT, masks,
        np.empty(masks.size), np.empty(2 * n_columns, np.int64), ledgers, histograms,
        np.zeros(n_bins // 64 + n_bins // 4096 + 2, np.uint64), np.empty(n_bins + 1, np.uint32),
        whole[3], np.empty(4), real[3], np.zeros(n_bins, np.uint32), np.empty(n_rows, np.uint32),
        np.zeros(EIGHT * width), aligned_empty(width), amounts * np.log2(np.maximum(amounts, 1)),
    )  # fmt: skip
    return tallies, tree, cuts, room


def _lay_out(table: Table, limits: Limits, is_random: bool, first: int) -> Ledgers:
    n_rows, n_columns = table.values.shape
    is_packed = table.kinds == TWO_VALUED
    is_kept = ~is_packed & (2 * table.n_levels <= n_rows)
    n_packs, sizes = -(-int(is_packed.sum()) // EIGHT), is_kept * (table.n_levels // 4 + 1) * 16
    n_cells, n_parts = n_packs * PACK_CELLS + int(sizes.sum()), n_packs + int(is_kept.sum())
    n_depths = min(limits.max_depth, _MOST_LEDGERS, _LEDGER_CELLS // max(n_cells, 1))
    tries_all = limits.max_features >= n_columns and limits.n_targets == 1
    is_of_use = tries_all and n_parts and n_depths > 1 and not (is_random or limits.max_leaves)
    fewest_rows = max(FEW_ROWS, n_cells // LANES // max(n_parts, 1))
    offsets = np.where(is_kept, n_cells - sizes.cumsum(), -1)
    return Ledgers(n_depths if is_of_use else 0, first, n_cells, fewest_rows, n_packs, offsets)


@borrowing
def goes_left(value: Any, bound: float, gaps_left: Any) -> Any:
    return (value <= bound) | ((value != value) & gaps_left)


@borrowing
def child_for(tree: Tree, values: Singles2, node: Any, row: Any) -> Any:
    nodes = tree.nodes
    value = values[row, np.uint64(nodes[node, COLUMN])]
    is_left = goes_left(value, tree.thresholds[node], nodes[node, GAPS_LEFT] == 1)
    return np.uint64(nodes[node, CHILD] + 1 - is_left)


@borrowing
def leaf_of(tree: Tree, values: Singles2, row: Any, known: Any) -> Any:
    node = np.uint64(known)
    while tree.nodes[node, CHILD]:
        node = child_for(tree, values, node, np.uint64(row))
    return node
