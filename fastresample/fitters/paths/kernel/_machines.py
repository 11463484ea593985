"""Fit and apply the machines of a block: for each split, candidate and pair of classes."""

import numpy as np

from fastresample._core._jit import kernel, uncounted
from fastresample._core._simd import LINE, keep_loops_plain, load_line, splat_line, store
from fastresample._core._types import (
    Bools,
    OutFloats,
    OutFloats2,
    OutInts,
)
from fastresample.fitters.paths.kernel._decisions import decide
from fastresample.fitters.paths.kernel._points import (
    COEF0,
    DEGREE,
    GAMMA,
    KIND,
    POLYNOMIAL,
    RBF,
    VALUES,
    ZERO,
    evaluate,
    fill_matrices,
    lay_out,
    look_up_norms,
)
from fastresample.fitters.paths.kernel._records import BY_SCALE, Fits, Problems, Room, Settings
from fastresample.fitters.paths.kernel._rows import (
    FIRST_SIZE,
    FIRST_START,
    IS_USED,
    N_PADDED,
    N_SLOTS,
    ROW,
    SECOND_SIZE,
    SECOND_START,
    SPARE,
    VARIABLE,
    Cache,
    turn_to,
)
from fastresample.fitters.paths.kernel._smo import (
    BROKEN,
    COEFFICIENT,
    DIAGONAL,
    LIMIT,
    SOLVED,
    TARGET,
    solve,
)

_LARGEST_VALUE = 1e30
"""Of a kernel, which must fit in float32."""
_RUINOUS_CANCELLATION = 1e13
_SHARE_THAT_REPAYS_ALL = 0.25
"""A whole matrix is symmetric, and its products reuse what they load."""


@kernel
def fit_machines(
    halt: Bools, problems: Problems, settings: Settings, cache: Cache, room: Room, fits: Fits
) -> None:
    keep_loops_plain()
    X, forms, facts, points = problems.X, cache.forms, cache.facts, cache.points
    width, n_candidates = X.shape[1], settings.forms.size
    for split in range(problems.train_offsets.size - 1):
        if halt[0]:
            return
        n_rows = _sort_by_class(problems, split, room.starts, room.order)
        n_padded = (n_rows + LINE - 1) // LINE * LINE
        total = lay_out(
            X, room.order, ZERO, n_rows, problems.scaling, 2 * width * split,
            settings.is_single, points,
        )  # fmt: skip
        if problems.known.size:
            total = look_up_norms(problems.known, problems.row_sums, n_rows, points)
        if not _set_gammas(cache, n_rows, width, total, settings, fits.cancellations, split):
            for candidate in range(n_candidates):
                fits.endings[candidate, split] = BROKEN
            continue
        n_slots = facts[SPARE] // (len(forms) * n_padded)
        facts[N_PADDED], facts[N_SLOTS] = n_padded, n_slots if n_slots < n_padded else n_padded
        is_filled = n_slots >= n_padded and room.share_used[0] > _SHARE_THAT_REPAYS_ALL
        if is_filled:
            fill_matrices(problems.known, points, n_padded, width, forms, cache.tile, cache.rows)
        n_used, was_bounded = 0, True
        for candidate in range(n_candidates):
            form, is_last = settings.forms[candidate], candidate + 1 == n_candidates
            if candidate == 0 or form != settings.forms[candidate - 1]:
                turn_to(cache, form, is_filled)
                _write_diagonal(cache, form, width, room.diagonal)
            elif not was_bounded and settings.margins[candidate] == settings.margins[candidate - 1]:
                # A higher limit changes no step of a fit that never met the lower one.
                _repeat(room, candidate, n_rows)
                fits.endings[candidate, split] = fits.endings[candidate - 1, split]
                continue
            fits.endings[candidate, split], was_bounded = _fit_pairs(
                halt, problems, settings, cache, room, split, candidate
            )
            if is_last or not was_bounded or form != settings.forms[candidate + 1]:
                for row in range(n_rows):
                    n_used += cache.book[IS_USED, row]
        room.share_used[0] = n_used / n_rows
        decide(halt, problems, settings, cache, room, split, fits)


@uncounted
def _sort_by_class(problems: Problems, split: int, starts: OutInts, order: OutInts) -> int:
    keep_loops_plain()
    train, codes, weights = problems.train, problems.codes, problems.weights
    first, stop = problems.train_offsets[split], problems.train_offsets[split + 1]
    n_classes = starts.size - 2
    for code in range(starts.size):
        starts[code] = 0
    for entry in range(first, stop):
        starts[codes[train[entry]] if weights[train[entry]] > 0 else n_classes] += 1
    for code in range(1, starts.size):
        starts[code] += starts[code - 1]
    for entry in range(stop - 1, first - 1, -1):
        code = codes[train[entry]] if weights[train[entry]] > 0 else n_classes
        starts[code] -= 1
        order[starts[code]] = train[entry]
    return int(stop - first)


