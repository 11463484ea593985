"""Cut each column into bins at scikit-learn's thresholds, which come from training rows alone."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastresample._core._jit import borrowing, kernel
from fastresample._core._simd import keep_loops_plain
from fastresample._core._types import (
    EPSILON,
    ArraySpec,
    Bools,
    Floats,
    Floats2,
    Ints,
    OutBools,
    OutFloats2,
    OutInts,
)
from fastresample._sklearn import BINS_FOLLOW_WEIGHTS, BINS_SORT_TWICE
from fastresample.fitters.paths._grouped import grouped
from fastresample.fitters.paths.boosting.histograms._reasons import ODD_COLUMN, REFUSED, Doubt

Bytes2: TypeAlias = Annotated[NDArray[np.uint8], ArraySpec("uint8", 2, True)]
Words2: TypeAlias = Annotated[NDArray[np.uint32], ArraySpec("uint32", 2, True)]

COLUMNS_OF_WORD = 4
IDLE_SLOTS = 3
"""At the start of a histogram, for additions that only fill a group of four."""
MOST_ROWS_BINNED = 200_000
"""Of more rows, a sample sets the thresholds."""
_LARGEST_THRESHOLD = 1e300
_ROOM = 256
"""For a column's thresholds; a power of two, for the search."""
_CELLS_AT_ONCE = 1 << 20


@grouped
class Binned(NamedTuple):
    by_column: Bytes2
    """Columns × rows, the training rows first. A column's last bin is that of its gaps."""
    words: Words2
    """Training rows × words. A word has four columns, whose histograms fit the fastest cache."""
    starts: Ints
    """Each column's first slot in a histogram, and then their number."""
    has_gaps: Bools
    n_categorical: int
    """These columns come first."""


class Sample(NamedTuple):
    """The rows that set the thresholds, as positions among the training rows."""

    positions: Ints | slice
    weights: Floats


def sample_for_bins(n_train: int, weights: Floats, seed: int) -> Sample:
    weights = weights if BINS_FOLLOW_WEIGHTS else weights[:0]
    if n_train > MOST_ROWS_BINNED:
        chances = weights / weights.sum() if weights.size else None
        draws = np.random.RandomState(seed)
        return Sample(
            draws.choice(n_train, MOST_ROWS_BINNED, BINS_FOLLOW_WEIGHTS, chances), weights[:0]
        )
    if weights.all():
        return Sample(slice(n_train), weights)
    return Sample(np.flatnonzero(weights), weights[weights != 0])


