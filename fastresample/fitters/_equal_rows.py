"""Tell which rows of a matrix are equal."""

import numpy as np

from fastresample._core._types import Array, Floats, Floats2, Ints


def hashes_of(X: Floats2) -> Floats:
    """The same for equal rows, which a product by BLAS would not promise."""
    hashes: Floats = np.einsum("ij,j->i", X, np.random.default_rng(0).random(X.shape[1]))
    return hashes


def first_equal(keys: Array) -> Ints:
    """By key, the position at which it first occurs."""
    _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
    positions: Ints = firsts[kinds]
    return positions


def first_equal_rows(X: Floats2, hashes: Floats) -> Ints:
    """By row, the first with its hash if they are equal, gaps included; else the row itself."""
    firsts = first_equal(hashes)
    later = np.flatnonzero(firsts != np.arange(len(X)))
    own, other = X[later], X[firsts[later]]
    unlike = later[((own != other) & ~(np.isnan(own) & np.isnan(other))).any(axis=1)]
    firsts[unlike] = unlike
    return firsts
