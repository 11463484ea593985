"""The result of `bootstrap_validate`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fastresample._core._checks import check_choice, check_confidence_level, listing
from fastresample._core._frames import Backend, make_frame
from fastresample._core._stored import stored
from fastresample._core._table import Table, limits, number
from fastresample._core._warnings import warn
from fastresample.engine._reducing import Tally
from fastresample.errors import FitFailedWarning, ResamplingWarning, UndefinedScoreWarning
from fastresample.fitters._model import Engine
from fastresample.inference._records import Interval
from fastresample.metrics._metric import Metric
from fastresample.procedures._reporting import (
    Resampled,
    choice_notes,
    engine_notes,
    interval_note,
    position_of,
)
from fastresample.procedures.bootstrap import _diagnostics
from fastresample.procedures.bootstrap._bootstrapping import (
    METHODS,
    estimates,
    why_no_point632_plus,
)
from fastresample.procedures.bootstrap._intervals import has_intervals, interpolates, interval_of
from fastresample.procedures.bootstrap._records import (
    CalibrationCurve,
    Instability,
    SamplePredictions,
)
from fastresample.stats._record import NoValidMethod
from fastresample.storage._saving import Tabular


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
        return estimates(self._tally, self._cell_for(method, model, metric))[method]

    def interval(
        self,
        metric: str | None = None,
        *,
        model: str | None = None,
        method: str = "optimism",
        confidence_level: float = 0.95,
    ) -> Interval:
        """A confidence interval around a corrected estimate.

        It is the two-stage interval after ``inference="refit"``, and else the shifted one, which
        is too narrow for a model that overfits much, and then warns.

        Parameters
        ----------
        metric, model : str, optional
        method : {"optimism", ".632+", ".632", "loo_bootstrap", "oob"}
            The estimate, as in `estimate`.
        confidence_level : float
        """
        check_choice("method", method, [each for each in METHODS if each != "apparent"])
        cell, level = (
            self._cell_for(method, model, metric),
            check_confidence_level(confidence_level),
        )
        interval, caution = interval_of(self._tally, cell, method, level)
        if caution:
            warn(caution, ResamplingWarning)
        return interval

    def predictions(self, *, model: str | None = None) -> SamplePredictions:
        """Every sample's predictions for all rows. Needs ``keep="predictions"``."""
        return _diagnostics.sample_predictions(self._tally, self._model(model))

    def calibration_curve(
        self, *, model: str | None = None, pos_label: Any = None, confidence_level: float = 0.95
    ) -> CalibrationCurve:
        """The lowess curve of the outcome on the prediction: apparent, corrected, and a band.

        The curves are those of ``calibrate`` in R's rms. Needs ``keep="predictions"``.

        Parameters
        ----------
        model : str, optional
        pos_label : optional
            The class to set against the rest. Of two, by default the run's positive one.
        confidence_level : float
        """
        level = check_confidence_level(confidence_level)
        return _diagnostics.calibration_curve(self._tally, self._model(model), pos_label, level)

    def instability(
        self, *, model: str | None = None, pos_label: Any = None, confidence_level: float = 0.95
    ) -> Instability:
        """By row, how far the samples' predictions lie from the model's own.

        Needs ``keep="predictions"``. The arguments are those of `calibration_curve`.
        """
        level = check_confidence_level(confidence_level)
        return _diagnostics.instability(self._tally, self._model(model), pos_label, level)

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
        header = ["metric" if is_alone else "model: metric", *METHODS]
        if has_intervals(self._tally):
            shown, remarks = zip(
                *(self._shown_interval(c, m) for c, _, m, _ in self._cells()), strict=True
            )
            header.append("95% interval")
            rows = [[*row, own] for row, own in zip(rows, shown, strict=True)]
            notes[-1] += " The interval is around it."
            notes += dict.fromkeys(remark for own in remarks for remark in own)
        notes += choice_notes(self._tally)
        notes += [text for text, _ in self._cautions()] + engine_notes(self.engines)
        title = f"Bootstrap validation: {self.n_splits:,} samples, random_state={self._seed}"
        return Table(title, header, rows, 1, notes)

    def _shown_interval(self, cell: int, metric: str) -> tuple[str, list[str]]:
        """With its notes."""
        try:
            found, caution = interval_of(self._tally, cell, "optimism", 0.95)
        except NoValidMethod as reason:
            return "-", [f"No interval. {reason}"]
        notes = [interval_note(found, metric), *filter(None, [caution])]
        return limits(found.low, found.high), notes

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
        overfitted = [m for cell, m, _, traits in cells if interpolates(tally, cell, traits)]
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

    def _cell_for(self, method: str, model: str | None, metric: Any) -> int:
        """Unless it has no such estimate."""
        check_choice("method", method, METHODS)
        cell = self._cell(model, metric)
        _, _, name, traits = list(self._cells())[cell]
        if method == ".632+" and (reason := self._why_no_plus(cell, traits)):
            raise ValueError(
                f"method='.632+' is not defined for {name}, since {reason}; "
                "use method='optimism' or method='.632'."
            )
        return cell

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
