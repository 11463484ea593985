"""Each call runs in both libraries: results, errors, warnings and NumPy's state must agree."""

import functools
import inspect
import re
import warnings

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn import model_selection as sk
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.random_projection import GaussianRandomProjection
from sklearn.tree import DecisionTreeClassifier

import fastresample as fr
from fastresample import compat
from fastresample.procedures.compat import _permutation as _compat_permutation
from fastresample.procedures.compat import _splits as _compat_splits

pytestmark = pytest.mark.paths

N = 60
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 3))
VALUES = X @ [1.0, -2.0, 0.5] + RNG.normal(size=N)
TWO = (VALUES + RNG.normal(size=N) > 0).astype(int)
THREE = np.digitize(VALUES + RNG.normal(size=N), [-1, 1])
GROUPS = RNG.permutation(N) % 6
WEIGHTS = RNG.uniform(0.5, 2, N)
FUNCTIONS = compat.__all__
FOLDS = list(sk.KFold(4).split(X))

every_function = pytest.mark.parametrize("name", FUNCTIONS)


@pytest.fixture(autouse=True)
def short_permutation_tests_are_not_handed_back(monkeypatch):
    monkeypatch.setattr(_compat_permutation, "_FEWEST_PERMUTATIONS", 3)


def outcome(function, data, options):
    """The result or the error, the warnings, and the next draw from NumPy's global state."""
    np.random.seed(1)  # noqa: NPY002
    made = {key: value() if isinstance(value, Fresh) else value for key, value in options.items()}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*data, **made)
        except Exception as error:
            result = error
    told = sorted((each.category.__name__, steady(each.message)) for each in caught)
    return result, told, np.random.random()  # noqa: NPY002


class Fresh(functools.partial):
    """An argument that use changes, and so is made anew for each library."""


def steady(message):
    return re.sub(r"0x[0-9a-f]+", "", str(message))


def assert_same(ours, theirs):
    assert type(ours) is type(theirs), (ours, theirs)
    if isinstance(theirs, Exception):
        assert steady(ours) == steady(theirs)
    elif isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        for key in theirs:
            if key.endswith("_time"):
                assert (ours[key].shape, ours[key].dtype) == (theirs[key].shape, theirs[key].dtype)
                assert (ours[key] >= 0).all()
            else:
                assert_same(ours[key], theirs[key])
    elif isinstance(theirs, list | tuple):
        for own, other in zip(ours, theirs, strict=True):
            assert_same(own, other)
    elif isinstance(theirs, np.ndarray | np.generic):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        if theirs.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, rtol=1e-8, atol=1e-10)
        else:
            np.testing.assert_array_equal(ours, theirs)
    elif hasattr(theirs, "coef_"):
        assert_same(ours.coef_, theirs.coef_)
    else:
        assert ours == theirs


def compare(name, *data, engine="exact", raises=False, **options):
    """Gives our result. With ``raises=None`` the call may or may not fail."""
    if name == "permutation_test_score":
        options.setdefault("n_permutations", 3)
        options.setdefault("cv", 2)
    theirs = outcome(getattr(sk, name), data, options)
    ours = outcome(getattr(compat, name), data, {**options, "engine": engine})
    assert raises is None or isinstance(theirs[0], Exception) == raises, theirs[0]
    assert_same(ours[0], theirs[0])
    assert ours[1:] == theirs[1:]
    return ours[0]


@pytest.fixture
def real_fits(monkeypatch):
    """``real_fits(name, estimator, ...)`` counts the fits of the estimator in our function."""

    def count(name, estimator, *data, **options):
        kind = type(estimator[-1] if hasattr(estimator, "steps") else estimator)
        fits, fit = [], kind.fit

        @functools.wraps(fit)
        def counted(*given, **named):
            fits.append(1)
            return fit(*given, **named)

        with monkeypatch.context() as patch:
            patch.setattr(kind, "fit", counted)
            result = outcome(getattr(compat, name), (estimator, *data), options)[0]
        assert not isinstance(result, Exception), result
        return len(fits)

    return count


@every_function
def test_signatures(name):
    def described(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(each.name, each.kind, repr(each.default)) for each in parameters]

    assert described(compat) == [
        *described(sk),
        ("engine", inspect.Parameter.KEYWORD_ONLY, "'exact'"),
    ]


