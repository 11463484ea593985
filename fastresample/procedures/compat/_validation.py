"""Scores and predictions by split, part from a fast path and part from scikit-learn.

scikit-learn always does the first split. That checks the arguments, shows the warnings, keys
and types that the call has, and tests the fast path. It then does the splits that are in doubt.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from sklearn import model_selection as sk

from fastresample.procedures.compat._real import HandBack, Trial, draw, fit_and_apply, splitter_of
from fastresample.procedures.compat._shortcut import Call, Shortcut, find_shortcut
from fastresample.procedures.compat._splits import DrawnSplits, Resumed

_OF_CLASSES = ("predict_proba", "decision_function")


def cross_validate(call: Call, engine: str) -> Any:
    return _shared(sk.cross_validate, _scores, call, find_shortcut(call, engine))


def cross_val_score(call: Call, engine: str) -> Any:
    def test_scores(call: Call, shortcut: Shortcut, splits: DrawnSplits) -> Any:
        return _scores(call, shortcut, splits)["test_score"]

    shortcut = find_shortcut(call, engine, obstacle_of_single(call["scoring"]))
    return _shared(sk.cross_val_score, test_scores, call, shortcut)


def cross_val_predict(call: Call, engine: str) -> Any:
    method, own, obstacle = call["method"], call, None
    if not isinstance(method, str) or method not in ("predict", *_OF_CLASSES):
        obstacle = f"method={method!r} needs real fits"
    elif not isinstance(call["pre_dispatch"], int | str | None):
        obstacle = "pre_dispatch is not valid"
    shortcut = find_shortcut(call, engine, obstacle)
    if shortcut is not None and method in _OF_CLASSES:
        # scikit-learn fits these on class codes, which is what a class_weight then refers to.
        own = {**call, "y": shortcut.task.truth.codes}
        if np.ndim(call["y"]) > 1:
            shortcut = find_shortcut(call, engine, "y is a column; flatten it")
        elif not np.array_equal(shortcut.task.y, own["y"]):
            shortcut = find_shortcut(own, engine)
    return _shared(sk.cross_val_predict, partial(_predictions, own["y"]), call, shortcut)


def obstacle_of_single(scoring: Any) -> str | None:
    is_single = scoring is None or isinstance(scoring, str) or callable(scoring)
    return None if is_single else "scoring must be one name or one scorer"


def _shared(
    original: Callable[..., Any],
    ours: Callable[[Call, Shortcut, DrawnSplits], Any],
    call: Call,
    shortcut: Shortcut | None,
) -> Any:
    if shortcut is None:
        return original(**call)
    splitter = splitter_of(call)
    pairs = draw(call, splitter, call["y"])
    # Where scikit-learn makes a list, a splitter that refills its arrays has other results.
    listed = list(pairs) if call.get("return_indices") or "method" in call else None
    splits = DrawnSplits(pairs if listed is None else listed, shortcut.task.n_rows)
    if shortcut.repays(splits):
        with suppress(HandBack):
            result = ours(call, shortcut, splits)
            if listed is not None and "method" not in call:
                result["indices"]["train"], result["indices"]["test"] = zip(*listed, strict=True)
            return result
    return original(**{**call, "cv": Resumed(splits if listed is None else listed, splitter)})


def _scores(call: Call, shortcut: Shortcut, splits: DrawnSplits) -> dict[str, Any]:
    if not isinstance(call["error_score"], float | int) and call["error_score"] != "raise":
        raise HandBack
    trial = Trial()

    def real(numbers: Sequence[int], **changes: Any) -> Any:
        changes.update(cv=Resumed(splits.pairs(numbers)), error_score="raise")
        return trial(sk.cross_validate, **{**call, **changes})

    first = real([0], n_jobs=1)
    sides = ["test", "train"][: 1 + shortcut.scores_train]
    keys = [f"{side}_{name}" for name in shortcut.metrics for side in sides]
    done = None if trial.has_trouble else shortcut.run(splits)
    table, is_left = np.empty((len(splits), len(keys) + 2)), np.ones(len(splits), bool)
    if done is not None and (
        not done.is_sure[0] or shortcut.agrees(done.values[0], np.ravel([first[k] for k in keys]))
    ):
        table, is_left = np.hstack([done.values, done.seconds]), ~done.is_sure
    left = (1 + np.flatnonzero(is_left[1:])).tolist()
    rest = real(left, return_indices=False) if left else None
    result = dict(first)
    for key, column in zip([*keys, "fit_time", "score_time"], table.T, strict=True):
        result[key] = column.copy()
        result[key][0] = first[key][0]
        if rest is not None:
            result[key][left] = rest[key]
    trial.release()
    return result


def _predictions(y: Any, call: Call, shortcut: Shortcut, splits: DrawnSplits) -> Any:
    truth, rows = shortcut.task.truth, splits.tested_rows
    if rows.size != splits.n_rows or not np.bincount(rows, minlength=rows.size).all():
        raise HandBack
    trial, predict = Trial(), partial(_predict, call["method"], truth.classes.size)

    def real(numbers: Sequence[int], n_jobs: int | None) -> Any:
        work = ((y, pair) for pair in splits.pairs(numbers))
        return trial(fit_and_apply, call, work, predict, n_jobs)

    (first,) = real([0], 1)
    result = np.empty((rows.size, *first.shape[1:]), first.dtype)
    done = None if trial.has_trouble else shortcut.run(splits)
    is_left = np.ones(len(splits), bool)
    if done is not None:
        is_labels = truth.is_classification and call["method"] == "predict"
        ours = (truth.classes[done.values] if is_labels else done.values).reshape(result.shape)
        agrees = np.array_equal if is_labels and shortcut.is_exact else shortcut.agrees
        if not done.is_sure[0] or agrees(ours[: len(first)], first):
            if not np.can_cast(ours.dtype, first.dtype, "same_kind" if not is_labels else "safe"):
                raise HandBack
            result[rows], is_left = ours, ~done.is_sure
    left = (1 + np.flatnonzero(is_left[1:])).tolist()
    parts = [first, *(real(left, call["n_jobs"]) if left else [])]
    if any(part.dtype != first.dtype for part in parts):
        raise HandBack
    for number, part in zip([0, *left], parts, strict=True):
        result[splits[number][1]] = part
    trial.release()
    return result


def _predict(method: str, n_classes: int, model: Any, X: Any, y: Any) -> Any:
    if method in _OF_CLASSES and model.classes_.size < n_classes:
        raise HandBack  # scikit-learn has its own rules for the missing columns.
    return getattr(model, method)(X)
