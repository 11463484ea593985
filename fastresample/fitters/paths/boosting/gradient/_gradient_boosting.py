"""The equivalent fast path of gradient boosting (Friedman, 2001 and 2002)."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import scipy.special
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

from fastresample._core._interrupts import haltable
from fastresample._core._predictions import Predictions
from fastresample._core._rows import RowSets
from fastresample._core._simd import padded
from fastresample._core._task import Task
from fastresample._core._truth import weights_of
from fastresample._core._types import EPSILON, Floats, Floats2, Ints
from fastresample._sklearn import BOOSTING_HAS_CRITERION, UNSET
from fastresample.fitters._fast_path import FastPath, Recipe
from fastresample.fitters._rules import COUNT, FLAG, IGNORED, Rule, Rules, at_least, one_of
from fastresample.fitters.paths.boosting.gradient import _losses as losses
from fastresample.fitters.paths.boosting.gradient._stages import STAGE_ADDERS
from fastresample.fitters.paths.trees._cuts import VARIANCE
from fastresample.fitters.paths.trees._params import (
    GROWTH,
    precision_obstacle,
    scales_alone,
    sharing_fits,
)
from fastresample.fitters.paths.trees.whole._limits import limits_of, steps_of_tree
from fastresample.fitters.paths.trees.whole._records import Spaces
from fastresample.fitters.paths.trees.whole._streams import twister_of
from fastresample.fitters.paths.trees.whole._table import Table
from fastresample.fitters.paths.trees.whole._tables import Tables
from fastresample.fitters.paths.trees.whole._trials import MOST_TARGETS, trial_without_ties
from fastresample.splitters._block import Block

_LOSSES = {
    "squared_error": losses.SQUARED,
    "absolute_error": losses.ABSOLUTE,
    "quantile": losses.QUANTILE,
    "huber": losses.HUBER,
    "log_loss": losses.BINOMIAL,
    "exponential": losses.EXPONENTIAL,
}
_FRACTION = Rule(lambda given: at_least(0).accepts(given) and 0 < given < 1, "between 0 and 1")
_SHARED: Rules = {
    **GROWTH,
    "n_estimators": COUNT,
    "learning_rate": at_least(0),
    "subsample": Rule(lambda x: at_least(0).accepts(x) and 0 < x <= 1, "above 0 and up to 1"),
    "criterion": one_of("friedman_mse", "squared_error", *[UNSET] * (not BOOSTING_HAS_CRITERION)),
    "init": one_of(None),
    "n_iter_no_change": one_of(None),
    "validation_fraction": _FRACTION,
    "tol": at_least(0),
    "warm_start": FLAG,
    "verbose": IGNORED,
}
_MAY_BE_REFUSED, _OVERFLOWS = 1, 2


class GradientBoosting(FastPath):
    rules: ClassVar[Mapping[type, Rules]] = {
        GradientBoostingClassifier: {**_SHARED, "loss": one_of("log_loss", "exponential")},
        GradientBoostingRegressor: {
            **_SHARED,
            "loss": one_of("squared_error", "absolute_error", "huber", "quantile"),
            "alpha": _FRACTION,
        },
    }
    method = "columns ranked once"
    fallback_reasons = (
        "the training rows lack a class, or scikit-learn may refuse their weights or their scale",
        "the scores overflow, or a subsample has no weight",
    )
    is_exact = False
    swept = (*(name for name in _SHARED if name != "criterion"), "alpha")
    casts_to_float32 = True
    fits_sparse_alike = True

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        if task.y.ndim > 1:
            return "y has columns, and boosting takes a vector"
        if recipe.params["loss"] == "exponential" and task.truth.classes.size > 2:
            return "the exponential loss needs two classes"
        if task.truth.classes.size > MOST_TARGETS:
            return "y has too many classes for the fast path"
        return precision_obstacle(recipe, task)

    @classmethod
    def applies_scaler(cls, recipe: Recipe, task: Task) -> bool:
        return scales_alone(recipe, task)

    @classmethod
    def is_random(cls, recipe: Recipe) -> bool:
        return recipe.params["random_state"] is None

    @classmethod
    def trial(cls, recipe: Recipe, task: Task) -> tuple[Recipe, Task]:
        return trial_without_ties(recipe, task, has_gaps=False)

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        self._params, self._seed = [recipe.params for recipe in recipes], seed
        self._tables, self._n_classes = Tables(recipes[0], task), task.truth.classes.size
        self._y = np.zeros(padded(task.n_rows))
        self._y[: task.n_rows] = task.truth.codes if self._n_classes else task.truth.values.ravel()
        self._is_weighted = task.fit_weights.size > 0
        self._weights = weights_of(task.fit_weights, np.arange(task.n_rows))
        self._families = [own for by_depth in sharing_fits(self._params) for own in by_depth]

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Sequence[Ints]:
        verdicts, spaces = np.zeros((len(into), len(block)), np.int64), Spaces(is_random=False)
        for split, span in enumerate(query.spans()):
            train, asked = block.train_of(split), query.rows[span]
            table = self._tables.of(train) if self._is_usual(train) else None
            if table is None:
                verdicts[:, split] = _MAY_BE_REFUSED
                continue
            for members in self._families:
                members = sorted(members, key=lambda at: self._params[at]["n_estimators"])
                staged = self._staged(members, table, train, asked, block.first + split, spaces)
                for at, raw in zip(members, staged, strict=True):
                    if np.isfinite(raw).all():
                        own = {output: array[span] for output, array in into[at].items()}
                        _write(raw[:, asked].T, self._params[at]["loss"], own)
                    else:
                        verdicts[at, split] = _OVERFLOWS
        return list(verdicts)

    def _is_usual(self, train: Ints) -> bool:
        weights = self._weights[train]
        if self._n_classes:
            weights = np.bincount(self._y[train].astype(np.int64), weights, self._n_classes)
        return bool(1e-50 < weights.sum() < 1e50 and (weights.all() or not self._n_classes))

    def _staged(
        self, members: list[int], table: Table, train: Ints, query: Ints, split: int, spaces: Spaces
    ) -> Iterator[Floats2]:
        """All rows' scores after each member's number of stages. Only those in use are right."""
        params, n_rows = self._params[members[0]], len(self._weights)
        loss = losses.MULTINOMIAL if self._n_classes > 2 else _LOSSES[params["loss"]]
        alpha = float(params.get("alpha", 0.5))
        copies = np.bincount(train, minlength=n_rows)
        trained, others = (
            np.flatnonzero(copies),
            np.bincount(query, minlength=n_rows) * ~(copies > 0),
        )
        raw = np.repeat(self._start(loss, alpha, train)[:, None], len(self._y), axis=1)
        fit = losses.Fit(
            loss=loss,
            alpha=alpha,
            rate=float(params["learning_rate"]),
            n_in_bag=max(1, int(params["subsample"] * train.size))
            if params["subsample"] < 1
            else 0,
            train=train,
            followed=np.append(trained, np.flatnonzero(others)),
            n_trained=trained.size,
            y=self._y,
            row_weights=self._weights,
            counts=np.where(self._weights > 0, copies, 0.0),
            raw=raw,
            gradients=np.empty_like(raw),
            sample=np.empty((2, train.size)),
            steps=np.empty(2 * n_rows + 2),
        )
        has_exact_sums = loss == losses.ABSOLUTE and not self._is_weighted
        limits = limits_of(params, VARIANCE, 1, train.size, table, has_exact_sums)
        if BOOSTING_HAS_CRITERION and params["criterion"] == "friedman_mse":
            limits = limits._replace(decrease_is_summed=True)
        twister = twister_of(params["random_state"], self._seed, split)
        add_stages, space = STAGE_ADDERS[loss >= losses.ABSOLUTE], spaces.of(table, limits)
        n_grown = 0
        for at in members:
            n_stages = int(self._params[at]["n_estimators"]) - n_grown
            n_grown += n_stages
            n_steps = n_stages * len(raw) * steps_of_tree(table, limits)
            haltable(add_stages, n_steps)(table, limits, fit, twister, n_stages, *space)
            yield raw

    def _start(self, loss: int, alpha: float, train: Ints) -> Floats:
        """The best constant scores."""
        y, weights = self._y[train], self._weights[train]
        if self._n_classes:
            amounts = np.bincount(y.astype(np.int64), weights)
            priors = np.clip(amounts / amounts.sum(), EPSILON, 1 - EPSILON)
            if loss == losses.MULTINOMIAL:
                return np.asarray(np.log(priors / np.exp(np.log(priors).mean())))
            return np.asarray(scipy.special.logit(priors[1:]) / (1 + (loss == losses.EXPONENTIAL)))
        if loss == losses.SQUARED:
            return np.array([np.average(y, weights=weights)])
        share = alpha if loss == losses.QUANTILE else 0.5
        if self._is_weighted:
            order = y.argsort()
            below = weights[order].cumsum()
            place = min(int(below.searchsorted(100 * share / 100 * below[-1])), y.size - 1)
            return np.array([y[order[place]]])
        return np.array([np.percentile(y, 100 * share)])


def _write(raw: Any, loss: str, into: Predictions) -> None:
    for output, array in into.items():
        if output == "labels":
            array[:] = raw[:, 0] >= 0 if raw.shape[1] == 1 else raw.argmax(axis=1)
        elif output != "probabilities":
            array[:] = raw
        elif raw.shape[1] > 1:
            array[:] = scipy.special.softmax(raw, axis=1)
        else:
            array[:, 1] = scipy.special.expit(raw[:, 0] * (2 if loss == "exponential" else 1))
            array[:, 0] = 1 - array[:, 1]
