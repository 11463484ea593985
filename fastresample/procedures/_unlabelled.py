"""Semi-supervised data, in which −1 marks a row without a label and is not a class."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from fastresample._core._task import Task
from fastresample._core._truth import classification_truth, weights_of
from fastresample._core._warnings import collect_warnings
from fastresample.fitters._generic import Refitter
from fastresample.fitters._protocol import Request
from fastresample.splitters._plan import Plan

_UNLABELLED = -1


def without_unlabelled(
    task: Task, plan: Plan, estimators: Iterable[Any], seed: int, scores_train: bool = False
) -> Task:
    """Drop −1 from the classes, if no split tests it and no model learns it."""
    truth = task.truth
    if truth.classes.size < 3 or truth.classes.tolist()[0] != _UNLABELLED:
        return task
    is_unlabelled = truth.codes == 0
    if any(is_unlabelled[split.test.rows].any() for split in plan.peek()):
        return task
    if not all(_ignores_it(estimator, task, seed) for estimator in estimators):
        return task
    weights = truth.weights
    if scores_train:  # These rows get the code of another class, which no score may read.
        weights = weights_of(weights, np.arange(task.n_rows)) * ~is_unlabelled
    pos_label = truth.classes[truth.positive].item() if truth.positive_is_known else None
    own = classification_truth((truth.codes - 1).clip(0), truth.classes[1:], pos_label, weights)
    return replace(task, truth=replace(own, values=truth.values, given=truth.given))


def _ignores_it(estimator: Any, task: Task, seed: int) -> bool:
    refitter = Refitter(estimator, task, Request(frozenset(), seed))
    with collect_warnings():
        try:
            return _UNLABELLED not in refitter.fit(np.arange(task.n_rows), -1).classes_
        except Exception:  # It names no classes, or fails, which the splits will report.
            return False
