"""Equal rows, of which a table of factors has many. A pass weighs one in the place of them all."""

import numpy as np

from fastresample._core._rows import RowSets
from fastresample._core._truth import Truth
from fastresample._core._types import NO_INTS, Array, Floats, Ints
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
    rng, n_rows = np.random.default_rng(0), len(targets)
    hashes = sum(
        np.einsum("ij,j->i", np.where(own == own, own, np.pi), rng.random(own.shape[1]))
        for own in parts
    )
    if np.unique(hashes).size > _MOST_DISTINCT * n_rows:
        return NO_INTS
    _, firsts, groups = np.unique(hashes, return_index=True, return_inverse=True)
    twins, is_same = firsts[groups], np.ones(n_rows, bool)
    for own in parts:  # Unequal rows may share a hash.
        other = own[twins]
        is_same &= ((own == other) | ((own != own) & (other != other))).all(axis=1)
    return np.where(is_same, twins, np.arange(n_rows))


def as_twins(rows: Ints, twins: Ints) -> Ints:
    return twins.take(rows) if twins.size else rows


def as_stacked_twins(train: RowSets, origins: Ints, twins: Ints) -> Ints:
    """Where each set has rows of its own, copied from `origins`. A fit then has the same sums."""
    if not twins.size:
        return train.rows
    keys = train.set_numbers() * twins.size + twins[origins[train.rows]]
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    rows: Ints = train.rows.take(firsts[groups])
    return rows
