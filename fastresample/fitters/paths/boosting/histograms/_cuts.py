"""Find a leaf's best cut in its histogram, by scikit-learn's arithmetic to the last bit.

A column is scanned in up to two *ways*: for numbers, with the gaps on the right and on the left;
for categories in the order of their scores (Fisher, 1958), from each end to the middle.
"""

from typing import Any, NamedTuple

import numpy as np

from fastresample._core._jit import borrowing, uncounted
from fastresample._core._simd import (
    LANES,
    keep_loops_plain,
    load,
    maximum,
    multiply_add,
    splat,
    store,
)
from fastresample._core._types import OutFloats, OutInts
from fastresample._sklearn import GAPS_SCAN_BACKWARDS
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths.boosting.histograms._bins import Binned
from fastresample.fitters.paths.boosting.histograms._lanes import (
    lane,
    minimum,
    transposed,
    where_at_least,
)
from fastresample.fitters.paths.boosting.histograms._sums import (
    BLANK,
    COLUMN,
    COUNT,
    GAIN,
    GRADIENT,
    HESSIAN,
    ONE,
    SORTED,
    START,
    STOP,
    VALUE,
    WAY,
    ZERO,
    Room,
    place_of,
)

LEAST_HESSIAN = 1e-3
_TINY = 1e-15
_SUPPORT = 10.0
"""The rows that a category needs to be cut off, and the hessian that damps its score."""
_MARGIN = 1e-6
"""Of exact sums none is below 2⁻²⁸ of the total, so no difference magnifies rounding this far."""
_LANE_NUMBERS = np.arange(float(LANES))
_HESSIAN_LANE = 1.0 * (_LANE_NUMBERS == HESSIAN)


@grouped
class Limits(NamedTuple):
    max_leaves: int
    max_depth: int
    least_rows: int
    max_bins: int
    n_tried: int
    l2: float
    learning_rate: float
    doubts_tied_categories: bool


@borrowing
def value_of(gradient: float, hessian: float, l2: float) -> float:
    return -gradient / (hessian + l2 + _TINY)


@borrowing
def _score(sums: OutFloats, at: int) -> Any:
    return sums[at + GRADIENT] / (sums[at + HESSIAN] + _SUPPORT)


@uncounted
def _sort_categories(
    sums: OutFloats, first: int, n_slots: int, rows_per_hessian: float, scores: OutFloats,
    categories: OutInts,
) -> int:  # fmt: skip
    """Those with enough rows, to `SORTED`. Gives their number."""
    keep_loops_plain()
    n_used = 0
    for slot in range(n_slots):
        if sums[first + slot * LANES + HESSIAN] * rows_per_hessian >= _SUPPORT:
            own, at = _score(sums, first + slot * LANES), n_used
            while at and scores[at - 1] >= own:  # Ties end in reverse, as glibc leaves them.
                scores[at], categories[at] = scores[at - 1], categories[at - 1]
                at -= 1
            scores[at], categories[at] = own, slot
            n_used += 1
    for at in range(n_used):
        store(sums, SORTED + at * LANES, load(sums, first + categories[at] * LANES))
    return n_used


@borrowing
def _route(is_categorical: bool, first: int, n_bins: int, has_gaps: bool, way: int) -> Any:
    """The slot that a scan begins with, the next one, its step and its number of cuts."""
    if is_categorical and way:
        return BLANK, SORTED + (n_bins - 1) * LANES, -LANES, (n_bins - 1) // 2
    if is_categorical:
        return BLANK, SORTED, LANES, (n_bins + 1) // 2 if n_bins > 1 else 0
    if way == 0:
        return BLANK, first, LANES, n_bins - 1 + has_gaps
    if GAPS_SCAN_BACKWARDS:
        return BLANK, first + (n_bins - 1) * LANES, -LANES, n_bins - 1
    return first + n_bins * LANES, first, LANES, n_bins - 1


