"""The interval of a corrected estimate, and the reasons to distrust it."""

import math
from typing import NamedTuple

import numpy as np

from fastresample import metrics
from fastresample._core._types import NO_INTS, Array
from fastresample.engine._reducing import Tally
from fastresample.inference._corrected import shifted_limits, two_stage_limits
from fastresample.inference._of_splits import (
    bounds_on,
    count_events,
    count_trials,
    count_units,
    why_too_few,
)
from fastresample.inference._records import Interval, as_interval
from fastresample.inference._variances import with_reach
from fastresample.metrics._counted import is_form_of
from fastresample.metrics._metric import Metric
from fastresample.procedures.bootstrap._bootstrapping import METHODS, estimates
from fastresample.stats._record import Inference, NoValidMethod

_NEARLY_INTERPOLATING = 0.2
"""The apparent loss as a share of the held-out loss, below which optimism correction misleads."""
_ROUNDING = 1e-9
"""A held-out loss below this share of the no-information loss is no loss."""
_FEWEST_GROUPS = 30
_REFIT = "use inference='refit'"


class Judged(NamedTuple):
    interval: Interval
    caution: str | None


def has_intervals(tally: Tally) -> bool:
    return "own scores" in tally.sums or "two stages" in tally.sums


def interval_of(tally: Tally, cell: int, method: str, level: float) -> Judged:
    """By the best method that the run has. Or raise `NoValidMethod`."""
    model, column = divmod(cell, len(tally.scoring.metrics))
    truth, (name, metric) = tally.scoring.truth, list(tally.scoring.metrics.items())[column]
    if not has_intervals(tally):
        raise NoValidMethod(
            "The samples' own scores were not kept, as with keep='summary' or in the files of "
            f"earlier releases; run again with keep='scores', or {_REFIT}."
        )
    groups, found = tally.sums["groups"], estimates(tally, cell)
    if reason := why_too_few(truth, groups):
        raise NoValidMethod(reason)
    if not math.isfinite(estimate := found[method]):
        raise NoValidMethod(
            f"The {method!r} estimate of {name} is {estimate}, so it has no limits."
        )
    n_units, bounds, doubt = count_units(truth, groups), bounds_on(metric, truth), None
    target = f"the {name} on new data of the model fitted on all rows"
    whose = f" for {tally.names[model]}" * (len(tally.names) > 1)
    if "two stages" in tally.sums:
        kind, columns = "two_stage", [METHODS.index(method), -1]
        pairs = _defined(tally.sums["two stages"][:, cell, columns], name + whose)
        is_skewed = groups.size > 0 or not truth.is_classification
        limits = two_stage_limits(estimate, pairs[0], pairs[1], bounds, n_units, level, is_skewed)
    else:
        kind, pairs = "shifted", _defined(tally.sums["own scores"][:, model, column], name + whose)
        if metric.better is None:  # Every fit is calibrated on its own sample, so those agree.
            limits = shifted_limits(estimate, -pairs[1].mean(), -pairs[1], level)
        else:
            limits = shifted_limits(estimate, found["apparent"], pairs[0], level)
            if abs(pairs[1].mean()) > pairs[0].std(ddof=1):
                doubt = f"the optimism of {tally.names[model]} exceeds a standard error; {_REFIT}"
        if method in ("oob", "loo_bootstrap"):
            target = f"the expected {name} of a model fitted on one bootstrap sample"
        if groups.size and n_units < _FEWEST_GROUPS:
            doubt = f"{n_units} groups understate how much groups vary; {_REFIT}"
        elif tally.sums["is stratified"] and not is_form_of(metric, metrics.roc_auc):
            doubt = f"stratified samples hide how the shares of the strata vary; {_REFIT}"
    if interpolates(tally, cell, metric):
        doubt = f"{tally.names[model]} fits its training rows almost perfectly; cross-validate"
    elif pairs.shape[1] < (n_needed := math.ceil(2 / (1 - level) - 1 - 1e-9)):
        doubt = f"its limits need {n_needed:,} samples or more, and have {pairs.shape[1]:,}"
        doubt += whose * (pairs.shape[1] < tally.n_splits)
    elif limits[0] == limits[1]:
        doubt = (
            f"all samples score alike{whose}, which shows too few errors to measure, not certainty"
        )
    if kind == "two_stage":
        n_trials = count_trials(metric, count_units(truth, NO_INTS), count_events(truth))
        limits = with_reach(*limits, bounds, level, n_trials)
    interval = as_interval(Inference(estimate, *limits, kind, math.nan), metric, level, target)
    return Judged(interval, doubt and f"The interval of {name} may be too narrow: {doubt}.")


def _defined(pairs: Array, name: str) -> Array:
    """From samples × 2 to 2 × the samples that have both."""
    sound = pairs[np.isfinite(pairs).all(axis=1)]
    if len(sound) < max(2, len(pairs) / 2):
        raise NoValidMethod(
            f"Only {len(sound):,} of {len(pairs):,} samples have a finite {name}, and an interval "
            "needs most of them, and at least 2; use more samples or rows, or another metric."
        )
    return sound.T


def interpolates(tally: Tally, cell: int, metric: Metric) -> bool:
    """Whether the apparent score is much nearer to perfect than the held-out one."""
    ideal = metric.bounds[metric.better == "higher"]
    if metric.better is None or math.isinf(ideal):
        return False
    gaps = {method: abs(value - ideal) for method, value in estimates(tally, cell).items()}
    is_rounding = gaps["loo_bootstrap"] <= _ROUNDING * gaps["no_information"]
    share = _NEARLY_INTERPOLATING
    if metric._from_mean is not None:  # So that RMSE gets the verdict of MSE.
        share = metric._from_mean(share)
    return gaps["apparent"] < share * gaps["loo_bootstrap"] and not is_rounding
