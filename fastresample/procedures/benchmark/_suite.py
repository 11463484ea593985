"""The result of `benchmark`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from fastresample._core._checks import listing
from fastresample._core._frames import Backend, make_frame
from fastresample._core._stored import stored
from fastresample._core._table import Table, number
from fastresample._core._types import Array, Floats2
from fastresample.procedures._reporting import position_of
from fastresample.procedures.evaluate._evaluation import Evaluation
from fastresample.procedures.evaluate._report import summary_columns
from fastresample.stats import _ranks
from fastresample.stats._ranks import FriedmanTest, Named, WilcoxonTest
from fastresample.storage._saving import Tabular

_MOST_MODELS_ACROSS = 6


@stored("cell_failure")
@dataclass(frozen=True)
class CellFailure:
    """A model that gave no result on a data set, or none for one metric, with the exception."""

    dataset: str
    model: str
    error: str
    message: str

    @classmethod
    def _of(cls, dataset: str, model: str, exception: BaseException) -> CellFailure:
        return cls(dataset, model, type(exception).__name__, str(exception))


@stored("suite")
@dataclass
class Suite:
    datasets: list[str]
    models: list[str]
    better: dict[str, Literal["higher", "lower"] | None]
    """By metric."""
    evaluations: dict[str, Evaluation] = field(default_factory=dict)
    failures: list[CellFailure] = field(default_factory=list)

    def failure_summary(self) -> str | None:
        sentences, n_cells = [], len(self.datasets) * len(self.models)
        ran = {(name, m) for name, each in self.evaluations.items() for m in each._tally.names}
        partly = [each for each in self.failures if (each.dataset, each.model) in ran]
        wholly = [each for each in self.failures if (each.dataset, each.model) not in ran]
        for failures, fate in (wholly, "failed"), (partly, "lack a metric that does not suit them"):
            if failures:
                first, count = failures[0], len({(each.dataset, each.model) for each in failures})
                sentences.append(
                    f"{count:,} of {n_cells:,} cells {fate}. The first, {first.model} on "
                    f"{first.dataset}, raised {first.error}: {first.message[:300]}"
                )
        for name, evaluation in self.evaluations.items():
            tally = evaluation._tally
            if len(tally.failures.listed) > sum(each.dataset == name for each in partly):
                sentences.append(f"On {name}, {tally.failure_summary()}")
        return "\n".join(sentences) or None


@stored("score_table")
@dataclass(frozen=True, eq=False, repr=False)
class ScoreTable(Tabular):
    """One metric's estimates. ``table[dataset, model]`` gives one of them.

    Attributes
    ----------
    values : ndarray
        Data sets × models; NaN where a cell failed or its score is undefined.
    datasets, models : tuple of str
    metric : str
    """

    values: Floats2
    datasets: tuple[str, ...]
    models: tuple[str, ...]
    metric: str

    def __getitem__(self, cell: tuple[str, str]) -> float:
        if not isinstance(cell, tuple) or len(cell) != 2:
            raise TypeError(f"{cell!r} is not a cell; use table[dataset, model].")
        row = position_of("dataset", cell[0], self.datasets)
        return float(self.values[row, position_of("model", cell[1], self.models)])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype, copy=copy)

    def to_frame(self, backend: Backend = None) -> Any:
        """A pandas or polars frame: the data sets' names, then a column per model."""
        heading = "dataset"
        while heading in self.models:
            heading += "_"
        columns = dict(zip(self.models, self.values.T, strict=True))
        return make_frame({heading: list(self.datasets), **columns}, backend)

    def _table(self, ranks: Mapping[str, float] | None = None) -> Table:
        cells = {
            name: [number(value) for value in row]
            for name, row in zip(self.datasets, self.values.tolist(), strict=True)
        }
        rows = [[name, *row] for name, row in cells.items()]
        if ranks:
            rows.append(["mean rank", *(number(ranks.get(m, np.nan), 3) for m in self.models)])
        table = Table(self.metric, ["data set", *self.models], rows)
        widths = (max(map(len, column)) + 2 for column in zip(table.header, *rows, strict=True))
        if len(self.models) <= _MOST_MODELS_ACROSS and sum(list(widths)[1:]) <= 68:
            return table
        long = [
            [row[0] if column == 0 else "", model, row[column + 1]]
            for row in rows
            for column, model in enumerate(self.models)
        ]
        return Table(self.metric, ["data set", "model", "estimate"], long, 2)


@stored("rank_test")
@dataclass(frozen=True, repr=False)
class RankTest(FriedmanTest, Tabular):
    """A `FriedmanTest` that can be saved."""


@stored("pairwise_tests")
@dataclass(frozen=True, eq=False, repr=False)
class PairwiseTests(Tabular, Mapping[tuple[str, str], WilcoxonTest]):
    """A `WilcoxonTest` by pair of models; ``tests[a, b]`` takes them in either order."""

    _tests: dict[tuple[str, str], WilcoxonTest]
    _metric: str

    def __getitem__(self, pair: tuple[str, str]) -> WilcoxonTest:
        if pair in self._tests or pair[::-1] not in self._tests:
            return self._tests[pair]
        test = self._tests[pair[::-1]]
        n = test.wins + test.losses
        rest = n * (n + 1) / 2 - test.statistic
        return test._replace(a=test.b, b=test.a, wins=test.losses, losses=test.wins, statistic=rest)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._tests)

    def __len__(self) -> int:
        return len(self._tests)

    def to_frame(self, backend: Backend = None) -> Any:
        """A pandas or polars frame with a row per pair."""
        names = [name for name in WilcoxonTest._fields if name != "left_out"]
        return make_frame({n: [getattr(test, n) for test in self.values()] for n in names}, backend)

    def _table(self) -> Table:
        rows = [
            [
                t.a,
                t.b,
                f"{t.wins}/{t.ties}/{t.losses}",
                number(t.pvalue, 2),
                number(t.adjusted_pvalue, 2),
            ]
            for t in self.values()
        ]
        notes = ["Wins are the data sets on which a is better."]
        if lacking := dict.fromkeys(name for test in self.values() for name in test.left_out):
            notes.append(f"Left out of the pairs that lack a score there: {listing(lacking, 20)}.")
        header = ["a", "b", "wins/ties/losses", "p-value", "Holm"]
        return Table(f"Wilcoxon signed-rank tests of {self._metric}", header, rows, 2, notes)


