"""Boost trees that grow best leaf first on histograms (Friedman, 2001; Ke et al., 2017).

No tree is stored. Validation and query rows descend with the training rows, and a leaf adds its
value to all their predictions as soon as it is closed.
"""

from typing import Any, NamedTuple

import numpy as np

from fastresample._core._jit import borrowing, kernel, uncounted
from fastresample._core._simd import LANES, keep_loops_plain
from fastresample._core._types import Bools, Ints, OutFloats2, OutFloats3, OutInts
from fastresample._sklearn import COLUMNS_ARE_SHUFFLED
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths.boosting.histograms._bins import Binned
from fastresample.fitters.paths.boosting.histograms._cuts import (
    LEAST_HESSIAN,
    Limits,
    find_cut,
    make_cut,
    value_of,
)
from fastresample.fitters.paths.boosting.histograms._draws import Stream, draw_columns
from fastresample.fitters.paths.boosting.histograms._lanes import lane
from fastresample.fitters.paths.boosting.histograms._lists import Lists
from fastresample.fitters.paths.boosting.histograms._losses import (
    ABSOLUTE,
    QUANTILE,
    ROUNDING,
    Targets,
    mean_loss,
    residual_quantile,
    write_slopes,
)
from fastresample.fitters.paths.boosting.histograms._reasons import (
    CLOSE_QUANTILE,
    CLOSE_STOP,
    OVERFLOW,
    TIED_CATEGORIES,
)
from fastresample.fitters.paths.boosting.histograms._sums import (
    COLUMN,
    DEPTH,
    GAIN,
    GRADIENT,
    HESSIAN,
    OTHER_START,
    OTHER_STOP,
    READ_AHEAD,
    START,
    STOP,
    VALUE,
    ZERO,
    Room,
    add_exactly,
    build,
    combine,
    judge_sums,
    place_of,
    root_total,
)


@grouped
class Rounds(NamedTuple):
    stages: Ints
    """The numbers of rounds after which the query rows' predictions are wanted, ascending."""
    patience: int
    """0 without early stopping."""
    tol: float
    watched_start: int
    watched_stop: int
    """The rows whose loss stops it."""
    recent: OutFloats2
    """Room for the last `patience` + 1 losses, each with the size of its terms."""


@uncounted
def _sift_in(heap: OutInts, floats: OutFloats2, at: int, leaf: int) -> None:
    """This and `_pop` move as `heapq` does, which orders leaves of equal gain."""
    while at and floats[leaf, GAIN] > floats[heap[(at - 1) >> 1], GAIN]:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at] = leaf


@uncounted
def _pop(heap: OutInts, floats: OutFloats2, n_remaining: int) -> Any:
    best, at = heap[0], ZERO
    while 2 * at + 1 < n_remaining:
        child = 2 * at + 1
        if child + 1 < n_remaining and floats[heap[child], GAIN] <= floats[heap[child + 1], GAIN]:
            child += 1
        heap[at] = heap[child]
        at = child
    _sift_in(heap, floats, at, heap[n_remaining])
    return best


@uncounted
def _partition(binned: Binned, room: Room, column: int, start: int, stop: int) -> int:
    """Each side keeps its order. Gives where the right one starts."""
    keep_loops_plain()
    bins, order, spare, goes_left = binned.by_column, room.order, room.spare, room.goes_left
    middle, n_right, one = np.uint64(start), np.uint64(0), np.uint64(1)
    for at in range(np.uint64(start), np.uint64(stop)):
        row = order[at]
        is_left = np.uint64(goes_left[bins[np.uint64(column), row]])
        order[middle] = spare[n_right] = row
        middle, n_right = middle + is_left, n_right + (one - is_left)
    _copy_back(room, middle, n_right)
    return stop - int(np.int64(n_right))


@uncounted
def _copy_back(room: Room, start: Any, n_rows: Any) -> None:
    order, spare = room.order, room.spare
    for at in range(n_rows):
        order[start + at] = spare[at]


