"""Kernels that no contract test reaches, on inputs small enough for ``make test-no-jit``."""

import numpy as np
import pytest
from sklearn import model_selection
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastresample as fr


def table(n_rows, n_columns):
    X = np.random.default_rng(0).normal(size=(n_rows, n_columns + 1))
    return X[:, 1:], X[:, 0]


@pytest.mark.parametrize("is_scaled", [False, True])
@pytest.mark.parametrize("shape", [(300, 2), (70, 120)])
def test_neighbours_by_tree_and_by_products(shape, is_scaled):
    model = KNeighborsRegressor(3)
    model = make_pipeline(StandardScaler(), model) if is_scaled else model
    cv = fr.KFold(5, n_repeats=1 if is_scaled else 4, random_state=0)
    fast, real = (fr.evaluate(model, *table(*shape), cv=cv, engine=e) for e in ("fast", "generic"))
    assert fast.engines.popitem()[1].n_fallbacks == 0
    np.testing.assert_allclose(fast.scores(), real.scores(), rtol=1e-8)


def test_a_random_dummy():
    X, y = table(300, 1)[0], np.arange(300) % 3
    result = fr.evaluate(DummyClassifier(strategy="uniform"), X, y, engine="fast", random_state=0)
    assert result.estimate() == pytest.approx(1 / 3, abs=0.09)  # Over three standard errors.


def test_the_mean_curve_of_a_perfect_score():
    y = np.arange(30) % 2
    result = fr.evaluate_predictions(y, y_score=y, scoring="roc_auc", n_resamples=5, random_state=0)
    for band in (result.roc_band(), result.pr_band()):
        assert (band.low == 1).all()


def test_the_jackknife_of_many_rows():
    y = table(1100, 1)[1]
    result = fr.evaluate_predictions(y, 0 * y, scoring="mse", n_resamples=50, random_state=0)
    interval = result.interval(method="bca")
    assert interval.low < np.mean(y**2) < interval.high


def test_nested_cross_validation():
    interval = fr.error_interval(Ridge(), *table(20, 1), method="nested_cv", random_state=0)
    assert interval.low < interval.estimate < interval.high


def test_the_splits_of_compat():
    ours, theirs = (m.cross_val_score(Ridge(), *table(30, 2)) for m in (fr.compat, model_selection))
    np.testing.assert_allclose(ours, theirs, rtol=1e-8)
