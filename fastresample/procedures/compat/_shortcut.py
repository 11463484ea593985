"""The part of a scikit-learn call that a fast path can do. NaN marks what it leaves."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import sklearn

from fastresample._core._checks import check_choice
from fastresample._core._features import has_rows
from fastresample._core._predictions import Output, Predictions
from fastresample._core._rows import RowSets, interleave
from fastresample._core._task import Task, make_task
from fastresample._core._types import NO_FLOATS, Array, Bools, Ints
from fastresample._core._warnings import collect_warnings
from fastresample.engine._resampling import splits_per_block
from fastresample.fitters import _estimators
from fastresample.fitters._check import Yardstick
from fastresample.fitters._choice import (
    ENGINE_MODES,
    check_needs_no_real_fits,
    compiled_model,
    generic_engine,
)
from fastresample.fitters._fast import PreparedPaths
from fastresample.fitters._fast_path import NoFastPath
from fastresample.fitters._model import Model
from fastresample.fitters._protocol import Request
from fastresample.fitters._registry import why_fits_must_be_real, why_score_is_its_own
from fastresample.metrics._metric import Metric
from fastresample.procedures._shuffled import shuffled_task
from fastresample.procedures.compat import _scores as scores
from fastresample.procedures.compat._splits import DrawnSplits, is_cv
from fastresample.scheduling._job import Job
from fastresample.scheduling._pools import count_workers
from fastresample.scheduling._scheduler import run_job
from fastresample.splitters._block import Block

Call = Mapping[str, Any]
"""The arguments of one of scikit-learn's functions, by name."""


class Done(NamedTuple):
    values: Array
    """Splits × scores (test, then train, for each metric), or one prediction per tested row."""
    is_sure: Bools
    seconds: Array
    """Splits × (fitting, scoring): equal shares of a block's time."""


