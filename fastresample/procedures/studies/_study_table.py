"""A simulation as a printed table."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from fastresample._core._table import Table, number, percent
from fastresample.procedures._reporting import engine_notes
from fastresample.procedures.studies._study_sums import failure_notes, undefined_note

if TYPE_CHECKING:
    from fastresample.procedures.studies._simulation import Simulation

_HEADINGS = {"source": "source {}", "n_samples": "{} rows", "model": "{}", "metric": "{}"}


def table_of(result: Simulation) -> Table:
    grid = result._sums.grid
    labels, cells = grid.labels(), list(np.ndindex(grid.shape))
    found = [result._performance(cell, "fitted") for cell in cells]
    names = {"bias": "bias", "sd": "sd", "rmse": "rmse", "corr.": "correlation"}
    shown = {key: [getattr(each, name) for each in found] for key, name in names.items()}
    if not all(math.isnan(each.coverage.value) for each in found):
        shown["cover"] = [each.coverage for each in found]
        if result._sums.kept:
            shown["cover exp."] = [result._performance(c, "expected").coverage for c in cells]
        shown["width"] = [each.width for each in found]
    varying = [key for key in _HEADINGS if len(set(labels.get(key, ()))) > (key != "source")]
    rows, heading = [], None
    # Methods vary fastest, so that those to be compared stand under one heading.
    for position in np.arange(len(cells)).reshape(grid.shape).swapaxes(2, 3).ravel().tolist():
        own = [_HEADINGS[key].format(labels[key][position]) for key in varying]
        if own and own != heading:
            heading = own
            rows.append([f"{', '.join(own)}:", *[""] * len(shown)])
        measures = [column[position] for column in shown.values()]
        rows.append([labels["method"][position], *(number(m.value, 3) for m in measures)])
        rows.append(["  ± MC", *(number(m.mc_error, 2) for m in measures)])
    title = (
        f"Estimates of the fitted model's true {', '.join(grid.metrics)}: "
        f"{result.n_simulations:,} data sets of {' and '.join(f'{n:,}' for n in grid.sizes)} "
        f"rows{' from each source' if grid.sources else ''}, random_state={result.random_state}"
    )
    return Table(title, ["method", *shown], rows, 1, _notes(result, "cover" in shown))


def _notes(result: Simulation, has_intervals: bool) -> list[str]:
    notes = ["± MC: the standard error due to the finite number of simulations."]
    if has_intervals:
        notes += _coverage_notes(result)
    truths = dict(zip(result._sums.grid.models, result._truths, strict=True))
    for how in dict.fromkeys(truths.values()):
        models = (name for name, own in truths.items() if own == how)
        notes.append(f"{', '.join(models)}: true score {how}.")
    notes += engine_notes(result.engines) + failure_notes(result._tally)
    undefined = undefined_note(result._tally)
    return [*notes, undefined] if undefined else notes


def _coverage_notes(result: Simulation) -> list[str]:
    expected, is_kept = "the expected score, which is the mean of those", result._sums.kept
    notes = [
        f"Cover and width are of {percent(result.confidence_level)} intervals. Cover is of each "
        "fitted model's true score" + (f"; cover exp. is of {expected}." if is_kept else ".")
    ]
    if result._aim_at_expected:
        remedy = "judge them by cover exp." if is_kept else "keep='scores' shows that."
        methods = ", ".join(result._aim_at_expected)
        notes.append(f"The intervals of {methods} aim to cover the expected score; {remedy}")
    return notes
