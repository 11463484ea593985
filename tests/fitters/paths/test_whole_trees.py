"""Seeded trees and forests beside scikit-learn's own fits."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    _forest,
)
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fastresample as fr
from fastresample import compat
from fastresample._sklearn import (
    FOREST_DRAWS_BY_WEIGHT,
    TREES_PART_GAPS_AS_KNOWN,
    TREES_ROUND_AS_WRITTEN,
)
from fastresample.fitters.paths.trees.whole._forests import Forests
from fastresample.fitters.paths.trees.whole._grower import grower
from tests.fitters.paths.test_trees_path import assert_equal_fits, fast_fits, real_fit

pytestmark = [
    pytest.mark.paths,
    pytest.mark.skipif(not TREES_ROUND_AS_WRITTEN, reason="this build may round otherwise"),
]

KINDS = [
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
]
SETTINGS = {
    "max_depth": [1, 3, 6],
    "min_samples_leaf": [2, 5, 0.04],
    "min_samples_split": [3, 11, 0.2],
    "min_weight_fraction_leaf": [0.02, 0.2],
    "min_impurity_decrease": [0.002, 0.01],
    "max_leaf_nodes": [2, 7, 30],
    "max_features": [1, 2, 0.5, "sqrt", None],
    "splitter": ["random"],
    "bootstrap": [True, False],
    "class_weight": [{0: 3, 1: 1}],
}
FOLDS = KFold(4, shuffle=True, random_state=0)


def pick(rng, *options):
    return options[rng.integers(len(options))]


def awkward_table(rng, n_rows, n_columns):
    """Continuous, two-valued, rare, few-valued, constant and barely distinct columns."""
    normal, whole = rng.normal(size=(n_columns, n_rows)), rng.integers(30, size=(n_columns, n_rows))
    columns = (
        pick(rng, x, x.round(1), k % 2 * 3.5 - 1, k == 0, k % 5, k * 0, k * 4e-8)
        for x, k in zip(normal, whole, strict=True)
    )
    return np.column_stack(list(columns)).astype(float)


def engine_of(result):
    (engine,) = result.engines.values()
    return engine


@pytest.mark.filterwarnings("ignore:Using the fractional value")
@pytest.mark.parametrize("has_gaps", [False, True][: 1 + TREES_PART_GAPS_AS_KNOWN])
@pytest.mark.parametrize("kind", KINDS)
def test_whole_numbers_give_the_very_predictions(kind, has_gaps):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        X = awkward_table(rng, n_rows := pick(rng, 40, 150, 500), pick(rng, 1, 3, 9, 20))
        signal = X[:, 0] + rng.normal(size=n_rows)
        if has_gaps:
            X[rng.random(X.shape) < rng.choice([0, 0.1, 0.1, 0.6, 1], X.shape[1])] = np.nan
        model = kind(random_state=pick(rng, seed, np.random.RandomState(seed)))
        for name in model.get_params():
            if name in SETTINGS and rng.random() < 0.3:
                model.set_params(**{name: pick(rng, *SETTINGS[name])})
        if hasattr(model, "bootstrap"):
            drawn = pick(rng, None, 0.6, 20) if model.bootstrap else None
            model.set_params(n_estimators=3, max_samples=drawn)
        if is_classifier(model):
            model.set_params(criterion=pick(rng, "gini", "gini", "entropy"))
            y = signal.argsort().argsort() * pick(rng, 2, 2, 3, 5) // n_rows
        else:
            y = pick(rng, 3 * signal, np.column_stack([signal, rng.normal(size=n_rows)])).round()
        weights = pick(rng, None, rng.integers(4, size=n_rows).astype(float))
        train = pick(rng, rng.integers(n_rows, size=n_rows), rng.permutation(n_rows)[9:])
        arguments = X, y, train, np.arange(n_rows), weights
        actual, expected = fast_fits([model], *arguments)[0][0], real_fit(model, *arguments)
        np.testing.assert_array_equal(actual, expected, err_msg=f"{seed}: {model}")


def test_a_cut_that_gains_nothing_is_still_made():
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1], [2, 0], [2, 1]], (30, 1))
    X = np.column_stack([X[:, 0], X[:, 1] + 2 * (np.arange(180) // 6 % 2)]).astype(float)
    y = 1000.0 + (X[:, 0] == 1) * (2 * (X[:, 1] % 2) - 1) - (X[:, 0] != 1) * (X[:, 1] % 2 - 0.5)
    assert_equal_fits(DecisionTreeRegressor(random_state=0), X, 2 * y, np.arange(180))


@pytest.mark.parametrize("least_leaf", [1, 7])
@pytest.mark.parametrize("max_features", [None, 0.3])
@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_tall_tables_with_many_columns_of_each_kind(kind, max_features, least_leaf):
    """Histograms are subtracted and screened, and the two-valued columns fill several words."""
    rng = np.random.default_rng(0)
    fine, coarse = rng.normal(size=(900, 30)), rng.integers(12, size=(900, 6))
    flags = rng.random((900, 140)) < rng.uniform(0.02, 0.6, 140)
    X = rng.permutation(np.hstack([fine, coarse, flags]), axis=1)
    signal = fine[:, 0] + coarse[:, 0] / 4 + flags[:, ::20].sum(axis=1) + rng.normal(size=900)
    model = kind(max_features=max_features, min_samples_leaf=least_leaf, random_state=0)
    y = 1 * (signal > np.median(signal)) if is_classifier(model) else signal.round()
    arguments = X, y, rng.permutation(900)[:700], np.arange(900), None
    actual, expected = fast_fits([model], *arguments)[0][0], real_fit(model, *arguments)
    np.testing.assert_array_equal(actual, expected)


def test_columns_with_thousands_of_values():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 5))
    y = X.sum(axis=1) + 2 * rng.normal(size=len(X))
    for labels in (y > 0, np.digitize(y, [0, 1, 2])):
        model = RandomForestClassifier(1, random_state=0)
        assert_equal_fits(model, X, labels.astype(int), np.arange(8000))


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample", {0: 0.3, 1: 2.2}])
@pytest.mark.parametrize("bootstrap", [False, True])
def test_fractional_weights_agree_where_no_cuts_tie(class_weight, bootstrap):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(600, 4)), rng.uniform(0.2, 3, 600)
    y = np.digitize(X[:, 0] + 3 * rng.normal(size=600), [0, 2])
    model = RandomForestClassifier(3, max_depth=2, min_samples_leaf=40, random_state=0)
    model.set_params(class_weight=class_weight, bootstrap=bootstrap)
    assert_equal_fits(model, X, y, rng.integers(600, size=600), weights)


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(random_state=42),
        make_pipeline(StandardScaler(), RandomForestClassifier(5, random_state=42)),
        ExtraTreesClassifier(5, random_state=np.random.RandomState(42)),
    ],
)
def test_a_seeded_classifier_is_exact(model):
    X, y = load_breast_cancer(return_X_y=True)
    expected = cross_val_score(model, X, y, cv=FOLDS, scoring="roc_auc")
    result = fr.evaluate(model, X, y, cv=FOLDS, scoring="roc_auc", engine="exact")
    assert (engine_of(result).kind, engine_of(result).n_fallbacks) == ("exact", 0)
    np.testing.assert_allclose(result.scores(), expected, rtol=1e-12)
    actual = compat.cross_val_score(model, X, y, cv=FOLDS, scoring="roc_auc", engine="fast")
    np.testing.assert_allclose(actual, expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("model", "weight", "kind"),
    [
        (DecisionTreeRegressor(), 1, "equivalent"),
        (DecisionTreeClassifier(), 2, "exact"),
        (DecisionTreeClassifier(), 0.3, "equivalent"),
        (DecisionTreeClassifier(class_weight="balanced"), 1, "equivalent"),
        (RandomForestClassifier(3, class_weight="balanced_subsample"), 1, "equivalent"),
        (RandomForestClassifier(3), 0.3, "exact" if FOREST_DRAWS_BY_WEIGHT else "equivalent"),
    ],
)
def test_only_sums_of_whole_numbers_are_called_exact(model, weight, kind):
    X, y = load_wine(return_X_y=True)
    model = clone(model).set_params(random_state=0)
    result = fr.evaluate(model, X, y, cv=FOLDS, sample_weight=np.full(len(y), weight))
    assert engine_of(result).kind == kind


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
def test_other_draws_than_the_known_ones_mean_real_fits(kind, monkeypatch):
    def draw(seed, n_rows, n_draws, weights=None):
        return np.random.default_rng(seed).integers(n_rows, size=n_draws)

    monkeypatch.setattr(_forest, "_generate_sample_indices", draw)
    X, y = load_wine(return_X_y=True)
    engine = engine_of(fr.evaluate(kind(3, random_state=0), X, y, cv=FOLDS))
    assert engine.kind == "generic"
    assert "in a trial fit it differs" in engine.reason


@pytest.mark.parametrize(
    "model",
    [
        ExtraTreesRegressor(4),
        ExtraTreesRegressor(4, random_state=0),
        RandomForestRegressor(4, max_features=3, random_state=0),
    ],
    ids=str,
)
def test_branches_that_are_left_out_change_no_prediction(model):
    X, y = load_diabetes(return_X_y=True)
    given = [model], X, np.log(y), np.arange(300)
    few, every = fast_fits(*given, np.array([310, 400]))[0], fast_fits(*given, np.arange(442))[0]
    np.testing.assert_array_equal(few, every[:, [310, 400]])


@pytest.mark.skipif(not TREES_PART_GAPS_AS_KNOWN, reason="gaps mean real fits")
@pytest.mark.parametrize("kind", [ExtraTreesRegressor, RandomForestRegressor])
def test_our_own_draws_give_scikit_learns_mean_prediction(kind):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(50, 3)), np.ones(50), rng.integers(2, size=50)])
    y = X[:, 0] + rng.normal(size=50)
    X[::7, 1] = np.nan
    given = X, y, np.arange(35), np.arange(35, 50)
    trees = fast_fits([kind(1, max_features=2)], *given, n_fits=2000)[0]
    gaps = real_fit(kind(400, max_features=2, random_state=0), *given) - trees.mean(axis=0)
    # A mean of 400 independent trees, against one of 2,000: four standard errors.
    assert (np.abs(gaps) <= 4 * trees.std(axis=0) * np.sqrt(1 / 400 + 1 / 2000)).all()


def test_candidates_share_trees_where_those_are_the_same(monkeypatch):
    X, y = load_wine(return_X_y=True)
    models = [
        RandomForestClassifier(n_trees, max_depth=depth, random_state=0)
        for n_trees in (5, 2)
        for depth in (2, None, 30)
    ]
    calls, fit = [], Forests._fit
    monkeypatch.setattr(Forests, "_fit", lambda *given: calls.append(0) or fit(*given))
    given = X, y, np.arange(0, len(X), 2), np.arange(len(X))
    for model, actual in zip(models, fast_fits(models, *given), strict=True):
        np.testing.assert_array_equal(actual[0], real_fit(model, *given))
    assert len(calls) == 2  # No tree is 30 deep.


@pytest.mark.parametrize(("unit", "second", "n_fallbacks"), [(0.1, 0, 1), (1, 0, 0), (0.1, 1, 0)])
def test_a_large_nodes_tie_goes_back_if_rounding_decides_it(unit, second, n_fallbacks):
    X = np.repeat([[0, 1], [1, 0], [0, second]], [9, 11, 1], axis=0)
    model, cv = DecisionTreeRegressor(random_state=0), [(np.arange(20), np.array([20]))]
    result = fr.evaluate(model, X, unit * X[:, 0], cv=cv, scoring="mse", engine="fast")
    assert engine_of(result).n_fallbacks == n_fallbacks


def test_no_two_growers_share_a_name_under_which_cached_kernels_link():
    names = {grower(a, b).__qualname__ for a in (False, True) for b in (False, True)}
    assert len(names) == 4
