"""The fast path of `LogisticRegressionCV` with an L2 penalty: it takes the solver's own steps.

A winner counts only if it stays ahead with each inner score moved against it by as much as
rounding may have moved the estimator's.
"""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegressionCV

from fastresample._core._interrupts import haltable
from fastresample._core._predictions import Predictions, allocate
from fastresample._core._rows import RowSets
from fastresample._core._simd import aligned_empty
from fastresample._core._task import Task
from fastresample._core._truth import Truth, weights_of
from fastresample._core._types import Array, Bools, Floats, Floats2, Floats3, Ints, Ints2
from fastresample._sklearn import LOGISTIC_CV_IS_REWRITTEN, UNSET
from fastresample.fitters._fast_path import Recipe
from fastresample.fitters._rules import (
    COUNT,
    FLAG,
    IGNORED,
    Rule,
    Rules,
    at_least,
    class_weights,
    one_of,
)
from fastresample.fitters._tied_ranks import hash_rows
from fastresample.fitters._verdicts import TRUSTED, UNCONVERGED
from fastresample.fitters.paths._class_scores import write_outputs
from fastresample.fitters.paths.logistic._drift import (
    DRIFTS,
    SHAKES,
    SINGLE_ROUNDING,
    bound_drift,
    harmless_drift,
    judge_drifts,
    largest_gaps,
    shaking,
)
from fastresample.fitters.paths.logistic._loss import ASTRAY, CONVERGED, OUT_OF_STEPS
from fastresample.fitters.paths.logistic._splits import Data, Fits, Settings, Splits
from fastresample.fitters.paths.logistic._table import laid_out
from fastresample.fitters.paths.logistic._tiles import TILE_ROWS
from fastresample.fitters.paths.tuned._folds import INNER_CV, FoldMaker, Folds
from fastresample.fitters.paths.tuned._self_tuning import (
    NO_FOLDS,
    POSITIVE,
    SHARED_REASONS,
    TIED_PENALTIES,
    SelfTuning,
    either,
    listing,
)
from fastresample.fitters.paths.tuned._warm_lbfgs import follow_strengths
from fastresample.fitters.steps._tables import Numbers
from fastresample.metrics._lookup import get

STALLS = 2
_SCORINGS = "accuracy", "balanced_accuracy", "neg_log_loss", "roc_auc"
_LEAD = 3.0
"""How many drifts a score is moved by."""
_ROUNDING_OF_A_SCORE = 1e-13
_GRID = either(COUNT, listing(POSITIVE))
_NO_L1 = Rule(lambda given: listing(one_of(0, 0.0)).accepts(given) and len(given) == 1, "(0,)")


class TunedLogistic(SelfTuning):
    rules: ClassVar[Mapping[type, Rules]] = {
        LogisticRegressionCV: {
            "Cs": either(_GRID, one_of(UNSET)),
            "alphas": _GRID,
            "l1_ratios": Rule(either(_NO_L1, one_of("warn", None)).accepts, "(0,)"),
            "penalty": one_of(UNSET, "l2"),
            "dual": Rule(one_of(False, UNSET).accepts, "False"),
            "fit_intercept": FLAG,
            "cv": INNER_CV,
            "scoring": one_of(None, "warn", *_SCORINGS),
            "solver": one_of("auto", "lbfgs"),
            "tol": at_least(0),
            "max_iter": COUNT,
            "class_weight": class_weights("balanced"),
            "refit": one_of(True),
            **dict.fromkeys(
                ("n_jobs", "verbose", "intercept_scaling", "random_state", "use_legacy_attributes"),
                IGNORED,
            ),
        }
    }
    method = "the solver's own steps, compiled, on its inner folds"
    fallback_reasons = (
        "rounding decides where its solver stops; scale X, or strengthen the penalties",
        "its solver stalls, or an inner fold lacks a class",
        *SHARED_REASONS,
    )
    is_exact = False
    minds_ties = True

    @classmethod
    def obstacle(cls, recipe: Recipe, task: Task) -> str | None:
        return super().obstacle(replace(recipe, is_single=task.matrix.is_low_precision), task)

    @classmethod
    def obstacle_at(cls, recipe: Recipe, task: Task, width: int) -> str | None:
        params, weights = recipe.params, recipe.params["class_weight"]
        if recipe.is_single and LOGISTIC_CV_IS_REWRITTEN:
            return "X is float32, whose rounding decides between penalties; pass float64"
        if params["scoring"] == "roc_auc" and task.truth.classes.size > 2:
            return "scoring='roc_auc' is for two classes"
        if isinstance(weights, dict) and not weights.keys() <= {*task.truth.classes.tolist()}:
            return "class_weight names a label that y lacks"
        if not (
            one_of(UNSET).accepts(params["Cs"]) or one_of(10).accepts(params.get("alphas", 10))
        ):
            return "LogisticRegressionCV has both Cs and alphas; set one of them"
        if params.get("penalty", UNSET) != UNSET and _NO_L1.accepts(params["l1_ratios"]):
            return "LogisticRegressionCV has both penalty and l1_ratios; set one of them"
        return None

    @classmethod
    def needs_dense_rows(cls, recipe: Recipe, table: Numbers) -> bool:
        return False

    def __init__(self, recipes: Sequence[Recipe], task: Task, seed: int) -> None:
        super().__init__(recipes, task, seed)
        self.row_hashes = hash_rows(task.matrix.values)

    @classmethod
    def tune(cls, recipe: Recipe, table: Numbers, into: Predictions) -> Ints:
        params, task = recipe.params, table.splits.setting.task
        search, maker = _Search(recipe, task, "labels" in into), FoldMaker(params["cv"], True)
        decisions = np.zeros((table.splits.query.rows.size, search.n_outputs))
        codes, even = np.empty(len(table.splits), np.int64), np.ones(task.truth.classes.size)
        for part, entries, data, sets in laid_out(table, bool(params["fit_intercept"]), even, True):
            splits = table.splits.select(np.arange(part.start, part.stop)).stack.splits
            weights = _row_weights(
                params["class_weight"], splits.truth, data.weights, splits.block.train
            )
            truth = replace(
                splits.truth, weights=weights if LOGISTIC_CV_IS_REWRITTEN else data.weights
            )
            decisions[entries], codes[part] = search.run(
                data._replace(weights=weights), sets, maker.of(splits), truth
            )
        write_outputs(decisions, into)
        return codes


