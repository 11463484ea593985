"""Candidates whose scores differ only by rounding are tied, and the first wins."""

from fractions import Fraction

import numpy as np
import pytest
from sklearn import model_selection as sk
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier

import fastresample as fr
from fastresample.metrics._metric import BUILT_IN

ENGINES = pytest.mark.parametrize("engine", ["auto", "generic"])
NEIGHBOURS = {"n_neighbors": [1, 3, 5, 7, 9, 11]}


def classes(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(50, 2))
    return X, (X[:, 0] + rng.normal(size=50) > 0).astype(int)


def exact_totals(search):
    """Each fold has ten rows, so its accuracy is a number of tenths."""
    folds = np.array([search.cv_results_[f"split{i}_test_score"] for i in range(5)]).T
    return [sum(Fraction(round(10 * score), 10) for score in own) for own in folds]


@pytest.fixture(scope="module")
def decided_by_rounding():
    for seed in range(200):
        theirs = sk.GridSearchCV(KNeighborsClassifier(), NEIGHBOURS, cv=sk.KFold(5))
        totals = exact_totals(theirs.fit(*classes(seed)))
        if theirs.best_index_ != totals.index(max(totals)):
            return classes(seed), theirs, totals
    raise AssertionError


@ENGINES
def test_the_first_of_equal_accuracies_wins(decided_by_rounding, engine):
    data, _, totals = decided_by_rounding
    ours = fr.GridSearch(KNeighborsClassifier(), NEIGHBOURS, cv=sk.KFold(5), engine=engine)
    assert ours.fit(*data).best_index_ == totals.index(max(totals))
    ranks = [1 + sum(other > total for other in totals) for total in totals]
    assert ours.candidates_.summary("pandas")["rank"].tolist() == ranks


@pytest.mark.parametrize("engine", ["fast", "generic"])
def test_nested_searches_keep_their_own_rule(decided_by_rounding, engine):
    (X, y), theirs, totals = decided_by_rounding
    ours = fr.GridSearch(KNeighborsClassifier(), NEIGHBOURS, cv=sk.KFold(5))
    X, y, outer = np.r_[X, X[:4] + 1], np.r_[y, y[:4]], [(np.arange(50), np.arange(50, 54))]
    result = fr.evaluate({"ours": ours, "theirs": theirs}, X, y, cv=outer, engine=engine)
    first = NEIGHBOURS["n_neighbors"][totals.index(max(totals))]
    assert result.choices(model="ours") == [{"n_neighbors": first}]
    assert result.choices(model="theirs") == [theirs.best_params_]


@pytest.mark.parametrize("scoring", ["rmse", "mse", "r2", "neg_mean_absolute_error"])
@pytest.mark.parametrize("noise", [0, 1])
def test_solvers_of_one_problem_tie(scoring, noise):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(40, 3))
        y = X @ [1, 2, 3] + noise * rng.normal(size=40)
        search = fr.GridSearch(Ridge(0), {"solver": ["svd", "cholesky"]}, scoring=scoring)
        assert search.fit(X, y).best_index_ == 0


@pytest.mark.parametrize(("unit", "offset"), [(1e-20, 0), (1, 0), (1e20, 0), (1, 1e6)])
def test_a_small_real_difference_decides(unit, offset):
    y = offset + unit * np.random.default_rng(0).random(20)
    constants = [offset + unit * (2 + gap) for gap in (1e-7, 0)]
    search = fr.GridSearch(DummyRegressor(strategy="constant"), {"constant": constants})
    assert search.fit(np.zeros((20, 1)), y).best_index_ == 1


@pytest.mark.parametrize(
    "name", [n for n, m in BUILT_IN.items() if m.needs == "values" and m.better]
)
def test_every_metric_of_values_tells_good_from_bad(name):
    y = np.arange(20.0) + (name == "mape")  # It is undefined at zero.
    search = fr.GridSearch(DummyRegressor(strategy="constant"), {"constant": [500.0, 9.0]}, cv=2)
    search.set_params(scoring=name, pooled=True, random_state=0).fit(np.zeros((20, 1)), y)
    assert search.best_index_ == (name != "explained_variance")


@ENGINES
@pytest.mark.parametrize("criterion", ["cv", "aic"])
@pytest.mark.parametrize("noise", [0, 1])
def test_the_first_of_equivalent_columns_wins(engine, criterion, noise):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        celsius = rng.normal(size=40)
        X = np.c_[celsius, 1.8 * celsius + 32, celsius / 7]
        y = 3 * celsius + noise * rng.normal(size=40)
        search = fr.StepwiseSearch(LinearRegression(), criterion=criterion, engine=engine)
        assert search.fit(X, y).support_.tolist() == [True, False, False]
        search.set_params(direction="backward")
        assert search.fit(X, y).support_.tolist() == [False, False, True]
        search.set_params(direction="forward")
        nested = fr.evaluate(search, X, y, cv=2, engine=engine.replace("auto", "fast"))
        assert nested.choices() == [{"features": [0]}] * 2
