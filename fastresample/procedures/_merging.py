"""Join runs of single models on the same splits into one run of them all."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastresample._core._types import Array
from fastresample.engine._batch import Batch
from fastresample.engine._failure_log import Failure
from fastresample.engine._reducing import Tally
from fastresample.metrics._metric import Metric
from fastresample.reducers._by_time import SumsByTime


def merged(tallies: Sequence[Tally], blank: Tally) -> Tally:
    """Each tally is finished, and has kept the scores of one model. `blank` is for them all."""
    first, logs = tallies[0], [tally.failures for tally in tallies]
    for on, side in blank.sides.items():
        if all(_is_whole(tally, on) for tally in tallies):
            parts = [tally.sides[on] for tally in tallies]
            side.stream.update(np.hstack([part.stream.all_kept() for part in parts]))
            side.n_errors = np.concatenate([part.n_errors for part in parts])
            side.n_scores = parts[0].n_scores
    by_model = list(enumerate(tallies))
    return replace(
        first,
        sides=blank.sides,
        failures=replace(
            blank.failures,
            n_failed_fits=[count for log in logs for count in log.n_failed_fits],
            n_failed_metrics=sum(log.n_failed_metrics for log in logs),
            listed=[failure for log in logs for failure in log.listed],
            first_faults=_renumbered([log.first_faults for log in logs]),
        ),
        reasons=_renumbered([tally.reasons for tally in tallies]),
        models=_renumbered([tally.models for tally in tallies]),
        batches=first.batches and [_side_by_side([(t.batches or [])[0] for t in tallies])],
        choices=[log for tally in tallies for log in tally.choices],
        sums={(kind, at): own for at, tally in by_model for (kind, _), own in tally.sums.items()},
    )


def widened(tally: Tally, metrics: Mapping[str, Metric], errors: Mapping[str, Exception]) -> Tally:
    """One model's run as if it had had all `metrics`, and those in `errors` had always raised."""
    is_lacking = np.array([name in errors for name in metrics])

    def padded(scores: Array, filler: float) -> Array:
        wide = np.full((*scores.shape[:-1], len(metrics)), filler, scores.dtype)
        wide[..., ~is_lacking] = scores
        return wide

    # The run's own may be scorers, called on the fitted model, in place of those it was given.
    scoring = replace(tally.scoring, metrics={**metrics, **tally.scoring.metrics})
    sides = Tally.empty(tally.names, scoring, "scores", tally.scored_on).sides
    for on, side in sides.items():
        if _is_whole(tally, on):
            own = tally.sides[on]
            side.stream.update(padded(own.stream.all_kept(), np.nan))
            side.n_errors, side.n_scores = padded(own.n_errors, own.n_scores), own.n_scores
    log, (model,) = tally.failures, tally.names
    refusals = [Failure(model, 0, name, type(e).__name__, str(e)) for name, e in errors.items()]
    n_failed = log.n_failed_metrics + len(errors) * tally.sides["test"].n_scores
    failures = replace(log, listed=[*refusals, *log.listed], n_failed_metrics=n_failed)
    # The arrays among the sums are by metric.
    sums = {k: padded(v, np.nan) if isinstance(v, np.ndarray) else v for k, v in tally.sums.items()}
    by_time = {key: own for key, own in sums.items() if isinstance(own, SumsByTime)}
    sums |= {key: replace(own, sums=padded(own.sums, 0)) for key, own in by_time.items()}
    return replace(tally, scoring=scoring, sides=sides, failures=failures, sums=sums)


def _is_whole(tally: Tally, on: str) -> bool:
    return on != "shares" or tally.by_split is not None


def _renumbered(parts: Sequence[Mapping[int, Any]]) -> dict[int, Any]:
    return {model: part[0] for model, part in enumerate(parts) if 0 in part}


def _side_by_side(batches: Sequence[Batch]) -> Batch:
    return replace(
        batches[0],
        predictions=[own for batch in batches for own in batch.predictions],
        failed=np.hstack([batch.failed for batch in batches]),
        train_scores=None,  # The tally has them already.
    )
