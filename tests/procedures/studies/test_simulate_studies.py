import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, LeavePOut, ShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import fastresample as fr
from fastresample.sources import Empirical, Linear, Logistic, TwoGaussians
from tests.plain_models import Moody, Noise

LINE = Linear(3)


def study(estimator=None, source=LINE, **options):
    defaults = {"methods": {"cv": 4}, "n_samples": 24, "n_simulations": 3, "random_state": 0}
    return fr.simulate(estimator or LinearRegression(), source, **{**defaults, **options})


def assert_within_error(measure, wanted):
    assert abs(measure.value - wanted) < 3.5 * measure.mc_error


def expected_mse(n, p=3):
    return (1 + 1 / n) * (n - 2) / (n - p - 2)


@pytest.fixture(scope="module")
def folds():
    methods = {"2": 2, "loo": fr.LeaveOneOut(), "2 × 8": fr.KFold(2, n_repeats=8)}
    return study(methods=methods, n_samples=30, n_simulations=1000, scoring="mse")


def test_bias_is_the_cost_of_a_smaller_training_set(folds):
    assert folds.true_scores().mean() == pytest.approx(expected_mse(30), abs=0.015)
    assert_within_error(folds.performance("2").bias, expected_mse(15) - expected_mse(30))
    assert_within_error(folds.performance("loo").bias, expected_mse(29) - expected_mse(30))


def test_repeats_shrink_only_the_variance_of_the_splits(folds):
    once, often, loo = (folds.performance(name) for name in ("2", "2 × 8", "loo"))
    assert loo.split_variance.value == 0
    assert once.data_variance.value + once.split_variance.value == pytest.approx(once.sd.value**2)
    # Eight repeats remove seven eighths of it from the variance of the estimates.
    assert_within_error(once.split_variance, (once.sd.value**2 - often.sd.value**2) * 8 / 7)
    assert once.split_variance.value > 4 * often.split_variance.value
    assert_within_error(once.data_variance, often.data_variance.value)


@pytest.mark.parametrize("target", ["fitted", "expected"])
def test_performance_sums_up_the_frame(folds, target):
    frame = folds.to_frame().query("method == 'loo'")
    truth = frame.truth if target == "fitted" else frame.truth.mean()
    found, errors = folds.performance("loo", target=target), frame.estimate - truth
    assert found.bias.value == pytest.approx(errors.mean())
    assert found.rmse.value == pytest.approx((errors**2).mean() ** 0.5)
    assert found.rmse.mc_error == pytest.approx((errors**2).sem() / 2 / found.rmse.value, rel=0.05)
    assert found.coverage.value == ((frame.low <= truth) & (truth <= frame.high)).mean()
    assert found.width.value == pytest.approx((frame.high - frame.low).mean())
    assert folds.summary(target=target).rmse[1] == found.rmse.value


def test_one_neighbour_on_random_labels():
    def balanced(n, rng):
        return rng.normal(size=(n, 2)), rng.permutation(n) % 2

    result = study(
        KNeighborsClassifier(1), balanced, methods={m: m for m in (".632", ".632+")},
        n_samples=100, n_simulations=60, n_test=500, scoring="error",
    )  # fmt: skip
    assert result.true_scores().mean() == pytest.approx(0.5, abs=0.01)
    assert result.estimates(".632").mean() == pytest.approx(0.32, abs=0.015)
    assert result.estimates(".632+").mean() == pytest.approx(0.5, abs=0.03)


SPLITTERS = {
    "int": 3,
    "repeated": fr.KFold(3, n_repeats=2, stratify=True),
    "loo": fr.LeaveOneOut(),
    "subsampling": fr.Holdout(n_repeats=4),
    "holdout": fr.Holdout(),
    "oob": fr.Bootstrap(5),
    "time": fr.RollingOrigin(2),
    "foreign": ShuffleSplit(3, test_size=0.3),
}


