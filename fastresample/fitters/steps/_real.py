"""A step that is not compiled is refitted for real, on one split at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from fastresample._core._features import count_rows, stack_rows, take_rows
from fastresample._core._task import Task, encode_groups
from fastresample._core._truth import regression_truth
from fastresample._core._types import NO_FLOATS, Ints
from fastresample.fitters._fast_path import NoFastPath
from fastresample.fitters._generic import Refitter
from fastresample.fitters._inner_splits import inner_groups
from fastresample.fitters._protocol import Request
from fastresample.fitters._sandbox import has_timeout
from fastresample.fitters.steps._reading import as_numbers
from fastresample.fitters.steps._sparse import sparse_rows
from fastresample.fitters.steps._splits import Splits, remembered
from fastresample.fitters.steps._step import Step, state_of
from fastresample.fitters.steps._tables import (
    FLOAT,
    Labels,
    Numbers,
    Raw,
    Source,
    Table,
    Unsupported,
)
from fastresample.fitters.steps._writing import write_rows


class StandIn(BaseEstimator):  # type: ignore[misc]
    """Follows the real steps, and hands back what reaches it."""

    def fit(self, X: Any, y: Any) -> StandIn:
        self.X_, self.y_ = X, y
        return self

    def predict(self, X: Any) -> Any:
        return X


class Unknown(Step):
    """What parsing makes of a transformer that no step describes. It has yet to become `Real`."""

    def __init__(self, estimator: Any, place: str, reason: str) -> None:
        super().__init__(type(estimator), place, {})
        self.key, self._reason = (self.key, state_of(estimator)), reason

    def apply(self, table: Table) -> Table:
        raise Unsupported(self._reason)


class Real(Step):
    """`estimator` holds the user's steps, and then a `StandIn`. Its unseeded parts had
    `seed_places` among those of the whole, which fix their seeds."""

    def __init__(
        self, steps: Sequence[Step], estimator: Any, seed_places: Sequence[int], reason: str
    ) -> None:
        params: Mapping[str, Any] = {"seed_places": tuple(seed_places)}
        super().__init__(steps[-1].kind, steps[-1].place, params)
        self.key = self.key, state_of(estimator)
        self.steps, self.estimator, self.reason = steps, estimator, reason

    def __call__(self, table: Table) -> Table:
        return self._shared(table)

    def apply(self, table: Table) -> Table:
        table = table if isinstance(table, Raw) else as_handed(table)
        for note in table.notes:
            if note.kind == "doubt":
                raise NoFastPath(note.text)
        output = self.transform(table.splits, *handed_over(table))
        return Raw(splits=table.splits.stack.splits, source=Source(output), **table.history())

    def transform(self, splits: Splits, X: Any, is_stacked: bool) -> Any:
        """The split's training rows, and then its query rows."""
        own = splits.stack.splits if is_stacked else splits
        train, query = own.block.train_of(0), own.query.rows
        try:
            model = self.fit(own, X, train)
            parts = [model[-1].X_, *([model.predict(take_rows(X, query))] if query.size else [])]
            sizes = [count_rows(part) for part in parts]
            output = stack_rows(*parts) if query.size else parts[0]
        except NoFastPath:
            raise
        except Exception as error:  # The refit will meet it again, and report it.
            raise NoFastPath(f"its step {self} raised {type(error).__name__}") from error
        forms = {
            (part.shape[1:], str(getattr(part, "dtype", None)).startswith("float32"))
            for part in (*parts, output)
            if hasattr(part, "shape")
        }
        if sizes != [train.size, query.size][: len(parts)] or len(forms) > 1:
            raise NoFastPath(f"its step {self} does not keep the form of its output")
        return output

    def fit(self, splits: Splits, X: Any, train: Ints) -> Any:
        """`X` has the rows of `splits`."""
        if has_timeout():
            raise NoFastPath("fit_timeout can end a step only in a real fit")
        setting = splits.setting
        task = replace(setting.task, fit_weights=NO_FLOATS)
        request, seed_places = Request(frozenset(), setting.seed), self.params["seed_places"]
        refitter = remembered(
            setting.memory, self.key, lambda: Refitter(self.estimator, task, request, seed_places)
        )
        number = splits.block.first + int(splits.places[0])
        return refitter.on(_task_of(splits, task, X, train)).fit(train, number)


def _task_of(splits: Splits, task: Task, X: Any, train: Ints) -> Task:
    rows = splits.task_rows
    if rows is not None:
        groups = inner_groups(task, rows[train])
        groups = None if groups is None else np.resize(groups, rows.size)
        codes = encode_groups(groups, rows.size)
        task = Task(X, task.y[rows], task.truth.of_rows(rows), codes, given_groups=groups)
    if splits.inverses:
        values = splits.truth.values
        task = replace(
            task, y=values.reshape(-1, *task.y.shape[1:]), truth=regression_truth(values)
        )
    return replace(task, X=X)


def as_handed(table: Table) -> Numbers:
    """The compiled steps' output, if an array or a sparse matrix can stand for scikit-learn's."""
    if isinstance(table, Labels) or getattr(table, "dtype", None) != FLOAT or table.is_rounded:
        raise Unsupported("the steps before it give something else than float64")
    return as_numbers(table)


def handed_over(table: Table) -> tuple[Any, bool]:
    """What a real step is given for the one split, and whether it has the rows of the stack."""
    splits = table.splits
    if isinstance(table, Raw):
        if splits.own_targets is None:
            return table.source.data, False
        return take_rows(table.source.data, splits.stack.rows.rows), True
    own = as_handed(table)
    rows = own.splits.stack.rows
    if own.is_sparse[0]:
        return sparse_rows(own, 0, rows.rows).sorted_indices(), True
    return write_rows(own, rows, int(own.n_kept[0])), True
