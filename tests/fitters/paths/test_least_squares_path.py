"""The least-squares path, and the generic fitter, against plain refits by scikit-learn."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import fastresample as fr

pytestmark = pytest.mark.paths

SPLITTERS = {
    "kfold": fr.KFold(3, random_state=0),
    "holdout": fr.Holdout(n_repeats=2, random_state=0),
    "bootstrap": fr.Bootstrap(2, random_state=0),
    "loo": fr.LeaveOneOut(),
    "rolling": fr.RollingOrigin(2, test_size=3),
}


def refit(model, X, y, splits, weights=None):
    """Held-out predictions, split by split."""
    key = f"{model.steps[-1][0]}__sample_weight" if isinstance(model, Pipeline) else "sample_weight"
    fits = (
        (clone(model).fit(X[a], y[a], **({} if weights is None else {key: weights[a]})), b)
        for a, b in splits
    )
    return [fitted.predict(X[test]) for fitted, test in fits]


def check(model, X, y, cv, weights=None, engine="fast"):
    """Compare all predictions with refits, and give the number of fallbacks."""
    result = fr.evaluate(
        model, X, y, cv=cv, sample_weight=weights, score_weight=np.ones(len(y)),
        engine=engine, keep="predictions",
    )  # fmt: skip
    splits = cv if isinstance(cv, list) else cv.split(X)
    expected = np.concatenate(refit(model, X, y, splits, weights))
    np.testing.assert_allclose(result.predictions().y_pred, expected, rtol=1e-8, atol=1e-8)
    return next(iter(result.engines.values())).n_fallbacks


def data(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=n_columns)
    return X, X[:, :3].sum(axis=1) + rng.normal(size=n_rows) + 3, rng


models = st.builds(
    lambda final, scaler: final if scaler is None else make_pipeline(scaler, final),
    st.builds(LinearRegression, fit_intercept=st.booleans())
    | st.builds(Ridge, alpha=st.sampled_from([1e-3, 1, 100]), fit_intercept=st.booleans()),
    st.none() | st.builds(StandardScaler, with_mean=st.booleans(), with_std=st.booleans()),
)


@settings(max_examples=4 * settings.default.max_examples)
@given(
    models,
    st.sampled_from(list(SPLITTERS)),
    st.sampled_from([1, 4, 9, 40]),
    st.sampled_from(["plain", "scales", "offset", "ties", "outputs"]),
    st.sampled_from([None, "real", "zeros"]),
    st.integers(0, 1000),
)
def test_predictions_equal_refits(model, cv, n_columns, twist, weighting, seed):
    X, y, rng = data(16, n_columns, seed)
    if twist == "scales":
        X *= 10.0 ** rng.integers(-3, 4, n_columns)
    elif twist == "offset":
        X += 1000
    elif twist == "ties":
        X = X.round()
    elif twist == "outputs":
        y = np.c_[y, rng.normal(size=16)]
    weights = None if weighting is None else rng.uniform(0.2, 3, 16)
    if weighting == "zeros":
        weights[::5] = 0
    n_fallbacks = check(model, X, y, SPLITTERS[cv], weights)
    assume(n_fallbacks < len(list(SPLITTERS[cv].split(X))))  # Else the path predicted nothing.


@pytest.mark.parametrize("offset", [10, 100, 1000])
@pytest.mark.parametrize("tol", [1e-6, 1e-15])
def test_wide_data_whose_centring_leaves_a_direction_of_rounding(offset, tol):
    X, y, _ = data(16, 40)
    check(LinearRegression(tol=tol), X + offset, y, SPLITTERS["kfold"])


@pytest.mark.parametrize("cv", SPLITTERS)
@pytest.mark.parametrize("shape", [(24, 3), (14, 60)])
def test_plain_data_needs_no_fallback(cv, shape):
    X, y, rng = data(*shape)
    assert check(LinearRegression(), X, y, SPLITTERS[cv]) == 0
    scaled = make_pipeline(StandardScaler(), Ridge())
    assert check(scaled, X, y, SPLITTERS[cv], rng.uniform(1, 2, len(y))) == 0


@pytest.mark.parametrize("cv", ["kfold", "bootstrap"])
@pytest.mark.parametrize("n_columns", [37, 110])
def test_larger_systems(cv, n_columns):
    X, y, rng = data(400, n_columns)
    scaled = make_pipeline(StandardScaler(), Ridge())
    assert check(scaled, X, y, SPLITTERS[cv], rng.uniform(1, 2, 400)) == 0


def test_given_splits_of_mixed_kinds():
    X, y, _ = data(30, 3)
    rows = np.arange(30)
    splits = [
        (rows[:9:-1], rows[:10]),
        (rows[:12], rows[20:]),
        (np.r_[rows[:9], rows[:4]], rows[9:]),
    ]
    assert check(Ridge(), X, y, splits) == 0


@given(st.integers(0, 1000), st.sampled_from(["fast", "generic"]))
@settings(max_examples=8)
def test_scores_equal_scikit_learns(seed, engine):
    X, y, rng = data(30, 4, seed)
    X *= 10.0 ** rng.integers(-2, 3, 4)
    y, w, cv = y.round(1) + 0.05, rng.integers(1, 4, 30), fr.KFold(3, random_state=seed)
    oracles = {
        "mse": sk.mean_squared_error,
        "rmse": sk.root_mean_squared_error,
        "mae": sk.mean_absolute_error,
        "mape": sk.mean_absolute_percentage_error,
        "median_ae": sk.median_absolute_error,
        "r2": sk.r2_score,
        "explained_variance": sk.explained_variance_score,
        "max_error": lambda a, b, sample_weight: sk.max_error(a, b),
    }
    result = fr.evaluate(
        Ridge(),
        X,
        y,
        cv=cv,
        scoring=list(oracles),
        sample_weight=w,
        train_scores=True,
        engine=engine,
    )
    assert result.engines["Ridge"].n_fallbacks == 0
    for side, on in enumerate(("train", "test")):
        splits = [(pair[0], pair[side]) for pair in cv.split(X)]
        pairs = list(zip(splits, refit(Ridge(), X, y, splits, w), strict=True))
        for name, oracle in oracles.items():
            expected = [oracle(y[rows], p, sample_weight=w[rows]) for (_, rows), p in pairs]
            np.testing.assert_allclose(result.scores(name, on=on), expected, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("engine", ["fast", "auto"])
def test_one_huge_cell(engine):
    X, y, _ = data(100, 3)
    X[17, 1] = 1e9
    check(LinearRegression(), X, y, fr.LeaveOneOut(), engine=engine)


@pytest.mark.parametrize("cv", ["kfold", "loo"])
@pytest.mark.parametrize("n_columns", [3, 30])
@pytest.mark.parametrize(
    "flaw", ["huge cell", "huge target", "huge weight", "rare", "constant", "duplicate", "dwarfed"]
)
def test_awkward_data_gives_the_scores_of_a_refit(flaw, n_columns, cv):
    X, y, _ = data(9, n_columns)
    weights = np.r_[1e12, np.ones(8)] if flaw == "huge weight" else None
    if flaw == "huge cell":
        X[4, 1] = 1e6
    elif flaw == "huge target":
        y[4] = 1e13
    elif flaw == "rare":
        X[:, 1] = np.arange(9) == 4
    elif flaw == "constant":
        X[:, 1] = 0.1
    elif flaw == "duplicate":
        X[:, 1] = X[:, 0]
    elif flaw == "dwarfed":
        X[:, 1] *= 1e7  # LinearRegression then drops the other columns.
    for model in (LinearRegression(), make_pipeline(StandardScaler(), Ridge())):
        check(model, X, y, SPLITTERS[cv], weights)


def test_only_the_doubtful_split_falls_back():
    X, y, _ = data(20, 3)
    X[:, 1] = np.arange(20) == 4
    assert check(LinearRegression(), X, y, fr.LeaveOneOut()) == 1


def test_only_constant_columns():
    assert check(Ridge(), np.ones((9, 2)), np.arange(9.0), SPLITTERS["kfold"]) == 0


class MyRidge(Ridge):
    pass


@pytest.mark.parametrize(
    ("model", "change", "options", "reason"),
    [
        (MyRidge(), None, {}, "subclass"),
        (Ridge(positive=True), None, {}, "positive=True; the fast path needs False"),
        (Ridge(solver="lsqr"), None, {}, "solver='lsqr'"),
        (Ridge(), scipy.sparse.csr_array, {}, "sparse"),
        (Ridge(), None, {"keep": "models"}, "keep='models'"),
        (Ridge(), None, {"scoring": lambda model, X, y: model.coef_[0]}, "needs the fitted model"),
        (Ridge(), None, {"params": {"sample_weight": np.ones(30)}}, "params"),
    ],
)
def test_what_runs_generic_says_why(model, change, options, reason):
    X, y, _ = data(30, 3)
    X = change(X) if change else X
    (engine,) = fr.evaluate(model, X, y, cv=4, **options).engines.values()
    assert engine.kind == "generic"
    assert reason in engine.reason
    with pytest.raises(ValueError, match="engine='fast' is not possible") as refusal:
        fr.evaluate(model, X, y, engine="fast", **options)
    assert reason in str(refusal.value)


def test_engine_modes():
    X, y, _ = data(30, 3)

    def kind(X=X, model=None, **options):
        (engine,) = fr.evaluate(model or Ridge(), X, y, **options).engines.values()
        return engine.kind

    assert [kind(engine=mode) for mode in ("auto", "exact", "fast")] == ["exact"] * 3
    assert kind(engine="generic") == "generic"
    assert (kind(cv=fr.Holdout()), kind(cv=fr.Holdout(), engine="fast")) == ("generic", "exact")
    single = X.astype(np.float32)
    assert (kind(single), kind(single, engine="fast")) == ("generic", "equivalent")
    assert kind(pd.DataFrame({"a": single[:, 0], "b": single[:, 1] > 0})) == "generic"
    assert kind(X[:, [0, 0, 1]] + 1e-6 * X[:, [2]] * [0, 1, 0], LinearRegression()) == "generic"


def test_the_check_catches_a_changed_estimator(monkeypatch):
    X, y, _ = data(30, 3)
    monkeypatch.setattr(Ridge, "predict", lambda self, X: X @ self.coef_ + self.intercept_ + 1e-6)
    assert "differs from the fast path" in fr.evaluate(Ridge(), X, y).engines["Ridge"].reason


def test_an_unknown_parameter_runs_generic(monkeypatch):
    X, y, _ = data(30, 3)
    monkeypatch.delitem(fr.fitters._registry.path_named("Ridge").rules[Ridge], "tol")
    assert "does not know Ridge's tol" in fr.evaluate(Ridge(), X, y).engines["Ridge"].reason


def test_an_invalid_parameter_raises_scikit_learns_error():
    with pytest.raises(ValueError, match="'alpha' parameter of Ridge"):
        fr.evaluate(Ridge(alpha=-1), *data(30, 3)[:2])


@pytest.mark.parametrize("degree", range(1, 11))
def test_leave_one_out_matches_r(reference, degree):
    auto = reference.table("auto")
    powers = np.vander((auto["horsepower"] - 100) / 100, degree + 1, increasing=True)
    basis = np.linalg.qr(powers)[0][:, 1:]
    result = fr.evaluate(LinearRegression(), basis, auto["mpg"], cv=fr.LeaveOneOut(), scoring="mse")
    expected = reference.values("loo_auto_poly")["mse"][degree - 1]
    assert result.estimate() == pytest.approx(expected, **reference.tolerance("loo_auto_poly"))
    engine = result.engines["LinearRegression"]
    assert (engine.kind, engine.n_fallbacks) == ("exact", 0)
