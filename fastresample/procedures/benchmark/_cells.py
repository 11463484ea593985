"""The cells of a benchmark: one model on one data set each, run in workers."""

import hashlib
import json
import math
import re
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import scipy.sparse

from fastresample._core._checks import as_array
from fastresample._core._features import as_matrix, sliceable
from fastresample._core._targets import by_field, checked_target, is_structured
from fastresample._core._task import make_task
from fastresample._core._types import Array, Ints
from fastresample._core._warnings import WarningLog, collect_warnings, warn
from fastresample.engine._reducing import Tally
from fastresample.engine._runner import Runner
from fastresample.errors import FitFailedWarning
from fastresample.procedures._merging import merged, widened
from fastresample.procedures._models import unsuited_metrics
from fastresample.procedures.benchmark._suite import CellFailure, Suite
from fastresample.procedures.evaluate._evaluate import run_evaluation
from fastresample.procedures.evaluate._evaluation import Evaluation
from fastresample.scheduling._job import Job
from fastresample.scheduling._pools import holding
from fastresample.splitters._base import Splitter
from fastresample.splitters._plan import Plan
from fastresample.splitters._resolve import _KNOWN, make_plan
from fastresample.storage._journal_store import JournalStore, MemoryStore, Refusal
from fastresample.storage._store import Record

_COUNT = re.compile(r" \[\d+ times?\]$")
FORMS = "(X, y), (X, y, groups), or a function without arguments that returns one of them"


def unpacked(subject: str, data: Any) -> tuple[Any, Any, Any]:
    if isinstance(data, tuple | list) and len(data) in (2, 3):
        return data[0], data[1], data[2] if len(data) == 3 else None
    if hasattr(data, "data") and hasattr(data, "target") and not hasattr(data, "columns"):
        return data.data, data.target, None
    raise TypeError(f"{subject} a {type(data).__name__}; give {FORMS}.")


@dataclass
class _Cell:
    """A piece of one unit, so that a worker is sent only the data that it needs."""

    first: int
    dataset: str
    data: Any
    model: str
    estimator: Any
    journal: MemoryStore | None = None

    def __len__(self) -> int:
        return 1

    def part(self, start: int, stop: int) -> Self:
        return self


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
    records: list[tuple[int, int, Record]]
    """What is new in the cell's journal."""
    unsuited: Sequence[CellFailure] = ()
    """Of single metrics."""
    engine: Record | None = None


class CellCollector:
    """Hands out the cells, and joins what comes back into a `Suite`."""

    def __init__(
        self,
        estimators: Mapping[str, Any],
        datasets: Mapping[str, Any],
        on_error: str,
        keep: str,
        suite: Suite,
        checkpoint: JournalStore | None,
        journaled: set[str],
    ) -> None:
        pairs = [(*data, *model) for data in datasets.items() for model in estimators.items()]
        self._cells = [_Cell(number, *pair) for number, pair in enumerate(pairs)]
        self._checkpoint, self._journaled = checkpoint, journaled
        self._keep, self._suite, self._raises = keep, suite, on_error == "raise"
        self._row: list[tuple[Evaluation, bytes]] = []

    def job(self, prepare: Callable[[], "CellRunner"]) -> Job:
        # It does not count as compiled, since engines are not known until the data is loaded.
        return Job(
            prepare, self._consume, len(self._cells), False, "cell",
            largest_piece=1, piece=self._piece, lost=self._lost,
        )  # fmt: skip

    def _piece(self, start: int, stop: int) -> _Cell:
        cell = self._cells[start]
        if self._checkpoint is None or cell.dataset not in self._journaled:
            return cell
        store = self._checkpoint
        records = [list(store.records(_stream_of(cell, job))) for job in (0, 1)]
        journal = MemoryStore(records, store.engine_of(_name_of(cell)), store.began_in_version_1)
        return replace(cell, journal=journal)

    def _lost(self, piece: _Cell, error: Exception) -> _Done:
        if self._raises:
            raise error
        failure = CellFailure._of(piece.dataset, piece.model, error)
        return _Done(piece.dataset, piece.model, failure, b"", WarningLog(), [])

    def _consume(self, done: _Done) -> None:
        if self._checkpoint is not None:
            if done.engine and done.records:
                self._checkpoint.record_engine(_name_of(done), done.engine)
            for count, (job, start, record) in enumerate(done.records, 1):
                # The next cell may take hours, so the last record commits.
                wait = math.inf if count == len(done.records) else 0
                self._checkpoint.put(_stream_of(done, job), start, record, wait)
        for (category, _), (text, _) in done.warnings.kinds.items():
            if category is not FitFailedWarning:
                warn(f"{done.model} on {done.dataset}: {_COUNT.sub('', text)}", category)
        if isinstance(done.outcome, CellFailure):
            self._suite.failures.append(done.outcome)
        else:
            self._row.append((done.outcome, done.digest))
            self._suite.failures += done.unsuited
        if done.model == self._suite.models[-1] and self._row:
            self._close_row(done.dataset)

    def _close_row(self, dataset: str) -> None:
        (runs, digests), self._row = zip(*self._row, strict=True), []
        tallies = [run._tally for run in runs]
        names = [tally.names[0] for tally in tallies]
        if len(set(digests)) > 1:
            error = ValueError(
                f"Workers got different data or splits for {dataset!r}, so its scores cannot be "
                "compared; seed its loader and cv, or pass the data itself."
            )
            if self._raises:
                raise error
            self._suite.failures = [
                each
                for each in self._suite.failures
                if each.dataset != dataset or each.model not in names
            ] + [CellFailure._of(dataset, name, error) for name in names]
            return
        blank = Tally.empty(names, tallies[0].scoring, self._keep, tallies[0].scored_on)
        self._suite.evaluations[dataset] = replace(
            runs[0],
            _tally=merged(tallies, blank),
            _engines=[run._engines[0] for run in runs],
        )


