"""Score fixed predictions on resamples that are given as counts.

All that does not depend on the counts, sorting above all, is done once. A *unit* is
what is drawn: a row, or a group. No score depends on the other resamples of its call.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from fastresample._core._jit import kernel, vectorised
from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._truth import Truth, weight_of
from fastresample._core._types import Array, Floats, Ints, Ints2, OutFloats, OutFloats2
from fastresample.metrics import _calibration, _counted_ranking, _ranking, _values
from fastresample.metrics._counted_calibration import counted_calibration
from fastresample.metrics._counted_ranking import Counted, Masses
from fastresample.metrics._metric import Metric
from fastresample.metrics._row_losses import has_row_losses


def is_form_of(metric: Metric, known: Metric) -> bool:
    """Whether it is that built-in metric, although renamed or negated."""
    return metric._origin == known._origin


def counted(metric: Metric, truth: Truth, predicted: Predictions, units: Ints) -> Counted | None:
    """None for a function that must see the drawn rows themselves. `units` are by row."""
    if has_row_losses(metric, truth):
        losses = metric._row_losses(truth, RowSets.single(np.arange(units.size)), predicted)
        if np.isfinite(losses).all():
            return _mean_loss(metric, losses, truth, units)
    if not metric._is_compiled:
        return None
    if metric.needs == "labels":
        return _by_confusion_cell(metric, truth, predicted["labels"], units)
    general = partial(_as_weights, metric, truth, predicted, units)
    for known, make in (
        (_ranking.roc_auc, partial(_counted_ranking.binary_area, True)),
        (_ranking.average_precision, partial(_counted_ranking.binary_area, False)),
        (_ranking.roc_auc_ovr, _counted_ranking.one_against_rest),
        (_values.median_ae, _median_error),
        (_calibration.calibration_slope, partial(counted_calibration, True, general)),
        (_calibration.calibration_intercept, partial(counted_calibration, False, general)),
    ):
        if is_form_of(metric, known):
            score = make(truth, predicted, units)
            return lambda counts: metric._sign * score(counts)
    return general


def _mean_loss(metric: Metric, losses: Floats, truth: Truth, units: Ints) -> Counted:
    weights = truth.weights if truth.weights.size else np.ones(units.size)
    totals: Array = np.bincount(units, weights * losses)
    masses: Array = np.bincount(units, weights)

    def score(counts: Ints2) -> Array:
        means = np.empty(len(counts))
        _ratios(counts, totals, masses, means)
        return metric._score_of_mean(means)  # type: ignore[no-any-return]

    return score


def _by_confusion_cell(metric: Metric, truth: Truth, labels: Ints, units: Ints) -> Counted:
    """Rows with the same true and predicted class are one row with their summed weight."""
    n_classes = truth.classes.size
    cells, cell_of_row = np.unique(truth.codes * n_classes + labels, return_inverse=True)

    def score(counts: Ints2) -> Array:
        masses = np.zeros((len(counts), cells.size))
        _add_by_cell(counts, units, truth.weights, cell_of_row, masses)
        codes, predicted = np.divmod(np.tile(cells, len(counts)), n_classes)
        sets = RowSets(np.arange(masses.size), np.arange(len(counts) + 1) * cells.size)
        merged = replace(truth, codes=codes, weights=masses.reshape(-1))
        return metric._score(merged, sets, {"labels": predicted})

    return score


def _median_error(truth: Truth, predicted: Predictions, units: Ints) -> Counted:
    whole, outputs = RowSets.single(np.arange(units.size)), []
    for errors in np.abs(truth.values - predicted["values"]).T:
        order = errors.argsort()
        outputs.append((errors[order], Masses(truth, units, order)))

    def score(counts: Ints2) -> Array:
        medians = np.empty((len(counts), len(outputs), 1))
        for own, row in zip(counts, medians, strict=True):
            for (errors, masses), median in zip(outputs, row, strict=True):
                _values._medians(errors, whole.rows, masses(own), whole.rows, whole.offsets, median)
        return np.asarray(medians.mean(axis=(1, 2)))

    return score


def _as_weights(
    metric: Metric, truth: Truth, predicted: Predictions, units: Ints, counts: Ints2
) -> Array:
    """For every built-in metric, a whole weight is so many copies of the row."""
    whole, masses = RowSets.single(np.arange(units.size)), Masses(truth, units)
    reweighted = (replace(truth, weights=masses(own)) for own in counts)
    return np.concatenate([metric._score(each, whole, predicted) for each in reweighted])


@vectorised
def _ratio(counts: Ints, totals: Floats, masses: Floats) -> float:
    total = mass = 0.0
    for unit in range(counts.size):
        total += counts[unit] * totals[unit]
        mass += counts[unit] * masses[unit]
    return total / mass if mass > 0 else np.nan


@kernel
def _ratios(counts: Ints2, totals: Floats, masses: Floats, means: OutFloats) -> None:
    for number in range(means.size):
        means[number] = _ratio(counts[number], totals, masses)


@kernel
def _add_by_cell(
    counts: Ints2, units: Ints, weights: Floats, cells: Ints, masses: OutFloats2
) -> None:
    for number in range(counts.shape[0]):
        for row in range(units.size):
            mass = counts[number, np.uint64(units[row])] * weight_of(weights, row)
            masses[number, np.uint64(cells[row])] += mass
