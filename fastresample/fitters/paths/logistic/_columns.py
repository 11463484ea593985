"""Passes over one column of the tiles, for coordinate descent. A *line set* has a number for
each row of the tiles."""

from fastresample._core._jit import borrowing
from fastresample._core._simd import (
    folded_sum,
    lane_sum,
    load_line,
    multiply_add,
    splat_line,
    store,
)
from fastresample._core._types import Floats, Floats3, OutFloats
from fastresample.fitters.paths.logistic._tiles import TILE_ROWS


@borrowing
def column_times(tiles: Floats3, j: int, lines: Floats) -> float:
    total = splat_line(0.0)
    for tile in range(len(tiles)):
        column = load_line(tiles, (tile * tiles.shape[1] + j) * TILE_ROWS)
        total = multiply_add(column, load_line(lines, tile * TILE_ROWS), total)
    return lane_sum(folded_sum(total))


@borrowing
def column_squares(tiles: Floats3, j: int, origin: float, weights: Floats) -> float:
    total = splat_line(0.0)
    for tile in range(len(tiles)):
        column = load_line(tiles, (tile * tiles.shape[1] + j) * TILE_ROWS) - splat_line(origin)
        total = multiply_add(column * column, load_line(weights, tile * TILE_ROWS), total)
    return lane_sum(folded_sum(total))


@borrowing
def add_column(
    tiles: Floats3, j: int, factor: float, origin: float, weights: Floats, lines: OutFloats
) -> None:
    """Add ``factor * (column - origin) * weights`` to `lines`."""
    factors, offsets = splat_line(factor), splat_line(-factor * origin)
    for tile in range(len(tiles)):
        at, column = tile * TILE_ROWS, load_line(tiles, (tile * tiles.shape[1] + j) * TILE_ROWS)
        moves = multiply_add(factors, column, offsets)
        store(lines, at, multiply_add(moves, load_line(weights, at), load_line(lines, at)))
