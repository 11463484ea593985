"""A scaler computes in the dtype of X, whose rounding decides where a row on a cut goes."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import fastresample as fr

pytestmark = pytest.mark.paths

RNG = np.random.default_rng(0)
X, Y = RNG.permutation(200)[:, None], RNG.normal(size=200)
SINGLE = X.astype(np.float32)
FOLDS = list(KFold(10).split(X)) * 2
KINDS = {
    "float32": SINGLE,
    "far from zero": SINGLE / 8 + 10**6,
    "float64": X / 10,
    "int16": X.astype(np.int16),
    "uint8": X.astype(np.uint8),
    "float16": X.astype(np.float16),
    "pandas": pd.DataFrame(SINGLE),
    "with booleans": pd.DataFrame({"x": SINGLE[:, 0], "flag": True}),
    "float16 with booleans": pd.DataFrame({"x": X[:, 0].astype(np.float16), "flag": True}),
    # scikit-learn turns these into float64.
    "nullable": pd.DataFrame(SINGLE).astype("Float32"),
    "polars": pl.DataFrame(SINGLE),
    "list": list(SINGLE),
}


def engine_of_equal_scores(model, X):
    result = fr.evaluate(model, X, Y, cv=FOLDS, scoring="mse")
    real = ((cross_val_predict(model, X, Y, cv=FOLDS[:10]) - Y) ** 2).reshape(10, -1).mean(axis=1)
    np.testing.assert_allclose(result.scores()[:10], real, rtol=1e-8)
    return result.engines["Pipeline"]


@pytest.mark.parametrize("before", ["passthrough", FunctionTransformer()])
@pytest.mark.parametrize("kind", KINDS)
def test_a_tree_after_a_scaler(kind, before):
    model = make_pipeline(before, StandardScaler(), DecisionTreeRegressor())
    engine = engine_of_equal_scores(model, KINDS[kind])
    assert engine.kind == ("generic" if "float16" in kind else "equivalent")
    if engine.n_fallbacks:  # Among other steps the scaler computes in float64.
        assert before != "passthrough"
        assert "on a threshold" in engine.reason


@pytest.mark.parametrize("flags", [{"with_mean": False}, {"with_std": False}])
def test_half_a_scaler(flags):
    model = make_pipeline(StandardScaler(**flags), DecisionTreeRegressor())
    engine = engine_of_equal_scores(model, SINGLE / 10)
    assert (engine.kind, engine.n_fallbacks) == ("equivalent", 0)


@pytest.mark.parametrize("kind", ["float32", "float16 with booleans"])
@pytest.mark.parametrize("last", [KNeighborsRegressor(3), Ridge()])
def test_exact_paths_leave_it_to_the_estimator(last, kind):
    assert (
        "float32"
        in engine_of_equal_scores(make_pipeline(StandardScaler(), last), KINDS[kind]).reason
    )


def test_also_in_a_grid_beside_a_tree():
    model = Pipeline([("scale", StandardScaler()), ("last", Ridge())])
    lasts = [Ridge(), DecisionTreeRegressor()]
    curve = fr.validation_curve(model, SINGLE, Y, param_name="last", param_range=lasts, cv=4)
    assert "X is float32" in curve.engine.reason
