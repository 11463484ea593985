"""Metrics of how well scores rank the positives first. Tied scores share their rank."""

from functools import partial

import numpy as np

from fastresample._core._defined import defined_means
from fastresample._core._jit import kernel
from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._truth import Truth, weight_of
from fastresample._core._types import Floats, Ints, OutFloats
from fastresample.metrics._metric import declare
from fastresample.metrics._sorting import sort_within

# From this size on, sorting each class's values beats sorting indices.
_SORT_VALUES_FROM = 2048


def positive_scores(truth: Truth, predicted: Predictions, prefer_decisions: bool = True) -> Floats:
    """Of two classes, the score of the positive one."""
    if "decisions" in predicted and (prefer_decisions or "probabilities" not in predicted):
        decisions = predicted["decisions"].reshape(-1)
        return decisions if truth.positive == 1 else -decisions
    return np.ascontiguousarray(predicted["probabilities"][:, truth.positive])


def scores_by_class(truth: Truth, predicted: Predictions) -> list[tuple[int, Floats]]:
    """Each class's code and scores, to set against the rest. Of two classes, one will do."""
    if truth.classes.size == 2:
        return [(truth.positive, positive_scores(truth, predicted, False))]
    table = predicted["probabilities" if "probabilities" in predicted else "decisions"]
    return list(enumerate(np.ascontiguousarray(table.T)))


def _areas(is_roc: bool, truth: Truth, positive: int, sets: RowSets, scores: Floats) -> Floats:
    areas = np.empty(len(sets))
    if is_roc and not truth.weights.size and scores.size >= _SORT_VALUES_FROM * len(sets):
        for number, span in enumerate(sets.spans()):
            by_class = np.empty(span.stop - span.start)
            n_positive = _separate(positive, truth.codes, sets.rows[span], scores[span], by_class)
            by_class[:n_positive].sort()
            by_class[n_positive:].sort()
            areas[number] = _auc_of_sorted(by_class[:n_positive], by_class[n_positive:])
    else:
        _walk_down(
            is_roc, positive, truth.codes, truth.weights,
            sets.rows, sets.offsets, scores, sort_within(scores, sets), areas,
        )  # fmt: skip
    return areas


def _binary_area(is_roc: bool, truth: Truth, sets: RowSets, predicted: Predictions) -> Floats:
    return _areas(is_roc, truth, truth.positive, sets, positive_scores(truth, predicted))


def _one_against_rest(truth: Truth, sets: RowSets, predicted: Predictions) -> Floats:
    columns = scores_by_class(truth, predicted)
    areas = [_areas(True, truth, code, sets, scores) for code, scores in columns]
    return areas[0] if len(areas) == 1 else defined_means(np.array(areas).T)


@kernel
def _walk_down(
    is_roc: bool,
    positive: int,
    codes: Ints,
    weights: Floats,
    rows: Ints,
    offsets: Ints,
    scores: Floats,
    order: Ints,
    areas: OutFloats,
) -> None:
    """Lower the threshold through each set, closing a step after every run of ties."""
    for number in range(areas.size):
        start = offsets[number]
        true = false = step_true = step_false = area = 0.0
        for rank in range(offsets[number + 1] - 1, start - 1, -1):
            entry = order[rank]
            weight, is_positive = weight_of(weights, rows[entry]), codes[rows[entry]] == positive
            step_true += weight * is_positive
            step_false += weight * (not is_positive)
            if rank == start or scores[order[rank - 1]] != scores[entry]:
                true += step_true
                false += step_false
                if is_roc:
                    area += step_false * (true - step_true / 2)
                elif step_true > 0:
                    area += step_true * true / (true + false)
                step_true = step_false = 0.0
        scale = true * false if is_roc else true
        areas[number] = min(area / scale, 1.0) if scale > 0 else np.nan


@kernel
def _separate(positive: int, codes: Ints, rows: Ints, scores: Floats, by_class: OutFloats) -> int:
    """Fill from the front with the positives' scores and from the back with the rest."""
    front, back = 0, scores.size - 1
    for entry in range(scores.size):
        is_positive = codes[rows[entry]] == positive
        by_class[front] = by_class[back] = scores[entry]  # Both, to spare a branch.
        front += is_positive
        back -= not is_positive
    return front


@kernel
def _auc_of_sorted(positives: Floats, negatives: Floats) -> float:
    """Count the pairs in which the positive is above, and at least level, by merging."""
    if positives.size == 0 or negatives.size == 0:
        return np.nan
    # The two merges are independent, so the processor overlaps them.
    n_pos, n_neg = positives.size, negatives.size
    i = j = k = m = twice_wins = 0
    for _ in range(n_pos + n_neg):
        if i < n_pos and j < n_neg:
            is_below = negatives[np.uint64(j)] < positives[np.uint64(i)]
            twice_wins += (n_pos - i) * is_below
            j += is_below
            i += not is_below
        if k < n_pos and m < n_neg:
            is_not_above = negatives[np.uint64(m)] <= positives[np.uint64(k)]
            twice_wins += (n_pos - k) * is_not_above
            m += is_not_above
            k += not is_not_above
    return float(twice_wins / (2.0 * n_pos * n_neg))


roc_auc = declare(
    "roc_auc",
    "Area under the ROC curve: the chance that a positive outscores a negative, ties as half.",
    needs="scores",
    better="higher",
    bounds=(0, 1),
    is_binary=True,
    _kernel=partial(_binary_area, True),
    _curve="roc",
)
average_precision = declare(
    "average_precision",
    "Precision averaged over the positives: the area under the stepped precision-recall curve.",
    needs="scores",
    better="higher",
    bounds=(0, 1),
    is_binary=True,
    needs_pos_label=True,
    _kernel=partial(_binary_area, False),
    _curve="pr",
)
roc_auc_ovr = declare(
    "roc_auc_ovr",
    "Mean AUC of each class in the truth against the rest.",
    needs="scores",
    better="higher",
    bounds=(0, 1),
    _kernel=_one_against_rest,
    _reads=("probabilities", "decisions"),
)
