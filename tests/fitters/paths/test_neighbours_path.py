"""The neighbour path where its searches, lists and guards differ from case to case."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastresample as fr
from fastresample._core._rows import RowSets
from fastresample._core._task import make_task
from fastresample.fitters._fast import PreparedPaths
from fastresample.fitters._protocol import Request
from fastresample.fitters._registry import find_path
from fastresample.fitters.paths.neighbours import _neighbours
from fastresample.fitters.paths.neighbours import _search as _neighbour_search
from fastresample.splitters._block import Block

pytestmark = pytest.mark.paths

MSE = "neg_mean_squared_error"
SHAPES = {"tree": (300, 3), "wide tree": (60, 20), "products": (420, 20)}


def data(shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) * rng.uniform(0.5, 4, shape[1]) + 3
    return X, X[:, 0] + rng.normal(size=len(X))


def checked_engine(model, X, y, cv, scoring=MSE, **options):
    result = fr.evaluate(model, X, y, cv=cv, scoring=scoring, **options)
    expected = cross_val_score(model, X, y, cv=cv, scoring=scoring, groups=options.get("groups"))
    np.testing.assert_allclose(result.scores(), expected, rtol=1e-8)
    return next(iter(result.engines.values()))


def prepare(models, X, y):
    task = make_task(X, y, is_classification=isinstance(models[0], KNeighborsClassifier))
    return PreparedPaths([find_path(model, task) for model in models], task, 0)


def predict(paths, train, query, output):
    query = RowSets.single(np.array(query))
    block = Block.of_pairs(0, np.arange(paths.task.n_rows), RowSets.single(np.array(train)), query)
    return paths.predict(block, query, Request(frozenset([output]), 0))


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("scaler", [None, StandardScaler(), StandardScaler(with_std=False)])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_search_before_and_after_lists_are_shared(shape, scaler, weights):
    model = make_pipeline(scaler or "passthrough", KNeighborsRegressor(weights=weights))
    cv = RepeatedKFold(n_splits=2, n_repeats=4, random_state=0)
    engine = checked_engine(model, *data(SHAPES[shape]), cv)
    assert (engine.kind, engine.n_fallbacks) == ("exact", 0)


@pytest.mark.parametrize("shape", ["tree", "products"])
def test_lists_that_run_out(shape):
    X, y = data(SHAPES[shape])
    groups = np.arange(len(X)) % 3
    X[:, 1] += 100 * groups  # All of a row's list is held out with it.
    cv = list(GroupKFold(3).split(X, y, groups)) * 4
    engine = checked_engine(KNeighborsRegressor(), X, y, cv)
    assert (engine.kind, engine.n_fallbacks) == ("exact", 0)


@pytest.mark.parametrize("shape", ["tree", "products"])
def test_neither_lists_nor_tiles_nor_threads_change_a_bit(shape, monkeypatch):
    def scores(**options):
        model, cv = KNeighborsRegressor(weights="distance"), fr.Bootstrap(12, random_state=0)
        result = fr.evaluate(model, *data(SHAPES[shape]), cv=cv, engine="fast", **options)
        assert result.engines["KNeighborsRegressor"].n_fallbacks == 0
        return result.scores()

    usual = scores(n_jobs=2)
    monkeypatch.setattr(_neighbours, "LIST_BYTES", 0)
    monkeypatch.setattr(_neighbours, "_LISTED_PER_CALL", 500)
    monkeypatch.setattr(_neighbour_search, "_TILE_ROWS", 50)
    monkeypatch.setattr(_neighbour_search, "_ROWS_PER_PASS", 120)
    np.testing.assert_array_equal(scores(), usual)


@pytest.mark.parametrize("factor", [1e-25, 1e25])
def test_values_beyond_the_range_of_float32_products(factor):
    X, y = data(SHAPES["products"])
    engine = checked_engine(KNeighborsRegressor(), X * factor, y, KFold(4))
    assert (engine.kind, engine.n_fallbacks) == ("exact", 0)


@pytest.mark.parametrize("shape", SHAPES)
def test_one_search_serves_every_k(shape):
    X, y = data(SHAPES[shape])
    models = [KNeighborsRegressor(k) for k in (9, 1, 40, 55)]
    paths, train = prepare(models, X, y), np.arange(len(X) - 50, len(X))
    assert len(paths.families) == 1
    *fits, too_many = predict(paths, train, range(10), "values")
    assert too_many.failed[0]
    for model, fit in zip(models, fits, strict=False):
        expected = model.fit(X[train], y[train]).predict(X[:10])
        np.testing.assert_allclose(fit.predictions[0]["values"][:, 0], expected, rtol=1e-10)


@pytest.mark.parametrize(
    ("labels", "k", "output", "is_trusted"),
    [
        ([0, 0, 1, 1], 3, "probabilities", True),  # The tied rows agree.
        ([0, 0, 0, 1], 4, "probabilities", True),  # Both are taken.
        ([0, 0, 0, 1], 3, "probabilities", False),
        ([0, 0, 0, 1], 3, "labels", True),  # Class 0 wins either way.
        ([0, 1, 0, 1], 3, "labels", False),
    ],
)
def test_a_tie_is_doubted_only_if_it_matters(labels, k, output, is_trusted):
    X = np.array([[1.0], [2], [3], [-3], [9], [0]])
    paths = prepare([KNeighborsClassifier(k)], X, np.array([*labels, 1, 0]))
    assert predict(paths, range(5), [5], output)[0].failed[0] != is_trusted


@given(
    seed=st.integers(0, 10**6),
    k=st.integers(1, 8),
    step=st.sampled_from([1, 0.1]),
    weights=st.sampled_from(["uniform", "distance"]),
    algorithm=st.sampled_from(["brute", "kd_tree"]),
    output=st.sampled_from(["labels", "probabilities"]),
)
def test_what_is_trusted_on_a_grid_holds_in_any_row_order(
    seed, k, step, weights, algorithm, output
):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(9, size=(60, 2)) * step, np.arange(60) % 3
    train = np.r_[0:3, rng.integers(45, size=37)]
    model = KNeighborsClassifier(k, weights=weights, algorithm=algorithm)
    paths = prepare([model], X, y)
    fits = [predict(paths, train, [row], output)[0] for row in range(60)]
    trusted = [row for row in range(60) if not fits[row].failed[0]]
    assert trusted
    actual = np.array([fits[row].predictions[0][output][0] for row in trusted])
    for order in (train, train[::-1], rng.permutation(train)):
        real = clone(model).fit(X[order], y[order])
        expected = (real.predict if output == "labels" else real.predict_proba)(X[trusted])
        np.testing.assert_allclose(actual, expected, atol=1e-8)


@pytest.mark.parametrize("divisor", [1, 10])
def test_tied_splits_get_scikit_learns_answer(divisor):
    X, y = load_digits(return_X_y=True)
    model, cv = KNeighborsRegressor(), KFold(5, shuffle=True, random_state=0)
    engine = checked_engine(model, X[:500] // 4 / divisor, y[:500], cv, engine="fast")
    assert engine.n_fallbacks > 0


@pytest.mark.parametrize(("k", "p"), [(1, 2), (4, 1), (5, 2)])
def test_labels_from_shared_lists_with_copies_and_ties(k, p):
    X, y = load_digits(return_X_y=True)
    cv = list(fr.Bootstrap(12, random_state=0).split(X[:300]))
    model = KNeighborsClassifier(k, p=p)
    engine = checked_engine(model, X[:300] // 4, y[:300], cv, "accuracy", engine="fast")
    assert engine.n_fallbacks < len(cv)


def test_ties_everywhere_run_generic():
    rng = np.random.default_rng(0)
    X, y = rng.integers(2, size=(200, 2)), rng.normal(size=200)
    engine = checked_engine(KNeighborsRegressor(), X, y, KFold(4))
    assert engine.kind == "generic"
    assert "tie" in engine.reason


def test_brute_force_far_from_the_origin_is_not_vouched_for():
    X, y = data((80, 3))
    model = KNeighborsRegressor(algorithm="brute")
    assert checked_engine(model, X + 1e8, y, KFold(4), engine="fast").n_fallbacks == 4


def test_too_few_training_rows_raise_scikit_learns_error():
    with pytest.raises(ValueError, match="n_neighbors <= n_samples_fit"):
        fr.evaluate(KNeighborsRegressor(9), *data((10, 2)), cv=5)


@pytest.mark.parametrize(
    ("params", "reason"),
    [({"p": 3}, "p=3"), ({"metric": "cosine"}, "'euclidean'"), ({"weights": np.exp}, "'uniform'")],
)
def test_other_parameters_run_generic(params, reason):
    engine = checked_engine(KNeighborsRegressor(**params), *data((40, 3)), KFold(4))
    assert engine.kind == "generic"
    assert reason in engine.reason


@pytest.mark.parametrize("n_columns", [2, 16])
def test_memory_is_far_below_rows_squared(n_columns):
    X, y = data((8000, n_columns))
    fr.evaluate(KNeighborsRegressor(), X[:600], y[:600], cv=fr.KFold(2, n_repeats=3), engine="fast")
    tracemalloc.start()
    fr.evaluate(KNeighborsRegressor(), X, y, cv=fr.KFold(2, n_repeats=3), engine="fast")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2 / 4
