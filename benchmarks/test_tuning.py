import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, make_regression
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastresample as fr


def test_ridge_penalties_by_leave_one_out(race):
    X, y = make_regression(20_000, 50, noise=10, random_state=0)
    alphas = np.logspace(-3, 3, 50)
    search = fr.GridSearch(Ridge(), {"alpha": alphas}, cv=fr.LeaveOneOut())
    race(
        "`GridSearch`, 50 ridge penalties, leave-one-out, 20,000 × 50",
        (lambda: search.fit(X, y), 1),
        {"`RidgeCV`": (lambda: RidgeCV(alphas).fit(X, y), 1, 5)},
        rounds=7,
    )


# The weakest penalties do not always converge in scikit-learn.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("search", [fr.GridSearch, GridSearchCV])
def test_nested_logistic_regression(race, search):
    X, y = load_breast_cancer(return_X_y=True)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    grid = {"logisticregression__C": np.logspace(-3, 3, 10)}
    ours, theirs = search(model, grid, cv=5), GridSearchCV(model, grid, cv=5)
    outer, few = (
        fr.KFold(10, n_repeats=10, stratify=True),
        StratifiedKFold(10, shuffle=True, random_state=0),
    )
    few = list(few.split(X, y))[:3]
    race(
        f"Nested `{search.__name__}`: scaler + logistic, 10 values of C, 5 inner, 10 × 10 outer",
        (lambda: fr.evaluate(ours, X, y, cv=outer, random_state=0), 100),
        {
            "`GridSearchCV` in `cross_validate`": (
                lambda: cross_validate(theirs, X, y, cv=few),
                3,
                50,
            )
        },
    )
