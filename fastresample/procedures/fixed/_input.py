"""Check and encode the predictions that a user brings."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastresample._core._checks import as_array, as_vector, listing
from fastresample._core._predictions import Predictions
from fastresample._core._truth import Truth
from fastresample._core._types import Array
from fastresample.metrics import _arguments
from fastresample.metrics._lookup import implies_classes
from fastresample.metrics._metric import Metric
from fastresample.metrics._ranking import positive_scores
from fastresample.metrics._scorers import ModelScorer
from fastresample.stats._record import check_number

_MOST_GUESSED_CLASSES = 100
_SOURCE_OF = {
    "labels": "y_pred, or y_score with a threshold",
    "scores": "y_score",
    "probabilities": "y_score",
    "values": "y_pred",
    "mean_and_std": "y_pred and y_std",
}


@dataclass(frozen=True)
class Given:
    """One model's arguments, as they came."""

    y_pred: Any = None
    y_score: Any = None
    y_std: Any = None
    threshold: Any = None


def given_by_model(**arguments: Any) -> dict[str, Given]:
    """Lone arrays are named "model". A lone threshold serves every model."""
    if arguments["y_pred"] is None and arguments["y_score"] is None:
        raise ValueError("There are no predictions; pass y_pred, y_score or both.")
    named = {key: value for key, value in arguments.items() if isinstance(value, Mapping)}
    if not named:
        return {"model": Given(**arguments)}
    first_key, first = next(iter(named.items()))
    if not first or len(set(map(str, first))) < len(first):
        raise ValueError(
            f"{first_key} has the names [{listing(first)}]; give one or more distinct names."
        )
    for key, value in arguments.items():
        is_shared = value is None or (key == "threshold" and key not in named)
        if not is_shared and (key not in named or set(value) != set(first)):
            raise ValueError(
                f"{first_key} has the models {listing(first)}, but {key} does not; "
                "give both as dicts with the same names."
            )
    return {
        str(name): Given(**{**arguments, **{key: named[key][name] for key in named}})
        for name in first
    }


def is_classification(y_true: Array, models: Mapping[str, Given], scoring: Any) -> bool:
    """By the metrics, else by the look of the arrays."""
    if (implied := implies_classes(scoring)) is not None:
        return implied
    if y_true.dtype.kind not in "fiu" or any(own.y_score is not None for own in models.values()):
        return True
    arrays = [y_true, *(as_array("y_pred", own.y_pred) for own in models.values())]
    is_whole = all(a.ndim == 1 and (a.dtype.kind != "f" or (a % 1 == 0).all()) for a in arrays)
    return is_whole and np.unique(y_true).size <= _MOST_GUESSED_CLASSES


def read_predictions(
    y_true: Array,
    models: Mapping[str, Given],
    metrics: Mapping[str, Metric],
    of_classes: bool,
    sample_weight: Any,
    pos_label: Any,
    labels: Any,
) -> tuple[Truth, dict[str, Predictions]]:
    """Copies, so that the result outlasts changes to the caller's arrays."""
    for name, metric in metrics.items():
        if isinstance(metric, ModelScorer):
            raise ValueError(
                f"scoring={name!r} needs a fitted model; wrap a function of (y_true, y_pred) "
                "in fastresample.metrics.make_metric."
            )
    if of_classes:
        labels = _classes(y_true, models, metrics, pos_label, labels)
    elif pos_label is not None or labels is not None:
        raise ValueError("pos_label and labels have no meaning in regression; leave them out.")
    predictions = {}
    for model, given in models.items():
        with _naming(model if len(models) > 1 else None):
            if of_classes:
                truth, own = _of_classes(y_true, given, metrics, sample_weight, pos_label, labels)
            else:
                truth, own = _of_values(y_true, given, sample_weight)
        predictions[model] = {output: array.copy() for output, array in own.items()}
    truth.values, truth.weights = truth.values.copy(), truth.weights.copy()
    truth.codes, truth.classes = truth.codes.copy(), truth.classes.copy()
    for name, metric in metrics.items():
        if any(metric._output(own) is None for own in predictions.values()):
            raise ValueError(
                f"scoring={name!r} needs {metric.needs.replace('_', ' ')}; "
                f"pass {_SOURCE_OF[metric.needs]}."
            )
        metric._check(truth)
    return truth, predictions


