"""Score kept predictions anew."""

from dataclasses import replace
from typing import Any

from fastresample._core._checks import listing
from fastresample._core._predictions import Predictions
from fastresample._core._truth import Truth
from fastresample.engine._batch import Batch
from fastresample.engine._outcome import Outcome
from fastresample.engine._reducing import Tally
from fastresample.engine._scorer import make_scoring
from fastresample.metrics._lookup import resolve_scoring
from fastresample.metrics._scorers import ModelScorer
from fastresample.metrics._timings import refuse_timings
from fastresample.splitters._plan import Design


def with_values(batch: Batch, truth: Truth) -> Batch:
    """Labels that are numbers can be scored as such."""
    if not (truth.is_classification and truth.values.size):
        return batch
    numbers = truth.classes.astype(float)[:, None]
    predictions: list[Predictions] = [
        {**own, "values": numbers[own["labels"]]} if "labels" in own else own
        for own in batch.predictions
    ]
    return replace(batch, predictions=predictions)


def rescored(old: Tally, batch: Batch, design: Design, scoring: Any, pooled: bool | None) -> Tally:
    truth = old.scoring.truth
    metrics = resolve_scoring(scoring, truth.is_classification)
    refuse_timings(metrics, "rescore fits nothing")
    batch = with_values(replace(batch, train_scores=None), truth)
    for name, metric in metrics.items():
        if isinstance(metric, ModelScorer):
            raise ValueError(f"scoring={name!r} needs the fitted models; pass it to evaluate.")
        for model, own in zip(old.names, batch.predictions, strict=True):
            if metric._output(own) is None:
                raise ValueError(
                    f"scoring={name!r} needs {metric.needs}, but of {model} only {listing(own)} "
                    "were kept; run evaluate with this metric, or with keep='predictions'."
                )
    tally = Tally.empty(
        old.names, make_scoring(metrics, truth, design, pooled, old.scoring.raise_errors), "scores"
    )
    tally.failures.n_failed_fits = old.failures.n_failed_fits
    tally.failures.listed = [failure for failure in old.failures.listed if failure.metric is None]
    tally.add([tally.scoring.score(batch, Outcome())])
    tally.failures.first_faults = {}
    return replace(
        old, scoring=tally.scoring, sides=tally.sides, failures=tally.failures, sums=tally.sums
    )
