"""Check and encode the arguments of a direct call to a metric."""

from typing import Any

import numpy as np

from fastresample._core._checks import (
    as_floats,
    as_vector,
    as_weights,
    check_indices,
    check_length,
    listing,
)
from fastresample._core._features import has_rows
from fastresample._core._jit import kernel
from fastresample._core._predictions import Predictions, take
from fastresample._core._rows import RowSets
from fastresample._core._truth import (
    Truth,
    classification_truth,
    encode,
    find_classes,
    regression_truth,
)
from fastresample._core._types import NO_FLOATS, Array, Floats, Ints

_ZERO_ONE = np.array([0, 1])
_ZERO_ONE.flags.writeable = False


def of_values(y_true: Any, y_pred: Any, sample_weight: Any) -> tuple[Truth, Predictions]:
    actual, values = as_floats("y_true", y_true), as_floats("y_pred", y_pred)
    check_length("y_pred", len(values), "y_true", len(actual))
    if values.shape != actual.shape:
        raise ValueError(
            f"y_pred has shape {values.shape} but y_true has {actual.shape}; make them equal."
        )
    truth = regression_truth(actual, _weights(sample_weight, len(actual)))
    return truth, {"values": values.reshape(truth.values.shape)}


def standard_deviations(y_std: Any, n_rows: int) -> Floats:
    std = as_floats("y_std", y_std if has_rows(y_std) else np.full(n_rows, y_std))
    check_length("y_std", std.size, "y_true", n_rows)
    if (std <= 0).any():
        row = int(np.argmax(std <= 0))
        raise ValueError(f"y_std is {std[row]} at row {row}; use positive standard deviations.")
    return std


def of_labels(
    y_true: Any, y_pred: Any, sample_weight: Any, pos_label: Any, labels: Any
) -> tuple[Truth, Predictions]:
    named = {"y_true": as_vector("y_true", y_true), "y_pred": as_vector("y_pred", y_pred)}
    n_rows = named["y_true"].size
    check_length("y_pred", named["y_pred"].size, "y_true", n_rows)
    classes, (codes, predicted) = _encoded(named, labels, pos_label)
    truth = classification_truth(codes, classes, pos_label, _weights(sample_weight, n_rows))
    return truth, {"labels": predicted}


def of_scores(
    y_true: Any, y_score: Any, sample_weight: Any, pos_label: Any, labels: Any
) -> tuple[Truth, Predictions]:
    truth, scores = _with_scores(y_true, y_score, sample_weight, pos_label, labels)
    if scores.ndim == 2 and scores.shape[1] > 2:
        return truth, {"decisions": scores}
    if scores.ndim == 2:
        scores = np.ascontiguousarray(scores[:, truth.positive])
    return truth, {"decisions": (scores if truth.positive == 1 else -scores)[:, None]}


def of_probabilities(
    y_true: Any, y_score: Any, sample_weight: Any, pos_label: Any, labels: Any
) -> tuple[Truth, Predictions]:
    truth, given = _with_scores(y_true, y_score, sample_weight, pos_label, labels)
    check_probabilities("y_score", given)
    if given.ndim == 2:
        return truth, {"probabilities": given}
    both = np.empty((given.size, 2))
    both[:, truth.positive] = given
    both[:, 1 - truth.positive] = 1 - given
    return truth, {"probabilities": both}


def check_probabilities(name: str, given: Array) -> None:
    width = given.shape[1] if given.ndim == 2 else 1
    # Lets through float32 arithmetic, and tables that were rounded to two decimals.
    row = _first_improper_row(given.reshape(-1), width, 1e-6, min(0.005 * width + 1e-6, 0.05))
    if row >= 0:
        raise ValueError(
            f"{name} is {listing(np.atleast_1d(given[row]))} at row {row}; probabilities lie "
            "between 0 and 1 and sum to 1 over the classes."
        )


