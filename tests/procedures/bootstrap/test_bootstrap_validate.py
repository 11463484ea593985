"""Bootstrap validation against R, a plain loop over scikit-learn, and theory."""

import pickle
import warnings

import joblib
import numpy as np
import pytest
from sklearn import metrics as skm
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import ShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import fastresample as fr
from fastresample._core._task import make_task
from fastresample.engine import _resampling
from fastresample.errors import FitFailedWarning, ResamplingWarning, UndefinedScoreWarning
from fastresample.metrics._lookup import resolve_scoring
from fastresample.procedures._setup import prepare_model
from fastresample.procedures.bootstrap._bootstrap_validate import bootstrap_estimates
from fastresample.stats._point632 import point632, point632_plus

METHODS = ("apparent", "oob", "loo_bootstrap", ".632", ".632+", "optimism")


class Nearest(ClassifierMixin, BaseEstimator):
    """1-NN without scikit-learn's cost per call."""

    def fit(self, X, y):
        self.X_, self.y_, self.classes_ = X, y, np.unique(y)
        return self

    def predict(self, X):
        return self.y_[((X[:, None] - self.X_) ** 2).sum(axis=2).argmin(axis=1)]


class Mean(RegressorMixin, BaseEstimator):
    """Fails when it is not shown the row whose first column is `needs`."""

    def __init__(self, needs=None):
        self.needs = needs

    def fit(self, X, y):
        if self.needs is not None and self.needs not in X[:, 0]:
            raise RuntimeError("a row is missing")
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def regression(n=40, n_outputs=None):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 3))
    if n_outputs:
        return X, X[:, :n_outputs] + rng.normal(size=(n, n_outputs))
    return X, X @ [1, 0.5, 0] + rng.normal(size=n)


def classification(n=60):
    X, y = regression(n)
    return X, (y > 0).astype(int)


def all_of(result, metric=None, model=None):
    return {method: result.estimate(metric, model=model, method=method) for method in METHODS}


def plain_loop(estimator, X, y, samples, score, *, by_row, sign=1, weights=None):
    """All six estimates from their definitions. `score` takes truth, predictions and weights."""
    n = len(y)
    w = np.ones(n) if weights is None else weights

    def predictions(rows):
        model = clone(estimator).fit(X[rows], y[rows], sample_weight=w[rows])
        return model.predict_proba(X)[:, 1] if hasattr(model, "classes_") else model.predict(X)

    full = predictions(np.arange(n))
    i, j = np.divmod(np.arange(n * n), n)
    apparent, chance = score(y, full, w), score(y[i], full[j], w[i] * w[j])
    oob, optimism, table = [], [], np.full((len(samples), n), np.nan)
    for b, sample in enumerate(samples):
        p, out = predictions(sample), np.setdiff1d(np.arange(n), sample)
        oob.append(score(y[out], p[out], w[out]))
        optimism.append(score(y[sample], p[sample], w[sample]) - score(y, p, w))
        table[b, out] = [score(y[[r]], p[[r]], [1]) for r in out] if by_row else oob[-1]
    seen = ~np.isnan(table).all(axis=0)
    loo = np.average(np.nanmean(table[:, seen], axis=0), weights=w[seen])
    a, e, g = sign * apparent, sign * loo, sign * chance
    assert a < e < g  # Where the papers' weight form holds.
    share = 0.632 / (1 - 0.368 * (e - a) / (g - a))
    values = (
        apparent, np.mean(oob), loo, 0.368 * apparent + 0.632 * loo,
        (1 - share) * apparent + share * loo, apparent - np.mean(optimism),
    )  # fmt: skip
    return dict(zip(METHODS, values, strict=True))


def squared(y, p, w):
    return np.average((y - p) ** 2, weights=w)


def absolute(y, p, w):
    return np.average(np.abs(y - p), weights=w)


