"""What the default intervals cost."""

from functools import partial

import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastresample as fr

pytestmark = pytest.mark.skipif("config.getoption('turns')", reason="The release lacks inference=.")
MODEL = make_pipeline(StandardScaler(), LogisticRegression())
X, Y = load_breast_cancer(return_X_y=True)


@pytest.mark.parametrize("inference", ["quick", "refit"])
def test_a_run_with_its_interval(race, inference):
    def ours():
        cv = fr.KFold(10, n_repeats=10, stratify=True)
        fr.evaluate(MODEL, X, Y, cv=cv, inference=inference, random_state=0).interval()

    cv = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0)
    peers = {"`cross_validate`, no interval": (partial(cross_validate, MODEL, X, Y, cv=cv), 1)}
    case = f'Scaler + logistic, breast cancer, 10 × 10-fold, `inference="{inference}"`, whole call'
    race(case, (ours, 1), peers)
