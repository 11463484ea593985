"""Score many candidates on the same splits: the work behind searches and curves."""

from collections.abc import Sequence

import numpy as np

from fastresample._core._task import Task
from fastresample._core._types import Array
from fastresample._core._warnings import warn
from fastresample.engine._limits import check_candidate_scores
from fastresample.engine._outcome import Outcome
from fastresample.engine._reducing import Tally
from fastresample.engine._resampling import resampling_job
from fastresample.engine._runner import Runner
from fastresample.engine._scorer import Scoring
from fastresample.errors import FitFailedWarning, UndefinedScoreWarning
from fastresample.fitters._model import Model
from fastresample.fitters._protocol import FAILURES_TO_GIVE_UP
from fastresample.splitters._plan import Plan

MOST_KEPT_BYTES = 1 << 28
"""Of held-out predictions. Past it, only the scores are kept."""


def empty_tally(
    scoring: Scoring, n_candidates: int, keep_predictions: bool, sides: Sequence[str] = ("test",)
) -> Tally:
    tally = Tally.of_scores(scoring, n_candidates, sides)
    tally.batches, tally.room = [] if keep_predictions else None, MOST_KEPT_BYTES
    return tally


def score_candidates(
    runner: Runner,
    task: Task,
    plan: Plan,
    models: Sequence[Model],
    tally: Tally,
    gives_up: bool = True,
) -> None:
    """With `gives_up`, the cause is raised once the first fits of all candidates have failed."""

    def consume(outcomes: list[Outcome]) -> None:
        tally.add(outcomes)
        if gives_up and tally.n_splits >= FAILURES_TO_GIVE_UP:
            raise_if_all_failed(tally)

    n_scores = sum(side.n_errors.size for side in tally.sides.values())
    check_candidate_scores(plan.design.n_splits, n_scores)
    job = resampling_job(task, plan, models, tally)
    job.consume = consume
    runner.run(job)
    tally.finish()


def scores_of(tally: Tally, on: str = "test") -> Array:
    """Candidates × metrics × scores."""
    return np.ascontiguousarray(tally.sides[on].stream.all_kept().transpose(1, 2, 0))


def raise_if_all_failed(tally: Tally) -> None:
    if min(tally.failures.n_failed_fits) == tally.n_splits:
        error = tally.failures.first_faults[0].as_error()
        error.add_note("Every fit of every candidate failed; this is the first error.")
        raise error


def warn_of_gaps(tally: Tally, names: Sequence[str], consequence: str) -> None:
    """One warning for all failures, and one for all undefined scores."""
    if faults := tally.failures.first_faults:
        first = min(faults)
        fault, n_failed = faults[first], tally.failures.n_failed_fits[first]
        where = f"on {n_failed:,} of {tally.n_splits:,} splits" if n_failed else "in scoring"
        warn(
            f"{len(faults):,} of {len(names):,} candidates had failures, "
            f"{consequence}. The first, {names[first]}, failed {where} with {fault.error}: "
            f"{fault.message[:300]}\nRemove it, or use on_error='raise'.",
            FitFailedWarning,
        )
    scores = tally.sides["test"].stream.all_kept()
    if n_undefined := np.isnan(scores).sum() - tally.sides["test"].n_errors.sum():
        warn(
            f"{n_undefined:,} of {scores.size:,} scores are undefined, and the means leave "
            f"them out. {tally.scoring.advice}",
            UndefinedScoreWarning,
        )
