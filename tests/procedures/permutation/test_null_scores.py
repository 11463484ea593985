"""Each null score is what the real estimator scores on that permutation."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection as sk
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import (
    LassoCV,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeClassifierCV,
    RidgeCV,
)
from sklearn.metrics import r2_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

import fastresample as fr
from fastresample.procedures.permutation._side_by_side import SideBySide
from tests.procedures.permutation.plain_loop import SEED, all_scores, looped, orders

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 5))
Y = X[:, 0] + RNG.normal(size=60)
LABELS = np.where(Y > 0.3, "ill", "well")
GROUPS = RNG.permutation(np.repeat(np.arange(15), [2, 4, 6] * 5))
FRAME = pd.DataFrame(X[:, :2], RNG.permutation(60) // 2, ["a", "b"]).assign(
    b=np.where(X[:, 2] > 1, np.nan, X[:, 1]), site=RNG.choice(["x", "y", "z"], 60)
)
COLUMNS = make_column_transformer(
    (make_pipeline(SimpleImputer(), StandardScaler()), ["a", "b"]), (OneHotEncoder(), ["site"])
)
FOLDS = fr.KFold(3, random_state=1)
STRATIFIED = fr.KFold(3, stratify=True, random_state=1)


def run(model, X=X, y=Y, count=4, **options):
    return fr.permutation_test(model, X, y, n_permutations=count, random_state=SEED, **options)


@pytest.fixture
def shared_fits(monkeypatch):
    calls, real = [], SideBySide.score
    monkeypatch.setattr(SideBySide, "score", lambda *own: calls.append(1) or real(*own))
    return calls


REGRESSIONS = {
    "ridge": (Ridge(3), X, Y, True),
    "two targets": (LinearRegression(), X, np.c_[Y, Y**2], True),
    "integers": (Ridge(fit_intercept=False), X, (4 * Y).astype(int), True),
    "wide": (Ridge(), RNG.normal(size=(60, 70)), Y, True),
    "neighbours": (make_pipeline(StandardScaler(), KNeighborsRegressor()), X, Y, True),
    "components": (make_pipeline(StandardScaler(), PCA(2), Ridge()), X, Y, True),
    "frame": (make_pipeline(COLUMNS, Ridge()), FRAME, pd.Series(Y, FRAME.index), True),
    "selection": (make_pipeline(SelectKBest(f_regression, k=2), Ridge()), X, Y, False),
    "target": (TransformedTargetRegressor(Ridge(), transformer=StandardScaler()), X, Y, False),
    "search": (sk.GridSearchCV(Ridge(), {"alpha": [1, 300]}, cv=2), X, Y, False),
}


@pytest.mark.parametrize("case", REGRESSIONS)
def test_regression_equals_a_plain_loop(case, shared_fits):
    model, features, y, shares = REGRESSIONS[case]
    result = run(model, features, y, cv=FOLDS, scoring="r2")
    assert_allclose(all_scores(result), looped(model, features, y, 4, FOLDS, "r2"), 0, 1e-8)
    assert [engine.kind for engine in result.engines.values()] == ["exact"]
    assert bool(shared_fits) == shares


@pytest.mark.parametrize(
    "model", [PLSRegression(1), RidgeCV([1, 30, 1000]), LassoCV(alphas=5, cv=2)], ids=str
)
def test_models_whose_targets_interact_are_fitted_on_each_alone(model, shared_fits):
    result = run(model, cv=FOLDS, scoring="r2", engine="fast")
    assert_allclose(all_scores(result), looped(model, X, Y, 4, FOLDS, "r2"), 0, 1e-8)
    assert not shared_fits


def test_a_shared_fit_that_is_handed_back_serves_all_its_permutations(shared_fits):
    model, tied = KNeighborsRegressor(3), X.round()
    result = run(model, tied, cv=FOLDS, scoring="r2", engine="fast")
    assert_allclose(all_scores(result), looped(model, tied, Y, 4, FOLDS, "r2"), 0, 1e-8)
    assert (len(shared_fits), result.engines["KNeighborsRegressor"].n_fallbacks) == (1, 3 * 5)


CLASSIFICATIONS = {
    "discriminant": (LDA(), STRATIFIED, "exact"),
    "fixed folds": (GaussianNB(), FOLDS, "exact"),
    "neighbours": (KNeighborsClassifier(), STRATIFIED, "exact"),
    "selection": (make_pipeline(SelectKBest(k=2), LDA()), sk.StratifiedKFold(3), "exact"),
    "forest": (RandomForestClassifier(3, random_state=0), STRATIFIED, "exact"),
    "search last": (
        make_pipeline(
            SelectKBest(k=2), sk.GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 7]}, cv=2)
        ),
        STRATIFIED,
        "exact",
    ),
    "support vectors": (SVC(), STRATIFIED, "equivalent"),
    "no path": (
        RidgeClassifierCV(),
        sk.StratifiedShuffleSplit(2, test_size=0.3, random_state=0),
        "generic",
    ),
}


@pytest.mark.parametrize("case", CLASSIFICATIONS)
def test_classification_equals_a_plain_loop_that_stratifies_anew(case):
    model, cv, kind = CLASSIFICATIONS[case]
    result = run(model, y=LABELS, cv=cv, scoring="roc_auc")
    assert_allclose(all_scores(result), looped(model, X, LABELS, 4, cv, "roc_auc"), 0, 1e-8)
    assert [engine.kind for engine in result.engines.values()] == [kind]


@pytest.mark.parametrize("y", [LABELS, GROUPS % 2], ids=["within groups", "whole groups"])
@pytest.mark.parametrize("cv", [STRATIFIED, sk.GroupKFold(3), sk.LeaveOneGroupOut()], ids=str)
def test_groups_equal_a_plain_loop(y, cv):
    result = run(GaussianNB(), y=y, count=2, cv=cv, groups=GROUPS, pooled=False)
    expected = looped(GaussianNB(), X, y, 2, cv, "accuracy", GROUPS)
    assert_allclose(all_scores(result), expected, 0, 1e-12)


@pytest.mark.parametrize(
    "options",
    [
        {"cv": fr.KFold(4, n_repeats=3), "pooled": True, "sample_weight": np.arange(60) % 4},
        {"cv": fr.LeaveOneOut()},
        {"cv": fr.LeaveOneOut(), "pooled": False, "scoring": ["rmse", "mae"]},
        {"cv": fr.Bootstrap(5), "score_weight": 1 + np.arange(60) % 2},
        {"cv": fr.RollingOrigin(3)},
        {"cv": fr.Holdout(stratify=True)},
        {"cv": sk.PredefinedSplit(np.arange(60) % 3), "pooled": True},
        {"cv": sk.ShuffleSplit(3)},
        {"cv": 3, "scoring": ["explained_variance", "gaussian_deviance"]},
    ],
    ids=lambda options: " ".join([str(options["cv"])[:14], *options]),
)
def test_a_null_score_is_the_estimate_of_evaluate(options):
    models, options = {"a": Ridge(), "b": Ridge(50)}, {"scoring": ["rmse", "r2"], **options}
    result = run(models, count=66, **options)
    for at, order in [(0, np.arange(60)), *zip((1, 66), orders(Y, 66)[[0, 65]], strict=True)]:
        plain = fr.evaluate(models, X, Y[order], random_state=SEED, inference="quick", **options)
        for row in result.summary("pandas").itertuples():
            found = all_scores(result, row.metric, model=row.model)[at]
            assert found == pytest.approx(plain.estimate(row.metric, model=row.model), rel=1e-9)


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("cv", [fr.KFold(4, n_repeats=2), fr.KFold(4, stratify=True)], ids=str)
def test_small_blocks_change_nothing(monkeypatch, cv, pooled):
    whole = run(Ridge(), cv=cv, pooled=pooled)
    monkeypatch.setattr("fastresample.engine._resampling.BLOCK_BYTES", 1)
    monkeypatch.setattr("fastresample.procedures.permutation._null._MOST_KEPT_ROWS", 1)
    assert_allclose(run(Ridge(), cv=cv, pooled=pooled).null_scores(), whole.null_scores(), 1e-12)


def test_an_equivalent_path_stays_near_the_estimator():
    model = make_pipeline(COLUMNS, LogisticRegression())
    result = run(model, FRAME, LABELS, cv=STRATIFIED, scoring="neg_log_loss")
    assert result.engines["Pipeline"].kind == "equivalent"
    expected = looped(model, FRAME, LABELS, 4, STRATIFIED, "neg_log_loss")
    assert_allclose(all_scores(result), expected, 0, 1e-6)


def test_splits_may_be_a_list_or_a_generator():
    expected = run(Ridge(), cv=FOLDS).null_scores()
    for cv in (list(FOLDS.split(X)), FOLDS.split(X)):
        assert_allclose(run(Ridge(), cv=cv).null_scores(), expected, 1e-12)


def test_strata_that_were_made_from_y_move_with_it():
    given = fr.KFold(3, stratify=LABELS == "ill", random_state=1)
    expected = run(LDA(), y=LABELS, cv=STRATIFIED).null_scores()
    assert_array_equal(run(LDA(), y=LABELS, cv=given).null_scores(), expected)

    result = run(Ridge(), cv=given, scoring="r2")  # They are also two bins of Y.
    for order, score in zip(orders(Y, 4), result.null_scores(), strict=True):
        cv = fr.KFold(3, stratify=LABELS[order], random_state=1)
        assert score == pytest.approx(sk.cross_val_score(Ridge(), X, Y[order], cv=cv).mean())


def test_other_strata_stay_with_the_rows():
    cv = fr.KFold(3, stratify=FRAME["site"], random_state=1)
    expected = looped(Ridge(), X, Y, 4, cv, "r2")
    assert_allclose(all_scores(run(Ridge(), cv=cv, scoring="r2")), expected, 0, 1e-8)


def test_balancing_weights_move_with_the_classes():
    weights = compute_sample_weight("balanced", LABELS)
    by_keyword = run(GaussianNB(), y=LABELS, cv=FOLDS, sample_weight=weights)
    params = {"sample_weight": pd.Series(weights)}
    by_params = run(GaussianNB(), y=LABELS, cv=FOLDS, params=params, score_weight=weights)
    expected = []
    for y in LABELS[orders(LABELS, 4)]:
        own, scores = compute_sample_weight("balanced", y), []
        for train, test in FOLDS.split(X):
            fit = GaussianNB().fit(X[train], y[train], own[train])
            scores.append(fit.score(X[test], y[test], own[test]))
        expected.append(np.mean(scores))
    assert_allclose(by_keyword.null_scores(), expected)
    assert_allclose(by_params.null_scores(), expected)


class Aligning(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        joined = X.assign(y=y)
        self.line_ = np.polyfit(joined["a"], joined["y"], 1)
        return self

    def predict(self, X):
        return np.polyval(self.line_, X["a"])


def test_a_model_that_aligns_by_the_index_cannot_undo_the_shuffle():
    frame = pd.DataFrame({"a": X[:, 0], "y": Y}, RNG.permutation(60))
    result = run(Aligning(), frame[["a"]], frame["y"], cv=FOLDS, scoring="r2")
    assert_allclose(all_scores(result), looped(LinearRegression(), X[:, :1], Y, 4, FOLDS, "r2"))
    assert_array_equal(frame["y"], Y)


def test_data_as_users_hold_it():
    expected = run(LDA(), y=GROUPS % 2, groups=GROUPS, cv=3).null_scores()
    names, subjects = np.array(["a", "b"])[GROUPS % 2], [f"S{each:02}" for each in GROUPS]
    for data in (
        (pl.DataFrame(X), pl.Series(names), pl.Series(subjects)),
        (pd.DataFrame(X).astype("Float64"), pd.Series(names, dtype="category"), subjects),
    ):
        assert_array_equal(run(LDA(), *data[:2], groups=data[2], cv=3).null_scores(), expected)


def test_a_scorer_of_the_fitted_model_gets_the_shuffled_targets():
    result = run(Ridge(), cv=FOLDS, scoring=lambda model, X, y: r2_score(y, model.predict(X)))
    assert_allclose(all_scores(result), looped(Ridge(), X, Y, 4, FOLDS, "r2"))
