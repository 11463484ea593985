"""Splits in time order: their windows, their HAC intervals, and RMSE on single rows."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import freqz, lfilter
from sklearn import model_selection as sk
from sklearn.linear_model import Ridge

import fastresample as fr

RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 2))
Y = X[:, 0] + lfilter([1], [1, -0.7], RNG.normal(size=150))
MODELS = {"a": Ridge(), "b": Ridge(100)}


def ends(found):
    return found.low, found.high


def errors(model, cv):
    return np.concatenate([Y[b] - model.fit(X[a], Y[a]).predict(X[b]) for a, b in cv.split(X)])


def cosine_t(series, n_times=None):
    n, gaps = len(series), series - series.mean()
    angles = np.pi * np.arange(1, min(int(0.4 * (n_times or n) ** (2 / 3)), n - 1) + 1) / n
    projections = np.sqrt(2 / n) * np.cos(np.outer(angles, np.arange(n) + 0.5)) @ series
    memory = np.correlate(gaps, gaps, "full")[n] / np.sum(gaps**2)
    memory = np.clip(memory + (1 + 3 * memory) / n, 0, 0.9)
    spectrum = np.abs(freqz(1 - memory, [1, -memory], angles)[1]) ** 2
    of_tails = max(scipy.stats.kurtosis(series), 0) * (1 + memory) / (1 - memory) / (2 * n)
    df = max(1 / (1 / angles.size + of_tails), 2)
    return df, np.sqrt(1.3 * np.mean(projections**2 / spectrum) / n)


@pytest.mark.parametrize(
    "cv", [fr.RollingOrigin(4), fr.RollingOrigin(100, test_size=1), sk.TimeSeriesSplit(4)]
)
@pytest.mark.parametrize("is_listed", [False, True])
def test_hac_by_hand(cv, is_listed):
    given = list(cv.split(X)) if is_listed else cv
    result = fr.evaluate(MODELS, X, Y, cv=given, scoring="mse", keep="summary")
    a, b = (errors(each, cv) ** 2 for each in MODELS.values())
    df, error = cosine_t(a)
    expected = np.exp(scipy.stats.t(df, np.log(a.mean()), error / a.mean()).interval(0.95))
    assert result.interval(model="a").method == "hac"
    assert ends(result.interval(model="a")) == pytest.approx(expected)
    df, error = cosine_t(a - b)
    pvalue = 2 * scipy.stats.t.sf(abs(np.mean(a - b)) / error, df)
    assert result.compare("a", "b").pvalue == pytest.approx(pvalue)


def test_a_metric_of_sets_takes_the_scores_of_the_windows():
    cv = fr.RollingOrigin(12, test_size=10)
    result = fr.evaluate(MODELS, X, Y, cv=cv, scoring="median_ae")
    gaps = result.scores(model="a") - result.scores(model="b")
    df, error = cosine_t(gaps, 120)
    expected = scipy.stats.t(df, gaps.mean(), error).interval(0.95)
    assert ends(result.compare("a", "b")) == pytest.approx(expected)


def test_copies_of_a_time_in_any_order_add_no_information():
    rows = np.random.default_rng(0).permutation(np.arange(150).repeat(3))
    dates = pd.date_range("2020-01-01", periods=150, tz="Europe/Paris")[rows]
    options = {"test_size": 20, "step": 7, "gap": 2, "max_train_size": 40}
    single = fr.evaluate(Ridge(), X, Y, cv=fr.RollingOrigin(9, **options))
    for times in (dates, pd.Series(dates), pl.Series(dates.date), rows / 2, list(rows)):
        cv = fr.RollingOrigin(9, times=times, **options)
        panel = fr.evaluate(Ridge(3), pd.DataFrame(X[rows], index=dates), Y[rows], cv=cv)
        assert panel.scores() == pytest.approx(single.scores())
        assert ends(panel.interval()) == pytest.approx(ends(single.interval()))


@given(st.lists(st.integers(0, 40), min_size=30, max_size=60), st.integers(1, 3), st.integers(1, 3))
def test_windows_against_a_plain_loop(times, size, step):
    times, distinct = np.array([*times, *range(0, 40, 2)]), sorted({*times, *range(0, 40, 2)})
    cv = fr.RollingOrigin(3, test_size=size, step=step, gap=1, times=times)
    for (train, test), back in zip(cv.split(times), (2, 1, 0), strict=True):
        origin = len(distinct) - size - back * step
        assert (
            sorted(test)
            == np.flatnonzero(np.isin(times, distinct[origin : origin + size])).tolist()
        )
        assert sorted(train) == np.flatnonzero(times < distinct[origin - 1]).tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"times": ["3/1/2020"] * 150}, "holds text"),
        ({"times": [np.nan, *range(149)]}, "times"),
        ({"times": pd.Series([pd.NaT, *pd.date_range("2020", periods=149)])}, "times"),
        ({"times": range(9)}, "times has 9 rows"),
        ({"times": np.arange(150) // 50}, "3 distinct times"),
        ({"step": 0}, "step"),
        ({"step": 40}, "step=40"),
    ],
)
def test_bad_windows(options, message):
    with pytest.raises(ValueError, match=message):
        fr.evaluate(Ridge(), X, Y, cv=fr.RollingOrigin(**options))


def test_overlapping_windows_count_as_those_that_fit_side_by_side():
    cv = fr.RollingOrigin(81, test_size=20, step=1)
    found = fr.evaluate(MODELS, X, Y, cv=cv, scoring="median_ae").compare("a", "b")
    assert found._df == 2  # Half of the five windows in 100 tested times.


def test_errors_that_persist_are_warned_of():
    wandering = Y + 3 * np.sin(np.arange(150) / 25)
    result = fr.evaluate(MODELS, X, wandering, cv=fr.RollingOrigin(2), scoring="mae")
    with pytest.warns(fr.errors.ResamplingWarning, match="errors persist"):
        result.interval(model="a")


@pytest.mark.parametrize("metric", ["median_ae", "max_error"])
def test_other_metrics_of_single_rows_point_to_pooling(metric):
    cv = fr.RollingOrigin(50, test_size=1)
    with pytest.warns(fr.errors.ResamplingWarning, match=f"not the '{metric}'.*pooled=True"):
        fr.evaluate(Ridge(), X, Y, cv=cv, scoring=metric)
    reduce = np.median if metric == "median_ae" else np.max
    pooled = fr.evaluate(Ridge(), X, Y, cv=cv, scoring=metric, pooled=True)
    assert pooled.estimate() == pytest.approx(reduce(np.abs(errors(Ridge(), cv))))


def test_too_few_times_are_named():
    with pytest.raises(ValueError, match="5 tested times"):
        fr.evaluate(Ridge(), X, Y, cv=fr.RollingOrigin(5, test_size=1)).interval()


@pytest.mark.parametrize(
    "cv",
    [
        fr.RollingOrigin(100, test_size=1),
        fr.LeaveOneOut(),
        fr.KFold(150, random_state=0),
        fr.Holdout(1, n_repeats=40, random_state=0),
    ],
)
def test_rmse_of_single_rows_is_the_root_of_the_mean_square(cv):
    names = ["rmse", "mse", "neg_root_mean_squared_error"]
    result = fr.evaluate(MODELS, X, Y, cv=cv, scoring=names, pooled=False)
    a, b = (errors(each, cv) for each in MODELS.values())
    root = np.sqrt(np.mean(a**2))
    assert result.scores("rmse", model="a") == pytest.approx(np.abs(a))
    assert result.summary("pandas")["estimate"][:3].tolist() == pytest.approx(
        [root, root**2, -root]
    )
    found, squared = (result.interval(name, model="a") for name in names[:2])
    assert found.estimate == pytest.approx(root)
    assert ends(found) == pytest.approx(np.sqrt(ends(squared)), rel=0.02)
    gap = result.compare("a", "b", metric="rmse").difference
    assert gap == pytest.approx(root - np.sqrt(np.mean(b**2)))


def test_searches_and_curves_take_that_root_too():
    cv = fr.RollingOrigin(50, test_size=1)
    root = np.sqrt(np.mean(errors(Ridge(), cv) ** 2))
    assert fr.GridSearch(Ridge(), {"alpha": [1]}, cv=cv).fit(X, Y).best_score_ == pytest.approx(
        root
    )
    for engine in ("fast", "generic"):
        search = fr.StepwiseSearch(Ridge(), n_features_to_select=2, cv=cv, engine=engine)
        assert search.fit(X, Y).best_score_ == pytest.approx(root)
    curve = fr.validation_curve(Ridge(), X, Y, param_name="alpha", param_range=[1], cv=cv)
    assert [*curve.estimate(), *curve.summary()["test"]] == pytest.approx([root, root])


class FailsLate(Ridge):
    def fit(self, X, y):
        if len(y) > 125:
            raise ValueError("late")
        return super().fit(X, y)


def test_a_comparison_leaves_out_the_times_at_which_one_model_failed():
    models, cv = {"a": Ridge(), "b": FailsLate()}, fr.RollingOrigin(80, test_size=1)
    with pytest.warns(fr.errors.FitFailedWarning):
        result = fr.evaluate(models, X, Y, cv=cv, scoring=["mse", "rmse"], engine="generic")
    assert ends(result.compare("a", "b", metric="mse")) == (0, 0)
    with pytest.raises(ValueError, match="cannot be paired"):
        result.compare("a", "b", metric="rmse")


def test_a_checkpoint_holds_only_the_tested_times(tmp_path):
    y, cv = np.resize(Y, 100_000), fr.RollingOrigin(40, test_size=5, max_train_size=50)
    fr.evaluate(Ridge(), np.c_[y], y, cv=cv, engine="generic", checkpoint=tmp_path / "run")
    assert (tmp_path / "run").stat().st_size < y.nbytes / 4


def test_rmse_of_mostly_single_rows_points_to_pooling():
    cv = fr.RollingOrigin(50, test_size=1, times=np.arange(150).clip(max=148))
    with pytest.warns(fr.errors.ResamplingWarning, match="not the 'rmse'"):
        fr.evaluate(Ridge(), X, Y, cv=cv)
