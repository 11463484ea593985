"""The losses, their slopes in scikit-learn's order of operations, and the quantiles of leaves."""

from typing import Any, NamedTuple

import numpy as np

from fastresample._core._jit import borrowing, uncounted
from fastresample._core._rng import random_below
from fastresample._core._simd import LANES, exponential, keep_loops_plain, lane_sum, load, splat
from fastresample._core._types import Floats, OutFloats2
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths.boosting.histograms._lanes import (
    as_singles,
    store_terms,
    where_at_least,
)
from fastresample.fitters.paths.boosting.histograms._sums import (
    GRADIENT,
    HESSIAN,
    Positions,
    Singles3,
)

SQUARED, ABSOLUTE, QUANTILE, POISSON, GAMMA, BINOMIAL, MULTINOMIAL = range(7)
ROUNDING = 1e-12
"""Of a long sum that scikit-learn takes in another order, relative to its terms."""
_SLOPE_ERROR = 1e-14
_FAR = 37.0
"""Beyond these log-odds, the slopes have another formula."""


@grouped
class Targets(NamedTuple):
    loss: int
    quantile: float
    y: Floats
    """Of the training rows, and then of the validation rows."""
    weights: Floats
    """Or empty."""
    has_whole_weights: bool
    raw: OutFloats2
    """The predictions so far, as trees of a round × all rows."""
    room: OutFloats2
    """Two lines, as long as the classes, or for a quantile the training rows."""


@borrowing
def _slopes(loss: int, quantile: float, y: float, raw: float) -> tuple[float, float]:
    if loss == BINOMIAL:
        if raw > -_FAR:
            odds = np.exp(-raw)
            return ((1 - y) - y * odds) / (1 + odds), odds / ((1 + odds) * (1 + odds))
        return np.exp(raw) - y, np.exp(raw)
    if loss == SQUARED:
        return raw - y, 1.0
    if loss == POISSON:
        return np.exp(raw) - y, np.exp(raw)
    if loss == GAMMA:
        ratio = y * np.exp(-raw)
        return 1 - ratio, ratio
    if loss == ABSOLUTE:
        return 1.0 if raw > y else -1.0, 1.0
    return -quantile if y >= raw else 1 - quantile, 1.0


@uncounted
def _exponentiate(raw: OutFloats2, row: int, room: OutFloats2) -> tuple[float, float]:
    """A row's scores less their highest, into `room`. Gives that one, and their sum."""
    keep_loops_plain()
    highest, total = -np.inf, 0.0
    for tree in range(len(raw)):
        highest = raw[tree, row] if raw[tree, row] > highest else highest
    for tree in range(len(raw)):
        room[0, tree] = np.exp(raw[tree, row] - highest)
        total += room[0, tree]
    return highest, total


@borrowing
def _rounding_gap(lanes: Any) -> Any:
    """Zero if any number this close rounds to the same float32."""
    gap = as_singles(lanes * splat(1 + _SLOPE_ERROR)) - as_singles(lanes * splat(1 - _SLOPE_ERROR))
    return gap * gap


@uncounted
def _write_binomial_slopes(targets: Targets, slopes: Singles3) -> Any:
    """Four rows at a time, while the last digits of the exponential cannot show in float32.

    Gives the number of rows done.
    """
    keep_loops_plain()
    one, n_rows = splat(1.0), slopes.shape[1] // LANES * LANES
    for row in range(0, n_rows, LANES):
        raw, y = load(targets.raw, row), load(targets.y, row)
        weight = load(targets.weights, row) if targets.weights.size else one
        odds = exponential(splat(0.0) - raw)
        share = weight / (one + odds)
        g, h = (one - y - y * odds) * share, odds * share / (one + odds)
        is_far = where_at_least(raw * raw, splat(_FAR * _FAR), one)
        if lane_sum(_rounding_gap(g) + _rounding_gap(h) + is_far) != 0:
            return row
        store_terms(slopes, 2 * row, g, h)
    return n_rows