@dataclass(frozen=True)
class Shortcut:
    task: Task
    model: Model
    metrics: Mapping[str, Metric]
    """Empty if predictions are wanted."""
    scores_train: bool
    n_workers: int

    @property
    def is_exact(self) -> bool:
        return self.model.engine.kind == "exact"

    def repays(self, splits: DrawnSplits) -> bool:
        """Whether the fast path can take these splits, and they are enough to gain from it."""
        # That count allows for a check of two further fits, which the first split replaces.
        return splits.is_plain and len(splits) >= self.model.fewest_fits(self.task) - 2

    def agrees(self, ours: Array, real: Array) -> bool:
        """An equivalent path has had its own check already, or was asked for without one."""
        return not self.is_exact or np.allclose(ours, real, rtol=1e-7, atol=1e-9)

    def run(self, splits: DrawnSplits) -> Done | None:
        """None if the first splits are all in doubt, since the rest will hardly do better."""
        step = min(self._splits_per_block(splits), max(2, -(-len(splits) // 8)))
        parts: list[Done] = []

        def is_hopeless() -> bool:
            return not any(part.is_sure.any() for part in parts)

        prepare = partial(self._prepare, splits, step, self.model.draw_seed())
        job = mapped_job(prepare, range(0, len(splits), step), parts, is_hopeless)
        run_job(job, self.n_workers, False)
        return None if is_hopeless() else _joined(parts)

    def run_shuffled(self, order: Ints, splits: DrawnSplits, seed: int) -> Done:
        """As `run`, in this thread, with the targets of the rows in `order`."""
        shuffled = shuffled_task(self.task, order, is_labelled=False)
        step = self._splits_per_block(splits)
        work = replace(self, task=shuffled)._prepare(splits, step, seed)
        return _joined([work(start) for start in range(0, len(splits), step)])

    def _splits_per_block(self, splits: DrawnSplits) -> int:
        n_predicted = splits.n_kept_rows // len(splits) + 2 * self.scores_train * splits.n_rows
        return splits_per_block(self.task, [self.model], n_predicted)

    def _prepare(self, splits: DrawnSplits, step: int, seed: int) -> Callable[[int], Done]:
        paths = self.model.paths(self.task, seed)
        universe = np.arange(self.task.n_rows)
        return lambda start: self._do(paths, splits.block(start, start + step, universe))

    def _do(self, paths: PreparedPaths, block: Block) -> Done:
        started = time.perf_counter()
        sides = [block.test, block.train] if self.scores_train else [block.test]
        query, places = block.test, list[Any]([slice(None)])
        if self.scores_train:
            query, places = interleave(sides)
        (fitted,) = paths.predict(block, query, self.model.request)
        is_sure = ~fitted.failed & self._trains_on_all_classes(block)
        fitted_at = time.perf_counter()
        if self.metrics:
            values: Array = np.full((len(block), len(self.metrics), len(sides)), np.nan)
            for side, (sets, entries) in enumerate(zip(sides, places, strict=True)):
                own = {output: array[entries] for output, array in fitted.predictions[0].items()}
                values[is_sure, :, side] = self._score(sets, own, is_sure)
            values = values.reshape(len(block), -1)
            is_sure &= np.isfinite(values).all(axis=1)
        else:
            (values,) = fitted.predictions[0].values()
        seconds = np.array([fitted_at - started, time.perf_counter() - fitted_at]) / len(block)
        return Done(values, is_sure, np.tile(seconds, (len(block), 1)))

    def _score(self, sets: RowSets, predicted: Predictions, is_wanted: Bools) -> Array:
        if not is_wanted.any():
            return np.empty((0, len(self.metrics)))
        if not is_wanted.all():
            sets, entries = sets.select(np.flatnonzero(is_wanted))
            predicted = {output: array[entries] for output, array in predicted.items()}
        trusts_ties = not self.is_exact or self.model.counts_votes
        given = self.task.truth, sets, predicted, trusts_ties
        return np.array([scores.sure_scores(each, *given) for each in self.metrics.values()]).T

    def _trains_on_all_classes(self, block: Block) -> Bools:
        """Where a class is missing, scikit-learn's outputs have other shapes, and it may warn."""
        codes, n_classes = self.task.truth.codes, self.task.truth.classes.size
        if not n_classes:
            return np.ones(len(block), bool)
        sets = block.written_train or block.test
        counts = scores.count_classes(codes[sets.rows], sets, n_classes)
        if sets is block.test:
            counts = np.bincount(codes) - counts
        is_usual: Bools = ~scores.looks_continuous(counts.sum(axis=1), n_classes)
        return is_usual & (counts > 0).all(axis=1)


def _joined(parts: Sequence[Done]) -> Done:
    return Done(*map(np.concatenate, zip(*parts, strict=True)))


def mapped_job(
    prepare: Callable[[], Callable[[Any], Any]],
    items: Sequence[Any],
    results: list[Any],
    is_hopeless: Callable[[], bool] = bool,
) -> Job:
    """It appends to `results` what the prepared function gives for each item."""

    def piece(start: int, stop: int) -> range:
        return range(start, start if results and is_hopeless() else min(stop, len(items)))

    return Job(partial(_prepare_map, prepare, items), results.extend, None, True, piece=piece)


def _prepare_map(prepare: Callable[[], Any], items: Sequence[Any]) -> Callable[[range], list[Any]]:
    work = prepare()
    return lambda piece: [work(items[at]) for at in piece]


def find_shortcut(call: Call, engine: Any, obstacle: str | None = None) -> Shortcut | None:
    """None if the whole call is scikit-learn's. Nothing is drawn from `cv` or from a generator."""
    check_choice("engine", engine, ENGINE_MODES)
    if engine == "generic":
        return None
    try:
        if obstacle := obstacle or _obstacle(call):
            raise NoFastPath(obstacle)
        with collect_warnings():  # If scikit-learn has them too, they come from its own fits.
            return _shortcut(call, engine)
    except Exception as reason:  # What we refuse, scikit-learn either takes or explains.
        generic_engine(reason, engine)
        return None


def _obstacle(call: Call) -> str | None:
    if obstacle := why_fits_must_be_real(call["estimator"]):
        return obstacle
    if call.get("scoring", "") is None and (obstacle := why_score_is_its_own(call["estimator"])):
        return obstacle
    config = sklearn.get_config()
    for setting in ("enable_metadata_routing", "array_api_dispatch"):
        if config[setting]:
            return f"scikit-learn's {setting} is on"
    for flag in ("verbose", "return_estimator"):
        if call.get(flag, 0) != 0 or not isinstance(call.get(flag, 0), int | np.integer | np.bool_):
            return f"{flag}={call[flag]!r} needs real fits"
    if not is_cv(call["cv"]) or not (call["groups"] is None or has_rows(call["groups"])):
        return "cv or groups is not valid"
    cv = call["cv"]
    if (len(cv) if isinstance(cv, list | tuple) else getattr(cv, "n_splits", None)) == 1:
        return "cv has a single split, which scikit-learn does in any case"
    return None


def _shortcut(call: Call, engine: str) -> Shortcut:
    estimator = call["estimator"]
    task, is_classifier = _task_of(call), bool(_estimators.is_classifier(estimator))
    offered = _estimators.offered_outputs(estimator, is_classifier)
    outputs: set[Output | None]
    if "method" in call:
        metrics, plain = {}, offered & {"labels", "values"}
        by_method = {"predict_proba": {"probabilities"}, "decision_function": {"decisions"}}
        outputs = {*(offered & by_method.get(call["method"], plain))} or {None}
    else:
        scoring = call["scoring"]
        scoring = _estimators.deviance_scorer([estimator]) if scoring is None else scoring
        metrics = scores.metrics_of(scoring, task.truth)
        outputs = {metric._output(offered) for metric in metrics.values()} or {None}
    if None in outputs:
        raise NoFastPath("the estimator lacks a method that is asked for")
    request = Request(frozenset(output for output in outputs if output), 0, keeps_warnings=True)
    # An exact path is checked against a split that scikit-learn does, which wastes no fit.
    model = compiled_model(estimator, task, request, engine, Yardstick(metrics))
    n_workers = count_workers(call["n_jobs"])
    return Shortcut(task, model, metrics, bool(call.get("return_train_score")), n_workers)


def _task_of(call: Call) -> Task:
    estimator, y = call["estimator"], call["y"]
    params = {} if call["params"] is None else {**call["params"]}
    weights = params.pop(_estimators.weight_argument(estimator), None) if params else None
    is_classifier = bool(_estimators.is_classifier(estimator))
    task = make_task(
        call["X"], y, is_classification=is_classifier, sample_weight=weights, params=params
    )
    check_needs_no_real_fits(task, Request(frozenset(), 0))
    if not is_classifier and task.y.dtype.kind == "f" and task.y.itemsize < 8:
        raise NoFastPath("y is float32, whose rounding the fast path lacks; pass float64")
    task.truth.weights = NO_FLOATS  # Without metadata routing, weights never reach a scorer.
    return task
