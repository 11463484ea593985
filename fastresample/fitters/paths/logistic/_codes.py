"""Indicators that a pass reads as codes. Their coefficients follow those of the tiles' lines."""

from typing import Any, NamedTuple

import numpy as np

from fastresample._core._jit import helper, uncounted
from fastresample._core._simd import LANES, keep_loops_plain, lane_sum, load, splat, store
from fastresample._core._types import Floats, Ints, Ints2, OutFloats, OutFloats2
from fastresample.fitters.paths.logistic._tiles import TILE_ROWS


class Coded(NamedTuple):
    combinations: Any
    """By tile, bundle of factors and row."""
    slots: Ints2
    """By combination, the indicators that it sets."""
    hits: Floats
    """By indicator, its value where it is set."""
    terms: OutFloats2
    """By output and combination: its part of a score, and after those, in lanes, the
    residuals' sums."""


@helper
def new_coded(
    by_row: Ints2, rows: Ints, n_tiles: int, slots: Ints2, hits: Floats, n_outputs: int
) -> Coded:
    keep_loops_plain()
    combinations = np.empty((n_tiles, by_row.shape[1], TILE_ROWS), np.uint32)
    for tile in range(n_tiles):
        for bundle in range(by_row.shape[1]):
            for i in range(TILE_ROWS):
                combinations[tile, bundle, i] = by_row[rows[tile * TILE_ROWS + i], bundle]
    terms = np.empty((2 * n_outputs, LANES * len(slots)))
    return Coded(combinations, slots, hits, terms)


@uncounted
def begin_pass(coded: Coded, theta: Floats) -> None:
    keep_loops_plain()
    _, slots, hits, terms = coded
    n_outputs = len(terms) // 2
    for k in range(n_outputs):
        first = np.uint64((k + 1) * (theta.size // n_outputs) - hits.size)
        for combination in range(len(slots)):
            total = 0.0
            for j in range(slots.shape[1]):
                slot = np.uint64(slots[combination, j])
                total += theta[first + slot] * hits[slot]
            terms[k, combination] = total
            store(terms, ((n_outputs + k) * len(slots) + combination) * LANES, splat(0.0))


@uncounted
def end_pass(coded: Coded, gradient: OutFloats) -> None:
    keep_loops_plain()
    _, slots, hits, terms = coded
    n_outputs = len(terms) // 2
    for k in range(n_outputs):
        first = np.uint64((k + 1) * (gradient.size // n_outputs) - hits.size)
        for combination in range(len(slots)):
            total = lane_sum(load(terms, ((n_outputs + k) * len(slots) + combination) * LANES))
            if total != 0:
                for j in range(slots.shape[1]):
                    slot = np.uint64(slots[combination, j])
                    gradient[first + slot] += total * hits[slot]
