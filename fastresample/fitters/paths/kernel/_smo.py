"""Sequential minimal optimisation, with the choices that libsvm makes.

Fan, Chen and Lin (2005), "Working set selection using second order information for training
support vector machines", JMLR 6. The solver stops short of the optimum, at a place that depends on
every pair that it chose. So ties, shrinking and the order of each sum all follow libsvm's.

A variable's *coefficient* has the sign of its class, and the coefficients sum to zero. Its
*residual* is its target less the kernel's sum over all coefficients. Each step raises the
coefficient with the largest residual, and lowers another by as much.
"""

import numpy as np

from fastresample._core._jit import borrowing, uncounted
from fastresample._core._simd import (
    LINE,
    keep_loops_plain,
    load_line,
    maximum,
    multiply_add,
    prefetch,
    splat,
    splat_line,
    store,
)
from fastresample._core._types import Bools, OutFloats2
from fastresample.fitters.paths.kernel._lanes import (
    OutSingles,
    folded_maximum,
    is_any_less,
    largest,
    last_equal,
    load_singles,
    where_less,
)
from fastresample.fitters.paths.kernel._rows import (
    ROW,
    VARIABLE,
    Cache,
    find_row,
    forget_gathered,
)

# The rows of a solver's state. The first are by position, and move when variables are set aside.
COEFFICIENT, LIMIT, DIAGONAL, TARGET, _RESIDUAL = range(5)
"""A coefficient lies between zero and its limit."""
_BAR_TO_RISE, _BAR_TO_FALL = range(5, 7)
"""A bar is zero, or infinite if the coefficient cannot move that way."""
_OF_BOUNDED, _RESTORED = range(7, 9)
"""By variable: what the coefficients at their limits add to its residual; and scratch."""
N_STATES = 9

SOLVED, OUT_OF_STEPS, BROKEN = range(3)
_FLATTEST = 1e-12
"""It stands for a curvature that is not positive."""
_STEPS_BETWEEN_SHRINKING = 1000
_NEARLY = 1 - 1e-14
_AHEAD = 8 * LINE


@uncounted
def solve(
    halt: Bools,
    cache: Cache,
    state: OutFloats2,
    size: int,
    tol: float,
    max_iter: int,
    shrinks: bool,
) -> tuple[int, float, bool]:
    """From the limits, diagonals, targets and rows of `size` variables, find their coefficients.

    Gives how it ended, the intercept, and whether any coefficient ever reached its limit.
    """
    keep_loops_plain()
    rows, book = cache.rows, cache.book
    for at in range(size + LINE):
        state[COEFFICIENT, at] = state[_OF_BOUNDED, at] = 0.0
        state[_RESIDUAL, at], book[VARIABLE, at] = state[TARGET, at], at
    period = size if size < _STEPS_BETWEEN_SHRINKING else _STEPS_BETWEEN_SHRINKING
    n_active, n_steps, countdown, ending = size, 0, period + 1, SOLVED
    has_moved = was_near = was_bounded = is_last_look = False
    is_stale, i, top = True, 0, 0.0
    while True:
        if not is_last_look:
            if n_steps == max_iter or halt[0]:
                ending = OUT_OF_STEPS
                break
            countdown -= 1
            if countdown == 0:
                countdown = period
                if shrinks:
                    bottom, before = _lowest_falling(state, n_active), n_active
                    if not was_near and top - bottom <= 10 * tol:
                        _restore(cache, state, n_active, size)
                        was_near, n_active, before = True, size, -1
                    n_active = _set_aside(cache, state, n_active, top, bottom)
                    is_stale, has_moved = n_active != before, has_moved or n_active < size
        if is_stale:
            for at in range(n_active + LINE):
                _set_bars(state, at, n_active)
            forget_gathered(cache, n_active)
            i, top = _step(rows, state, n_active, 0, 0.0, 0, 0.0)
            is_stale = False
        n_gathered, j, row_i = n_active if has_moved else 0, -1, 0
        if top > -np.inf:
            if i < 0:
                return BROKEN, 0.0, True
            row_i = find_row(cache, i, n_gathered, 0)
            j = _partner(rows, state, n_active, row_i, state[DIAGONAL, i], top, tol)
        if j < 0:
            if n_active == size:
                break
            _restore(cache, state, n_active, size)
            n_active, countdown, is_stale, is_last_look = size, 1, True, True
            continue
        n_steps, is_last_look = n_steps + 1, False
        old_i, old_j = state[COEFFICIENT, i], state[COEFFICIENT, j]
        _move_pair(state, n_active, i, j, float(rows[row_i + j]))
        moved_i, moved_j = state[COEFFICIENT, i] - old_i, state[COEFFICIENT, j] - old_j
        pair, row_j = ((i, old_i), (j, old_j)), find_row(cache, j, n_gathered, 1)
        i, top = _step(rows, state, n_active, row_i, moved_i, row_j, moved_j)
        for side in range(2):
            at, old = pair[side]
            limit = state[LIMIT, at]
            is_bounded = abs(state[COEFFICIENT, at]) >= abs(limit)
            if is_bounded != (abs(old) >= abs(limit)):
                was_bounded = True
                if shrinks:
                    _subtract_row(
                        cache, state, _OF_BOUNDED, size, at, limit if is_bounded else -limit
                    )
    return ending, _intercept(state, n_active), was_bounded


