"""What is particular to the logistic, elastic net, discriminant, naive Bayes and dummy paths."""

import warnings
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fastresample as fr
from fastresample._core._jit import kernel
from fastresample._core._rows import RowSets
from fastresample._core._simd import LANES, exponential, load, logarithm, store
from fastresample._core._types import Floats, OutFloats
from fastresample.splitters._block import Block
from tests.fitters.paths.cases import Case, logistic
from tests.fitters.paths.test_fast_path_contract import (
    SCALERS,
    Data,
    assert_close,
    assert_runs_generic,
    draw,
    make_data,
    part,
    refit,
    run_path,
    task_of,
    with_scaler,
)

pytestmark = pytest.mark.paths

FOLDS = KFold(5, shuffle=True, random_state=0)
COMPARED = Counter()
"""By estimator, the splits that `check_block` has compared."""


def engine_of(result):
    (engine,) = result.engines.values()
    return engine


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


def check_block(cases, scaler, data, block):
    """Gives, by case and split, whether the path handed the split back."""
    task = task_of(cases[0].estimator, data)
    models = [with_scaler(case.estimator, scaler) for case in cases]
    fits = run_path(models, task, block, block.test)
    for case, fitted in zip(cases, fits, strict=True):
        for split in np.flatnonzero(~fitted.failed & (block.test.sizes > 0)):
            expected = refit(case, scaler, data, block.train[split], block.test[split])
            assert_close(part(fitted, block.test.span(split)), expected, case.tolerance)
            COMPARED[type(case.estimator)] += 1
    return np.array([fitted.failed for fitted in fits])


def without(rows, n_rows):
    return Block.of_tests(0, np.arange(n_rows), RowSets.single(np.array(rows)))


def test_leave_one_out_logistic_equals_r(reference):
    table = reference.table("pima_tr")
    y = table.pop("type")
    result = fr.evaluate(
        logistic.logistic(C=np.inf, solver="newton-cholesky", tol=1e-10),
        np.column_stack(list(table.values())),
        y,
        cv=fr.LeaveOneOut(),
        scoring=["error", "brier", "log_loss"],
    )
    assert (engine_of(result).kind, engine_of(result).n_fallbacks) == ("equivalent", 0)
    expected = reference.values("loo_pima_logistic")
    tolerance = reference.tolerance("loo_pima_logistic")
    for metric in ("error", "brier", "log_loss"):
        assert result.estimate(metric) == pytest.approx(expected[metric], **tolerance)
    probabilities = result.predictions().probabilities[:, 1]
    assert probabilities == pytest.approx(expected["probabilities"], **tolerance)
    with pytest.warns(UserWarning, match="bias"):
        auc = result.rescore("roc_auc").estimate()
    assert auc == pytest.approx(expected["pooled_auc"], **tolerance)


def test_unscaled_breast_cancer_runs_generic():
    X, y = load_breast_cancer(return_X_y=True)
    with warnings.catch_warnings(action="ignore"):
        assert_runs_generic(LogisticRegression(), X, y, "a place that rounding decides")


def test_separable_classes_without_a_penalty_stop_where_scikit_learn_does():
    X, _, _ = make_data(LogisticRegression(), "plain")
    data = Data(X, 1 * (X[:, 0] > X[:, 1]))
    block = draw("k_fold", task_of(LogisticRegression(), data))
    assert not check_block([logistic.case(C=np.inf)], "alone", data, block).any()


@pytest.mark.parametrize("splitter", ["k_fold", "bootstrap", "nested"])
@pytest.mark.parametrize(
    "cases",
    [
        [logistic.case(C=C) for C in (1, 1e-4, np.inf, 100, 1)],
        [Case(Lasso(alpha)) for alpha in (0.1, 10, 1e-4, 0.5, 0.1)],
        [Case(GaussianNB(var_smoothing=smoothing)) for smoothing in (1e-9, 1, 0.01)],
    ],
    ids=["C", "alpha", "var_smoothing"],
)
def test_candidates_in_any_order_share_one_path(cases, splitter):
    data = make_data(cases[0].estimator, "weights")
    block = draw(splitter, task_of(cases[0].estimator, data))
    assert not check_block(cases, "scaled", data, block).any()


def test_many_classes_and_columns():
    X, y = load_digits(return_X_y=True)
    data = Data(X[y < 5], y[y < 5])
    block = without(range(0, len(data.y), 2), len(data.y))
    assert not check_block([logistic.case()], "scaled", data, block).any()


@pytest.fixture(scope="class")  # For a function that is once, around all its examples.
def compares_each_path():
    COMPARED.clear()
    yield
    assert len(COMPARED) == 4
    assert min(COMPARED.values()) >= settings.default.max_examples / 3


