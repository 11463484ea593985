"""Cleveland's (1979) smoother without robust passes, with the settings of R's ``lowess``."""

import numpy as np

from fastresample._core._jit import kernel, vectorised
from fastresample._core._types import Array, Floats, OutFloats

_SPAN, _SKIPPED = 2 / 3, 0.01
"""The share of the data in each window, and of the range over which the fit is interpolated."""


def lowess(x: Floats, y: Floats, weights: Array, points: Floats) -> Floats:
    """The smooth at `points`, and NaN beyond the data. `x` is sorted.

    A whole weight is so many copies of the row. Other weights count by their shares.
    """
    x, y, weights = (np.ascontiguousarray(own[weights > 0], float) for own in (x, y, weights))
    if not x.size:
        return np.full(points.size, np.nan)
    knots = np.empty(x.size)
    knots = knots[: _place_knots(x, knots)]
    fitted = np.empty(knots.size)
    _fit_lines(x, y, weights, knots, _radii(x, weights, knots), fitted)
    return np.interp(points, knots, fitted, np.nan, np.nan)


def _radii(x: Floats, weights: Floats, knots: Floats) -> Floats:
    """From each knot, the least distance within which the span's share of the weight lies."""
    mass = weights.cumsum()
    wanted = _SPAN * mass[-1]
    if (weights == np.floor(weights)).all():
        wanted = min(max(np.floor(wanted + 1e-7), 2), mass[-1])
    lasts = mass.searchsorted(mass - weights + wanted * (1 - 1e-12))
    ends = x[lasts[lasts < x.size]]
    # The best window is one of the two whose middles are nearest to the knot.
    after = (x[: ends.size] + ends).searchsorted(2 * knots)
    windows = np.clip([after - 1, after], 0, ends.size - 1)
    return np.asarray(np.maximum(knots - x[windows], ends[windows] - knots).min(axis=0))


@kernel
def _place_knots(x: Floats, knots: OutFloats) -> int:
    reach, n_knots, at = _SKIPPED * (x[-1] - x[0]), 0, 0
    while at < x.size:
        knots[n_knots] = knot = x[at]
        n_knots += 1
        while at < x.size and x[at] == knot:
            at += 1
        while at + 1 < x.size and x[at + 1] <= knot + reach:
            at += 1
    return n_knots


@vectorised
def _local_line(x: Floats, y: Floats, weights: Floats, knot: float, radius: float) -> float:
    """The height at `knot` of the least-squares line with tricube weights."""
    total = sum_x = sum_y = sum_xx = sum_xy = 0.0
    scale = 1 / radius if radius > 1e-300 else 0.0
    for row in range(x.size):
        gap = x[row] - knot
        distance = abs(gap)
        near = 1 - (distance * scale) ** 3
        weight = near * near * near if distance > 0.001 * radius else 1.0
        weight = weight * weights[row] if distance <= 0.999 * radius else 0.0
        total += weight
        sum_x += weight * gap
        sum_y += weight * y[row]
        sum_xx += weight * gap * gap
        sum_xy += weight * gap * y[row]
    mean_x, mean_y = sum_x / total, sum_y / total
    variance = sum_xx / total - mean_x * mean_x
    if variance <= (0.001 * (x[-1] - x[0])) ** 2:  # Too close together to give a slope.
        return mean_y
    return mean_y - mean_x * (sum_xy / total - mean_x * mean_y) / variance


@kernel
def _fit_lines(
    x: Floats, y: Floats, weights: Floats, knots: Floats, radii: Floats, fitted: OutFloats
) -> None:
    for at in range(knots.size):
        fitted[at] = _local_line(x, y, weights, knots[at], radii[at])
