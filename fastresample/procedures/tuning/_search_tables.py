"""The tables of `GridSearch` and `StepwiseSearch`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastresample._core._frames import Backend, make_frame
from fastresample._core._stored import stored
from fastresample._core._table import Table, number
from fastresample._core._types import Array, Floats, Floats2
from fastresample.fitters._inner_splits import describe
from fastresample.fitters._model import Engine
from fastresample.procedures._reporting import engine_notes
from fastresample.storage._saving import Tabular

_MOST_SHOWN = 30
_OPTIMISM = "The winner's score is optimistic, because it was chosen for that score."


@stored("candidates")
@dataclass(frozen=True, eq=False, repr=False)
class Candidates(Tabular):
    """The scores of a grid's candidates, in the grid's order. Print it for a table.

    Attributes
    ----------
    params : list of dict
        Values other than numbers and text appear as their ``repr``.
    metric : str
    mean, std : array
        Of each candidate's defined scores. The mean is NaN if anything failed.
    scores : array
        Candidates × splits, or × repeats if pooled.
    n_failed : array
    best_index : int
    engine : Engine
    random_state : int
        The seed that replays the search.
    """

    params: list[dict[str, Any]]
    metric: str
    mean: Floats
    std: Floats
    scores: Floats2
    n_failed: Array
    best_index: int
    engine: Engine
    random_state: int
    _higher_is_better: bool
    _margin: float
    _splits: str
    _rounding: float = 0.0

    def summary(self, backend: Backend = None) -> Any:
        """A pandas or polars frame with a row per candidate, and a column per parameter."""
        columns: dict[str, Any] = {}
        for name in dict.fromkeys(name for setting in self.params for name in setting):
            columns[f"param_{name}"] = uniform([setting.get(name) for setting in self.params])
        columns |= {"mean": self.mean, "std": self.std, "rank": self._ranks()}
        is_chosen = np.arange(self.mean.size) == self.best_index
        return make_frame({**columns, "n_failed": self.n_failed, "chosen": is_chosen}, backend)

    def _ranks(self) -> Array:
        losses = -self.mean if self._higher_is_better else self.mean
        return np.sort(losses).searchsorted(losses - self._rounding) + 1

    def _table(self) -> Table:
        ranks = self._ranks()
        shown = sorted({*ranks.argsort(kind="stable")[:_MOST_SHOWN].tolist(), self.best_index})
        rows = [
            (
                describe(self.params[at]),
                "failed" if self.n_failed[at] else number(self.mean[at]),
                number(self.std[at], 2),
                str(ranks[at]),
                "chosen" if at == self.best_index else "",
            )
            for at in shown
        ]
        notes = [f"{_OPTIMISM} Use corrected_score_, or pass the search to evaluate."]
        if self._margin:
            notes.append(
                f"Chosen: the simplest within one standard error ({number(self._margin, 2)}) "
                "of the best."
            )
        if len(shown) < ranks.size:
            notes.append(f"The best of {ranks.size:,} candidates are shown; summary() has all.")
        notes += engine_notes({"Candidates": self.engine})
        title = f"Grid search, {self._splits}, random_state={self.random_state}"
        return Table(title, ("candidate", self.metric, "std", "rank", ""), rows, 1, notes)


@stored("steps")
@dataclass(frozen=True, eq=False, repr=False)
class Steps(Tabular):
    """The steps that a stepwise search took, in order. Print it for a table.

    Attributes
    ----------
    actions : list of {"start", "add", "drop"}
    features : list
        The column that each step moved, by position, or by name if X had names.
    n_features, scores : array
        The size and the criterion of the set after each step.
    criterion : str
    engine : Engine
    random_state : int
        The seed that replays the search.
    """

    actions: list[str]
    features: list[Any]
    n_features: Array
    scores: Floats
    criterion: str
    engine: Engine
    random_state: int

    def summary(self, backend: Backend = None) -> Any:
        """A pandas or polars frame with a row per step."""
        columns = {"action": self.actions, "feature": self.features}
        return make_frame({**columns, "n_features": self.n_features, "score": self.scores}, backend)

    def _table(self) -> Table:
        steps = zip(self.actions, self.features, self.n_features, self.scores, strict=True)
        rows = [
            (action, "" if feature is None else str(feature), str(size), number(score, 5))
            for action, feature, size, score in steps
        ]
        notes = [f"{_OPTIMISM} Pass the search to evaluate.", *engine_notes({"Fits": self.engine})]
        title = f"Stepwise search, random_state={self.random_state}"
        return Table(title, ("step", "feature", "size", self.criterion), rows, 2, notes)


def uniform(values: list[Any]) -> list[Any]:
    """Values of one type, or None, as a column of a polars frame must be."""
    kinds = {type(value) for value in values if value is not None}
    kind = float if kinds == {int, float} else str
    return values if len(kinds) < 2 else [None if v is None else kind(v) for v in values]
