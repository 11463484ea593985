"""What every registered fast path promises, checked against refits by scikit-learn."""

import warnings
from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest
import scipy.sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import BayesianRidge, Ridge
from sklearn.model_selection import KFold, ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

import fastresample as fr
from fastresample._core._predictions import ABSENT_CLASS_DECISION
from fastresample._core._rows import RowSets, interleave
from fastresample._core._task import make_task
from fastresample.fitters._estimators import offered_outputs
from fastresample.fitters._fast import PreparedPaths
from fastresample.fitters._paths import PATHS
from fastresample.fitters._protocol import Request
from fastresample.fitters._registry import NoFastPath, find_path, path_named
from fastresample.splitters._block import Block
from fastresample.splitters._resolve import make_plan
from tests.fitters.paths.cases import Case, all_cases

pytestmark = pytest.mark.paths

CASES = all_cases()
THOROUGH = [case for case in CASES if case.thorough]
N_ROWS = 60

SCENARIOS = [
    "plain",
    "many",  # Three classes, or two targets.
    "weights",
    "zero_weights",
    "missing_class",
    "constant",
    "constant_in_training",
    "duplicated",
    "outlier",
    "offset",
    "float32",
    "wide",
]
SPLITTERS = {
    "k_fold": fr.KFold(3),
    "holdout": fr.Holdout(n_repeats=2),
    "leave_one_out": fr.LeaveOneOut(),
    "bootstrap": fr.Bootstrap(3),
    "rolling_origin": fr.RollingOrigin(2, test_size=8, max_train_size=40, gap=1),
    "foreign": ShuffleSplit(2, train_size=0.7, test_size=0.2, random_state=0),
    "nested": None,
}
SCALERS = {
    "alone": None,
    "scaled": StandardScaler(),
    "centred": StandardScaler(with_std=False),
    "divided": StandardScaler(with_mean=False),
}


class Data(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None = None


def make_data(estimator, *scenarios):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N_ROWS, 70 if "wide" in scenarios else 4))
    y = X[:, :3] @ [1, -0.7, 0.4] + 1.5 * rng.normal(size=N_ROWS)
    X = X * rng.uniform(0.5, 3, X.shape[1]) + rng.normal(size=X.shape[1])
    if is_classifier(estimator):
        y = np.digitize(y, [-0.9, 0.6] if "many" in scenarios else [0.3])
        if "missing_class" in scenarios:
            y = y + (y > 0)
            y[7] = 1
    elif "many" in scenarios:
        y = np.column_stack([y, X[:, 3] + rng.normal(size=N_ROWS)])
    if estimator.__sklearn_tags__().target_tags.positive_only:
        y = np.exp(y / 4)
    if "constant" in scenarios:
        X[:, 1] = 0.3
    if "constant_in_training" in scenarios:
        X[:, 1] = np.where(np.arange(N_ROWS) == 7, 2.0, 0.0)
    if "duplicated" in scenarios:
        X[:, 3] = X[:, 0]
    if "outlier" in scenarios:
        X[7, 2] = 1e9
    if "offset" in scenarios:
        X[:, 0] += 1000
    if "float32" in scenarios:
        X = X.astype(np.float32)
    weights = None
    if {"weights", "zero_weights"} & {*scenarios} and has_fit_parameter(estimator, "sample_weight"):
        weights = rng.uniform(0.2, 3, N_ROWS)
        weights[::5] *= "weights" in scenarios
    return Data(X, y, weights)


def with_scaler(estimator, scaler):
    return estimator if SCALERS[scaler] is None else make_pipeline(SCALERS[scaler], estimator)


def task_of(estimator, data):
    is_classification = is_classifier(estimator)
    return make_task(*data[:2], is_classification=is_classification, sample_weight=data.weights)


def draw(splitter, task):
    if splitter == "nested":  # Folds of a bootstrap sample, with a row's copies on one side.
        universe = np.sort(np.random.default_rng(1).integers(N_ROWS, size=N_ROWS + 20))
        folds = [universe[universe % 4 == fold] for fold in range(3)]
        return Block.of_tests(0, universe, RowSets.of(folds))
    plan = make_plan(SPLITTERS[splitter], task, 0)
    if splitter == "leave_one_out":
        return plan.block(6, 9)
    return plan.block(0, plan.design.n_splits)


