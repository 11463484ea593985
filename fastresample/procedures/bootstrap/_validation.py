"""The result of `bootstrap_validate`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fastresample._core._checks import check_choice, listing
from fastresample._core._frames import Backend, make_frame
from fastresample._core._stored import stored
from fastresample._core._table import Table, number
from fastresample._core._warnings import warn
from fastresample.engine._reducing import Tally
from fastresample.errors import FitFailedWarning, ResamplingWarning, UndefinedScoreWarning
from fastresample.fitters._model import Engine
from fastresample.metrics._metric import Metric
from fastresample.procedures._reporting import Resampled, choice_notes, engine_notes, position_of
from fastresample.procedures.bootstrap._bootstrapping import (
    METHODS,
    estimates,
    why_no_point632_plus,
)
from fastresample.storage._saving import Tabular

_NEARLY_INTERPOLATING = 0.2
"""The apparent loss as a share of the held-out loss, below which optimism correction misleads."""
_ROUNDING = 1e-9
"""A held-out loss below this share of the no-information loss is no loss."""


@stored("bootstrap_validation")
@dataclass(frozen=True, eq=False, repr=False)
class BootstrapValidation(Resampled, Tabular):
    """The estimates from one run of `bootstrap_validate`. Print it for a table.

    ``metric`` and the keyword ``model`` may be left out when there is only one.
    """

    _tally: Tally
    _engines: Sequence[Engine]
    _seed: int

    def estimate(
        self, metric: str | None = None, *, model: str | None = None, method: str = ".632+"
    ) -> float:
        """The estimated score, on unseen data, of the model fitted on all rows.

        Parameters
        ----------
        method : {".632+", ".632", "optimism", "loo_bootstrap", "oob", "apparent"}
            ``"optimism"`` gives the corrected score, not the correction.
        """
        check_choice("method", method, METHODS)
        cell = self._cell(model, metric)
        _, _, name, traits = list(self._cells())[cell]
        if method == ".632+" and (reason := self._why_no_plus(cell, traits)):
            raise ValueError(
                f"method='.632+' is not defined for {name}, since {reason}; "
                "use method='optimism' or method='.632'."
            )
        return estimates(self._tally, cell)[method]

    def n_undefined(self, metric: str | None = None, *, model: str | None = None) -> int:
        """How many out-of-bag scores are NaN although nothing failed."""
        return self._n_undefined("oob", self._cell(model, metric))

    def summary(self, backend: Backend = None) -> Any:
        """A pandas or polars frame with a row per model and metric, and a column per method."""
        engines = self.engines
        rows = [
            {
                "model": model,
                "metric": metric,
                **estimates(self._tally, cell),
                "n_undefined": self._n_undefined("oob", cell),
                "n_failed": int(self._tally.sides["oob"].n_errors.flat[cell]),
                "engine": engines[model].kind,
            }
            for cell, model, metric, _ in self._cells()
        ]
        return make_frame({key: [row[key] for row in rows] for key in rows[0]}, backend)

    def _table(self) -> Table:
        rows, notes = [], []
        is_alone = len(self._tally.names) == 1
        for cell, model, metric, traits in self._cells():
            found = estimates(self._tally, cell)
            label = metric if is_alone else f"{model}: {metric}"
            rows.append([label, *(number(found[method]) for method in METHODS)])
            if reason := self._why_no_plus(cell, traits):
                notes.append(f"No .632+ for {metric}: {reason}.")
        notes = [*dict.fromkeys(notes), "optimism: the apparent score less its estimated optimism."]
        notes += choice_notes(self._tally)
        notes += [text for text, _ in self._cautions()] + engine_notes(self.engines)
        title = f"Bootstrap validation: {self.n_splits:,} samples, random_state={self._seed}"
        header = ["metric" if is_alone else "model: metric", *METHODS]
        return Table(title, header, rows, 1, notes)

    def _warn(self) -> None:
        for text, category in self._cautions():
            warn(text, category)

    def _cautions(self) -> Iterator[tuple[str, type[Warning]]]:
        tally = self._tally
        if failures := tally.failures.summary():
            yield (
                f"{failures}\nSee the result's failures, or use on_error='raise'.",
                FitFailedWarning,
            )
        gaps = [
            f"{metric} of {model} on {count:,} of {self.n_splits:,} {sets}"
            for on, sets in (("oob", "out-of-bag sets"), ("optimism", "samples"))
            for cell, model, metric, _ in self._cells()
            if (count := self._n_undefined(on, cell))
        ]
        if gaps:
            text = (
                f"Some scores are undefined, and the estimates leave them out: {'; '.join(gaps)}."
            )
            yield text, UndefinedScoreWarning
        cells = self._cells()
        overfitted = [m for cell, m, _, traits in cells if _interpolates(tally, cell, traits)]
        if overfitted:
            text = (
                f"The training rows are fitted almost perfectly by "
                f"{listing(dict.fromkeys(overfitted))}, so the 'optimism' and '.632' estimates "
                "are too good. Use '.632+', or cross-validate."
            )
            yield text, ResamplingWarning

    def _cell(self, model: str | None, metric: Any) -> int:
        metrics = self._tally.scoring.metrics
        column = position_of("metric", metric, metrics)
        return self._model(model) * len(metrics) + column

    def _cells(self) -> Iterator[tuple[int, str, str, Metric]]:
        for model in self._tally.names:
            for name, metric in self._tally.scoring.metrics.items():
                yield self._cell(model, name), model, name, metric

    def _why_no_plus(self, cell: int, metric: Metric) -> str | None:
        """A loaded result no longer knows that a metric was a scorer, only that it gave no rate."""
        found = estimates(self._tally, cell)
        lacks_rate = math.isnan(found["no_information"]) and not math.isnan(found["apparent"])
        reason = why_no_point632_plus(metric)
        if reason is None and lacks_rate and not metric._is_compiled:
            return "it gives no no-information rate"
        return reason

    def _n_undefined(self, on: str, cell: int) -> int:
        return self._tally.sides[on].n_undefined(*divmod(cell, len(self._tally.scoring.metrics)))


def _interpolates(tally: Tally, cell: int, metric: Metric) -> bool:
    """Whether the apparent score is much nearer to perfect than the held-out one."""
    ideal = metric.bounds[metric.better == "higher"]
    if metric.better is None or math.isinf(ideal):
        return False
    gaps = {method: abs(value - ideal) for method, value in estimates(tally, cell).items()}
    is_rounding = gaps["loo_bootstrap"] <= _ROUNDING * gaps["no_information"]
    share = _NEARLY_INTERPOLATING
    if metric._from_mean is not None:  # So that RMSE gets the verdict of MSE.
        share = metric._from_mean(share)
    return gaps["apparent"] < share * gaps["loo_bootstrap"] and not is_rounding
