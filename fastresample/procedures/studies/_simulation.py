"""The result of `simulate`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from fastresample._core._checks import check_choice, check_count
from fastresample._core._frames import Backend, make_frame
from fastresample._core._stored import stored
from fastresample._core._table import Table, number
from fastresample._core._types import Array, Floats
from fastresample.engine._reducing import Tally
from fastresample.fitters._model import Engine
from fastresample.procedures._reporting import engines_after, position_of
from fastresample.procedures.studies import _studies
from fastresample.procedures.studies._studies import Source
from fastresample.procedures.studies._study_sums import (
    ESTIMATE,
    HIGH,
    LOW,
    TRUTH,
    StudySums,
    describe_sample,
)
from fastresample.procedures.studies._study_table import table_of
from fastresample.stats._monte_carlo import Measure, Measures, share
from fastresample.storage._saving import Tabular

_TARGETS = {"fitted": "the fitted model's true", "expected": "the mean true"}
_PARTS = {"truth": TRUTH, "estimate": ESTIMATE, "low": LOW, "high": HIGH}


@stored("performance")
@dataclass(frozen=True, repr=False)
class Performance(Tabular):
    """How one method did. All but `n` are a `Measure`, with ``value`` and ``mc_error``.

    Attributes
    ----------
    bias, rmse
        Of the estimate minus the target.
    sd
        Of the estimates. Its Monte Carlo error assumes that they are normal.
    correlation
        Of the estimate and the fitted model's true score; NaN for ``target="expected"``.
    coverage, width
        Of the method's intervals; NaN if it gives none.
    data_variance, split_variance
        They add up to the square of `sd`. The second is what changes when the method is run
        again on the same data: its splits, and a random model's draws. More repeats shrink
        only that part.
    n : int
        The simulations that count: those with a finite estimate and true score.
    """

    bias: Measure
    sd: Measure
    rmse: Measure
    correlation: Measure
    coverage: Measure
    width: Measure
    data_variance: Measure
    split_variance: Measure
    n: int
    _subject: str

    def _measures(self) -> dict[str, Measure]:
        found = {item.name: getattr(self, item.name) for item in fields(self)}
        return {name: each for name, each in found.items() if isinstance(each, Measure)}

    def _table(self) -> Table:
        rows = [[k, number(m.value), number(m.mc_error, 2)] for k, m in self._measures().items()]
        title = f"{self._subject}, in {self.n:,} simulations"
        return Table(title, ["measure", "value", "MC error"], rows)


@dataclass(frozen=True)
class SimulationFailure:
    """A method that gave no estimate on one data set, with the exception's class and text.

    `source` is None unless the study had a dict of them.
    """

    simulation: int
    n_samples: int
    model: str
    method: str
    error: str
    message: str
    source: str | None = None


class Replay(NamedTuple):
    """One simulation's data set, and the seed of its splits and fits."""

    X: Any
    y: Array
    random_state: int


