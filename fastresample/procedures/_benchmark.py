"""Several models on several data sets."""

import hashlib
import re
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import scipy.sparse

from fastresample._checks import as_array, check_choice, check_flag, listing
from fastresample._features import as_matrix, sliceable
from fastresample._rng import RandomState, resolve_seed
from fastresample._task import make_task
from fastresample._types import Ints
from fastresample._warnings import WarningLog, collect_warnings, warn
from fastresample.engine._job import Job
from fastresample.engine._merging import merged
from fastresample.engine._scheduler import count_workers, run_job
from fastresample.engine._tally import KEEP_LEVELS
from fastresample.errors import FitFailedWarning
from fastresample.fitters._estimators import is_classifier
from fastresample.metrics._lookup import resolve_scoring
from fastresample.procedures import _setup
from fastresample.procedures._evaluate import evaluate
from fastresample.procedures._methods import checked_cv
from fastresample.results._benchmark import Benchmark, CellFailure, SuiteTally
from fastresample.results._evaluation import Evaluation
from fastresample.splitters._base import Splitter
from fastresample.splitters._plan import Plan
from fastresample.splitters._resolve import _KNOWN, make_plan

_COUNT = re.compile(r" \[\d+ times?\]$")
_FORMS = "(X, y), (X, y, groups), or a function without arguments that returns one of them"


