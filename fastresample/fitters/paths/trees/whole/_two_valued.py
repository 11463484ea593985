"""The one cut of each two-valued column, for a single target and eight columns at once.

A *pack* is up to eight columns whose bits lie in one word. If a node tries every column, the packs
are always the same. Otherwise they are made up of the columns that it draws.
"""

from typing import Any

import numpy as np

from fastresample._core._jit import borrowing
from fastresample._core._simd import LANES, keep_loops_plain, multiply_add, store
from fastresample._core._types import Floats2
from fastresample.fitters.paths.trees.whole._eights import (
    EIGHT,
    eight,
    eight_at,
    load_eight,
    one_if_set,
)
from fastresample.fitters.paths.trees.whole._impurity import Node
from fastresample.fitters.paths.trees.whole._in_lanes import scores_of
from fastresample.fitters.paths.trees.whole._records import (
    COUNT,
    PACK_CELLS,
    SUMS,
    WEIGHT,
    Room,
    Unsigned,
    signed,
)
from fastresample.fitters.paths.trees.whole._table import WORD, Table


@borrowing
def has_both_values(node: Node, table: Table, rows: Unsigned, place: Any, room: Room) -> Any:
    keep_loops_plain()
    word = place // np.uint64(WORD)
    if room.word_nodes[word] != node.number:
        first, mixed = table.bits[word, rows[np.uint64(node.start)]], np.uint64(0)
        for i in range(node.start, node.stop):
            mixed |= table.bits[word, rows[np.uint64(i)]] ^ first
        room.word_nodes[word], room.mixed[word], room.free_lanes[word] = node.number, mixed, 0
    return (room.mixed[word] >> place % np.uint64(WORD)) & np.uint64(1) != 0


@borrowing
def add_to_pack(place: Any, n_packs: int, room: Room) -> tuple[Any, int]:
    """Gives the column's lane among those of all packs, and their new number."""
    word = place // np.uint64(WORD)
    is_new = room.free_lanes[word] & (EIGHT - 1) == 0
    lane = np.uint64(n_packs * EIGHT if is_new else room.free_lanes[word])
    room.masks[lane] = np.uint64(1) << place % np.uint64(WORD)
    room.pack_words[lane // np.uint64(EIGHT)], room.free_lanes[word] = word, signed(lane) + 1
    return signed(lane), n_packs + is_new


@borrowing
def sum_pack(
    node: Node, table: Table, tallies: Floats2, rows: Unsigned, pack: int, room: Room
) -> tuple[Any, Any, Any]:
    """The count, the weight and the sum of the rows with the lower value. The count is 0 if any
    leaf is large enough."""
    keep_loops_plain()
    bits, masks, word = table.bits, room.masks, np.uint64(room.pack_words[np.uint64(pack)])
    count = left = on_left = eight(0.0)
    for i in range(node.start, node.stop):
        row = rows[np.uint64(i)]
        share, at = one_if_set(bits[word, row], masks, pack * EIGHT), signed(row) * LANES
        left = multiply_add(share, eight_at(tallies, at + WEIGHT), left)
        on_left = multiply_add(share, eight_at(tallies, at + SUMS), on_left)
    for i in range(node.start, node.stop if node.least_leaf > 1 else 0):
        row = rows[np.uint64(i)]
        own = eight_at(tallies, signed(row) * LANES + COUNT)
        count = multiply_add(one_if_set(bits[word, row], masks, pack * EIGHT), own, count)
    return count, left, on_left


@borrowing
def score_packs(
    node: Node, table: Table, tallies: Floats2, rows: Unsigned, n_packs: int, room: Room
) -> None:
    keep_loops_plain()
    kept = room.histograms
    for pack in range(n_packs):
        if node.ledger:
            at = node.ledger + pack * PACK_CELLS
            count, left = load_eight(kept, at), load_eight(kept, at + EIGHT)
            on_left = load_eight(kept, at + 2 * EIGHT)
        else:
            count, left, on_left = sum_pack(node, table, tallies, rows, pack, room)
        count = count if node.least_leaf > 1 else eight(1.0)
        store(room.pack_scores, pack * EIGHT, scores_of(node, count, left, on_left))
