import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection as sk
from sklearn.datasets import load_diabetes, load_iris
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Lasso, LogisticRegression, Ridge, RidgeCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, NuSVC
from sklearn.utils.estimator_checks import check_estimator

import fastresample as fr
from fastresample.errors import FitFailedWarning, UndefinedScoreWarning
from fastresample.procedures.tuning import _candidates

DIABETES, IRIS = load_diabetes(return_X_y=True), load_iris(return_X_y=True)
PENALTIES = {"alpha": np.logspace(-3, 2, 9)}
PIPED = {"ridge__alpha": PENALTIES["alpha"]}
MSE = "neg_mean_squared_error"
KERNELS = [{"gamma": [0.1, 10]}, {"kernel": ["linear"]}]


def regression(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    return X, X[:, 0] - X[:, 1] + rng.normal(size=n_rows)


def classes(n_rows=90, seed=0):
    X, y = regression(n_rows, 4, seed)
    return X, (y > 0).astype(int)


def scaled(model):
    return make_pipeline(StandardScaler(), model)


@pytest.mark.parametrize(
    ("model", "grid", "data", "scoring", "kind", "tolerance"),
    [
        (Ridge(), {**PENALTIES, "fit_intercept": [True, False]}, DIABETES, "r2", "exact", 1e-8),
        (scaled(Ridge()), PIPED, regression(30, 600), MSE, "exact", 1e-8),
        (scaled(Ridge()), PIPED, regression(240, 100), MSE, "exact", 1e-8),
        (Lasso(), {"alpha": [1, 0.01, 0.3]}, DIABETES, MSE, "equivalent", 1e-3),
        (
            LogisticRegression(),
            {"C": [0.01, 1, 0.1]},
            classes(),
            "neg_log_loss",
            "equivalent",
            1e-3,
        ),
        (KNeighborsClassifier(), {"n_neighbors": [1, 9, 5, 15]}, classes(), "accuracy", "exact", 0),
        (NuSVC(), KERNELS, IRIS, "f1_macro", "generic", 1e-12),
        (SVC(), KERNELS, IRIS, "f1_macro", "equivalent", 1e-12),
    ],
)
def test_it_picks_what_scikit_learn_picks(model, grid, data, scoring, kind, tolerance):
    cv = sk.KFold(3, shuffle=True, random_state=0)
    ours = fr.GridSearch(model, grid, cv=cv, scoring=scoring).fit(*data)
    theirs = sk.GridSearchCV(model, grid, cv=cv, scoring=scoring).fit(*data)
    assert (ours.candidates_.engine.kind, ours.candidates_.engine.n_fallbacks) == (kind, 0)
    assert (ours.best_index_, ours.best_params_) == (theirs.best_index_, theirs.best_params_)
    np.testing.assert_allclose(
        ours.candidates_.mean, theirs.cv_results_["mean_test_score"], tolerance
    )
    assert ours.best_score_ == ours.candidates_.mean[ours.best_index_]
    np.testing.assert_allclose(ours.predict(data[0]), theirs.predict(data[0]))


def plain_leave_one_out(X, Y, weights, alpha):
    errors = []
    for row in range(len(X)):
        kept = np.where(np.arange(len(X)) == row, 0, weights)
        x_mean, y_mean = kept @ X / kept.sum(), kept @ Y / kept.sum()
        roots = np.sqrt(kept)[:, None]
        left = np.vstack([roots * (X - x_mean), np.sqrt(alpha) * np.eye(X.shape[1])])
        right = np.vstack([roots * (Y - y_mean), np.zeros((X.shape[1], Y.shape[1]))])
        norms = np.linalg.norm(left, axis=0)
        slopes = np.linalg.lstsq(left / norms, right)[0] / norms[:, None]
        errors.append(np.mean((Y[row] - y_mean - (X[row] - x_mean) @ slopes) ** 2))
    return np.average(errors, weights=weights)


@given(st.integers(0, 999), st.sampled_from([2, 5, 16]), st.sampled_from([1, 30, 1e5]))
def test_one_decomposition_serves_all_penalties(seed, n_columns, unit):
    rng = np.random.default_rng(seed)
    X, Y = rng.normal(size=(12, n_columns)), rng.normal(size=(12, 2))
    X[:, 0] *= unit if n_columns < 12 else min(unit, 30)
    weights = rng.uniform(0.5, 2, 12)
    search = fr.GridSearch(Ridge(), PENALTIES, cv=fr.LeaveOneOut(), scoring="mse", engine="fast")
    table = search.fit(X, Y, weights).candidates_
    expected = [plain_leave_one_out(X, Y, weights, alpha) for alpha in PENALTIES["alpha"][::4]]
    np.testing.assert_allclose(table.mean[::4], expected, 1e-8)
    assert table.engine.n_fallbacks == 0


def test_leave_one_out_over_many_passes_equals_ridge_cv():
    X, y = regression(5000, 6)
    search = fr.GridSearch(Ridge(), PENALTIES, cv=fr.LeaveOneOut(), scoring="mse").fit(X, y)
    theirs = RidgeCV(PENALTIES["alpha"], store_cv_results=True).fit(X, y)
    np.testing.assert_allclose(search.candidates_.mean, theirs.cv_results_.mean(axis=0), 1e-10)


@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
def test_an_outlier_is_refitted_for_every_penalty():
    X, y = regression(20, 3)
    X[0, 0] = 1e9
    search = fr.GridSearch(Ridge(), PENALTIES, cv=fr.LeaveOneOut(), scoring="mse", engine="fast")
    table = search.fit(X, y).candidates_
    assert table.engine.n_fallbacks >= 9
    assert table.mean[0] == pytest.approx(plain_leave_one_out(X, y[:, None], np.ones(20), 1e-3))


def test_a_candidate_that_does_not_converge_keeps_its_own_score():
    model, grid = LogisticRegression(max_iter=3, fit_intercept=False), {"C": [1e-5, 1e3, 2e-5]}
    found = []
    for engine in ("auto", "generic"):
        search = fr.GridSearch(model, grid, scoring="log_loss", engine=engine, random_state=0)
        with pytest.warns(Warning, match="converge"):
            found.append(search.fit(*classes()).candidates_)
    assert found[0].engine.kind == "equivalent"
    np.testing.assert_allclose(found[0].scores, found[1].scores, rtol=1e-10)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("n_repeats", [1, 20])
def test_one_se_takes_the_strongest_penalty_within_reach(order, n_repeats):
    alphas = np.logspace(-3, 1, 17)[::order]
    cv = fr.KFold(5, n_repeats=n_repeats)
    search = fr.GridSearch(Ridge(), {"alpha": alphas}, cv=cv, rule="one_se", random_state=0)
    scores = search.fit(*DIABETES).candidates_.scores
    means = scores.mean(axis=1)
    reach = means.min() + scores[means.argmin()].std(ddof=1) / np.sqrt(5)
    assert search.best_params_["alpha"] == alphas[means <= reach].max() > alphas[means.argmin()]


def test_one_se_of_a_pooled_score_comes_from_its_rows():
    alphas = np.logspace(-3, 1, 9)
    search = fr.GridSearch(Ridge(), {"alpha": alphas}, cv=fr.LeaveOneOut(), scoring="mse")
    search.set_params(rule="one_se", random_state=0).fit(*DIABETES)
    losses = RidgeCV(alphas, store_cv_results=True).fit(*DIABETES).cv_results_
    means = losses.mean(axis=0)
    reach = means.min() + losses[:, means.argmin()].std() / np.sqrt(len(losses))
    assert search.best_params_["alpha"] == alphas[means <= reach].max()


def test_one_se_takes_unknown_parameters_as_listed():
    for strategies in (["mean", "median"], ["median", "mean"]):
        search = fr.GridSearch(DummyRegressor(), {"strategy": strategies}, rule="one_se")
        search.set_params(random_state=0).fit(*regression(100, 2))
        assert search.best_params_ == {"strategy": strategies[0]}


@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy"])
def test_the_corrected_score_is_chance_on_noise(scoring):
    best, corrected = [], []
    for seed in range(12):
        X, y = np.random.default_rng(seed).normal(size=(60, 5)), np.arange(60) % 2
        search = fr.GridSearch(KNeighborsClassifier(), {"n_neighbors": range(1, 30, 4)})
        search.set_params(scoring=scoring, random_state=seed).fit(X, y)
        best.append(search.best_score_)
        corrected.append(search.corrected_score_)
    # One estimate has a standard deviation near 0.06, so the mean of 12 has 0.017.
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.05)
    assert np.mean(best) > np.mean(corrected) + 0.03


