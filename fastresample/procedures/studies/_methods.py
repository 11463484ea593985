"""The ways of estimating a model's score that `simulate` can study."""

import copy
import inspect
import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from fastresample._core._checks import check_choice, check_names, listing
from fastresample._core._predictions import Predictions
from fastresample._core._task import Task
from fastresample.engine._scorer import make_scoring
from fastresample.fitters._estimators import fresh_copy
from fastresample.metrics._metric import Metric
from fastresample.procedures.bootstrap._bootstrap_validate import bootstrap_estimates
from fastresample.procedures.bootstrap._bootstrapping import METHODS as BOOTSTRAP_METHODS
from fastresample.procedures.bootstrap._bootstrapping import why_no_point632_plus
from fastresample.procedures.evaluate._evaluate import evaluate_here
from fastresample.procedures.evaluate._evaluation import Evaluation
from fastresample.procedures.intervals import _error_interval
from fastresample.procedures.studies._studies import BoundModel
from fastresample.splitters._block import Block
from fastresample.splitters._bootstrap import Bootstrap
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Design
from fastresample.splitters._resolve import make_plan
from fastresample.stats._record import NoValidMethod

Estimate = tuple[float, float, float]
"""With its limits, or NaN for them."""


@dataclass
class Trial:
    """One model on one data set, with one seed for the splits and fits."""

    task: Task
    layout: Layout
    model: BoundModel
    metrics: Mapping[str, Metric]
    seed: int
    confidence_level: float | None
    """None if no interval is wanted."""
    bootstrapped: dict[str, dict[str, float]] = field(default_factory=dict)
    """The bootstrap methods share one pass of fits."""
    fitted: dict[int, tuple[tuple[Block, Design] | None, Predictions]] = field(default_factory=dict)
    """Splits that were fitted ahead, by the ``id`` of their method."""
    on_all_rows: Predictions | None = None
    """Those of the fit on all rows, if it was made ahead."""


class Method(ABC):
    is_random = True
    """Whether its splits depend on the seed."""

    @abstractmethod
    def check(self, task: Task, metrics: Mapping[str, Metric]) -> None:
        """Refuse what would fail on every data set like this one."""

    @abstractmethod
    def __call__(self, trial: Trial) -> list[Estimate]:
        """By metric."""

    def aims_at_expected(self, task: Task, name: str, metric: Metric) -> bool:
        """Whether its interval is known to be for the learning method, and not for one fit."""
        return False


def checked_cv(name: str, cv: Any) -> Any:
    """`cv` in a form that serves many data sets."""
    if isinstance(cv, type):
        raise TypeError(f"{name} is the class {cv.__name__}; pass an instance, {cv.__name__}().")
    if not isinstance(cv, str | bytes | bool):
        if hasattr(cv, "split") or (isinstance(cv, numbers.Integral) and int(cv) >= 2):
            return cv
        if isinstance(cv, Iterable):
            return list(cv)  # An iterator would be used up by the first data set.
    raise ValueError(f"{name}={cv!r} is not valid; use a splitter, or 2 or more folds.")


def resolve_methods(methods: Any, inference: str) -> dict[str, Method]:
    if not isinstance(methods, Mapping):
        raise TypeError(
            f"methods={methods!r:.60} is not valid; pass a dict by name, such as "
            "{'10-fold': KFold(10), 'bootstrap': '.632+'}."
        )
    named = check_names("methods", methods)
    texts = [each for each in named.values() if isinstance(each, str)]
    # The apparent score needs no samples, unless another method draws them anyway.
    n_samples = 200 if set(texts) & (set(BOOTSTRAP_METHODS) - {"apparent"}) else 1
    resolved: dict[str, Method] = {}
    for name, each in named.items():
        argument = f"methods[{name!r}]"
        if isinstance(each, str):
            check_choice(argument, each, (*BOOTSTRAP_METHODS, *_error_interval.METHODS))
            if each in BOOTSTRAP_METHODS:
                resolved[name] = ByBootstrap(each, Bootstrap(n_samples), "optimism" in texts)
            else:
                resolved[name] = ByInterval(each)
        elif callable(each) and not hasattr(each, "split"):
            resolved[name] = ByFunction(argument, each)
        else:
            resolved[name] = BySplitter(checked_cv(argument, each), inference)
    return resolved


