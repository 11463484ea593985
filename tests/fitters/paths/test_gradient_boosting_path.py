"""Boosting equals scikit-learn's where no two cuts tie, and is as near as a seed elsewhere."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_diabetes, load_wine
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.model_selection import KFold, cross_val_score

import fastresample as fr
from fastresample.fitters.paths.boosting.gradient._gradient_boosting import GradientBoosting
from tests.fitters.paths.test_trees_path import assert_equal_fits, fast_fits, real_fit
from tests.fitters.paths.test_whole_trees import awkward_table, engine_of, pick

pytestmark = pytest.mark.paths

SETTINGS = {
    "max_depth": [1, 5, None],
    "min_weight_fraction_leaf": [0.1],
    "min_impurity_decrease": [0.002, 0.5],
    "max_leaf_nodes": [2, 7],
    "max_features": [1, 0.5, "sqrt"],
    "subsample": [0.5, 0.8],
    "learning_rate": [0.5],
    "alpha": [0.3],
}
FOLDS = KFold(4, shuffle=True, random_state=0)


@pytest.mark.parametrize(
    ("loss", "n_classes"),
    [
        *((loss, 0) for loss in ("squared_error", "absolute_error", "huber", "quantile")),
        ("log_loss", 2),
        ("log_loss", 3),
        ("exponential", 2),
    ],
)
def test_large_leaves_give_scikit_learns_predictions(loss, n_classes):
    kind = GradientBoostingClassifier if n_classes else GradientBoostingRegressor
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = np.column_stack([rng.normal(size=500), awkward_table(rng, 500, pick(rng, 1, 11))])
        y = X[:, 0] + 2 * rng.normal(size=500)
        y = y.argsort().argsort() * n_classes // 500 if n_classes else y
        model = kind(loss=loss, n_estimators=4, min_samples_leaf=25)
        model.set_params(random_state=pick(rng, seed, np.random.RandomState(seed)))
        for name in model.get_params():
            if name in SETTINGS and rng.random() < 0.3:
                model.set_params(**{name: pick(rng, *SETTINGS[name])})
        # Without weights, gradients that take two values would tie many cuts.
        weights = rng.uniform(0.5, 2, 500) * (rng.random(500) > 0.1)
        weights = pick(rng, weights, None) if loss in ("squared_error", "huber") else weights
        train = pick(rng, rng.integers(500, size=500), rng.permutation(500)[:400])
        assert_equal_fits(model, X, y, train, weights)


@pytest.mark.parametrize(
    ("model", "load", "scoring"),
    [
        (GradientBoostingRegressor(n_estimators=20), load_diabetes, "r2"),
        (GradientBoostingRegressor(n_estimators=9, subsample=0.6), load_diabetes, "r2"),
        (GradientBoostingClassifier(n_estimators=4, max_features=2), load_wine, "neg_log_loss"),
    ],
)
def test_unseeded_scores_lie_within_scikit_learns_spread(model, load, scoring):
    X, y = load(return_X_y=True)
    folds = list(FOLDS.split(X))
    seeded = (clone(model).set_params(random_state=seed) for seed in range(8))
    real = [cross_val_score(each, X, y, cv=folds, scoring=scoring).mean() for each in seeded]
    result = fr.evaluate(model, X, y, cv=folds * 10, scoring=scoring, random_state=0)
    assert (engine_of(result).kind, engine_of(result).n_fallbacks) == ("equivalent", 0)
    assert min(real) < result.estimate() < max(real)


def test_one_fit_serves_every_number_of_stages(monkeypatch):
    X, y = load_diabetes(return_X_y=True)
    options = {"subsample": 0.7, "min_samples_leaf": 20, "random_state": 0}
    models = [GradientBoostingRegressor(n_estimators=n, **options) for n in (9, 2, 5, 2)]
    calls, staged = [], GradientBoosting._staged
    monkeypatch.setattr(GradientBoosting, "_staged", lambda *a: calls.append(0) or staged(*a))
    given = X, y, np.arange(350), np.arange(442)
    for model, actual in zip(models, fast_fits(models, *given), strict=True):
        np.testing.assert_allclose(actual[0], real_fit(model, *given), rtol=1e-12)
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (GradientBoostingRegressor(n_estimators=2), "columns ranked once"),
        (GradientBoostingClassifier(n_estimators=2), "columns ranked once"),
        (GradientBoostingRegressor(n_estimators=2, n_iter_no_change=2), "n_iter_no_change=2"),
        (GradientBoostingClassifier(n_estimators=2, init="zero"), "init='zero'"),
    ],
)
def test_what_runs(model, reason):
    X, y = (load_wine if is_classifier(model) else load_diabetes)(return_X_y=True)
    result = fr.evaluate(clone(model).set_params(random_state=0), X, y, cv=FOLDS)
    assert reason in engine_of(result).reason


def test_scikit_learns_errors_are_not_hidden():
    X, y = load_wine(return_X_y=True)
    with pytest.raises(ValueError, match="only suitable for a binary"):
        fr.evaluate(GradientBoostingClassifier(loss="exponential"), X, y, on_error="raise")
    X[0, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        fr.evaluate(GradientBoostingClassifier(n_estimators=2), X, y, on_error="raise")
