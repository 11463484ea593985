"""The inner products of all rows, for splits that do not scale their columns apart."""

from typing import NamedTuple

import numpy as np

from fastresample._core._types import Floats, Floats2
from fastresample.fitters._equal_rows import first_equal_rows, hashes_of

_MOST_ROWS = 4096
_FEWEST_COLUMNS = 24
"""With fewer, a product is as quick to compute as to look up."""


def repays_sharing(X: Floats2) -> bool:
    return len(X) <= _MOST_ROWS and X.shape[1] >= _FEWEST_COLUMNS


class Shared(NamedTuple):
    products: Floats2
    sums: Floats
    numbers: Floats2
    """One column: the row that stands for each."""

    @classmethod
    def of(cls, X: Floats2) -> "Shared":
        """BLAS may round the products of equal rows apart, so the first stands for the others."""
        numbers = first_equal_rows(X, hashes_of(X))
        return cls(X @ X.T, X.sum(axis=1), numbers[:, None].astype(np.float64))
