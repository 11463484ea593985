"""Rows laid out for their inner products, and the kernel functions of those products.

*Points* are a flat array of panels of `PANEL` rows, column by column, and last the rows' squared
norms. A product is summed in the order of the columns wherever it is computed, so the kernel's
value for two rows does not depend on their places, nor on which routine asks for it.

If all splits scale alike, the products of all rows may be *known*. Points then have one column,
which holds each row's number.
"""

from typing import Any

import numpy as np

from fastresample._core._jit import borrowing, uncounted
from fastresample._core._simd import (
    LANES,
    LINE,
    aligned_empty,
    keep_loops_plain,
    load,
    load_line,
    multiply_add,
    prefetch,
    splat,
    splat_at,
    splat_line,
    splat_line_at,
    store,
    store_columns,
)
from fastresample._core._types import Array, Floats, Floats2, Ints, OutFloats
from fastresample.fitters.paths.kernel._lanes import (
    PANEL,
    OutSingles,
    in_lines,
    load_panel,
    power_of_two,
    rounded_to_single,
    splat_panel,
    splat_panel_at,
    store_singles,
    where_less,
)

LINEAR, POLYNOMIAL, RBF = range(3)
KINDS = {"linear": LINEAR, "poly": POLYNOMIAL, "rbf": RBF}
KIND, GAMMA, COEF0, DEGREE = range(4)
"""The columns of a table of *forms*, each of which describes a kernel function."""

# A tile is scratch for LINE × LINE products and the norms of their rows, then for their kernel
# values, and for those transposed.
ROW_NORMS = LINE * LINE
VALUES = ROW_NORMS + LINE
_TRANSPOSED = VALUES + LINE * LINE
TILE_SIZE = _TRANSPOSED + LINE * LINE
LEAST_EXPONENT = -900.0
ZERO: Any = np.int64(0)
"""For a literal argument, Numba would compile the helper once more."""


def room_for_points(n_rows: int, width: int) -> Array:
    return aligned_empty(in_lines(n_rows) * (width + 1))


@uncounted
def lay_out(
    X: Floats2,
    rows: Ints,
    first: int,
    n_rows: int,
    scaling: Floats,
    at: int,
    is_single: bool,
    points: OutFloats,
) -> float:
    """Of so many `rows` from `first` on, less the shifts and over the scales that follow `at`.

    The last row fills up the last line. Gives the sum of all numbers.
    """
    keep_loops_plain()
    width, total = X.shape[1], 0.0
    n_padded = (n_rows + LINE - 1) // LINE * LINE
    for row in range(0, n_padded, LANES):
        start = place_of(row, width)
        for lane in range(LANES):
            source = np.uint64(rows[first + (row + lane if row + lane < n_rows else n_rows - 1)])
            for j in range(width):
                points[np.uint64(start + j * PANEL + lane)] = X[source, j]
        sums = squares = splat(0.0)
        for j in range(width):
            x = load(points, start + j * PANEL) - splat_at(scaling, at + j)
            scale = splat_at(scaling, at + width + j)
            x = rounded_to_single(rounded_to_single(x) / scale) if is_single else x / scale
            store(points, start + j * PANEL, x)
            sums, squares = sums + x, multiply_add(x, x, squares)
        store(points, n_padded * width + row, sums)
        for lane in range(LANES):
            total += points[n_padded * width + row + lane] if row + lane < n_rows else 0.0
        store(points, n_padded * width + row, squares)
    return total


@uncounted
def look_up_norms(known: Floats2, sums: Floats, n_rows: int, points: OutFloats) -> float:
    """After `lay_out`. `sums` is by row, and it gives their total."""
    keep_loops_plain()
    n_padded, total = (n_rows + LINE - 1) // LINE * LINE, 0.0
    for row in range(n_padded):
        source = np.uint64(points[row])
        points[n_padded + row] = known[source, source]
        total += sums[source] if row < n_rows else 0.0
    return total


@borrowing
def _look_up(
    known: Floats2, row: float, right: Floats, first: int, tile: OutFloats, at: int
) -> None:
    for lane in range(LINE):
        tile[np.uint64(at + lane)] = known[int(row), int(right[np.uint64(first + lane)])]


@borrowing
def place_of(row: int, width: int) -> int:
    return (row & -PANEL) * width + (row & (PANEL - 1))


