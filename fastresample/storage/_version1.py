"""Read format version 1, whose records were the classes of that release, by their names.

A record's parts are migrated before it is. Saved results, checkpoints and pickles all come here.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from fastresample.fitters._reasons import UNRECORDED, ReasonsByModel
from fastresample.reducers._scores import ScoreStream
from fastresample.storage._format import FIELDS, build

_CARRIED_OVER = (
    "Truth RowSets WarningLog Design Engine Fault Moments RepeatMeans ScoreStream ConfusionSum "
    "RowMeans ChoiceLog PredictionSums ErrorSums Scores Batch Scoring Side Failure FailureLog "
    "Interval Comparison PairwiseComparisons HeldOutPredictions FixedSample Replicates "
    "PredictionEvaluation CurveBand BootstrapValidation ScoreCurve Candidates Steps Grid Measure "
    "Performance Simulation Term Terms BiasVariance CellFailure ScoreTable RankTest WilcoxonTest "
    "PairwiseTests"
)
SAME = {name: re.sub(r"\B([A-Z])", r"_\1", name).lower() for name in _CARRIED_OVER.split()}
SAME["SuiteTally"] = "suite"
_ADDED: dict[str, dict[str, Any]] = {
    "design": {"held_out_groups": None, "strata": None, "times": None},
    "score_stream": {"repeat_differences": None},
    "score_curve": {"roots": ()},
    "scoring": {"design": None},
    "candidates": {"rounding": 0.0},
    "batch": {"times": None},
    "grid": {"sources": None},
    "simulation": {"aim_at_expected": ()},
    "prediction_evaluation": {"default_method": "bca"},
}
_UNREAD = {
    "Fault": "exception",
    "FailureLog": "first_errors",
    "Outcome": "first models",
    "Tally": "names unscored",
}
"""Without these too, a record is damaged."""
PARTS = ("Extras", "Scored", "FitReport", "FitLog", "OnAllRows", "Series", "FitCounts", "Predicted")
"""These have no record of their own any more. What held them takes them apart."""

LEARNERS_WITH_A_PATH = (
    "LinearRegression Ridge Lasso ElasticNet LogisticRegression LinearDiscriminantAnalysis "
    "GaussianNB DummyClassifier DummyRegressor KNeighborsClassifier KNeighborsRegressor"
)
LEARNERS_WITH_A_PATH_IF_UNSEEDED = (
    "DecisionTreeClassifier DecisionTreeRegressor RandomForestClassifier RandomForestRegressor"
)


def migrated(name: str, members: Mapping[str, Any]) -> Any:
    """Raises `LookupError` or `AttributeError` if the name is unknown or a member is missing."""
    fields = {key.lstrip("_"): value for key, value in members.items()}
    for key in _UNREAD.get(name, "").split():
        del fields[key]
    if record := SAME.get(name):
        fields = _ADDED.get(record, {}) | fields
        return build(record, **{key: fields[key] for key in FIELDS[record]})
    return SimpleNamespace(**fields) if name in PARTS else CHANGED[name](SimpleNamespace(**fields))


def migrated_piece(result: Any) -> Any:
    """A list of outcomes, which stepwise searches and `bias_variance` did not give."""
    if not isinstance(result, list):
        return [result]
    return [_predicted(each) if isinstance(each, list) else each for each in result]


def _reasons(n_fallbacks: Sequence[int]) -> ReasonsByModel:
    return {model: {UNRECORDED: count} for model, count in enumerate(n_fallbacks) if count}


def _curves_and_confusion(extras: Sequence[Any]) -> dict[Any, Any]:
    return {
        (kind, model): sums
        for model, own in enumerate(extras)
        for kind, sums in {"confusion": own.confusion, **own.curves}.items()
        if sums is not None
    }


def _present(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _fitted(old: Any, **fields: Any) -> Any:
    fields |= {"faults": old.faults, "reasons": _reasons(old.n_fallbacks), "choices": old.choices}
    return build("outcome", n_splits=old.n_splits, **fields)


def _outcome(old: Any) -> Any:
    new = _fitted(old, n_test_rows=old.n_test_rows, n_train_rows=old.n_train_rows, batch=old.batch)
    if scored := old.scored:
        new.scores = _present(test=scored.test, train=scored.train)
        new.parts, new.faults = _curves_and_confusion(scored.extras), old.faults + scored.faults
    return new


def _bootstrap_sums(old: Any) -> dict[Any, Any]:
    by_cell = {("rows", cell): means for cell, means in enumerate(old.row_means)}
    first = old.on_all_rows
    return by_cell | (
        {"apparent": first.apparent, "no_information": first.no_information} if first else {}
    )


def _bootstrap_outcome(old: Any) -> Any:
    scores = _present(oob=old.out_of_bag, optimism=old.optimism)
    return _fitted(old.report, scores=scores, parts=_bootstrap_sums(old))


def _interval_outcome(old: Any) -> Any:
    return _fitted(old.report, parts={"values": [old.values], "n_undefined": old.n_undefined})


def _tried(old: Any) -> Any:
    parts = {"means": old.means, "n_failed": old.n_failed, "n_undefined": old.n_undefined}
    faults = [(0, old.first_fault)] if old.first_fault else []
    return build("outcome", parts=parts, faults=faults, reasons=_reasons([old.n_fallbacks]))


def _counted(counts: Sequence[Any]) -> tuple[dict[Any, Any], ReasonsByModel]:
    failed = {("n_failed", model): own.n_failed for model, own in enumerate(counts)}
    return failed, _reasons([own.n_fallbacks for own in counts])


def _simulated(old: Any) -> Any:
    parts, reasons = _counted(old.counts)
    parts["simulations"] = [old.values]
    return build("outcome", n_splits=1, parts=parts, faults=old.faults, reasons=reasons)


def _predicted(by_model: Sequence[Any]) -> Any:
    new = build("outcome", n_splits=1, reasons=_reasons([own.n_fallbacks for own in by_model]))
    for model, own in enumerate(by_model):
        if hasattr(own.outcome, "message"):
            new.faults.append((model, own.outcome))
        else:
            new.parts["predictions", model] = {own.number: own.outcome}
    return new


def _tally(old: Any) -> Any:
    same = "failures scoring sides choices batches n_splits n_test_rows n_train_rows"
    return build(
        "tally",
        **{name: getattr(old, name) for name in same.split()},
        sums=_curves_and_confusion(old.extras),
        reasons=_reasons(old.n_fallbacks),
        models={model: fitted for model, fitted in enumerate(old.models) if fitted},
    )


def _bootstrap_tally(old: Any) -> Any:
    log, shape = old.log, old.on_all_rows.apparent.shape

    def side(series: Any) -> Any:
        stream = replace(ScoreStream.empty(shape[0], shape[1], 1, False), scores=series.moments)
        n_errors = series.n_errors.reshape(shape)
        return build("side", stream=stream, n_errors=n_errors, n_scores=log.n_splits)

    return build(
        "tally", failures=log.failures, scoring=old.scoring, sums=_bootstrap_sums(old),
        sides={"oob": side(old.out_of_bag), "optimism": side(old.optimism)},
        reasons=_reasons(log.n_fallbacks), choices=log.choices, n_splits=log.n_splits,
    )  # fmt: skip


def _study_tally(old: Any) -> Any:
    sums, reasons = _counted(old.counts)
    sums["simulations"] = build("study_sums", grid=old.grid, errors=old.sums, kept=old.kept)
    n_splits = old.n_simulations
    return build("tally", failures=old.failures, sums=sums, reasons=reasons, n_splits=n_splits)


def _prediction_tally(old: Any) -> Any:
    sums = {("predictions", model): own for model, own in enumerate(old.sums)}
    return build("tally", failures=old.failures, sums=sums, reasons=_reasons(old.n_fallbacks))


def _evaluation(old: Any) -> Any:
    """It keeps the interval method that its release would have picked."""
    tally, scheme = old.tally, old.design.scheme
    by_scheme = {"kfold": "corrected_t", "subsampling": "corrected_t", "leave_one_out": "wald"}
    method = by_scheme.get(scheme)
    if tally.n_splits == 1 and scheme in ("subsampling", "custom"):
        method = "closed_form" if tally.n_test_rows > 10_000 else "bca"
    old.default_method = method
    return build("evaluation", **{name: getattr(old, name) for name in FIELDS["evaluation"]})


def _benchmark(old: Any) -> Any:
    return build("benchmark", suite=old.tally, metric=old.metric, random_state=old.random_state)


CHANGED: dict[str, Callable[[Any], Any]] = {
    "Outcome": _outcome,
    "BootstrapOutcome": _bootstrap_outcome,
    "IntervalOutcome": _interval_outcome,
    "Tried": _tried,
    "Simulated": _simulated,
    "Tally": _tally,
    "BootstrapTally": _bootstrap_tally,
    "StudyTally": _study_tally,
    "PredictionTally": _prediction_tally,
    "Evaluation": _evaluation,
    "Benchmark": _benchmark,
}
