"""Histogram boosting against scikit-learn's own fits, whose predictions it gives bit for bit."""

import signal
import threading
import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone, is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_limits

import fastresample as fr
from fastresample import compat
from fastresample._core._rows import RowSets
from fastresample._core._task import make_task
from fastresample.errors import ResamplingWarning
from fastresample.fitters._fast import PreparedPaths
from fastresample.fitters._protocol import Request
from fastresample.fitters._registry import find_path
from fastresample.fitters.paths.boosting.histograms import _fit, _histograms
from fastresample.splitters._block import Block

pytestmark = pytest.mark.paths

N_ROWS, N_ASKED = 700, 150
FOLDS = KFold(4, shuffle=True, random_state=0)


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):  # On a busy machine, OpenMP's threads wait long for one another.
        yield


def classifier(**params):
    return HistGradientBoostingClassifier(**{"max_iter": 8, "min_samples_leaf": 5, **params})


def regressor(**params):
    return HistGradientBoostingRegressor(**{"max_iter": 8, "min_samples_leaf": 5, **params})


def table(model, n_classes=2, n_rows=N_ROWS):
    """Crowded, tied, binary, constant, repeated and gappy columns; the last two hold categories."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 9))
    X[:, 1], X[:, 2], X[:, 3] = (3 * X[:, 1]).round(), X[:, 2] > 1, 7.0
    X[:, 4], X[:, 5] = np.maximum(X[:, 4], -0.5), -X[:, 1]
    X[:, 7], X[:, 8] = rng.integers(-2, 12, n_rows), rng.integers(3, size=n_rows) / 2
    y = X[:, 0] + np.sin(X[:, 1]) + X[:, 2] + X[:, 7] % 3 + rng.normal(size=n_rows)
    for column in (0, 1, 6, 7):
        X[(rng.random(n_rows) < 0.15) & (y > column / 7), column] = np.nan
    X[-N_ASKED::7, [[4], [8]]], X[-3:, 7] = np.nan, 99  # Only where nothing is trained.
    if is_classifier(model):
        return X, np.searchsorted(np.quantile(y, np.linspace(0.1, 1, n_classes + 1)[1:-1]), y)
    return X, np.exp(y / 2)


def on_path(models, X, y, train, asked, weights=None):
    """Each model's raw predictions, or the reason why there are none."""
    task = make_task(X, y, is_classification=is_classifier(models[0]), sample_weight=weights)
    output = "decisions" if is_classifier(models[0]) else "values"
    paths = PreparedPaths([find_path(model, task) for model in models], task, 0)
    assert len(paths.families) == 1
    results = paths.predict(Block.whole(train), RowSets.single(asked), Request({output}, 0))
    return [next(iter(each.reasons or ()), each.predictions[0][output]) for each in results]


def assert_identical(models, X, y, weights=None, has_copies=False):
    train, asked = np.split(np.arange(len(y)), [len(y) - N_ASKED])
    if has_copies:
        train = np.random.default_rng(1).choice(train, train.size)
    rows = X.iloc if hasattr(X, "iloc") else X
    weighted = {} if weights is None else {"sample_weight": weights[train]}
    for model, ours in zip(models, on_path(models, X, y, train, asked, weights), strict=True):
        real = clone(model).fit(rows[train], y[train], **weighted)
        theirs = getattr(real, "decision_function", real.predict)(rows[asked])
        np.testing.assert_array_equal(ours, theirs.reshape(N_ASKED, -1))
    return real


def uneven_weights(n_rows=N_ROWS):
    return np.random.default_rng(2).uniform(-0.3, 3, n_rows).clip(0)


@pytest.mark.parametrize("make", [classifier, regressor])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"max_leaf_nodes": None, "min_samples_leaf": 1, "max_iter": 3},
        {"max_leaf_nodes": 2, "learning_rate": 1},
        {"max_depth": 3, "l2_regularization": 2.5},
        {"min_samples_leaf": 400},
        {"max_bins": 2},
        {"max_bins": 140},
        {"max_features": 0.3, "random_state": 5},
        {"max_features": 0.95, "random_state": np.random.RandomState(3)},
        {"categorical_features": [7, 8]},
        {"categorical_features": np.arange(9) == 7, "max_features": 0.6, "random_state": 1},
    ],
    ids=lambda setting: "-".join(setting),
)
def test_settings(make, params):
    model = make(**params)
    assert_identical([model], *table(model))
    assert_identical([model], *table(model, 3), uneven_weights(), has_copies=True)


