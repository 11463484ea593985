"""Read the labels of subgroups as users hold them."""

from collections import defaultdict
from typing import Any

import numpy as np

from fastresample._core._checks import check_length
from fastresample._core._types import Ints
from fastresample._core._warnings import warn
from fastresample.errors import ResamplingWarning

MAX_SUBGROUPS = 1000


def rows_by_label(labels: Any, n_rows: int) -> dict[Any, Ints]:
    """In the order of a categorical's categories, and else sorted. Gaps belong to no subgroup."""
    column = _one_column(labels)
    check_length("labels", len(column), "the data", n_rows)
    found: dict[Any, list[int]] = defaultdict(list)
    gaps: list[int] = []
    for row, label in enumerate(_items(column)):
        try:
            hash(label)
        except TypeError:
            raise ValueError(f"labels holds {label!r:.60}; give one label per row.") from None
        # pandas' NA has no truth value, so it is known by its type.
        is_gap = label is None or type(label).__name__ == "NAType" or label != label
        (gaps if is_gap else found[label]).append(row)
    if not found:
        raise ValueError("labels is missing for every row, so there is no subgroup.")
    if len(found) > min(MAX_SUBGROUPS, max(20, n_rows // 2)):
        raise ValueError(
            f"labels has {len(found):,} distinct values in {n_rows:,} rows, and the limit is "
            f"{MAX_SUBGROUPS:,}, or one for every two rows; cut a measurement into bands."
        )
    if gaps:
        warn(
            f"labels is missing for {len(gaps):,} of {n_rows:,} rows, first at row {gaps[0]}. They "
            "are in no subgroup; fill in a label to score them too.",
            ResamplingWarning,
        )
    return {label: np.array(found[label], np.int64) for label in _in_order(list(found), column)}


def _one_column(labels: Any) -> Any:
    if isinstance(labels, str | bytes | dict | set) or not hasattr(labels, "__len__"):
        raise TypeError(f"labels={labels!r:.60} is not an array; give one label per row.")
    shape = getattr(labels, "shape", (0,))
    if len(shape) == 1:
        return labels
    if shape[1:] != (1,):
        raise ValueError(f"labels has shape {shape}; give one label per row.")
    return labels[next(iter(labels.columns))] if hasattr(labels, "columns") else labels[:, 0]


def _items(column: Any) -> list[Any]:
    if isinstance(column, np.ndarray) and column.dtype.kind in "mM":
        return list(column)  # As Python's, the finer ones would be integers.
    for method in ("to_list", "tolist", "to_pylist"):
        if hasattr(column, method):
            column = getattr(column, method)()
            break
    return [
        item.item() if isinstance(item, np.number | np.bool_ | np.str_) else item for item in column
    ]


def _in_order(labels: list[Any], column: Any) -> list[Any]:
    dtype = getattr(column, "dtype", None)
    if type(dtype).__name__ in ("CategoricalDtype", "Enum"):
        places = {label: at for at, label in enumerate(_items(dtype.categories))}  # type: ignore[union-attr]
        return sorted(labels, key=places.__getitem__)
    try:
        return sorted(labels)
    except TypeError:  # Of mixed types.
        return labels