@pytest.mark.parametrize(
    ("model", "source", "scoring"),
    [
        (Ridge(), LINE, ["neg_mean_squared_error", "rmse", "r2"]),
        (LinearDiscriminantAnalysis(), TwoGaussians(), ["accuracy"]),
        (GaussianNB(), Logistic(2), ["log_loss", "balanced_accuracy"]),
        (Noise(), LINE, ["mae"]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*may be too narrow")
def test_a_replay_gives_what_the_procedures_give(model, source, scoring):
    named = {".632+": ".632+", "optimism": "optimism", "corrected_t": "corrected_t"}
    result = study(
        model, source, methods=SPLITTERS | named, n_samples=40, n_simulations=2, scoring=scoring
    )
    frame = result.to_frame().query("simulation == 1").set_index(["method", "metric"])
    X, y, seed = result.replay(1, source)
    for name, cv in SPLITTERS.items():
        wanted = fr.evaluate(model, X, y, cv=cv, scoring=scoring, random_state=seed).summary()
        columns = ["estimate", "low", "high"]
        np.testing.assert_allclose(
            frame.loc[[(name, m) for m in scoring], columns], wanted[columns]
        )
    for metric in scoring:
        bootstrap = fr.bootstrap_validate(model, X, y, scoring=metric, random_state=seed)
        for name in (".632+", "optimism"):
            assert frame.estimate[name, metric] == pytest.approx(bootstrap.estimate(method=name))
        interval = fr.error_interval(
            model, X, y, scoring=metric, method="corrected_t", random_state=seed
        )
        assert frame.low["corrected_t", metric] == pytest.approx(interval.low)


@pytest.mark.parametrize(
    "methods",
    [{"a": "apparent"}, {"a": "apparent", "b": ".632+", "c": ".632", "d": "loo_bootstrap", "e": 5}],
)
@pytest.mark.parametrize("scoring", ["rmse", "neg_mean_squared_error", "mae"])
def test_bootstrap_estimates_without_optimism(methods, scoring):
    result = study(methods=methods, scoring=scoring)
    X, y, seed = result.replay(2, LINE)
    wanted = fr.bootstrap_validate(LinearRegression(), X, y, scoring=scoring, random_state=seed)
    for name, method in list(methods.items())[:4]:
        assert result.estimates(name)[2] == pytest.approx(wanted.estimate(method=method))


ORACLES = {
    "mse": sk.mean_squared_error,
    "rmse": sk.root_mean_squared_error,
    "mae": sk.mean_absolute_error,
    "r2": sk.r2_score,
    "neg_mean_absolute_error": lambda *pair: -sk.mean_absolute_error(*pair),
    "median_ae": sk.median_absolute_error,
    "accuracy": sk.accuracy_score,
    "error": sk.zero_one_loss,
}


@pytest.mark.parametrize(
    ("model", "source", "scoring", "how"),
    [
        (LinearRegression(), Linear(3, 0.7), list(ORACLES)[:5], "closed form"),
        (make_pipeline(StandardScaler(), Lasso(0.3)), LINE, ["mse", "mae"], "closed form"),
        (Ridge(), Linear(30), ["mse"], "closed form"),
        (LogisticRegression(), TwoGaussians(4), ["accuracy", "error"], "closed form"),
        (LinearDiscriminantAnalysis(), TwoGaussians(4), ["error"], "closed form"),
        (Ridge(), LINE, ["median_ae", "mse"], "fresh rows"),
        (KNeighborsClassifier(3), Logistic(2), ["accuracy"], "fresh rows"),
    ],
)
def test_true_scores_are_those_of_a_refit_on_new_data(model, source, scoring, how):
    result = study(model, source, scoring=scoring, n_simulations=1, n_test=50_000)
    X, y = source(100_000 if how == "fresh rows" else 300_000, np.random.default_rng(1))
    predicted = model.fit(*result.replay(0, source)[:2]).predict(X)
    assert how in " ".join(repr(result).split())
    for name in scoring:
        tolerance = 0.02 if how == "fresh rows" else 0.008
        wanted = pytest.approx(ORACLES[name](y, predicted), rel=tolerance, abs=0.002)
        assert result.true_scores(metric=name)[0] == wanted


def test_an_empirical_truth_is_over_all_rows():
    X, y = LINE(50, np.random.default_rng(0))
    source = Empirical(pd.DataFrame(X), y)
    result = study(source=source, scoring={"mse": "mse", "own": lambda m, X, y: m.score(X, y)})
    fitted = LinearRegression().fit(*result.replay(2, source)[:2])
    wanted = np.mean((fitted.predict(X) - y) ** 2)
    assert result.true_scores(metric="mse")[2] == pytest.approx(wanted)
    assert result.true_scores(metric="own")[2] == pytest.approx(fitted.score(X, y))


def test_only_the_seed_and_the_number_decide_a_simulation():
    noise = 0.5
    options = {
        "estimator": {"line": Ridge(), "tree": DecisionTreeRegressor(max_features=1)},
        "source": lambda n, rng: Linear(2, noise)(n, rng),
        "methods": {"cv": 3, "own": lambda model, X, y: y.var()},
        "n_test": 50,
    }
    short = study(**options, n_samples=20, n_simulations=4).to_frame()
    serial = study(**options, n_samples=[12, 20], n_simulations=9)
    longer = serial.to_frame().query("simulation < 4 and n_samples == 20")
    pd.testing.assert_frame_equal(short, longer.reset_index(drop=True), check_exact=True)
    parallel = study(**options, n_samples=[12, 20], n_simulations=9, n_jobs=2, keep="summary")
    pd.testing.assert_frame_equal(serial.summary(), parallel.summary(), check_exact=True)
    assert max(map(len, repr(parallel).splitlines())) <= 80
    with pytest.raises(ValueError, match="keep='scores'"):
        parallel.to_frame()
    with pytest.raises(ValueError, match=r"use one of \[12, 20\]"):
        parallel.performance("cv", model="line")


def test_the_real_estimator_is_checked_once(monkeypatch):
    fits, fit = [], Ridge.fit
    monkeypatch.setattr(Ridge, "fit", lambda self, X, y: fits.append(1) or fit(self, X, y))
    result = study(Ridge(), n_samples=[20, 30], n_simulations=10)
    assert (len(fits), result.engines["Ridge"].kind) == (1, "exact")


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(PolynomialFeatures(), Ridge()),
        GridSearchCV(Ridge(), {"alpha": [0.1, 9]}, cv=2),
    ],
)
def test_composite_models_on_their_fast_paths(model):
    options = {"n_samples": 40, "n_simulations": 2, "n_test": 100, "methods": {"cv": 2}}
    found, wanted = (study(model, engine=engine, **options) for engine in ("auto", "generic"))
    pd.testing.assert_frame_equal(found.to_frame(), wanted.to_frame(), rtol=1e-7)


def test_a_source_may_reuse_its_arrays():
    X, y = np.empty((24, 3)), np.empty(24)

    def refilling(n, rng):
        X[:], y[:] = LINE(n, rng)
        return X, y

    found, wanted = (study(source=each, n_test=24, n_simulations=9) for each in (refilling, LINE))
    np.testing.assert_allclose(found.estimates(), wanted.estimates())


def test_functions_as_methods():
    def seeded(estimator, X, y, scoring, random_state):
        return fr.evaluate(
            estimator, X, y, cv=3, scoring=scoring, random_state=random_state
        ).interval()

    def spoiling(estimator, X, y):
        y[:] = 0
        return 1, 0, 100

    result = study(methods={"spoiling": spoiling, "seeded": seeded, "cv": 4})
    np.testing.assert_array_equal(result.estimates("cv"), study().estimates())
    assert result.performance("spoiling").coverage.value == 1
    assert result.performance("seeded").split_variance.value > 0


def test_a_method_that_fails_sometimes_is_recorded():
    def moody(estimator, X, y):
        return 1 / int(y[0] > 0)

    options = {"methods": {"moody": moody, "cv": 3}, "n_simulations": 12}
    with pytest.warns(fr.errors.FitFailedWarning, match="'moody'.*ZeroDivisionError"):
        result = study(**options)
    failed = [number for number in range(12) if result.replay(number, LINE).y[0] <= 0]
    assert [(f.simulation, f.method) for f in result.failures] == [(n, "moody") for n in failed]
    assert (result.performance("moody").n, result.performance("cv").n) == (12 - len(failed), 12)
    with pytest.raises(ZeroDivisionError, match=f"simulation {failed[0]}"):
        study(**options, on_error="raise")


def test_failed_folds_and_undefined_scores_are_warned_of():
    def ramp(n, rng):
        return np.ones((n, 1)), np.arange(n, dtype=float)

    with pytest.warns(fr.errors.FitFailedWarning, match="6 fits of Moody failed within"):
        study(Moody(needs=0), ramp)  # One fold in each of 3 runs and 3 reruns.
    with pytest.warns(fr.errors.UndefinedScoreWarning, match="3 of r2"):
        result = study(DummyRegressor(), methods={"one": LeavePOut(1)}, n_samples=5, scoring="r2")
    assert result.performance().n == 0


def test_data_sets_of_one_class_are_recorded():
    source = Logistic(1)
    with pytest.warns(fr.errors.FitFailedWarning, match="single label"):
        result = study(
            KNeighborsClassifier(1), source, methods={"loo": fr.LeaveOneOut()}, n_samples=3,
            n_simulations=20, n_test=20,
        )  # fmt: skip
    assert len(result.failures) == sum(np.ptp(result.replay(n, source).y) == 0 for n in range(20))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": [".632"]}, "pass a dict"),
        ({"methods": {}}, "one or more"),
        ({"methods": {"a": ".633"}}, r"methods\['a'\]='.633'"),
        ({"methods": {"a": fr.KFold}}, "pass an instance"),
        ({"methods": {"a": 1}}, "2 or more folds"),
        ({"methods": {"a": 30}}, "n_splits=30 exceeds"),
        ({"methods": {"a": lambda X, y: 0}}, r"\(estimator, X, y\)"),
        ({"methods": {"a": lambda m, X, y: "low"}}, "returned 'low'"),
        ({"methods": {"a": lambda m, X, y: 0}, "scoring": ["mse", "mae"]}, "named scoring"),
        ({"methods": {"a": "nested_cv"}, "scoring": "r2"}, "loss for each row"),
        ({"n_samples": [20, 20]}, "distinct sizes"),
        ({"n_samples": 2.5}, "n_samples=2.5"),
        ({"scoring": "sse"}, "no true value"),
        ({"keep": "models"}, "keep='models'"),
        ({"estimator": GaussianNB()}, "continuous"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        study(**options)


def test_the_table_has_the_coverage_that_a_method_aims_at():
    methods = {"folds": 5, "each row": fr.LeaveOneOut(), "t": "corrected_t", "one": fr.Holdout()}
    options = {"methods": methods, "n_samples": 30, "n_simulations": 20, "random_state": 0}
    study = fr.simulate(Ridge(), fr.sources.Linear(8), **options)
    table, frame = study._table(), study.to_frame("pandas")
    assert "The intervals of folds, t aim to cover the expected score" in " ".join(table.notes)
    for row, method in zip(table.rows[::2], methods, strict=True):
        own, cells = frame[frame.method == method], dict(zip(table.header, row, strict=True))
        for heading, aim in (("cover", own.truth), ("cover exp.", own.truth.mean())):
            assert float(cells[heading]) == pytest.approx(
                ((own.low <= aim) & (aim <= own.high)).mean()
            )
    brief = fr.simulate(Ridge(), fr.sources.Linear(8), keep="summary", **options)
    assert "keep='scores' shows that" in " ".join(brief._table().notes)