@pytest.fixture(scope="module")
def pima(reference):
    table = reference.table("pima_tr")
    y = table.pop("type")
    return np.column_stack(list(table.values())), y, reference.splits("boot632plus_pima_fixed")


def assert_matches_ipred(result, expected, tolerance):
    found = result.summary("pandas").set_index("metric").loc["error"]
    names = {
        "apparent": "apparent",
        "loo_bootstrap": "loo_bootstrap",
        "no_information": "gamma",
        ".632": "err632",
        ".632+": "err632plus_R_capped",
    }
    for ours, theirs in names.items():
        assert found[ours] == pytest.approx(expected[theirs], **tolerance), ours


def test_logistic_matches_ipred_and_rms(reference, pima):
    X, y, samples = pima
    model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    # rms treats the Brier score as a metric of sets, not of rows.
    of_sets = fr.metrics.make_metric(
        lambda y, p: np.mean(((y == "Yes") - p) ** 2), needs="probabilities"
    )
    scoring = {"error": "error", "auc": "roc_auc", "brier": "brier", "of_sets": of_sets}
    result = fr.bootstrap_validate(model, X, y, cv=samples, scoring=scoring)
    entry = "boot632plus_pima_fixed"
    assert_matches_ipred(result, reference.values(entry)["logistic"], reference.tolerance(entry))
    rms, tolerance = (
        reference.values("optimism_pima_fixed"),
        reference.tolerance("optimism_pima_fixed"),
    )
    for key, metric, method in [
        ("auc", "auc", "optimism"),
        ("brier", "brier", "optimism"),
        ("auc_632", "auc", ".632"),
        ("brier_632", "of_sets", ".632"),
    ]:
        found = all_of(result, metric)
        assert found["apparent"] == pytest.approx(rms[key]["apparent"], **tolerance)
        assert found[method] == pytest.approx(rms[key]["corrected"], **tolerance)


@pytest.mark.parametrize("case", ["nn1", "nn1_alternating", "nn1_blocks"])
def test_nearest_neighbour_matches_ipred_and_warns(reference, pima, case):
    X, y, samples = pima
    y = {"nn1": y, "nn1_alternating": np.arange(200) % 2, "nn1_blocks": np.arange(200) // 4 % 2}[
        case
    ]
    with pytest.warns(ResamplingWarning, match="almost perfectly by 'KNeighborsClassifier'"):
        result = fr.bootstrap_validate(KNeighborsClassifier(1), X, y, cv=samples, scoring="error")
    entry = "boot632plus_pima_fixed"
    assert_matches_ipred(result, reference.values(entry)[case], reference.tolerance(entry))


def test_632_plus_beyond_the_no_information_rate():
    assert point632_plus(0.2, 0.5, 0.3) == pytest.approx(0.4264)
    assert point632_plus(0.3, 0.2, 0.5) == point632(0.3, 0.2)
    assert point632_plus(0.3, 0.4, 0.3) == point632(0.3, 0.4)
    assert np.isnan(point632_plus(0.2, 0.3, np.nan))


@pytest.mark.parametrize("is_weighted", [False, True])
def test_regression_matches_a_plain_loop(is_weighted):
    X, y = regression()
    weights = np.random.default_rng(1).integers(0, 4, 40).astype(float) if is_weighted else None
    cv = fr.Bootstrap(6, random_state=0)  # So few that some rows are never left out.
    samples = [train for train, _ in cv.split(X)]
    scoring = ["mse", "mae", "r2", "rmse", "neg_root_mean_squared_error", "sse"]
    result = fr.bootstrap_validate(Ridge(), X, y, cv=cv, scoring=scoring, sample_weight=weights)
    assert result.engines["Ridge"].kind == "exact"

    def r2(y, p, w):
        return 1 - squared(y, p, w) / squared(y, np.average(y, weights=w), w)

    for name, score, sign in [("mse", squared, 1), ("mae", absolute, 1), ("r2", r2, -1)]:
        expected = plain_loop(
            Ridge(), X, y, samples, score, by_row=name != "r2", sign=sign, weights=weights
        )
        assert all_of(result, name) == pytest.approx(expected, rel=1e-8)
    mse, rmse = all_of(result, "mse"), all_of(result, "rmse")
    for method in ("apparent", "loo_bootstrap", ".632", ".632+"):
        assert rmse[method] ** 2 == pytest.approx(mse[method])
    assert all_of(result, scoring[4]) == pytest.approx({m: -v for m, v in rmse.items()})
    size = weights.sum() if is_weighted else 40
    assert all_of(result, "sse") == pytest.approx({m: size * v for m, v in mse.items()})


