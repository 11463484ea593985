"""The fast path of `LogisticRegression`: it reaches the optimum that the solvers approach."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_class_weight

from fastresample._predictions import Predictions
from fastresample._rows import RowSets
from fastresample._simd import padded
from fastresample._task import Task
from fastresample._types import NO_FLOATS, Array, Floats, Floats2, Floats3, Ints
from fastresample.fitters._by_universe import ByUniverse
from fastresample.fitters._class_scores import doubt_close_calls, write_outputs
from fastresample.fitters._fast_path import (
    FLAG,
    IGNORED,
    Exactness,
    FastPath,
    Recipe,
    Rule,
    Rules,
    at_least,
    one_of,
)
from fastresample.fitters._gram import defining_rows, linear_values, without_constant_columns
from fastresample.fitters._logistic_solver import LAST_STEP
from fastresample.fitters._logistic_splits import fit_splits, standardise
from fastresample.fitters._tied_ranks import is_discrete, restore_ties
from fastresample.fitters._verdicts import Verdicts, as_codes
from fastresample.splitters._block import Block

_FEW_COEFFICIENTS = 256
"""Beyond it, the Hessians on all rows cost as much as several of scikit-learn's fits."""
_MOST_COEFFICIENTS = 640
_LEFT_OF_START = 6 * LAST_STEP
"""In a decision value, where a rare level's standardised column magnifies it."""


def _count_coefficients(task: Task) -> int:
    return int((task.truth.classes.size - 1) * (task.matrix.values.shape[1] + 1))


def _is_class_weight(given: Any) -> bool:
    if isinstance(given, dict):
        return all(map(at_least(0).accepts, given.values()))
    return one_of(None, "balanced").accepts(given)


class _Start(NamedTuple):
    """The fit on one universe, by strength of the penalty. NaN where it has no optimum."""

    counts: Floats
    optima: Floats2
    curvatures: Floats2
    factors: Floats3
    class_weights: Floats


class Logistic(FastPath):
    rules: ClassVar[Mapping[type, Rules]] = {
        LogisticRegression: {
            "penalty": one_of("deprecated", "l2", None),
            "C": Rule(lambda C: isinstance(C, numbers.Real) and float(C) > 0, "a positive number"),
            "l1_ratio": Rule(one_of(0, 0.0, None).accepts, "0"),
            "dual": one_of(False),
            "tol": at_least(0),
            "fit_intercept": FLAG,
            "intercept_scaling": IGNORED,
            "class_weight": Rule(_is_class_weight, "None, 'balanced' or a dict of weights"),
            "random_state": IGNORED,
            "solver": one_of("lbfgs", "newton-cg", "newton-cholesky"),
            "max_iter": at_least(1, numbers.Integral),
            "verbose": IGNORED,
            "warm_start": FLAG,
            "n_jobs": IGNORED,
        }
    }
    method = "quasi-Newton steps from the fit on all rows"
    doubt = "the classes are separable or X is ill-conditioned; scale X or lower C"
    swept = ("C",)

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        n_coefficients = _count_coefficients(task)
        most = min(max(task.n_rows // 3, _FEW_COEFFICIENTS), _MOST_COEFFICIENTS)
        if n_coefficients > most:
            return (
                f"with {task.n_rows:,} rows the fast path takes {most} coefficients, "
                f"not {n_coefficients:,}"
            )
        try:
            _class_weights(recipe, task)
        except ValueError:
            return "class_weight names a label that y lacks"
        return None

    @classmethod
    def fewest_fits(cls, recipe: Recipe, task: Task) -> int:
        is_large = _count_coefficients(task) > _FEW_COEFFICIENTS
        return 10 if is_large else super().fewest_fits(recipe, task)

    @classmethod
    def exactness(cls, recipe: Recipe) -> Exactness:
        return "equivalent"

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        recipe, X = recipes[0], task.matrix.values
        strengths = [
            0.0 if each.params["penalty"] is None else 1 / float(each.params["C"])
            for each in recipes
        ]
        falling = sorted(set(strengths), reverse=True)
        self._levels = [falling.index(strength) for strength in strengths]
        self._n_levels, self._n_classes = len(falling), task.truth.classes.size
        intercept = bool(recipe.params["fit_intercept"])
        is_centred = intercept or recipe.centres
        X = without_constant_columns(X) if is_centred else X
        self._table = np.zeros((len(X), padded(X.shape[1] + 1)))
        units = np.zeros((2, X.shape[1]))
        standardise(X, is_centred, self._table, units)
        self._problem = (
            self._table, units, task.truth.codes, task.fit_weights, _class_weights(recipe, task),
            intercept, recipe.centres, recipe.scales, np.array(falling),
        )  # fmt: skip
        self._is_discrete = is_discrete(X)
        self._start = ByUniverse[_Start]()

    def predict(self, block: Block, query: RowSets, into: Sequence[Predictions]) -> Verdicts:
        start = self._start.get(block.universe, self._fit_universe)
        coefficients, is_trusted = self._fit(block, start, False)
        codes = as_codes(is_trusted)
        decisions = np.empty((query.rows.size, coefficients.shape[2]))
        for level, predictions in zip(self._levels, into, strict=True):
            linear_values(self._table, coefficients[level], query.rows, query.offsets, decisions)
            # A tie would be broken by what is left of the start, which has seen the test rows.
            if self._is_discrete and predictions.keys() - {"labels"}:
                restore_ties(decisions, query, _LEFT_OF_START)
            write_outputs(decisions, predictions)
            doubt_close_calls(decisions, query.offsets, LAST_STEP, codes[level])
        return [codes[level] for level in self._levels]

    def _fit_universe(self, universe: Ints) -> _Start:
        n_rows, width = self._table.shape
        size = (self._n_classes - 1) * width
        start = _Start(
            np.bincount(universe, minlength=n_rows).astype(np.float64),
            np.full((self._n_levels, size), np.nan),
            np.empty((self._n_levels, size * self._n_classes * width // 2)),
            np.empty((self._n_levels, size + 1, size)),
            np.ones(self._n_classes),
        )
        self._fit(Block.whole(universe), start, True)
        return start

    def _fit(self, block: Block, start: _Start, is_universe: bool) -> tuple[Array, Array]:
        """Coefficients and verdicts, by strength and split."""
        shape = (1 if self._n_classes == 2 else self._n_classes, self._table.shape[1])
        coefficients = np.zeros((self._n_levels, len(block), *shape))
        is_trusted = np.zeros(coefficients.shape[:2], bool)
        defining = defining_rows(block)
        fit_splits(
            *self._problem, start.counts, block.is_complement, defining.rows, defining.offsets,
            is_universe, *start[1:], coefficients.reshape(-1, *shape), is_trusted.reshape(-1),
        )  # fmt: skip
        return coefficients, is_trusted


def _class_weights(recipe: Recipe, task: Task) -> Floats:
    """Empty if they are to balance each training set."""
    given, classes = recipe.params["class_weight"], task.truth.classes
    if given == "balanced":
        return NO_FLOATS
    if not given:
        return np.ones(classes.size)
    return np.asarray(compute_class_weight(given, classes=classes, y=classes), np.float64)
