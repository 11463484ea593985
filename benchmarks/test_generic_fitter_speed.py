from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB

import fastresample as fr


def test_generic_fitter(race):
    X, y = load_breast_cancer(return_X_y=True)
    model, cv = GaussianNB(), RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0)
    four = ["accuracy", "roc_auc", "neg_log_loss", "neg_brier_score"]

    def bare_loop():
        for train, test in cv.split(X, y):
            fitted, features = clone(model).fit(X[train], y[train]), X[test]
            fitted.predict(features)
            fitted.predict_proba(features)

    def ours():
        folds = fr.KFold(10, n_repeats=10, stratify=True)
        fr.evaluate(model, X, y, cv=folds, scoring=four, engine="generic")

    peers = {
        "`cross_validate`": (lambda: cross_validate(model, X, y, cv=cv, scoring=four), 100, 4),
        "a bare loop that does not score": (bare_loop, 100, 0.9),
    }
    case = "Generic fitter: GaussianNB, breast cancer, 10 × 10-fold, four metrics"
    race(case, (ours, 100), peers, rounds=7)