@uncounted
def write_slopes(targets: Targets, slopes: Singles3) -> None:
    keep_loops_plain()
    loss, quantile, y, weights, _, raw, room = targets
    n_done = _write_binomial_slopes(targets, slopes) if loss == BINOMIAL else 0
    for row in range(n_done, slopes.shape[1]):
        weight = weights[row] if weights.size else 1.0
        if loss != MULTINOMIAL:
            g, h = _slopes(loss, quantile, y[row], raw[0, row])
            slopes[0, row, GRADIENT], slopes[0, row, HESSIAN] = weight * g, weight * h
            continue
        total = _exponentiate(raw, row, room)[1]
        for tree in range(len(raw)):
            chance = room[0, tree] / total
            slopes[tree, row, GRADIENT] = (chance - (y[row] == tree)) * weight
            slopes[tree, row, HESSIAN] = chance * (1 - chance) * weight


@uncounted
def mean_loss(targets: Targets, start: int, stop: int) -> tuple[float, float]:
    """Also the size of its terms, which sets its rounding."""
    keep_loops_plain()
    loss, quantile = targets.loss, targets.quantile
    total = size = mass = 0.0
    for row in range(start, stop):
        y, raw, subtracted = targets.y[row], targets.raw[0, row], 0.0
        if loss == SQUARED:
            added = 0.5 * (raw - y) * (raw - y)
        elif loss == ABSOLUTE:
            added = abs(raw - y)
        elif loss == QUANTILE:
            added = quantile * (y - raw) if y >= raw else (1 - quantile) * (raw - y)
        elif loss == POISSON:
            added, subtracted = np.exp(raw), y * raw
        elif loss == GAMMA:
            added, subtracted = y * np.exp(-raw), -raw
        elif loss == BINOMIAL:
            added, subtracted = np.log1p(np.exp(-abs(raw))) + (raw if raw > 0 else 0.0), y * raw
        else:
            highest, summed = _exponentiate(targets.raw, row, targets.room)
            added, subtracted = np.log(summed) + highest, targets.raw[int(y), row]
        weight = targets.weights[row] if targets.weights.size else 1.0
        total, mass = total + weight * (added - subtracted), mass + weight
        size += weight * (abs(added) + abs(subtracted))
    return total / mass, size / mass


@uncounted
def _select(room: OutFloats2, n_values: int, wanted: float) -> Any:
    """The least value whose weight, with that of all lower ones, reaches `wanted`; and that
    weight without and with its own. `room` has the values and their weights."""
    keep_loops_plain()
    start, stop, passed = 0, n_values, 0.0
    while True:
        pivot = room[0, start + random_below(start, stop, stop - start)]
        low, at, high, below, level = start, start, stop, passed, 0.0
        while at < high:
            value, weight, to = room[0, at], room[1, at], at
            if value < pivot:
                to, low, below = low, low + 1, below + weight
            elif value > pivot:
                to = high = high - 1
            else:
                level += weight
            room[0, at], room[1, at] = room[0, to], room[1, to]
            room[0, to], room[1, to] = value, weight
            at += not value > pivot
        if wanted <= below and start < low:
            stop = low
        elif wanted > below + level and high < stop:
            start, passed = high, below + level
        else:
            return pivot, below, below + level


@uncounted
def residual_quantile(
    targets: Targets, order: Positions, start: int, stop: int
) -> tuple[float, bool]:
    """As NumPy interpolates it, or with weights the lower one. Also whether it is in doubt."""
    keep_loops_plain()
    weights, room, n_rows, mass = targets.weights, targets.room, stop - start, 0.0
    for at in range(n_rows):
        row = order[start + at]
        room[0, at] = targets.y[row] - targets.raw[0, row]
        room[1, at] = weights[row] if weights.size else 1.0
        mass += room[1, at]
    share = 100 * targets.quantile / 100
    if weights.size:
        wanted = share * mass
        value, below, reached = _select(room, n_rows, wanted)
        is_clear = below + ROUNDING * mass < wanted < reached - ROUNDING * mass
        return value, not (is_clear or targets.has_whole_weights)
    place = (n_rows - 1) * share
    part = place - int(place)
    low, _, reached = _select(room, n_rows, int(place) + 1.0)
    if not part or reached > int(place) + 1:
        return low, False
    high = np.inf
    for at in range(n_rows):
        high = room[0, at] if low < room[0, at] < high else high
    if targets.loss == ABSOLUTE:
        return (low + high) / 2, False
    return low + (high - low) * part if part < 0.5 else high - (high - low) * (1 - part), False
