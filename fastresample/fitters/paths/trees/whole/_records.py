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
from fastresample._core._types import ArraySpec, Floats, OutFloats, OutFloats2, OutInts, OutInts2
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths._rank_sort import Singles2
from fastresample.fitters.paths.trees._cuts import VARIANCE
from fastresample.fitters.paths.trees.whole._eights import EIGHT
from fastresample.fitters.paths.trees.whole._table import Table

Unsigned: TypeAlias = Annotated[NDArray[np.uint32], ArraySpec("uint32", 1, True)]
Bitmap: TypeAlias = Annotated[NDArray[np.uint64], ArraySpec("uint64", 1, True)]

signed: Any = np.int64
"""For an unsigned index in a sum. Numba's `int` would leave it unsigned."""

COUNT, WEIGHT, SQUARES, SUMS = range(4)
"""The places in a tally."""
START, STOP, DEPTH, N_CONSTANT, COLUMN, GAPS_LEFT, CHILD, FIRST, LAST, KEY = range(10)
"""The fields of a node. `CHILD` is the left one, which the right follows; 0 in a leaf.
Its query entries lie from `FIRST` to `LAST`, and `KEY` follows from the way to it."""
NO_GAPS = 2
"""In the place of the side to which a cut sends gaps, if its node has none."""

BATCH_CELLS = 1 << 13
"""Histograms are filled together while they fit in a near cache."""
MOST_RIVALS = 256
NEVER = 2**62
_MOST_TABULATED = 1 << 20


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
    """Each column then has a lane of its own, and a row's values need no gathering."""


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
    """Values up to it go left. For a random cut, at first the draw."""
    sides: OutInts
    tied_bounds: OutFloats
    """Of another cut of the column that is as good, or NaN."""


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
    pack_nodes: OutInts
    """By pack of two-valued columns, the node that its `pack_scores` belong to."""
    pack_scores: OutFloats
    histograms: OutFloats
    """Zeros between uses, as is the `bitmap`."""
    bitmap: Bitmap
    present: Unsigned
    bases: OutInts
    ceilings: OutFloats
    heads: Unsigned
    """By bin, and `links` by row: one more than the next row of the same value, or 0."""
    links: Unsigned
    lane_sums: OutFloats
    lefts: OutFloats
    x_log_x: Floats
    """Of whole numbers, if of use."""


def new_space(
    table: Table, limits: Limits, is_random: bool, n_asked: int = 0, most_weight: int = 0
) -> tuple[OutFloats2, Tree, Cuts, Room]:
    """First the rows' tallies. `most_weight` is the extent of the table for entropy."""
    (n_rows, n_columns), width = table.values.shape, padded(SUMS + limits.n_targets)
    n_nodes, n_bins = 2 * n_rows + 2, int(table.n_levels.max()) + LANES
    tallies = aligned_empty(n_rows, width if limits.impurity == VARIANCE else LANES)
    histograms = aligned_empty(BATCH_CELLS + n_bins * LANES * (width == LANES))
    tallies[:] = histograms[:] = 0.0
    tree = Tree(
        np.empty((n_nodes, KEY + 1), np.int64), np.empty(n_nodes), aligned_empty(n_nodes, width),
        np.empty(2 * n_rows + 2, np.uint32), np.arange(n_asked, dtype=np.uint32),
        np.empty(n_asked, np.uint32), np.empty((MOST_RIVALS, 4)), np.zeros(3, np.int64),
    )  # fmt: skip
    whole, real = np.zeros((8, n_columns + EIGHT), np.int64), np.zeros((4, n_columns + EIGHT))
    cuts = Cuts(whole[0], real[0], real[1], whole[1], real[2])
    whole[4] = n_columns
    amounts = np.arange(float(min(most_weight, _MOST_TABULATED)))
    room = Room(
        whole[2], np.empty(n_nodes, np.int64), np.empty(n_nodes, np.int64),
        np.empty(n_nodes), whole[4], whole[5], whole[6],
        aligned_empty(EIGHT * (2 + (n_rows if is_random else 64))), whole[7], real[3], histograms,
        np.zeros(n_bins // 64 + n_bins // 4096 + 2, np.uint64), np.empty(n_bins + 1, np.uint32),
        whole[3], np.empty(4), np.zeros(n_bins, np.uint32), np.empty(n_rows, np.uint32),
        np.zeros(EIGHT * width), aligned_empty(width), amounts * np.log2(np.maximum(amounts, 1)),
    )  # fmt: skip
    return tallies, tree, cuts, room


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
