"""The result of `validation_curve` and `learning_curve`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastresample._core._checks import check_choice
from fastresample._core._defined import defined_stds, mean_scores
from fastresample._core._frames import Backend, make_frame
from fastresample._core._stored import stored
from fastresample._core._table import Table, number
from fastresample._core._types import Array, Floats, Floats2
from fastresample.fitters._model import Engine
from fastresample.procedures._reporting import engine_notes, position_of
from fastresample.procedures.tuning._search_tables import uniform
from fastresample.storage._saving import Tabular

_SIDES = ("train", "test")


@stored("score_curve")
@dataclass(frozen=True, eq=False, repr=False)
class ScoreCurve(Tabular):
    """Train and test scores against a parameter, or against the training size.

    ``metric`` may be left out when there is only one.

    Attributes
    ----------
    name : str
        The parameter's name, or ``"train_size"``.
    values : list
        The points of the curve. A size is the mean number of training rows.
    metrics : list of str
    engine : Engine
    random_state : int
        The seed that replays this run.
    """

    name: str
    values: list[Any]
    metrics: list[str]
    engine: Engine
    random_state: int
    _scores: dict[str, Array]
    """By side: points × metrics × splits."""
    _n_failed: Array
    _splits: str
    _roots: Sequence[bool] = ()
    """By metric; see `Tally.roots`."""

    def scores(self, metric: str | None = None, *, on: str = "test") -> Floats2:
        """Points × splits, or × repeats if pooled; NaN where undefined or failed."""
        check_choice("on", on, _SIDES)
        column = position_of("metric", metric, self.metrics)
        return self._scores[on][:, column].copy()

    def estimate(self, metric: str | None = None, *, on: str = "test") -> Floats:
        """The mean of the defined scores at each point."""
        check_choice("on", on, _SIDES)
        column = position_of("metric", getattr(metric, "name", metric), self.metrics)
        return self._means(on)[:, column]

    def std(self, metric: str | None = None, *, on: str = "test") -> Floats:
        """Their standard deviation at each point. It is not a confidence interval."""
        return defined_stds(self.scores(metric, on=on))

    def summary(self, backend: Backend = None) -> Any:
        """A pandas or polars frame with a row per metric and point."""
        columns = self._columns()
        return make_frame({**columns, "value": uniform(columns["value"])}, backend)

    def _means(self, on: str) -> Floats2:
        return mean_scores(self._scores[on], on == "test" and np.array(self._roots, bool))

    def _columns(self) -> dict[str, Any]:
        columns: dict[str, Any] = {
            "metric": [metric for metric in self.metrics for _ in self.values],
            "value": self.values * len(self.metrics),
        }
        columns |= {on: self._means(on).T.ravel() for on in _SIDES}
        columns |= {f"{on}_std": defined_stds(self._scores[on]).T.ravel() for on in _SIDES}
        return {**columns, "n_failed": self._n_failed.T.ravel()}

    def _table(self) -> Table:
        data = self._columns()
        cells = {
            "metric": data["metric"],
            "value": [f"{v:.6g}" if isinstance(v, float) else str(v) for v in data["value"]],
            **{on: [number(mean) for mean in data[on]] for on in _SIDES},
            "test std": [number(std, 2) for std in data["test_std"]],
        }
        if np.any(data["n_failed"]):
            cells["failed"] = [f"{count:,}" for count in data["n_failed"]]
        header = [self.name if heading == "value" else heading for heading in cells]
        title = f"{self._splits}, random_state={self.random_state}"
        rows = list(zip(*cells.values(), strict=True))
        return Table(title, header, rows, 2, engine_notes({"Fits": self.engine}))
