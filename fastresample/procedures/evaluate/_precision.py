"""The rule of `mc_tolerance`: stop at the first repeat at which the estimates are precise."""

import copy
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastresample._core._checks import listing
from fastresample._core._types import Floats
from fastresample.engine._outcome import Outcome
from fastresample.engine._reducing import Tally

_FEWEST_REPEATS = 10
"""Before that, the Monte Carlo error is itself too uncertain."""


class Precision:
    def __init__(self, mc_tolerance: Any, metrics: Sequence[str], n_models: int) -> None:
        given = mc_tolerance
        by_metric = given if isinstance(given, Mapping) else dict.fromkeys(metrics, given)
        if not by_metric or not set(by_metric) <= set(metrics):
            raise ValueError(
                f"mc_tolerance names [{listing(by_metric)}]; name some of {listing(metrics)}."
            )
        for value in by_metric.values():
            if (
                isinstance(value, bool)
                or not isinstance(value, numbers.Real)
                or not float(value) > 0
            ):
                raise ValueError(
                    f"mc_tolerance={given!r} is not valid; use a positive number, "
                    "or a dict of them by metric."
                )
        row = [
            min(float(by_metric[name]), 1e300) if name in by_metric else np.inf for name in metrics
        ]
        self._tolerances: Floats = np.tile(row, n_models)

    def is_met(self, tally: Tally) -> bool:
        means = tally.sides["test"].stream.repeat_means
        return means.is_precise(self._tolerances, _FEWEST_REPEATS)

    def splits_needed(self, tally: Tally, outcomes: Sequence[Outcome]) -> int | None:
        """How many of these next splits would meet it; None if all would not, or are unscored."""
        if not all(outcome.scores for outcome in outcomes):
            return None
        stream, scoring = tally.sides["test"].stream, tally.scoring
        scores = np.concatenate([outcome.scores["test"].values for outcome in outcomes])
        means = copy.deepcopy(stream.repeats).push(scores.reshape(len(scores), -1))
        n_repeats = stream.repeat_means.needed_for(means, self._tolerances, _FEWEST_REPEATS)
        if not n_repeats:
            return None
        n_scores = n_repeats * stream.repeats.splits_per_repeat - stream.repeats.n_pending
        return n_scores * ((scoring.splits_per_repeat or 1) if scoring.is_pooled else 1)
