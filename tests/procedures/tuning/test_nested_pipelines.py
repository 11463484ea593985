"""Searches that draw their candidates, or that end a pipeline, against real fits."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform, randint
from sklearn import model_selection as sk
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import Lasso, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import fastresample as fr
from fastresample._core._task import make_task
from fastresample.procedures._setup import prepare_model

pytestmark = pytest.mark.paths

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 4))
Y = X[:, 0] + RNG.normal(size=60)
LABELS = np.where(Y > 0, "yes", "no")
FRAME = pd.DataFrame(X, columns=[*"abcd"]).mask(RNG.random(X.shape) < 0.1)
FRAME["shop"] = RNG.choice([*"pqr"], 60)
GROUPS, WEIGHTS = np.arange(60) // 3, RNG.uniform(0.1, 2, 60)
ALPHAS = {"alpha": [0.1, 3, 10, 30]}
PENALTIES = {"alpha": loguniform(0.1, 100), "fit_intercept": [True, False]}


def prepared(scaler=None, **options):
    numbers = make_pipeline(SimpleImputer(), scaler or StandardScaler())
    encoder = OneHotEncoder(handle_unknown="ignore")
    return make_column_transformer((numbers, [*"abcd"]), (encoder, ["shop"]), **options)


def engine_of(model, X, y, **options):
    options = {"cv": 3, "random_state": 0, "train_scores": True, **options}
    fast, real = (fr.evaluate(model, X, y, engine=e, **options) for e in ("auto", "generic"))
    assert fast.choices() == real.choices()
    for on in ("test", "train"):
        np.testing.assert_allclose(fast.scores(on=on), real.scores(on=on), 1e-8)
    (engine,) = fast.engines.values()
    return engine


@pytest.mark.parametrize("seed", [None, 3, np.random.RandomState(3)], ids=type)
def test_a_random_search_keeps_its_own_draws(seed):
    search = sk.RandomizedSearchCV(Ridge(), PENALTIES, n_iter=4, cv=3, random_state=seed)
    engine = engine_of(search, X, Y)
    assert (engine.kind, engine.n_fallbacks) == ("exact", 0)
    model = make_pipeline(prepared(), KNeighborsClassifier())
    sizes = {"kneighborsclassifier__n_neighbors": randint(1, 12)}
    search = sk.RandomizedSearchCV(model, sizes, n_iter=3, cv=2, random_state=seed)
    assert engine_of(search, FRAME, LABELS).kind == "exact"


def test_a_seeded_random_search_is_scikit_learns():
    search = sk.RandomizedSearchCV(Ridge(), PENALTIES, n_iter=5, random_state=1)
    ours = fr.evaluate(search, X, Y, cv=sk.KFold(3), scoring="r2", engine="fast")
    np.testing.assert_allclose(ours.scores(), sk.cross_val_score(search, X, Y, cv=3), 1e-8)


def test_drawn_candidates_without_a_path_go_to_the_search():
    space = {"alpha": loguniform(0.1, 100), "positive": [False] * 3 + [True]}
    search = sk.RandomizedSearchCV(Ridge(), space, n_iter=1, cv=2)
    engine = engine_of(search, X, Y, cv=12)
    assert 0 < engine.n_fallbacks < 12
    assert "positive" in engine.reason


@pytest.mark.parametrize(
    "options",
    [{}, {"groups": GROUPS, "sample_weight": WEIGHTS}, {"cv": fr.Bootstrap(3)}],
    ids=["folds", "groups", "bootstrap"],
)
@pytest.mark.parametrize(
    "search",
    [
        fr.GridSearch(Ridge(), ALPHAS, rule="one_se"),
        fr.StepwiseSearch(Ridge(), cv=2),
        sk.GridSearchCV(Ridge(), ALPHAS, cv=fr.KFold(3)),
        sk.RandomizedSearchCV(Ridge(), PENALTIES, n_iter=3, cv=fr.KFold(3)),
    ],
    ids=type,
)
def test_a_search_that_ends_a_pipeline(search, options):
    engine = engine_of(make_pipeline(prepared(), search), FRAME, Y, **options)
    assert (engine.kind, engine.n_fallbacks) == ("exact", 0)


def test_a_step_before_the_search_is_refitted_with_its_seed():
    steps = prepared(QuantileTransformer(n_quantiles=10, subsample=20))
    engine = engine_of(make_pipeline(steps, fr.GridSearch(Ridge(), ALPHAS)), FRAME, Y)
    assert engine.kind == "exact"
    assert "QuantileTransformer" in engine.reason


def test_sparse_output_needs_a_learner_that_fits_it_alike():
    def run(search, y):
        return engine_of(make_pipeline(prepared(sparse_threshold=1), search), FRAME, y)

    assert "sparse_output=False" in run(sk.GridSearchCV(Ridge(), ALPHAS, cv=2), Y).reason
    tree = DecisionTreeClassifier(random_state=0)
    assert run(sk.GridSearchCV(tree, {"max_depth": [1, 3]}, cv=2), LABELS).kind != "generic"


def test_an_unknown_category_fails_as_in_the_pipeline():
    frame = FRAME.assign(shop=["z", *FRAME["shop"][1:]])
    steps = make_column_transformer((OneHotEncoder(sparse_output=False), ["shop"]))
    model = make_pipeline(steps, sk.GridSearchCV(Ridge(), ALPHAS, cv=2))
    with pytest.raises(ValueError, match="unknown categories"):
        fr.evaluate(model, frame, Y, cv=3, on_error="raise", engine="fast")


def test_exact_refuses_an_equivalent_search_after_steps():
    model = make_pipeline(StandardScaler(), sk.GridSearchCV(Lasso(), {"alpha": [0.01, 0.1]}, cv=2))
    kinds = [
        fr.evaluate(model, X, Y, cv=2, engine=mode).engines["Pipeline"].kind
        for mode in ("auto", "exact")
    ]
    assert kinds == ["equivalent", "generic"]


def test_the_model_keeps_its_seeds_on_the_trip_to_a_worker():
    model = make_pipeline(prepared(), fr.GridSearch(Ridge(), ALPHAS))
    task = make_task(FRAME, Y, is_classification=False)
    options = {"seed": 0, "engine": "fast", "n_splits": 3}
    chosen = prepare_model("m", [model], task, {"mse": fr.metrics.mse}, **options)
    arrived = pickle.loads(pickle.dumps(chosen))
    assert arrived.search.candidates[0] is arrived.candidates[0][-1]


def test_each_simulation_seeds_the_steps_and_the_search_anew():
    search = sk.RandomizedSearchCV(Ridge(), {"alpha": np.logspace(-2, 3, 30)}, n_iter=2, cv=2)
    model, source = make_pipeline(RBFSampler(n_components=8), search), fr.sources.Linear(3)
    options = {"n_samples": 40, "n_simulations": 24, "random_state": 0}
    ours, real = (fr.bias_variance(model, source, engine=e, **options) for e in ("fast", "generic"))
    assert ours.terms().variance.value == pytest.approx(real.terms().variance.value, rel=1e-8)