def _stream_of(cell: _Cell | _Done, job: int) -> str:
    """A cell's second job is its half-sampling."""
    return f"pieces/{_name_of(cell)}{'/halves' * job}"


def _name_of(cell: _Cell | _Done) -> str:
    return f"cell/{json.dumps([cell.dataset, cell.model])}"


class CellRunner:
    """Holds one data set at a time, since its cells come one after another."""

    def __init__(
        self, cv: Any, is_classification: bool, seed: int, options: Mapping[str, Any]
    ) -> None:
        self._is_classification, self._seed = is_classification, seed
        self._cv, self._options, self._lock = cv, options, threading.Lock()
        self._latest: dict[str, _Loaded | Exception] = {}

    def __call__(self, cell: _Cell) -> _Done:
        outcome: Evaluation | CellFailure
        errors: dict[str, Exception] = {}
        with collect_warnings() as log:
            try:
                data = self._data(cell)
                (outcome, errors), digest = self._what_suits(cell, data), data.digest
            except Exception as error:
                if self._options["on_error"] == "raise" or isinstance(error, Refusal):
                    error.add_note(f"Raised by {cell.model} on {cell.dataset}.")
                    raise
                outcome, digest = CellFailure._of(cell.dataset, cell.model, error), b""
        records, engine = (cell.journal.new, cell.journal.engine) if cell.journal else ([], None)
        unsuited = [CellFailure._of(cell.dataset, cell.model, error) for error in errors.values()]
        return _Done(cell.dataset, cell.model, outcome, digest, log, records, unsuited, engine)

    def _what_suits(self, cell: _Cell, data: _Loaded) -> tuple[Evaluation, dict[str, Exception]]:
        """The evaluation, and the error of each metric that it had to do without."""
        metrics, pos_label = self._options["scoring"], self._options["pos_label"]
        try:
            return self._evaluate(cell, data), {}
        except ValueError as error:
            if self._options["on_error"] == "raise" or isinstance(error, Refusal):
                raise
            task_of = partial(make_task, data.X, data.y, is_classification=self._is_classification)
            try:
                task, no_positive = task_of(pos_label=pos_label), None
            except ValueError as refusal:
                task, no_positive, pos_label = task_of(), refusal, None
            errors = unsuited_metrics(
                metrics, cell.model, cell.estimator, task, self._seed, no_positive
            )
            if not 0 < len(errors) < len(metrics):
                raise
        suited = {name: metric for name, metric in metrics.items() if name not in errors}
        result = self._evaluate(cell, data, scoring=suited, pos_label=pos_label)
        return replace(result, _tally=widened(result._tally, metrics, errors)), errors

    def _evaluate(self, cell: _Cell, data: _Loaded, **changes: Any) -> Evaluation:
        return run_evaluation(
            Runner(self._seed, checkpoint=cell.journal), {cell.model: cell.estimator},
            data.X, data.y, cv=data.cv, groups=data.groups, **{**self._options, **changes},
        )  # fmt: skip

    def _data(self, cell: _Cell) -> _Loaded:
        with holding(self._lock):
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
        X, y, groups = unpacked("The loader returned", data() if callable(data) else data)
        cv, parts = self._cv, []
        if callable(data):
            X = sliceable("X", X)
            parts += [X.data if scipy.sparse.issparse(X) else as_matrix(X).values, *_arrays_of(y)]
            parts += [] if groups is None else [as_array("groups", groups)]
        is_ours = isinstance(cv, Splitter) and type(cv).split is Splitter.split
        if hasattr(cv, "split") and not (is_ours or type(cv) in _KNOWN):
            # It might draw other splits for each model, so they are drawn once, here.
            task = make_task(X, y, is_classification=self._is_classification, groups=groups)
            cv = _listed_splits(make_plan(cv, task, self._seed))
            parts += [rows for pair in cv for rows in pair]
        digest = hashlib.blake2b()
        for part in parts:
            digest.update((part.astype(str) if part.dtype == object else part).tobytes())
        return _Loaded(X, y, groups, cv, digest.digest())


def _arrays_of(target: Any) -> list[Array]:
    if (y := checked_target(target)) is None:
        return []
    if scipy.sparse.issparse(y):
        return [y.data, y.indices, y.indptr]
    return list(by_field(y).values()) if is_structured(y) else [y]


def _listed_splits(plan: Plan) -> list[tuple[Ints, Ints]]:
    block = plan.block(0, sys.maxsize)
    return [(block.train[split], block.test[split]) for split in range(len(block))]
