"""Seeded trees and boosting at the end of pipelines, beside real fits."""

import numpy as np
import pytest
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_iris
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import fastresample as fr
from fastresample import compat
from fastresample._sklearn import TREES_PART_GAPS_AS_KNOWN, TREES_ROUND_AS_WRITTEN

pytestmark = [
    pytest.mark.paths,
    pytest.mark.skipif(not TREES_ROUND_AS_WRITTEN, reason="this build may round otherwise"),
]

RNG = np.random.default_rng(0)
WHOLE = np.column_stack([RNG.normal(size=(400, 3)), RNG.integers(30, size=400)])
Y = WHOLE[:, :3].sum(axis=1) + RNG.normal(size=400)
X = np.where((RNG.random(WHOLE.shape) < 0.1) & [True, True, True, False], np.nan, WHOLE)
NUMBERS = make_pipeline(SimpleImputer(), StandardScaler())
ONE_HOT = OneHotEncoder(handle_unknown="ignore")
STEPS = {
    "mean, then scaler": NUMBERS,
    "sparse": make_column_transformer((NUMBERS, [0, 1, 2]), (ONE_HOT, [3])),
    "scaler on gaps": StandardScaler(),
}


def engine_of(model, X, y, cv):
    options = {"cv": cv, "random_state": 0, "scoring": "brier" if is_classifier(model) else "mse"}
    fast, real = (fr.evaluate(model, X, y, engine=e, **options) for e in ("auto", "generic"))
    np.testing.assert_allclose(fast.scores(), real.scores(), 1e-8)
    return fast.engines["Pipeline"]


@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
def test_a_seeded_forest_is_exact(kind, steps):
    if steps == "scaler on gaps" and not TREES_PART_GAPS_AS_KNOWN:
        pytest.skip("gaps mean real fits")
    model = make_pipeline(STEPS[steps], kind(3, random_state=42))
    for cv in (4, fr.Bootstrap(4)):
        engine = engine_of(model, X, Y > 0, cv)
        assert (engine.kind, engine.n_fallbacks) == ("exact", 0)
    ours = compat.cross_val_score(model, X, Y > 0, scoring="roc_auc", engine="fast")
    np.testing.assert_allclose(ours, cross_val_score(model, X, Y > 0, scoring="roc_auc"), 1e-8)


@pytest.mark.parametrize("steps", ["mean, then scaler", "sparse"])
@pytest.mark.parametrize("kind", [GradientBoostingClassifier, GradientBoostingRegressor])
def test_boosting_without_ties_is_the_real_one(kind, steps):
    booster = kind(n_estimators=3, min_samples_leaf=40, subsample=0.8, random_state=0)
    y = Y > 0 if is_classifier(booster) else Y
    engine = engine_of(make_pipeline(STEPS[steps], booster), X, y, 4)
    assert (engine.kind, engine.n_fallbacks) == ("equivalent", 0)


@pytest.mark.parametrize("scaler", [StandardScaler(), NUMBERS], ids=["last", "after a step"])
def test_a_row_on_a_threshold_at_the_mean_is_left_to_the_estimator(scaler):
    levels = np.array([0.1, 0.7] * 10 + [0.4] * 4)[:, None]
    splits = [(np.arange(20), np.arange(20, 24))] * 4
    model = make_pipeline(scaler, DecisionTreeClassifier(random_state=0))
    options = {"cv": splits, "engine": "fast", "scoring": "accuracy"}
    engine = fr.evaluate(model, levels, np.arange(24) % 2, **options).engines["Pipeline"]
    assert engine.n_fallbacks == 4
    assert "on a threshold" in engine.reason


TREE = DecisionTreeClassifier(random_state=0)
SECONDS = 1.7e9 + np.arange(300.0)


@pytest.mark.parametrize(
    ("step", "column", "learner"),
    [
        (MinMaxScaler(), SECONDS, TREE),
        (StandardScaler(), 1.7e9 + np.arange(300) / 10, TREE),
        (PCA(1), 1.1 + 0.3 * np.arange(11), TREE),
        (MinMaxScaler(), np.arange(58, 98, dtype=np.float32), TREE),
        (
            MinMaxScaler(),
            np.arange(3.0, 50),
            HistGradientBoostingClassifier(min_samples_leaf=2, max_iter=5),
        ),
    ],
    ids=["range", "scaler", "projection", "float32", "histograms"],
)
def test_evenly_spaced_values_fall_on_scikit_learns_side(step, column, learner):
    y = np.arange(column.size) // 2 % 2
    splits = [*KFold(11, shuffle=True, random_state=0).split(y)]
    model, options = make_pipeline(step, learner), {"cv": splits, "scoring": "brier"}
    fast, real = (
        fr.evaluate(model, column[:, None], y, engine=e, **options) for e in ("fast", "generic")
    )
    np.testing.assert_allclose(fast.scores(), real.scores(), 1e-8)
    assert "on a threshold" in fast.engines["Pipeline"].reason


def test_a_value_that_rounds_to_about_zero_moves_no_threshold():
    model = make_pipeline(MinMaxScaler((-1, 1)), RandomForestClassifier(10, random_state=3))
    options = {"cv": KFold(6, shuffle=True, random_state=3), "method": "predict_proba"}
    data = load_iris(return_X_y=True)
    ours = compat.cross_val_predict(model, *data, **options)
    np.testing.assert_allclose(ours, cross_val_predict(model, *data, **options), atol=1e-8)


def test_rows_on_thresholds_that_hardly_move_a_score_stay_fast():
    X, y = load_diabetes(return_X_y=True)
    model = make_pipeline(NUMBERS, HistGradientBoostingRegressor(max_iter=10))
    fast, real = (fr.evaluate(model, X, y, engine=e, random_state=0) for e in ("auto", "generic"))
    assert fast.engines["Pipeline"].kind == "equivalent"
    assert fast.engines["Pipeline"].n_fallbacks <= 1
    assert abs(fast.estimate() - real.estimate()) < 0.1 * (real.interval().high - real.estimate())