def _row_weights(given: Any, truth: Truth, weights: Floats, train: RowSets) -> Floats:
    """With those of the classes, which a whole training set balances, and not each inner one."""
    if not given:
        return weights
    own, n_classes = weights_of(weights, np.arange(truth.codes.size)), truth.classes.size
    if given != "balanced":
        by_class: Floats = np.array([given.get(label, 1.0) for label in truth.classes.tolist()])
        return own * by_class[truth.codes]
    cells = train.set_numbers() * n_classes + truth.codes[train.rows]
    masses = np.bincount(cells, own[train.rows], len(train) * n_classes).reshape(-1, n_classes)
    own[train.rows] *= (masses.sum(axis=1, keepdims=True) / (n_classes * masses)).flat[cells]
    return own


def _strengths(params: Mapping[str, Any]) -> Floats:
    """In the order in which they are tried."""
    has_Cs = not one_of(UNSET).accepts(params["Cs"])
    given = params["Cs" if has_Cs else "alphas"]
    if isinstance(given, numbers.Integral):
        given = np.logspace(*((-4, 4) if has_Cs else (4, -4)), int(given))
    return 1 / np.asarray(given, float) if has_Cs else np.asarray(given, float)


class _Walks(NamedTuple):
    """As `Fits`, with the coefficients by set and level."""

    decisions: Floats3
    endings: Ints2
    strains: Floats2
    thetas: Floats3


