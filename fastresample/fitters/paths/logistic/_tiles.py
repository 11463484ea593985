"""Training sets laid out for solvers that pass over their rows many times.

A tile holds `TILE_ROWS` distinct rows, column by column, so that a pass needs no sums across
lanes. Its lines are the model's columns, padded to whole lanes, then the rows' classes and
weights. Weightless copies of a row fill the last tile.
"""

from typing import Any

from fastresample._core._jit import borrowing, uncounted
from fastresample._core._simd import (
    CACHE_LINE,
    LANES,
    LINE,
    filled,
    folded_sum,
    lane_sum,
    lane_sums,
    load,
    load_line,
    multiply_add,
    prefetch,
    splat,
    splat_line,
    splat_line_at,
    store,
    store_columns,
)
from fastresample._core._types import Array, Floats, Floats2, Floats3, Ints, OutFloats3

TILE_ROWS = LINE
CLASSES, WEIGHTS = -2, -1
"""Lines of a tile."""


@borrowing
def combine_columns(tiles: Floats3, at: int, n_columns: int, factors: Array, first: int) -> Any:
    """The rows of the tile at position `at`, times the `factors` from `first` on."""
    total = splat_line(0.0)
    for j in range(n_columns):
        line = load_line(tiles, at + j * TILE_ROWS)
        total = multiply_add(splat_line_at(factors, first + j), line, total)
    return total


@borrowing
def _times_line(tiles: Floats3, at: int, factors: Any) -> Any:
    """Sums by lane. The next tile's line is fetched meanwhile, which hides the wait for it."""
    for i in range(0, TILE_ROWS, CACHE_LINE):
        prefetch(tiles, at + tiles.shape[1] * TILE_ROWS + i)
    return folded_sum(factors * load_line(tiles, at))


@borrowing
def add_rows(tiles: Floats3, at: int, n_columns: int, factors: Any, out: Array, first: int) -> None:
    """Add the rows of the tile at position `at`, each times its factor, to `out`."""
    for j in range(0, n_columns, LANES):
        line = at + j * TILE_ROWS
        sums = lane_sums(
            _times_line(tiles, line, factors),
            _times_line(tiles, line + TILE_ROWS, factors),
            _times_line(tiles, line + 2 * TILE_ROWS, factors),
            _times_line(tiles, line + 3 * TILE_ROWS, factors),
        )
        store(out, first + j, sums + load(out, first + j))


@borrowing
def _scaled(table: Floats2, row: int, scaler: Floats2, column: int) -> Any:
    """`scaler` holds a line of shifts, one of factors and, if there are gaps, one to fill them."""
    width, last = table.shape[1], (len(scaler) - 1) * table.shape[1]
    values = filled(load(table, row * width + column), load(scaler, last + column))
    return (values - load(scaler, column)) * load(scaler, width + column)


@uncounted
def fill_tiles(
    table: Floats2, rows: Ints, n_tiles: int, scaler: Floats2, tiles: OutFloats3
) -> None:
    """The scaled columns. `rows` must be enough to fill the tiles."""
    width = table.shape[1]
    for first in range(0, n_tiles * TILE_ROWS, LANES):
        a, b, c, d = rows[first], rows[first + 1], rows[first + 2], rows[first + 3]
        at = first // TILE_ROWS * (width + 2) * TILE_ROWS + first % TILE_ROWS
        for j in range(0, width, LANES):
            store_columns(
                tiles, at + j * TILE_ROWS, TILE_ROWS,
                _scaled(table, a, scaler, j), _scaled(table, b, scaler, j),
                _scaled(table, c, scaler, j), _scaled(table, d, scaler, j),
            )  # fmt: skip


@borrowing
def linear_value(table: Floats2, row: int, scaler: Floats2, factors: Floats, first: int) -> float:
    """The scaled row, times the `factors` from `first` on."""
    total = splat(0.0)
    for j in range(0, table.shape[1], LANES):
        total = multiply_add(_scaled(table, row, scaler, j), load(factors, first + j), total)
    return lane_sum(total)
