"""Targets that we do not read, but pass through by position to the model and its scorers."""

from typing import Any

import numpy as np
import scipy.sparse

from fastresample._core._checks import as_array
from fastresample._core._features import sliceable

PASSED_THROUGH = "a y that is structured, multilabel or None"


def is_unreadable(y: Any) -> bool:
    """Whether it is passed through whatever the model. A table of labels is for classifiers."""
    if isinstance(y, np.ndarray):  # First, since simulations ask this of every data set.
        return y.dtype.names is not None
    return y is None or bool(scipy.sparse.issparse(y))


def is_structured(y: Any) -> bool:
    return isinstance(y, np.ndarray) and y.dtype.names is not None


def is_passed_through(y: Any, is_classification: bool) -> bool:
    """By its look alone, so that a faulty y raises nothing here."""
    if (is_unread := is_unreadable(y)) or not is_classification:
        return is_unread
    shape = y.shape if hasattr(y, "shape") else np.asarray(y, object).shape
    return len(shape) > 1 and shape[1:] != (1,)


def checked_target(y: Any) -> Any:
    """An array without missing values, a sparse matrix whose rows can be taken, or None."""
    if not is_unreadable(y):
        return as_array("y", y)
    if is_structured(y):
        for field in y.dtype.names:
            # Infinity may stand for an open end, as in interval censoring.
            if y[field].dtype.kind in "fmM" and (gaps := np.argwhere(np.isnan(y[field]))).size:
                raise ValueError(
                    f"y[{field!r}] is missing at row {gaps[0, 0]}; drop or fill in such rows."
                )
    return None if y is None else sliceable("y", y)


def kind_of_target(y: Any) -> str:
    """Of one that is passed through, to follow "y is"."""
    if y is None:
        return "None"
    if is_structured(y):
        return "a structured array"
    return "a sparse matrix" if scipy.sparse.issparse(y) else "multilabel"


def by_field(y: Any) -> Any:
    """For a fingerprint: a structured array's bytes lack its names, and may hold padding."""
    return {field: y[field] for field in y.dtype.names} if is_structured(y) else y