@pytest.mark.usefixtures("compares_each_path")
@given(
    seed=st.integers(0, 10**6),
    n_rows=st.integers(12, 90),
    n_columns=st.integers(1, 9),
    n_classes=st.integers(2, 4),
    strength=st.sampled_from([0.003, 0.1, 3.0]),
    scaler=st.sampled_from(list(SCALERS)),
    cv=st.sampled_from(["holdout", "bootstrap"]),
    is_discrete=st.booleans(),
)
def test_what_is_vouched_for_is_right(
    seed, n_rows, n_columns, n_classes, strength, scaler, cv, is_discrete
):
    rng = np.random.default_rng(seed)
    y = rng.permutation(n_rows) % n_classes
    X = rng.normal(size=(n_rows, n_columns)) + y[:, None] * rng.normal(size=n_columns)
    X = np.round(X / 2) if is_discrete else X * 10 ** rng.uniform(-1, 1, n_columns)
    X[:2] += [[0], [1]] * (X[0] == X[1])
    weights = rng.integers(4, size=n_rows) + 1.0 * (np.arange(n_rows) == 0)
    target = y + rng.normal(size=n_rows)
    for case, data in [
        (logistic.case(C=1 / strength, class_weight="balanced"), Data(X, y, weights)),
        (Case(Lasso(strength)), Data(X, target, weights)),
        (Case(LinearDiscriminantAnalysis()), Data(X, y)),
        (Case(GaussianNB()), Data(X, y, weights)),
    ]:
        check_block([case], scaler, data, draw(cv, task_of(case.estimator, data)).part(0, 1))


def test_even_odds_are_handed_back():
    X, y = np.eye(40)[:, 1:2], np.arange(40) % 2
    assert check_block([logistic.case()], "alone", Data(X, y), without([0, 1], 40)).all()


@pytest.mark.parametrize("is_encoded", [True, False])
@pytest.mark.parametrize(
    "model", [LinearDiscriminantAnalysis(), GaussianNB(), LogisticRegression()], ids=repr
)
def test_paths_leave_the_order_of_tied_rows_to_the_estimator(model, is_encoded):
    X, y = np.arange(100)[:, None] % 10, np.random.default_rng(2).permutation(100) % 2
    encoder = OneHotEncoder(drop="first", sparse_output=False)
    model, X = (
        (model, encoder.fit_transform(X)) if is_encoded else (make_pipeline(encoder, model), X)
    )
    result = fr.evaluate(model, X, y, cv=FOLDS, scoring="roc_auc", engine="fast")
    expected = cross_val_score(model, X, y, cv=FOLDS, scoring="roc_auc")
    np.testing.assert_allclose(result.scores(), expected, rtol=0, atol=1e-8)


