"""Which interval or test fits which design, and their results."""

from fastresample._checks import check_choice, check_confidence_level
from fastresample.engine._tally import Tally
from fastresample.reducers._scores import Summary
from fastresample.results._records import Comparison, Interval
from fastresample.splitters._plan import Design
from fastresample.stats._corrected_t import StudentT, corrected_t_of_moments

_METHODS = ("auto", "corrected_t")
_INSTEAD = "run cv=KFold(10, n_repeats=10) or cv=Holdout(0.1, n_repeats=25) instead"


class NoValidMethod(ValueError):
    """The design supports no interval or test of this kind."""


def interval(
    tally: Tally, design: Design, model: int, metric: int, method: str, confidence_level: float
) -> Interval:
    level = check_confidence_level(confidence_level)
    t = _corrected_t(tally, design, method, tally.sides["test"].stream.summary(model, metric))
    name, traits = list(tally.scoring.metrics.items())[metric]
    low, high = (
        float(min(max(limit, traits.bounds[0]), traits.bounds[1])) for limit in t.limits(level)
    )
    target = f"the expected {name} of a model trained on {training_size(tally):,} rows"
    return Interval(t.estimate, low, high, "corrected_t", level, target)


def compare(
    tally: Tally, design: Design, a: int, b: int, metric: int, method: str, confidence_level: float
) -> Comparison:
    level = check_confidence_level(confidence_level)
    summary = tally.sides["test"].stream.difference(a, b, metric)
    t = _corrected_t(tally, design, method, summary)
    subject = f"{list(tally.scoring.metrics)[metric]}: {tally.names[a]} - {tally.names[b]}"
    return Comparison(
        t.estimate,
        *t.limits(level),
        t.statistic,
        t.pvalue,
        "corrected_t",
        summary.n,
        subject,
        level,
    )


def training_size(tally: Tally) -> int:
    return round(tally.n_train_rows / tally.n_splits)


def _corrected_t(tally: Tally, design: Design, method: str, summary: Summary) -> StudentT:
    check_choice("method", method, _METHODS)
    if reason := _why_not_corrected_t(tally, design, method):
        raise NoValidMethod(reason)
    if summary.n < 2:
        raise NoValidMethod(
            f"The corrected t needs 2 or more defined scores, not {summary.n}; {_INSTEAD}."
        )
    return corrected_t_of_moments(*summary, tally.n_test_rows / tally.n_train_rows)


def _why_not_corrected_t(tally: Tally, design: Design, method: str) -> str | None:
    if design.scheme == "time":
        return "No interval is valid for splits in time order; look at scores() window by window."
    if design.scheme in ("leave_one_out", "bootstrap"):
        return f"The corrected t is not valid for {design.description}; {_INSTEAD}."
    if tally.scoring.is_pooled and design.splits_per_repeat != 1:
        return "The corrected t needs a score per split; run with pooled=False instead."
    if design.scheme == "custom" and method == "auto" and tally.n_splits > 1:
        return (
            "It is not known how these splits were drawn. If they are random divisions of the "
            f"rows, ask for method='corrected_t'; else {_INSTEAD}."
        )
    return None