@borrowing
def _range_of(state: OutFloats2, at: int) -> tuple[float, float]:
    limit = state[LIMIT, at]
    return (0.0, limit) if limit > 0 else (limit, 0.0)


@borrowing
def _set_bars(state: OutFloats2, at: int, n_active: int) -> None:
    (low, high), is_active = _range_of(state, at), at < n_active
    state[_BAR_TO_RISE, at] = 0.0 if is_active & (state[COEFFICIENT, at] < high) else np.inf
    state[_BAR_TO_FALL, at] = 0.0 if is_active & (state[COEFFICIENT, at] > low) else np.inf


@borrowing
def _move_pair(state: OutFloats2, n_active: int, i: int, j: int, between: float) -> None:
    curvature = state[DIAGONAL, i] + state[DIAGONAL, j] - 2 * between
    move = (state[_RESIDUAL, i] - state[_RESIDUAL, j]) / (curvature if curvature > 0 else _FLATTEST)
    total = state[COEFFICIENT, i] + state[COEFFICIENT, j]
    risen, fallen = state[COEFFICIENT, i] + move, state[COEFFICIENT, j] - move
    high, low = _range_of(state, i)[1], _range_of(state, j)[0]
    if total > high + low:
        if risen > high:
            risen, fallen = high, total - high
    elif fallen < low:
        risen, fallen = total - low, low
    state[COEFFICIENT, i], state[COEFFICIENT, j] = risen, fallen
    _set_bars(state, i, n_active)
    _set_bars(state, j, n_active)


