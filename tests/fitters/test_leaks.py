"""Leaks that only a warning can tell of. Any other warning fails a test."""

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as sk
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV, SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastresample as fr
from fastresample.errors import ResamplingWarning

N = 60
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 2))
Y = X @ [1, -2] + RNG.normal(size=N)
ALPHAS = {"alpha": [0.1, 10]}
DATES = pd.date_range("2020-01-01", periods=N)
STOPPING = SGDRegressor(early_stopping=True)
UNITS = [{"cv": 2, "groups": np.arange(N) % 6}, {"cv": fr.Bootstrap(2)}]


def boosting(**options):
    return HistGradientBoostingRegressor(max_iter=2, **options)


@pytest.mark.parametrize(
    "cv", [fr.RollingOrigin(2), sk.TimeSeriesSplit(2), list(sk.TimeSeriesSplit(2).split(X))]
)
@pytest.mark.parametrize(
    "model",
    [
        fr.GridSearch(Ridge(), ALPHAS),
        make_pipeline(fr.StepwiseSearch(Ridge(), cv=fr.Holdout()), Ridge()),
        sk.GridSearchCV(Ridge(), ALPHAS, cv=sk.KFold(2, shuffle=True)),
        STOPPING,
    ],
)
def test_random_inner_splits_inside_time_order(model, cv):
    with pytest.warns(ResamplingWarning, match="RollingOrigin") as caught:
        fr.evaluate(model, X, Y, cv=cv, random_state=0)
    assert len(caught) == 1


def test_curves_searches_and_benchmarks_in_time_order_warn_too():
    search, cv = fr.GridSearch(Ridge(), ALPHAS), fr.RollingOrigin(2)
    with pytest.warns(ResamplingWarning, match="RollingOrigin"):
        fr.learning_curve(search, X, Y, cv=cv, train_sizes=[1.0])
    with pytest.warns(ResamplingWarning, match="RollingOrigin"):
        fr.GridSearch(search, {"rule": ["best"]}, cv=cv).fit(X, Y)
    with pytest.warns(ResamplingWarning, match="RollingOrigin"):
        fr.benchmark({"search": search, "ridge": Ridge()}, {"data": (X, Y)}, cv=cv)


@pytest.mark.parametrize(
    "model",
    [
        fr.GridSearch(Ridge(), ALPHAS, cv=fr.RollingOrigin(2)),
        sk.GridSearchCV(Ridge(), ALPHAS, cv=sk.TimeSeriesSplit(2)),
        fr.StepwiseSearch(LinearRegression(), criterion="bic"),
        RidgeCV(),
        boosting(),
    ],
)
def test_what_does_not_shuffle_is_quiet_in_time_order(model):
    assert fr.evaluate(model, X, Y, cv=fr.RollingOrigin(2)).n_splits == 2


@pytest.mark.parametrize("options", UNITS)
@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), STOPPING),
        boosting(early_stopping=True),
        GradientBoostingRegressor(n_estimators=2, n_iter_no_change=1),
        fr.GridSearch(boosting(), {"early_stopping": [False, True]}, cv=2),
        sk.GridSearchCV(boosting(), {"early_stopping": [True]}, cv=sk.GroupKFold(2)),
    ],
)
def test_early_stopping_splits_groups_and_copies(model, options):
    with pytest.warns(ResamplingWarning, match="on both sides.*early stopping"):
        fr.evaluate(model, X, Y, random_state=0, **options)


def test_boosting_stops_early_by_itself_on_many_rows():
    rows = np.arange(10_001) % N
    with pytest.warns(ResamplingWarning, match="on both sides"):
        fr.evaluate(boosting(), X[rows], Y[rows], cv=fr.Bootstrap(1))


@pytest.mark.parametrize("options", UNITS)
@pytest.mark.parametrize(
    "model",
    [
        boosting(),
        boosting(early_stopping=True, validation_fraction=None),
        GradientBoostingRegressor(n_estimators=2),
        FrozenEstimator(boosting(early_stopping=True).fit(X, Y)),
    ],
)
def test_no_validation_set_is_no_leak(model, options):
    assert fr.evaluate(model, X, Y, random_state=0, **options).n_splits == 2


def test_early_stopping_on_distinct_rows_is_no_leak():
    assert fr.evaluate(boosting(early_stopping=True), X, Y, cv=2).n_splits == 2


@pytest.mark.parametrize(
    "index",
    [
        DATES[::-1],
        DATES.to_period()[::-1],
        pd.Index(DATES.date[::-1]),
        pd.MultiIndex.from_product([["north", "south"], DATES[: N // 2]]),
    ],
)
def test_dates_out_of_order(index):
    frame = pd.DataFrame(X, index)
    for cv in (fr.RollingOrigin(2), sk.TimeSeriesSplit(2)):
        with pytest.warns(ResamplingWarning, match="index of X are not ascending"):
            fr.evaluate(Ridge(), frame, Y, cv=cv)
    with pytest.warns(ResamplingWarning, match="index of y are not ascending"):
        fr.RollingOrigin(2).split(X, pd.Series(Y, index))
    assert fr.evaluate(Ridge(), frame, Y, cv=2).n_splits == 2


@pytest.mark.parametrize("index", [DATES, DATES[: N // 2].repeat(2), np.arange(N)[::-1]])
def test_an_index_that_does_not_contradict_the_order(index):
    assert fr.evaluate(Ridge(), pd.DataFrame(X, index), Y, cv=fr.RollingOrigin(2)).n_splits == 2