@pytest.mark.parametrize(
    "loss", ["squared_error", "absolute_error", "quantile", "poisson", "gamma"]
)
@pytest.mark.parametrize("weights", [None, uneven_weights(), uneven_weights().round()], ids=type)
def test_losses_with_early_stopping(loss, weights):
    model = regressor(
        loss=loss, quantile=0.7, early_stopping=True, n_iter_no_change=2, learning_rate=0.5,
        max_iter=60, max_leaf_nodes=8, random_state=0,
    )  # fmt: skip
    assert assert_identical([model], *table(model), weights).n_iter_ < 60


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("size", [0.2, 40, None])
def test_classes_with_early_stopping(n_classes, size):
    model = classifier(
        early_stopping=True, validation_fraction=size, n_iter_no_change=3, tol=0.05, max_iter=60,
        max_leaf_nodes=6, categorical_features=[7], random_state=4,
    )  # fmt: skip
    assert assert_identical([model], *table(model, n_classes)).n_iter_ < 60


@pytest.mark.parametrize("class_weight", ["balanced", {0: 0.3, 1: 2}])
def test_class_weights_go_by_number_and_not_by_label(class_weight):
    model = classifier(class_weight=class_weight)
    X, y = table(model)
    assert_identical([model], X, np.array(["no", "yes"])[y])
    assert_identical([model], X, y + 1, uneven_weights())


