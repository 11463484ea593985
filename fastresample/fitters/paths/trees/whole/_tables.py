"""The table on which each split's trees grow: one for all, or after a scaler one for each."""

import numpy as np

from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import Floats2, Ints
from fastresample.fitters._fast_path import Recipe
from fastresample.fitters.paths.trees._params import scales_in
from fastresample.fitters.paths.trees.whole._table import Table, tabulate
from fastresample.fitters.steps._rescale import Standardise
from fastresample.fitters.steps._scaler import ScalerFitter

_NEAR_THE_MEAN = 1e-12


class Tables:
    def __init__(self, recipe: Recipe, task: Task) -> None:
        self._X, self._centres = task.matrix.values, recipe.scaler.centres
        self._scaler = ScalerFitter(recipe.scaler, self._X) if recipe.scaler else None
        self._dtype = np.float32 if scales_in(np.float32, recipe, task) else np.float64
        self._shared = None if recipe.scaler else tabulate(self._X)
        leaves = recipe.steps.leaves() if recipe.steps else ()
        self._is_centred = any(isinstance(s, Standardise) and s.scaler.centres for s in leaves)

    def of(self, train: Ints, is_exact: bool = False) -> Table | None:
        """None if the scaler's output is not finite, or for `is_exact` if it is in doubt."""
        if is_exact and self._is_centred and _may_cut_at_the_mean(self._X, train):
            return None
        if self._scaler is None:
            return self._shared
        learnt = self._scaler.fit(RowSets.single(train))
        shift, scale = learnt.shift[0].astype(self._dtype), learnt.scale[0].astype(self._dtype)
        centred = self._X.astype(self._dtype, copy=False) - shift
        if is_exact and self._centres:
            # A value at the mean may lie on a threshold, where the mean's last bit picks its side.
            is_near = np.abs(centred) <= _NEAR_THE_MEAN * (np.abs(shift) + scale)
            for column in np.flatnonzero(is_near.any(axis=0)):
                own = self._X[train, column]
                is_whole = (own == np.round(own)).all() and shift[column] == own.mean()
                if not is_whole and np.ptp(own):
                    return None
        scaled = (centred / scale).astype(np.float32)
        return tabulate(scaled) if np.isfinite(scaled).all() else None


def _may_cut_at_the_mean(X: Floats2, train: Ints) -> bool:
    """Whether a value that steps have centred to about 0 lies midway between two others."""
    signed = np.flatnonzero(np.fmin.reduce(X) < 0)
    for column in signed[(np.abs(X[:, signed]) <= _NEAR_THE_MEAN).any(axis=0)]:
        own = X[train, column].astype(np.float32)
        is_uncentred = (X[:, column] == np.round(X[:, column])).all()
        if not is_uncentred and np.isin(own[own > _NEAR_THE_MEAN], -own).any():
            return True
    return False
