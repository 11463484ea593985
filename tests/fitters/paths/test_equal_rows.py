"""The linear models' solvers weigh one row in the place of all that equal it."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fastresample._core._task import make_task
from fastresample.fitters.paths.logistic import _table
from fastresample.fitters.paths.logistic._twins import find_twins
from tests.fitters.steps.test_pipeline_paths import SCHEMES, compare, run

pytestmark = pytest.mark.paths

RNG = np.random.default_rng(0)
DOSES, SITES = RNG.choice([0, 1, 2.5, np.nan], 600), RNG.integers(5, size=600)
SURVEY = pd.DataFrame({"dose": DOSES, "site": [f"site {each}" for each in SITES]})
COUNTS = RNG.poisson(np.exp(0.4 * np.nan_to_num(DOSES) + 0.2 * SITES - 0.7))
WEIGHTS = 1.0 + np.arange(600) % 2
LEARNERS = {
    "lbfgs": LogisticRegression(class_weight="balanced"),
    "Newton": LogisticRegression(solver="newton-cholesky"),
    "liblinear": LogisticRegression(solver="liblinear"),
    "liblinear, L1": LogisticRegression(solver="liblinear", l1_ratio=1, random_state=0),
    "saga": LogisticRegression(solver="saga", l1_ratio=0.5, C=0.1, random_state=0),
    "Poisson": PoissonRegressor(alpha=0.01),
}


def encoded(learner):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    parts = (numbers, ["dose"]), (OneHotEncoder(sparse_output=False), ["site"])
    return make_pipeline(make_column_transformer(*parts), learner)


@given(st.integers(0, 10**6), st.booleans(), st.booleans())
def test_twins_are_the_first_equal_rows(seed, is_classification, is_weighted):
    rng = np.random.default_rng(seed)
    # Beside the large value, the other column is lost to a hash.
    X = rng.choice([0, 1e-3, 1e30, np.nan], (400, 2))
    y, weights = rng.integers(2, size=400), 1.0 + rng.integers(1 + is_weighted, size=400)
    task = make_task(X, y, is_classification=is_classification, sample_weight=weights)
    twins = find_twins([X], task.truth, task.fit_weights)
    whole, firsts = np.column_stack([X, y, weights]), {}
    np.testing.assert_array_equal(whole[twins], whole)
    expected = np.array([firsts.setdefault(row.tobytes(), at) for at, row in enumerate(whole)])
    is_small = ~(X == 1e30).any(axis=1)
    np.testing.assert_array_equal(twins[is_small], expected[is_small])


@pytest.mark.parametrize("scheme", ["folds", "bootstrap"])
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("is_bare", [False, True])
@pytest.mark.parametrize("name", LEARNERS)
def test_a_table_of_factors_has_the_estimators_scores(name, is_bare, weights, scheme):
    learner = LEARNERS[name]
    X = np.column_stack([np.nan_to_num(DOSES), SITES - 2]) if is_bare else SURVEY
    model, y = (
        learner if is_bare else encoded(learner),
        COUNTS > 0 if is_classifier(learner) else COUNTS,
    )
    engine = compare(model, X, y, cv=SCHEMES[scheme], sample_weight=weights)
    assert engine.kind == "equivalent"


def test_rows_of_its_own_give_a_split_the_same_digits(monkeypatch):
    model = encoded(LEARNERS["lbfgs"])
    shared = run(model, SURVEY, COUNTS > 0, "fast").scores()
    monkeypatch.setattr(_table, "_runs_of_one_table", lambda table: None)
    np.testing.assert_array_equal(run(model, SURVEY, COUNTS > 0, "fast").scores(), shared)
