"""The fast path of `SVC` and `SVR`: it takes libsvm's own steps, and stops with it."""

import numbers
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
from sklearn.svm import SVC, SVR

from fastresample._core._predictions import Output, Predictions, take
from fastresample._core._rows import RowSets
from fastresample._core._task import Task, make_task
from fastresample._core._types import NO_FLOATS
from fastresample._sklearn import LIBSVM_ROUNDS_AS_WRITTEN, UNSET
from fastresample.fitters._fast_path import FastPath, Recipe, half_precision_obstacle
from fastresample.fitters._rules import FLAG, IGNORED, Rule, Rules, at_least, class_weights, one_of
from fastresample.fitters._tied_ranks import hash_rows
from fastresample.fitters._verdicts import Verdicts
from fastresample.fitters.paths._blocks import chunks
from fastresample.fitters.paths._class_weights import fixed_class_weights
from fastresample.fitters.paths.kernel._family import REASONS, Data, Machines
from fastresample.fitters.paths.kernel._points import KINDS
from fastresample.fitters.paths.kernel._shared import Shared, repays_sharing
from fastresample.fitters.paths.kernel._solver import MOST_ROWS
from fastresample.fitters.steps._scaler import Scaler, ScalerFitter, scaler_dtype
from fastresample.fitters.steps._splits import remembered
from fastresample.fitters.steps._tables import Numbers
from fastresample.fitters.steps._writing import can_be_dense, write_rows
from fastresample.splitters._block import Block

_CELLS_AT_ONCE = 1 << 19
_MOST_CLASSES = 200
_TRIAL_ROWS = 128

_NUMBER = at_least(0)
_COMMON: Rules = {
    "C": Rule(lambda given: _NUMBER.accepts(given) and given > 0, "a positive, finite number"),
    "kernel": one_of(*KINDS),
    "degree": at_least(0, numbers.Integral),
    "gamma": Rule(
        lambda given: one_of("scale", "auto").accepts(given) or _NUMBER.accepts(given),
        "'scale', 'auto' or a number of at least 0",
    ),
    "coef0": Rule(at_least(-1e300).accepts, "a number"),
    "shrinking": FLAG,
    "tol": at_least(1e-12),
    "cache_size": IGNORED,
    "verbose": IGNORED,
    "max_iter": at_least(-1, numbers.Integral),
}