EXACT = [
    (Ridge(), VALUES),
    (make_pipeline(StandardScaler(), LinearRegression()), np.c_[VALUES, VALUES**2]),
    (KNeighborsRegressor(3), VALUES),
    (DummyRegressor(), VALUES),
    (KNeighborsClassifier(3), np.array(["b", "c", "a"])[THREE]),
    (LDA(), THREE),
    (GaussianNB(), TWO),
    (DummyClassifier(), TWO),
]


@every_function
@pytest.mark.parametrize(("model", "y"), EXACT, ids=lambda each: type(each).__name__)
def test_exact_paths_agree_and_spare_the_fits(name, model, y, real_fits):
    compare(name, model, X, y)
    if name == "permutation_test_score":
        assert real_fits(name, model, X, y, n_permutations=10) < 15  # Of 55.
    else:
        assert real_fits(name, model, X, y) == 1


@pytest.mark.parametrize(
    ("model", "y"),
    [(Ridge(), np.abs(VALUES) + 9), (LDA(), TWO), (GaussianNB(), THREE)],
)
def test_every_scoring_name(model, y, real_fits):
    def works(name):
        fitted = sklearn.clone(model).fit(X, y)
        score, told, _ = outcome(metrics.get_scorer(name), (fitted, X, y), {})
        return not (isinstance(score, Exception) or told)

    names = [name for name in metrics.get_scorer_names() if "mutual" not in name and works(name)]
    names = [name for name in names if name != "top_k_accuracy" and "likelihood" not in name]
    assert len(names) > 10
    compare("cross_validate", model, X, y, scoring=names, cv=2)
    assert real_fits("cross_validate", model, X, y, scoring=names, cv=2) == 1


@pytest.mark.parametrize("scoring", [["f1", "roc_auc"], ["f1", "average_precision"]])
def test_label_1_is_positive_even_if_it_is_the_lesser(scoring, real_fits):
    compare("cross_validate", GaussianNB(), X, TWO + 1, scoring=scoring, cv=2)
    assert real_fits("cross_validate", GaussianNB(), X, TWO + 1, scoring=scoring) == 1


def test_scorers_that_share_a_column_but_not_a_positive_class():
    options = {"scoring": ["average_precision", "roc_auc"], "cv": 3}
    compare("cross_validate", GaussianNB(), X, TWO + 1, **options)
    with pytest.raises(ValueError, match="positive class"):
        compat.cross_validate(GaussianNB(), X, TWO + 1, engine="fast", **options)


@pytest.mark.parametrize(
    "scoring",
    [
        {"b": "f1", "a": metrics.make_scorer(metrics.fbeta_score, beta=2, pos_label=0)},
        ("roc_auc", "neg_log_loss", "neg_mean_absolute_error"),
        metrics.get_scorer("average_precision"),
        metrics.make_scorer(metrics.log_loss, response_method="predict_proba"),
    ],
)
def test_scorers_of_predictions_stay_fast(scoring, real_fits):
    options = {"scoring": scoring, "return_train_score": True, "return_indices": True, "cv": 3}
    compare("cross_validate", LDA(), X, TWO, **options)
    assert real_fits("cross_validate", LDA(), X, TWO, **options) == 1


@pytest.mark.parametrize(
    "scoring",
    [
        lambda model, X, y: model.coef_[0],
        lambda model, X, y: {"first": model.coef_[0], "rows": len(y)},
        metrics.make_scorer(lambda y, predicted: y.index[0]),
        {"fine": "r2", "broken": lambda model, X, y: 1 / 0},
    ],
)
def test_the_users_own_scorers(scoring):
    compare("cross_validate", Ridge(), X, pd.Series(VALUES), scoring=scoring, cv=3)


class Refilling:
    """Yields one array again and again, and splits in another way on each call."""

    def __init__(self):
        self.rows = np.arange(N)

    def split(self, X, y=None, groups=None):
        for _ in range(3):
            self.rows[:] = np.roll(self.rows, 20)
            yield self.rows[20:], self.rows[:20]
        self.rows[:] = np.roll(self.rows, 1)

    def get_n_splits(self, *data, **more):
        return 3


