"""Pass on the deprecation warnings of the fits that a fast path spares."""

from contextlib import suppress
from typing import Any

import numpy as np

from fastresample._core._task import Task
from fastresample._core._warnings import WarningLog, collect_warnings
from fastresample.fitters._estimators import fresh_copy, last_step
from fastresample.fitters._fast_path import Recipe
from fastresample.fitters._generic import Refitter
from fastresample.fitters._protocol import Request

_PROBED: dict[Any, WarningLog] = {}
_MOST_PROBED = 256
_ROWS = 20


def probe_warnings(estimator: Any, recipe: Recipe, task: Task) -> WarningLog:
    """Those of a token fit. A deprecation follows from the parameters, so it is remembered."""
    kind = recipe.estimator_type
    key = kind, getattr(kind, "fit", None), type(estimator), repr(recipe)
    if (log := _PROBED.get(key)) is None:
        model, codes = fresh_copy(estimator), task.truth.codes
        costly = (name for name in ("n_estimators", "max_iter") if recipe.params.get(name))
        last_step(model)[1].set_params(**dict.fromkeys(costly, 1))
        rows = np.union1d(np.arange(min(_ROWS, task.n_rows)), np.unique(codes, True)[1])
        # Parameters are read first, so it is no matter if so few rows cannot be fitted.
        with collect_warnings() as log, suppress(Exception):
            Refitter(model, task, Request(frozenset(), seed=0)).fit(rows, -1)
        if len(_PROBED) >= _MOST_PROBED:
            _PROBED.clear()
        _PROBED[key] = log
    return log
