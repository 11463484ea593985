"""The fast path of histogram gradient boosting, which grows scikit-learn's very trees."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import scipy.special
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from fastresample._core._features import as_matrix, take_rows
from fastresample._core._predictions import ABSENT_CLASS_DECISION, Predictions, take
from fastresample._core._rng import derive_seed
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._truth import of_rows
from fastresample._core._types import NO_INTS, Floats, Floats2, Ints
from fastresample._sklearn import COLUMNS_ARE_SHUFFLED, count_openmp_threads
from fastresample.fitters._fast_path import Exactness, FastPath, Recipe
from fastresample.fitters._rules import (
    COUNT,
    FLAG,
    IGNORED,
    Rule,
    Rules,
    at_least,
    class_weights,
    one_of,
    or_none,
)
from fastresample.fitters.paths.boosting.histograms._columns import read_columns
from fastresample.fitters.paths.boosting.histograms._draws import MOST_COLUMNS_TO_CHOOSE_FROM
from fastresample.fitters.paths.boosting.histograms._fit import (
    LOSSES,
    Split,
    draws_at_random,
    staged_scores,
    stops_early,
)
from fastresample.fitters.paths.boosting.histograms._reasons import (
    OVERFLOW,
    OWN_SCORER,
    REASONS,
    REFUSED,
    UNFORESEEN_DRAWS,
    Doubt,
)
from fastresample.splitters._block import Block

_THREADS_MATCHED = 2.3
"""On large data, one core does here what so many do for the estimator at best."""
_CELLS_OF_OVERHEAD = 750_000
"""The path fits so many in the time that the estimator spends in Python, on any data."""


def _is_share(given: Any) -> bool:
    return isinstance(given, float | np.floating) and bool(0 < given <= 1)


def _names_columns(given: Any) -> bool:
    if not isinstance(given, list | tuple | range | np.ndarray) and not hasattr(given, "to_numpy"):
        return one_of(None, "from_dtype").accepts(given)
    if "..." in repr(given):  # Candidates are told apart by their reprs.
        return False
    if all(isinstance(each, str) for each in given):
        return True
    named = np.asarray(given)
    return named.ndim == 1 and named.dtype.kind in "ib" and bool(named.min() >= 0)


def _is_seed(given: Any) -> bool:
    is_number = at_least(0, numbers.Integral).accepts(given) and given < 2**32
    return is_number or isinstance(given, np.random.RandomState)


_SHARED: Rules = {
    "learning_rate": Rule(lambda x: at_least(0).accepts(x) and x > 0, "a positive number"),
    "max_iter": Rule(lambda x: COUNT.accepts(x) and x < 2**63, COUNT.wanted),
    "max_leaf_nodes": or_none(at_least(2, numbers.Integral)),
    "max_depth": or_none(COUNT),
    "min_samples_leaf": COUNT,
    "l2_regularization": at_least(0),
    "max_features": Rule(_is_share, "a fraction"),
    "max_bins": Rule(lambda x: COUNT.accepts(x) and 2 <= x <= 255, "2 to 255"),
    "categorical_features": Rule(_names_columns, "None, 'from_dtype' or a list"),
    "monotonic_cst": one_of(None),
    "interaction_cst": one_of(None),
    "warm_start": FLAG,
    "early_stopping": one_of("auto", True, False),
    "scoring": or_none(Rule(lambda x: isinstance(x, str) or callable(x), "a scorer")),
    "validation_fraction": or_none(
        Rule(lambda x: COUNT.accepts(x) or (_is_share(x) and x < 1), "a count or a fraction")
    ),
    "n_iter_no_change": COUNT,
    "tol": at_least(0),
    "verbose": IGNORED,
    "random_state": or_none(Rule(_is_seed, "a seed")),
}


class Histograms(FastPath):
    rules: ClassVar[Mapping[type, Rules]] = {
        HistGradientBoostingClassifier: {
            **_SHARED,
            "loss": one_of("log_loss"),
            "class_weight": class_weights("balanced"),
        },
        HistGradientBoostingRegressor: {
            **_SHARED,
            "loss": one_of(*LOSSES),
            "quantile": or_none(Rule(lambda x: _is_share(x) and x < 1, "between 0 and 1")),
        },
    }
    method = "trees scored as they grow"
    fallback_reasons = REASONS
    swept = ("max_iter",)
    casts_to_float32 = True  # To float64 in fact, but the dtype of X is as little matter.
    minds_last_digits = True

    @classmethod
    def takes_gaps(cls, recipe: Recipe) -> bool:
        return True

    @classmethod
    def reads_dtypes(cls, recipe: Recipe) -> bool:
        return isinstance(recipe.params["categorical_features"], str)

    @classmethod
    def any_obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        return cls.obstacle(recipe, task)  # It reads X itself, since categories may be text.

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        params = recipe.params
        X, n_categorical, obstacle = read_columns(task, params["categorical_features"])
        if obstacle:
            return obstacle
        if n_categorical and recipe.scaler:
            return "a scaler precedes its categorical columns; trees need no scaler"
        if not task.truth.is_classification and task.truth.values.shape[1] > 1:
            return "y has several columns, and the estimator takes one"
        if params["loss"] == "quantile" and params["quantile"] is None:
            return "loss='quantile' needs a quantile"
        if params["scoring"] != "loss" and stops_early(params, 0):
            return REASONS[OWN_SCORER - 1]
        is_followed = COLUMNS_ARE_SHUFFLED or X.shape[1] <= MOST_COLUMNS_TO_CHOOSE_FROM
        if params["max_features"] < 1 and not is_followed:
            return f"max_features draws from over {MOST_COLUMNS_TO_CHOOSE_FROM:,} columns"
        return None

    @classmethod
    def why_slower(cls, recipe: Recipe, task: Task) -> str | None:
        n_cells = math.prod(getattr(task.X, "shape", None) or task.matrix.values.shape)
        n_threads = count_openmp_threads() if n_cells > _CELLS_OF_OVERHEAD else 1
        if n_cells * (1 - _THREADS_MATCHED / n_threads) <= _CELLS_OF_OVERHEAD:
            return None
        return (
            f"on data this large, the estimator's {n_threads} threads outrun one core; "
            "engine='fast' with n_jobs=-1 is faster still"
        )

    @classmethod
    def is_random(cls, recipe: Recipe) -> bool:
        is_seeded = recipe.params["random_state"] is not None
        return not is_seeded and draws_at_random(recipe.params, recipe.n_rows)

    @classmethod
    def exactness(cls, recipe: Recipe) -> Exactness:
        return "equivalent" if cls.is_random(recipe) else "exact"

    @classmethod
    def counts_votes(cls, recipe: Recipe) -> bool:
        return True  # Not votes, but rows in the same leaves tie here as they do there.

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        self._recipe, self._task, self._seed = recipes[0], task, seed
        self._columns = read_columns(task, recipes[0].params["categorical_features"])
        wanted = np.array([recipe.params["max_iter"] for recipe in recipes], np.int64)
        self._stages, self._stage_of_recipe = np.unique(wanted, return_inverse=True)

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Sequence[Ints]:
        codes, params = np.zeros((len(into), len(block)), np.int64), self._recipe.params
        for at, entries in enumerate(query.spans()):
            try:
                split, seen = self._split(block.train_of(at), query[at])
                state = self._random_state(block.first + at, split.train.size)
                staged = staged_scores(split, params, state, self._stages)
                for predictions, stage in zip(into, self._stage_of_recipe, strict=True):
                    self._write(staged[stage], seen, take(predictions, entries))
            except Doubt as doubt:
                codes[:, at] = doubt.args[0]
        return list(codes)

    def _random_state(self, number: int, n_train: int) -> Any:
        params = self._recipe.params
        if self.is_random(self._recipe):
            return derive_seed(self._seed, number) % 2**32
        if params["random_state"] is None and draws_at_random(params, n_train):
            raise Doubt(UNFORESEEN_DRAWS)  # The run has promised the generic fitter's scores.
        return params["random_state"]

    def _split(self, train: Ints, query: Ints) -> tuple[Split, Ints]:
        """Also the codes of the classes that it trains on."""
        truth, weights, seen = self._task.truth, of_rows(self._task.fit_weights, train), NO_INTS
        if train.size < 2:
            raise Doubt(REFUSED)
        if truth.is_classification:
            is_seen = np.bincount(truth.codes[train]) > 0
            seen = np.flatnonzero(is_seen)
            y = (is_seen.cumsum() - 1).astype(np.float64)[truth.codes[train]]
            if seen.size < 2:
                raise Doubt(REFUSED)
            weights = _with_class_weights(self._recipe.params["class_weight"], y, weights)
        else:
            y = truth.values[train, 0]
        X, n_categorical, _ = self._columns
        if self._recipe.scaler:
            X = self._scaled(train, query)
            train, query = np.arange(train.size), np.arange(train.size, len(X))
        return Split(X, n_categorical, train, query, y, weights, seen.size), seen

    def _scaled(self, train: Ints, query: Ints) -> Floats2:
        """By the scaler itself, whose last digit places a value that lies on a threshold."""
        X, wanted = self._task.X, self._recipe.scaler
        scaler = StandardScaler(with_mean=wanted.centres, with_std=wanted.scales)
        try:
            parts = [scaler.fit_transform(take_rows(X, train))]
            parts += [scaler.transform(take_rows(X, query))] if query.size else []
        except (TypeError, ValueError):
            raise Doubt(REFUSED) from None
        values = as_matrix(np.concatenate(parts)).values
        if not values.size:
            raise Doubt(OVERFLOW)
        return values

    def _write(self, raw: Floats2, seen: Ints, into: Predictions) -> None:
        if seen.size:
            _write_classes(raw, seen, into)
            return
        values = np.exp(raw) if self._recipe.params["loss"] in ("poisson", "gamma") else raw
        if not np.isfinite(values).all():
            raise Doubt(OVERFLOW)
        if "values" in into:
            into["values"][:] = values


def _with_class_weights(given: Any, y: Floats, weights: Floats) -> Floats:
    """The estimator looks its classes up by their numbers, not by their labels."""
    if given is None:
        return weights
    try:
        by_row: Floats = compute_sample_weight(given, y)
    except ValueError:
        raise Doubt(REFUSED) from None
    return weights * by_row if weights.size else by_row


def _write_classes(raw: Floats2, seen: Ints, into: Predictions) -> None:
    """`seen` has the codes of the classes that it was trained on."""
    scores = np.hstack([-raw, raw]) if seen.size == 2 else raw
    if "labels" in into:
        into["labels"][:] = seen[scores.argmax(axis=1)]
    if "probabilities" in into and seen.size == 2:
        second = scipy.special.expit(raw)
        into["probabilities"][:, seen] = np.hstack([1 - second, second])
    elif "probabilities" in into:  # In the estimator's layout, which sets the order of the sums.
        into["probabilities"][:, seen] = scipy.special.softmax(np.asfortranarray(raw), axis=1)
    if "decisions" in into and into["decisions"].shape[1] == 1:
        into["decisions"][:] = raw
    elif "decisions" in into:
        into["decisions"][:] = ABSENT_CLASS_DECISION
        into["decisions"][:, seen] = scores