def test_auc_matches_a_plain_loop_and_its_oob_is_that_of_evaluate():
    X, y = classification()
    weights, cv = np.linspace(0.5, 2, 60), fr.Bootstrap(5, stratify=True, random_state=1)
    options = {"cv": cv, "scoring": "roc_auc", "sample_weight": weights}
    result = fr.bootstrap_validate(GaussianNB(), X, y, **options)
    expected = plain_loop(
        GaussianNB(), X, y, [train for train, _ in cv.split(X, y)],
        lambda y, p, w: skm.roc_auc_score(y, p, sample_weight=w),
        by_row=False, sign=-1, weights=weights,
    )  # fmt: skip
    assert all_of(result) == pytest.approx(expected, rel=1e-8)
    assert expected["oob"] == pytest.approx(fr.evaluate(GaussianNB(), X, y, **options).estimate())


def test_rmse_of_several_outputs_is_a_metric_of_sets():
    X, y = regression(n_outputs=2)
    cv = fr.Bootstrap(4, random_state=0)
    expected = plain_loop(
        Ridge(), X, y, [train for train, _ in cv.split(X)],
        lambda y, p, w: np.sqrt(((y - p) ** 2).mean(axis=0)).mean(), by_row=False,
    )  # fmt: skip
    assert all_of(fr.bootstrap_validate(Ridge(), X, y, cv=cv)) == pytest.approx(expected)


def test_groups_are_drawn_whole():
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(60), 4)
    X = rng.normal(size=(60, 4))[patients] + 0.01 * rng.normal(size=(240, 4))
    y = rng.integers(2, size=60)[patients]  # Noise, so the true accuracy is a half.
    options = {"cv": fr.Bootstrap(20), "random_state": 0}
    by_row = fr.evaluate(Nearest(), X, y, **options)
    with pytest.warns(ResamplingWarning, match="almost perfectly"):
        by_patient = fr.bootstrap_validate(Nearest(), X, y, groups=patients, **options)
    assert by_row.estimate() > 0.95
    assert by_patient.estimate(method="loo_bootstrap") == pytest.approx(0.5, abs=0.15)
    assert by_patient.estimate() == pytest.approx(0.5, abs=0.15)
    assert by_patient.estimate(method="optimism") > 0.75  # As the warning says.


def test_every_form_of_explicit_resamples():
    X, y = regression()
    cv = fr.Bootstrap(8, random_state=3)
    pairs = list(cv.split(X))
    samples = np.array([train for train, _ in pairs])
    expected = all_of(fr.bootstrap_validate(Ridge(), X, y, cv=cv))
    for given in (pairs, iter(pairs), samples, samples.tolist(), iter(samples)):
        assert all_of(fr.bootstrap_validate(Ridge(), X, y, cv=given)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (200, "cv=200 would mean folds"),
        (fr.KFold(5), "5-fold cross-validation, not bootstrap samples"),
        (ShuffleSplit(), "not bootstrap samples"),
        ([np.arange(30)], "Split 0 of cv leaves rows out but repeats none"),
        ([[0, 0, 40]], "Resample 0 of cv holds 40"),
        ([[0.5, 1.0]], "must hold integers"),
        ([1, 2, 2], "Resample 0 of cv is 1"),
        ([[]], "is empty"),
        ([], "cv is empty"),
    ],
)
def test_other_splits_are_refused(cv, message):
    with pytest.raises(ValueError, match=message):
        fr.bootstrap_validate(Mean(), *regression(), cv=cv)


