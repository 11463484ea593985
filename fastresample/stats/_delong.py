"""DeLong, DeLong and Clarke-Pearson's (1988) variance of the AUC, in O(n log n)."""

import math
from typing import Any

import numpy as np

from fastresample._core._checks import as_vector, check_confidence_level, check_length, listing
from fastresample._core._truth import classification_truth, find_classes
from fastresample._core._types import Bools, Floats
from fastresample.stats._corrected_t import StudentT
from fastresample.stats._record import Inference, NoValidMethod, as_numbers


def delong(
    y_true: Any,
    y_score: Any,
    other_score: Any = None,
    *,
    pos_label: Any = None,
    confidence_level: float = 0.95,
) -> Inference:
    """An interval for the AUC of fixed scores, or a paired test of two AUCs.

    Parameters
    ----------
    y_true : array-like
        Two classes, with at least two rows of each.
    y_score : array-like
        Higher for `pos_label`, which by default is the greater label.
    other_score : array-like, optional
        If given, the estimate is the AUC of `y_score` minus that of these scores.
    pos_label : optional
    confidence_level : float

    Examples
    --------
    >>> result = delong([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
    >>> result.estimate, round(result.standard_error, 4)
    (0.75, 0.3536)
    """
    level = check_confidence_level(confidence_level)
    labels = as_vector("y_true", y_true)
    classes = find_classes("y_true", labels)
    if classes.size != 2:
        raise ValueError(f"y_true has the labels [{listing(classes)}]; DeLong's method needs two.")
    truth = classification_truth(classes.searchsorted(labels), classes, pos_label)
    is_positive = truth.codes == truth.positive
    if (fewest := np.bincount(truth.codes).min()) < 2:
        raise NoValidMethod(f"DeLong's method needs 2 or more rows of each class, not {fewest}.")

    placements = _placements("y_score", y_score, is_positive)
    if other_score is not None:
        placements -= _placements("other_score", other_score, is_positive)
    of_positives, of_negatives = placements[is_positive], placements[~is_positive]
    n_pairs = of_positives.size * of_negatives.size
    # The placements count pairs, so that their sum, and a difference of zero, are exact.
    variance = sum(part.var(ddof=1) * part.size for part in (of_positives, of_negatives))
    normal = StudentT(float(of_positives.sum() / n_pairs), math.sqrt(variance) / n_pairs, math.inf)
    low, high = normal.limits(level)
    test = () if other_score is None else (normal.statistic, normal.pvalue)
    low, high = max(low, -1.0 if test else 0.0), min(high, 1.0)
    return Inference(normal.estimate, low, high, "delong", normal.standard_error, *test)


def _placements(name: str, value: Any, is_positive: Bools) -> Floats:
    """For each row, the rows of the other class with which it is in the right order."""
    scores = as_numbers(name, value)
    check_length(name, scores.size, "y_true", is_positive.size)
    levels, level = np.unique(scores, return_inverse=True)
    positives = np.bincount(level[is_positive], minlength=levels.size)
    negatives = np.bincount(level[~is_positive], minlength=levels.size)
    negatives_below = negatives.cumsum() - negatives / 2
    positives_above = positives.sum() - positives.cumsum() + positives / 2
    placements: Floats = np.where(is_positive, negatives_below[level], positives_above[level])
    return placements
