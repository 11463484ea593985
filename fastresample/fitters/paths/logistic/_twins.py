"""Equal rows, of which a table of factors has many. A pass weighs one in the place of them all."""

import numpy as np

from fastresample._core._rows import RowSets
from fastresample._core._truth import Truth
from fastresample._core._types import NO_INTS, Array, Floats, Ints
from fastresample.fitters._equal_rows import first_equal, first_equal_rows, hashes_of
from fastresample.fitters._tied_ranks import is_discrete

_MOST_DISTINCT = 0.7
"""Of the rows. Weighted rows are slower than plain ones, since each takes a logarithm."""


def find_twins(columns: list[Array], truth: Truth, weights: Floats) -> Ints:
    """By row, the first that equals it in `columns`, target and weight. Empty if few repeat."""
    targets = truth.codes if truth.is_classification else truth.values
    given = *columns, targets, weights
    parts: list[Array] = [own.reshape(len(own), -1) for own in given if own.size]
    if not all(map(is_discrete, parts)):
        return NO_INTS
    whole = np.hstack(parts, dtype=float)
    hashes = hashes_of(np.where(np.isnan(whole), np.pi, whole))  # Any rare number will do.
    if np.unique(hashes).size > _MOST_DISTINCT * len(whole):
        return NO_INTS
    return first_equal_rows(whole, hashes)


def as_twins(rows: Ints, twins: Ints) -> Ints:
    return twins.take(rows) if twins.size else rows


def as_stacked_twins(train: RowSets, origins: Ints, twins: Ints) -> Ints:
    """Where each set has rows of its own, copied from `origins`. A fit then has the same sums."""
    if not twins.size:
        return train.rows
    keys = train.set_numbers() * twins.size + twins[origins[train.rows]]
    return train.rows[first_equal(keys)]
