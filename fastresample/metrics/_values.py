"""Regression metrics. Several outputs are scored one by one and averaged."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._truth import Truth, weight_of
from fastresample._core._types import EPSILON, Floats, Floats2, Ints, OutFloats
from fastresample.metrics._metric import Metric, declare, weighted_means
from fastresample.metrics._sorting import sort_within

_SQUARED, _ABSOLUTE, _RELATIVE = range(3)


def _column_losses(
    kind: int, column: int, truth: Truth, sets: RowSets, predicted: Predictions
) -> Floats:
    losses = np.empty(sets.rows.size)
    _losses(kind, column, truth.values, sets.rows, predicted["values"], losses)
    return losses


def _mean_over_outputs(
    of_column: Callable[..., Floats], truth: Truth, sets: RowSets, predicted: Predictions
) -> Floats:
    n_outputs = truth.values.shape[1]
    total = of_column(0, truth, sets, predicted)
    for column in range(1, n_outputs):
        total += of_column(column, truth, sets, predicted)
    return total if n_outputs == 1 else total / n_outputs


def _row_losses(kind: int) -> Callable[..., Floats]:
    return partial(_mean_over_outputs, partial(_column_losses, kind))


def _rmse(column: int, truth: Truth, sets: RowSets, predicted: Predictions) -> Floats:
    squares = _column_losses(_SQUARED, column, truth, sets, predicted)
    return np.sqrt(weighted_means(squares, truth, sets))


def _r2(column: int, truth: Truth, sets: RowSets, predicted: Predictions) -> Floats:
    scores = np.empty(len(sets))
    values = predicted["values"]
    _explained(column, truth.values, truth.weights, sets.rows, sets.offsets, values, scores)
    return scores


def _median_ae(column: int, truth: Truth, sets: RowSets, predicted: Predictions) -> Floats:
    errors = _column_losses(_ABSOLUTE, column, truth, sets, predicted)
    medians = np.empty(len(sets))
    _medians(errors, sort_within(errors, sets), truth.weights, sets.rows, sets.offsets, medians)
    return medians


def _over_all_outputs(is_sum: bool, truth: Truth, sets: RowSets, predicted: Predictions) -> Floats:
    scores = np.empty(len(sets))
    values = predicted["values"]
    _sum_or_max(is_sum, truth.values, truth.weights, sets.rows, sets.offsets, values, scores)
    return scores


def _gaussian_losses(truth: Truth, sets: RowSets, predicted: Predictions) -> Floats:
    losses = _column_losses(_SQUARED, 0, truth, sets, predicted)
    _to_gaussian_deviance(predicted["std"], losses)
    return losses


@kernel
def _losses(
    kind: int, column: int, actual: Floats2, rows: Ints, values: Floats2, losses: OutFloats
) -> None:
    for entry in range(rows.size):
        target = actual[rows[entry], column]
        gap = abs(target - values[entry, column])
        if kind == _SQUARED:
            gap *= gap
        elif kind == _RELATIVE:
            size = abs(target)
            gap = gap / (size if size > EPSILON else EPSILON) if target != 0 else np.nan
        losses[entry] = gap


@kernel
def _to_gaussian_deviance(std: Floats, squares: OutFloats) -> None:
    for entry in range(squares.size):
        variance = std[entry] ** 2
        if variance > 0:
            squares[entry] = np.log(2 * np.pi * variance) + squares[entry] / variance
        else:
            squares[entry] = np.nan


@kernel
def _explained(
    column: int,
    actual: Floats2,
    weights: Floats,
    rows: Ints,
    offsets: Ints,
    values: Floats2,
    scores: OutFloats,
) -> None:
    for number in range(scores.size):
        start, stop = offsets[number], offsets[number + 1]
        # Measured from one of the targets, equal targets have a spread of exactly zero.
        origin = total = mass = 0.0
        for entry in range(start, stop):
            if mass == 0:
                origin = actual[rows[entry], column]
            weight = weight_of(weights, rows[entry])
            total += weight * (actual[rows[entry], column] - origin)
            mass += weight
        mean = total / mass if mass > 0 else 0.0
        spread = residual = 0.0
        for entry in range(start, stop):
            target, weight = actual[rows[entry], column], weight_of(weights, rows[entry])
            spread += weight * (target - origin - mean) ** 2
            residual += weight * (target - values[entry, column]) ** 2
        scores[number] = 1 - residual / spread if spread > 0 else np.nan


@kernel
def _medians(
    errors: Floats, order: Ints, weights: Floats, rows: Ints, offsets: Ints, medians: OutFloats
) -> None:
    """Where the weights split evenly, the mean of the two middle errors."""
    for number in range(medians.size):
        ascending = order[offsets[number] : offsets[number + 1]]
        half = 0.0
        for entry in ascending:
            half += weight_of(weights, rows[entry]) / 2
        slack = 8 * EPSILON * half
        below, lower, medians[number] = 0.0, np.nan, np.nan
        for entry in ascending:
            weight = weight_of(weights, rows[entry])
            below += weight
            if weight > 0 and below >= half - slack and np.isnan(lower):
                lower = errors[entry]
            if below > half + slack:
                medians[number] = (lower + errors[entry]) / 2
                break


@kernel
def _sum_or_max(
    is_sum: bool,
    actual: Floats2,
    weights: Floats,
    rows: Ints,
    offsets: Ints,
    values: Floats2,
    scores: OutFloats,
) -> None:
    for number in range(scores.size):
        score = mass = 0.0
        for entry in range(offsets[number], offsets[number + 1]):
            weight = weight_of(weights, rows[entry])
            mass += weight
            for column in range(values.shape[1] if weight > 0 else 0):
                gap = abs(actual[rows[entry], column] - values[entry, column])
                score = score + weight * gap * gap if is_sum else max(score, gap)
        scores[number] = score if mass > 0 else np.nan


def _loss(name: str, doc: str, **traits: Any) -> Metric:
    return declare(name, doc, needs="values", better="lower", bounds=(0, np.inf), **traits)


mse = _loss("mse", "Mean squared error.", is_row_mean=True, _row_kernel=_row_losses(_SQUARED))
mae = _loss("mae", "Mean absolute error.", is_row_mean=True, _row_kernel=_row_losses(_ABSOLUTE))
mape = _loss(
    "mape",
    "Mean absolute error as a fraction of the target; undefined if a target is zero.",
    is_row_mean=True,
    _row_kernel=_row_losses(_RELATIVE),
)
rmse = _loss(
    "rmse",
    "Root mean squared error.",
    _kernel=partial(_mean_over_outputs, _rmse),
    _row_kernel=_row_losses(_SQUARED),
    _from_mean=np.sqrt,
)
sse = _loss(
    "sse", "Sum of squared errors, over all outputs.", _kernel=partial(_over_all_outputs, True)
)
max_error = _loss(
    "max_error", "Largest absolute error, in any output.", _kernel=partial(_over_all_outputs, False)
)
median_ae = _loss(
    "median_ae", "Median absolute error.", _kernel=partial(_mean_over_outputs, _median_ae)
)
r2 = declare(
    "r2",
    "Share of the scored rows' variance that is explained; undefined if they have none.",
    needs="values",
    better="higher",
    bounds=(-np.inf, 1),
    _kernel=partial(_mean_over_outputs, _r2),
)
gaussian_deviance = declare(
    "gaussian_deviance",
    "Minus twice the mean normal log-likelihood. Call it as (y_true, y_pred, y_std).",
    needs="mean_and_std",
    better="lower",
    is_row_mean=True,
    is_proper=True,
    _row_kernel=_gaussian_losses,
)
