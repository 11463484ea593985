"""scikit-learn's scorers on stored predictions: its own number, or NaN where that is not sure.

NaN marks the sets on which scikit-learn would warn, raise or make a value up, and those on
which its rounding decides. The caller has scikit-learn score them.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer

from fastresample import _sklearn
from fastresample._core._predictions import Output, Predictions, take
from fastresample._core._rows import RowSets
from fastresample._core._truth import Truth
from fastresample._core._types import Array, Bools, Floats, Ints
from fastresample._core._warnings import collect_warnings
from fastresample.fitters._fast_path import NoFastPath
from fastresample.metrics import accuracy, get
from fastresample.metrics._metric import Metric
from fastresample.metrics._scorers import ModelScorer, metric_of_scorer
from fastresample.metrics._sorting import sort_within

_NEAR_TIE = 1e-11
_ROUNDED_COMPLEMENT = 1e-19, 1e-7
"""Of two classes, scikit-learn takes the first one's probability as 1 − p. In this range that
has lost digits; below it, it is 0 and is clipped."""


def metrics_of(scoring: Any, truth: Truth) -> dict[str, Metric]:
    """By the names that scikit-learn gives the scores."""
    if isinstance(scoring, list | tuple):
        scoring = {name: name for name in scoring}
    elif scoring is None:
        scoring = "accuracy" if truth.is_classification else "r2"
    named = scoring if isinstance(scoring, Mapping) else {"score": scoring}
    metrics = {name: _metric_of(item, truth) for name, item in named.items()}
    sharing = [named[name] for name, metric in metrics.items() if metric.needs != "labels"]
    if truth.classes.size == 2 and len(sharing) > 1:
        # scikit-learn gives them all the column of the first one's positive class.
        labels = {_sklearn.positive_label(get_scorer(item)) for item in sharing}
        if not labels <= {None, truth.classes.tolist()[1]}:
            raise NoFastPath("the scorers may differ in their positive class; call with one each")
    return metrics


def _metric_of(item: Any, truth: Truth) -> Metric:
    scorer = get_scorer(item)
    # This one's treatment of absent classes and of near ties is left to scikit-learn.
    if isinstance(item, str) and item != "roc_auc_ovr":
        with suppress(ValueError):  # No kernel, or none for these labels.
            metric = get(item)
            metric._check(truth)
            if (metric.needs != "values") == truth.is_classification:
                return metric
    # The user's own function may have state, or read the index of a series.
    # Other metrics than those of regression would make classes or ranks of a regressor's rounding.
    home = "sklearn.metrics." + ("" if truth.is_classification else "_regression")
    module = getattr(_sklearn.score_function(scorer), "__module__", None) or ""
    if type(scorer).__module__.startswith("sklearn.") and module.startswith(home):
        metric = metric_of_scorer(scorer, "scorer", truth.is_classification)
        if not isinstance(metric, ModelScorer):
            return metric
    raise NoFastPath(f"the scorer {item!r:.60} is not made of one of scikit-learn's metrics")


def is_share_of_hits(metric: Metric) -> bool:
    """Such a score is one division, and so has scikit-learn's very bits."""
    return metric is accuracy


def sure_scores(
    metric: Metric, truth: Truth, sets: RowSets, predicted: Predictions, trusts_ties: bool
) -> Floats:
    output = metric._output(predicted)
    assert output is not None
    own = predicted[output]
    if metric._is_compiled:
        scores = metric._score(truth, sets, {output: own})
    else:
        scores = _replayed(metric, truth, sets, {output: own})
    if not truth.is_classification:
        return scores
    codes, n_classes = truth.codes[sets.rows], truth.classes.size
    scores[looks_continuous(sets.sizes, n_classes)] = np.nan
    if metric._is_compiled and not (metric.needs == "labels" and metric.is_row_mean):
        scores[(count_classes(codes, sets, n_classes) == 0).any(axis=1)] = np.nan
        if metric.name in ("precision_macro", "precision_weighted"):
            scores[(count_classes(own, sets, n_classes) == 0).any(axis=1)] = np.nan
    if output != "labels" and not metric.is_proper:
        for code in [1] if n_classes == 2 else range(n_classes):
            column = np.ascontiguousarray(own[:, code if n_classes > 2 else -1])
            scores[_sets_with_near_ties(column, codes == code, sets, output, trusts_ties)] = np.nan
    if output == "probabilities" and n_classes == 2 and metric.bounds[0] == -np.inf:
        low, high = _ROUNDED_COMPLEMENT
        is_rounded = (codes == 0) & (low < own[:, 0]) & (own[:, 0] < high)
        scores[sets.set_numbers()[is_rounded]] = np.nan
    return scores


def count_classes(codes: Ints, sets: RowSets, n_classes: int) -> Array:
    """Sets × classes, from one code per entry."""
    cells = sets.set_numbers() * n_classes + codes
    return np.bincount(cells, minlength=len(sets) * n_classes).reshape(len(sets), n_classes)


def looks_continuous(sizes: Ints, n_classes: int) -> Bools:
    """Where scikit-learn may warn that there are too many classes for so few rows."""
    return (sizes > 20) & (2 * n_classes > sizes)


def _replayed(metric: Metric, truth: Truth, sets: RowSets, predicted: Predictions) -> Floats:
    scores = np.full(len(sets), np.nan)
    for number, span in enumerate(sets.spans()):
        with collect_warnings() as log, suppress(Exception):
            (score,) = metric._score(truth, sets.part(number, number + 1), take(predicted, span))
            if not log.kinds:
                scores[number] = score
    return scores


def _sets_with_near_ties(
    scores: Floats, is_positive: Bools, sets: RowSets, output: Output, trusts_ties: bool
) -> Ints:
    """Those in which rounding may order a positive and a negative row either way."""
    order = sort_within(scores, sets)
    ascending, is_positive = scores[order], is_positive[order]
    starts_run = np.ones(scores.size, bool)
    # A small probability keeps its digits; a small decision value is what cancellation left.
    scale = np.abs(ascending[1:]) + (output == "decisions")
    starts_run[1:] = np.diff(ascending) > _NEAR_TIE * scale
    starts_run[sets.offsets[:-1]] = True
    starts = np.flatnonzero(starts_run)
    stops = np.append(starts[1:], scores.size)
    n_positive = np.add.reduceat(is_positive, starts, dtype=np.int64)
    is_mixed = (n_positive > 0) & (n_positive < stops - starts)
    least, most = ascending[starts], ascending[stops - 1]
    is_saturated = (output == "probabilities") & ((least == 0) | (least == 1))
    doubtful = starts[is_mixed & ~((least == most) & (trusts_ties | is_saturated))]
    numbers: Ints = sets.offsets.searchsorted(doubtful, "right") - 1
    return numbers
