"""Rows of a kernel matrix, in float32 as libsvm keeps them, and in the order that a solver wants.

All lie in one flat array: first the *slots* for whole rows, then two spare rows, then the rows
that were gathered for the variables which are still active. Only finite numbers are ever put
there, so a line may be read past the end of a row.
"""

from typing import NamedTuple

import numpy as np

from fastresample._core._jit import uncounted
from fastresample._core._simd import LINE, keep_loops_plain, prefetch
from fastresample._core._types import Floats2, OutFloats, OutFloats2, OutInts, OutInts2
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths.kernel._lanes import OutSingles, load_singles, store_singles
from fastresample.fitters.paths.kernel._points import fill_row

# The rows of `Cache.book`: by kernel row, by slot, and by a solver's position.
SLOT, IS_USED, OWNER, LAST_USE, ROW, GATHERED_AT, VARIABLE = range(7)
N_BOOKS = 7
# The items of `Cache.facts`.
N_PADDED, WIDTH, FORM, N_SLOTS, SPARE, SPARE_SIZE, CLOCK, NEXT_GATHERED = range(8)
FIRST_START, FIRST_SIZE, SECOND_START, SECOND_SIZE = range(8, 12)
"""A problem's variables stand for two runs of rows: two classes, or all rows twice."""
N_FACTS = 12


@grouped
class Cache(NamedTuple):
    rows: OutSingles
    book: OutInts2
    facts: OutInts
    known: Floats2
    points: OutFloats
    forms: OutFloats2
    tile: OutFloats


@uncounted
def turn_to(cache: Cache, form: int, is_filled: bool) -> None:
    """Begin with another kernel function, whose matrix may have been filled."""
    keep_loops_plain()
    book, facts = cache.book, cache.facts
    facts[FORM] = form
    for row in range(facts[N_PADDED]):
        book[SLOT, row] = row if is_filled else -1
        book[IS_USED, row], book[OWNER, row], book[LAST_USE, row] = 0, -1, 0


@uncounted
def forget_gathered(cache: Cache, n_active: int) -> None:
    keep_loops_plain()
    book, facts = cache.book, cache.facts
    facts[NEXT_GATHERED] = facts[SPARE] + 2 * facts[SPARE_SIZE]
    for position in range(n_active):
        book[GATHERED_AT, position] = -1


@uncounted
def find_row(cache: Cache, position: int, n_active: int, spare: int) -> int:
    """Where the kernel's values lie between one position's row and those of the first `n_active`
    positions; if that is 0, those of all variables in their first order. They stay there until
    this `spare` row, 0 or 1, is named again."""
    keep_loops_plain()
    rows, book, facts, known, points, forms, tile = cache
    if n_active and book[GATHERED_AT, position] >= 0:
        return int(book[GATHERED_AT, position])
    row, n_padded, n_slots = book[ROW, position], facts[N_PADDED], facts[N_SLOTS]
    slot, is_there = book[SLOT, row], book[SLOT, row] >= 0
    if not is_there:
        slot = row if n_slots == n_padded else 0
        for other in range(n_slots if n_slots < n_padded else 0):
            slot = other if book[LAST_USE, other] < book[LAST_USE, slot] else slot
        if book[OWNER, slot] >= 0:
            book[SLOT, book[OWNER, slot]] = -1
        book[SLOT, row], book[OWNER, slot] = slot, row
    facts[CLOCK] += 1
    book[LAST_USE, slot], book[IS_USED, row] = facts[CLOCK], 1
    whole = int((facts[FORM] * n_slots + slot) * n_padded)
    if not is_there:
        fill_row(known, points, n_padded, facts[WIDTH], forms, facts[FORM], row, tile, rows, whole)

    at = int(facts[SPARE] + spare * facts[SPARE_SIZE])
    if n_active:
        room = (n_active + LINE - 1) // LINE * LINE
        if facts[NEXT_GATHERED] + room <= rows.size:
            at = book[GATHERED_AT, position] = facts[NEXT_GATHERED]
            facts[NEXT_GATHERED] += room
        for line in range(0, n_padded if n_padded < 16 * room else 0, LINE // 2):
            prefetch(rows, whole + line)
        for other in range(0, room, 4):
            own, to = np.uint64(other), np.uint64(at + other)
            for lane in range(np.uint64(4)):
                rows[to + lane] = rows[np.uint64(whole + book[ROW, own + lane])]
        return at
    first, size, second = facts[FIRST_START], facts[FIRST_SIZE], facts[SECOND_START]
    if first + size == second:
        return int(whole + first)
    for j in range(0, size, LINE):
        store_singles(rows, at + j, load_singles(rows, whole + first + j))
    for j in range(0, facts[SECOND_SIZE], LINE):
        store_singles(rows, at + size + j, load_singles(rows, whole + second + j))
    return at
