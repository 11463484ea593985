"""A metric's value if targets and predictions were unrelated: its score on all n² pairs.

The pairs are not formed where fewer stand-ins for the targets give the same score.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from fastresample._core._predictions import Predictions, take
from fastresample._core._rows import RowSets
from fastresample._core._truth import Truth, regression_truth
from fastresample._core._types import EPSILON, NO_FLOATS, Array, Floats, Ints
from fastresample.metrics._metric import Metric

_MOST_PAIRS = 1 << 20
_MOST_NUMBERS = 1 << 24
"""In the predictions of the pairs, where those are wide."""


def no_information(metric: Metric, truth: Truth, predicted: Predictions) -> float:
    """`predicted` has one entry per row. A pair weighs the product of its rows' weights."""
    output = metric._output(predicted)
    assert output is not None
    n_rows = len(predicted[output])
    shares = truth.weights / truth.weights.sum() if truth.weights.size else np.ones(n_rows) / n_rows
    if exact := _OF_VALUES.get(metric._origin):
        return exact(metric, truth, predicted, shares)
    if not truth.is_classification or not metric._takes_weights:
        return _on_rotations(metric, truth, predicted, n_rows)

    examples = np.unique(truth.codes, return_index=True)[1]
    classes = _rows_of(truth, examples, np.bincount(truth.codes, shares).astype(float))
    if metric.is_row_mean:  # Class by class, so that many classes need no more memory.
        present = np.flatnonzero(classes.weights)
        scores = [
            _crossed(metric, _rows_of(classes, code, np.ones(1)), predicted, shares)
            for code in present[:, None]
        ]
        return float(classes.weights[present] @ scores)
    if output == "labels" and examples.size**2 <= _MOST_NUMBERS:
        label_shares = np.bincount(predicted["labels"], shares).astype(float)
        return _crossed(metric, classes, {"labels": np.arange(label_shares.size)}, label_shares)
    if examples.size == 2 or examples.size * predicted[output].size <= _MOST_NUMBERS:
        return _crossed(metric, classes, predicted, shares)
    return _on_rotations(metric, truth, predicted, n_rows)


def _rows_of(truth: Truth, rows: Ints, weights: Floats) -> Truth:
    return replace(truth.of_rows(rows), weights=weights)


def _score(
    metric: Metric, truth: Truth, rows: Ints, predicted: Predictions, entries: Ints, weights: Floats
) -> float:
    """Of the pairs of `rows` with `entries`."""
    pairs = RowSets.single(np.arange(rows.size))
    return float(metric._score(_rows_of(truth, rows, weights), pairs, take(predicted, entries))[0])


def _crossed(metric: Metric, targets: Truth, predicted: Predictions, shares: Floats) -> float:
    """Of every one of a few weighted `targets` with every prediction."""
    rows, entries = np.divmod(np.arange(targets.weights.size * shares.size), shares.size)
    weights = targets.weights[rows] * shares[entries]
    return _score(metric, targets, rows, predicted, entries, weights)


def _on_rotations(metric: Metric, truth: Truth, predicted: Predictions, n_rows: int) -> float:
    """Pair the targets with rotations of the shuffled predictions: with all, if they fit."""
    width = sum(array.size for array in predicted.values())
    n_rotations = min(n_rows, max(1, min(_MOST_PAIRS // n_rows, _MOST_NUMBERS // width)))
    rotation, rows = np.divmod(np.arange(n_rotations * n_rows), n_rows)
    entries = np.random.default_rng(0).permutation(n_rows)[(rows + rotation) % n_rows]
    weights = truth.weights[rows] * truth.weights[entries] if truth.weights.size else NO_FLOATS
    return _score(metric, truth, rows, predicted, entries, weights)


def _of_squares(metric: Metric, truth: Truth, predicted: Predictions, shares: Floats) -> float:
    """Only the targets' mean and variance matter, and two points can have those."""
    origin = truth.values[shares.argmax()]  # Measured from here, equal targets have no spread.
    mean = shares @ (truth.values - origin)
    spread = np.sqrt(shares @ (truth.values - origin - mean) ** 2)
    points = origin + np.array([mean - spread, mean + spread])
    return _crossed(metric, regression_truth(points, np.ones(2)), predicted, shares)


def _of_extremes(metric: Metric, truth: Truth, predicted: Predictions, shares: Floats) -> float:
    values = truth.values[shares > 0]
    points = np.array([values.min(axis=0), values.max(axis=0)])
    return _crossed(metric, regression_truth(points, np.ones(2)), predicted, shares)


def _of_distances(
    is_relative: bool, metric: Metric, truth: Truth, predicted: Predictions, shares: Floats
) -> float:
    targets, values = truth.values[shares > 0], predicted["values"][shares > 0]
    shares = shares[shares > 0]
    columns = zip(targets.T, values.T, strict=True)
    distances = np.array([_mean_distances(*column, shares) for column in columns])
    if is_relative:
        distances /= np.where(targets != 0, np.maximum(np.abs(targets), EPSILON), np.nan).T
    return float(metric._score_of_mean((distances @ shares).mean()))


def _mean_distances(targets: Array, values: Array, shares: Floats) -> Array:
    """From each target to all `values`, by running sums over the sorted values."""
    centre, order = shares @ values, values.argsort()
    targets, values, shares = targets - centre, values[order] - centre, shares[order]
    n_below = values.searchsorted(targets)
    mass, moment = (np.r_[0.0, part.cumsum()] for part in (shares, shares * values))
    distances: Array = targets * (2 * mass[n_below] - 1) - 2 * moment[n_below] + moment[-1]
    return distances


_OF_VALUES: dict[str | None, Callable[[Metric, Truth, Predictions, Floats], float]] = {
    **dict.fromkeys(("mse", "rmse", "r2", "gaussian_deviance"), _of_squares),
    "max_error": _of_extremes,
    "mae": partial(_of_distances, False),
    "mape": partial(_of_distances, True),
}