def _classes(
    y_true: Array,
    models: Mapping[str, Given],
    metrics: Mapping[str, Metric],
    pos_label: Any,
    labels: Any,
) -> Any:
    """The classes of all models together; None if the truth alone decides them."""
    if labels is not None:
        return as_vector("labels", labels)
    if not any("labels" in m._reads for m in metrics.values()):
        return None
    found = []
    for model, given in models.items():
        if given.y_pred is not None:
            with _naming(model if len(models) > 1 else None):
                truth, own = _arguments.of_labels(y_true, given.y_pred, None, pos_label, None)
            found.append(truth.classes[np.flatnonzero(np.bincount(own["labels"]))])
    if not found:
        return None
    named = {"y_true": y_true, "y_pred": np.concatenate(found)}
    return _arguments._encoded(named, None, pos_label)[0]


def _of_values(y_true: Array, given: Given, sample_weight: Any) -> tuple[Truth, Predictions]:
    if given.y_score is not None or given.threshold is not None or given.y_pred is None:
        raise ValueError("scoring is for numbers; pass y_pred, without y_score or threshold.")
    truth, predicted = _arguments.of_values(y_true, given.y_pred, sample_weight)
    if given.y_std is not None:
        predicted["std"] = _arguments.standard_deviations(given.y_std, len(y_true))
    return truth, predicted


def _of_classes(
    y_true: Array, given: Given, metrics: Mapping[str, Metric], *options: Any
) -> tuple[Truth, Predictions]:
    """`options` are the weights, the positive label and the classes."""
    if given.y_std is not None:
        raise ValueError("y_std has no meaning in classification; leave it out.")
    if given.threshold is not None and (given.y_pred is not None or given.y_score is None):
        raise ValueError("threshold turns y_score into labels; pass y_score, and no y_pred.")
    needs = {metric.needs for metric in metrics.values()}
    if given.y_score is None and (wanted := needs & {"scores", "probabilities"}):
        raise ValueError(f"scoring needs {min(wanted)}; pass them as y_score=, not as y_pred.")
    predicted: Predictions = {}
    if given.y_score is not None:
        truth, predicted = _arguments.of_scores(y_true, given.y_score, *options)
        if "probabilities" in needs:
            predicted |= _arguments.of_probabilities(y_true, given.y_score, *options)[1]
        if given.y_pred is None:
            predicted |= _labels_of_scores(truth, predicted, given.threshold)
        elif truth.classes[0] != truth.classes[-1]:
            options = *options[:2], truth.classes
    if given.y_pred is not None:
        own_truth, own = _arguments.of_labels(y_true, given.y_pred, *options)
        truth, predicted = own_truth if given.y_score is None else truth, predicted | own
    if "values" in needs and "labels" in predicted:  # Ordinal classes, scored as numbers.
        numeric, own = _arguments.of_values(y_true, truth.classes[predicted["labels"]], None)
        truth.values, predicted = numeric.values, predicted | own
    return truth, predicted


def _labels_of_scores(truth: Truth, predicted: Predictions, threshold: Any) -> Predictions:
    if truth.classes.size > 2:
        if threshold is not None:
            raise ValueError(
                f"threshold={threshold!r} is for two classes, but there are "
                f"{truth.classes.size}; leave it out, and the highest score wins."
            )
        return {"labels": predicted["decisions"].argmax(axis=1)}
    if threshold is None:
        return {}
    is_positive = positive_scores(truth, predicted) >= check_number("threshold", threshold)
    return {"labels": np.where(is_positive, truth.positive, 1 - truth.positive)}


@contextmanager
def _naming(model: str | None) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if model is None:
            raise
        raise ValueError(f"For the model {model!r}: {error}") from None