class _Search:
    def __init__(self, recipe: Recipe, task: Task, is_labelled: bool) -> None:
        params, n_classes = recipe.params, task.truth.classes.size
        self.n_outputs, self._strengths = 1 if n_classes == 2 else n_classes, _strengths(params)
        stopping = float(params["tol"]), int(params["max_iter"])
        self._settings = Settings(self._strengths, *stopping, np.empty((0, TILE_ROWS)), False)
        self._metric = get(params["scoring"] if params["scoring"] in _SCORINGS else "accuracy")
        self._needs = harmless_drift(task.n_rows), is_labelled
        self._is_rounded = recipe.is_rounded or (recipe.is_single and bool(recipe.scaler))

    def run(self, data: Data, sets: Splits, folds: Folds, truth: Truth) -> tuple[Floats2, Ints]:
        n_splits, n_levels = folds.is_made.size, self._strengths.size
        n_folds, numbers = len(folds.test) // n_splits, np.arange(n_splits)
        inner = Splits(
            folds.train.rows, folds.train.offsets, folds.test.rows, folds.test.offsets,
            sets.scalers.repeat(n_folds, axis=0), sets.hits.repeat(n_folds, axis=0),
            sets.slots.repeat(n_folds, axis=0),
        )  # fmt: skip
        shape, strengths = (
            (n_splits, n_folds, n_levels),
            np.tile(self._strengths, (len(folds.test), 1)),
        )

        def refit(walks: _Walks, is_wanted: Bools, shake: float) -> _Walks:
            starts = walks.thetas.reshape(*shape, -1)[numbers, :, winners].mean(axis=1)
            return self._follow(
                data, sets, self._strengths[winners, None], starts, is_wanted, shake
            )

        def judge(inner_drifts: Floats2, drifts: Floats2) -> Ints:
            codes, lines = np.empty((n_splits, 1), np.int64), last.decisions
            judge_drifts(lines, sets.query_offsets, drifts, *self._needs, codes)
            is_clear = self._stays_ahead(walks, inner_drifts, folds.test, truth, scores, winners)
            return np.where(is_clear, codes[:, 0], TIED_PENALTIES)

        walks = self._follow(data, inner, strengths, 0.0, folds.is_made.repeat(n_folds), 0.0)
        scores = self._scores(walks.decisions, folds.test, truth).reshape(shape)
        winners = scores.sum(axis=1).argmax(axis=1)
        endings = walks.endings.reshape(n_splits, -1).max(axis=1)
        last = refit(walks, endings < ASTRAY, 0.0)
        endings = np.maximum(endings, last.endings[:, 0])
        strains = walks.strains.cumsum(axis=1)
        total = strains.reshape(shape)[numbers, :, winners].max(axis=1)[:, None] + last.strains
        codes = judge(bound_drift(strains), bound_drift(total))
        if (is_open := ((codes != TRUSTED) | self._is_rounded) & (endings < ASTRAY)).any():
            shake = SINGLE_ROUNDING if self._is_rounded else SHAKES[-1][0]
            others = self._follow(data, inner, strengths, 0.0, is_open.repeat(n_folds), shake)
            again = refit(others, is_open, shake)
            inner_drifts = largest_gaps(walks.decisions, others.decisions, inner.query_offsets)
            drifts = largest_gaps(last.decisions, again.decisions, sets.query_offsets)
            # Where the repeat happens to agree, an earlier level may still show that it need not.
            codes[is_open] = judge(np.maximum.accumulate(inner_drifts, axis=1), drifts)[is_open]
            repeated = np.maximum(
                others.endings.reshape(n_splits, -1).max(axis=1), again.endings[:, 0]
            )
            codes[is_open & (repeated != endings)] = DRIFTS
        codes[(codes == TRUSTED) & (endings == OUT_OF_STEPS)] = UNCONVERGED
        codes[endings >= ASTRAY] = STALLS
        return last.decisions[0], np.where(folds.is_made, codes, NO_FOLDS)

    def _follow(
        self,
        data: Data,
        sets: Splits,
        strengths: Floats2,
        starts: Any,
        is_wanted: Bools,
        shake: float,
    ) -> _Walks:
        (n_sets, n_levels), width = strengths.shape, data.table.shape[1]
        thetas = np.zeros((n_sets, n_levels, self.n_outputs * (width + sets.hits.shape[1])))
        thetas[:, 0] = starts
        endings = np.where(is_wanted, CONVERGED, ASTRAY)[:, None].repeat(n_levels, axis=1)
        decisions = np.zeros((n_levels, sets.query.size, self.n_outputs))
        fits, settings = Fits(decisions, endings, np.zeros(endings.shape)), self._settings
        if shake:
            settings = settings._replace(shakes=shaking(shake, data.n_columns))
        room = aligned_empty(
            -(-int(np.diff(sets.train_offsets).max()) // TILE_ROWS), width + 2, TILE_ROWS
        )
        n_steps = 8 * sets.train.size * (width + 4 * data.combinations.shape[1]) * n_levels
        haltable(follow_strengths, n_steps * self.n_outputs)(
            data, settings, sets, strengths, room, fits, thetas
        )
        return _Walks(*fits, thetas)

    def _scores(self, decisions: Floats3, tests: RowSets, truth: Truth) -> Floats2:
        """By fold and level."""
        sets, output = RowSets.joined([tests] * len(decisions)), self._metric._reads[0]
        predictions = allocate(frozenset([output]), sets.rows.size, truth)
        write_outputs(decisions.reshape(-1, self.n_outputs), predictions)
        return self._metric._score(truth, sets, predictions).reshape(len(decisions), -1).T.copy()

    def _stays_ahead(
        self,
        walks: _Walks,
        drifts: Floats2,
        tests: RowSets,
        truth: Truth,
        scores: Array,
        winners: Ints,
    ) -> Bools:
        codes, numbers = truth.codes[tests.rows, None], np.arange(winners.size)
        is_own = codes == (1 if self.n_outputs == 1 else np.arange(self.n_outputs))
        moves = np.minimum(_LEAD * drifts, 1e6).T.repeat(tests.sizes, axis=1)[:, :, None]
        moves = np.where(is_own, moves, -moves)
        low, high = (
            self._scores(walks.decisions + own, tests, truth).reshape(scores.shape)
            for own in (-moves, moves)
        )
        low = low[numbers, :, winners, None]
        leads, levels = low.sum(axis=1) - high.sum(axis=1), np.arange(scores.shape[2])
        # Shares of counts are rounded as the estimator's are. Of exact ties, the first wins.
        is_counted = self._metric.name == "accuracy" and not truth.weights.size
        is_behind = leads > (0 if is_counted else _ROUNDING_OF_A_SCORE)
        thetas = walks.thetas.reshape(*scores.shape, -1)
        is_tied = (thetas == thetas[numbers, :, winners, None]).all(axis=(1, 3))
        is_tied |= leads == 0 if is_counted else (low == high).all(axis=1)
        is_clear: Bools = (is_behind | (is_tied & (levels >= winners[:, None]))).all(axis=1)
        return is_clear & np.isfinite(scores).all(axis=(1, 2))
