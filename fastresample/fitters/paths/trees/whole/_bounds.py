"""Histograms of a single target, and bounds on their scores that rule most columns out."""

from typing import Any

import numpy as np

from fastresample._core._jit import borrowing
from fastresample._core._simd import (
    LANES,
    keep_loops_plain,
    load,
    maximum,
    multiply_add,
    splat,
    store,
)
from fastresample._core._types import Bools, Floats, Floats2
from fastresample.fitters.paths._rank_sort import Ranks
from fastresample.fitters.paths.trees._cuts import GINI
from fastresample.fitters.paths.trees.whole._eights import (
    EIGHT,
    eight,
    fourth_lanes,
    if_at_most,
    second_lanes,
    third_lanes,
)
from fastresample.fitters.paths.trees.whole._impurity import Node
from fastresample.fitters.paths.trees.whole._records import Cuts, Room, Unsigned, signed
from fastresample.fitters.paths.trees.whole._table import IRREGULAR, Table

_FEWEST_SCREENED, _MOST_JOINED, _ROWS_PER_JOINED = 6, 255, 2


@borrowing
def _add(histograms: Floats, position: int, lanes: Any) -> None:
    store(histograms, position, load(histograms, position) + lanes)


@borrowing
def fill(
    node: Node, bins: Ranks, tallies: Floats2, rows: Unsigned, size: int, shift: Any, room: Room
) -> None:
    """Up to four histograms at once, since an addition to a bin waits for the one before it.

    Bins whose numbers differ only in the last `shift` bits are joined.
    """
    keep_loops_plain()
    histograms, steps, bases = room.histograms, room.steps, room.bases
    a, b, c, d = np.uint64(steps[0]), np.uint64(steps[1]), np.uint64(steps[2]), np.uint64(steps[3])
    in_a, in_b, in_c, in_d = bases[0], bases[1], bases[2], bases[3]
    for i in range(node.start, node.stop if size == 4 else 0):
        row = rows[np.uint64(i)]
        own = load(tallies, signed(row) * LANES)
        at_a, at_b, at_c, at_d = bins[a, row], bins[b, row], bins[c, row], bins[d, row]
        _add(histograms, in_a + signed(at_a >> shift) * LANES, own)
        _add(histograms, in_b + signed(at_b >> shift) * LANES, own)
        _add(histograms, in_c + signed(at_c >> shift) * LANES, own)
        _add(histograms, in_d + signed(at_d >> shift) * LANES, own)
    for i in range(node.start, node.stop if size < 4 else 0):
        row = rows[np.uint64(i)]
        own = load(tallies, signed(row) * LANES)
        _add(histograms, in_a + signed(bins[a, row] >> shift) * LANES, own)
        if size > 1:
            _add(histograms, in_b + signed(bins[b, row] >> shift) * LANES, own)
            if size > 2:
                _add(histograms, in_c + signed(bins[c, row] >> shift) * LANES, own)


@borrowing
def score_line(node: Node) -> tuple[float, float]:
    """A single target's score is the first + the second × excess² / (left × right)."""
    unsplit = node.total * node.total / node.weight
    if node.impurity == GINI:
        return 2 * (unsplit - node.total), 2 * node.weight
    return unsplit, node.weight


@borrowing
def _highest_lane(lanes: Any, room: Room) -> Any:
    spare = room.lefts
    store(spare, 0, lanes)
    return max(max(spare[0], spare[1]), max(spare[2], spare[3]))


@borrowing
def kept_at(node: Node, column: Any, room: Room) -> Any:
    """Where the node's ledger has the column's histogram, or 0."""
    offset = room.ledgers.offsets[np.uint64(column)]
    return node.ledger + offset if node.ledger and offset >= 0 else 0


@borrowing
def ceiling_of(node: Node, base: int, n_bins: int, room: Room) -> Any:
    """The highest score of a single target's cuts, allowed or not, four bins at a time."""
    keep_loops_plain()
    histograms, weight, mean = room.histograms, splat(node.weight), splat(-node.total / node.weight)
    least = splat(1e-12 * node.weight * node.weight)  # For the cuts with an empty side.
    d = highest = splat(0.0)
    for at in range(base, base + n_bins * LANES, 4 * LANES):
        a, c = load(histograms, at), load(histograms, at + 2 * LANES)
        b = d + (a + load(histograms, at + LANES))
        a, c, d = d + a, b + c, b + (c + load(histograms, at + 3 * LANES))
        left = second_lanes(a, b, c, d)
        excess = multiply_add(mean, left, fourth_lanes(a, b, c, d))
        highest = maximum(highest, excess * excess / maximum(least, left * (weight - left)))
    unsplit, unit = score_line(node)
    return unsplit + unit * _highest_lane(highest, room)