SPLITTERS = {
    "unseeded": sk.KFold(3, shuffle=True),
    "unseeded, no partition": sk.ShuffleSplit(3, train_size=0.5, test_size=0.2),
    "shuffled training rows": sk.ShuffleSplit(3, random_state=0),
    "shared generator": Fresh(
        lambda: sk.KFold(3, shuffle=True, random_state=np.random.RandomState(0))
    ),
    "time": sk.TimeSeriesSplit(3),
    "ours": fr.KFold(3, random_state=0),
    "copies": fr.Bootstrap(3, random_state=0),
    "generator": Fresh(iter, FOLDS),
    "stateful": Fresh(Refilling),
    "one split": FOLDS[:1],
    "no splits": [],
    "lists": [(train.tolist(), test.tolist()) for train, test in FOLDS[:3]],
    "masks": [(each != GROUPS, each == GROUPS) for each in range(3)],
    "negative": Fresh(iter, [*FOLDS[:2], (np.arange(30), np.arange(-30, 0))]),
    "out of range": [*FOLDS[:2], (np.arange(30), np.array([N]))],
    "empty training set": [*FOLDS[:2], (np.arange(0), np.arange(30))],
    "overlap": [(np.arange(40), np.arange(start, start + 20)) for start in (0, 20, 40)],
    "triples": [(*pair, 0) for pair in FOLDS],
    "too many folds": N + 1,
}


@every_function
@pytest.mark.parametrize("cv", SPLITTERS.values(), ids=SPLITTERS)
def test_splitters(name, cv):
    compare(name, Ridge(), X, VALUES, cv=cv, raises=None)


@every_function
@pytest.mark.parametrize("cv", [sk.GroupKFold(3), sk.StratifiedGroupKFold(3), 3])
def test_groups(name, cv):
    compare(name, GaussianNB(), X, TWO, groups=GROUPS, cv=cv)


@pytest.mark.parametrize(
    "groups", [GROUPS.tolist(), [f"g{each}" for each in GROUPS], pd.Series(GROUPS.astype(str))]
)
def test_shuffles_within_groups_of_any_kind(groups):
    options = {"groups": groups, "cv": sk.GroupKFold(2), "raises": None}
    compare("permutation_test_score", Ridge(), X, VALUES, **options)


def test_leave_one_out(real_fits):
    options = {"cv": sk.LeaveOneOut(), "scoring": "neg_mean_squared_error"}
    compare("cross_val_score", Ridge(), X[:20], VALUES[:20], **options)
    assert real_fits("cross_val_score", Ridge(), X, VALUES, **options) == 1
    assert np.isnan(compare("cross_val_score", Ridge(), X[:8], VALUES[:8], cv=options["cv"])).all()


@every_function
def test_splits_beyond_the_memory_limit_go_to_scikit_learn_undrawn(name, monkeypatch, real_fits):
    monkeypatch.setattr(_compat_splits, "MAX_KEPT_ROWS", 10)
    compare(name, Ridge(), X, VALUES, cv=sk.KFold(3, shuffle=True))
    assert real_fits("cross_val_score", Ridge(), X, VALUES) == 5


INDEX = RNG.permutation(N)
KINDS = {
    "pandas": (pd.DataFrame(X, INDEX, list("abc")), pd.Series(THREE, INDEX)),
    "categories": (X, pd.Series(np.array(["x", "yy", "z"])[THREE], dtype="category")),
    "text series": (X, pd.Series(np.array(["x", "yy", "z"])[THREE])),
    "polars": (pl.DataFrame(X), pl.Series(THREE)),
    "lists": (X.tolist(), np.array(["x", "yy", "zzz"])[THREE].tolist()),
    "booleans": (X, TWO > 0),
    "small types": ((X * 99).astype(np.int16), THREE.astype(np.uint8)),
    "float32": (X.astype(np.float32), TWO.astype(np.float32)),
    "column": (X, TWO[:, None]),
    "sparse": (scipy.sparse.coo_matrix(X), TWO),
    "multilabel": (X, np.c_[TWO, THREE == 1]),
    "objects": (X, TWO.astype(object)),
    "missing": (np.where(np.arange(N)[:, None] == 0, np.nan, X), TWO),
    "continuous": (X, VALUES),
    "one class": (X, np.zeros(N, int)),
    "too short": (X, TWO[1:]),
    "no target": (X, None),
}


@pytest.mark.parametrize("data", KINDS.values(), ids=KINDS)
def test_kinds_of_data(data):
    model = KNeighborsClassifier(3)
    compare("cross_validate", model, *data, cv=3, raises=None)
    compare("cross_val_predict", model, *data, cv=3, raises=None)
    compare("cross_val_predict", model, *data, cv=3, method="predict_proba", raises=None)
    compare("permutation_test_score", GaussianNB(), *data, cv=2, raises=None)


