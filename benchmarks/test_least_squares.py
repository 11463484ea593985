import numpy as np
import pytest
import scipy.sparse
from cvmatrix import CVMatrix
from sklearn.datasets import load_diabetes, make_regression
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import RepeatedKFold, ShuffleSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastresample as fr


def ours(model, X, y, n_repeats, n_folds=10):
    cv = fr.KFold(n_folds, n_repeats=n_repeats)
    return lambda: fr.evaluate(model, X, y, cv=cv, scoring="mse", random_state=0), cv.get_n_splits()


def scikit_learn(model, X, y, n_repeats, n_folds=10):
    cv = RepeatedKFold(n_splits=n_folds, n_repeats=n_repeats, random_state=0)
    scoring = "neg_mean_squared_error"
    return lambda: cross_validate(model, X, y, cv=cv, scoring=scoring), cv.get_n_splits()


def cvmatrix_ridge(X, y, n_repeats):
    def run():
        rng, scores = np.random.default_rng(0), []
        matrices = CVMatrix(center_X=True, center_Y=True, scale_X=False, scale_Y=False)
        matrices.fit(X, y[:, None])
        penalty = np.eye(X.shape[1])
        for _ in range(n_repeats):
            for test in np.array_split(rng.permutation(len(y)), 10):
                (XTX, XTY), (x_mean, _, y_mean, _) = matrices.training_XTX_XTY(test)
                predicted = (X[test] - x_mean) @ np.linalg.solve(XTX + penalty, XTY) + y_mean
                scores.append(np.mean((predicted[:, 0] - y[test]) ** 2))
        return scores

    return run, 10 * n_repeats


def test_ridge_on_diabetes(race):
    X, y = load_diabetes(return_X_y=True)
    peers = {
        "`cross_validate`": (*scikit_learn(Ridge(), X, y, 10), 500),
        "cvmatrix": (*cvmatrix_ridge(X, y, 200), 20),
    }
    race("Ridge, diabetes, 1000 × 10-fold", ours(Ridge(), X, y, 1000), peers, rounds=7)


def test_ridge_on_tall_data(race):
    X, y = make_regression(20_000, 50, noise=10, random_state=0)
    peers = {
        "`cross_validate`": (*scikit_learn(Ridge(), X, y, 2), 10),
        "cvmatrix": (*cvmatrix_ridge(X, y, 20), 1.2),
    }
    race("Ridge, 20,000 × 50, 100 × 10-fold", ours(Ridge(), X, y, 100), peers)


def sparse_data():
    X = scipy.sparse.random(5000, 2000, density=0.01, format="csr", random_state=0)
    return X, X @ np.random.default_rng(0).normal(size=2000)


def dense_data(n_rows, n_columns):
    return lambda: make_regression(n_rows, n_columns, noise=10, random_state=0)


SINGLE_RUNS = {
    "Ridge, diabetes": (Ridge(), lambda: load_diabetes(return_X_y=True)),
    "Ridge, 200 × 20,000": (Ridge(), dense_data(200, 20_000)),
    "Scaler + ridge, 200 × 20,000": (
        make_pipeline(StandardScaler(), Ridge()),
        dense_data(200, 20_000),
    ),
    "Ridge, 3,000 × 600": (Ridge(), dense_data(3000, 600)),
    "Least squares, 20,000 × 50": (LinearRegression(), dense_data(20_000, 50)),
    "Ridge, sparse 5,000 × 2,000": (Ridge(), sparse_data),
}


@pytest.mark.parametrize("case", SINGLE_RUNS)
def test_single_five_fold_run(race, case):
    model, load = SINGLE_RUNS[case]
    X, y = load()
    peers = {"`cross_validate`": (*scikit_learn(model, X, y, 1, 5), 1)}
    race(f"{case}, one 5-fold run", ours(model, X, y, 1, 5), peers, rounds=5)


def test_single_holdout(race):
    X, y = load_diabetes(return_X_y=True)
    cv, scoring = ShuffleSplit(1, test_size=1 / 3), "neg_mean_squared_error"
    race(
        "Ridge, diabetes, one holdout",
        (lambda: fr.evaluate(Ridge(), X, y, cv=fr.Holdout(), scoring="mse"), 1),
        {"`cross_validate`": (lambda: cross_validate(Ridge(), X, y, cv=cv, scoring=scoring), 1, 1)},
        rounds=50,
    )
