"""An evaluation in words and columns: its table, its summary frame and its warnings."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from fastresample._core._checks import listing
from fastresample._core._table import Table, limits, number
from fastresample._core._warnings import warn
from fastresample.engine._reducing import Tally
from fastresample.errors import FitFailedWarning, ResamplingWarning, UndefinedScoreWarning
from fastresample.fitters._model import Engine
from fastresample.inference._of_splits import Contrast
from fastresample.inference._records import Interval
from fastresample.inference._resampled import ResampledInference
from fastresample.metrics import sse
from fastresample.metrics._counted import is_form_of
from fastresample.procedures._reporting import choice_notes, engine_notes, interval_note
from fastresample.procedures.evaluate._by_group import group_notes, groups_without_score
from fastresample.stats._record import NoValidMethod

_Intervals = dict[tuple[int, int], Interval | str]
"""By cell, the interval or the reason why there is none."""


def summary_columns(run: ResampledInference, engines: Mapping[str, Engine]) -> dict[str, Any]:
    intervals = _intervals(run, must_be_quick=False)
    warn_of(_cautions(run, intervals))
    return _columns(run.tally, engines, intervals)


def _columns(tally: Tally, engines: Mapping[str, Engine], intervals: _Intervals) -> dict[str, Any]:
    test, rows = tally.sides["test"], []
    for cell, model, metric in _cells(tally):
        summary, interval = test.stream.summary(*cell), intervals[cell]
        row = {
            "model": model,
            "metric": metric,
            "estimate": tally.estimate(*cell),
            "low": getattr(interval, "low", math.nan),
            "high": getattr(interval, "high", math.nan),
            "method": getattr(interval, "method", None),
            "std": math.sqrt(summary.variance),
            "mc_error": test.stream.mc_error(*cell),
            "n": summary.n,
            "n_undefined": test.n_undefined(*cell),
            "n_failed": int(test.n_errors[cell]),
            "engine": engines[model].kind,
        }
        if "train" in tally.sides:
            row["train"] = tally.sides["train"].stream.summary(*cell).mean
        rows.append(row)
    return {name: [row[name] for row in rows] for name in rows[0]}


def table(run: ResampledInference, engines: Mapping[str, Engine]) -> Table:
    tally, intervals = run.tally, _intervals(run, must_be_quick=True)
    data = _columns(tally, engines, intervals)
    columns = {"model": data["model"], "metric": data["metric"]}
    columns["estimate"] = [number(value) for value in data["estimate"]]
    if any(data["method"]):
        ends = zip(data["low"], data["high"], data["method"], strict=True)
        columns["95% interval"] = [
            limits(low, high) if method else "-" for low, high, method in ends
        ]
    if "train" in data:
        columns["train"] = [number(value) for value in data["train"]]
    if not all(map(math.isnan, data["mc_error"])):
        columns["MC error"] = [number(value, 2) for value in data["mc_error"]]
    for heading in ("undefined", "failed"):
        if any(data[f"n_{heading}"]):
            columns[heading] = [f"{count:,}" for count in data[f"n_{heading}"]]

    notes = list(dict.fromkeys(_interval_notes(tally, intervals)))
    if "resampled" in tally.sums and "adjusted_t" in data["method"]:
        of_rows = f"a bootstrap of the subgroup's {'groups' if run.groups.size else 'rows'}"
        notes = [note.replace("the spread of the scores", of_rows) for note in notes]
    notes += _cautions(run, intervals)
    if "adjusted_t" in data["method"] and "why no halves" in tally.sums:
        notes.append(tally.sums["why no halves"])
    if "wald" in data["method"] and run.design.scheme == "leave_one_out":
        notes.append("For the learning method's score it is too narrow; use method='adjusted_t'.")
    if "MC error" in columns:
        notes.append("MC error: noise from the finite number of repeats; not an interval.")
    notes += [*group_notes(tally), *choice_notes(tally), *engine_notes(engines)]
    if failures := tally.failure_summary():
        notes.append(failures)
    splits = f"{tally.n_splits:,} split{'s' * (tally.n_splits != 1)}"
    pooling = ", pooled" if tally.scoring.is_pooled else ""
    title = f"{run.design.description}: {splits}{pooling}, random_state={run.seed}"
    return Table(title, list(columns), list(zip(*columns.values(), strict=True)), 2, notes)


def warn_of(cautions: Iterable[str]) -> None:
    for caution in cautions:
        warn(caution, ResamplingWarning)


def _cautions(run: ResampledInference, intervals: _Intervals) -> list[str]:
    found = (
        caution
        for (model, column), interval in intervals.items()
        if isinstance(interval, Interval)
        for caution in run.cautions(interval, Contrast(model, None, column))
    )
    return list(dict.fromkeys(found))


def warn_of_gaps(tally: Tally, of_failures: bool = True) -> None:
    """One warning for all failures, and one for all undefined scores."""
    if of_failures and (failures := tally.failure_summary()):
        warn(f"{failures}\nSee the result's failures, or use on_error='raise'.", FitFailedWarning)
    gaps = [
        f"{metric} of {model} on {count:,} of {tally.sides[on].n_scores:,} {on} sets"
        + (groups_without_score(tally, *cell) if on == "test" else "")
        for on in tally.scored_on
        for cell, model, metric in _cells(tally)
        if (count := tally.sides[on].n_undefined(*cell))
    ]
    if gaps:
        warn(
            f"Some scores are undefined, and the estimates leave them out: {'; '.join(gaps)}. "
            + tally.scoring.advice,
            UndefinedScoreWarning,
        )
    elif names := _averaged_over_single_rows(tally):
        warn(
            f"Test sets have only one row, and the mean of such scores is not the "
            f"{listing(names)} of the rows; pooled=True scores them together.",
            ResamplingWarning,
        )


def _averaged_over_single_rows(tally: Tally) -> list[str]:
    """Such as the median error, whose mean would be the mean error."""
    scoring = tally.scoring
    is_by_split = 1 < tally.n_splits == tally.sides["test"].n_scores
    if not is_by_split or tally.n_test_rows >= 1.1 * tally.n_splits:
        return []
    return [
        name
        for (name, metric), is_root in zip(scoring.metrics.items(), tally.roots, strict=True)
        if metric._is_compiled and not (is_root or metric.is_row_mean or is_form_of(metric, sse))
    ]


def _cells(tally: Tally) -> Iterator[tuple[tuple[int, int], str, str]]:
    for row, model in enumerate(tally.names):
        for column, metric in enumerate(tally.scoring.metrics):
            yield (row, column), model, metric


def _intervals(run: ResampledInference, must_be_quick: bool) -> _Intervals:
    intervals: _Intervals = {}
    for cell, _, metric in _cells(run.tally):
        if must_be_quick and run.is_slow(cell[1]):
            intervals[cell] = f"The bootstrap of {metric} takes a while; interval() runs it."
            continue
        try:
            intervals[cell] = run.interval(*cell, "auto", 0.95)
        except NoValidMethod as reason:
            intervals[cell] = f"No interval. {reason}"
    return intervals


def _interval_notes(tally: Tally, intervals: _Intervals) -> Iterator[str]:
    for cell, _, metric in _cells(tally):
        interval = intervals[cell]
        yield interval if isinstance(interval, str) else interval_note(interval, metric)
