"""Trees equal scikit-learn's where no two splits tie, and have its distribution elsewhere."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor, _forest
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fastresample as fr
from fastresample._core._rng import derive_seed, random_bits
from fastresample._core._rows import RowSets
from fastresample._core._task import make_task
from fastresample._sklearn import VERSION
from fastresample.fitters._fast import PreparedPaths
from fastresample.fitters._protocol import Request
from fastresample.fitters._registry import find_path
from fastresample.fitters.paths.trees import _lazy
from fastresample.splitters._block import Block

pytestmark = pytest.mark.paths


def fast_fits(models, X, y, train, query, weights=None, n_fits=1):
    task = make_task(X, y, is_classification=is_classifier(models[0]), sample_weight=weights)
    paths = PreparedPaths([find_path(model, task) for model in models], task, 0)
    train, query = RowSets.tiled(train, n_fits), RowSets.tiled(query, n_fits)
    output = "probabilities" if is_classifier(models[0]) else "values"
    block = Block.of_pairs(0, np.arange(len(X)), train, query)
    fits = paths.predict(block, query, Request(frozenset([output]), 0))
    assert not any(fit.failed.any() for fit in fits)
    return [fit.predictions[0][output].reshape(n_fits, query.sizes[0], -1) for fit in fits]


def real_fit(model, X, y, train, query, weights=None):
    weighted = {} if weights is None else {"sample_weight": weights[train]}
    model = clone(model).fit(X[train], y[train], **weighted)
    predicted = (model.predict_proba if is_classifier(model) else model.predict)(X[query])
    return predicted.reshape(len(query), -1)


def assert_equal_fits(model, X, y, train, weights=None):
    query = np.arange(len(X))
    actual = fast_fits([model], X, y, train, query, weights)[0][0]
    np.testing.assert_allclose(actual, real_fit(model, X, y, train, query, weights), atol=1e-9)


LIMITS = st.fixed_dictionaries(
    {},
    optional={
        "max_depth": st.integers(1, 6),
        "min_samples_leaf": st.sampled_from([2, 5, 0.04]),
        "min_samples_split": st.sampled_from([3, 11, 0.2, 1.0]),
        "min_weight_fraction_leaf": st.sampled_from([0.02, 0.2]),
        "min_impurity_decrease": st.sampled_from([0.002, 0.01]),
    },
)


@pytest.mark.parametrize(
    ("model", "width"),
    [
        (DecisionTreeRegressor(), 1),
        (DecisionTreeRegressor(), 2),
        (DecisionTreeClassifier(), 2),
        (DecisionTreeClassifier(class_weight="balanced"), 3),
        (DecisionTreeClassifier(criterion="entropy", class_weight={0: 2, 1: 0.3}), 3),
        (RandomForestClassifier(1, bootstrap=False, class_weight="balanced"), 2),
    ],
)
@given(seed=st.integers(0, 10**6), limits=LIMITS)
def test_deep_trees_on_one_column_with_copies_and_zero_weights(model, width, seed, limits):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(150, 1)).round(2)
    y = rng.integers(width, size=150) if is_classifier(model) else rng.normal(size=(150, width))
    weights = rng.uniform(0.1, 3, 150) * (rng.random(150) > 0.1)
    model = clone(model).set_params(**limits)
    assert_equal_fits(model, X, y, rng.integers(150, size=150), weights)


@pytest.fixture
def our_bootstrap_samples(monkeypatch):
    """scikit-learn draws with our random numbers, but as often and as likely as it would."""
    trees = itertools.count()

    @np.errstate(over="ignore")
    def draw(random_state, n_rows, n_draws, weights=None):
        key = random_bits(random_bits(derive_seed(0, "fast"), 0), 2 * next(trees))
        ends = np.cumsum(np.ones(n_rows) if weights is None else weights)
        return ends.searchsorted(random_bits(key, np.arange(n_draws)) / 2**64 * ends[-1], "right")

    monkeypatch.setattr(_forest, "_generate_sample_indices", draw)


@pytest.mark.usefixtures("our_bootstrap_samples")
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    "forest",
    [
        RandomForestRegressor(5),
        RandomForestRegressor(5, max_samples=0.6, min_samples_leaf=3),
        RandomForestRegressor(5, max_samples=40, min_weight_fraction_leaf=0.11),
        RandomForestClassifier(5),
        RandomForestClassifier(5, criterion="entropy", max_depth=2),
        RandomForestClassifier(5, class_weight="balanced", max_depth=2),
        RandomForestClassifier(5, class_weight="balanced_subsample", max_depth=2),
        # Deeper, two cuts of a small node tie exactly.
        RandomForestClassifier(5, class_weight={0: 3, 1: 1, 2: 0.7}, max_depth=1, max_samples=0.5),
    ],
    ids=str,
)
def test_on_the_same_bootstrap_samples_a_forest_is_scikit_learns(forest, is_weighted):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 1))  # With one column, the samples are all that is drawn.
    y = X[:, 0] + rng.normal(size=200)
    y = np.digitize(y, [0, 1.2]) if is_classifier(forest) else y
    weights = rng.uniform(0.1, 3, 200) * (np.arange(200) % 7 > 0) if is_weighted else None
    assert_equal_fits(forest, X, y, rng.integers(200, size=180), weights)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_many_rows_and_columns(n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 3))  # Nodes below 141 rows leave most of the bitmap empty.
    y = X.sum(axis=1) + 2 * rng.normal(size=len(X))
    model = DecisionTreeRegressor(min_samples_leaf=15)
    if n_classes:
        y = np.digitize(y, np.linspace(0, 2, n_classes - 1))
        model = DecisionTreeClassifier(min_samples_leaf=40, max_depth=5)
    assert_equal_fits(model, X, y, rng.integers(len(X), size=len(X)))


@pytest.mark.parametrize(("offset", "unit"), [(0, 4e-8), (1e6, 0.02), (0, 1)])
def test_float32_rounding_and_the_least_gap(offset, unit):
    rng = np.random.default_rng(0)
    X = offset + unit * rng.integers(200, size=(120, 1))
    y, train = rng.normal(size=120), np.arange(70)
    assert_equal_fits(DecisionTreeRegressor(), X, y, train)
    assert_equal_fits(make_pipeline(StandardScaler(), DecisionTreeRegressor()), X, y, train)


def test_tiny_targets_count_as_pure():
    X, train = np.arange(20.0)[:, None], np.arange(20)
    y = 1e-9 * np.sin(X[:, 0])
    actual = fast_fits([DecisionTreeRegressor()], X, y, train, train)[0][0]
    np.testing.assert_allclose(actual, real_fit(DecisionTreeRegressor(), X, y, train, train))


@pytest.mark.parametrize(
    ("forest", "is_weighted"),
    [
        (RandomForestClassifier(max_features=1, min_samples_leaf=3), False),
        (RandomForestClassifier(class_weight="balanced", max_depth=1), True),
        (RandomForestClassifier(class_weight="balanced_subsample", max_depth=1), True),
        (RandomForestClassifier(class_weight="balanced", min_samples_leaf=6), False),
        (RandomForestClassifier(class_weight={0: 3, 1: 1}, max_samples=0.5, max_depth=1), False),
        (RandomForestRegressor(max_samples=0.4, min_samples_split=12), True),
        (RandomForestRegressor(max_samples=12, max_features="log2"), False),
    ],
)
def test_a_forests_mean_prediction_is_scikit_learns(forest, is_weighted):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(50, 3)), np.ones((50, 2))])
    y = X[:, 0] + rng.normal(size=50)
    weights = np.exp(y / 2) * (np.arange(50) % 7 > 0) if is_weighted else None
    y = (y > 0.7).astype(int) if is_classifier(forest) else y
    train, query, n_trees = rng.integers(50, size=50), np.arange(50), 400
    single = clone(forest).set_params(n_estimators=1)
    trees = fast_fits([single], X, y, train, query, weights, n_fits=8000)[0]
    real = clone(forest).set_params(n_estimators=n_trees, random_state=0)
    gaps = real_fit(real, X, y, train, query, weights) - trees.mean(axis=0)
    # A mean of 400 independent trees, against one of 8,000: four standard errors.
    assert (np.abs(gaps) <= 4 * trees.std(axis=0) * np.sqrt(1 / n_trees + 1 / 8000)).all()


@pytest.mark.parametrize(
    ("model", "load", "scoring"),
    [
        (DecisionTreeClassifier(), load_breast_cancer, "accuracy"),
        (DecisionTreeClassifier(criterion="entropy", max_features=0.3), load_wine, "accuracy"),
        (DecisionTreeRegressor(), load_diabetes, "r2"),
        (RandomForestClassifier(8), load_wine, "neg_brier_score"),
        (RandomForestRegressor(5), load_diabetes, "r2"),
    ],
)
def test_mean_scores_lie_within_scikit_learns_spread_over_seeds(model, load, scoring):
    X, y = load(return_X_y=True)
    folds = list(KFold(4, shuffle=True, random_state=0).split(X))
    seeded = (clone(model).set_params(random_state=seed) for seed in range(12))
    real = [cross_val_score(each, X, y, cv=folds, scoring=scoring).mean() for each in seeded]
    result = fr.evaluate(model, X, y, cv=folds * 30, scoring=scoring, random_state=0)
    (engine,) = result.engines.values()
    assert engine.kind == "equivalent"
    assert engine.n_fallbacks < len(folds) * 30 / 2
    assert min(real) < result.estimate() < max(real)


def test_a_prediction_does_not_depend_on_the_other_queries_or_candidates(monkeypatch):
    X, y = load_wine(return_X_y=True)
    train, forest = np.arange(0, len(X), 2), RandomForestClassifier(7)
    models = [RandomForestClassifier(3, max_depth=2), forest]
    together = fast_fits(models, X, y, train, np.arange(len(X)), n_fits=3)[1]
    monkeypatch.setattr(_lazy, "_NUMBERS_PER_CALL", 400)
    monkeypatch.setattr(_lazy, "_ROWS_PER_CALL", 3 * len(X))
    alone = fast_fits([forest], X, y, train, np.array([61, 83]), n_fits=3)[0]
    np.testing.assert_array_equal(alone, together[:, [61, 83]])
    assert (together[0] != together[1]).any()


def test_candidates_of_any_size_and_depth_share_one_forest(monkeypatch):
    X, y = load_wine(return_X_y=True)
    models = [RandomForestClassifier(n, max_depth=depth) for n in (5, 2) for depth in (2, None, 1)]
    given = X, y, np.arange(0, len(X), 2), np.arange(len(X))
    alone = [fast_fits([model], *given, n_fits=2)[0] for model in models]
    grown, add = [], _lazy.LazyTrees._add_trees
    monkeypatch.setattr(_lazy.LazyTrees, "_add_trees", lambda *a: grown.extend(a[3]) or add(*a))
    np.testing.assert_array_equal(fast_fits(models, *given, n_fits=2), alone)
    assert grown == [0, 1, 2, 3, 4]


def test_a_deep_tie_does_not_hand_back_a_shallower_candidate():
    X = np.repeat([[0, 0, 1], [0, 1, 0], [1, 0, 0], [0, 0, 0]], [9, 11, 20, 1], axis=0)
    task = make_task(X, 0.1 * X[:, 1] + X[:, 0], is_classification=False)
    routes = [find_path(DecisionTreeRegressor(max_depth=depth), task) for depth in (1, 2)]
    asked, request = RowSets.single(np.array([40])), Request(frozenset(["values"]), 0)
    fits = PreparedPaths(routes, task, 0).predict(Block.whole(np.arange(40)), asked, request)
    assert [fit.failed[0] for fit in fits] == [False, True]


@pytest.mark.parametrize("n_classes", [0, 2])
def test_two_valued_columns(n_classes):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((400, 6)) < [0.5, 0.4, 0.3, 0.1, 0.02, 0.9], 2.5, -1.0)
    y = X.sum(axis=1) + 4 * rng.normal(size=400)
    model = (DecisionTreeClassifier if n_classes else DecisionTreeRegressor)(min_samples_leaf=12)
    y = (y > 0).astype(int) if n_classes else y
    assert_equal_fits(model, X, y, rng.integers(400, size=400), rng.uniform(0.5, 2, 400))


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ({"ccp_alpha": 0.1}, "ccp_alpha=0.1"),
        ({"monotonic_cst": [1] * 10}, "needs None"),
        ({"criterion": "absolute_error"}, "'squared_error'"),
    ],
)
def test_what_runs_generic_gives_scikit_learns_answer(params, reason):
    X, y = load_diabetes(return_X_y=True)
    model = DecisionTreeRegressor(max_depth=3, random_state=0, **params)
    result = fr.evaluate(model, X, y, cv=KFold(4), scoring="r2")
    assert reason in result.engines["DecisionTreeRegressor"].reason
    np.testing.assert_allclose(result.scores(), cross_val_score(model, X, y, cv=KFold(4)))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (DecisionTreeClassifier(class_weight={7: 1}), {}, "not in class_weight"),
        (DecisionTreeClassifier(min_samples_leaf=1.0), {}, "min_samples_leaf"),
        (RandomForestClassifier(bootstrap=False, max_samples=5), {}, "max_sample"),
        pytest.param(
            DecisionTreeClassifier(),
            {"sample_weight": np.arange(178) < 1},
            "weight",
            marks=pytest.mark.skipif(VERSION < (1, 9), reason="it fits without any weight"),
        ),
    ],
)
def test_scikit_learns_errors_are_not_hidden(model, options, message):
    with pytest.raises(ValueError, match=message):
        fr.evaluate(model, *load_wine(return_X_y=True), cv=4, on_error="raise", **options)


@pytest.mark.filterwarnings("ignore::fastresample.errors.FitFailedWarning")
def test_more_draws_than_rows_fail_only_where_scikit_learn_refuses_them():
    X, y = load_diabetes(return_X_y=True)
    cv = [(np.arange(size), np.arange(400, 440)) for size in (50, 300)]
    model = RandomForestRegressor(2, max_samples=100)
    fast, real = (fr.evaluate(model, X, y, cv=cv, engine=e) for e in ("fast", "generic"))
    np.testing.assert_array_equal(np.isnan(fast.scores()), np.isnan(real.scores()))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("train_scores", [False, True])
def test_a_tie_that_rounding_decides_goes_to_scikit_learn(sign, train_scores):
    # Balanced, the three classes weigh the same, so parting the first or the last is equally good.
    y = np.repeat([0, 1, 2, 0, 1, 2], [39, 23, 13, 1, 1, 1])
    X, cv = sign * y[:, None], [(np.arange(75), np.arange(75, 77))]
    model = DecisionTreeClassifier(max_depth=1, class_weight="balanced")
    result = fr.evaluate(model, X, y, cv=cv, scoring="brier", train_scores=train_scores)
    chances = real_fit(model, X, y, *cv[0])
    assert result.scores() == pytest.approx(((chances - np.eye(3)[:2]) ** 2).sum(axis=1).mean())
    assert "equally good" in result.engines["DecisionTreeClassifier"].reason


@pytest.mark.parametrize(("unit", "second", "n_fallbacks"), [(0.1, 0, 1), (1, 0, 0), (0.1, 1, 0)])
def test_a_tie_between_columns(unit, second, n_fallbacks):
    """It stays on the path if sums are exact, or if no row can tell the cuts apart."""
    X = np.repeat([[0, 1], [1, 0], [0, second]], [9, 11, 1], axis=0)
    cv = [(np.arange(20), np.array([20]))]
    result = fr.evaluate(DecisionTreeRegressor(), X, unit * X[:, 0], cv=cv, scoring="mse")
    assert result.engines["DecisionTreeRegressor"].n_fallbacks == n_fallbacks


@pytest.mark.parametrize(("class_weight", "n_fallbacks"), [("balanced", 1), (None, 0)])
def test_a_small_nodes_tie_counts_if_classes_are_balanced(class_weight, n_fallbacks):
    X = np.repeat([[0, 1], [1, 0], [0, 0]], [2, 5, 1], axis=0)
    model, cv = DecisionTreeClassifier(class_weight=class_weight), [(np.arange(7), np.array([7]))]
    result = fr.evaluate(model, X, X[:, 0], cv=cv, scoring="accuracy")
    assert result.engines["DecisionTreeClassifier"].n_fallbacks == n_fallbacks