@pytest.mark.parametrize(
    "y", [VALUES[:, None], pd.DataFrame({"y": VALUES}), THREE, VALUES.astype(np.float32), TWO > 0]
)
@pytest.mark.parametrize("model", [Ridge(), LinearRegression(), KNeighborsRegressor()], ids=repr)
def test_kinds_of_numeric_target(model, y):
    compare("cross_val_predict", model, X, y, cv=3)
    compare("cross_val_score", model, X, y, cv=3)


@every_function
def test_unsupervised(name):
    compare(name, KMeans(2, n_init=1), X, None, raises=name == "permutation_test_score")


@every_function
@pytest.mark.parametrize(
    ("model", "key"),
    [
        (Ridge(), "sample_weight"),
        (make_pipeline(StandardScaler(), Ridge()), "ridge__sample_weight"),
    ],
)
def test_weights_reach_the_fit_alone(name, model, key, real_fits):
    compare(name, model, X, VALUES, params={key: WEIGHTS})
    assert real_fits(name, model, X, VALUES, params={key: WEIGHTS.tolist()}) <= 5


@every_function
@pytest.mark.parametrize(
    "params",
    [
        {"sample_weight": None},
        {"sample_weight": 2.0},
        {"sample_weight": WEIGHTS[:, None]},
        {"sample_weight": np.arange(N) < 15},
        {"unknown": 1},
    ],
)
def test_other_fit_arguments(name, params):
    compare(name, Ridge(), X, VALUES, params=params, cv=FOLDS[::3], raises=None)


@every_function
def test_metadata_routing(name):
    with sklearn.config_context(enable_metadata_routing=True):
        model = Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        compare(name, model, X, VALUES, params={"sample_weight": WEIGHTS})
        compare(name, model, X, VALUES, groups=GROUPS, raises=True)


@pytest.mark.parametrize("y", [TWO * 2 - 1, np.array(["b", "c", "a"])[THREE]])
@pytest.mark.parametrize("method", ["predict_proba", "decision_function", "predict_log_proba"])
def test_methods(method, y, real_fits):
    compare("cross_val_predict", LDA(), X, y, method=method)
    n_fits = real_fits("cross_val_predict", LDA(), X, y, method=method)
    assert n_fits == (5 if method == "predict_log_proba" else 1)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_a_class_missing_from_a_training_set(method):
    y = np.where(np.arange(N) >= N - 3, 2, TWO)
    compare("cross_val_predict", LDA(), X, y, cv=FOLDS, method=method, raises=None)


def test_undefined_scores_are_scikit_learns(real_fits):
    y = np.where(np.arange(N) >= 45, 0, TWO)  # The last test set has no positives.
    options = {"cv": FOLDS, "scoring": ["recall", "roc_auc", "balanced_accuracy"]}
    result = compare("cross_validate", LDA(), X, y, **options)
    assert result["test_recall"][-1] == 0
    assert real_fits("cross_validate", LDA(), X, y, **options) == 2
    flat = np.where(np.arange(N) >= 45, 0, VALUES)
    options["scoring"] = ["r2", "neg_mean_absolute_percentage_error"]
    assert compare("cross_validate", Ridge(), X, flat, **options)["test_r2"][-1] == 0


def test_a_warning_on_the_first_split_wastes_no_fit(real_fits):
    options = {"scoring": "precision", "cv": 4}
    y = (np.arange(N) % 5 == 0).astype(int)
    assert not compare("cross_val_score", DummyClassifier(), X, y, **options).any()
    assert real_fits("cross_val_score", DummyClassifier(), X, y, **options) == 4


@pytest.mark.parametrize("error_score", [np.nan, -1, "raise"])
@pytest.mark.parametrize("order", [1, -1])
def test_one_split_that_fails(error_score, order):
    cv = [*FOLDS, (np.arange(2), np.arange(2, N))][::order]
    options = {"cv": cv, "error_score": error_score, "raises": error_score == "raise"}
    compare("cross_validate", KNeighborsClassifier(), X, TWO, **options)
    y = np.where(np.arange(N) < 2, 0, TWO)
    compare("cross_val_score", LogisticRegression(), X, y, **options)