@uncounted
def _set_gammas(
    cache: Cache,
    n_rows: int,
    width: int,
    total: float,
    settings: Settings,
    cancellations: OutFloats2,
    split: int,
) -> bool:
    """False if a kernel's values could overflow."""
    keep_loops_plain()
    points, forms = cache.points, cache.forms
    norms, squares, lost, longest = (n_rows + LINE - 1) // LINE * LINE * width, 0.0, 0.0, 0.0
    for at in range(norms, norms + n_rows):  # Kahan's sum: gamma's last digits reach every value.
        term = points[at] - lost
        squares, lost = squares + term, (squares + term - squares) - term
        longest = points[at] if points[at] > longest else longest
    spread = (squares - total * total / (n_rows * settings.n_columns)) / n_rows
    for candidate in range(settings.forms.size):
        form = settings.forms[candidate]
        is_learnt = settings.gammas[form] == BY_SCALE
        gamma = forms[form, GAMMA] = 1 / spread if is_learnt else settings.gammas[form]
        factor = gamma * longest if forms[form, KIND] == RBF or is_learnt else 0.0
        cancellations[candidate, split], highest = factor, longest
        if forms[form, KIND] == POLYNOMIAL:
            highest = (gamma * longest + abs(forms[form, COEF0])) ** forms[form, DEGREE]
        if not (
            squares < np.inf and highest < _LARGEST_VALUE and 0 <= factor < _RUINOUS_CANCELLATION
        ):
            return False
    return True


@uncounted
def _write_diagonal(cache: Cache, form: int, width: int, diagonal: OutFloats) -> None:
    """In float64, as libsvm has it."""
    keep_loops_plain()
    points, forms, tile, n_padded = cache.points, cache.forms, cache.tile, cache.facts[N_PADDED]
    for row in range(0, n_padded, LINE):
        store(tile, 0, load_line(points, n_padded * width + row))
        if forms[form, KIND] == RBF:
            store(tile, VALUES, splat_line(1.0))
        else:
            evaluate(forms, form, tile, 1, points, n_padded * width)
        store(diagonal, row, load_line(tile, VALUES))


@uncounted
def _repeat(room: Room, candidate: int, n_rows: int) -> None:
    keep_loops_plain()
    coefficients, intercepts = room.coefficients, room.intercepts
    for row in range(n_rows):
        for other in range(coefficients.shape[2]):
            coefficients[candidate, row, other] = coefficients[candidate - 1, row, other]
    for pair in range(intercepts.shape[1]):
        intercepts[candidate, pair] = intercepts[candidate - 1, pair]


@uncounted
def _fit_pairs(
    halt: Bools,
    problems: Problems,
    settings: Settings,
    cache: Cache,
    room: Room,
    split: int,
    candidate: int,
) -> tuple[int, bool]:
    """Gives the worst ending, and whether any coefficient met its limit."""
    keep_loops_plain()
    state, starts, coefficients = room.state, room.starts, room.coefficients
    book, facts, n_classes = cache.book, cache.facts, starts.size - 2
    worst, was_bounded = SOLVED, False
    for row in range(starts[n_classes]):
        for other in range(n_classes):
            coefficients[candidate, row, other] = 0.0
    for b in range(n_classes):
        for a in range(b + (n_classes == 1)):
            n_first, n_second = starts[a + 1] - starts[a], starts[b + 1] - starts[b]
            if n_first == 0 or n_second == 0:
                continue
            facts[FIRST_START], facts[FIRST_SIZE] = starts[a], n_first
            facts[SECOND_START], facts[SECOND_SIZE] = starts[b], n_second
            size = n_first + n_second
            for at in range(size):
                code, sign = (a, 1.0) if at < n_first else (b, -1.0)
                row = book[ROW, at] = starts[code] + (at if at < n_first else at - n_first)
                source = room.order[row]
                cost = settings.costs[candidate] * problems.class_weights[split, code]
                state[LIMIT, at] = sign * cost * problems.weights[source]
                state[DIAGONAL, at], state[TARGET, at] = room.diagonal[row], sign
                if n_classes == 1:
                    state[TARGET, at] = (
                        problems.targets[source] - sign * settings.margins[candidate]
                    )
            for at in range(size, size + LINE):
                book[ROW, at] = 0
            ending, intercept, is_bounded = solve(
                halt, cache, state, size, settings.tol, settings.max_iter, settings.shrinks
            )
            room.intercepts[candidate, b * (b - 1) // 2 + a] = intercept
            worst, was_bounded = ending if ending > worst else worst, was_bounded or is_bounded
            for at in range(size):
                other = b if book[VARIABLE, at] < n_first else a
                coefficients[candidate, book[ROW, at], other] += state[COEFFICIENT, at]
    return worst, was_bounded