@borrowing
def _scan(
    sums: OutFloats, route: Any, sums_right: bool, whole: Any, limits: Limits, gains: OutFloats
) -> Any:
    """The best gain in each lane, or 0. `gains` gets them all."""
    begun, at, step, n_cuts = route
    gradient, hessian, n_rows, loss = whole
    l2, least_rows = splat(limits.l2), splat(float(limits.least_rows))
    d, best, done = load(sums, begun), splat(0.0), 0
    last, numbers = splat(n_cuts - 1.0), load(_LANE_NUMBERS, 0)
    while done < n_cuts and lane(d, COUNT) <= n_rows - limits.least_rows:
        a = d + load(sums, at)
        b = a + load(sums, at + step)
        c = b + load(sums, at + 2 * step)
        d = c + load(sums, at + 3 * step)
        g, h, n = transposed(a, b, c, d)
        other_g, other_h = splat(gradient) - g, splat(hessian) - h
        own = g * (g / (h + l2 + splat(_TINY)))
        other = other_g * (other_g / (other_h + l2 + splat(_TINY)))
        gain = splat(loss) + other + own if sums_right else splat(loss) + own + other
        gain = where_at_least(minimum(n, splat(n_rows) - n), least_rows, gain)
        gain = where_at_least(minimum(h, other_h), splat(LEAST_HESSIAN), gain)
        gain = where_at_least(last, numbers, gain)
        store(gains, done, gain)
        best, numbers = maximum(best, gain), numbers + splat(float(LANES))
        at, done = at + LANES * step, done + LANES
    return best


@borrowing
def _highest(lanes: Any) -> Any:
    a, b, c, d = lane(lanes, 0), lane(lanes, 1), lane(lanes, 2), lane(lanes, 3)
    a, c = a if a > b else b, c if c > d else d
    return a if a > c else c


@borrowing
def _four_slots(sums: OutFloats, at: int, step: int) -> Any:
    first, second = load(sums, at) + load(sums, at + step), load(sums, at + 2 * step)
    return first + (second + load(sums, at + 3 * step))


@borrowing
def _may_beat(sums: OutFloats, route: Any, whole: Any, limits: Limits, best: float) -> Any:
    """A quicker scan for exact sums, without divisions. It errs only towards yes.

    With h and H damped, a gain is loss + G²/H + (g - hG/H)² H / (h (H - h)).
    """
    begun, at, step, n_cuts = route
    gradient, hessian, n_rows, loss = whole
    damping, least_rows = limits.l2 + _TINY, limits.least_rows
    damped = hessian + 2 * damping
    ratio = gradient / damped
    needed = best - loss - gradient * ratio - _MARGIN * (best + abs(loss) + gradient * ratio)
    bar, least_product = splat(needed / damped), splat(least_rows * (n_rows - least_rows))
    total, found = load(sums, begun) + load(_HESSIAN_LANE, 0) * splat(damping), splat(0.0)
    while n_cuts > 2 * LANES:  # Past the bins that leave too few rows on this side.
        ahead = total + (_four_slots(sums, at, step) + _four_slots(sums, at + LANES * step, step))
        if lane(ahead, COUNT) >= least_rows:
            break
        total, at, n_cuts = ahead, at + 2 * LANES * step, n_cuts - 2 * LANES
    while n_cuts > 0 and lane(total, COUNT) <= n_rows - least_rows:
        first, third = load(sums, at), load(sums, at + 2 * step)
        two = first + load(sums, at + step)
        a, b, c = total + first, total + two, total + (two + third)
        total = total + (two + (third + load(sums, at + 3 * step)))
        g, h, n = transposed(a, b, c, total)
        gap = multiply_add(h, splat(-ratio), g)
        excess = multiply_add(gap, gap, bar * h * (h - splat(damped)))
        found = maximum(found, where_at_least(n * (splat(n_rows) - n), least_product, excess))
        at, n_cuts = at + LANES * step, n_cuts - LANES
    return needed <= 0 or _highest(found) > 0


