"""Metrics of predicted labels. They need three sums per class, not a whole matrix."""

from functools import partial
from typing import Any

import numpy as np

from fastresample._core._jit import helper, inlined, kernel
from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._truth import Truth, weight_of
from fastresample._core._types import Floats, Ints, OutFloats
from fastresample.metrics._metric import Metric, declare

_PRECISION, _RECALL, _F1, _FALSE_POSITIVE_RATE, _MCC, _KAPPA = range(6)
_POSITIVE, _NEGATIVE, _MACRO, _WEIGHTED, _TRUE_CLASSES = range(5)


@inlined
def _ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator > 0 else np.nan


@inlined
def _class_score(formula: int, hits: float, actual: float, predicted: float) -> float:
    if formula == _PRECISION:
        return _ratio(hits, predicted)
    if formula == _RECALL:
        return _ratio(hits, actual)
    return _ratio(2 * hits, actual + predicted)


@helper
def _averaged(formula: int, over: int, hits: Floats, actual: Floats, predicted: Floats) -> float:
    total = mass = 0.0
    for k in range(hits.size):
        if actual[k] > 0 or (over == _MACRO and predicted[k] > 0):
            share = actual[k] if over == _WEIGHTED else 1.0
            mass += share
            if hits[k] > 0:  # A class with no hit earns nothing, as in scikit-learn.
                total += share * _class_score(formula, hits[k], actual[k], predicted[k])
    return _ratio(total, mass)


@helper
def _agreement(formula: int, hits: Floats, actual: Floats, predicted: Floats) -> float:
    """MCC or kappa, from shares, so that neither counts nor weights can overflow."""
    n_actual = n_predicted = 0.0
    for k in range(hits.size):
        n_actual += actual[k]
        n_predicted += predicted[k]
    excess = chance_error = actual_spread = predicted_spread = 0.0
    for k in range(hits.size):
        a, p = _ratio(actual[k], n_actual), _ratio(predicted[k], n_predicted)
        excess += _ratio(hits[k], n_actual) - a * p
        chance_error += a * (1 - p)
        actual_spread += a * (1 - a)
        predicted_spread += p * (1 - p)
    scale = chance_error if formula == _KAPPA else np.sqrt(actual_spread * predicted_spread)
    return min(max(excess / scale, -1.0), 1.0) if scale > 0 else np.nan


@kernel
def _label_scores(
    formula: int,
    over: int,
    n_classes: int,
    positive: int,
    codes: Ints,
    weights: Floats,
    rows: Ints,
    offsets: Ints,
    labels: Ints,
    scores: OutFloats,
) -> None:
    size = max(n_classes, 2)
    hits, actual, predicted = np.empty(size), np.empty(size), np.empty(size)
    for number in range(scores.size):
        for k in range(size):
            hits[k] = actual[k] = predicted[k] = 0.0
        for entry in range(offsets[number], offsets[number + 1]):
            code, weight = codes[rows[entry]], weight_of(weights, rows[entry])
            actual[code] += weight
            predicted[labels[entry]] += weight
            hits[code] += weight * (code == labels[entry])
        k = 1 - positive if over == _NEGATIVE else positive
        if formula >= _MCC:
            scores[number] = _agreement(formula, hits, actual, predicted)
        elif formula == _FALSE_POSITIVE_RATE:
            scores[number] = _ratio(actual[k] - hits[k], actual[k])
        elif over <= _NEGATIVE:
            scores[number] = _class_score(formula, hits[k], actual[k], predicted[k])
        else:
            scores[number] = _averaged(formula, over, hits, actual, predicted)


@kernel
def _matches(wanted: bool, codes: Ints, rows: Ints, labels: Ints, losses: OutFloats) -> None:
    for entry in range(rows.size):
        losses[entry] = (codes[rows[entry]] == labels[entry]) == wanted


def _score(formula: int, over: int, truth: Truth, sets: RowSets, predicted: Predictions) -> Floats:
    scores = np.empty(len(sets))
    _label_scores(
        formula, over, truth.classes.size, truth.positive, truth.codes, truth.weights,
        sets.rows, sets.offsets, predicted["labels"], scores,
    )  # fmt: skip
    return scores


def _row_matches(wanted: bool, truth: Truth, sets: RowSets, predicted: Predictions) -> Floats:
    losses = np.empty(sets.rows.size)
    _matches(wanted, truth.codes, sets.rows, predicted["labels"], losses)
    return losses


def _of_labels(name: str, doc: str, **traits: Any) -> Metric:
    return declare(name, doc, needs="labels", **{"better": "higher", "bounds": (0, 1), **traits})


def _of_counts(name: str, doc: str, formula: int, over: int = _MACRO, **traits: Any) -> Metric:
    of_one_class = over in (_POSITIVE, _NEGATIVE)
    traits.update(is_binary=of_one_class, needs_pos_label=of_one_class)
    return _of_labels(name, doc, _kernel=partial(_score, formula, over), **traits)


def _of_matches(name: str, doc: str, wanted: bool = True, **traits: Any) -> Metric:
    row_kernel = partial(_row_matches, wanted)
    return _of_labels(name, doc, is_row_mean=True, _row_kernel=row_kernel, **traits)


accuracy = _of_matches("accuracy", "The share of rows labelled correctly.")
error = _of_matches("error", "The share of rows labelled wrongly.", False, better="lower")
balanced_accuracy = _of_counts(
    "balanced_accuracy", "Mean recall of the classes in the truth.", _RECALL, _TRUE_CLASSES
)
precision = _of_counts("precision", "TP / (TP + FP).", _PRECISION, _POSITIVE)
recall = _of_counts("recall", "TP / (TP + FN), or sensitivity.", _RECALL, _POSITIVE)
f1 = _of_counts("f1", "2 TP / (2 TP + FP + FN).", _F1, _POSITIVE)
specificity = _of_counts("specificity", "TN / (TN + FP).", _RECALL, _NEGATIVE)
npv = _of_counts("npv", "Negative predictive value, TN / (TN + FN).", _PRECISION, _NEGATIVE)
fpr = _of_counts(
    "fpr", "False-positive rate, FP / (TN + FP).", _FALSE_POSITIVE_RATE, _NEGATIVE, better="lower"
)
mcc = _of_counts("mcc", "Matthews correlation coefficient.", _MCC, bounds=(-1, 1))
kappa = _of_counts("kappa", "Cohen's kappa.", _KAPPA, bounds=(-1, 1))

precision_macro = _of_counts("precision_macro", "Mean precision of the classes.", _PRECISION)
recall_macro = _of_counts("recall_macro", "Mean recall of the classes.", _RECALL)
f1_macro = _of_counts("f1_macro", "Mean F1 of the classes.", _F1)
precision_weighted = _of_counts(
    "precision_weighted", "Precision, averaged by class size.", _PRECISION, _WEIGHTED
)
recall_weighted = _of_counts(
    "recall_weighted", "Recall, averaged by class size.", _RECALL, _WEIGHTED
)
f1_weighted = _of_counts("f1_weighted", "F1, averaged by class size.", _F1, _WEIGHTED)
precision_micro = _of_matches("precision_micro", "Precision of summed counts; equals accuracy.")
recall_micro = _of_matches("recall_micro", "Recall of summed counts; equals accuracy.")
f1_micro = _of_matches("f1_micro", "F1 of summed counts; equals accuracy.")
