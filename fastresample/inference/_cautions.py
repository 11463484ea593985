"""The kinds of run whose intervals docs/coverage.md found too narrow, or could not vouch for."""

from collections.abc import Iterator

from fastresample.inference._of_splits import Contrast, SplitMethods, why_too_few
from fastresample.inference._records import Comparison, Interval
from fastresample.metrics._metric import Metric

_FEWEST_GROUPS_LEFT_OUT = 5
_MOST_MEMORY, _FEWEST_TERMS_TO_TELL = 0.7, 20


def cautions(
    splits: SplitMethods, found: Interval | Comparison, what: Contrast, name: str, metric: Metric
) -> Iterator[str]:
    is_left_out = splits.design.scheme == "leave_one_out"
    if not is_left_out and found.method not in ("adjusted_t", "half_sampling", "hac"):
        return
    if reason := why_too_few(splits.tally.scoring.truth, splits.groups):
        yield reason
    elif what.b is None and found.low == found.high:
        yield (
            f"The interval of {name} has no width, since all scores are equal. That shows too few "
            "errors to measure their spread, not certainty."
        )
    elif reason := (
        _of_leaving_out(splits) if is_left_out else _of_others(splits, found.method, what, metric)
    ):
        yield f"The interval of {name} may be too narrow: {reason}."


def _of_leaving_out(splits: SplitMethods) -> str | None:
    if splits.groups.size and splits.n_units < _FEWEST_GROUPS_LEFT_OUT:
        return f"{splits.n_units} groups tell little of how much groups vary; collect more"
    if splits.tally.scoring.truth.is_classification:
        return (
            "leave-one-out changes the training set too little to show how an unstable "
            "classifier, such as a tree, varies; use k-fold"
        )
    return None


def _of_others(splits: SplitMethods, method: str, what: Contrast, metric: Metric) -> str | None:
    is_of_counts = metric.needs == "labels" and not metric.is_row_mean
    if method == "hac":
        series = splits.series(what)
        if series.memory > _MOST_MEMORY and series.terms.size >= _FEWEST_TERMS_TO_TELL:
            return "the errors persist for long, and may do so beyond what the tested times show"
    elif method == "adjusted_t" and not splits.sees_strata(what):
        return (
            "stratified splits hide how the shares of the strata vary, and this result does not "
            "show what that costs; use inference='refit', a built-in metric, or splits that are "
            "not stratified"
        )
    elif what.b is not None and splits.groups.size and is_of_counts:
        return (
            "with groups, a difference in such a metric turns on how often each model predicts a "
            "class; compare 'brier' or 'accuracy' too"
        )
    return None
