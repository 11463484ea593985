"""The same call, with the import changed."""

from functools import partial

import pytest
from sklearn import model_selection as sk
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from fastresample import compat

LDA = LinearDiscriminantAnalysis()
LOGIT = make_pipeline(StandardScaler(), LogisticRegression())
REPEATED = {"cv": sk.RepeatedKFold(n_splits=10, n_repeats=20, random_state=0)}
FOUR = {
    "cv": sk.RepeatedStratifiedKFold(n_splits=10, n_repeats=5, random_state=0),
    "scoring": ["accuracy", "roc_auc", "neg_log_loss", "neg_brier_score"],
}

CASES = {
    "Ridge, diabetes, 5-fold": ("cross_val_score", Ridge(), load_diabetes, {}),
    "Ridge, diabetes, 20 × 10-fold": ("cross_val_score", Ridge(), load_diabetes, REPEATED),
    "Ridge, diabetes, leave-one-out": (
        "cross_val_predict", Ridge(), load_diabetes, {"cv": sk.LeaveOneOut()},
    ),
    "LDA, breast cancer, 5 × 10-fold, four metrics": (
        "cross_validate", LDA, load_breast_cancer, FOUR,
    ),
    "Scaler + logistic, likewise, `engine=\"auto\"`": (
        "cross_validate", LOGIT, load_breast_cancer, {**FOUR, "engine": "auto"},
    ),
    "Ridge, diabetes, 100 shuffles": ("permutation_test_score", Ridge(), load_diabetes, {}),
    "LDA, iris, 100 shuffles": ("permutation_test_score", LDA, load_iris, {}),
    "5-NN, digits, 5-fold (ties in most splits)": (
        "cross_val_score", KNeighborsClassifier(), load_digits, {},
    ),
    "SVC, iris, 5-fold (handed back)": ("cross_val_score", SVC(), load_iris, {}),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_the_same_call(race, case):
    name, model, load, options = CASES[case]
    data = model, *load(return_X_y=True)
    plain = {key: value for key, value in options.items() if key != "engine"}
    ours = partial(getattr(compat, name), *data, **options)
    theirs = partial(getattr(sk, name), *data, **plain)
    race(f"compat: {case}", (ours, 1), {f"`{name}`": (theirs, 1)}, warm_up_peers=False)
