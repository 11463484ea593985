from itertools import pairwise
from typing import ClassVar

import numpy as np
import pytest
from sklearn import model_selection as sk
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_diabetes, load_iris
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, NuSVC

import fastresample as fr
from fastresample.errors import FitFailedWarning

DIABETES, IRIS = load_diabetes(return_X_y=True), load_iris(return_X_y=True)


@pytest.mark.parametrize(
    ("model", "name", "data", "kind"),
    [
        (Ridge(), "alpha", DIABETES, "exact"),
        (SVC(), "gamma", IRIS, "equivalent"),
        (NuSVC(), "gamma", IRIS, "generic"),
    ],
)
def test_validation_curve_equals_scikit_learns(model, name, data, kind):
    options = {"param_name": name, "param_range": [10, 0.01, 1]}
    options |= {"cv": sk.KFold(3, shuffle=True, random_state=0), "scoring": "r2"}
    curve = fr.validation_curve(model, *data, **options)
    train, test = sk.validation_curve(model, *data, **options)
    assert (curve.engine.kind, curve.name, curve.values) == (kind, name, [10, 0.01, 1])
    np.testing.assert_allclose(curve.scores(on="train"), train, 1e-8)
    np.testing.assert_allclose(curve.scores(), test, 1e-8)
    np.testing.assert_allclose(curve.std(), test.std(axis=1, ddof=1), 1e-6)


def test_several_metrics_in_the_table_and_the_frames():
    curve = fr.validation_curve(
        Ridge(), *DIABETES, param_name="alpha", param_range=[1, 2.5], scoring=["mse", "r2"]
    )
    assert repr(curve).splitlines()[2].split()[:4] == ["metric", "alpha", "train", "test"]
    for backend in ("pandas", "polars"):
        frame = curve.summary(backend)
        assert list(frame["value"]) == [1, 2.5, 1, 2.5]
        assert list(frame["train"][2:]) == list(curve.estimate("r2", on="train"))


def test_learning_curve_of_least_squares_follows_theory():
    # With p normal columns, an intercept and unit noise, the expected train error is
    # 1 - (p + 1) / n, and the expected test error (1 + 1/n) (n - 2) / (n - p - 2).
    rng, n = np.random.default_rng(0), np.array([20, 60])
    X, noise = rng.normal(size=(4000, 5)), rng.normal(size=4000)
    curve = fr.learning_curve(
        LinearRegression(), X, X[:, 0] + noise / noise.std(),
        train_sizes=n, cv=fr.Holdout(n_repeats=200), scoring="mse", random_state=0,
    )  # fmt: skip
    assert (curve.values, curve.engine.kind) == ([20, 60], "exact")
    np.testing.assert_allclose(curve.estimate(on="train"), 1 - 6 / n, 0.07)
    np.testing.assert_allclose(curve.estimate(), (1 + 1 / n) * (n - 2) / (n - 7), 0.07)


def test_the_full_size_is_evaluate_itself():
    splits = list(sk.KFold(4).split(DIABETES[0]))
    curve = fr.learning_curve(Ridge(), *DIABETES, train_sizes=[1, 0.5, 1.0], cv=iter(splits))
    result = fr.evaluate(Ridge(), *DIABETES, cv=splits, train_scores=True)
    assert curve.values == [1, 166, 331.5]
    for on in ("train", "test"):
        np.testing.assert_allclose(curve.scores(on=on)[-1], result.scores(on=on), 1e-8)


class Recorder(ClassifierMixin, BaseEstimator):
    sets: ClassVar[list] = []

    def fit(self, X, y):
        self.sets.append(X[:, 0])
        return self

    def predict(self, X):
        return np.zeros(len(X), int)


def training_sets(**options):
    rows = np.arange(60)
    Recorder.sets.clear()
    fr.learning_curve(Recorder(), rows[:, None], rows // 48, train_sizes=[5, 10, 20], **options)
    return Recorder.sets


def test_training_sets_are_nested_and_stratified():
    sets = training_sets(cv=fr.Holdout(0.25, stratify=True))
    assert [(rows.size, (rows >= 48).sum()) for rows in sets] == [(5, 1), (10, 2), (20, 4)]
    assert all(set(small) < set(large) for small, large in pairwise(sets))


def test_training_sets_grow_by_group_or_back_in_time():
    sets = training_sets(cv=fr.Holdout(), groups=np.arange(60) % 12)
    assert [np.unique(rows % 12).size for rows in sets] == [1, 2, 4]
    assert training_sets(cv=fr.RollingOrigin(2, test_size=10))[0].tolist() == [35, 36, 37, 38, 39]


def test_a_size_that_fails_leaves_a_gap():
    with pytest.warns(FitFailedWarning, match="train_size=3, failed on 10 of 10"):
        curve = fr.learning_curve(KNeighborsClassifier(), *IRIS, train_sizes=[3, 30])
    assert np.isnan(curve.estimate()).tolist() == [True, False]
    assert "failed" in repr(curve)


@pytest.mark.parametrize(
    ("sizes", "message"),
    [([], "is empty"), ([0], "not valid"), ([1.5], "not valid"), (5, "not valid"), ([440], "only")],
)
def test_bad_sizes(sizes, message):
    with pytest.raises(ValueError, match=message):
        fr.learning_curve(Ridge(), *DIABETES, train_sizes=sizes)


def test_bad_parameters():
    with pytest.raises(ValueError, match="'C', which is no parameter of Ridge"):
        fr.validation_curve(Ridge(), *DIABETES, param_name="C", param_range=[1])
    with pytest.raises(ValueError, match="Every fit of every candidate failed"):
        fr.validation_curve(Ridge(), *DIABETES, param_name="alpha", param_range=[-1])
