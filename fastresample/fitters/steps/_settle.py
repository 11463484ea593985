"""Try the steps on all rows, and refit for real those that cannot be compiled for this data."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse
import sklearn
from sklearn.pipeline import Pipeline

from fastresample._core._features import as_matrix, categorical_columns
from fastresample._core._rng import draws_undone
from fastresample._core._rows import RowSets
from fastresample._core._task import Task
from fastresample._core._warnings import collect_warnings
from fastresample._sklearn import has_output_config
from fastresample.fitters._estimators import fresh_copy, unseeded_parts
from fastresample.fitters._fast_path import Mismatch, NoFastPath
from fastresample.fitters.steps._reading import as_numbers
from fastresample.fitters.steps._real import Real, StandIn, handed_over
from fastresample.fitters.steps._splits import Setting, Splits
from fastresample.fitters.steps._step import Step
from fastresample.fitters.steps._structure import Chain, Columns
from fastresample.fitters.steps._tables import Numbers, Raw, Table, Unsupported
from fastresample.fitters.steps._target import RealTarget, Target
from fastresample.fitters.steps._writing import write_rows
from fastresample.splitters._block import Block

_SHAKE, _HARMLESS = 1e-14, 1e-8
_EXACT, _AS_FLOAT32 = 1e-8, 1e-3


def all_rows(task: Task, seed: int, has_real_steps: bool) -> Raw:
    """One split that trains on all rows."""
    block = Block.whole(np.arange(task.n_rows))
    splits = Splits.of(Setting(task, seed, has_real_steps), block, block.test)
    return Raw.of(splits)


def real_steps(steps: Step | None) -> list[Real]:
    return [step for step in steps.leaves() if isinstance(step, Real)] if steps else []


def final_numbers(steps: Step, table: Table) -> Numbers:
    try:
        return as_numbers(table).with_targets()
    except Unsupported as obstacle:
        last = [*steps.leaves()][-1:] or [steps]
        is_sparse = isinstance(table, Raw) and scipy.sparse.issparse(table.source.data)
        what = "a sparse matrix" if is_sparse else "something else than numbers"
        raise NoFastPath(f"its steps, up to {last[0]}, give {what}") from obstacle


class Settler:
    """For one candidate. `why_not_real` is the refusal, if no step may be refitted."""

    def __init__(self, estimator: Any, why_not_real: str | None) -> None:
        self._estimator, self._why_not_real = estimator, why_not_real

    def settle(self, steps: Step, table: Raw, minds_categories: bool) -> tuple[Step, Numbers]:
        with collect_warnings():  # The splits will give them again.
            try:
                settled, output = self._settle(steps, table)
            except Unsupported as obstacle:
                raise NoFastPath(f"its steps cannot be refitted apart: {obstacle}") from obstacle
            if minds_categories and self._may_give_categories(settled, table, output):
                raise NoFastPath(
                    "its steps may give categorical columns; pass those to it directly"
                )
            return settled, final_numbers(settled, output)

    def _may_give_categories(self, steps: Step, given: Raw, output: Table) -> bool:
        if isinstance(output, Raw):
            return bool(categorical_columns(output.source.data).any())
        has_any = categorical_columns(given.source.data).any() or real_steps(steps)
        return bool(has_any and self._passes_frames)

    def _settle(self, step: Step, table: Table) -> tuple[Step, Table]:
        """Raises `Unsupported` if it cannot even be refitted on this table."""
        if isinstance(step, Chain):
            return self._chain(step, table)
        try:
            own, output = (
                self._columns(step, table) if isinstance(step, Columns) else (step, step(table))
            )
            for note in output.notes:
                if note.kind == "doubt":
                    raise Unsupported(note.text.replace(f"{step} ", "it ", 1))
            return own, output
        except Unsupported as obstacle:
            return self._refitted([step], table, str(obstacle))

    def _chain(self, chain: Chain, table: Table) -> tuple[Step, Table]:
        settled: list[Step] = []
        first, n_before, given = 0, 0, table
        for at, step in enumerate(chain.steps):
            try:
                own, table = self._settle(step, table)
            except Unsupported as obstacle:
                if at == first or isinstance(step, Target):
                    raise
                own, table = self._refitted(chain.steps[first : at + 1], given, str(obstacle))
                del settled[n_before:]
            settled.append(own)
            if isinstance(step, Target):  # It cannot be part of a real pipeline of transformers.
                first, n_before, given = at + 1, len(settled), table
        return chain.with_steps(settled), table

    def _columns(self, columns: Columns, table: Table) -> tuple[Step, Table]:
        pairs = zip(columns.steps, columns.inputs(table), strict=True)
        found = [(step, None) if own is None else self._settle(step, own) for step, own in pairs]
        outputs = [output for _, output in found if output is not None]
        return columns.with_steps([step for step, _ in found]), columns.joined(table, outputs)

    def _refitted(self, steps: Sequence[Step], table: Table, reason: str) -> tuple[Step, Table]:
        real = self.real(steps, reason)
        if self._why_not_real:
            raise NoFastPath(f"{self._why_not_real}: {describe(real)}")
        if isinstance(table, Raw) or isinstance(real, RealTarget):
            return real, real(table)
        if self._passes_frames:
            raise Unsupported(f"{reason}, and the steps before it give a frame")
        with draws_undone():
            output = real(table)
        assert isinstance(output, Raw)
        if _magnifies_rounding(real, table, output):
            raise Unsupported(f"{reason}, and magnifies the rounding of the steps before it")
        return real, output

    def real(self, steps: Sequence[Step], reason: str) -> Real:
        whole, parts, seeds = self._parts
        own = [parts[step.place] if step.place else whole for step in steps]
        if isinstance(steps[0], Target):
            estimator = type(own[0])(**{**own[0].get_params(deep=False), "regressor": StandIn()})
        else:
            estimator = Pipeline([(f"step{at}", each) for at, each in enumerate([*own, StandIn()])])
        seed_places = [seeds[id(part)] for part in unseeded_parts(estimator)]
        kind = RealTarget if isinstance(steps[0], Target) else Real
        return kind(steps, estimator, seed_places, reason)

    def check(
        self, parsed: Step, settled: Step, task: Task, seed: int, trial: tuple[Block, RowSets]
    ) -> bool:
        """Raise unless the steps give what the real ones do. False if they doubt this trial."""
        assert isinstance(parsed, Chain)
        runs: list[list[Step]] = []
        for step in parsed.steps:
            is_apart = not runs or isinstance(step, Target) or isinstance(runs[-1][0], Target)
            runs += [[]] * is_apart
            runs[-1] = [*runs[-1], step]
        real = Chain.of([self.real(run, "") for run in runs])
        table = Raw.of(replace(Splits.of(Setting(task, seed, True), *trial), may_share=False))
        with collect_warnings():
            with draws_undone():
                ours = final_numbers(settled, settled(table))
            if any(note.kind == "doubt" for note in ours.notes):
                return False
            theirs = real(table)
        assert isinstance(theirs, Raw)
        query, given = theirs.splits.stack.splits.query.rows, theirs.source.data
        is_sparse = scipy.sparse.issparse(given)
        if theirs.splits.is_shared:  # Only the target has steps.
            return True
        real_rows = given.tocsr()[query].toarray() if is_sparse else as_matrix(given).values[query]
        own_rows = write_rows(ours, ours.splits.query, int(ours.n_kept[0]))
        tolerance = _AS_FLOAT32 if ours.is_rounded else _EXACT
        is_alike = own_rows.shape == real_rows.shape and is_sparse == ours.is_sparse[0]
        if not (is_alike and np.allclose(own_rows, real_rows, tolerance, tolerance, True)):
            raise Mismatch("in a trial fit its steps differ from the compiled ones")
        return True

    @cached_property
    def _parts(self) -> tuple[Any, dict[str, Any], dict[int, int]]:
        """A clone, its parts by place, and the places of the unseeded ones among their like."""
        whole = fresh_copy(self._estimator)
        parts = whole.get_params(deep=True)
        return whole, parts, {id(part): at for at, part in enumerate(unseeded_parts(whole))}

    @cached_property
    def _passes_frames(self) -> bool:
        is_asked = any(map(has_output_config, self._parts[1].values()))
        return is_asked or sklearn.get_config()["transform_output"] != "default"


def describe(real: Real) -> str:
    before = ", with the steps before it," if len(real.steps) > 1 else ""
    return f"its step {real}{before} is refitted for real, since {real.reason}"


def _magnifies_rounding(real: Real, table: Table, output: Raw) -> bool:
    """As bins do whose edges fall on values. Only the real steps before it would round alike."""
    own = as_numbers(table)
    if not own.is_inexact:
        return False
    X, _ = handed_over(table)
    factors = 1 + _SHAKE * np.random.default_rng(0).standard_normal((2, X.shape[1]))
    if scipy.sparse.issparse(X):
        shaken = X @ scipy.sparse.diags(factors[0])
    else:
        shaken = X * factors[0] + (factors[1] - 1) * np.nan_to_num(np.abs(X)).max(axis=0) * (X != 0)
    first, second = (
        as_matrix(each.toarray() if scipy.sparse.issparse(each) else each).values
        for each in (output.source.data, real.transform(own.splits, shaken, True))
    )
    return first.shape != second.shape or not np.allclose(first, second, _HARMLESS, _HARMLESS, True)
