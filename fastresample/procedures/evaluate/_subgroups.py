"""The evaluation of some of the rows, from kept predictions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fastresample._core._checks import listing
from fastresample._core._predictions import take
from fastresample._core._rows import RowSets
from fastresample._core._truth import of_rows
from fastresample._core._types import NO_INTS, Ints
from fastresample._core._warnings import collect_warnings, warn
from fastresample.engine._batch import Batch
from fastresample.engine._scorer import make_scoring
from fastresample.errors import FitFailedWarning, ResamplingWarning, UndefinedScoreWarning
from fastresample.inference._first_splits import digest_first_splits
from fastresample.inference._methods import setting_of
from fastresample.inference._of_splits import why_too_few
from fastresample.inference._subgroups import resampled_scores, why_small
from fastresample.metrics._metric import Metric
from fastresample.metrics._scorers import ModelScorer
from fastresample.metrics._timings import Timing
from fastresample.procedures.evaluate._kept import batch_of
from fastresample.procedures.evaluate._labels import rows_by_label
from fastresample.procedures.evaluate._rescoring import rescored, with_values
from fastresample.storage._codec import lacks_code

if TYPE_CHECKING:
    from fastresample.procedures.evaluate._evaluation import Evaluation

_RESAMPLED = ("kfold", "subsampling", "leave_one_out", "custom")
_MOST_NAMED = 8


def subgroups_of(whole: Evaluation, labels: Any) -> dict[Any, Evaluation]:
    batch_of(whole._tally)
    truth, metrics = whole._tally.scoring.truth, _rescorable(whole._tally.scoring.metrics)
    n_rows = max(truth.codes.size, len(truth.values))
    place = whole._tally.sums.get("subgroup", {"rows": np.arange(n_rows), "of": n_rows})
    own_row = np.full(place["of"], -1)  # Labels are by row of the data, also for a subgroup.
    own_row[place["rows"]] = np.arange(n_rows)
    members = {
        label: own
        for label, rows in rows_by_label(labels, place["of"]).items()
        if (own := own_row[rows][own_row[rows] >= 0]).size
    }
    # Scores by site, where sites are the groups, can only be judged by each site's own rows.
    groups = whole._groups
    are_groups = groups.size > 0 and all(
        np.count_nonzero(groups == groups[rows[0]]) == rows.size and not np.ptp(groups[rows])
        for rows in members.values()
    )
    if not (whole._tally.scoring.is_pooled or are_groups):  # For its warnings of pooling.
        make_scoring(metrics, truth, whole._design, True, False)
    found = {}
    for label, rows in members.items():
        own_place = {"rows": place["rows"][rows], "of": place["of"], "is group": are_groups}
        own_place["labels"] = [*place.get("labels", ()), str(label)]
        found[label] = scored(_of_rows(whole, rows, str(label), own_place), metrics)
    warn_of_small(found)
    return found


def _rescorable(metrics: Mapping[str, Metric]) -> dict[str, Metric]:
    lost: dict[str, list[str]] = {}
    for name, metric in metrics.items():
        if cause := _why_lost(metric):
            lost.setdefault(cause, []).append(name)
    found = {name: metric for name, metric in metrics.items() if not _why_lost(metric)}
    text = " ".join(f"Subgroups have no {listing(own)}: {cause}." for cause, own in lost.items())
    if not found:
        raise ValueError(f"{text} Call rescore first, with metrics of the predictions.")
    if lost:
        warn(text, ResamplingWarning)
    return found


def _why_lost(metric: Metric) -> str | None:
    if isinstance(metric, Timing):
        return "a time belongs to a whole split, and the whole evaluation has it"
    if isinstance(metric, ModelScorer):
        return "kept predictions do not give what needs the fitted model"
    if lacks_code(metric):
        return "a saved result lacks your metrics' code, which rescore takes"
    return None


def _of_rows(whole: Evaluation, rows: Ints, label: str, place: dict[str, Any]) -> Evaluation:
    """With those rows as its data, but not yet their scores."""
    tally, batch, design = whole._tally, batch_of(whole._tally), whole._design
    entries = np.flatnonzero(np.isin(batch.test.rows, rows))
    test = RowSets(
        rows.searchsorted(batch.test.rows[entries]), entries.searchsorted(batch.test.offsets)
    )
    failed = batch.failed & (test.sizes > 0)[:, None]  # A fit for other rows costs these nothing.
    batch = Batch(0, test, [take(own, entries) for own in batch.predictions], failed)
    name = f"Subgroup {label} ({rows.size:,} of {place['of']:,} rows)"
    design = replace(
        design,
        description=f"{name} in {design.description}",
        held_out_groups=None,
        strata=None,
        times=design.times[rows] if design.times is not None and entries.size else None,
    )
    scoring = replace(tally.scoring, truth=tally.scoring.truth.of_rows(rows), raise_errors=False)
    failures = replace(
        tally.failures,
        n_failed_fits=failed.sum(axis=0).tolist(),
        listed=[each for each in tally.failures.listed if test[each.split].size],
    )
    tally = replace(
        tally, scoring=scoring, failures=failures, sums={"subgroup": place}, batches=[batch],
        n_test_rows=entries.size,
    )  # fmt: skip
    groups = NO_INTS if place["is group"] else of_rows(whole._groups, rows)
    method = whole._default_method
    if setting_of(design, tally.n_splits) in ("kfold", "subsampling", "leave_one_out"):
        method = "adjusted_t"
    return replace(
        whole, _tally=tally, _design=design, _default_method=method,
        _groups=np.unique(groups, return_inverse=True)[1],
    )  # fmt: skip


def scored(subgroup: Evaluation, scoring: Any) -> Evaluation:
    old, batch, groups = subgroup._tally, batch_of(subgroup._tally), subgroup._groups
    with collect_warnings():
        tally = rescored(old, batch, subgroup._design, scoring, pooled=True)
        digest_first_splits(tally, groups)
        tally.sums["subgroup"] = place = old.sums["subgroup"]
        is_resampled = setting_of(subgroup._design, tally.n_splits) in _RESAMPLED
        if is_resampled and not why_too_few(tally.scoring.truth, groups):
            tally.sums["resampled"] = resampled_scores(
                tally,
                with_values(batch, tally.scoring.truth),
                groups,
                place["rows"].size,
                subgroup._seed,
            )
    return replace(subgroup, _tally=tally)


def warn_of_small(subgroups: Mapping[Any, Evaluation]) -> None:
    """One warning for all undefined scores, and one for all metrics that raised."""
    gaps, raised = [], []
    for label, each in subgroups.items():
        tally, test = each._tally, each._tally.sides["test"]
        counts = {
            name: max(test.n_undefined(model, column) for model in range(len(tally.names)))
            for column, name in enumerate(tally.scoring.metrics)
        }
        if names := [
            name if count == test.n_scores else f"{name} in {count:,} of {test.n_scores:,} repeats"
            for name, count in counts.items()
            if count
        ]:
            gaps.append(f"{label} has no {', '.join(names)} ({why_small(tally)})")
        if tally.failures.n_failed_metrics:
            raised.append(str(label))
    if gaps:
        more = f"; and {len(gaps) - _MOST_NAMED:,} more" * (len(gaps) > _MOST_NAMED)
        text = f"Some subgroups are too small for a metric: {'; '.join(gaps[:_MOST_NAMED])}{more}."
        warn(text, UndefinedScoreWarning)
    if raised:
        warn(
            f"A metric raised in the subgroups {listing(raised)}; see their failures.",
            FitFailedWarning,
        )
