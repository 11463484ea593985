"""What fitters hand to metrics."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Literal, TypeAlias

import numpy as np

from fastresample._core._truth import Truth
from fastresample._core._types import Array

Output: TypeAlias = Literal["labels", "probabilities", "decisions", "values", "std", "drift"]

Predictions: TypeAlias = dict[Output, Array]
"""C-contiguous arrays with one item per entry of a `RowSets`.

- ``labels``: int64 class codes.
- ``probabilities``: entries × the task's classes.
- ``decisions``: entries × classes; for two classes one column, that of code 1.
- ``values``: entries × outputs.
- ``std``: the predictive standard deviation.
- ``drift``: how far the estimator's decision values may lie from these. A path that is asked for
  it also vouches for fits that it would otherwise repeat or hand back.
"""

ABSENT_CLASS_DECISION = -1e300
"""The decision value of a class that a training set lacked: last, but finite."""


def output_shape(output: Output, truth: Truth) -> tuple[int, ...]:
    """The shape of one entry."""
    n_classes = truth.classes.size
    if output == "values":
        return (truth.values.shape[1],)
    if output == "probabilities":
        return (n_classes,)
    if output == "decisions":
        return (1 if n_classes == 2 else n_classes,)
    return ()


def allocate(outputs: Collection[Output], n_entries: int, truth: Truth) -> Predictions:
    """Zeros, so that the entries of a failed fit are still safe for kernels."""
    return {
        output: np.zeros(
            (n_entries, *output_shape(output, truth)), np.int64 if output == "labels" else float
        )
        for output in outputs
    }


def take(predictions: Predictions, entries: Array | slice) -> Predictions:
    return {output: array[entries] for output, array in predictions.items()}


def join(parts: Sequence[Predictions]) -> Predictions:
    return {output: np.concatenate([part[output] for part in parts]) for output in parts[0]}
