"""Different rows that a model scores alike, as it does two levels of a factor with equal counts.

Rounding would put such rows in an order, and so move an AUC.
"""

from collections.abc import Iterator

import numpy as np

from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._types import NO_FLOATS, Array, Floats, Floats2, Ints
from fastresample.fitters._equal_rows import hashes_of

_SAMPLED_ROWS = 200
_COLUMNS_AT_ONCE = 16
_ROUNDING = 1e-11
_SATURATED = 1e-5
"""Nearer to 1, probabilities meet by chance, and the paths round them as scikit-learn does."""


def is_discrete(X: Floats2) -> bool:
    """Whether every column repeats its values. One that does not is enough to break the ties."""
    sample = X[:: -(-len(X) // _SAMPLED_ROWS)]
    for start in range(0, X.shape[1], _COLUMNS_AT_ONCE):
        ordered = np.sort(sample[:, start : start + _COLUMNS_AT_ONCE], axis=0)
        if (10 * (~(ordered[1:] > ordered[:-1])).sum(axis=0) < len(sample)).any():
            return False
    return True


def hash_rows(X: Floats2) -> Floats:
    """A number that tells each row from unequal ones; none unless X is discrete."""
    return hashes_of(X) if is_discrete(X) else NO_FLOATS


def tied_splits(
    hashes: Floats, query: RowSets, predictions: Predictions, drops_columns: bool
) -> Iterator[Ints]:
    """By column of scores, the splits in which only rounding orders two rows that differ.

    `hashes` is by entry. For a model that `drops_columns`, rows with the very same score are equal.
    """
    splits = query.set_numbers()
    for output in predictions.keys() & {"decisions", "probabilities"}:
        for column in predictions[output].T:
            order = _by_split_and_value(splits, column)
            values = column[order]
            if output == "decisions":
                noise = _ROUNDING * (1 + np.abs(values))
            else:
                noise = _ROUNDING * values * (1.001 - values)
                noise[values > 1 - _SATURATED] = 0.0
            steps = np.diff(values)
            is_tied = (steps < noise[1:]) & (
                (steps if drops_columns else np.diff(hashes[order])) != 0
            )
            yield splits[1:][is_tied & (splits[1:] == splits[:-1])]


def _by_split_and_value(splits: Ints, values: Array) -> Ints:
    """Several times faster than `np.lexsort`, since narrow integers are sorted by radix."""
    order = values.argsort()
    narrow = splits.astype(np.min_scalar_type(splits.max(initial=0)))
    return order[narrow[order].argsort(kind="stable")]
