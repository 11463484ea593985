import numpy as np
import pytest
from sklearn.datasets import (
    load_breast_cancer,
    load_diabetes,
    load_digits,
    make_classification,
    make_regression,
)
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastresample as fr

FOUR_METRICS = ["accuracy", "roc_auc", "neg_log_loss", "neg_brier_score"]
LOGISTIC = make_pipeline(StandardScaler(), LogisticRegression())
CLASSIFIERS = {
    "Scaler + logistic": (LOGISTIC, 100),
    "LDA": (LinearDiscriminantAnalysis(), 200),
    "GaussianNB": (GaussianNB(), 200),
}
FAMILIES = {
    **{name: model for name, (model, _) in CLASSIFIERS.items()},
    "Dummy": DummyClassifier(),
    "Lasso(0.1)": Lasso(0.1),
}


def sides(model, X, y, n_folds, n_repeats=1, peer_repeats=1, target=1):
    """Four metrics for two classes, log-loss for more, and MSE for a regressor."""
    is_lasso = isinstance(model, Lasso)
    scoring = FOUR_METRICS if np.unique(y).size == 2 else "neg_log_loss"
    scoring = "neg_mean_squared_error" if is_lasso else scoring
    ours = fr.KFold(n_folds, n_repeats=n_repeats, stratify=not is_lasso)
    folds = RepeatedKFold if is_lasso else RepeatedStratifiedKFold
    theirs = folds(n_splits=n_folds, n_repeats=peer_repeats, random_state=0)

    def evaluate():
        fr.evaluate(model, X, y, cv=ours, scoring=scoring, random_state=0)

    def peer():
        cross_validate(model, X, y, cv=theirs, scoring=scoring)

    peers = {"`cross_validate`": (peer, n_folds * peer_repeats, target)}
    return (evaluate, n_folds * n_repeats), peers


def simulated(name, n_rows, n_columns):
    if name.startswith("Lasso"):
        return make_regression(n_rows, n_columns, noise=10, random_state=0)
    return make_classification(n_rows, n_columns, n_informative=10, n_redundant=0, random_state=0)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifiers_on_breast_cancer(race, name):
    model, target = CLASSIFIERS[name]
    X, y = load_breast_cancer(return_X_y=True)
    case = f"{name}, breast cancer, 100 × 10-fold, four metrics"
    race(case, *sides(model, X, y, 10, 100, 3, target), rounds=5)


def test_lasso_on_diabetes(race):
    X, y = load_diabetes(return_X_y=True)
    case = "Lasso(0.1), diabetes, 1000 × 10-fold"
    race(case, *sides(Lasso(0.1), X, y, 10, 1000, 10, 150), rounds=5)


@pytest.mark.parametrize("name", FAMILIES)
def test_single_five_fold_run(race, name):
    load = load_diabetes if name.startswith("Lasso") else load_breast_cancer
    race(f"{name}, small data, one 5-fold run", *sides(FAMILIES[name], *load(return_X_y=True), 5))


@pytest.mark.parametrize("name", FAMILIES)
def test_many_rows(race, name):
    X, y = simulated(name, 100_000, 20)
    race(f"{name}, 100,000 × 20, one 5-fold run", *sides(FAMILIES[name], X, y, 5), rounds=2)


@pytest.mark.parametrize(
    ("name", "n_rows", "n_columns"),
    [
        ("Scaler + logistic", 1000, 200),
        ("Scaler + logistic", 100, 250),
        ("Scaler + logistic", 2000, 600),
        ("Lasso(0.1)", 100, 90),
        ("Lasso(0.1)", 1000, 200),
        ("LDA", 1000, 200),
        ("GaussianNB", 200, 20_000),
    ],
)
def test_many_columns(race, name, n_rows, n_columns):
    X, y = simulated(name, n_rows, n_columns)
    case = f"{name}, {n_rows:,} × {n_columns:,}, one 5-fold run"
    race(case, *sides(FAMILIES[name], X, y, 5), rounds=2)


@pytest.mark.parametrize(("n_repeats", "n_folds"), [(1, 5), (3, 10)])
def test_many_classes(race, n_repeats, n_folds):
    X, y = load_digits(return_X_y=True)
    case = f"Scaler + logistic, digits, {n_repeats} × {n_folds}-fold"
    race(case, *sides(LOGISTIC, X, y, n_folds, n_repeats), rounds=2)
