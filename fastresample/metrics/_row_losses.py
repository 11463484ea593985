"""Metrics as means of row losses, for methods that combine sets of different sizes."""

from dataclasses import replace

import numpy as np

from fastresample._core._truth import Truth
from fastresample.metrics._metric import Metric
from fastresample.metrics._values import mse, sse


def has_row_losses(metric: Metric, truth: Truth) -> bool:
    """Whether the score follows from the mean of row losses; RMSE's does for one output."""
    return metric._row_kernel is not None and (metric._kernel is None or truth.values.shape[1] == 1)


def is_root(metric: Metric, truth: Truth) -> bool:
    return metric._from_mean is np.sqrt and has_row_losses(metric, truth)


def mean_loss(metric: Metric) -> Metric:
    """The plain mean of the row losses, of which `_score_of_mean` makes the score."""
    return replace(metric, _kernel=None, _from_mean=None, _sign=1, _scale=1.0)


def at_full_size(metric: Metric, truth: Truth) -> Metric:
    """A sum over rows, scaled so that every set stands for all rows. Others are unchanged."""
    if not (metric._is_compiled and metric.name == sse.name):
        return metric
    n_rows, n_outputs = truth.values.shape
    size = n_outputs * float(truth.weights.sum() if truth.weights.size else n_rows)
    return replace(mse, is_row_mean=False, _scale=size)