def test_warnings_turned_into_errors_count_as_failed_scoring():
    y = np.where(np.arange(N) >= 45, 0, TWO)
    results = []
    for module in (compat, sk):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.simplefilter("error", sklearn.exceptions.UndefinedMetricWarning)
            results.append(module.cross_val_score(LDA(), X, y, cv=FOLDS, scoring="recall"))
    assert np.isnan(results[0][-1])
    assert_same(*results)


def test_saturated_probabilities():
    scoring = ["neg_log_loss", "roc_auc", "average_precision", "neg_brier_score"]
    cv = sk.RepeatedStratifiedKFold(n_splits=5, n_repeats=1, random_state=0)
    data = load_breast_cancer(return_X_y=True)
    for each in scoring:
        compare("cross_val_score", GaussianNB(), *data, cv=cv, scoring=each)


@pytest.mark.parametrize("seed", [2, 5, 6, 16, 18, 84])
def test_different_rows_whose_scores_tie_but_for_rounding(seed):
    rng = np.random.default_rng(seed)
    features, model = rng.integers(0, 2, (24, rng.integers(1, 4))), [GaussianNB(), LDA()][seed % 2]
    compare("cross_val_score", model, features * 1.0, np.arange(24) % 2, cv=3, scoring="roc_auc")


def test_tied_votes_stay_fast(real_fits):
    compare("cross_val_score", KNeighborsClassifier(3), X, TWO, scoring="roc_auc")
    assert real_fits("cross_val_score", KNeighborsClassifier(3), X, TWO, scoring="roc_auc") == 1


@pytest.mark.parametrize("counts", [(7, 13), (5, 7, 11), (3, 4, 5, 10), (2, 9, 9)])
def test_strata_of_shuffled_targets(counts):
    y = np.repeat(np.arange(len(counts)), counts)
    compare("permutation_test_score", GaussianNB(), X[: y.size], y, cv=3, n_permutations=15)


BAD = {
    "cv": [1, "five", 2.5, sk.KFold],
    "groups": [3, GROUPS[1:]],
    "scoring": ["rmse", "log_loss", [], ["r2", "r2"], {"r2"}, {1: "r2"}, metrics.r2_score, "f1"],
    "n_jobs": [0, 1.5],
    "verbose": [None, -1],
    "params": [[], [1]],
    "pre_dispatch": [None, 1.5],
    "error_score": ["skip", None],
    "return_train_score": [1],
    "return_estimator": [None],
    "return_indices": ["yes"],
    "method": ["transform", "predict_proba", None],
    "n_permutations": [0, 20.0],
    "random_state": [-1, "a"],
}


@every_function
@pytest.mark.parametrize("argument", BAD)
def test_bad_arguments(name, argument):
    for value in BAD[argument]:
        if argument in inspect.signature(getattr(sk, name)).parameters:
            compare(name, Ridge(), X, VALUES, raises=None, **{"cv": 2, argument: value})
        else:
            with pytest.raises(TypeError, match=argument):
                getattr(compat, name)(Ridge(), X, VALUES, **{argument: value})


@every_function
@pytest.mark.parametrize("model", [Ridge, None, Ridge(-1), Ridge(random_state="a")], ids=repr)
def test_bad_estimators(name, model):
    compare(name, model, X, VALUES, raises=True)


def test_fitted_models_and_progress_are_scikit_learns(capsys):
    compare("cross_validate", Ridge(), X, VALUES, return_estimator=True, verbose=2, cv=3)
    assert capsys.readouterr().out.count("[CV] END") == 6
    compare("cross_validate", Ridge(), X, VALUES, return_estimator=True, return_indices=True)


@every_function
def test_n_jobs(name):
    with joblib.parallel_config(backend="threading"):
        compare(name, Ridge(), X, VALUES, n_jobs=2)


@every_function
@pytest.mark.parametrize("model", [DecisionTreeClassifier(), DummyClassifier(strategy="uniform")])
def test_unseeded_estimators_draw_as_in_scikit_learn(name, model):
    compare(name, model, X, TWO, cv=sk.KFold(3, shuffle=True))


@every_function
def test_a_pipeline_with_a_random_step(name):
    model = make_pipeline(GaussianRandomProjection(2), Ridge())
    compare(name, model, X, VALUES, cv=sk.KFold(3, shuffle=True))