@borrowing
def _hope(node: Node, base: int, n_bins: int, room: Room) -> Any:
    """A bound on the scores, from joined bins, which are left clear. It is the lower of two.

    No cut within a bin beats parting all that bin's rows from each other and from both sides.
    Nor does its excess pass that of the bin's edges by more than half the root of the bin's
    weight × spread, and (x + y / 2)² ≤ 1.25 (x² + y²).
    """
    keep_loops_plain()
    histograms, weight, total = room.histograms, splat(node.weight), splat(node.total)
    least, mean = splat(1e-12 * node.weight), total / weight
    below = highest = splat(0.0)
    for at in range(base, base + n_bins * LANES, 4 * LANES):
        a, b = load(histograms, at), load(histograms, at + LANES)
        c, d = load(histograms, at + 2 * LANES), load(histograms, at + 3 * LANES)
        store(histograms, at, eight(0.0))
        store(histograms, at + EIGHT, eight(0.0))
        to_b, to_c, to_d = below + a, below + (a + b), below + (a + b + c)
        left, on_left = second_lanes(below, to_b, to_c, to_d), fourth_lanes(below, to_b, to_c, to_d)
        own, on_own = second_lanes(a, b, c, d), fourth_lanes(a, b, c, d)
        below, squares = to_c + (c + d), third_lanes(a, b, c, d)
        left, right = maximum(least, left), maximum(least, weight - left - own)
        on_right = total - on_left - on_own
        parted = squares + (on_left * on_left * right + on_right * on_right * left) / (left * right)
        before, after = on_left - mean * left, on_right - mean * right
        reach = maximum(before * before, after * after) + (own * squares - on_own * on_own)
        sides = if_at_most(left, right, left, right)
        near = mean * total + splat(1.25) * weight * reach / (sides * (weight - sides))
        highest = maximum(highest, if_at_most(near, parted, near, parted))
    found = _highest_lane(highest, room)
    return 2 * (found - node.total) if node.impurity == GINI else found


@borrowing
def screen(
    halt: Bools,
    node: Node,
    table: Table,
    tallies: Floats2,
    rows: Unsigned,
    n_columns: int,
    cuts: Cuts,
    room: Room,
) -> int:
    """List the columns of many values last, the most hopeful first. Gives where they begin."""
    keep_loops_plain()
    hopes, listed, n_rows = room.hopes, room.in_bins, node.stop - node.start
    begin, n_joined, shift = n_columns, 0, np.uint64(0)
    most_joined = min(_MOST_JOINED, n_rows // _ROWS_PER_JOINED)
    for k in range(n_columns - 1, -1, -1):
        hopes[k], column = np.inf, np.uint64(cuts.columns[listed[k]])
        is_fine = 2 * table.n_levels[column] > n_rows and table.n_levels[column] > 2 * most_joined
        if is_fine and table.kinds[column] != IRREGULAR and not kept_at(node, column, room):
            begin, n_joined = begin - 1, max(n_joined, table.n_levels[column])
            listed[k], listed[begin] = listed[begin], listed[k]
    if n_columns - begin < _FEWEST_SCREENED:
        return n_columns
    while n_joined > most_joined:
        shift, n_joined = shift + np.uint64(1), n_joined // 2
    top, n_cells = begin, (n_joined // 4 + 1) * 4 * LANES
    for first in range(begin, n_columns, 4):
        size = 0 if halt[0] else min(4, n_columns - first)
        for k in range(size):
            room.steps[k], room.bases[k] = cuts.columns[listed[first + k]], k * n_cells
        if size:
            fill(node, table.bins, tallies, rows, size, shift, room)
        for k in range(size):
            hopes[first + k] = _hope(node, k * n_cells, n_joined + 1, room)
            top = first + k if hopes[first + k] > hopes[top] else top
    listed[begin], listed[top] = listed[top], listed[begin]
    hopes[begin], hopes[top] = hopes[top], hopes[begin]
    return begin
