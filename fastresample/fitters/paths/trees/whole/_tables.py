"""The table on which each split's trees grow: one for all, or after a scaler one for each."""

import numpy as np

from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._types import Ints
from fastresample.fitters._fast_path import Recipe
from fastresample.fitters.paths.trees._params import scales_in
from fastresample.fitters.paths.trees.whole._table import Table, tabulate
from fastresample.fitters.steps._scaler import ScalerFitter


class Tables:
    def __init__(self, recipe: Recipe, task: Task) -> None:
        self._X = task.matrix.values
        self._scaler = ScalerFitter(recipe.scaler, self._X) if recipe.scaler else None
        self._dtype = np.float32 if scales_in(np.float32, recipe, task) else np.float64
        self._shared = None if recipe.scaler else tabulate(self._X)

    def of(self, train: Ints) -> Table | None:
        """None if the scaler's output is not finite."""
        if self._scaler is None:
            return self._shared
        learnt = self._scaler.fit(RowSets.single(train))
        shift, scale = learnt.shift[0].astype(self._dtype), learnt.scale[0].astype(self._dtype)
        scaled = ((self._X.astype(self._dtype, copy=False) - shift) / scale).astype(np.float32)
        return tabulate(scaled) if np.isfinite(scaled).all() else None