class SupportVectors(FastPath):
    rules: ClassVar[Mapping[type, Rules]] = {
        SVC: {
            **_COMMON,
            "probability": Rule(one_of(True, False, UNSET).accepts, "True or False"),
            "class_weight": class_weights("balanced"),
            "decision_function_shape": one_of("ovr", "ovo"),
            "break_ties": FLAG,
            "random_state": IGNORED,
        },
        SVR: {**_COMMON, "epsilon": _NUMBER},
    }
    method = "libsvm's own steps, compiled"
    fallback_reasons = REASONS
    is_exact = False
    fits_sparse_alike = True
    minds_ties = True
    swept = ("C", "gamma", "epsilon", "degree", "coef0")

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        return _obstacle(recipe, task) or half_precision_obstacle(task)

    @classmethod
    def output_obstacle(cls, recipe: Recipe, outputs: Collection[Output]) -> str | None:
        if "probabilities" in outputs:
            return (
                "SVC's probabilities come from a random cross-validation inside each fit; "
                "its fast path gives labels and decision values, which serve AUC too"
            )
        return None

    @classmethod
    def trial(cls, recipe: Recipe, task: Task) -> tuple[Recipe, Task] | None:
        """A real fit on many rows costs a dozen of ours, and shows no more than one on a few."""
        params, classes = recipe.params, task.truth.classes
        takes_same_steps = LIBSVM_ROUNDS_AS_WRITTEN and not (recipe.is_rounded or recipe.is_sparse)
        is_large = task.n_rows > 3 * _TRIAL_ROWS and 8 * classes.size < _TRIAL_ROWS
        if not (takes_same_steps and is_large and params["kernel"] == "rbf"):
            return None
        rng, gamma = np.random.default_rng(0), params["gamma"]
        X = rng.normal(size=(_TRIAL_ROWS, 5))
        y = X[:, 0] + rng.normal(size=_TRIAL_ROWS)
        if classes.size:
            y = classes[y.argsort().argsort() ** 2 * classes.size // _TRIAL_ROWS**2]
        X /= 1.0 if isinstance(gamma, str) or not gamma else 2 * np.sqrt(gamma)
        weights = rng.uniform(0.5, 2, _TRIAL_ROWS) if task.fit_weights.size else None
        own = {**params, "C": float(np.clip(params["C"], 0.01, 100))}
        if params.get("probability", UNSET) != UNSET:
            own["probability"] = False  # It is as deprecated.
        small = make_task(X, y, is_classification=bool(classes.size), sample_weight=weights)
        return Recipe(recipe.estimator_type, own, Scaler()), small

    @classmethod
    def takes_table(cls, recipe: Recipe, table: Numbers) -> bool:
        setting, key = table.splits.setting, ("support vectors", repr(recipe.params))
        obstacle = remembered(setting.memory, key, lambda: _obstacle(recipe, setting.task))
        return not obstacle and can_be_dense(table)

    @classmethod
    def predict_table(
        cls, recipes: Sequence[Recipe], table: Numbers, into: Sequence[Predictions]
    ) -> Verdicts:
        width, setting = int(table.n_kept[0]), table.splits.setting
        if table.splits.inverses:  # The solver's steps follow the targets' last digits.
            recipes = [replace(own, is_rounded=True) for own in recipes]
        key = "machines", repr([own.params for own in recipes]), recipes[0].is_rounded, width
        machines = remembered(setting.memory, key, lambda: Machines(recipes, setting.task, width))
        codes = np.empty((len(recipes), len(table.splits)), np.int64)
        step = max(1, _CELLS_AT_ONCE // int(table.splits.n_train.max() * width))
        for splits, entries, _, _ in chunks(table.splits.block, table.splits.query, step):
            part = table.select(np.arange(splits.start, splits.stop))
            rows, own = part.splits.stack
            data = Data.of(write_rows(part, rows, width), own.truth, own.weights)
            plain = np.tile(np.repeat([0.0, 1.0], width), (len(own), 1))
            answers = [take(each, entries) for each in into]
            codes[:, splits] = machines.predict(data, own.block.train, own.query, plain, answers)
        return list(codes)

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        X, scaler = task.matrix.values, recipes[0].scaler
        is_single = bool(scaler and task.matrix.is_low_precision) and scaler_dtype(task.X) == "f4"
        self._machines = Machines(recipes, task, X.shape[1], is_single)
        self._scaler = ScalerFitter(scaler, X)
        self._data = Data.of(X, task.truth, task.fit_weights)
        if not scaler and repays_sharing(X):
            self._data = self._data._replace(
                shared=remembered(task.readings, Shared, lambda: Shared.of(X))
            )
        self.row_hashes = hash_rows(X) if task.truth.is_classification else NO_FLOATS

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Verdicts:
        codes = np.empty((len(into), len(block)), np.int64)
        step = _CELLS_AT_ONCE // max(block.universe.size, self._data.X.shape[1])
        for splits, entries, part, asked in chunks(block, query, step):
            learnt = self._scaler.fit(part.train)
            scaling, answers = (
                np.hstack([learnt.shift, learnt.scale]),
                [take(each, entries) for each in into],
            )
            codes[:, splits] = self._machines.predict(
                self._data, part.train, asked, scaling, answers
            )
        return list(codes)


def _obstacle(recipe: Recipe, task: Task) -> str | None:
    """Of all but X."""
    params, n_classes = recipe.params, task.truth.classes.size
    if task.n_rows > MOST_ROWS:
        return f"X has over {MOST_ROWS:,} rows, too many for the fast path's cache of kernel rows"
    if recipe.estimator_type is SVR:
        return "y has several columns" if task.truth.values.shape[1] > 1 else None
    if n_classes > _MOST_CLASSES:
        return f"y has {n_classes:,} classes; the fast path takes {_MOST_CLASSES}"
    if params["decision_function_shape"] == "ovo" and (n_classes > 2 or params["break_ties"]):
        return "SVC has decision_function_shape='ovo'; the fast path needs 'ovr'"
    if params["probability"] not in (False, UNSET) and params["max_iter"] != -1:
        return "the fits behind probability=True may run out of steps; leave max_iter at -1"
    try:
        is_positive = fixed_class_weights(params, task.truth).all()
    except ValueError:
        return "class_weight names a label that y lacks"
    return None if is_positive else "class_weight gives a class no weight"