def bin_columns(
    X: Floats2, rows: Ints, n_train: int, n_known: int, n_categorical: int, sample: Sample,
    max_bins: int,
) -> Binned:  # fmt: skip
    """Of `rows`, the first `n_train` grow the trees, and the first `n_known` name categories."""
    n_columns = X.shape[1]
    by_column = np.empty((n_columns, rows.size), np.uint8)
    n_bins = np.empty(n_columns, np.int64)
    for column in range(n_categorical):
        n_bins[column] = _number_categories(X[rows, column], n_known, max_bins, by_column[column])
    step = max(1, _CELLS_AT_ONCE // rows.size)
    for first in range(n_categorical, n_columns, step):
        own = slice(first, first + step)
        values = np.ascontiguousarray(X[rows, own].T)
        thresholds = _thresholds(values[:, sample.positions], sample.weights, max_bins, n_bins[own])
        _find_bins(values, thresholds, n_bins[own], by_column[own])
    trained = by_column[:, :n_train]
    has_gaps = trained.max(axis=1) == n_bins
    if (has_gaps & (n_bins == 1))[:n_categorical].any():
        raise Doubt(ODD_COLUMN)
    starts = np.cumsum(np.concatenate([[IDLE_SLOTS], n_bins + 1]))
    return Binned(by_column, _packed(trained), starts, has_gaps, n_categorical)


def _number_categories(values: Floats, n_known: int, max_bins: int, bins: Bytes2) -> int:
    """An unknown category counts as a gap."""
    known = np.unique(values[:n_known])
    known = known[~np.isnan(known)]
    if not 0 < known.size <= max_bins:
        raise Doubt(REFUSED if known.size else ODD_COLUMN)
    places = known.searchsorted(values)
    bins[:] = np.where(known.take(places, mode="clip") == values, places, known.size)
    return known.size


def _packed(bins: Bytes2) -> Words2:
    by_row = np.zeros((bins.shape[1], -(-len(bins) // COLUMNS_OF_WORD) * COLUMNS_OF_WORD), np.uint8)
    by_row[:, : len(bins)] = bins.T
    return by_row.view("<u4").astype(np.uint32, copy=False)


def _thresholds(values: Floats2, weights: Floats, max_bins: int, n_bins: OutInts) -> Floats2:
    """By column, padded with infinity."""
    ordered = values.copy()
    ordered.sort(axis=1)
    if np.isnan(ordered[:, 0]).any():
        raise Doubt(ODD_COLUMN)
    shares = np.linspace(0, 100, max_bins + 1)[1:-1] / 100
    thresholds, is_crowded = np.full((len(values), _ROOM), np.inf), np.empty(len(values), bool)
    _place_thresholds(ordered, shares, BINS_FOLLOW_WEIGHTS, thresholds, n_bins, is_crowded)
    for column in np.flatnonzero(is_crowded) if weights.size else ():
        own = np.unique(_weighted_quantiles(values[column], weights, shares))
        thresholds[column], n_bins[column] = np.inf, own.size + 1
        thresholds[column, : own.size] = np.minimum(own, _LARGEST_THRESHOLD)
    return thresholds


def _weighted_quantiles(values: Floats, weights: Floats, shares: Floats) -> Floats:
    """The order of equal values sets the rounding of the summed weights, so it is NumPy's."""
    is_present = ~np.isnan(values)
    values, weights = values[is_present], weights[is_present]
    for _ in range(1 + BINS_SORT_TWICE):
        order = values.argsort()
        values, weights = values[order], weights[order]
    summed, last = weights.cumsum(), values.size - 1
    wanted = shares * summed[-1]
    places = np.minimum(summed.searchsorted(wanted), last)
    middles = (values[places] + values[np.minimum(places + 1, last)]) / 2
    quantiles: Floats = np.where(summed[places] - wanted > EPSILON, values[places], middles)
    return quantiles


@borrowing
def _quantile(ordered: Floats2, column: int, n_values: int, share: float, inverts: bool) -> float:
    """NumPy's, by the method "averaged_inverted_cdf" or else "midpoint"."""
    place = n_values * share - 1 if inverts else (n_values - 1) * share
    below = int(place)
    low: float = ordered[column, below]
    high: float = ordered[column, below + 1]
    if (place == below) == inverts:
        return high - (high - low) * 0.5
    return high if inverts else low


@kernel
def _place_thresholds(
    ordered: Floats2,
    shares: Floats,
    inverts: bool,
    thresholds: OutFloats2,
    n_bins: OutInts,
    is_crowded: OutBools,
) -> None:
    """Between all distinct values, or at quantiles if the column is too crowded for that."""
    keep_loops_plain()
    for column in range(len(ordered)):
        n_values, n_found = ordered.shape[1], 0
        while np.isnan(ordered[column, n_values - 1]):
            n_values -= 1
        for at in range(1, n_values):
            low, high = ordered[column, at - 1], ordered[column, at]
            if low != high and n_found <= shares.size:
                thresholds[column, n_found] = (low + high) * 0.5
                n_found += 1
        is_crowded[column] = n_found > shares.size
        if is_crowded[column]:
            n_found = 0
            for share in shares:
                own = _quantile(ordered, column, n_values, share, inverts)
                # The versions that invert also drop repeated thresholds.
                if not (inverts and n_found and own == thresholds[column, n_found - 1]):
                    thresholds[column, n_found] = own
                    n_found += 1
        for at in range(shares.size + 1):
            if at >= n_found:
                thresholds[column, at] = np.inf
            elif thresholds[column, at] > _LARGEST_THRESHOLD:
                thresholds[column, at] = _LARGEST_THRESHOLD
        n_bins[column] = n_found + 1


@kernel
def _find_bins(values: Floats2, thresholds: Floats2, n_bins: Ints, bins: Bytes2) -> None:
    """A step of the search for all rows at a time, so that no branch depends on a value."""
    keep_loops_plain()
    for column in range(len(values)):
        step = 1
        while 2 * step < n_bins[column]:
            step *= 2
        own, found, bounds = values[column], bins[column], thresholds[column]
        for row in range(own.size):
            found[row] = 0
        while step:
            for row in range(own.size):
                # A comparison would be compiled to a branch. Adding 0 clears the sign of -0.
                gap = bounds[np.uint64(found[row] + step - 1)] - own[row] + 0.0
                found[row] += step & (np.float64(gap).view(np.int64) >> 63)
            step //= 2
        for row in range(own.size):
            if np.isnan(own[row]):
                found[row] = n_bins[column]
