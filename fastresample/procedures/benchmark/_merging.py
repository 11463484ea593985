"""Join runs of single models on the same splits into one run of them all."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fastresample._core._types import Array
from fastresample.engine._batch import Batch
from fastresample.engine._failure_log import Failure
from fastresample.engine._reducing import Side, Tally
from fastresample.fitters._reasons import by_model
from fastresample.metrics._metric import Metric


def merged(tallies: Sequence[Tally], keep: str) -> Tally:
    """Each tally is finished and has kept its scores, from which the pairs' sums are made."""
    first, names = tallies[0], [name for tally in tallies for name in tally.names]
    blank = Tally.empty(names, first.scoring, keep, "train" in first.sides)
    for on, side in blank.sides.items():
        parts = [tally.sides[on] for tally in tallies]
        side.stream.update(np.hstack([_kept(part) for part in parts]))
        side.n_errors = np.concatenate([part.n_errors for part in parts])
        side.n_scores = parts[0].n_scores
    logs = [tally.failures for tally in tallies]
    if not any(tally.shares is None or tally.by_split is None for tally in tallies):
        blank.add_shares(np.hstack([_kept(tally.shares) for tally in tallies if tally.shares]))
    return replace(
        first,
        shares=blank.shares,
        names=names,
        sides=blank.sides,
        failures=replace(
            blank.failures,
            n_failed_fits=[count for log in logs for count in log.n_failed_fits],
            n_failed_metrics=sum(log.n_failed_metrics for log in logs),
            listed=[failure for log in logs for failure in log.listed],
        ),
        n_fallbacks=[count for tally in tallies for count in tally.n_fallbacks],
        reasons=by_model(tally.reasons.get(0, {}) for tally in tallies),
        models=[fitted for tally in tallies for fitted in tally.models],
        batches=first.batches and [_side_by_side([(t.batches or [])[0] for t in tallies])],
        choices=[log for tally in tallies for log in tally.choices],
        extras=[extras for tally in tallies for extras in tally.extras],
    )


def widened(tally: Tally, metrics: Mapping[str, Metric], errors: Mapping[str, Exception]) -> Tally:
    """One model's run as if it had had all `metrics`, and those in `errors` had always raised."""
    is_lacking = np.array([name in errors for name in metrics])

    def padded(scores: Array, filler: float) -> Array:
        wide = np.full((*scores.shape[:-1], len(metrics)), filler, scores.dtype)
        wide[..., ~is_lacking] = scores
        return wide

    scoring = replace(tally.scoring, metrics=metrics)
    blank = Tally.empty(tally.names, scoring, "scores", "train" in tally.sides)
    for on, side in blank.sides.items():
        own = tally.sides[on]
        side.stream.update(padded(_kept(own), np.nan))
        side.n_errors, side.n_scores = padded(own.n_errors, own.n_scores), own.n_scores
    if tally.shares is not None:
        blank.add_shares(padded(_kept(tally.shares), np.nan))
    log, (model,) = tally.failures, tally.names
    refusals = [Failure(model, 0, name, type(e).__name__, str(e)) for name, e in errors.items()]
    n_failed = log.n_failed_metrics + len(errors) * tally.sides["test"].n_scores
    return replace(
        tally,
        scoring=scoring,
        sides=blank.sides,
        shares=blank.shares,
        failures=replace(log, listed=[*refusals, *log.listed], n_failed_metrics=n_failed),
    )


def _kept(side: Side) -> Array:
    return np.concatenate(side.stream.kept or [])


def _side_by_side(batches: Sequence[Batch]) -> Batch:
    return replace(
        batches[0],
        predictions=[own for batch in batches for own in batch.predictions],
        failed=np.hstack([batch.failed for batch in batches]),
        train_scores=None,  # The tally has them already.
    )