def test_the_corrected_score_follows_its_definition():
    X, y = regression(40, 30)
    alphas, groups = [0.1, 10, 30, 100], np.arange(40) // 2
    cv, weights = fr.KFold(4, n_repeats=2, random_state=0), np.linspace(0, 2, 40)
    losses = np.zeros((40, 4))
    for train, test in cv.split(X, y, groups):
        for column, alpha in enumerate(alphas):
            model = Ridge(alpha).fit(X[train], y[train], weights[train])
            losses[test, column] += (model.predict(X[test]) - y[test]) ** 2 / 2
    draws = np.random.default_rng(0).multinomial(20, np.full(20, 0.05), 5000)[:, groups]
    winners = ((draws * weights) @ losses).argmin(axis=1)
    expected = np.average(losses.T[winners], axis=1, weights=(draws == 0) * weights)
    by_sets = fr.metrics.make_metric(
        lambda y, p, sample_weight: np.average((y - p) ** 2, weights=sample_weight)
    )
    found = [
        fr.GridSearch(Ridge(), {"alpha": alphas}, cv=cv, scoring=scoring, random_state=0)
        .fit(X, y, weights, groups=groups)
        .corrected_score_
        for scoring in ("mse", by_sets)
    ]
    assert found[0] == pytest.approx(found[1])
    assert found[0] == pytest.approx(expected.mean(), abs=4 * expected.std() / np.sqrt(500))