@pytest.mark.parametrize("has_few_values", [False, True])
def test_wider_tables(has_few_values):
    """Their histograms are summed a word at a time, or from lists that leave bins out."""
    model = classifier(max_iter=5)
    X, y = table(model, 3)
    more = np.random.default_rng(3).normal(size=(N_ROWS, 12)) + y[:, None] / 4
    assert_identical([model], np.hstack([X, more.round() // 2 if has_few_values else more]), y)


def test_log_odds_beyond_the_usual_formula():
    model = classifier(learning_rate=20, max_iter=4)
    real = assert_identical([model], *table(model))
    assert real.decision_function(table(model)[0]).min() < -37


def test_sums_that_round_are_taken_in_the_estimators_order():
    weights = 10 ** np.random.default_rng(0).uniform(-12, 3, N_ROWS)
    for model in (regressor(), regressor(max_bins=77), classifier(learning_rate=1, max_iter=25)):
        assert_identical([model], *table(model), weights)


@pytest.mark.parametrize(("n_rows", "is_weighted"), [(10_400, False), (223_000, True)])
def test_many_rows_stop_early_and_are_sampled_for_the_bins(n_rows, is_weighted):
    model = regressor(max_iter=2, max_leaf_nodes=6, random_state=0)
    X, y = table(model, n_rows=n_rows)
    weights = uneven_weights(n_rows) if is_weighted else None
    assert assert_identical([model], X[:, :2], y, weights).do_early_stopping_


@pytest.mark.parametrize("params", [{}, {"early_stopping": True, "tol": 0.05, "random_state": 0}])
def test_candidates_share_one_fit_over_max_iter(params):
    models = [classifier(max_iter=n, n_iter_no_change=2, **params) for n in (9, 1, 20, 2, 9)]
    assert_identical(models, *table(models[0]))


def frame_with_categories(model):
    X, y = table(model)
    frame = pd.DataFrame(X[:, :7], columns=list("abcdefg"))
    names = [None if np.isnan(code) else f"kind {code:.0f}" for code in X[:, 7]]
    frame.insert(2, "kind", pd.Categorical(names, sorted({*names} - {None}, reverse=True)))
    frame["level"] = pd.Categorical(np.nan_to_num(2 * X[:, 8]).astype(int))
    return frame, y


@pytest.mark.parametrize("given", ["from_dtype", ["kind", "b"], [2]])
def test_categories_of_a_frame(given):
    model = regressor(categorical_features=given)
    assert_identical([model], *frame_with_categories(model))


def test_categories_of_a_polars_frame():
    frame, y = frame_with_categories(regressor())
    kinds = [None if pd.isna(name) else name for name in frame["kind"]]
    X = pl.DataFrame({"a": frame["a"].to_numpy(), "kind": pl.Series(kinds, dtype=pl.Categorical)})
    assert_identical([regressor(categorical_features=["kind"])], X, y)


def test_numerals_in_a_polars_frame_are_categories_only_if_the_estimator_sees_them():
    X, y = table(regressor())
    kinds = pl.Series([f"{code:.0f}" for code in np.nan_to_num(X[:, 7])], dtype=pl.Categorical)
    engine_of(regressor(), pl.DataFrame({"c": X[:, 2], "kind": kinds}), y)


def engine_of(model, X, y, **options):
    """After comparing its scores with `cross_val_score`."""
    result = fr.evaluate(model, X, y, cv=FOLDS, scoring="r2", **options)
    expected = cross_val_score(model, X, y, cv=FOLDS, scoring="r2")
    np.testing.assert_allclose(result.scores(), expected, rtol=1e-12)
    return next(iter(result.engines.values()))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("steps", [[], [StandardScaler()]])
def test_the_engine_is_exact(steps, dtype):
    X, y = table(regressor())
    engine = engine_of(make_pipeline(*steps, regressor()), X.astype(dtype), y)
    assert (engine.kind, engine.n_fallbacks) == ("exact", 0)


def test_a_frame_with_text_passes_the_check():
    assert engine_of(regressor(), *frame_with_categories(regressor())).kind == "exact"


def test_categories_that_earlier_steps_make_are_not_read_as_numbers():
    X, y = table(regressor())
    frame = pd.DataFrame({"kind": np.nan_to_num(X[:, 7]).astype(int), "c": X[:, 2]})
    step = FunctionTransformer(lambda X: X.astype({"kind": "category"}))
    model, cv = make_pipeline(step, regressor(max_iter=2)), KFold(20)
    options = {"cv": cv, "scoring": "neg_mean_squared_error"}
    ours = fr.evaluate(model, frame, y, inference="quick", **options).scores()
    np.testing.assert_allclose(ours, cross_val_score(model, frame, y, **options), rtol=1e-12)


def test_compat_gives_the_scores_of_a_seeded_model():
    model = classifier(max_features=0.5, early_stopping=True, random_state=42)
    ours, theirs = (
        score(model, *table(model), cv=FOLDS, scoring="roc_auc")
        for score in (compat.cross_val_score, cross_val_score)
    )
    np.testing.assert_allclose(ours, theirs, rtol=1e-12)


@pytest.mark.parametrize(
    ("params", "n_rows"),
    [({"max_features": 0.5}, N_ROWS), ({"early_stopping": True}, N_ROWS), ({}, 14_000)],
)
def test_unseeded_draws_come_from_the_runs_seed(params, n_rows):
    model = regressor(max_iter=2, **params)
    X, y = table(model, n_rows=n_rows)
    first, again, other = (fr.evaluate(model, X, y, cv=FOLDS, random_state=n) for n in (0, 0, 1))
    assert [engine.kind for engine in first.engines.values()] == ["equivalent"]
    assert (first.scores("rmse") == again.scores("rmse")).all()
    assert (first.scores("rmse") != other.scores("rmse")).all()


def test_an_exact_run_does_not_draw_on_its_own():
    train = np.arange(10_001) % N_ROWS
    (reason,) = on_path([regressor()], *table(regressor()), train, train[:5])
    assert "stops early" in reason


@pytest.mark.parametrize("steps", [[], [FunctionTransformer()]])
@pytest.mark.parametrize(
    "options", [{"cv": fr.Bootstrap(20)}, {"cv": 20, "groups": np.arange(N_ROWS) % 40}]
)
def test_early_stopping_warns_of_split_groups_and_copies(steps, options):
    model = make_pipeline(*steps, regressor(max_iter=1, early_stopping=True))
    X, y = table(model)
    with pytest.warns(ResamplingWarning, match=r"on both sides.*\[20 times\]"):
        result = fr.evaluate(model, X[:, 2:4], y, inference="quick", engine="fast", **options)
    assert [engine.n_fallbacks for engine in result.engines.values()] == [0]


def test_splits_that_are_handed_back():
    rows = np.arange(N_ROWS)

    def reason(model, X, y, weights=None):
        return on_path([model], X, y, rows[:500], rows[500:], weights)[0]

    X, y = table(regressor())
    assert "refuse" in reason(regressor(loss="gamma"), X, y - 1)
    assert "refuse" in reason(regressor(), X, y, 1.0 * (rows >= 500))
    assert "refuse" in reason(regressor(categorical_features=[6]), X, y)
    assert "refuse" in reason(classifier(), X, rows >= 500)
    assert "refuse" in reason(classifier(early_stopping=True), X, rows % 500 == 0)
    assert "refuse" in reason(classifier(class_weight={"a": 2}), X, rows % 2)
    assert "overflow" in reason(regressor(), X, y * 1e40)
    assert "only gaps" in reason(regressor(), np.where(rows[:, None] < 500, np.nan, X), y)
    assert "single category" in reason(regressor(categorical_features=[7]), X * 0, y)
    assert "quantile" in reason(regressor(loss="absolute_error"), X, y, np.full(N_ROWS, 0.1))


def test_a_cut_between_tied_categories(monkeypatch):
    rows, model = np.arange(400 + N_ASKED), regressor(categorical_features=[0], max_depth=1)
    X, y = rows[:, None] % 4, 1.0 * (rows % 4 == 0)  # No scan passes the middle.
    model.set_params(min_samples_leaf=150)
    if _fit._HAS_GLIBC:
        assert_identical([model], X, y)
    monkeypatch.setattr(_fit, "_HAS_GLIBC", False)
    assert "platform" in on_path([model], X, y, rows[:400], rows)[0]


def test_a_stop_that_rounding_decides_is_handed_back():
    X, y = table(regressor())
    model = regressor(early_stopping=True, validation_fraction=None, n_iter_no_change=1)
    scores, rows = clone(model).fit(X, y).train_score_, np.arange(N_ROWS)
    (reason,) = on_path([model.set_params(tol=scores[1] - scores[0])], X, y, rows, rows)
    assert "when to stop" in reason
    (reason,) = on_path([model.set_params(tol=0, learning_rate=1e-17)], X, y, rows, rows)
    assert "when to stop" in reason


def test_histograms_past_the_budget_are_left_to_the_estimator(monkeypatch):
    monkeypatch.setattr(_fit, "_MOST_HISTOGRAM_BYTES", 10_000)
    assert "memory" in engine_of(regressor(), *table(regressor())).reason


@pytest.mark.parametrize(
    "params",
    [
        {"monotonic_cst": [1] + [0] * 8},
        {"interaction_cst": "pairwise"},
        {"scoring": "r2", "early_stopping": True, "random_state": 0},
    ],
)
def test_settings_that_run_generic(params):
    engine = engine_of(regressor(max_iter=2, **params), *table(regressor()))
    assert engine.kind == "generic"
    assert next(iter(params)) in engine.reason


def test_large_data_go_to_the_estimator_if_it_has_many_threads(monkeypatch):
    monkeypatch.setattr(_histograms, "_CELLS_OF_OVERHEAD", 1000)
    model = regressor(max_iter=2)
    for n_threads, mode, kind in [
        (2, "auto", "exact"),
        (8, "auto", "generic"),
        (8, "fast", "exact"),
    ]:
        monkeypatch.setattr(_histograms, "count_openmp_threads", lambda n=n_threads: n)
        assert engine_of(model, *table(model), engine=mode).kind == kind


def test_ctrl_c_ends_a_long_fit(request):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # Off in a background job.
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    X, y = table(regressor())
    rows, n_threads = np.arange(N_ROWS), threading.active_count()
    on_path([regressor()], X, y, rows, rows)  # Compiles.
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    started = time.perf_counter()
    with pytest.raises(KeyboardInterrupt):
        on_path([regressor(max_iter=10**6)], X, y, rows, rows)
    while threading.active_count() > n_threads and time.perf_counter() < started + 3:
        time.sleep(0.01)
    assert time.perf_counter() < started + 2.2