@dataclass(frozen=True)
class BySplitter(Method):
    """What `evaluate` gives, with the interval that it would show."""

    cv: Any
    inference: str = "auto"

    def check(self, task: Task, metrics: Mapping[str, Metric]) -> None:
        make_scoring(metrics, task.truth, make_plan(self.cv, task, 0).design, None, False)

    def aims_at_expected(self, task: Task, name: str, metric: Metric) -> bool:
        design = make_plan(self.cv, task, 0).design
        return design.scheme in ("kfold", "subsampling") and not design.is_single_holdout

    def __call__(self, trial: Trial) -> list[Estimate]:
        # Without an interval, no further fits are needed.
        inference = "quick" if trial.confidence_level is None else self.inference
        result = evaluate_here(
            trial.task, trial.model, trial.metrics, self.cv, trial.seed, inference
        )
        return [self._read(result, name, trial.confidence_level) for name in trial.metrics]

    def _read(self, result: Evaluation, metric: str, level: float | None) -> Estimate:
        estimate = result.estimate(metric)
        if level is not None:
            try:  # Without its cautions, since a simulation measures what they guess.
                interval = result._inference.interval(*result._cell(None, metric), "auto", level)
                return estimate, interval.low, interval.high
            except NoValidMethod:
                pass
        return estimate, math.nan, math.nan


@dataclass(frozen=True)
class ByBootstrap(Method):
    name: str
    cv: Bootstrap
    with_optimism: bool

    def check(self, task: Task, metrics: Mapping[str, Metric]) -> None:
        for name, metric in metrics.items():
            if self.name == ".632+" and (reason := why_no_point632_plus(metric)):
                raise ValueError(f".632+ is not defined for {name}: {reason}. Use '.632'.")

    def __call__(self, trial: Trial) -> list[Estimate]:
        trial.bootstrapped = trial.bootstrapped or bootstrap_estimates(
            trial.task, trial.model, trial.metrics, trial.seed,
            cv=self.cv, with_optimism=self.with_optimism,
        )  # fmt: skip
        return [(each[self.name], math.nan, math.nan) for each in trial.bootstrapped.values()]


@dataclass(frozen=True)
class ByInterval(Method):
    name: str

    def check(self, task: Task, metrics: Mapping[str, Metric]) -> None:
        for name, metric in metrics.items():
            _error_interval.choose_method(self.name, task, name, metric)

    def aims_at_expected(self, task: Task, name: str, metric: Metric) -> bool:
        return _error_interval.choose_method(self.name, task, name, metric) != "nested_cv"

    def __call__(self, trial: Trial) -> list[Estimate]:
        if self.name == "half_sampling":
            return BySplitter(_error_interval.half_sampling_folds(trial.task), "refit")(trial)
        estimates = []
        # One at a time, since the method and its test sets may depend on the metric.
        for name, metric in trial.metrics.items():
            method = _error_interval.choose_method(self.name, trial.task, name, metric)
            found = _error_interval.error_intervals(
                trial.task, trial.model, {name: metric}, method, trial.seed,
                trial.confidence_level or 0.95,
            )[name]  # fmt: skip
            estimates.append((found.estimate, found.low, found.high))
        return estimates


class ByFunction(Method):
    def __init__(self, argument: str, function: Callable[..., Any]) -> None:
        self._argument, self._function = argument, function
        signature = inspect.signature(function)
        self._takes = [name for name in ("scoring", "random_state") if name in signature.parameters]
        try:
            signature.bind("estimator", "X", "y", **dict.fromkeys(self._takes))
        except TypeError as error:
            raise TypeError(
                f"{argument} cannot be called ({error}); give it the arguments (estimator, X, y), "
                "and if it needs them, scoring and random_state."
            ) from None

    def check(self, task: Task, metrics: Mapping[str, Metric]) -> None:
        if len(metrics) > 1 and "scoring" not in self._takes:
            raise ValueError(
                f"{self._argument} cannot be told which of {listing(metrics)} to estimate; "
                "give it an argument named scoring, or study one metric."
            )

    def __call__(self, trial: Trial) -> list[Estimate]:
        estimates = []
        for metric in trial.metrics.values():
            offered = {"scoring": metric, "random_state": trial.seed % 2**32}
            # Copies, since the other methods still need the data as it was drawn.
            data = copy.deepcopy((trial.task.X, trial.task.target))
            estimator = fresh_copy(trial.model.candidates[0])
            keywords = {name: offered[name] for name in self._takes}
            estimates.append(self._read(self._function(estimator, *data, **keywords)))
        return estimates

    def _read(self, result: Any) -> Estimate:
        if all(hasattr(result, name) for name in ("estimate", "low", "high")):
            result = result.estimate, result.low, result.high
        parts = result if isinstance(result, tuple) else (result, math.nan, math.nan)
        is_valid = len(parts) == 3 and all(isinstance(part, numbers.Real) for part in parts)
        if not is_valid or parts[1] > parts[2]:
            raise TypeError(
                f"{self._argument} returned {result!r:.60}; return a number, an Interval, "
                "or a tuple (estimate, low, high)."
            )
        return float(parts[0]), float(parts[1]), float(parts[2])
