"""The table on which each split's trees grow: one for all, or after a scaler one for each."""

import numpy as np

from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import Floats2, Ints
from fastresample.fitters._fast_path import Recipe
from fastresample.fitters.paths.trees._params import scales_in
from fastresample.fitters.paths.trees._samples import AT_THE_MEAN, MAY_BE_REFUSED
from fastresample.fitters.paths.trees.whole._table import Table, tabulate
from fastresample.fitters.steps._rescale import Standardise
from fastresample.fitters.steps._scaler import ScalerFitter

_NEAR_THE_MEAN = 1e-9


class Tables:
    def __init__(self, recipe: Recipe, task: Task) -> None:
        self._X = task.matrix.values
        self._scaler = ScalerFitter(recipe.scaler, self._X) if recipe.scaler else None
        self._dtype = np.float32 if scales_in(np.float32, recipe, task) else np.float64
        self._shared = None if recipe.scaler else tabulate(self._X)
        leaves = recipe.steps.leaves() if recipe.steps else ()
        scalers = [recipe.scaler, *(own.scaler for own in leaves if isinstance(own, Standardise))]
        self._is_centred = any(scaler.centres for scaler in scalers)

    def of(self, train: Ints, is_exact: bool = False) -> Table | int:
        """Or the verdict, if the scaler's output is not finite or, for `is_exact`, in doubt."""
        X = self._X
        if self._scaler is not None:
            learnt = self._scaler.fit(RowSets.single(train))
            shift, scale = learnt.shift[0].astype(self._dtype), learnt.scale[0].astype(self._dtype)
            X = (X.astype(self._dtype, copy=False) - shift) / scale
            if not np.isfinite(X.astype(np.float32)).all():
                return MAY_BE_REFUSED
        if is_exact and self._is_centred and _may_cut_at_the_mean(X, train):
            return AT_THE_MEAN
        return tabulate(X) if self._shared is None else self._shared


def _may_cut_at_the_mean(X: Floats2, train: Ints) -> bool:
    """Whether a value that is centred to about 0 lies midway between two others.

    On such a threshold, the last bit of the mean picks its side.
    """
    signed = np.flatnonzero(np.fmin.reduce(X) < 0)
    for column in signed[(np.abs(X[:, signed]) <= _NEAR_THE_MEAN).any(axis=0)]:
        own = X[train, column].astype(np.float32)
        is_uncentred = (X[:, column] == np.round(X[:, column])).all()
        if not is_uncentred and np.isin(own[own > _NEAR_THE_MEAN], -own).any():
            return True
    return False
