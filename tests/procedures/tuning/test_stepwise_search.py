import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, NuSVC
from sklearn.utils.estimator_checks import check_estimator

import fastresample as fr
from fastresample.errors import FitFailedWarning

DIRECTIONS = pytest.mark.parametrize("direction", ["forward", "backward"])


def data(n_rows=60, n_columns=5, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))
    return X, X[:, 1] - 0.7 * X[:, 3] + rng.normal(size=n_rows)


@DIRECTIONS
@pytest.mark.parametrize(
    ("model", "scoring", "kind"),
    [
        (LinearRegression(), "r2", "exact"),
        (make_pipeline(StandardScaler(), Ridge(30)), "neg_mean_absolute_error", "exact"),
        (KNeighborsClassifier(), "accuracy", "exact"),
        (SVC(), "roc_auc", "equivalent"),
        (NuSVC(), "roc_auc", "generic"),
    ],
)
def test_it_picks_what_scikit_learn_picks(model, scoring, kind, direction):
    X, y = data(n_columns=4)
    y = y > 0 if scoring in ("accuracy", "roc_auc") else y
    options = {"direction": direction, "cv": KFold(3), "scoring": scoring}
    ours = fr.StepwiseSearch(model, n_features_to_select=2, **options).fit(X, y)
    theirs = SequentialFeatureSelector(model, n_features_to_select=2, **options).fit(X, y)
    assert (ours.steps_.engine.kind, ours.steps_.engine.n_fallbacks) == (kind, 0)
    np.testing.assert_array_equal(ours.transform(X), theirs.transform(X))
    np.testing.assert_array_equal(
        ours.predict(X), ours.best_estimator_.predict(X[:, ours.support_])
    )


def plain_path(score, n_columns, direction, size=None):
    """Greedy descent of `score`, a function of a list of columns."""
    columns = set() if direction == "forward" else set(range(n_columns))
    scores = [score(sorted(columns))] if columns else []
    while len(columns) != (size or (n_columns if direction == "forward" else 1)):
        movable = sorted(set(range(n_columns)) - columns if direction == "forward" else columns)
        best, column = min((score(sorted(columns ^ {column})), column) for column in movable)
        if size is None and scores and best >= scores[-1]:
            break
        columns ^= {column}
        scores.append(best)
    return sorted(columns), scores


@DIRECTIONS
@given(
    seed=st.integers(0, 999),
    alpha=st.sampled_from([0, 3]),
    intercept=st.booleans(),
    cv=st.sampled_from([fr.KFold(3, random_state=0), fr.Bootstrap(2, random_state=0)]),
)
def test_blocks_of_cross_products_equal_refits(direction, seed, alpha, intercept, cv):
    X, y = data(30, 5, seed)
    weights, splits = np.random.default_rng(seed).uniform(0.2, 2, 30), list(cv.split(X))

    def error(columns):
        table = np.column_stack([X[:, columns], np.ones((30, int(intercept)))])
        penalty = np.diag([alpha] * len(columns) + [0] * intercept)
        errors = []
        for train, test in splits:
            weighted = table[train].T * weights[train]
            slopes = np.linalg.solve(weighted @ table[train] + penalty, weighted @ y[train])
            errors.append(np.average((table[test] @ slopes - y[test]) ** 2, weights=weights[test]))
        return np.mean(errors)

    model = Ridge(alpha, fit_intercept=intercept)
    search = fr.StepwiseSearch(model, direction=direction, cv=cv, scoring="mse", engine="fast")
    columns, scores = plain_path(error, 5, direction)
    assert search.fit(X, y, weights).best_params_ == {"features": columns}
    np.testing.assert_allclose(search.steps_.scores, scores, 1e-8)


@DIRECTIONS
@pytest.mark.parametrize("trouble", ["constant", "duplicate", "outlier"])
def test_awkward_columns_give_the_scores_of_refits(direction, trouble):
    X, y = data(24, 4)
    X[:, 0] = {"constant": 2, "duplicate": X[:, 1], "outlier": np.r_[1e9, X[1:, 0]]}[trouble]
    options = {"direction": direction, "cv": KFold(2), "scoring": "median_ae"}
    options["n_features_to_select"] = 4 if direction == "forward" else 2
    fast, real = (
        fr.StepwiseSearch(LinearRegression(), engine=engine, **options).fit(X, y).steps_.scores
        for engine in ("fast", "generic")
    )
    np.testing.assert_allclose(fast, real, 1e-8)