@uncounted
def multiply_four(
    known: Floats2,
    left: Floats,
    rows: tuple[int, int, int, int],
    right: Floats,
    first: int,
    width: int,
    tile: OutFloats,
    line: int,
) -> None:
    """Four lines of the tile: these `rows` of `left` times a line of `right` from row `first`."""
    keep_loops_plain()
    if known.size:
        for own in range(LANES):
            _look_up(known, left[rows[own]], right, first, tile, (line + own) * LINE)
        return
    p, q = place_of(rows[0], width), place_of(rows[1], width)
    r, s = place_of(rows[2], width), place_of(rows[3], width)
    for lane in range(0, LINE, PANEL):
        start = (first + lane) * width
        a = b = c = d = splat_panel(0.0)
        for j in range(0, width * PANEL, PANEL):
            x = load_panel(right, start + j)
            a = multiply_add(splat_panel_at(left, p + j), x, a)
            b = multiply_add(splat_panel_at(left, q + j), x, b)
            c = multiply_add(splat_panel_at(left, r + j), x, c)
            d = multiply_add(splat_panel_at(left, s + j), x, d)
        at = line * LINE + lane
        store(tile, at, a)
        store(tile, at + LINE, b)
        store(tile, at + 2 * LINE, c)
        store(tile, at + 3 * LINE, d)


@uncounted
def evaluate(
    forms: Floats2, form: int, tile: OutFloats, n_lines: int, right: Floats, norms: int
) -> None:
    """The tile's values. The norms of its columns are at `norms` in `right`."""
    keep_loops_plain()
    kind, gamma, coef0 = forms[form, KIND], forms[form, GAMMA], forms[form, COEF0]
    rate = -gamma / np.log(2.0)
    farthest = splat_line(LEAST_EXPONENT / rate if rate < -1e-300 else 1e300)
    for line in range(n_lines):
        x = load_line(tile, line * LINE)
        if kind == RBF:
            squares = splat_line_at(tile, ROW_NORMS + line) + load_line(right, norms)
            x = multiply_add(splat_line(-2.0), x, squares)
            x = power_of_two(where_less(x, farthest, x, farthest), splat_line(rate))
        elif kind == POLYNOMIAL:
            base, degree = splat_line(gamma) * x + splat_line(coef0), int(forms[form, DEGREE])
            x = splat_line(1.0)
            while degree:
                if degree & 1:
                    x = x * base
                base, degree = base * base, degree >> 1
        store(tile, VALUES + line * LINE, x)


@uncounted
def fill_matrices(
    known: Floats2,
    points: Floats,
    n_padded: int,
    width: int,
    forms: Floats2,
    tile: OutFloats,
    out: OutSingles,
) -> None:
    """One square matrix after another, in float32. Only the lower half is computed."""
    keep_loops_plain()
    norms = n_padded * width
    for top in range(0, n_padded, LINE):
        store(tile, ROW_NORMS, load_line(points, norms + top))
        for first in range(0, top + LINE, LINE):
            for row in range(top, top + LINE, LANES):
                rows = row, row + 1, row + 2, row + 3
                for line in range(row - top, row - top + LANES):
                    for half in (0, LINE // 2):  # Each of these writes would wait for memory.
                        prefetch(out, (first + line) * n_padded + top + half)
                        prefetch(out, (top + line) * n_padded + first + half)
                multiply_four(known, points, rows, points, first, width, tile, row - top)
            for form in range(len(forms)):
                evaluate(forms, form, tile, LINE, points, norms + first)
                for line in range(0, LINE, LANES):
                    for lane in range(0, LINE, LANES):
                        at = VALUES + line * LINE + lane
                        a, b = load(tile, at), load(tile, at + LINE)
                        c, d = load(tile, at + 2 * LINE), load(tile, at + 3 * LINE)
                        store_columns(tile, _TRANSPOSED + lane * LINE + line, LINE, a, b, c, d)
                for line in range(LINE):
                    at = (form * n_padded + line) * n_padded
                    values = load_line(tile, VALUES + line * LINE)
                    store_singles(out, at + top * n_padded + first, values)
                    values = load_line(tile, _TRANSPOSED + line * LINE)
                    store_singles(out, at + first * n_padded + top, values)


@uncounted
def fill_row(
    known: Floats2,
    points: Floats,
    n_padded: int,
    width: int,
    forms: Floats2,
    form: int,
    row: int,
    tile: OutFloats,
    out: OutSingles,
    at: int,
) -> None:
    keep_loops_plain()
    own, norms, step = place_of(row, width), n_padded * width, width * PANEL
    tile[ROW_NORMS] = points[norms + row]
    for first in range(0, n_padded, LINE):
        a = b = c = d = splat_panel(0.0)
        for j in range(0, step, PANEL):
            x, start = splat_panel_at(points, own + j), first * width + j
            a = multiply_add(x, load_panel(points, start), a)
            b = multiply_add(x, load_panel(points, start + step), b)
            c = multiply_add(x, load_panel(points, start + 2 * step), c)
            d = multiply_add(x, load_panel(points, start + 3 * step), d)
        store(tile, 0, a)
        store(tile, PANEL, b)
        store(tile, 2 * PANEL, c)
        store(tile, 3 * PANEL, d)
        if known.size:
            _look_up(known, points[row], points, first, tile, ZERO)
        evaluate(forms, form, tile, 1, points, norms + first)
        store_singles(out, at + first, load_line(tile, VALUES))