def selected(truth: Truth, by_row: Predictions, index: Any) -> tuple[RowSets, Predictions, bool]:
    """The sets that `index` names, their predictions, and whether it is one flat set."""
    n_rows = max(truth.codes.size, len(truth.values))
    if index is None:
        return RowSets.single(np.arange(n_rows)), by_row, True
    if isinstance(index, list | tuple) and len(index) and has_rows(index[0]):
        parts = [check_indices("index", part, n_rows) for part in index]
        if all(part.ndim == 1 for part in parts):
            sets = RowSets.of(parts)
            return sets, take(by_row, sets.rows), False
    else:
        rows = check_indices("index", index, n_rows)
        if rows.ndim in (1, 2):
            matrix = np.atleast_2d(rows)
            sets = RowSets(rows.reshape(-1), np.arange(len(matrix) + 1) * matrix.shape[1])
            return sets, take(by_row, sets.rows), rows.ndim == 1
    raise ValueError("index must be a flat array of rows, a matrix, or a list of flat arrays.")


def _weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return NO_FLOATS
    return as_weights("sample_weight", sample_weight, "y_true", n_rows)


def _with_scores(
    y_true: Any, y_score: Any, sample_weight: Any, pos_label: Any, labels: Any
) -> tuple[Truth, Array]:
    actual, scores = as_vector("y_true", y_true), as_floats("y_score", y_score)
    check_length("y_score", len(scores), "y_true", actual.size)
    classes, (codes,) = _encoded({"y_true": actual}, labels, pos_label)
    n_columns = scores.shape[1] if scores.ndim == 2 else 2
    if classes.size == 1 and scores.ndim == 1 and pos_label is not None:
        # Only the positive class occurs. The other needs a column, but no row refers to it.
        classes = np.repeat(classes, 2)
    if classes.size != n_columns:
        shape = f"{n_columns} columns" if scores.ndim == 2 else "one column, for two classes"
        remedy = (
            "merge labels that mean the same, or give one column per class"
            if classes.size > n_columns
            else "name all classes with labels, in the order of the columns"
        )
        raise ValueError(
            f"y_score has {shape}, but the labels found are {listing(classes)}; {remedy}."
        )
    weights = _weights(sample_weight, actual.size)
    return classification_truth(codes, classes, pos_label, weights), scores


def _encoded(named: dict[str, Array], labels: Any, pos_label: Any) -> tuple[Array, list[Ints]]:
    """The classes, and each array's codes."""
    if labels is not None:
        classes = as_vector("labels", labels)
        if classes.size == 0 or np.unique(classes).size < classes.size:
            raise ValueError(f"labels=[{listing(classes)}] is not valid; name each class once.")
    else:
        if all(array.dtype.kind in "ib" for array in named.values()):
            codes = [np.ascontiguousarray(array, np.int64) for array in named.values()]
            if pos_label in (None, 0, 1) and all(map(_is_zero_one, codes)):
                return _ZERO_ONE, codes
        classes = _classes_found(named, pos_label)
    return classes, [encode(name, array, classes) for name, array in named.items()]


def _classes_found(named: dict[str, Array], pos_label: Any) -> Array:
    found = [find_classes(name, array) for name, array in named.items()]
    if len({part.dtype.kind in "US" for part in found}) > 1:
        raise ValueError(
            f"y_true has labels such as {listing(found[0], 2)}, but y_pred has "
            f"{listing(found[1], 2)}; use the same labels in both."
        )
    classes = found[0] if len(found) == 1 else np.union1d(*found)
    if classes.size > 1:
        return classes
    # A sample may lack one of two classes, which is then implied.
    present = set(classes.tolist())
    if pos_label is not None and pos_label not in present:
        is_comparable = isinstance(pos_label, str) == (classes.dtype.kind == "U")
        return np.union1d(classes, [pos_label]) if is_comparable else classes
    if present <= {0, 1}:
        return _ZERO_ONE
    return np.array([-1, 1]) if present == {-1} and pos_label is None else classes


@kernel
def _is_zero_one(labels: Ints) -> bool:
    bits = 0
    for i in range(labels.size):
        bits |= labels[i]
    return bits >> 1 == 0


@kernel
def _first_improper_row(probabilities: Floats, width: int, slack: float, sum_slack: float) -> int:
    for row in range(probabilities.size // width):
        total = 0.0
        for i in range(row * width, (row + 1) * width):
            if not -slack <= probabilities[i] <= 1 + slack:
                return row
            total += probabilities[i]
        if width > 1 and abs(total - 1) > sum_slack:
            return row
    return -1