@DIRECTIONS
@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_information_criteria_of_least_squares(direction, criterion):
    X, y = load_diabetes(return_X_y=True)
    n = len(y)

    def information(columns):
        squares = np.linalg.lstsq(np.column_stack([X[:, columns], np.ones(n)]), y)[1][0]
        return n * np.log(squares / n) + (len(columns) + 1) * (np.log(n), 2)[criterion == "aic"]

    search = fr.StepwiseSearch(LinearRegression(), direction=direction, criterion=criterion)
    columns, scores = plain_path(information, 10, direction)
    assert search.fit(X, y).best_params_ == {"features": columns}
    np.testing.assert_allclose(search.steps_.scores, scores, 1e-10)


@pytest.mark.parametrize("cuts", [[0], [-0.5, 0.5]])
def test_bic_of_logistic_regression(cuts):
    X, y = data(150, 4)
    y, model = np.searchsorted(cuts, y), LogisticRegression(C=np.inf, tol=1e-8)

    def bic(columns):
        fitted = model.fit(X[:, columns], y).predict_proba(X[:, columns])
        return 2 * log_loss(y, fitted, normalize=False) + np.log(150) * len(cuts) * (
            len(columns) + 1
        )

    search = fr.StepwiseSearch(model, criterion="bic").fit(X, y)
    columns, scores = plain_path(bic, 4, "forward")
    assert search.best_params_["features"] == columns == [1, 3]
    np.testing.assert_allclose(search.steps_.scores, scores, 1e-6)


def test_rounding_adds_no_column_to_a_perfect_fit():
    X, _ = data()
    search = fr.StepwiseSearch(LinearRegression(), criterion="aic").fit(X, X[:, 1] + X[:, 2])
    assert search.best_params_ == {"features": [1, 2]}


def test_frames_sparse_matrices_pooling_and_workers():
    X, y = data()
    search = fr.StepwiseSearch(LinearRegression(), pooled=True, random_state=0)
    search.fit(pd.DataFrame(X, columns=list("abcde")), y)
    assert search.steps_.features[:2] == ["b", "d"] == list(search.steps_.summary()["feature"][:2])
    assert {"b", "d"} <= set(search.get_feature_names_out())
    assert "add   d" in repr(search.steps_)
    scores = search.steps_.scores
    with joblib.parallel_config("threading"):
        search.set_params(n_jobs=2).fit(scipy.sparse.csr_array(X), y)
    np.testing.assert_allclose(search.steps_.scores, scores, 1e-6)


def test_a_column_that_fails_is_passed_over():
    X, y = data()
    X[0, 1] = np.nan
    with pytest.warns(FitFailedWarning, match="contains NaN"):
        search = fr.StepwiseSearch(make_pipeline(Ridge()), n_features_to_select=1, cv=2).fit(X, y)
    assert not search.support_[1]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (Ridge(), {"direction": "both"}, "direction='both'"),
        (Ridge(), {"criterion": "bic"}, "needs LinearRegression or LogisticRegression"),
        (Ridge(), {"n_features_to_select": 0}, "n_features_to_select=0"),
        (Ridge(), {"n_features_to_select": 11}, "exceeds the 10"),
        (Ridge(-1), {"cv": 2}, "No set of 1 columns could be scored"),
        (LinearRegression(), {"criterion": "aic", "direction": "backward"}, "at most 8 columns"),
    ],
)
def test_bad_input(model, options, message):
    with pytest.raises(ValueError, match=message):
        fr.StepwiseSearch(model, **options).fit(*data(10, 10))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("model", "size"), [(Ridge(0.01), 1), (GaussianNB(), None)])
def test_scikit_learns_estimator_checks(model, size):
    results = check_estimator(
        fr.StepwiseSearch(model, cv=2, n_features_to_select=size), on_fail=None
    )
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
