"""Areas and curves of resamples that are given as counts, from one sort of the scores."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from fastresample._core._defined import defined_means
from fastresample._core._jit import helper, kernel
from fastresample._core._predictions import Predictions
from fastresample._core._truth import Truth
from fastresample._core._types import Array, Floats, Ints, Ints2, OutFloats
from fastresample.metrics._curves import GRID, CurveKind, _sample_curves
from fastresample.metrics._ranking import positive_scores, scores_by_class

Counted: TypeAlias = Callable[[Ints2], Array]
"""From resamples × units, one score per resample."""


class Masses:
    """Gives the weight of some rows in a resample: their own, times their unit's count."""

    def __init__(self, truth: Truth, units: Ints, rows: Ints | slice = slice(None)) -> None:
        self.units = units[rows]
        self.weights = truth.weights[rows] if truth.weights.size else np.ones(self.units.size)

    def __call__(self, counts: Ints) -> Floats:
        masses = np.empty(self.units.size)
        _gather(counts, self.units, self.weights, masses)
        return masses


def binary_area(is_roc: bool, truth: Truth, predicted: Predictions, units: Ints) -> Counted:
    return _area(is_roc, truth, truth.positive, positive_scores(truth, predicted), units)


def one_against_rest(truth: Truth, predicted: Predictions, units: Ints) -> Counted:
    areas = [_area(True, truth, *column, units) for column in scores_by_class(truth, predicted)]
    if len(areas) == 1:
        return areas[0]
    return lambda counts: defined_means(np.column_stack([area(counts) for area in areas]))


def counted_curves(kind: CurveKind, truth: Truth, predicted: Predictions, units: Ints) -> Counted:
    """Gives resamples × `GRID`, as `curves_on_grid` does."""
    scores = positive_scores(truth, predicted)
    order = scores.argsort()
    scores, codes, masses = scores[order], truth.codes[order], Masses(truth, units, order)
    rows, offsets = np.arange(order.size), np.array([0, order.size])

    def sample(counts: Ints2) -> Array:
        heights = np.empty((len(counts), GRID.size))
        for number, own in enumerate(counts):
            _sample_curves(
                kind == "roc", truth.positive, codes, masses(own),
                rows, offsets, scores, rows, GRID, heights[number : number + 1],
            )  # fmt: skip
        return heights

    return sample


def _area(is_roc: bool, truth: Truth, positive: int, scores: Floats, units: Ints) -> Counted:
    keys = -scores
    order = keys.argsort()
    is_positive = truth.codes[order] == positive
    positives, negatives = order[is_positive], order[~is_positive]
    true, false = Masses(truth, units, positives), Masses(truth, units, negatives)
    not_below = keys[negatives].searchsorted(keys[positives], "right")
    if is_roc:
        places = keys[negatives].searchsorted(keys[positives], "left")
    else:
        places = keys[positives].searchsorted(keys[positives], "right")

    def score(counts: Ints2) -> Array:
        areas = np.empty(len(counts))
        _areas(
            is_roc, counts, true.units, true.weights, false.units, false.weights,
            not_below, places, areas,
        )  # fmt: skip
        return areas

    return score


@kernel
def _gather(counts: Ints, units: Ints, weights: Floats, masses: OutFloats) -> None:
    for i in range(units.size):
        masses[i] = counts[np.uint64(units[i])] * weights[i]


@helper
def _accumulate(counts: Ints, units: Ints, weights: Floats, sums: OutFloats) -> float:
    """Write the mass of the first 0, 1, 2... rows; give that of all."""
    sums[0] = total = 0.0
    for i in range(units.size):
        total += counts[np.uint64(units[i])] * weights[i]
        sums[np.uint64(i + 1)] = total
    return total


@kernel
def _areas(
    is_roc: bool,
    counts: Ints2,
    positives: Ints,
    positive_weights: Floats,
    negatives: Ints,
    negative_weights: Floats,
    not_below: Ints,
    places: Ints,
    areas: OutFloats,
) -> None:
    """Each class's units come by falling score.

    For each positive, `not_below` counts the negatives that score at least as high, and
    `places` the negatives that score higher (ROC) or the positives at least as high.
    """
    true, false = np.empty(positives.size + 1), np.empty(negatives.size + 1)
    for number in range(areas.size):
        own = counts[number]
        n_false = _accumulate(own, negatives, negative_weights, false)
        area = n_true = 0.0
        if is_roc:
            for i in range(positives.size):
                mass = own[np.uint64(positives[i])] * positive_weights[i]
                n_true += mass
                area += mass * (false[np.uint64(places[i])] + false[np.uint64(not_below[i])])
            twice_pairs = 2 * n_true * n_false
            areas[number] = max(twice_pairs - area, 0.0) / twice_pairs if twice_pairs else np.nan
        else:
            n_true = _accumulate(own, positives, positive_weights, true)
            for i in range(positives.size):
                hits = true[np.uint64(places[i])]
                if hits > 0:
                    precision = hits / (hits + false[np.uint64(not_below[i])])
                    area += (true[np.uint64(i + 1)] - true[i]) * precision
            areas[number] = min(area / n_true, 1.0) if n_true > 0 else np.nan
