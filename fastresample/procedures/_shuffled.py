"""The same X with other targets, for both permutation tests."""

from dataclasses import replace
from typing import Any

from fastresample._core._task import Task
from fastresample._core._types import Ints


def with_same_features(task: Task, **changes: Any) -> Task:
    """It shares what has been made of X, which is then not read again."""
    other = replace(task, **changes)
    vars(other).update(matrix=task.matrix, readings=task.readings)
    return other


def shuffled_task(task: Task, order: Ints, is_labelled: bool = True) -> Task:
    """Row `i` has the target of row ``order[i]``, and keeps all else.

    Only the user's code reads y as a series, which takes a while to make.
    """
    truth = task.truth if is_labelled else replace(task.truth, given=None)
    truth = replace(truth.of_rows(order), weights=truth.weights)
    if hasattr(truth.given, "iloc"):  # Or a model that aligns X and y would undo the shuffle.
        truth.given.index = task.truth.given.index
    return with_same_features(task, y=task.y[order], truth=truth)