def test_blocks_workers_and_company_change_nothing(monkeypatch):
    X, y = regression()
    options = {"cv": fr.Bootstrap(40), "scoring": ["mse", "r2"], "random_state": 5}
    alone = fr.bootstrap_validate(Ridge(), X, y, **options)
    monkeypatch.setattr(_resampling, "BLOCK_BYTES", 1)
    with joblib.parallel_config("threading"):
        both = fr.bootstrap_validate({"mean": Mean(), "ridge": Ridge()}, X, y, n_jobs=2, **options)
    for metric in options["scoring"]:
        assert all_of(both, metric, "ridge") == all_of(alone, metric)
    assert repr(pickle.loads(pickle.dumps(both))) == repr(both)


def test_the_lean_function_gives_the_same_estimates():
    X, y = regression()
    task, metrics = make_task(X, y, is_classification=False), resolve_scoring("mse", False)
    model = prepare_model("m", [Ridge()], task, metrics, seed=7, engine="fast", n_splits=200)
    expected = all_of(fr.bootstrap_validate(Ridge(), X, y, scoring="mse", random_state=7))
    full = bootstrap_estimates(task, model, metrics, 7)["mse"]
    lean = bootstrap_estimates(task, model, metrics, 7, with_optimism=False)["mse"]
    assert {method: full[method] for method in METHODS} == expected
    assert lean[".632+"] == pytest.approx(expected[".632+"], rel=1e-12)
    assert np.isnan(lean["optimism"])


def test_samples_without_out_of_bag_rows_are_counted():
    X, y, cv = np.zeros((3, 1)), np.array([0.0, 1, 5]), fr.Bootstrap(100, random_state=0)
    with pytest.warns(UndefinedScoreWarning, match="of 100 out-of-bag sets"):
        result = fr.bootstrap_validate(Mean(), X, y, cv=cv)
    assert result.n_undefined() == sum(test.size == 0 for _, test in cv.split(X)) > 0
    assert np.isfinite(list(all_of(result).values())).all()


def test_failed_fits_are_left_out_and_listed():
    X, y = regression()
    samples = [train for train, _ in fr.Bootstrap(20, random_state=0).split(X)]
    sound = [sample for sample in samples if 0 in sample]
    with pytest.warns(FitFailedWarning, match="a row is missing"):
        result = fr.bootstrap_validate(Mean(X[0, 0]), X, y, cv=samples)
    assert [f.split for f in result.failures] == [i for i, s in enumerate(samples) if 0 not in s]
    assert all_of(result) == pytest.approx(all_of(fr.bootstrap_validate(Mean(), X, y, cv=sound)))
    assert result.n_undefined() == 0
    assert result.summary("polars")["n_failed"][0] == 20 - len(sound)
    with pytest.raises(RuntimeError, match="a row is missing"):
        fr.bootstrap_validate(Mean(X[0, 0]), X, y, cv=samples, on_error="raise")
    with pytest.raises(RuntimeError, match="The fit on all rows failed"):
        fr.bootstrap_validate(Mean(99.0), X, y)


@pytest.mark.parametrize("per_row", [False, True])
def test_a_metric_that_raises_spoils_no_other(per_row):
    def broken(y, p):
        raise ArithmeticError("no")

    scoring = ["mse", fr.metrics.make_metric(broken, per_row=per_row)]
    with pytest.warns(FitFailedWarning, match="ArithmeticError"):
        result = fr.bootstrap_validate(Mean(), *regression(), cv=fr.Bootstrap(3), scoring=scoring)
    assert np.isnan(list(all_of(result, "broken").values())).all()
    assert np.isfinite(list(all_of(result, "mse").values())).all()