@uncounted
def find_cut(
    binned: Binned, limits: Limits, room: Room, leaf: int, is_exact: bool, is_known: int
) -> Any:
    """Note the leaf's best column, way and gain; of equal ones, the first.

    If they are known, scan only that way again, for its `gains`. Gives the last route.
    """
    keep_loops_plain()
    sums, starts, ints, floats = room.sums, binned.starts, room.leaf_ints, room.leaf_floats
    gradient, hessian = floats[leaf, GRADIENT], floats[leaf, HESSIAN]
    n_rows, place = float(ints[leaf, STOP] - ints[leaf, START]), place_of(binned, leaf)
    whole, best = (gradient, hessian, n_rows, gradient * floats[leaf, VALUE]), 0.0
    route = ZERO, ZERO, ZERO, ZERO
    known = ints[leaf, COLUMN]
    for column in range(known if is_known else 0, known + 1 if is_known else starts.size - 1):
        if not (is_known or room.is_tried[column]):
            continue
        first, n_bins = place + starts[column] * LANES, starts[column + 1] - starts[column] - 1
        is_categorical, has_gaps = column < binned.n_categorical, binned.has_gaps[column]
        # With exact sums and no gap in this leaf, the second way would repeat the first.
        n_ways = 1 + (has_gaps and (sums[first + n_bins * LANES + COUNT] > 0 or not is_exact))
        if is_categorical:
            n_ways, n_slots, unit = 2, n_bins + has_gaps, n_rows / hessian
            n_bins = _sort_categories(sums, first, n_slots, unit, room.gains, room.categories)
        for way in range(n_ways):
            if is_known and way != ints[leaf, WAY]:
                continue
            route = _route(is_categorical, first, n_bins, has_gaps, way)
            sums_right = route[2] < 0 and not is_categorical
            if is_exact and best > 0 and not _may_beat(sums, route, whole, limits, best):
                continue
            gain = _highest(_scan(sums, route, sums_right, whole, limits, room.gains))
            if gain > best:
                best, ints[leaf, COLUMN], ints[leaf, WAY] = gain, column, way
    floats[leaf, GAIN] = best
    return route


@uncounted
def make_cut(binned: Binned, limits: Limits, room: Room, leaf: int, is_exact: bool) -> Any:
    """Fill `goes_left` by bin. Gives the gradient and hessian of the left side, those of the
    right, and whether the cut parts tied categories."""
    keep_loops_plain()
    sums, goes_left, ints, floats = room.sums, room.goes_left, room.leaf_ints, room.leaf_floats
    begun, at, step, _ = find_cut(binned, limits, room, leaf, is_exact, ONE)
    n_passed, total = 1, load(sums, begun) + load(sums, at)
    while room.gains[n_passed - 1] != floats[leaf, GAIN]:
        total = total + load(sums, at + n_passed * step)
        n_passed += 1
    g, h, n_left = lane(total, GRADIENT), lane(total, HESSIAN), lane(total, COUNT)
    n_right, column = ints[leaf, STOP] - ints[leaf, START] - n_left, ints[leaf, COLUMN]
    n_bins = binned.starts[column + 1] - binned.starts[column] - 1
    is_categorical, is_tied = column < binned.n_categorical, False
    n_first = 0 if is_categorical else n_passed if step > 0 else n_bins - n_passed
    for slot in range(n_bins + 1):
        goes_left[slot] = slot < n_first
    if is_categorical:
        for passed in range(n_passed):
            goes_left[room.categories[(at + passed * step - SORTED) // LANES]] = True
        is_tied = _score(sums, at + n_passed * step) == _score(sums, at + (n_passed - 1) * step)
    else:
        goes_left[n_bins] = ints[leaf, WAY] == 1
    if not binned.has_gaps[column]:
        goes_left[n_bins] = n_left > n_right
    if step < 0 and not is_categorical:  # Those were the sums of the right side.
        g, h = floats[leaf, GRADIENT] - g, floats[leaf, HESSIAN] - h
    return g, h, floats[leaf, GRADIENT] - g, floats[leaf, HESSIAN] - h, is_tied