def run_path(models, task, block, query):
    outputs = offered_outputs(models[0], task.truth.is_classification)
    paths = PreparedPaths([find_path(model, task) for model in models], task, 0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return paths.predict(block, query, Request(frozenset(outputs), 0))


def refit(case, scaler, data, train, rows):
    """scikit-learn's predictions, with a column for every class of the task."""
    X, y = data.X.astype(float), data.y
    model = clone(case.estimator).set_params(**case.refit_with)
    weighted = {} if data.weights is None else {"sample_weight": data.weights[train]}
    if SCALERS[scaler] is not None:
        X = clone(SCALERS[scaler]).fit(X[train]).transform(X)
    with warnings.catch_warnings(action="ignore"):
        return predictions_of(model.fit(X[train], y[train], **weighted), X, y, rows)


def predictions_of(model, X, y, rows):
    if not is_classifier(model):
        values = model.predict(X[rows]).reshape(len(rows), -1)
        return {"values": values, "std": np.zeros(len(rows))}
    shape = len(rows), y.max() + 1
    expected = {"labels": model.predict(X[rows]), "probabilities": np.zeros(shape)}
    if hasattr(model, "predict_proba"):
        expected["probabilities"][:, model.classes_] = model.predict_proba(X[rows])
    if hasattr(model, "decision_function"):
        given = model.decision_function(X[rows]).reshape(len(rows), -1)
        expected["decisions"] = given
        if shape[1] > 2:
            table = expected["decisions"] = np.full(shape, ABSENT_CLASS_DECISION)
            table[:, model.classes_] = np.hstack([-given, given]) if given.shape[1] == 1 else given
    return expected


def assert_close(actual, expected, tolerance):
    assert actual
    for output, array in actual.items():
        np.testing.assert_allclose(
            array, expected[output], rtol=tolerance, atol=tolerance, err_msg=output
        )


def part(fitted, entries):
    return {output: array[entries] for output, array in fitted.predictions[0].items()}


def compare(case, scaler, splitter, *scenarios):
    """Each split that the path vouches for is right. Gives a reason for each of the others."""
    data = make_data(case.estimator, *scenarios, *case.needs)
    task = task_of(case.estimator, data)
    block = draw(splitter, task)
    query = block.test
    if splitter != "leave_one_out":  # Rows from anywhere may be asked for.
        query = interleave([query, RowSets.tiled(np.array([58, 3, 3, 20]), len(block))])[0]
    try:
        (fitted,) = run_path([with_scaler(case.estimator, scaler)], task, block, query)
    except NoFastPath as obstacle:
        return [str(obstacle)] * len(block)
    for split in np.flatnonzero(~fitted.failed):
        expected = refit(case, scaler, data, block.train[split], query[split])
        assert_close(part(fitted, query.span(split)), expected, case.tolerance)
    return list(Counter(fitted.reasons).elements())


def assert_falls_back(case, scenario, reasons):
    assert any(case.falls_back[scenario] in reason for reason in reasons), reasons


def check(case, scaler, splitter, *scenarios):
    """The path vouches for every split, and is right, once the scenarios it declines are out."""
    declined = case.falls_back.keys() & {*scenarios}
    for scenario in declined:
        assert_falls_back(case, scenario, compare(case, scaler, splitter, scenario))
    reasons = compare(case, scaler, splitter, *({*scenarios} - declined))
    # These make row 7 special, and so the one split of three that holds it out.
    is_awkward = {"missing_class", "constant_in_training", "outlier"} & {*scenarios}
    assert len(reasons) <= bool(is_awkward), reasons


def test_every_registered_path_has_a_thorough_case():
    assert {type(case.estimator).__name__ for case in THOROUGH} == set(PATHS)
    assert {kind.__name__ for name in PATHS for kind in path_named(name).rules} == set(PATHS)


def test_a_path_without_cases_gets_one(monkeypatch):
    monkeypatch.setitem(PATHS, "BayesianRidge", PATHS["Ridge"])
    monkeypatch.setitem(path_named("Ridge").rules, BayesianRidge, {})
    assert [case.thorough for case in all_cases() if type(case.estimator) is BayesianRidge] == [
        True
    ]


@pytest.mark.parametrize(
    ("member", "stand_in"),
    [
        ("obstacle", lambda recipe, task: "it never runs"),
        ("predict", lambda path, block, query, into: [np.zeros(len(block), bool)]),
    ],
)
def test_a_path_that_only_falls_back_breaks_the_contract(member, stand_in, monkeypatch):
    monkeypatch.setattr(path_named("Ridge"), member, stand_in)
    with pytest.raises(AssertionError, match=r"never runs|ill-conditioned"):
        check(Case(Ridge()), "alone", "k_fold", "plain")


@pytest.mark.parametrize("case", CASES, ids=str)
def test_each_parameter(case):
    check(case, "alone", "k_fold", "plain")
    check(case, "scaled", "bootstrap", "many", "weights")
    check(case, "centred", "holdout", "zero_weights")
    check(case, "divided", "holdout", "many")


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("case", THOROUGH, ids=str)
def test_each_scenario(case, scenario):
    if scenario in case.skips:
        pytest.skip("scikit-learn's own answer is not unique")
    if scenario in case.falls_back:  # A scaler may mend that.
        alone, scaled = (compare(case, each, "k_fold", scenario) for each in ("alone", "scaled"))
        assert_falls_back(case, scenario, alone + scaled)
    else:
        check(case, "alone", "k_fold", scenario)
        check(case, "scaled", "k_fold", scenario)


@pytest.mark.parametrize("splitter", SPLITTERS)
@pytest.mark.parametrize("case", THOROUGH, ids=str)
def test_each_splitter(case, splitter):
    check(case, "alone", splitter, "many")
    check(case, "scaled", splitter, "zero_weights")


@pytest.mark.parametrize("splitter", ["k_fold", "bootstrap", "nested"])
@pytest.mark.parametrize("case", THOROUGH, ids=str)
def test_a_split_does_not_depend_on_its_block(case, splitter):
    scenarios = {"many", "weights"} - case.falls_back.keys()
    task = task_of(case.estimator, make_data(case.estimator, *scenarios))
    block, models = draw(splitter, task), [with_scaler(case.estimator, "scaled")]
    (together,) = run_path(models, task, block, block.test)
    last = block.part(2, 3)
    (alone,) = run_path(models, task, last, last.test)
    assert not alone.failed[0]
    assert not together.failed[2]
    assert_close(alone.predictions[0], part(together, block.test.span(2)), 0)


@pytest.mark.parametrize("scaler", ["alone", "scaled"])
@pytest.mark.parametrize("splitter", ["k_fold", "leave_one_out", "bootstrap"])
@pytest.mark.parametrize("case", THOROUGH, ids=str)
def test_held_out_targets_do_not_leak(case, splitter, scaler):
    data = make_data(case.estimator, "plain")
    block = draw(splitter, task_of(case.estimator, data)).part(0, 1)
    changed, rows = data.y.copy(), block.test[0]
    changed[rows] = 1 - changed[rows] if is_classifier(case.estimator) else 5 - 3 * changed[rows]
    before, after = (
        run_path([with_scaler(case.estimator, scaler)], task, block, block.test)[0]
        for task in (task_of(case.estimator, Data(data.X, y)) for y in (data.y, changed))
    )
    assert not before.failed[0]
    assert not after.failed[0]
    assert_close(after.predictions[0], before.predictions[0], case.tolerance)


@pytest.mark.parametrize("case", THOROUGH, ids=str)
def test_rows_outside_the_universe_leave_no_trace(case):
    data = make_data(case.estimator, "plain")
    block = draw("nested", task_of(case.estimator, data))
    changed = np.where(np.isin(np.arange(N_ROWS), block.universe), data.y, 1 - data.y)
    before, after = (
        run_path([case.estimator], task, block, block.test)[0]
        for task in (task_of(case.estimator, Data(data.X, y)) for y in (data.y, changed))
    )
    assert not (before.failed | after.failed).any()
    assert_close(after.predictions[0], before.predictions[0], 1e-12)


def assert_runs_generic(estimator, X, y, reason):
    cv = KFold(4, shuffle=True, random_state=0)
    scoring = "accuracy" if is_classifier(estimator) else "neg_mean_squared_error"
    if "random_state" in estimator.get_params():
        estimator = clone(estimator).set_params(random_state=0)
    result = fr.evaluate(estimator, X, y, cv=cv, scoring=scoring)
    (engine,) = result.engines.values()
    assert engine.kind == "generic"
    assert reason in engine.reason
    expected = cross_val_score(estimator, X, y, cv=cv, scoring=scoring)
    np.testing.assert_allclose(result.scores(), expected, rtol=1e-12)


@pytest.mark.parametrize("case", THOROUGH, ids=str)
def test_a_subclass_runs_generic(case):
    subclass = type("Custom", (type(case.estimator),), {})
    X, y, _ = make_data(case.estimator, "plain")
    assert_runs_generic(subclass(**case.estimator.get_params()), X, y, "subclass")


@pytest.mark.parametrize(
    "case", [c for c in THOROUGH if c.estimator.__sklearn_tags__().input_tags.sparse], ids=str
)
def test_sparse_input_runs_generic(case):
    X, y, _ = make_data(case.estimator, "plain")
    assert_runs_generic(case.estimator, scipy.sparse.csr_array(X), y, "sparse")
