"""Confusion matrices."""

from typing import Any

import numpy as np

from fastresample._core._jit import kernel
from fastresample._core._truth import weight_of
from fastresample._core._types import Array, Floats, Ints, OutFloats3
from fastresample.metrics import _arguments


def confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    index: Any = None,
    sample_weight: Any = None,
    pos_label: Any = None,
    labels: Any = None,
) -> Array:
    """Counts, or sums of weights, with true classes in rows and predicted ones in columns.

    The arguments are those of a `Metric`. Classes are sorted, or ordered as `labels`,
    and come from all rows whatever `index` selects. Several sets give a stack of matrices.

    Examples
    --------
    >>> confusion_matrix([0, 1, 1], [0, 0, 1]).tolist()
    [[1, 0], [1, 1]]
    """
    truth, by_row = _arguments.of_labels(y_true, y_pred, sample_weight, pos_label, labels)
    sets, predicted, is_single = _arguments.selected(truth, by_row, index)
    sums = np.zeros((len(sets), truth.classes.size, truth.classes.size))
    _count(truth.codes, truth.weights, sets.rows, sets.offsets, predicted["labels"], sums)
    matrices: Array = sums if truth.weights.size else sums.astype(np.int64)
    return matrices[0] if is_single else matrices


@kernel
def _count(
    codes: Ints, weights: Floats, rows: Ints, offsets: Ints, labels: Ints, sums: OutFloats3
) -> None:
    for number in range(sums.shape[0]):
        for entry in range(offsets[number], offsets[number + 1]):
            sums[number, codes[rows[entry]], labels[entry]] += weight_of(weights, rows[entry])
