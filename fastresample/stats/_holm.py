"""Holm's (1979) correction for many tests."""

from typing import Any

import numpy as np

from fastresample._core._types import Floats


def holm(pvalues: Any) -> Floats:
    """Adjust p-values, so that the chance of any false rejection stays within the level.

    It holds however the tests depend on each other.

    Parameters
    ----------
    pvalues : array-like
        A NaN stands for a test that could not be made: it stays NaN and is not counted.

    Returns
    -------
    ndarray
        In the order given.

    Examples
    --------
    >>> holm([0.01, 0.04, 0.03]).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    given = np.asarray(pvalues, float)
    if given.ndim != 1:
        raise ValueError(f"pvalues has shape {given.shape}; give a flat array.")
    if (outside := (given < 0) | (given > 1)).any():
        raise ValueError(f"pvalues holds {given[outside][0]}; use numbers from 0 to 1.")
    n_tests = np.count_nonzero(~np.isnan(given))
    ascending = given.argsort()[:n_tests]
    adjusted = given.copy()
    stepped = np.maximum.accumulate(given[ascending] * np.arange(n_tests, 0, -1))
    adjusted[ascending] = stepped.clip(max=1)
    return adjusted
