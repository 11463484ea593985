"""Name the scores of leave-one-group-out by their groups."""

import numpy as np

from fastresample._core._checks import as_text, listing
from fastresample._core._table import number
from fastresample._core._types import Array
from fastresample.engine._reducing import Tally

_MOST_PRINTED_GROUPS, _MOST_PRINTED_SERIES = 12, 6


def scored_groups(tally: Tally) -> Array | None:
    """The label of each score's group, if each is that of one group."""
    design = tally.scoring.design
    return None if design is None or tally.scoring.is_pooled else design.held_out_groups


def as_column(groups: Array) -> Array:
    """Polars refuses times in the coarse units, such as months or seconds."""
    if groups.dtype.kind in "mM" and np.datetime_data(groups.dtype)[0] != "ns":
        return groups.astype(f"{groups.dtype.kind}8[us]")
    return groups


def group_notes(tally: Tally) -> list[str]:
    groups, stream = scored_groups(tally), tally.sides["test"].stream
    if groups is None or stream.kept is None:
        return []
    n_series = stream.n_models * stream.n_metrics
    if groups.size > _MOST_PRINTED_GROUPS or n_series > _MOST_PRINTED_SERIES:
        return ["to_frame() has the scores by group."]
    notes = []
    for row, model in enumerate(tally.names):
        for column, metric in enumerate(tally.scoring.metrics):
            pairs = zip(as_text(groups), stream.series(row, column), strict=True)
            scores = ", ".join(f"{group}: {number(score)}" for group, score in pairs)
            notes.append(f"{metric} of {model} by group. {scores}")
    return notes


def groups_without_score(tally: Tally, model: int, metric: int) -> str:
    """In brackets, to follow a count of test sets; empty if they have no names."""
    groups, stream = scored_groups(tally), tally.sides["test"].stream
    if groups is None or stream.kept is None:
        return ""
    return f" (no score for {listing(as_text(groups[np.isnan(stream.series(model, metric))]))})"