def test_tied_ranks_do_not_cost_a_run_on_labels_its_path():
    levels, y = np.arange(120) % 12, (np.arange(120) // 12 < 2 + np.arange(120) % 2 * 5)
    result = fr.evaluate(GaussianNB(), np.eye(12)[levels], y, cv=FOLDS)
    assert (engine_of(result).kind, engine_of(result).n_fallbacks) == ("exact", 0)


def test_averages_of_a_float32_target_run_generic():
    X, y, _ = make_data(DummyRegressor(), "plain")
    result = fr.evaluate(DummyRegressor(strategy="median"), X[1:], y[1:].astype(np.float32))
    assert "y is float32" in engine_of(result).reason


def test_lasso_shares_out_columns_that_differ_only_in_test_rows_as_scikit_learn_does():
    X, y, _ = make_data(Lasso(), "duplicated")
    X[5, 3] += 4
    case = Case(Lasso(0.1))
    assert not check_block([case], "alone", Data(X, y), without([5], 60)).any()


def test_discriminant_hands_back_class_means_on_a_line():
    X, y, _ = make_data(LinearDiscriminantAnalysis(), "many")
    for label in range(3):
        X[y == label] += label + 1e-6 * X[label] - X[y == label].mean(axis=0)
    X, y = np.vstack([X, X[:1]]), np.append(y, 0)
    case = Case(LinearDiscriminantAnalysis())
    assert check_block([case], "alone", Data(X, y), without([60], 61)).all()


@pytest.mark.parametrize("model", [LinearDiscriminantAnalysis(), GaussianNB()], ids=repr)
def test_a_tie_between_classes_is_handed_back(model):
    X, y = np.array([[-0.3], [-0.1], [0.1], [0.3], [0.0]]), np.array([0, 0, 1, 1, 1])
    assert check_block([Case(model)], "alone", Data(X, y), without([4], 5)).all()


@pytest.mark.parametrize(
    ("model", "load", "scoring"),
    [
        (LinearDiscriminantAnalysis(), load_breast_cancer, "neg_log_loss"),
        (LinearDiscriminantAnalysis(), load_digits, "neg_log_loss"),
        (scaled(LinearDiscriminantAnalysis(solver="lsqr")), load_wine, "roc_auc_ovr"),
        (GaussianNB(), load_breast_cancer, "roc_auc"),
        (scaled(GaussianNB()), load_breast_cancer, "roc_auc"),
        (GaussianNB(), load_digits, "neg_log_loss"),
        (DummyClassifier(), load_wine, "neg_log_loss"),
        (DummyRegressor(strategy="median"), load_diabetes, "r2"),
    ],
)
def test_exact_paths_give_scikit_learns_scores_on_real_data(model, load, scoring):
    X, y = load(return_X_y=True)
    result = fr.evaluate(model, X, y, cv=FOLDS, scoring=scoring, engine="exact")
    assert engine_of(result).kind == "exact"
    assert engine_of(result).n_fallbacks < 5
    expected = cross_val_score(model, X, y, cv=FOLDS, scoring=scoring)
    np.testing.assert_allclose(result.scores(), expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (LogisticRegression(solver="sag", tol=0.01), "solver='sag'"),
        (LogisticRegression(C=np.inf, l1_ratio=0.5, solver="saga", tol=0.1), "without a penalty"),
        (LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"), "shrinkage='auto'"),
        (LinearDiscriminantAnalysis(solver="lsqr", priors=[0.5, 0.5]), "priors"),
        (GaussianNB(priors=[0.5, 0.500001]), "priors="),
        (DummyClassifier(strategy="stratified"), "random_state"),
        (DummyRegressor(strategy="constant", constant=[1.0]), "constant="),
        (Ridge(positive=True), "positive=True"),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:l1_ratio parameter is only used")  # 1.8 says so of C=inf.
def test_an_unsupported_parameter_runs_generic(model, reason):
    X, y, _ = make_data(model, "plain")
    assert_runs_generic(model, X, y, reason)


@pytest.mark.parametrize(
    "model",
    [LogisticRegression(solver="newton-cholesky"), ElasticNet(), LinearDiscriminantAnalysis()],
    ids=repr,
)
def test_wide_data_runs_generic(model):
    X = np.random.default_rng(0).normal(size=(24, 700))
    assert_runs_generic(model, X, np.arange(24) % 2, "the fast path takes")


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(C=-1),
        LogisticRegression(class_weight={5: 2}),
        ElasticNet(l1_ratio=2),
        LinearDiscriminantAnalysis(shrinkage=0.5),
        LinearDiscriminantAnalysis(n_components=2),
        GaussianNB(priors=[0.2, 0.3, 0.5]),
        DummyClassifier(strategy="constant", constant=7),
        DummyRegressor(strategy="quantile"),
    ],
    ids=repr,
)
def test_what_scikit_learn_refuses_gets_no_fast_path(model):
    X, y, _ = make_data(model, "plain")
    with pytest.raises((ValueError, NotImplementedError)):
        clone(model).fit(X, y)
    with pytest.raises(ValueError, match="engine='fast' is not possible"):
        fr.evaluate(model, X, y, engine="fast")


def test_class_weights_follow_text_labels():
    X, y, _ = make_data(LogisticRegression(), "plain")
    y = np.array(["yes", "no"])[y]
    model = LogisticRegression(class_weight={"yes": 4}, tol=1e-10)
    result = fr.evaluate(model, X, y, cv=FOLDS, scoring="neg_log_loss", engine="fast")
    assert engine_of(result).n_fallbacks <= 1  # So small a tol stalls the solver once.
    expected = cross_val_score(model, X, y, cv=FOLDS, scoring="neg_log_loss")
    np.testing.assert_allclose(result.scores(), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("strategy", "shares"), [("stratified", [0.7, 0.2, 0.1]), ("uniform", [1 / 3] * 3)]
)
def test_random_dummies_draw_their_shares(strategy, shares):
    X, y = np.zeros((100, 1)), np.repeat([0, 1, 2], [70, 20, 10])
    cv = fr.KFold(10, n_repeats=200, stratify=True)
    result = fr.evaluate(DummyClassifier(strategy=strategy), X, y, cv=cv, random_state=0)
    assert engine_of(result).kind == "equivalent"
    # 20,000 draws: a standard error of at most 0.0036.
    assert result.confusion_matrix().sum(axis=0) / 20_000 == pytest.approx(shares, abs=0.012)
    assert result.estimate() == pytest.approx(np.dot(shares, [0.7, 0.2, 0.1]), abs=0.012)
    assert result.std() > 0.1


@kernel
def _exponentials(values: Floats, out: OutFloats) -> None:
    for at in range(0, values.size, LANES):
        store(out, at, exponential(load(values, at)))


@kernel
def _logarithms(values: Floats, out: OutFloats) -> None:
    for at in range(0, values.size, LANES):
        store(out, at, logarithm(load(values, at)))


def test_the_vector_exponential_is_right_to_rounding():
    values = np.append(np.linspace(-300, 300, 39_996), [np.nan, -np.inf, 1e9, 0])
    out = np.empty_like(values)
    _exponentials(values, out)
    np.testing.assert_allclose(out, np.exp(np.clip(values, -300, 300)), rtol=1e-15)


def test_the_vector_logarithm_is_right_to_rounding():
    values = np.append(1 + np.logspace(-16, 300, 39_999), 1)
    out = np.empty_like(values)
    _logarithms(values, out)
    np.testing.assert_allclose(out, np.log(values), rtol=1e-15)