@pytest.mark.parametrize("random_state", [None, 7, Fresh(np.random.RandomState, 7)])
def test_shuffles_and_splits_draw_in_turns(random_state, monkeypatch):
    monkeypatch.setattr(_compat_permutation, "_ROWS_PER_BATCH", 400)
    options = {"cv": sk.StratifiedKFold(2, shuffle=True), "random_state": random_state}
    compare("permutation_test_score", GaussianNB(), X, TWO, n_permutations=6, **options)


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc", "precision"])
def test_ties_with_the_observed_score(scoring):
    y = np.arange(12) % 2
    options = {"cv": 2, "scoring": scoring, "n_permutations": 25}
    score, shuffled, _ = compare("permutation_test_score", GaussianNB(), X[:12], y, **options)
    assert np.isclose(shuffled, score).any()


@pytest.mark.parametrize(
    ("model", "y", "scoring"),
    [(LogisticRegression(), TWO, "neg_log_loss"), (Lasso(0.1), VALUES, "r2")],
)
def test_equivalent_paths_run_only_when_asked(model, y, scoring, real_fits):
    counts = [
        real_fits("cross_val_score", model, X, y, engine=engine)
        for engine in ("exact", "auto", "fast", "generic")
    ]
    assert counts == [5, 2, 1, 5]
    ours = compat.cross_val_score(model, X, y, scoring=scoring, engine="auto")
    assert ours == pytest.approx(sk.cross_val_score(model, X, y, scoring=scoring), abs=1e-3)
    assert real_fits("permutation_test_score", model, X, y, engine="auto", n_permutations=10) == 6


def test_a_random_path_follows_numpys_seed(real_fits):
    data, options = (DecisionTreeClassifier(max_features=1), X, TWO), {"engine": "auto"}
    first, second = (outcome(compat.cross_val_predict, data, options)[0] for _ in range(2))
    assert_same(first, second)
    assert (first != compat.cross_val_predict(*data, **options)).any()
    assert real_fits("cross_val_predict", *data, **options) == 1


@every_function
def test_engine_errors(name):
    function = getattr(compat, name)
    with pytest.raises(ValueError, match="engine='quick' is not valid"):
        function(Ridge(), X, VALUES, engine="quick")
    with pytest.raises(ValueError, match="not possible: KMeans has no fast path"):
        function(KMeans(), X, TWO, engine="fast")
    with pytest.raises(ValueError, match=r"not possible: Ridge has positive=True; .*False\. Use"):
        function(Ridge(positive=True), X, VALUES, engine="fast")


CLASSIFIERS = [GaussianNB(), LDA(), KNeighborsClassifier(3), DummyClassifier()]
OF_CLASSES = [
    *("accuracy", "balanced_accuracy", "f1", "precision", "recall", "matthews_corrcoef"),
    *("f1_macro", "f1_micro", "precision_macro", "precision_weighted", "recall_macro"),
    *("recall_weighted", "roc_auc", "roc_auc_ovr", "average_precision", "jaccard_macro"),
    *("neg_log_loss", "neg_brier_score"),
]
OF_VALUES = ["r2", "neg_max_error", "neg_median_absolute_error", "explained_variance"]


@settings(max_examples=settings.default.max_examples * 2)
@given(st.data())
def test_small_awkward_problems(data):
    """Few rows, rare classes and repeated values reach the corners by themselves."""
    rng = np.random.default_rng(data.draw(st.integers(0, 10_000)))
    n_rows, n_classes = int(rng.integers(10, 50)), rng.choice([0, 2, 2, 3])
    features = rng.normal(size=(n_rows, rng.integers(1, 4))).round(rng.choice([0, 1, 9]))
    if n_classes:
        y = rng.choice(n_classes, n_rows, p=rng.dirichlet(np.full(n_classes, 3)))
        features += y[:, None] * rng.choice([0, 1, 6])
        model, scoring = CLASSIFIERS[rng.integers(4)], str(rng.choice(OF_CLASSES))
    else:
        y = rng.normal(size=n_rows).round(rng.choice([0, 9]))
        model, scoring = EXACT[rng.integers(4)][0], str(rng.choice(OF_VALUES))
    cv = [4, sk.KFold(4, shuffle=True), sk.ShuffleSplit(4, test_size=4)][rng.integers(3)]
    options = {"cv": cv, "scoring": scoring, "return_train_score": bool(rng.integers(2))}
    compare("cross_validate", model, features, y, raises=None, **options)


def test_a_target_that_is_constant_within_groups():
    compare("permutation_test_score", Ridge(), X, GROUPS * 1.5, groups=GROUPS, cv=sk.GroupKFold(6))