@uncounted
def _step(
    rows: OutSingles,
    state: OutFloats2,
    n_active: int,
    row_i: int,
    moved_i: float,
    row_j: int,
    moved_j: float,
) -> tuple[int, float]:
    """Update the residuals. Gives the last of the largest that can rise, and its value."""
    keep_loops_plain()
    residuals, bars = _RESIDUAL * state.shape[1], _BAR_TO_RISE * state.shape[1]
    best, where, here = splat(-np.inf), splat(0.0), splat(0.0)
    for at in range(0, n_active, LINE):
        prefetch(rows, row_j + at + _AHEAD)
        prefetch(rows, row_j + at + _AHEAD + LINE // 2)
        of_i = load_singles(rows, row_i + at) * splat_line(moved_i)
        own = load_line(state, residuals + at) - (
            of_i + load_singles(rows, row_j + at) * splat_line(moved_j)
        )
        store(state, residuals + at, own)
        tops = folded_maximum(own - load_line(state, bars + at))
        where, best = where_less(tops, best, where, here), maximum(best, tops)
        here = here + splat(float(LINE))
    top = largest(best)
    at = int(largest(where_less(best, splat(top), splat(0.0), where)))
    own = load_line(state, residuals + at) - load_line(state, bars + at)
    return at + last_equal(own, splat_line(top)), top


@uncounted
def _partner(
    rows: OutSingles,
    state: OutFloats2,
    n_active: int,
    row: int,
    diagonal: float,
    top: float,
    tol: float,
) -> int:
    """The last of those whose fall gains most; or -1 if none lies `tol` below `top`."""
    keep_loops_plain()
    stride, zero = state.shape[1], splat_line(0.0)
    best, found = 0.0, -1
    for at in range((n_active - 1) // LINE * LINE, -1, -LINE):
        prefetch(rows, row + at - _AHEAD)
        prefetch(rows, row + at - _AHEAD - LINE // 2)
        own = load_line(state, _RESIDUAL * stride + at) + load_line(
            state, _BAR_TO_FALL * stride + at
        )
        gap = maximum(splat_line(top) - own, zero)
        diagonals = splat_line(diagonal) + load_line(state, DIAGONAL * stride + at)
        curvature = multiply_add(splat_line(-2.0), load_singles(rows, row + at), diagonals)
        # Few lines come near the best so far, and only those need the division.
        excess = multiply_add(splat_line(-_NEARLY * best), curvature, gap * gap)
        if is_any_less(splat(0.0), folded_maximum(excess)):
            gain = gap * gap / where_less(zero, curvature, curvature, splat_line(_FLATTEST))
            most = largest(gain)
            if most > best:
                best, found = most, at + last_equal(gain, splat_line(most))
    if found < 0 or top - state[_RESIDUAL, found] >= tol:
        return found
    return found if top - _lowest_falling(state, n_active) >= tol else -1


@uncounted
def _subtract_row(
    cache: Cache, state: OutFloats2, part: int, size: int, position: int, factor: float
) -> None:
    keep_loops_plain()
    rows, row, start = cache.rows, find_row(cache, position, 0, 0), part * state.shape[1]
    for at in range(0, size, LINE):
        own = load_line(state, start + at) - splat_line(factor) * load_singles(rows, row + at)
        store(state, start + at, own)


@borrowing
def _lowest_falling(state: OutFloats2, n_active: int) -> float:
    stride, highest = state.shape[1], splat(-np.inf)
    for at in range(0, n_active, LINE):
        own = load_line(state, _RESIDUAL * stride + at) + load_line(
            state, _BAR_TO_FALL * stride + at
        )
        highest = maximum(highest, folded_maximum(splat_line(0.0) - own))
    return -largest(highest)


@borrowing
def _is_settled(state: OutFloats2, at: int, top: float, bottom: float) -> bool:
    low, high = _range_of(state, at)
    own, residual = state[COEFFICIENT, at], state[_RESIDUAL, at]
    return bool(((own >= high) & (residual > top)) | ((own <= low) & (residual < bottom)))


@uncounted
def _set_aside(cache: Cache, state: OutFloats2, n_active: int, top: float, bottom: float) -> int:
    """Those that press hard against a bound change places with the last that do not."""
    keep_loops_plain()
    book, at = cache.book, 0
    while at < n_active:
        if _is_settled(state, at, top, bottom):
            n_active -= 1
            if not _is_settled(state, n_active, top, bottom):
                for part in range(_RESIDUAL + 1):
                    state[part, at], state[part, n_active] = state[part, n_active], state[part, at]
                for part in (ROW, VARIABLE):
                    book[part, at], book[part, n_active] = book[part, n_active], book[part, at]
        else:
            at += 1
    return n_active


@uncounted
def _restore(cache: Cache, state: OutFloats2, n_active: int, size: int) -> None:
    """The residuals of the variables that were set aside."""
    keep_loops_plain()
    book = cache.book
    for at in range(size if n_active < size else 0):
        variable = book[VARIABLE, at]
        state[_RESTORED, variable] = state[_OF_BOUNDED, variable] + state[TARGET, at]
    for at in range(n_active if n_active < size else 0):
        low, high = _range_of(state, at)
        if low < state[COEFFICIENT, at] < high:
            _subtract_row(cache, state, _RESTORED, size, at, state[COEFFICIENT, at])
    for at in range(n_active, size):
        state[_RESIDUAL, at] = state[_RESTORED, book[VARIABLE, at]]


@uncounted
def _intercept(state: OutFloats2, n_active: int) -> float:
    """The mean residual of the free variables; without any, the middle of what the others allow."""
    keep_loops_plain()
    total, n_free, least, most = 0.0, 0, -np.inf, np.inf
    for at in range(n_active):
        low, high = _range_of(state, at)
        own, residual = state[COEFFICIENT, at], state[_RESIDUAL, at]
        if low < own < high:
            total, n_free = total + residual, n_free + 1
        elif own >= high:
            most = residual if residual < most else most
        else:
            least = residual if residual > least else least
    return total / n_free if n_free else (least + most) / 2