@stored("simulation")
@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Tabular):
    """How well each method estimated the true score, from one run of `simulate`.

    ``method``, ``model``, ``metric``, ``n_samples`` and ``source``, which is a key of the dict
    of sources, may be left out when there is only one.

    Attributes
    ----------
    confidence_level : float
    random_state : int
        The seed that replays this run.
    """

    _tally: Tally
    _engines: Sequence[Engine]
    _truths: Sequence[str]
    """By model, how its true score was found."""
    confidence_level: float
    random_state: int
    _aim_at_expected: Sequence[str] = ()
    """The methods whose intervals are known to."""
    _sources: Mapping[str, Source] | None = None
    """For `replay` by name. They are code, and so are neither saved nor pickled."""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_sources": None}

    @property
    def n_simulations(self) -> int:
        """The number of data sets of each source and size."""
        return self._tally.n_splits

    @property
    def engines(self) -> dict[str, Engine]:
        """How each model was fitted."""
        return engines_after(self._sums.grid.models, self._engines, self._tally)

    @property
    def failures(self) -> tuple[SimulationFailure, ...]:
        """The methods that raised; with ``keep="summary"``, the first 1,000."""
        log = self._tally.failures
        runs = dict(zip(log.names, self._sums.grid.runs(), strict=True))
        return tuple(
            SimulationFailure(each.split, n, model, method, each.error, each.message, source)
            for each in log.in_order()
            for (source, n), model, method in [runs[each.model]]
        )

    def performance(
        self,
        method: str | None = None,
        *,
        model: str | None = None,
        metric: str | None = None,
        n_samples: int | None = None,
        source: Any = None,
        target: str = "fitted",
    ) -> Performance:
        """Bias, spread, RMSE, correlation and coverage of one method.

        `target` is ``"fitted"``, the true score of the model fitted on each data set, or
        ``"expected"``, its mean over the simulations. Coverage of that mean needs
        ``keep="scores"``, and its Monte Carlo error takes the mean as known.
        """
        check_choice("target", target, _TARGETS)
        return self._performance(self._cell(source, n_samples, model, method, metric), target)

    def estimates(
        self,
        method: str | None = None,
        *,
        model: str | None = None,
        metric: str | None = None,
        n_samples: int | None = None,
        source: Any = None,
    ) -> Floats:
        """One method's estimate in each simulation; NaN where it failed."""
        return self._series(ESTIMATE, self._cell(source, n_samples, model, method, metric))

    def true_scores(
        self,
        *,
        model: str | None = None,
        metric: str | None = None,
        n_samples: int | None = None,
        source: Any = None,
    ) -> Floats:
        """The fitted model's true score in each simulation."""
        return self._series(
            TRUTH, self._cell(source, n_samples, model, self._sums.grid.methods[0], metric)
        )

    def replay(self, number: int, source: Any, *, n_samples: int | None = None) -> Replay:
        """Draw simulation `number` again from the study's `source`: ``(X, y, random_state)``.

        With these, `evaluate`, `bootstrap_validate` and `error_interval` repeat its estimates.
        Of a dict, give the one source, or its name unless the result was loaded from a file.
        """
        if check_count("number", number, 0) >= self.n_simulations:
            raise ValueError(f"number={number} is out of range; use 0 to {self.n_simulations - 1}.")
        if self._sums.grid.sources and not callable(source):
            name = self._sums.grid.sources[self._source(source)]
            if self._sources is None:
                raise ValueError(
                    f"A saved result lacks the code of source={name!r}; pass the source itself."
                )
            source = self._sources[name]
        _studies.check_source(source)
        n = self._sums.grid.sizes[self._size(n_samples)]
        seed = _studies.simulation_seed(self.random_state, n, int(number))
        return Replay(*_studies.draw(source, n, np.random.default_rng(seed)).as_given(), seed)

    def summary(self, backend: Backend = None, *, target: str = "fitted") -> Any:
        """A pandas or polars frame of `performance`, by source, size, model, method and metric."""
        check_choice("target", target, _TARGETS)
        found = [self._performance(cell, target) for cell in np.ndindex(self._sums.grid.shape)]
        columns: dict[str, Any] = {
            key: list(values) for key, values in self._sums.grid.labels().items()
        }
        for name in found[0]._measures():
            columns[name] = [getattr(each, name).value for each in found]
            columns[f"{name}_mc_error"] = [getattr(each, name).mc_error for each in found]
        return make_frame({**columns, "n": [each.n for each in found]}, backend)

    def to_frame(self, backend: Backend = None) -> Any:
        """A long frame of each simulation's true score, estimate and limits."""
        kept, labels = self._kept(), self._sums.grid.labels()
        columns = {"simulation": np.repeat(np.arange(self.n_simulations), len(labels["model"]))}
        columns |= {key: np.tile(values, self.n_simulations) for key, values in labels.items()}
        return make_frame(
            columns | {k: kept[part].flatten() for k, part in _PARTS.items()}, backend
        )

    @property
    def _sums(self) -> StudySums:
        sums: StudySums = self._tally.sums["simulations"]
        return sums

    def _size(self, n_samples: int | None) -> int:
        sizes = self._sums.grid.sizes
        if n_samples is None and len(sizes) == 1:
            return 0
        if n_samples not in sizes:
            raise ValueError(f"n_samples={n_samples!r} is not in this result; use one of {sizes}.")
        return sizes.index(n_samples)

    def _source(self, source: Any) -> int:
        if (names := self._sums.grid.sources) is not None:
            return position_of("source", source, names)
        if source is not None:
            raise ValueError(
                f"source={source!r:.60} is not in this result, which has no dict of sources; "
                "leave it out."
            )
        return 0

    def _sample(self, source: Any, n_samples: int | None) -> int:
        return self._source(source) * len(self._sums.grid.sizes) + self._size(n_samples)

    def _cell(
        self, source: Any, n_samples: int | None, model: Any, method: Any, metric: Any
    ) -> tuple[int, ...]:
        grid = self._sums.grid
        return (
            self._sample(source, n_samples),
            position_of("model", model, grid.models),
            position_of("method", method, grid.methods),
            position_of("metric", metric, grid.metrics),
        )

    def _kept(self) -> Array:
        if not self._sums.kept:
            raise ValueError("The simulations were not kept; run with keep='scores'.")
        return self._sums.kept[0]

    def _series(self, part: int, cell: tuple[int, ...]) -> Floats:
        return np.array(self._kept()[part].T[cell[::-1]])

    def _performance(self, cell: tuple[int, ...], target: str) -> Performance:
        sums, grid = self._sums.errors, self._sums.grid
        found: Measures = sums.measures(cell, of_mean_truth=target == "expected")
        coverage = found.coverage
        if target == "expected" and self._sums.kept and found.n:
            truth, estimate, low, high = (self._series(part, cell) for part in _PARTS.values())
            counts = np.isfinite(truth) & np.isfinite(estimate)
            mean, has_interval = truth[counts].mean(), counts & ~np.isnan(low) & ~np.isnan(high)
            covers = has_interval & (low <= mean) & (mean <= high)
            coverage = share(int(covers.sum()), int(has_interval.sum()))
        sample, model, method, metric = cell
        subject = (
            f"{grid.methods[method]} against {_TARGETS[target]} {grid.metrics[metric]}: "
            f"{grid.models[model]} on {describe_sample(*grid.samples[sample])}"
        )
        return Performance(
            found.bias, found.sd, found.rmse, found.correlation, coverage, found.width,
            *sums.variance_parts(cell), found.n, subject,
        )  # fmt: skip

    def _table(self) -> Table:
        return table_of(self)
