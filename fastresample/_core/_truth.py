"""The encoded targets that metrics score against."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastresample._core._checks import listing
from fastresample._core._features import take_rows
from fastresample._core._jit import inlined
from fastresample._core._stored import stored
from fastresample._core._targets import PASSED_THROUGH
from fastresample._core._types import NO_FLOATS, NO_INTS, Array, Floats, Floats2, Ints

MAX_CLASSES = 10_000

_NO_VALUES: Floats2 = np.empty((0, 0))


@stored("truth")
@dataclass
class Truth:
    """One entry per row of the data. What does not apply is empty."""

    values: Floats2
    """Numeric targets, rows × outputs."""
    weights: Floats
    codes: Ints
    classes: Array
    positive: int = 1
    """The code of the class that a 1-D score belongs to."""
    positive_is_known: bool = False
    """False when `positive` is merely the greater label."""
    given: Any = None
    """y itself if it came as a series or frame, whose type and index the user's code may read."""

    @property
    def is_classification(self) -> bool:
        return self.classes.size > 0

    @property
    def is_passed_through(self) -> bool:
        """Whether only the model and its scorers read y. `values` then has rows, but no columns."""
        return self.values.shape[1] == 0 == self.classes.size

    def check_is_read(self, what: str) -> None:
        if self.is_passed_through:
            raise ValueError(
                f"There are no {what} for {PASSED_THROUGH}, which only the model and its scorers "
                "read; use a scorer, or keep='models' and ask the fitted models."
            )

    def of_rows(self, rows: Ints) -> "Truth":
        """These rows as a data set of their own, with the same classes."""
        values, weights, codes = (of_rows(a, rows) for a in (self.values, self.weights, self.codes))
        values = self.values[rows] if self.is_passed_through else values
        given = None if self.given is None else take_rows(self.given, rows)
        return replace(self, values=values, weights=weights, codes=codes, given=given)


def of_rows(by_row: Array, rows: Ints) -> Array:
    """An array that is empty, because it does not apply, stays so."""
    return by_row[rows] if by_row.size else by_row


def weights_of(weights: Floats, rows: Ints) -> Floats:
    """An empty array means that all are 1."""
    return weights[rows] if weights.size else np.ones(rows.size)


def regression_truth(values: Array, weights: Floats = NO_FLOATS) -> Truth:
    return Truth(values[:, None] if values.ndim == 1 else values, weights, NO_INTS, NO_INTS)


def classification_truth(
    codes: Ints, classes: Array, pos_label: Any = None, weights: Floats = NO_FLOATS
) -> Truth:
    labels = classes.tolist()
    if pos_label is not None:
        if pos_label not in labels:
            raise ValueError(
                f"pos_label={pos_label!r} is not among the labels; use one of {listing(labels)}."
            )
        return Truth(_NO_VALUES, weights, codes, classes, labels.index(pos_label), True)
    greatest = labels.index(max(labels))
    is_known = len(labels) == 2 and labels[greatest] == 1 and labels[1 - greatest] in (0, -1)
    return Truth(_NO_VALUES, weights, codes, classes, greatest, is_known)


def class_code(truth: Truth, pos_label: Any) -> int:
    """Of the class to set against the rest. Of two, by default the positive one."""
    labels = truth.classes.tolist()
    if pos_label is None and len(labels) <= 2:
        return truth.positive
    if pos_label not in labels:
        raise ValueError(
            f"pos_label={pos_label!r} does not name a class; use one of {listing(labels)}."
        )
    return int(labels.index(pos_label))


def find_classes(name: str, labels: Array) -> Array:
    """The sorted distinct labels, unless they cannot be classes."""
    if labels.dtype.kind == "f" and (fractional := labels != np.floor(labels)).any():
        row = int(fractional.argmax())
        raise ValueError(
            f"{name} is continuous ({labels[row]} at row {row}), but class labels are needed; "
            "use a regressor and a regression metric, or turn the values into classes."
        )
    classes = np.unique(labels)
    if classes.size > MAX_CLASSES:
        raise ValueError(
            f"{name} has {classes.size} distinct labels, over the limit of {MAX_CLASSES} classes; "
            "it looks like an ID column or a continuous target."
        )
    return classes


def encode(name: str, labels: Array, classes: Array) -> Ints:
    """The position of each label in `classes`, which need not be sorted."""
    is_text = labels.dtype.kind in "US", classes.dtype.kind in "US"
    if is_text[0] != is_text[1] and "O" not in (labels.dtype.kind, classes.dtype.kind):
        codes, unknown = NO_INTS, np.ones(labels.size, bool)
    else:
        order = classes.argsort()
        codes = order.take(classes.searchsorted(labels, sorter=order), mode="clip")
        unknown = classes[codes] != labels
    if unknown.any():
        raise ValueError(
            f"{name} has the label {listing(labels[unknown][:1])}, "
            f"which is not among the classes {listing(classes)}."
        )
    return codes


@inlined
def weight_of(weights: Floats, row: Any) -> Any:
    """A row's weight, where an empty array means that all are 1."""
    return weights[row] if weights.size else 1.0
