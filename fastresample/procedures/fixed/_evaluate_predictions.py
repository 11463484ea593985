"""Uncertainty of predictions that are already made."""

from typing import Any

import numpy as np

from fastresample._core._checks import (
    as_array,
    as_vector,
    check_choice,
    check_count,
    check_flag,
    check_length,
)
from fastresample._core._rng import RandomState, resolve_seed
from fastresample._core._targets import is_unreadable, kind_of_target
from fastresample._core._truth import Truth
from fastresample._core._types import NO_INTS, Array, Ints
from fastresample.inference._methods import DEFAULTS
from fastresample.inference._replicates import FixedSample, resample_scores
from fastresample.metrics._lookup import resolve_scoring
from fastresample.metrics._timings import refuse_timings
from fastresample.procedures.fixed import _input
from fastresample.procedures.fixed._prediction_evaluation import PredictionEvaluation
from fastresample.scheduling._pools import count_workers
from fastresample.splitters._base import check_stratify
from fastresample.splitters._layout import Layout

_MAX_RESAMPLES = 10_000_000


def evaluate_predictions(
    y_true: Any,
    y_pred: Any = None,
    *,
    y_score: Any = None,
    scoring: Any,
    threshold: Any = None,
    n_resamples: int = 2000,
    stratify: Any = False,
    y_std: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    pos_label: Any = None,
    labels: Any = None,
    on_error: str = "record",
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> PredictionEvaluation:
    """Score fixed predictions on a test set, with bootstrap intervals and paired comparisons.

    Nothing is refitted, so the intervals cover the noise of the test set only. For
    predictions from cross-validation, use `evaluate`.

    Parameters
    ----------
    y_true : array-like
    y_pred : array-like or dict of them, optional
        Labels or values; a dict holds several models, which see the same resamples.
    y_score : array-like or dict of them, optional
        Scores or probabilities: of the positive class, or one column per class.
    scoring : str, Metric, scorer, or a list or dict of them
        As in `evaluate`.
    threshold : float or dict of them, optional
        For two classes and no `y_pred`: a score at or above it predicts the positive one.
        Of more classes, the one with the highest score is predicted.
    n_resamples : int
        At most ten million. Raising it leaves the earlier resamples unchanged.
    stratify : bool or array-like
        Draw within each class, quantile bin of a numeric target, or given stratum.
    y_std : array-like or dict of them, optional
        The predictive standard deviations, for ``"gaussian_deviance"``.
    groups : array-like, optional
        Whole groups are drawn, not rows.
    sample_weight : array-like, optional
        Weights the scores. A drawn row keeps its weight.
    pos_label, labels : optional
        The positive class, and all classes in the order of the columns of `y_score`.
    on_error : {"record", "raise"}
        For a metric of your own that raises on a resample. On all rows it always raises.
    random_state, n_jobs, progress
        As in `evaluate`.

    Returns
    -------
    PredictionEvaluation

    Examples
    --------
    >>> import numpy as np
    >>> import fastresample as fr
    >>> y, scores = np.arange(100) % 2, np.arange(100) % 2 + np.arange(100) % 5 / 2
    >>> result = fr.evaluate_predictions(y, y_score=scores, scoring="roc_auc", random_state=0)
    >>> interval = result.interval()
    >>> round(interval.low, 1), interval.estimate, round(interval.high, 1)
    (0.7, 0.82, 0.9)
    """
    n_resamples = check_count("n_resamples", n_resamples, 2)
    if n_resamples > _MAX_RESAMPLES:
        raise ValueError(f"n_resamples={n_resamples} is too many; use at most {_MAX_RESAMPLES:,}.")
    check_choice("on_error", on_error, ("record", "raise"))
    if progress is not None:
        check_flag("progress", progress)
    n_workers, seed = count_workers(n_jobs), resolve_seed(random_state)
    if is_unreadable(y_true):
        raise ValueError(
            f"y_true is {kind_of_target(y_true)}, but fixed predictions are scored against one "
            "label or plain numbers per row; evaluate passes such a target through to a model."
        )
    y_true = as_array("y_true", y_true)
    if len(y_true) < 2:
        raise ValueError(f"y_true has {len(y_true)} rows; resampling needs at least 2.")
    models = _input.given_by_model(y_pred=y_pred, y_score=y_score, y_std=y_std, threshold=threshold)
    of_classes = _input.is_classification(y_true, models, scoring)
    metrics = resolve_scoring(scoring, of_classes)
    refuse_timings(metrics, "fixed predictions have no model to time")
    truth, predictions = _input.read_predictions(
        y_true, models, metrics, of_classes, sample_weight, pos_label, labels
    )
    units = _units(groups, len(y_true))
    strata = _strata(stratify, y_true, truth, units)
    sample = FixedSample(truth, predictions, units, strata, n_resamples, seed)
    replicates = resample_scores(sample, metrics, on_error == "raise", n_workers, progress)
    result = PredictionEvaluation(
        sample, metrics, replicates, n_workers, progress, DEFAULTS["fixed"]
    )
    result._warn_of_gaps()
    return result


def _units(groups: Any, n_rows: int) -> Ints:
    if groups is None:
        return np.arange(n_rows)
    groups = as_vector("groups", groups)
    check_length("groups", groups.size, "y_true", n_rows)
    names, codes = np.unique(groups, return_inverse=True)
    if names.size < 2:
        raise ValueError("groups holds a single group; resampling needs at least 2.")
    return codes


def _strata(stratify: Any, y_true: Array, truth: Truth, units: Ints) -> Ints:
    stratify = check_stratify(stratify)
    if stratify is False:
        return NO_INTS
    if stratify is not True:
        check_length("stratify", stratify.size, "y_true", units.size)
    layout = Layout(units.size, units, y_true, truth.codes if truth.is_classification else None)
    strata = layout.row_strata(stratify)
    if layout.strata(strata).sizes.max() < 2:
        raise ValueError(
            "stratify leaves a single row or group in each stratum, so all resamples would be "
            "the same; use coarser strata, or pass the labels of clusters as groups."
        )
    return strata
