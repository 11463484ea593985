"""The points at which `bias_variance` compares predictions, and what is known of y there."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastresample._core._checks import as_floats, as_vector, check_length, listing
from fastresample._core._features import count_rows, sliceable
from fastresample._core._truth import encode, find_classes
from fastresample._core._types import NO_INTS, Array, Floats, Floats2
from fastresample.metrics._arguments import check_probabilities
from fastresample.procedures.studies._studies import Sample, Source, draw, stacked
from fastresample.sources import _Synthetic


@dataclass(frozen=True)
class Points:
    X: Any
    expected: Floats2
    """As in `PredictionSums`. A last class stands for labels that no earlier draw showed."""
    classes: Array
    knows_noise: bool


def knows_mean(source: Source, is_classification: bool) -> bool:
    has_variance = is_classification or hasattr(source, "noise_variance")
    return callable(getattr(source, "mean", None)) and has_variance


def checked_test_rows(X_test: Any, drawn: Sample) -> Any:
    X_test = sliceable("X_test", X_test)
    if count_rows(X_test) == 0:
        raise ValueError("X_test has no rows; give at least one test point.")
    try:
        stacked(drawn, Sample(X_test, drawn.y[:0]))
    except Exception as error:
        raise ValueError(
            f"X_test ({_kind(X_test)}) does not match the source's X "
            f"({_kind(drawn.X)}); give the same kind of table, with the same columns."
        ) from error
    return X_test


def _kind(X: Any) -> str:
    return type(X).__name__ + (f" of shape {X.shape}" if hasattr(X, "shape") else "")


def make_points(source: Source, X: Any, y: Any, seen: Array, is_classification: bool) -> Points:
    """With `y` None, the source's mean is used. `seen` are targets that it has drawn."""
    if y is not None:
        y = as_vector("y_test", y)
        check_length("y_test", y.size, "X_test", count_rows(X))
    if not is_classification:
        if y is None:
            return Points(X, np.column_stack(_mean_and_variance(source, X)), NO_INTS, True)
        return Points(
            X, np.column_stack([as_floats("y_test", y), np.zeros(y.size)]), NO_INTS, False
        )
    if y is None:
        is_binary = isinstance(source, _Synthetic) and seen.dtype.kind == "i"
        classes = np.arange(2) if is_binary else find_classes("The source's y", seen)
        probabilities = _probabilities(source, X, classes)
    else:
        if (y.dtype.kind in "US") != (seen.dtype.kind in "US"):
            raise ValueError(
                f"y_test has labels such as {listing(y[:1])}, but the source draws "
                f"{listing(seen[:1])}; use the same labels."
            )
        classes = find_classes("y", np.concatenate([seen, y]))
        probabilities = encode("y_test", y, classes)[:, None] == np.arange(classes.size)
    return Points(X, np.pad(probabilities.astype(float), ((0, 0), (0, 1))), classes, y is None)


def redraw_targets(source: Source, X: Any, classes: Array, rng: np.random.Generator) -> Array:
    """New targets for the same rows."""
    if isinstance(source, _Synthetic):
        return source._draw_targets(X, rng)
    if classes.size:
        cumulative = _probabilities(source, X, classes).cumsum(axis=1)[:, :-1]
        labels: Array = classes[(rng.random((len(cumulative), 1)) >= cumulative).sum(axis=1)]
        return labels
    # The residuals of a fresh draw have the source's own shape of noise, normal or not.
    fresh = draw(source, count_rows(X), rng)
    (mean, variance), (fresh_mean, fresh_variance) = (
        _mean_and_variance(source, rows) for rows in (X, fresh.X)
    )
    standard = rng.standard_normal(mean.size)  # For rows without noise, which show no shape.
    np.divide(fresh.y - fresh_mean, np.sqrt(fresh_variance), out=standard, where=fresh_variance > 0)
    return mean + np.sqrt(variance) * standard


def _mean_and_variance(source: Any, X: Any) -> tuple[Floats, Floats]:
    mean, given = _by_row("source.mean(X)", source.mean(X), X), source.noise_variance
    given = given(X) if callable(given) else given
    variance = _by_row("source.noise_variance", given if np.ndim(given) else [given] * mean.size, X)
    if variance.min() < 0:
        raise ValueError(f"source.noise_variance is {variance.min()}; use zero or more.")
    return mean, variance


def _by_row(name: str, value: Any, X: Any) -> Floats:
    values = as_floats(name, as_vector(name, value))
    check_length(name, values.size, "X", count_rows(X))
    return values


def _probabilities(source: Any, X: Any, classes: Array) -> Floats2:
    given = as_floats("source.mean(X)", source.mean(X))
    check_length("source.mean(X)", len(given), "X", count_rows(X))
    if given.ndim == 1:
        if classes.size == 2 and classes.dtype.kind in "fiu":
            given = (given - float(classes[0])) / (float(classes[1]) - float(classes[0]))
        given = np.column_stack([1 - given, given])
    if given.shape[1] != classes.size:
        raise ValueError(
            f"source.mean(X) describes {given.shape[1]} classes, but the source drew the labels "
            f"{listing(classes)}; return a column of probabilities for each, in this order."
        )
    check_probabilities("The table of probabilities from source.mean(X)", given)
    return given