@uncounted
def _close(targets: Targets, tree: int, room: Room, leaf: int, learning_rate: float) -> int:
    """Add the leaf's value to its rows. Gives a verdict."""
    keep_loops_plain()
    ints, order, raw = room.leaf_ints, room.order, targets.raw
    value, is_doubtful = room.leaf_floats[leaf, VALUE], False
    if targets.loss == ABSOLUTE or targets.loss == QUANTILE:
        value, is_doubtful = residual_quantile(targets, order, ints[leaf, START], ints[leaf, STOP])
    value *= learning_rate
    for field in range(START, OTHER_STOP, OTHER_START - START):
        for at in range(np.uint64(ints[leaf, field]), np.uint64(ints[leaf, field + 1])):
            raw[np.uint64(tree), order[at]] += value
    return CLOSE_QUANTILE * is_doubtful


@borrowing
def _begin(room: Room, n_train: int) -> None:
    """Leaf 0 gets all rows."""
    ints, order = room.leaf_ints, room.order
    for row in range(n_train):
        order[row] = row
    for row in range(n_train, order.size - READ_AHEAD):
        order[row + READ_AHEAD] = row
    for leaf in range(room.unused.size):  # From the end, so that few histograms are touched.
        room.unused[leaf] = room.unused.size - 1 - leaf
    ints[0, START], ints[0, STOP], ints[0, DEPTH] = 0, n_train, 0
    ints[0, OTHER_START], ints[0, OTHER_STOP] = n_train + READ_AHEAD, order.size
    room.leaf_floats[0, VALUE] = 0.0


@uncounted
def _divide(
    binned: Binned, limits: Limits, room: Room, parent: int, small: int, is_exact: bool
) -> Any:
    """The larger child keeps the parent's number. Gives the left, the right, and a verdict."""
    ints, floats, column = room.leaf_ints, room.leaf_floats, room.leaf_ints[parent, COLUMN]
    left_g, left_h, right_g, right_h, is_tied = make_cut(binned, limits, room, parent, is_exact)
    start, stop = ints[parent, START], ints[parent, STOP]
    other_start, other_stop = ints[parent, OTHER_START], ints[parent, OTHER_STOP]
    middle = _partition(binned, room, column, start, stop)
    other_middle = _partition(binned, room, column, other_start, other_stop)
    left, right = (small, parent) if middle - start < stop - middle else (parent, small)
    ints[left, DEPTH] = ints[right, DEPTH] = ints[parent, DEPTH] + 1
    ints[left, START], ints[left, STOP] = start, middle
    ints[right, START], ints[right, STOP] = middle, stop
    ints[left, OTHER_START], ints[left, OTHER_STOP] = other_start, other_middle
    ints[right, OTHER_START], ints[right, OTHER_STOP] = other_middle, other_stop
    floats[left, GRADIENT], floats[left, HESSIAN] = left_g, left_h
    floats[right, GRADIENT], floats[right, HESSIAN] = right_g, right_h
    floats[left, VALUE] = value_of(left_g, left_h, limits.l2)
    floats[right, VALUE] = value_of(right_g, right_h, limits.l2)
    return left, right, TIED_CATEGORIES * (is_tied and limits.doubts_tied_categories)


@borrowing
def _can_be_cut(room: Room, limits: Limits, leaf: int) -> Any:
    n_rows = room.leaf_ints[leaf, STOP] - room.leaf_ints[leaf, START]
    return n_rows >= 2 * limits.least_rows and room.leaf_ints[leaf, DEPTH] < limits.max_depth