def test_a_scorer_of_the_model_has_all_but_632_plus():
    def own(model, X, y):
        return fr.metrics.r2(y, model.predict(X))

    result = fr.bootstrap_validate(Ridge(), *regression(), cv=fr.Bootstrap(4), scoring=[own, "r2"])
    for method in {*METHODS} - {".632+"}:
        assert result.estimate("own", method=method) == pytest.approx(
            result.estimate("r2", method=method)
        )
    with pytest.raises(ValueError, match="not defined for own, since it scores a fitted model"):
        result.estimate("own")


def test_a_metric_without_a_direction_has_no_632_plus():
    X, y = classification(200)
    options = {"cv": fr.Bootstrap(10), "scoring": "calibration_slope", "random_state": 0}
    result = fr.bootstrap_validate(LogisticRegression(C=np.inf), X, y, **options)
    assert result.estimate(method="apparent") == pytest.approx(1, abs=1e-2)
    assert 0.7 < result.estimate(method="optimism") < 1.1
    assert "No .632+ for calibration_slope" in repr(result)
    with pytest.raises(ValueError, match="neither higher nor lower"):
        result.estimate()


def test_an_exact_fit_of_noiseless_data_does_not_warn():
    X, _ = regression()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        result = fr.bootstrap_validate(LinearRegression(), X, X[:, 0] * 2, random_state=0)
    assert result.estimate() < 1e-10


def test_the_table_and_bad_lookups():
    models = {"<b>ridge</b>" * 4: Ridge(), "mean": Mean()}
    result = fr.bootstrap_validate(models, *regression(), cv=fr.Bootstrap(5), scoring=["mse", "r2"])
    assert max(map(len, repr(result).splitlines())) <= 80
    assert all(method in repr(result) for method in METHODS)
    assert "<b>ridge" not in result._repr_html_()
    replay = fr.bootstrap_validate(
        Mean(), *regression(), cv=fr.Bootstrap(5), scoring="mse", random_state=result.random_state
    )
    assert replay.estimate() == result.estimate(fr.metrics.mse, model="mean")
    with pytest.raises(ValueError, match="several models"):
        result.estimate("mse")
    with pytest.raises(ValueError, match="method='632' is not valid"):
        result.estimate("mse", model="mean", method="632")


def test_a_search_is_repeated_in_every_sample():
    X, y = regression()
    search = fr.GridSearch(Ridge(), {"alpha": [0.1, 10, 30]}, scoring="mse")
    options = {"cv": fr.Bootstrap(5), "scoring": "mse", "random_state": 0}
    fast = fr.bootstrap_validate(search, X, y, **options)
    slow = fr.bootstrap_validate(search, X, y, engine="generic", **options)
    assert fast.engines["GridSearch"].kind == "exact"
    assert all_of(fast) == pytest.approx(all_of(slow), rel=1e-8)
    assert all_of(fast)["oob"] == pytest.approx(fr.evaluate(search, X, y, **options).estimate())


def test_a_search_shows_what_it_chose_in_each_sample():
    X = np.random.default_rng(0).normal(size=(30, 2))
    search = fr.GridSearch(Ridge(), {"alpha": [1e6, 1]})
    result = fr.bootstrap_validate(search, X, X[:, 0], cv=fr.Bootstrap(30), random_state=0)
    assert result.choices() == [{"alpha": 1}] * 30
    assert "chose alpha=1 in 30 of 30" in repr(result)


@pytest.mark.parametrize("scoring", ["mse", "rmse", "neg_root_mean_squared_error"])
def test_the_warning_of_interpolation_is_the_same_for_mse_and_its_root(scoring):
    X, y = np.arange(60.0)[:, None], np.random.default_rng(0).normal(size=60)
    like_a_forest = KNeighborsRegressor(5, weights=lambda distances: 1 / (distances + 0.25))
    with pytest.warns(ResamplingWarning, match="almost perfectly"):
        fr.bootstrap_validate(
            like_a_forest, X, y, cv=fr.Bootstrap(8), scoring=scoring, random_state=0
        )