@stored("benchmark")
@dataclass(frozen=True, eq=False, repr=False)
class Benchmark(Tabular):
    """Scores, ranks and tests from one run of `benchmark`. Print it for a table.

    ``result[name]`` is the `Evaluation` on one data set, of the models that did not fail there.

    Attributes
    ----------
    metric : str
        The one that `table`, `ranks`, `friedman` and `pairwise` are of; see `by`.
    random_state : int
        The seed that replays this run. `evaluate` with it replays one data set.
    """

    _suite: Suite
    metric: str
    random_state: int

    def __getitem__(self, dataset: str) -> Evaluation:
        name = str(dataset)
        if name not in self._suite.datasets:
            known = listing(self._suite.datasets, 20)
            raise KeyError(f"{dataset!r} is not a data set of this result; use one of {known}.")
        if name not in self._suite.evaluations:
            first = next(failure for failure in self.failures if failure.dataset == name)
            raise ValueError(f"Every model failed on {name!r}. {first.error}: {first.message}")
        return self._suite.evaluations[name]

    def __iter__(self) -> Iterator[str]:
        """The data sets that have an evaluation."""
        return iter(self._suite.evaluations)

    def by(self, metric: str) -> Benchmark:
        """The same results, tabled, ranked and tested by another of their metrics."""
        name = getattr(metric, "name", metric)
        position = position_of("metric", name, self._suite.better)
        return replace(self, metric=list(self._suite.better)[position])

    @property
    def failures(self) -> tuple[CellFailure, ...]:
        """The cells that lack a result, or a metric. Failed splits are in each `Evaluation`."""
        return tuple(self._suite.failures)

    @property
    def table(self) -> ScoreTable:
        """The estimates by data set and model."""
        datasets, models = tuple(self._suite.datasets), tuple(self._suite.models)
        values = np.full((len(datasets), len(models)), np.nan)
        for name, evaluation in self._suite.evaluations.items():
            for model in evaluation._tally.names:
                estimate = evaluation.estimate(self.metric, model=model)
                values[datasets.index(name), models.index(model)] = estimate
        return ScoreTable(values, datasets, models, self.metric)

    @property
    def ranks(self) -> dict[str, float]:
        """Each model's mean rank, where 1 is best, over the data sets that have all scores.

        Here and in the tests, a model without any score is left out.
        """
        named, better = self._ranked()
        ranks, left_out = _ranks.complete_ranks(named, better)
        if not len(ranks):
            raise ValueError(f"There are no ranks, since {listing(left_out)} all lack a score.")
        return dict(zip(named.models, ranks.mean(axis=0).tolist(), strict=True))

    @property
    def friedman(self) -> RankTest:
        """Friedman's and Iman and Davenport's tests, and Nemenyi's critical difference at 95%."""
        named, better = self._ranked()
        return RankTest(**vars(_ranks.friedman(named, better=better)))

    @property
    def pairwise(self) -> PairwiseTests:
        """Wilcoxon's signed-rank test for each pair of models, with Holm's correction."""
        named, better = self._ranked()
        return PairwiseTests(_ranks.pairwise_wilcoxon(named, better=better), self.metric)

    def summary(self, backend: Backend = None) -> Any:
        """A pandas or polars frame of each data set's ``summary()``, with all metrics."""
        columns: dict[str, list[Any]] = {}
        for name, each in self._suite.evaluations.items():
            own = summary_columns(each._inference, each.engines)
            for heading, values in {"dataset": [name] * len(own["model"]), **own}.items():
                columns.setdefault(heading, []).extend(values)
        return make_frame(columns, backend)

    def _ranked(self) -> tuple[Named, Literal["higher", "lower"]]:
        table, better = self.table, self._suite.better[self.metric]
        if better is None:
            raise ValueError(
                f"Neither a higher nor a lower {self.metric} is better, so it gives no ranks; "
                "rank by another metric."
            )
        has_score = np.flatnonzero(~np.isnan(table.values).all(axis=0))
        models = tuple(table.models[column] for column in has_score)
        return Named(table.values[:, has_score], table.datasets, models), better

    def _table(self) -> Table:
        ranks, suite = {}, self._suite
        try:
            ranks = self.ranks
            notes = self.friedman._notes()
        except ValueError as reason:
            notes = [f"No rank test: {reason}"]
        if others := [name for name in suite.better if name != self.metric]:
            notes.append(f"by(metric) gives the same for {listing(others)}.")
        notes += (suite.failure_summary() or "").splitlines()
        direction = f" ({suite.better[self.metric]} is better)" if suite.better[self.metric] else ""
        design = next(iter(suite.evaluations.values()))._design.description
        title = f"{self.metric}{direction}: {design}, random_state={self.random_state}"
        return replace(self.table._table(ranks), title=title, notes=notes)
