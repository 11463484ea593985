"""The compiled steps alone, for a last step that is no path: each split becomes a task."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fastresample._core._rows import RowSets, interleave
from fastresample._core._task import Task, encode_groups
from fastresample._core._truth import of_rows
from fastresample._core._types import Ints
from fastresample._core._warnings import warn_times
from fastresample.fitters._estimators import last_step
from fastresample.fitters._fast_path import NoFastPath, Recipe
from fastresample.fitters._inner_splits import inner_groups
from fastresample.fitters._model import Model
from fastresample.fitters._registry import check_arguments, check_unknown_steps
from fastresample.fitters._settling import check_steps
from fastresample.fitters.steps._last_digits import (
    ON_A_THRESHOLD,
    brackets,
    midway_moves,
)
from fastresample.fitters.steps._parse import learner_of, steps_of
from fastresample.fitters.steps._scaler import Scaler
from fastresample.fitters.steps._settle import (
    Settler,
    all_rows,
    describe,
    final_numbers,
    real_steps,
)
from fastresample.fitters.steps._splits import Setting, Splits
from fastresample.fitters.steps._step import Step
from fastresample.fitters.steps._structure import Chain
from fastresample.fitters.steps._tables import FLOAT, Numbers, Raw, Unsupported
from fastresample.fitters.steps._writing import can_be_dense, write_rows
from fastresample.splitters._block import Block


class Transformed(NamedTuple):
    """One split. Its query rows follow the training rows, and their targets are hidden."""

    task: Task
    block: Block
    queries: list[RowSets]
    is_sparse: bool
    """Whether the real steps would have given these numbers as a sparse matrix."""
    is_inexact: bool
    """Whether they would differ in the last digits."""
    warnings: list[str]
    table: Numbers

    def warn(self) -> None:
        for text in self.warnings:
            warn_times(text, UserWarning, 1)


@dataclass(frozen=True)
class Transformer:
    """Its methods raise `NoFastPath`."""

    steps: Step
    seed: int

    @classmethod
    def of(cls, pipeline: Any, task: Task, seed: int) -> tuple[Transformer, Transformed]:
        """For all but the last step, and what they make of all rows."""
        if learner_of(pipeline) is not last_step(pipeline)[1]:
            raise NoFastPath(f"{type(pipeline).__name__} is a subclass of Pipeline, or holds one")
        parsed = Chain.of(steps_of(pipeline))
        check_arguments(pipeline, task)
        check_unknown_steps(pipeline, parsed, learner_of(pipeline))
        steps, table = Settler(pipeline, None).settle(parsed, all_rows(task, seed, True), True)
        whole = _transformed(table, task, np.arange(task.n_rows), [])
        check_steps(pipeline, Recipe(object, {}, Scaler(), steps), task, seed)
        return cls(steps, seed), whole

    @property
    def refitted(self) -> list[str]:
        """A clause on each step that is not compiled."""
        return [describe(real) for real in real_steps(self.steps)]

    def check_thresholds(self, own: Transformed, learner: Model) -> None:
        """Raise if the last digits could take a row across one of a tree."""
        X, n_train = own.task.X, own.block.universe.size
        if not own.is_inexact:
            return
        if learner.minds_last_digits:
            is_open = midway_moves(own.table, X, n_train) is not None
        else:
            is_open = learner.casts_to_float32 and bool(brackets(own.table, X, n_train, self.steps))
        if is_open:
            raise NoFastPath(ON_A_THRESHOLD)

    def setting(self, task: Task) -> Setting:
        return Setting(task, self.seed, has_real_steps=True)  # So that copies stay rows.

    def __call__(self, setting: Setting, split: Block, queries: Sequence[RowSets]) -> Transformed:
        united, places = interleave(queries)
        splits = replace(Splits.of(setting, split, united), may_share=False)
        try:
            table = final_numbers(self.steps, self.steps(Raw.of(splits)))
            return _transformed(table, setting.task, split.train_of(0), places)
        except Unsupported as obstacle:
            raise NoFastPath(f"a step is not compiled for it, as {obstacle}") from obstacle
        finally:
            splits.scratch.clear()


def _transformed(table: Numbers, task: Task, train: Ints, places: Sequence[Ints]) -> Transformed:
    notes = [note for note in table.notes if note.splits[0]]
    for note in notes:
        if note.kind == "doubt":
            raise NoFastPath(note.text.rstrip("."))
    if table.dtype != FLOAT or table.is_rounded:
        raise NoFastPath("its steps give something else than float64")
    if not (table.n_kept[0] and can_be_dense(table)):
        raise NoFastPath("its steps give no column, or a sparse matrix too large to be made dense")
    rows, splits = table.splits.stack
    known, groups = splits.task_rows, inner_groups(task, train)
    assert known is not None
    groups = None if groups is None else np.resize(groups, known.size)
    own = Task(
        write_rows(table, rows, int(table.n_kept[0])), task.y[known], task.truth.of_rows(known),
        encode_groups(groups, known.size), of_rows(task.fit_weights, known), given_groups=groups,
    )  # fmt: skip
    return Transformed(
        own,
        Block.whole(np.arange(train.size), splits.block.first),
        [RowSets.single(train.size + entries) for entries in places],
        bool(table.is_sparse[0]),
        table.is_inexact,
        [note.text for note in notes if note.kind == "warning"],
        table,
    )