@uncounted
def _grow(
    halt: Bools, binned: Binned, lists: Lists, limits: Limits, targets: Targets, tree: int,
    stream: Stream, room: Room,
) -> int:  # fmt: skip
    """Gives a verdict."""
    keep_loops_plain()
    heap, floats, unused = room.heap, room.leaf_floats, room.unused
    n_train, root = len(binned.words), ZERO
    is_finite, is_exact = judge_sums(room.slopes, tree)
    if not is_finite:
        return OVERFLOW
    _begin(room, n_train)
    build(binned, lists, room, tree, root, is_exact)
    total = root_total(binned, room.sums, place_of(binned, root), limits.max_bins + 1)
    floats[root, GRADIENT], floats[root, HESSIAN] = lane(total, GRADIENT), lane(total, HESSIAN)
    may_grow = floats[root, HESSIAN] >= LEAST_HESSIAN
    left, right, n_leaves, n_open, n_unused, verdict = root, root, 1, root, unused.size - 1, 0
    while not halt[0]:
        for side in range(1 + (left != right)):
            leaf = right if side else left
            floats[leaf, GAIN] = 0.0
            if may_grow and _can_be_cut(room, limits, leaf):
                if stream.size:
                    draw_columns(stream, limits.n_tried, COLUMNS_ARE_SHUFFLED, room.is_tried)
                find_cut(binned, limits, room, leaf, is_exact, ZERO)
            if floats[leaf, GAIN] > 0:
                _sift_in(heap, floats, n_open, leaf)
                n_open += 1
            else:
                verdict = _close(targets, tree, room, leaf, limits.learning_rate) or verdict
                unused[n_unused] = leaf
                n_unused += 1
        if not (n_open and may_grow):
            break
        n_leaves, n_open, n_unused = n_leaves + 1, n_open - 1, n_unused - 1
        large, small = _pop(heap, floats, n_open), unused[n_unused]
        left, right, doubt = _divide(binned, limits, room, large, small, is_exact)
        may_grow, verdict = n_leaves < limits.max_leaves, doubt or verdict
        if not (may_grow and _can_be_cut(room, limits, large)):
            continue
        place = place_of(binned, large)
        if is_exact and not _can_be_cut(room, limits, small):
            add_exactly(binned, lists, room, tree, place, small, -1.0)
        else:
            build(binned, lists, room, tree, small, is_exact)
            combine(room.sums, place, place_of(binned, small), binned.starts[-1] * LANES, -1.0)
    for at in range(n_open):
        verdict = _close(targets, tree, room, heap[at], limits.learning_rate) or verdict
    return verdict


@uncounted
def _judge_progress(targets: Targets, rounds: Rounds, n_done: int) -> tuple[bool, bool]:
    """Whether no recent loss beats the one before them by `tol`, and whether that is in doubt."""
    keep_loops_plain()
    recent, n_kept = rounds.recent, rounds.patience + 1
    loss, size = mean_loss(targets, rounds.watched_start, rounds.watched_stop)
    recent[n_done % n_kept, 0], recent[n_done % n_kept, 1] = loss, size
    if n_done < rounds.patience:
        return False, False
    reference, is_doubtful = recent[(n_done + 1) % n_kept, 0], False
    for later in range(n_done + 1 - rounds.patience, n_done + 1):
        at = later % n_kept
        lead, error = reference - recent[at, 0] - rounds.tol, ROUNDING * recent[at, 1]
        if lead > error:
            return False, False
        is_doubtful |= not lead < -error
    return True, is_doubtful


@kernel
def boost(
    halt: Bools,
    binned: Binned,
    lists: Lists,
    limits: Limits,
    targets: Targets,
    rounds: Rounds,
    stream: Stream,
    room: Room,
    staged: OutFloats3,
    verdict: OutInts,
) -> None:
    """`staged` gets the raw predictions of the last rows, as stages × rows × trees of a round."""
    keep_loops_plain()
    raw, n_done, has_stopped = targets.raw, ZERO, False
    if targets.loss == ABSOLUTE or targets.loss == QUANTILE:  # They start at that of y itself.
        _begin(room, len(binned.words))
        verdict[0] = _close(targets, n_done, room, n_done, 1.0)
    for stage in range(len(staged)):
        while n_done < rounds.stages[stage] and not has_stopped:
            if rounds.patience:
                has_stopped, is_doubtful = _judge_progress(targets, rounds, n_done)
                verdict[0] = verdict[0] or CLOSE_STOP * is_doubtful
                if has_stopped:
                    break
            write_slopes(targets, room.slopes)
            for tree in range(len(raw)):
                if not verdict[0]:
                    verdict[0] = _grow(halt, binned, lists, limits, targets, tree, stream, room)
                if verdict[0] or halt[0]:
                    return
            n_done += 1
        for row in range(staged.shape[1]):
            for tree in range(len(raw)):
                staged[stage, row, tree] = raw[tree, raw.shape[1] - staged.shape[1] + row]
