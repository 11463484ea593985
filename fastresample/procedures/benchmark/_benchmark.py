"""Several models on several data sets."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from fastresample._core._checks import check_choice, check_flag, check_names
from fastresample._core._rng import RandomState
from fastresample._core._targets import is_passed_through
from fastresample._core._warnings import warn
from fastresample.engine._reducing import KEEP_LEVELS
from fastresample.engine._runner import Runner, start_run
from fastresample.errors import FitFailedWarning
from fastresample.fitters._estimators import is_classifier
from fastresample.metrics._lookup import resolve_scoring
from fastresample.metrics._metric import Metric
from fastresample.procedures import _identity, _setup
from fastresample.procedures._further_fits import INFERENCES
from fastresample.procedures._own_score import own_score
from fastresample.procedures.benchmark._cells import FORMS, CellCollector, CellRunner, unpacked
from fastresample.procedures.benchmark._suite import Benchmark, Suite
from fastresample.procedures.evaluate._evaluate import check_keep
from fastresample.procedures.studies._methods import checked_cv
from fastresample.storage._store import PathLike


def benchmark(
    estimator: Any,
    datasets: Mapping[str, Any],
    *,
    cv: Any = 10,
    scoring: Any = None,
    pos_label: Any = None,
    pooled: bool | None = None,
    train_scores: bool = False,
    keep: str = "scores",
    engine: str = "auto",
    on_error: str = "record",
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
    fit_timeout: float | None = None,
    inference: str = "auto",
) -> Benchmark:
    """Evaluate every model on every data set, and rank the models.

    Parameters
    ----------
    estimator : estimator or dict of estimators
        On each data set, all see the same splits.
    datasets : dict
        By name: ``(X, y)``, ``(X, y, groups)``, or a loader without arguments that returns one of
        them or an object with ``data`` and ``target``. A loader is called when its data set is due,
        in each worker that needs it, and must give the same data each time.
    cv, scoring, pos_label, pooled, train_scores, keep, engine, inference
        As in `evaluate`. Ranks and tests are of the first metric, unless you ask for another.
    on_error : {"record", "raise"}
        A recorded cell that fails, in its loader or its model, scores NaN and is listed in
        ``failures``; one that a metric does not suit keeps its other metrics. If all cells fail,
        an error gives the first cause.
    random_state, n_jobs, progress
        As in `evaluate`. Workers take one cell, a model on a data set, at a time.
    checkpoint, fit_timeout
        As in `evaluate`.

    Returns
    -------
    Benchmark

    Examples
    --------
    >>> import fastresample as fr
    >>> from sklearn.datasets import load_iris, load_wine
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> models = {"guess": DummyClassifier(), "bayes": GaussianNB()}
    >>> fr.benchmark(models, {"iris": load_iris, "wine": load_wine}, cv=5, random_state=0).ranks
    {'guess': 2.0, 'bayes': 1.0}
    """
    with start_run("benchmark", random_state, n_jobs, progress, checkpoint, fit_timeout) as runner:
        check_keep(keep, runner)
        _setup.check_run_options(engine, on_error)
        check_choice("inference", inference, INFERENCES)
        check_flag("train_scores", train_scores)
        if pooled is not None:
            check_flag("pooled", pooled)
        seed = runner.seed
        estimators, named = _setup.named_estimators(estimator), _named_datasets(datasets)
        is_classification = _setup.is_classification(estimators, [0.5], scoring)
        metrics = _metrics(scoring, estimators, named, is_classification)
        cv = checked_cv("cv", cv)

        options = {
            "scoring": metrics,
            "pos_label": pos_label,
            "pooled": pooled,
            "train_scores": train_scores,
            "keep": max(keep, "scores", key=KEEP_LEVELS.index),
            "engine": engine,
            "on_error": on_error,
            "inference": inference,
        }
        better = {name: metric.better for name, metric in metrics.items()}
        suite = Suite(list(named), list(estimators), better)
        prepare = partial(CellRunner, cv, is_classification, seed, options)
        if runner.checkpoint is not None:
            call = _identity.of_call({}, metrics, engine, on_error)
            kept = {"pooled": pooled, "train_scores": train_scores, "keep": keep == "predictions"}
            runner.match(
                lambda: call | kept | {"cv": _identity.of_splitter(cv), "pos_label": pos_label}
            )
        known = _match_cells(runner, estimators, named)
        cells = CellCollector(estimators, named, on_error, keep, suite, runner.checkpoint, known)
        runner.run(cells.job(prepare), is_journaled=False)
        if not suite.evaluations:
            first = suite.failures[0]
            raise ValueError(
                f"Every cell failed. The first, {first.model} on {first.dataset}, raised "
                f"{first.error}: {first.message}\nUse on_error='raise' for its traceback."
            )
        if failures := suite.failure_summary():
            warn(
                f"{failures}\nSee the result's failures, or use on_error='raise'.", FitFailedWarning
            )
        return Benchmark(suite, next(iter(metrics)), seed)


def _metrics(
    scoring: Any, estimators: Mapping[str, Any], named: Mapping[str, Any], is_classification: bool
) -> dict[str, Metric]:
    """Those of all cells. Loaders have not run yet, so their targets cannot decide the default."""
    is_told = any(is_classifier(each) is not None for each in estimators.values())
    if scoring is None:
        targets = [unpacked("", each)[1] for each in named.values() if not callable(each)]
        are_passed = targets and all(is_passed_through(y, is_classification) for y in targets)
        may_be_passed = not targets and all(hasattr(each, "score") for each in estimators.values())
        if are_passed or (may_be_passed and not is_told):
            return own_score(estimators)
        if not is_told:
            raise ValueError(
                "scoring=None needs a model that says whether it is a classifier; name a metric."
            )
    return resolve_scoring(scoring, is_classification, has_y=is_told)


def _named_datasets(datasets: Any) -> dict[str, Any]:
    if not isinstance(datasets, Mapping):
        raise TypeError(f"datasets is a {type(datasets).__name__}; pass a dict by name of {FORMS}.")
    named = check_names("datasets", datasets)
    for name, each in named.items():
        if not callable(each):
            unpacked(f"datasets[{name!r}] is", each)
    return named


def _match_cells(
    runner: Runner, estimators: Mapping[str, Any], named: Mapping[str, Any]
) -> set[str]:
    """Check each model and data set against the checkpoint; give the data sets it can serve.

    Data sets are loaded one at a time, so that a mismatch is found before anything is written.
    """
    known: set[str] = set()
    if runner.checkpoint is not None:
        for name, estimator in estimators.items():
            runner.match(partial(_identity.of_estimator, name, estimator), f"model {name}")
        for name, data in named.items():
            try:
                loaded = unpacked("The loader returned", data() if callable(data) else data)
            except Exception:
                continue  # Its cells will record the error.
            runner.match(partial(dict, {f"data set {name}": loaded}), f"data set {name}")
            known.add(name)
    return known
