"""What an evaluation makes of the scores, predictions and curves that its run kept."""

from typing import Any

import numpy as np

from fastresample._core._predictions import take
from fastresample.engine._batch import Batch
from fastresample.engine._reducing import Side, Tally
from fastresample.inference._records import HeldOutPredictions
from fastresample.metrics._curves import (
    GRID,
    CurveKind,
    PrecisionRecallCurve,
    RocCurve,
    exact_curves,
)
from fastresample.procedures.evaluate._by_group import as_column, scored_groups
from fastresample.reducers._scores import ScoreStream
from fastresample.splitters._plan import Design


def not_kept(what: str, level: str) -> ValueError:
    return ValueError(f"{what} were not kept; run with keep={level!r}.")


def stream_of(side: Side) -> ScoreStream:
    """Unless it lacks the single scores."""
    if side.stream.kept is None:
        raise not_kept("The scores", "scores")
    return side.stream


def score_columns(tally: Tally, design: Design) -> dict[str, Any]:
    keys, scores = [], []
    for model, name in enumerate(tally.names):
        for column, metric in enumerate(tally.scoring.metrics):
            for on in tally.scored_on:
                keys.append((name, metric, on))
                scores.append(stream_of(tally.sides[on]).series(model, column))
    numbers = np.tile(np.arange(scores[0].size), len(keys))
    columns: dict[str, Any] = {
        name: np.repeat(labels, scores[0].size)
        for name, labels in zip(("model", "metric", "on"), zip(*keys, strict=True), strict=True)
    }
    if tally.scoring.is_pooled:
        columns["repeat"] = numbers
    else:
        columns["repeat"] = numbers // (design.splits_per_repeat or tally.n_splits)
        columns["split"] = numbers
    if (groups := scored_groups(tally)) is not None:
        columns["group"] = as_column(groups)[numbers]
    return {**columns, "score": np.concatenate(scores)}


def batch_of(tally: Tally) -> Batch:
    tally.scoring.truth.check_is_read("kept predictions")
    if not tally.batches:
        raise not_kept("The predictions", "predictions")
    return tally.batches[0]


def held_out(tally: Tally, model: int) -> HeldOutPredictions:
    """Its rows are those of the tally's truth, which a subgroup numbers anew."""
    batch = batch_of(tally)
    splits = batch.test.set_numbers()
    entries = np.flatnonzero(~batch.failed[splits, model])
    rows, own = batch.test.rows[entries], take(batch.predictions[model], entries)
    return HeldOutPredictions._of(tally.scoring.truth, splits[entries], rows, own)


def curve(tally: Tally, design: Design, kind: CurveKind, model: int) -> Any:
    tally.scoring.truth.check_is_read("curves")
    moments = tally.sums.get((kind, model))
    if moments is None:
        metric = "roc_auc" if kind == "roc" else "average_precision"
        raise ValueError(f"There is no such curve; add {metric!r} to scoring.")
    n_curves = int(moments.count[0])
    is_single = design.is_single_holdout or design.scheme == "leave_one_out"
    if is_single and tally.batches and n_curves == tally.sides["test"].n_scores == 1:
        batch = batch_of(tally)
        whole = batch.test.pooled(len(batch))
        return exact_curves(kind, tally.scoring.truth, whole, batch.predictions[model])[0]
    mean, variance = moments.value()
    if kind == "pr":
        return PrecisionRecallCurve(GRID.copy(), mean, None, np.sqrt(variance), n_curves)
    # The grid holds the top of the curve's first, vertical stretch; add its foot.
    fpr, tpr, std = (np.r_[0.0, part] for part in (GRID, mean, np.sqrt(variance)))
    return RocCurve(fpr, tpr, None, std, n_curves)
