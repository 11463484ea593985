"""`permutation_test` beside scikit-learn's, both on ten folds. Times are per permutation."""

from functools import partial

import pytest
from sklearn import model_selection as sk
from sklearn.base import is_classifier
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastresample as fr

FRAME = partial(load_diabetes, as_frame=True)
SELECTING = make_pipeline(StandardScaler(), SelectKBest(k=15), PCA(5), LogisticRegression())

# The model, its table, our permutations and the peer's, and the target.
CASES = {
    "Ridge, diabetes": (Ridge(), load_diabetes, 999, 49, 200),
    "Scaler + PCA + ridge, diabetes as a frame": (
        make_pipeline(StandardScaler(), PCA(5), Ridge()), FRAME, 999, 9, None,
    ),
    "`GridSearchCV` of 4 ridge penalties, diabetes": (
        sk.GridSearchCV(Ridge(), {"alpha": [0.01, 0.1, 1, 10]}), load_diabetes, 49, 1, None,
    ),
    "Scaler + logistic, breast cancer": (
        make_pipeline(StandardScaler(), LogisticRegression()), load_breast_cancer, 199, 9, None,
    ),
    "Scaler + selection + PCA + logistic, breast cancer": (
        SELECTING, load_breast_cancer, 199, 9, None,
    ),
    "5-NN, breast cancer": (KNeighborsClassifier(), load_breast_cancer, 999, 19, None),
    "Forest of 30 trees, breast cancer": (
        RandomForestClassifier(30), load_breast_cancer, 19, 2, None,
    ),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_permutations(race, case):
    model, load, n_ours, n_theirs, target = CASES[case]
    data = model, *load(return_X_y=True)
    scoring = "accuracy" if is_classifier(model) else "r2"
    options = {"cv": 10, "scoring": scoring, "random_state": 0}
    ours = partial(fr.permutation_test, *data, n_permutations=n_ours, **options)
    theirs = partial(sk.permutation_test_score, *data, n_permutations=n_theirs, **options)
    race(
        f"`permutation_test`: {case}",
        (ours, n_ours + 1),
        {"`permutation_test_score`": (theirs, n_theirs + 1, target)},
        warm_up_peers=False,
    )
