"""A data set, checked and encoded once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from fastresample._core._checks import (
    as_floats,
    as_vector,
    as_weights,
    check_length,
    listing,
)
from fastresample._core._features import Matrix, as_labelled, as_matrix, count_rows, sliceable
from fastresample._core._targets import checked_target, is_passed_through, kind_of_target
from fastresample._core._truth import Truth, classification_truth, find_classes, regression_truth
from fastresample._core._types import NO_FLOATS, NO_INTS, Array, Floats, Ints


@dataclass(frozen=True, eq=False)
class Task:
    X: Any
    """As the user gave it."""
    y: Any
    """An array with its original labels. One that is passed through may be sparse, or None."""
    truth: Truth
    groups: Ints = field(default_factory=lambda: NO_INTS)
    """Codes from 0, or empty."""
    fit_weights: Floats = field(default_factory=lambda: NO_FLOATS)
    params: Mapping[str, Any] = field(default_factory=dict)
    given_groups: Array | None = None
    """The groups' own labels, for foreign splitters."""
    claimed: frozenset[str] = frozenset()
    """The `params` that metadata routing sends to the splitter or a scorer."""

    @property
    def n_rows(self) -> int:
        n_rows: int = (self.truth.values if self.y is None else self.y).shape[0]
        return n_rows

    @property
    def target(self) -> Any:
        """y for the user's code."""
        return self.y if self.truth.given is None else self.truth.given

    @cached_property
    def matrix(self) -> Matrix:
        return as_matrix(self.X)

    @cached_property
    def readings(self) -> dict[Any, Any]:
        """What steps and paths have made of X alone."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        # A worker rebuilds the matrix and the readings, so that X travels once.
        return {item.name: getattr(self, item.name) for item in fields(self)}


def make_task(
    X: Any,
    y: Any,
    *,
    is_classification: bool,
    groups: Any = None,
    sample_weight: Any = None,
    score_weight: Any = None,
    params: Mapping[str, Any] | None = None,
    pos_label: Any = None,
) -> Task:
    X = sliceable("X", X)
    n_rows = count_rows(X)
    given, y = y, checked_target(y)
    if y is not None:
        check_length("y", y.shape[0], "X", n_rows)
    if n_rows < 2:
        raise ValueError(f"X has {n_rows} rows; resampling needs at least 2.")

    fit_weights = score_weights = NO_FLOATS
    if sample_weight is not None:
        fit_weights = score_weights = as_weights("sample_weight", sample_weight, "X", n_rows)
    if score_weight is not None:
        score_weights = as_weights("score_weight", score_weight, "X", n_rows)
    if params is not None and not isinstance(params, Mapping):
        raise TypeError(f"params is a {type(params).__name__}; pass a dict of fit arguments.")

    if is_passed_through(y, is_classification):
        if pos_label is not None:
            raise ValueError(
                f"pos_label={pos_label!r} has no meaning where y is {kind_of_target(y)}; "
                "leave it out."
            )
        truth = regression_truth(np.empty((n_rows, 0)), score_weights)
    elif is_classification:
        truth = _class_truth(y, pos_label, score_weights)
    elif pos_label is not None:
        raise ValueError(f"pos_label={pos_label!r} has no meaning in regression; leave it out.")
    else:
        truth = regression_truth(as_floats("y", y), score_weights)
    truth.given = as_labelled(given, y) if isinstance(y, np.ndarray) else None
    groups = None if groups is None else as_vector("groups", groups)
    return Task(X, y, truth, encode_groups(groups, n_rows), fit_weights, dict(params or {}), groups)


def encode_groups(groups: Any, n_rows: int) -> Ints:
    if groups is None:
        return NO_INTS
    labels = as_vector("groups", groups)
    check_length("groups", labels.size, "X", n_rows)
    return np.unique(labels, return_inverse=True)[1]


def _class_truth(y: Array, pos_label: Any, weights: Floats) -> Truth:
    classes = find_classes("y", y)
    if y.size > 20 and classes.size > 0.9 * y.size:
        raise ValueError(
            f"y has {classes.size} distinct labels in {y.size} rows, so it looks like an ID column "
            "or a continuous target; pass class labels, or use a regressor."
        )
    if y.dtype.kind == "f" and classes.size > max(20, y.size / 3):
        raise ValueError(
            f"y has {classes.size} distinct floats in {y.size} rows, so it looks like a continuous "
            "target; use a regressor, or pass the labels as integers if they are classes."
        )
    if classes.size < 2:
        raise ValueError(f"y has the single label {listing(classes)}; a classifier needs two.")
    truth = classification_truth(classes.searchsorted(y), classes, pos_label, weights)
    if y.dtype.kind in "fiub":  # Ordinal classes can be scored as numbers too.
        truth.values = y.astype(np.float64)[:, None]
    return truth
