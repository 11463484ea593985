"""The fitter for any estimator: clone, fit and predict, split by split."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastresample._core._predictions import ABSENT_CLASS_DECISION, Output, output_shape
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._truth import encode
from fastresample._core._types import Array, Ints
from fastresample._core._warnings import collect_warnings
from fastresample.fitters import _estimators
from fastresample.fitters._handover import Handover
from fastresample.fitters._inner_splits import choice_of, inner_splits, splitting_parts
from fastresample.fitters._own_validation import early_stoppers, warn_if_groups_are_split
from fastresample.fitters._protocol import Fault, Fitted, Request
from fastresample.fitters._routing import scorer_arguments
from fastresample.fitters._sandbox import current_guard
from fastresample.fitters._seeding import fit_seed, set_seed
from fastresample.metrics._arguments import check_probabilities
from fastresample.metrics._custom import can_call
from fastresample.metrics._timings import Stopwatch, timed
from fastresample.splitters._block import Block


class GenericFitter:
    def __init__(self, candidates: Sequence[Any], task: Task, request: Request) -> None:
        self._task, self._request = task, request
        self._refitters = [Refitter(candidate, task, request) for candidate in candidates]

    def predict(self, block: Block, queries: Sequence[RowSets]) -> list[Fitted]:
        results = [Fitted.blank(queries, self._request, self._task.truth) for _ in self._refitters]
        for refitter, fitted in zip(self._refitters, results, strict=True):
            if refitter.splitting_parts:
                fitted.choices = [None] * len(block)
            for split in range(len(block)):
                refitter.run(block, split, queries, fitted)
        return results


class Refitter:
    """Runs the real estimator on single splits. Fast paths fall back on it too."""

    def __init__(
        self, estimator: Any, task: Task, request: Request, seed_places: Sequence[int] = ()
    ) -> None:
        """For steps of an estimator, `seed_places` numbers their unseeded parts as it does."""
        self._template, self._seed_places = _estimators.fresh_copy(estimator), seed_places
        self._task, self._request = task, request
        self._data = Handover(task, _estimators.is_pairwise(estimator))
        self._is_unseeded = any(True for _ in _estimators.unseeded_parts(self._template))
        self.splitting_parts = splitting_parts(self._template)
        self._early_stoppers = early_stoppers(self._template, task)
        self._fit_arguments = _estimators.fit_arguments(estimator, task)
        self._scorer_arguments = {
            name: scorer_arguments(scorer, task)
            for name, scorer in request.scorers.items()
            if not isinstance(scorer, Stopwatch)
        }
        self._times_predict = Stopwatch("predict") in request.scorers.values()

    def on(self, task: Task) -> "Refitter":
        """For `fit` on other data, without arguments."""
        other = copy.copy(self)
        other._task, other._data = task, replace(self._data, task=task)
        return other

    def run(self, block: Block, split: int, queries: Sequence[RowSets], fitted: Fitted) -> None:
        """Write the predictions of split `split` of `block` into `fitted`, or its fault."""
        guard = current_guard()
        if guard is None:
            self._run(block, split, queries, fitted)
            return
        asked = [sets.part(split, split + 1) for sets in queries]
        try:
            own = guard.call(self, block.part(split, split + 1), asked)
        except (TimeoutError, ChildProcessError) as error:
            if self._request.raise_errors:
                error.add_note(f"Raised on split {block.first + split}.")
                raise
            own = Fitted.blank(asked, self._request, self._task.truth)
            own.failed[0], own.faults = True, [Fault.of(block.first + split, None, error)]
            own.models = [None] if self._request.keep_models else []
        fitted.include(split, queries, own)

    def __call__(self, block: Block, queries: Sequence[RowSets]) -> Fitted:
        """What a guard's child process does with a block of one split."""
        fitted = Fitted.blank(queries, self._request, self._task.truth)
        fitted.choices = [None] if self.splitting_parts else []
        self._run(block, 0, queries, fitted)
        return fitted

    def _run(self, block: Block, split: int, queries: Sequence[RowSets], fitted: Fitted) -> None:
        number, model = block.first + split, None
        train = block.train_of(split)

        def attempt(data: Handover) -> Any:
            model, fit_time = self._timed_fit(data, train, number)
            seconds = {"fit": fit_time}
            faults: list[Fault] = []
            for query, sets in enumerate(queries):
                rows = sets[split]
                if rows.size:
                    plain = None
                    if self._times_predict:  # First, since a model may remember its answers.
                        plain, seconds["predict"] = timed(model.predict, data.features(rows, train))
                    for output, array in self._predict(data, model, rows, train, plain).items():
                        fitted.predictions[query][output][sets.span(split)] = array
                    for name, scorer in self._request.scorers.items():
                        fitted.scorer_scores[name][query, split] = (
                            seconds[scorer.method]
                            if isinstance(scorer, Stopwatch)
                            else self._call_scorer(name, data, model, rows, train, number, faults)
                        )
            fitted.faults += faults
            return model

        try:
            model = self._with_usable_labels(attempt, train)
        except Exception as error:
            if self._request.raise_errors:
                error.add_note(f"Raised on split {number}.")
                raise
            fitted.failed[split] = True
            fitted.faults.append(Fault.of(number, None, error))
        if fitted.choices and not fitted.failed[split]:
            fitted.choices[split] = choice_of(model, self.splitting_parts)
        if self._request.keep_models:
            fitted.models.append(None if fitted.failed[split] else model)

    def fit(self, train: Ints, number: int) -> Any:
        """A fresh model fitted on `train`, with the seeds of split `number`."""
        return self._with_usable_labels(partial(self._fit, train=train, number=number), train)

    def _with_usable_labels(self, attempt: Callable[[Handover], Any], train: Ints) -> Any:
        """A bootstrap repeats index labels, on which a join multiplies rows. They are kept
        unless that fails, since other steps read dates or keys from them."""
        try:
            return attempt(self._data)
        except Exception as error:
            if not self._data.repeats_labels(train):
                raise
            try:
                if self._ignores_labels:
                    return attempt(replace(self._data, relabels=True))
                error.add_note(
                    "The training rows repeat index labels, and the model predicts otherwise with "
                    "new ones. Put what it looks up by the index into columns of X."
                )
            except Exception as second:
                if str(second) != str(error):
                    error.add_note(f"With an index without repeats, it raised {second!r}.")
            raise

    @cached_property
    def _ignores_labels(self) -> bool:
        """Whether new labels leave its predictions as they are, on rows whose own are distinct."""
        rows, answers = self._data.distinctly_labelled(), []
        for data in (self._data, replace(self._data, relabels=True)):
            with collect_warnings():
                model = self._fit(data, rows, -1)
                methods = ("predict_proba", "decision_function", "predict", "transform")
                ask = next(getattr(model, name) for name in methods if hasattr(model, name))
                # Backwards, so that labels that were learnt do not come with the same rows.
                answer = ask(data.features(rows[::-1], rows))
            answers.append(answer.toarray() if hasattr(answer, "toarray") else np.asarray(answer))
        own, new = answers
        if own.dtype.kind != "f":
            return np.array_equal(own, new)
        return own.shape == new.shape and np.allclose(own, new, 1e-6, 1e-6 * own.std(), True)

    def _fit(self, data: Handover, train: Ints, number: int) -> Any:
        return self._timed_fit(data, train, number)[0]

    def _timed_fit(self, data: Handover, train: Ints, number: int) -> tuple[Any, float]:
        """The model, and the seconds in its `fit` alone."""
        model = _estimators.fresh_copy(self._template)
        unseeded = _estimators.unseeded_parts(model) if self._is_unseeded else ()
        arguments = data.arguments(self._fit_arguments, train)
        warn_if_groups_are_split(self._early_stoppers, self._task, train)
        with inner_splits(model, self.splitting_parts, self._task, train):
            for position, part in enumerate(unseeded):
                place = self._seed_places[position] if self._seed_places else position
                set_seed(part, fit_seed(self._request.seed, number, place))
            _, seconds = timed(model.fit, *data.pair(train, train), **arguments)
        return model, seconds

    def _predict(
        self, data: Handover, model: Any, rows: Ints, train: Ints, plain: Any = None
    ) -> dict[Output, Array]:
        """Call each method that is needed once, and check what it returns.

        `plain` is the answer of `predict`, if that was called already.
        """
        outputs, truth = self._request.outputs, self._task.truth
        # Each method gets its own rows, since a step with copy=False overwrites them.
        features, n_rows = partial(data.features, rows, train), rows.size
        raw: dict[Output, Any] = {}
        if "std" in outputs:
            raw["values"], raw["std"] = model.predict(features(), return_std=True)
        elif "values" in outputs:
            raw["values"] = model.predict(features()) if plain is None else plain
        checked = {
            output: _numbers("predict", array, (n_rows, *output_shape(output, truth)))
            for output, array in raw.items()
        }
        if "labels" in outputs:
            plain = model.predict(features()) if plain is None else plain
            labels = _shaped("predict", np.asarray(plain), (n_rows,))
            checked["labels"] = encode("The result of predict", labels, truth.classes)
        if "probabilities" in outputs or "decisions" in outputs:
            seen = self._seen_classes(model, train)
            if "probabilities" in outputs:
                given = model.predict_proba(features())
                checked["probabilities"] = self._probabilities(given, seen, n_rows)
            if "decisions" in outputs:
                if hasattr(model, "decision_function"):
                    given = model.decision_function(features())
                else:  # A search's winner may rank by probabilities, where its rivals cannot.
                    given = model.predict_proba(features())
                checked["decisions"] = self._decisions(given, seen, n_rows)
        return checked

    def _seen_classes(self, model: Any, train: Ints) -> Ints:
        """The task's code for each of the model's columns."""
        truth = self._task.truth
        if not hasattr(model, "classes_"):
            return np.unique(truth.codes[train])
        own = np.asarray(model.classes_)
        if own.tolist() == truth.classes.tolist():
            return np.arange(own.size)
        return encode("The model's classes_", own, truth.classes)

    def _probabilities(self, given: Any, seen: Ints, n_rows: int) -> Array:
        n_classes = self._task.truth.classes.size
        given = np.asarray(given)
        if seen.size < n_classes and given.shape == (n_rows, n_classes):
            seen = np.arange(n_classes)  # It knows of classes that it was not shown.
        table = np.zeros((n_rows, n_classes))
        table[:, seen] = _shaped("predict_proba", given, (n_rows, seen.size))
        check_probabilities("The result of predict_proba", table)
        return table

    def _decisions(self, raw: Any, seen: Ints, n_rows: int) -> Array:
        n_classes = self._task.truth.classes.size
        is_one_column = seen.size <= 2 and np.size(raw) == n_rows
        given = _numbers("decision_function", raw, (n_rows, 1 if is_one_column else seen.size))
        if n_classes == 2:  # The last column belongs to the last class seen.
            return given[:, -1:] if seen[-1] == 1 else -given[:, -1:]
        table = np.full((n_rows, n_classes), ABSENT_CLASS_DECISION)
        table[:, seen] = np.hstack([-given, given]) if is_one_column and seen.size == 2 else given
        return table

    def _call_scorer(
        self,
        name: str,
        data: Handover,
        model: Any,
        rows: Ints,
        train: Ints,
        number: int,
        faults: list[Fault],
    ) -> float:
        arguments = data.arguments(self._scorer_arguments[name], rows)
        scorer, given = self._request.scorers[name], data.pair(rows, train)
        if len(given) == 1 and not can_call(scorer, 2):
            given = *given, None
        try:
            return float(scorer(model, *given, **arguments))
        except Exception as error:
            if self._request.raise_errors:
                raise
            faults.append(Fault.of(number, name, error))
            return np.nan


def _shaped(method: str, array: Array, shape: tuple[int, ...]) -> Array:
    if array.shape == shape:
        return array
    if array.shape in (shape[:1], (*shape, 1)) and array.size == np.prod(shape):
        return array.reshape(shape)
    raise ValueError(f"{method} returned shape {array.shape}, but {shape} was expected.")


def _numbers(method: str, given: Any, shape: tuple[int, ...]) -> Array:
    array = _shaped(method, np.asarray(given, np.float64), shape)
    if not np.isfinite(array).all():
        raise ValueError(f"{method} returned NaN or infinite values.")
    return array