def benchmark(
    estimator: Any,
    datasets: Mapping[str, Any],
    *,
    cv: Any = 10,
    scoring: Any = None,
    pos_label: Any = None,
    pooled: bool | None = None,
    train_scores: bool = False,
    keep: str = "scores",
    engine: str = "auto",
    on_error: str = "record",
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Benchmark:
    """Evaluate every model on every data set, and rank the models.

    Parameters
    ----------
    estimator : estimator or dict of estimators
        On each data set, all see the same splits.
    datasets : dict
        By name: ``(X, y)``, ``(X, y, groups)``, or a loader without arguments that returns one of
        them or an object with ``data`` and ``target``. A loader is called when its data set is due,
        in each worker that needs it, and must give the same data each time.
    cv, scoring, pos_label, pooled, train_scores, keep, engine
        As in `evaluate`. Ranks and tests are of the first metric, unless you ask for another.
    on_error : {"record", "raise"}
        A recorded cell that fails, in its loader or its model, scores NaN and is listed in
        ``failures``. If all cells fail, an error gives the first cause.
    random_state, n_jobs, progress
        As in `evaluate`. Workers take one cell, a model on a data set, at a time.

    Returns
    -------
    Benchmark

    Examples
    --------
    >>> import fastresample as fr
    >>> from sklearn.datasets import load_iris, load_wine
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> models = {"guess": DummyClassifier(), "bayes": GaussianNB()}
    >>> fr.benchmark(models, {"iris": load_iris, "wine": load_wine}, cv=5, random_state=0).ranks
    {'guess': 2.0, 'bayes': 1.0}
    """
    check_choice("keep", keep, KEEP_LEVELS)
    _setup.check_run_options(engine, on_error, progress)
    check_flag("train_scores", train_scores)
    if pooled is not None:
        check_flag("pooled", pooled)
    n_workers, seed = count_workers(n_jobs), resolve_seed(random_state)
    estimators, named = _setup.named_estimators(estimator), _named_datasets(datasets)
    is_told = any(is_classifier(each) is not None for each in estimators.values())
    if scoring is None and not is_told:
        raise ValueError(
            "scoring=None needs an estimator that says whether it is a classifier; name a metric."
        )
    is_classification = _setup.is_classification(estimators, [0.5], scoring)
    metrics = resolve_scoring(scoring, is_classification)
    cv = checked_cv("cv", cv)

    options = {
        "scoring": metrics,
        "pos_label": pos_label,
        "pooled": pooled,
        "train_scores": train_scores,
        "keep": max(keep, "scores", key=KEEP_LEVELS.index),
        "engine": engine,
        "on_error": on_error,
        "random_state": seed,
    }
    better = {name: metric.better for name, metric in metrics.items()}
    tally = SuiteTally(list(named), list(estimators), better)
    runner = partial(_Runner, cv, is_classification, options)
    run_job(_SuiteJob(estimators, named, runner, on_error, keep, tally), n_workers, progress)
    if not tally.evaluations:
        first = tally.failures[0]
        raise ValueError(
            f"Every cell failed. The first, {first.model} on {first.dataset}, raised "
            f"{first.error}: {first.message}\nUse on_error='raise' for its traceback."
        )
    if failures := tally.failure_summary():
        warn(f"{failures}\nSee the result's failures, or use on_error='raise'.", FitFailedWarning)
    return Benchmark(tally, next(iter(metrics)), seed)


def _named_datasets(datasets: Any) -> dict[str, Any]:
    if not isinstance(datasets, Mapping):
        raise TypeError(
            f"datasets is a {type(datasets).__name__}; pass a dict by name of {_FORMS}."
        )
    named = {str(name): each for name, each in datasets.items()}
    if not named or len(named) < len(datasets):
        raise ValueError(
            f"datasets has the names [{listing(datasets)}]; give one or more distinct names."
        )
    for name, each in named.items():
        if not callable(each):
            _unpacked(f"datasets[{name!r}] is", each)
    return named


def _unpacked(subject: str, data: Any) -> tuple[Any, Any, Any]:
    if isinstance(data, tuple | list) and len(data) in (2, 3):
        return data[0], data[1], data[2] if len(data) == 3 else None
    if hasattr(data, "data") and hasattr(data, "target") and not hasattr(data, "columns"):
        return data.data, data.target, None
    raise TypeError(f"{subject} a {type(data).__name__}; give {_FORMS}.")


class _Cell(NamedTuple):
    dataset: str
    data: Any
    model: str
    estimator: Any


class _Loaded(NamedTuple):
    X: Any
    y: Any
    groups: Any
    cv: Any
    digest: bytes
    """Of whatever might differ between two workers."""


@dataclass
class _Done:
    dataset: str
    model: str
    outcome: Evaluation | CellFailure
    digest: bytes
    warnings: WarningLog


class _SuiteJob(Job):
    unit, largest_piece = "cell", 1
    is_compiled = False  # Engines are not known until the data is loaded.

    def __init__(
        self,
        estimators: Mapping[str, Any],
        datasets: Mapping[str, Any],
        runner: Callable[[], Any],
        on_error: str,
        keep: str,
        tally: SuiteTally,
    ) -> None:
        self._cells = [
            _Cell(*data, *model) for data in datasets.items() for model in estimators.items()
        ]
        self.prepare, self.n_units = runner, len(self._cells)
        self._keep, self._tally, self._raises = keep, tally, on_error == "raise"
        self._row: list[tuple[Evaluation, bytes]] = []

    def piece(self, start: int, stop: int) -> list[_Cell]:
        return self._cells[start:stop]  # So that a worker is sent only the data that it needs.

    def consume(self, result: list[_Done]) -> None:
        for done in result:
            for (category, _), (text, _) in done.warnings.kinds.items():
                if category is not FitFailedWarning:
                    warn(f"{done.model} on {done.dataset}: {_COUNT.sub('', text)}", category)
            if isinstance(done.outcome, CellFailure):
                self._tally.failures.append(done.outcome)
            else:
                self._row.append((done.outcome, done.digest))
            if done.model == self._tally.models[-1] and self._row:
                self._close_row(done.dataset)

    def _close_row(self, dataset: str) -> None:
        (runs, digests), self._row = zip(*self._row, strict=True), []
        if len(set(digests)) > 1:
            error = ValueError(
                f"Workers got different data or splits for {dataset!r}, so its scores cannot be "
                "compared; seed its loader and cv, or pass the data itself."
            )
            if self._raises:
                raise error
            names = (run._tally.names[0] for run in runs)
            self._tally.failures += [CellFailure.of(dataset, name, error) for name in names]
            return
        self._tally.evaluations[dataset] = replace(
            runs[0],
            _tally=merged([run._tally for run in runs], self._keep),
            _engines=[run._engines[0] for run in runs],
        )


class _Runner:
    """Holds one data set at a time, since its cells come one after another."""

    def __init__(self, cv: Any, is_classification: bool, options: Mapping[str, Any]) -> None:
        self._is_classification = is_classification
        self._cv, self._options, self._lock = cv, options, threading.Lock()
        self._latest: dict[str, _Loaded | Exception] = {}

    def __call__(self, cells: list[_Cell]) -> list[_Done]:
        return [self._run(cell) for cell in cells]

    def _run(self, cell: _Cell) -> _Done:
        outcome: Evaluation | CellFailure
        with collect_warnings() as log:
            try:
                X, y, groups, cv, digest = self._data(cell)
                outcome = evaluate(
                    {cell.model: cell.estimator}, X, y, cv=cv, groups=groups, **self._options,
                    n_jobs=1, progress=False,
                )  # fmt: skip
            except Exception as error:
                if self._options["on_error"] == "raise":
                    error.add_note(f"Raised by {cell.model} on {cell.dataset}.")
                    raise
                outcome, digest = CellFailure.of(cell.dataset, cell.model, error), b""
        return _Done(cell.dataset, cell.model, outcome, digest, log)

    def _data(self, cell: _Cell) -> _Loaded:
        with self._lock:
            if cell.dataset not in self._latest:
                self._latest.clear()
                try:
                    self._latest[cell.dataset] = self._load(cell.data)
                except Exception as error:
                    self._latest[cell.dataset] = error
            loaded = self._latest[cell.dataset]
        if isinstance(loaded, Exception):
            raise loaded
        return loaded

    def _load(self, data: Any) -> _Loaded:
        X, y, groups = _unpacked("The loader returned", data() if callable(data) else data)
        cv, parts = self._cv, []
        if callable(data):
            X = sliceable("X", X)
            parts += [X.data if scipy.sparse.issparse(X) else as_matrix(X).values, as_array("y", y)]
            parts += [] if groups is None else [as_array("groups", groups)]
        is_ours = isinstance(cv, Splitter) and type(cv).split is Splitter.split
        if hasattr(cv, "split") and not (is_ours or type(cv) in _KNOWN):
            # It might draw other splits for each model, so they are drawn once, here.
            task = make_task(X, y, is_classification=self._is_classification, groups=groups)
            cv = _listed_splits(make_plan(cv, task, self._options["random_state"]))
            parts += [rows for pair in cv for rows in pair]
        digest = hashlib.blake2b()
        for part in parts:
            digest.update((part.astype(str) if part.dtype == object else part).tobytes())
        return _Loaded(X, y, groups, cv, digest.digest())


def _listed_splits(plan: Plan) -> list[tuple[Ints, Ints]]:
    block = plan.block(0, sys.maxsize)
    return [(block.train[split], block.test[split]) for split in range(len(block))]
