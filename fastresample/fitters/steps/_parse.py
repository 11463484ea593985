"""From the user's estimator to its learner, and plain descriptions of the steps before that."""

import importlib
from collections.abc import Iterator
from typing import Any

from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline

from fastresample._sklearn import check_parameters, has_callbacks
from fastresample.fitters._fast_path import NoFastPath
from fastresample.fitters._parameters import checked_params
from fastresample.fitters._rules import IGNORED, Rules, one_of
from fastresample.fitters.steps._expand import ELEMENTWISE
from fastresample.fitters.steps._real import Unknown
from fastresample.fitters.steps._step import Step
from fastresample.fitters.steps._structure import Chain, Columns
from fastresample.fitters.steps._target import Target

STEPS = {
    "SimpleImputer": "_impute.Impute",
    "StandardScaler": "_rescale.Standardise",
    "MinMaxScaler": "_rescale.ByRange",
    "MaxAbsScaler": "_rescale.ByRange",
    "RobustScaler": "_rescale.ByQuantiles",
    "OneHotEncoder": "_categories.OneHot",
    "OrdinalEncoder": "_categories.Ordinal",
    "Normalizer": "_expand.Normalise",
    "PolynomialFeatures": "_expand.Polynomial",
    "FunctionTransformer": "_expand.Elementwise",
    "SplineTransformer": "_splines.Splines",
    "PCA": "_project.Project",
    "SelectKBest": "_select.SelectByScore",
    "SelectPercentile": "_select.SelectByScore",
    "VarianceThreshold": "_select.SelectVarying",
}
"""Named, not imported, so that a step and its part of scikit-learn load only when used."""

# `transform_input` acts on fit arguments, which no path takes.
_PIPELINE: Rules = dict.fromkeys(("steps", "memory", "verbose", "transform_input"), IGNORED)
_COLUMNS: Rules = {
    **dict.fromkeys(
        ("transformers", "remainder", "sparse_threshold", "n_jobs", "verbose"), IGNORED
    ),
    **dict.fromkeys(("verbose_feature_names_out", "force_int_remainder_cols"), IGNORED),
    "transformer_weights": one_of(None),
}
_TARGET: Rules = dict.fromkeys(
    ("regressor", "transformer", "func", "inverse_func", "check_inverse"), IGNORED
)
_SCALERS = "StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"


class _HasCallbacks(NoFastPath):
    """No refit of one step makes up for it."""


def step_named(class_name: str) -> type[Step]:
    module, name = STEPS[class_name].split(".")
    step: type[Step] = getattr(importlib.import_module(f"{__package__}.{module}"), name)
    return step


def learner_of(estimator: Any) -> Any:
    return [*_flattened(estimator, "")][-1][1]


def steps_of(estimator: Any) -> list[Step]:
    return [_described(*each) for each in [*_flattened(estimator, "")][:-1]]


def _flattened(estimator: Any, place: str, is_last: bool = True) -> Iterator[tuple[str, Any]]:
    """The active steps, each with the prefix of its parameters."""
    if has_callbacks(estimator):
        raise _HasCallbacks("it has callbacks, which only real fits call")
    if type(estimator) is Pipeline and estimator.steps:
        checked_params(estimator, _PIPELINE)
        if is_last and _is_idle(estimator.steps[-1][1]):
            yield place, estimator
            return
        for at, (name, step) in enumerate(estimator.steps, 1):
            if not _is_idle(step):
                yield from _flattened(step, _within(place, name), is_last and at == len(estimator))
        return
    yield place, estimator
    if is_last and _is_exactly(estimator, "TransformedTargetRegressor"):
        regressor = LinearRegression() if estimator.regressor is None else estimator.regressor
        yield from _flattened(regressor, _within(place, "regressor"))


def _described(place: str, estimator: Any) -> Step:
    kind = type(estimator)
    if _is_exactly(estimator, "TransformedTargetRegressor"):
        return _target(place, estimator)
    try:
        if _is_exactly(estimator, "ColumnTransformer"):
            return _columns(place, estimator)
        if kind.__name__ not in STEPS or kind not in (step := step_named(kind.__name__)).rules:
            return Unknown(estimator, place, "it is not compiled")
        check_parameters(estimator)
        return step(kind, place, checked_params(estimator, step.rules[kind]))
    except _HasCallbacks:
        raise
    except (NoFastPath, TypeError, ValueError) as error:
        is_ours = isinstance(error, NoFastPath)
        return Unknown(estimator, place, str(error) if is_ours else "its parameters are not valid")


def _columns(place: str, estimator: Any) -> Step:
    check_parameters(estimator)
    threshold = checked_params(estimator, _COLUMNS)["sparse_threshold"]
    listed = [*estimator.transformers, ("remainder", estimator.remainder, None)]
    for _, _, spec in listed[:-1]:
        if spec is None or (callable(spec) and not _is_exactly(spec, "make_column_selector")):
            raise NoFastPath("a function picks its columns, perhaps by their values")
    branches = [
        () if isinstance(own, str) else _flattened(own, _within(place, name), is_last=False)
        for name, own, _ in listed
    ]
    params = {
        "columns": [spec for _, _, spec in listed],
        "drops": [isinstance(own, str) and own == "drop" for _, own, _ in listed],
        "sparse_threshold": threshold,
    }
    steps = [Chain.of([_described(*each) for each in branch]) for branch in branches]
    return Columns(type(estimator), place, params, steps)


def _target(place: str, estimator: Any) -> Step:
    given = checked_params(estimator, _TARGET)
    del given["regressor"]
    scaler, functions = given["transformer"], (given["func"], given["inverse_func"])
    if scaler is None and all(own is not None and ELEMENTWISE.accepts(own) for own in functions):
        params = given
    elif type(scaler).__name__ in _SCALERS and functions == (None, None):
        params = {"scaler": _described(_within(place, "transformer"), scaler)}
    else:
        params = {**given, "reason": "its transformer is not compiled"}
    return Target(type(estimator), place, params)


def _is_idle(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def _is_exactly(given: Any, class_name: str) -> bool:
    return type(given).__name__ == class_name and type(given).__module__.startswith("sklearn.")


def _within(place: str, name: str) -> str:
    return f"{place}__{name}" if place else name