def test_the_corrected_score_says_when_it_is_out_of_reach(monkeypatch):
    search = fr.GridSearch(Ridge(), {"alpha": [1, 2]})
    with pytest.raises(NotFittedError):
        _ = search.corrected_score_
    monkeypatch.setattr(_candidates, "MOST_KEPT_BYTES", 100)
    with pytest.raises(ValueError, match="needs the held-out predictions"):
        _ = search.fit(*DIABETES).corrected_score_


def test_the_table_and_the_frames():
    X, y = pd.DataFrame(DIABETES[0], columns=list("abcdefghij")), DIABETES[1]
    grid = [{"ridge__alpha": range(1, 40)}, {"standardscaler": ["passthrough", StandardScaler()]}]
    search = pickle.loads(pickle.dumps(fr.GridSearch(scaled(Ridge()), grid).fit(X, y)))
    text = repr(search.candidates_)
    assert max(map(len, text.splitlines())) <= 80
    assert "The best of 41 candidates" in text
    assert list(search.feature_names_in_) == list(X)
    for backend in ("pandas", "polars"):
        frame = search.candidates_.summary(backend)
        assert frame["rank"][search.best_index_] == frame["chosen"].sum() == 1
        assert frame["param_standardscaler"][40] == "StandardScaler()"


def test_workers_change_nothing():
    search = fr.GridSearch(SVC(), {"C": [0.1, 1]}, random_state=0)
    alone = search.fit(*IRIS).candidates_.scores, search.corrected_score_
    with joblib.parallel_config("threading"):
        search.set_params(n_jobs=2).fit(*IRIS)
    np.testing.assert_equal((search.candidates_.scores, search.corrected_score_), alone)


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({}, {}, "param_grid is empty"),
        ([], {}, "param_grid is empty"),
        ({"ridge__alpha": []}, {}, "no values for 'ridge__alpha'"),
        ({"ridge__alpha": 1.0}, {}, "give a list of values"),
        ("alpha", {}, "is not a grid"),
        ({"alpha": [1]}, {}, "'alpha', which is no parameter of Pipeline; use 'ridge__alpha'"),
        ({"ridge__alpha": range(10**9), "ridge__tol": range(10**12)}, {}, "limit of 10,000"),
        ({"ridge__alpha": [-1, -2]}, {}, "Every fit of every candidate failed"),
        ({"ridge__alpha": [1, -2]}, {"on_error": "raise"}, "'alpha' parameter"),
        ({"ridge__alpha": [1]}, {"rule": "worst"}, "rule='worst'"),
        ({"ridge__alpha": [1]}, {"scoring": ["mse", "r2"]}, "needs one to choose by"),
        ({"ridge__alpha": [1]}, {"scoring": "r2", "cv": fr.Holdout(1)}, "undefined on every split"),
    ],
)
def test_bad_input(grid, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fr.GridSearch(scaled(Ridge()), grid, **options).fit(*regression(20, 2))


def test_a_failing_candidate_is_named_and_cannot_win():
    search = fr.GridSearch(KNeighborsClassifier(), {"n_neighbors": [500, 3]})
    with pytest.warns(FitFailedWarning, match="n_neighbors=500, failed on 5 of 5 splits"):
        search.fit(*classes())
    assert search.best_params_ == {"n_neighbors": 3}
    assert "failed" in repr(search.candidates_)
    assert 0.5 < search.corrected_score_ < 1


def test_undefined_scores_are_left_out():
    X, y = classes(20)
    search = fr.GridSearch(LogisticRegression(), {"C": [1, 2]}, cv=fr.KFold(10), scoring="roc_auc")
    with pytest.warns(UndefinedScoreWarning):
        search.set_params(random_state=0).fit(X, y)
    assert search.best_score_ == np.nanmean(search.candidates_.scores[search.best_index_])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "search",
    [
        fr.GridSearch(Ridge(), {"alpha": [0.1, 1]}, cv=2),
        fr.GridSearch(GaussianNB(), {"var_smoothing": [1e-9, 1e-8]}, cv=2),
    ],
)
def test_scikit_learns_estimator_checks(search):
    results = check_estimator(search, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("last", [SVC(), GaussianNB(), "passthrough"])
def test_candidates_may_rank_rows_in_different_ways(last):
    (X, y), inner = classes(60), sk.KFold(3)
    model, rivals = Pipeline([("last", last)]), [SVC(gamma=0.5), GaussianNB()]
    ours = fr.GridSearch(model, {"last": rivals}, cv=inner, scoring="roc_auc")
    theirs = sk.GridSearchCV(Pipeline([("last", SVC())]), ours.param_grid, cv=inner)
    theirs.set_params(scoring="roc_auc")
    expected = theirs.fit(X, y).cv_results_["mean_test_score"]
    np.testing.assert_allclose(ours.fit(X, y).candidates_.mean, expected)
    assert ours.corrected_score_ > 0.6
    curve = fr.validation_curve(
        model, X, y, param_name="last", param_range=rivals, cv=inner, scoring="roc_auc"
    )
    np.testing.assert_allclose(curve.estimate(), expected)

    outer = sk.KFold(5)
    nested = fr.evaluate(ours, X, y, cv=outer, scoring="roc_auc", keep="predictions")
    assert len({choice["last"] for choice in nested.choices()}) == 2
    expected = sk.cross_val_score(theirs, X, y, cv=outer, scoring="roc_auc")
    np.testing.assert_allclose(nested.scores(), expected)


def test_an_unfitted_search_has_the_methods_of_all_its_candidates():
    grid = {"last": [LogisticRegression(), GaussianNB()]}
    search = fr.GridSearch(Pipeline([("last", SVC())]), grid)
    assert hasattr(search, "predict_proba")
    assert not hasattr(search, "decision_function")


def test_displaying_a_search_does_not_read_its_corrected_score():
    search = fr.GridSearch(Ridge(), {"alpha": [1, 2]}, scoring=lambda m, X, y: m.score(X, y))
    assert "best_params_" in dir(search.fit(*regression(20, 2)))
    assert "Ridge" in search._repr_html_()


@pytest.mark.parametrize("scoring", ["sse", "max_error", "neg_max_error"])
def test_a_score_that_grows_with_the_test_set_is_not_corrected(scoring):
    search = fr.GridSearch(Ridge(), PENALTIES, scoring=scoring).fit(*regression(20, 2))
    with pytest.raises(ValueError, match="has no corrected score"):
        _ = search.corrected_score_


def test_a_splitter_that_would_part_copies_is_explained():
    search = fr.GridSearch(Ridge(), PENALTIES, cv=sk.KFold(2))
    with pytest.raises(ValueError, match="copies of a row in a bootstrap sample"):
        fr.evaluate(search, *regression(20, 2), cv=fr.Bootstrap(2), random_state=0)
