"""Pipelines whose last step has a fast path, but whose other steps do not."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFECV, SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.random_projection import GaussianRandomProjection
from sklearn.tree import DecisionTreeRegressor

import fastresample as fr
from fastresample._core._task import make_task
from fastresample.errors import FitFailedWarning
from fastresample.fitters._choice import choose_engine
from fastresample.fitters._protocol import Request

pytestmark = pytest.mark.paths

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 5))
Y = X @ [1, -1, 0.5, 0, 0] + RNG.normal(size=80)


def compare(model, X=X, y=Y, cv=20, **options):
    """The engine of a run whose scores are those of the pipeline itself."""
    ours, real = (
        fr.evaluate(model, X, y, cv=cv, random_state=0, engine=engine, **options)
        for engine in ("auto", "generic")
    )
    for side in ("test", "train") if options.get("train_scores") else ("test",):
        np.testing.assert_allclose(ours.scores(on=side), real.scores(on=side), rtol=1e-8)
    assert ours.engines["Pipeline"].n_fallbacks == 0  # Or the estimator met only itself.
    return ours.engines["Pipeline"]


@pytest.mark.parametrize(
    "steps",
    [
        (SelectKBest(f_regression, k=3), Ridge()),
        (StandardScaler(), PCA(3), StandardScaler(), KNeighborsRegressor()),
        (MinMaxScaler(), "passthrough", DecisionTreeRegressor(max_depth=1)),
        (make_pipeline(GaussianRandomProjection(3), StandardScaler()), make_pipeline(Ridge())),
        (FunctionTransformer(lambda X: X**3), Ridge()),
    ],
    ids=["supervised", "scaled", "tree", "nested and random", "lambda"],
)
def test_scores_are_the_pipelines_own(steps):
    model = make_pipeline(*steps)
    before = repr(model)
    engine = compare(model, cv=fr.Bootstrap(20), train_scores=True)
    assert "last step only" in engine.reason
    assert repr(model) == before


def test_weights_reach_the_last_step_alone():
    model = make_pipeline(PCA(3), StandardScaler(), Ridge(20))
    assert compare(model, sample_weight=np.arange(80) % 4).kind == "exact"


def test_a_class_missing_from_training():
    y = np.where(np.arange(80) == 7, "b", np.where(Y > 0, "a", "c"))
    model = make_pipeline(PCA(3), KNeighborsClassifier())
    assert compare(model, y=y, cv=fr.KFold(20), scoring="brier").kind == "exact"


def test_text_and_missing_values_may_come_before_the_path():
    frame = pd.DataFrame({"x": np.where(X[:, 1] > 1, np.nan, X[:, 0]), "kind": [*"abcd"] * 20})

    def model(**options):
        columns = (SimpleImputer(), ["x"]), (OneHotEncoder(), ["kind"])
        return make_pipeline(make_column_transformer(*columns, **options), Ridge())

    assert compare(model(), frame).kind == "exact"
    engine = compare(model(sparse_threshold=1), frame)
    assert engine.kind == "generic"
    assert "sparse_output=False" in engine.reason
    with pytest.raises(ValueError, match="sparse_output=False"):
        fr.evaluate(model(sparse_threshold=1), frame, Y, engine="fast")


def test_a_nested_subclass_of_pipeline_runs_generic():
    inner = type("Custom", (Pipeline,), {})([("ridge", Ridge())])
    assert compare(make_pipeline(PCA(2), inner)).kind == "generic"


def test_the_path_is_used_only_where_it_pays():
    assert "too few fits" in compare(make_pipeline(PCA(3), Ridge()), cv=5).reason
    wide, model = np.tile(X, 30), make_pipeline(FunctionTransformer(), Ridge())
    assert "does not pay" in compare(model, wide).reason
    assert fr.evaluate(model, wide, Y, cv=2, engine="fast").engines["Pipeline"].kind == "exact"


def test_the_last_step_is_checked_on_the_transformed_rows(monkeypatch):
    monkeypatch.setattr(Ridge, "predict", lambda self, X: X @ self.coef_)
    assert "differs from the fast path" in compare(make_pipeline(PCA(3), Ridge())).reason


def test_the_choices_of_an_earlier_step_are_kept():
    model = make_pipeline(RFECV(Ridge(), cv=2), Ridge())
    result = fr.evaluate(model, X[:, :2], Y, cv=20, random_state=0)
    assert result.choices() == [{"rfecv__features": [0, 1]}] * 20


def test_float32_output_runs_generic():
    assert "float64" in compare(make_pipeline(PCA(3), Ridge()), X.astype(np.float32)).reason


def test_a_step_that_fails_on_one_split_is_recorded():
    categories = np.where(np.arange(80) == 7, 9, np.arange(80) % 3)[:, None]
    model = make_pipeline(OneHotEncoder(sparse_output=False), Ridge())
    with pytest.warns(FitFailedWarning, match="unknown categories"):
        result = fr.evaluate(model, categories, Y, cv=20, random_state=0)
    assert np.isnan(result.scores()).sum() == result.engines["Pipeline"].n_fallbacks == 1


def test_candidates_share_only_equal_steps_and_need_processes():
    def choose(*candidates):
        task, request = make_task(X, Y, is_classification=False), Request(frozenset(["values"]), 0)
        return choose_engine("model", candidates, task, request, frozenset(), "auto", 20)

    model = choose(*(make_pipeline(PCA(n), Ridge(alpha)) for n in (2, 3) for alpha in (1, 2)))
    assert [members for _, members in model._prepared.families] == [[0, 1], [2, 3]]
    assert not model.is_compiled
    assert choose(make_pipeline(StandardScaler(), Ridge())).is_compiled
