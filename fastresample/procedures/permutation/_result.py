"""The result of `permutation_test`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from fastresample._core._frames import Backend, make_frame
from fastresample._core._stored import stored
from fastresample._core._table import Table, limits, number
from fastresample._core._types import Floats
from fastresample._core._warnings import warn
from fastresample.engine._failure_log import Failure
from fastresample.engine._reducing import Tally
from fastresample.errors import FitFailedWarning, UndefinedScoreWarning
from fastresample.fitters._model import Engine
from fastresample.procedures._reporting import choice_notes, engine_notes, position_of
from fastresample.procedures.evaluate._report import warn_of_gaps
from fastresample.procedures.permutation._shuffles import IN_WORDS
from fastresample.storage._saving import Tabular

_TIE = 1e-8
"""Scores that agree to this share of their size are equal: an exact path promises no more."""


@stored("permutation_test")
@dataclass(frozen=True, eq=False, repr=False)
class PermutationTest(Tabular):
    """The scores from one run of `permutation_test`. Print it for a table.

    ``metric`` and the keyword ``model`` may be left out when there is only one.
    """

    _observed: Tally
    _null: Tally
    _engines: Sequence[Engine]
    _seed: int
    _shuffle: str
    _n_asked: int

    def estimate(self, metric: str | None = None, *, model: str | None = None) -> float:
        """The score with the real targets, as `evaluate` gives it for the same seed."""
        return self._observed.estimate(*self._cell(metric, model))

    def null_scores(self, metric: str | None = None, *, model: str | None = None) -> Floats:
        """The same estimate for each permutation; NaN if none of its splits has a score."""
        return self._null.sides["null"].stream.series(*self._cell(metric, model))

    def pvalue(self, metric: str | None = None, *, model: str | None = None) -> float:
        """(1 + b) / (1 + n), where b of the n null scores are at least as good as the estimate.

        A tie counts as at least as good. Null scores that are NaN are left out. If the
        estimate is NaN, so is the p-value.
        """
        column = self._cell(metric, model)[1]
        sign = 1 if list(self._observed.scoring.metrics.values())[column].better == "higher" else -1
        observed = sign * self.estimate(metric, model=model)
        if math.isnan(observed):
            return math.nan
        null = sign * self._defined(metric, model)
        sizes = np.abs(null[np.isfinite(null)])
        # An estimate of nearly 0 is a difference of numbers of the null scores' size.
        size = max(abs(observed) if math.isfinite(observed) else 0, _middle(sizes))
        return (1 + int(np.count_nonzero(null >= observed - _TIE * size))) / (1 + null.size)

    @property
    def engines(self) -> dict[str, Engine]:
        """How each model was fitted."""
        tallies = self._observed, self._null
        return {
            name: self._engines[at]._after(*(each.reasons.get(at, {}) for each in tallies))
            for at, name in enumerate(self._observed.names)
        }

    @property
    def failures(self) -> tuple[Failure, ...]:
        """The fits and metrics that raised, with the number of the permutation as ``split``.

        Those with the real targets have -1. Of the others, each model's first in a permutation
        is listed, up to 1,000.
        """
        observed = (replace(each, split=-1) for each in self._observed.failures.in_order())
        return (*observed, *self._null.failures.in_order())

    @property
    def random_state(self) -> int:
        """The seed that replays this run."""
        return self._seed

    def summary(self, backend: Backend = None) -> Any:
        """A pandas or polars frame with a row per model and metric.

        ``null_low`` and ``null_high`` hold the middle 95% of the null scores, of which
        ``n_permutations`` are defined.
        """
        rows = list(self._rows())
        return make_frame({key: [row[key] for row in rows] for key in rows[0]}, backend)

    def _rows(self) -> Iterator[dict[str, Any]]:
        engines = self.engines
        for model, metric in product(self._observed.names, self._observed.scoring.metrics):
            null, (mean, low, high) = self._defined(metric, model), [math.nan] * 3
            if null.size:
                with np.errstate(invalid="ignore"):
                    mean = float(null.mean())
                low, high = np.quantile(null, [0.025, 0.975], method="inverted_cdf").tolist()
            yield {
                "model": model,
                "metric": metric,
                "estimate": self.estimate(metric, model=model),
                "null_mean": mean,
                "null_low": low,
                "null_high": high,
                "pvalue": self.pvalue(metric, model=model),
                "n_permutations": null.size,
                "engine": engines[model].kind,
            }

    def _table(self) -> Table:
        rows = [
            [
                row["model"], row["metric"], number(row["estimate"]), number(row["null_mean"]),
                limits(row["null_low"], row["null_high"]), f"{row['pvalue']:.3g}",
            ]
            for row in self._rows()
        ]  # fmt: skip
        n_done, design = self._null.n_splits, self._observed.scoring.design
        assert design is not None
        notes = [
            f"p-value: the share of the permutations, with the real targets as one more, that "
            f"score at least as well. It cannot be below {1 / (n_done + 1):.3g}"
            + ("." if len(rows) == 1 else ", and is not adjusted for the other rows.")
        ]
        if n_done < self._n_asked:
            notes.append(f"max_time stopped the run short of {self._n_asked:,} permutations.")
        if design.times is not None:
            notes.append(
                "Shuffling breaks the order in time, so the p-value is too small if both X and y "
                "drift or are autocorrelated."
            )
        notes += choice_notes(self._observed)
        if failures := self._observed.failure_summary():
            notes.append(f"With the real targets, {failures}")
        notes += [text for text, _ in self._cautions()] + engine_notes(self.engines)
        title = (
            f"Permutation test: {self._description}, {design.description}, "
            f"random_state={self._seed}"
        )
        header = ["model", "metric", "estimate", "null mean", "95% of null", "p-value"]
        return Table(title, header, rows, 2, notes)

    @property
    def _description(self) -> str:
        count = self._null.n_splits
        return f"{count:,} permutation{'s' * (count != 1)} {IN_WORDS[self._shuffle]}"

    def _warn(self) -> None:
        warn_of_gaps(self._observed)
        for text, category in self._cautions():
            warn(text, category)

    def _cautions(self) -> Iterator[tuple[str, type[Warning]]]:
        n_done = self._null.n_splits
        if failures := self._null.failures.in_order():
            first = failures[0]
            text = (
                f"With shuffled targets, some fits or metrics failed, and the null scores leave "
                f"those splits out. The first, of {first.model} in permutation {first.split}, "
                f"raised {first.error}: {first.message[:300]}\n"
                "See the result's failures, or use on_error='raise'."
            )
            yield text, FitFailedWarning
        gaps = [
            f"{metric} of {model} in {count:,} of {n_done:,}"
            for model, metric in product(self._observed.names, self._observed.scoring.metrics)
            if (count := n_done - self._defined(metric, model).size)
        ]
        if gaps:
            text = "Some permutations have no score, and the p-values leave them out: "
            yield f"{text}{'; '.join(gaps)}.", UndefinedScoreWarning

    def _defined(self, metric: str | None, model: str | None) -> Floats:
        null = self.null_scores(metric, model=model)
        return null[~np.isnan(null)]

    def _cell(self, metric: Any, model: Any) -> tuple[int, int]:
        column = position_of("metric", metric, self._observed.scoring.metrics)
        return position_of("model", model, self._observed.names), column


def _middle(sizes: Floats) -> float:
    return float(np.median(sizes)) if sizes.size else 0.0
