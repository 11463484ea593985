"""Intervals for the generalisation error against R, plain loops and theory."""

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.naive_bayes import GaussianNB

import fastresample as fr
from fastresample._core._rows import RowSets
from fastresample._core._task import make_task
from fastresample._core._types import NO_INTS
from fastresample.engine import _resampling
from fastresample.errors import FitFailedWarning, UndefinedScoreWarning
from fastresample.metrics._lookup import resolve_scoring
from fastresample.procedures._setup import prepare_model
from fastresample.procedures.intervals._error_interval import choose_method, error_intervals
from fastresample.procedures.intervals._interval_runs import RUNS
from fastresample.splitters._block import Block
from fastresample.splitters._fold_pairs import FoldPairs
from fastresample.splitters._halvings import Halvings
from fastresample.splitters._layout import Layout
from fastresample.splitters._plan import Design, Plan

each_method = pytest.mark.parametrize("method", list(RUNS))


class Given(Plan):
    def __init__(self, splits, n_rows, per_repeat):
        sides = (RowSets.of([np.array(s[side]) for s in splits]) for side in ("train", "test"))
        self.whole, self.test_size = Block.of_pairs(0, np.arange(n_rows), *sides), n_rows
        self.design = Design("custom", len(splits), per_repeat, "given")

    def block(self, start, stop):
        return self.whole.part(start, stop)


class Mean(RegressorMixin, BaseEstimator):
    """Fails when the first column of its training rows sums to a multiple of `period`."""

    def __init__(self, period=None):
        self.period = period

    def fit(self, X, y):
        if self.period and X[:, 0].sum() % self.period == 0:
            raise RuntimeError("bad luck")
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def regression(n=60):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 3))
    return X, X @ [1, 0.5, 0] + rng.normal(size=n)


def ends(interval):
    return interval.low, interval.estimate, interval.high


def on_splits_of_r(reference, monkeypatch, method, plan, rows=slice(None)):
    table = reference.table("auto")
    X = np.column_stack([table[name] for name in ("horsepower", "weight", "year")])[rows]
    monkeypatch.setattr(RUNS[method], "_plan", lambda self, seed: plan)
    return fr.error_interval(
        LinearRegression(), X, table["mpg"][rows], scoring="mse", method=method
    )


def assert_matches(interval, values, tolerance):
    expected = values["lower"], values["estimate"], values["upper"]
    assert ends(interval) == pytest.approx(expected, **tolerance)


def test_corrected_t_matches_mlr3(reference, monkeypatch):
    entry, start = "corrected_t_auto", RUNS["corrected_t"].__init__

    def with_the_test_size_of_r(run, *arguments):
        start(run, *arguments)
        run.n_test = reference.values(entry)["n_test"]

    monkeypatch.setattr(RUNS["corrected_t"], "__init__", with_the_test_size_of_r)
    plan = Given(reference.splits(entry), 392, 1)
    found = on_splits_of_r(reference, monkeypatch, "corrected_t", plan)
    assert_matches(found, reference.values(entry), reference.tolerance(entry))


def test_conservative_z_matches_mlr3(reference, monkeypatch):
    entry = "conservative_z_auto"
    plan = Given(reference.splits(entry), 392, 5)
    found = on_splits_of_r(reference, monkeypatch, "conservative_z", plan)
    assert_matches(found, reference.values(entry), reference.tolerance(entry))


@pytest.mark.parametrize(
    ("entry", "rows"),
    [("nested_cv_auto", np.arange(392)), ("nested_cv_auto30", np.arange(30) * 13)],
)
def test_nested_cv_matches_mlr3(reference, monkeypatch, entry, rows):
    outer = [split for split in reference.splits(entry) if split["inner"] is None]
    plan = FoldPairs(Given(outer, rows.size, 5), Layout(rows.size, NO_INTS))
    found = on_splits_of_r(reference, monkeypatch, "nested_cv", plan, rows)
    assert_matches(found, reference.values(entry)["bias_corrected"], reference.tolerance(entry))


@pytest.mark.parametrize("seed", [0, 1])
def test_nested_cv_with_groups_and_weights_matches_a_plain_loop(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    groups = np.r_[np.arange(20), rng.integers(20, size=30)]
    X, y, w = np.zeros((50, 1)), rng.normal(size=20)[groups], rng.uniform(0.5, 2, 50)
    cv, layout = fr.KFold(5, n_repeats=3, random_state=seed), Layout(50, groups)
    plan = FoldPairs(cv._bind(layout, 0), layout)
    monkeypatch.setattr(RUNS["nested_cv"], "_plan", lambda self, seed: plan)

    def by_group(fold, other):
        losses = (y - np.delete(y, np.r_[fold, other]).mean()) ** 2
        return [((w * losses)[groups == g].sum(), w[groups == g].sum()) for g in set(groups[fold])]

    folds = [test for _, test in cv.split(X, groups=groups)]
    terms, inner, outer = [], [], []
    for k, fold in enumerate(folds):
        others = [folds[j] for j in range(k - k % 5, k - k % 5 + 5) if j != k]
        inner.append(np.vstack([by_group(other, fold) for other in others]))
        outer.append(np.array(by_group(fold, fold)))
        (t, m), mean_in = outer[-1].T, np.divide(*inner[-1].sum(axis=0))
        noise = np.var((t - m * t.sum() / m.sum()) / m.mean(), ddof=1) / len(m)
        terms.append((mean_in - t.sum() / m.sum()) ** 2 - noise)
    t, m = np.vstack(inner).T
    mean_in, mean_out = t.sum() / m.sum(), np.divide(*np.vstack(outer).sum(axis=0))
    floor = np.std((t - m * mean_in) / m.mean(), ddof=1) / np.sqrt(20)
    error = np.clip(np.sqrt(max(0.8 * np.mean(terms), 0)), floor, np.sqrt(5) * floor)
    centre = mean_in - 1.6 * (mean_in - mean_out)

    options = {"groups": groups, "score_weight": w, "scoring": "mse", "method": "nested_cv"}
    found = fr.error_interval(Mean(), X, y, **options)
    assert (found.estimate, found.high) == pytest.approx((centre, centre + 1.959963985 * error))
    assert found.target == "the true mse of the model fitted on these 20 groups"


@given(st.integers(0, 2**32), st.integers(6, 25), st.booleans())
def test_halves_are_disjoint_and_keep_groups_whole(key, n_units, is_grouped):
    extra = np.random.default_rng(key).integers(n_units, size=10 * is_grouped)
    units = np.r_[np.arange(n_units), extra]
    plan = Halvings(Layout(units.size, units if is_grouped else NO_INTS), key, 2, 3, 2)
    block, used = plan.block(0, 15), []
    for split in range(15):
        train, test = block.train[split], block.test[split]
        for rows in (train, test):
            assert rows.tolist() == np.flatnonzero(np.isin(units, units[rows])).tolist()
        assert len({*units[test]}) == 2
        assert not {*train} & {*test}
        used.append(frozenset(units[np.r_[train, test]]))
        assert plan.block(split, split + 1).train[0].tolist() == train.tolist()
    assert all(used[split] == used[split - split % 3] for split in range(15))
    assert [len(each) for each in used[::3]] == [n_units] + 4 * [n_units // 2]
    assert not used[3] & used[6]
    assert not used[9] & used[12]


def test_halvings_test_every_row_equally_often():
    test = Halvings(Layout(11, NO_INTS), 0, 2000, 2, 2).block(0, 8002).test
    assert np.bincount(test.rows) / 8002 == pytest.approx(2 / 11, abs=0.02)


@each_method
def test_width_for_a_mean_agrees_with_theory(method):
    # Squares of standard normals have variance 2. Conservative Z sees the variance of half
    # the rows and of ten test sets of a tenth: 2 + 1 - 0.2 times that of all rows.
    y = np.random.default_rng(0).normal(size=3000)
    widths = []
    for seed in range(8):  # The width varies with the splits, most of all that of nested CV.
        options = {"scoring": "mse", "method": method, "random_state": seed}
        found = fr.error_interval(Ridge(), np.ones((3000, 1)), y, engine="fast", **options)
        widths.append(found.high - found.low)
    inflation = {"nested_cv": 1, "corrected_t": 1.25, "conservative_z": 2.8}[method]
    assert np.mean(widths) == pytest.approx(3.92 * np.sqrt(inflation * 2 / 3000), rel=0.2)
    assert found.low < 1 < found.high
    assert (found.method, found.confidence_level) == (method, 0.95)


@each_method
def test_related_metrics_give_related_intervals(method):
    def interval(scoring, **options):
        options.update(scoring=scoring, method=method, random_state=0)
        return np.array(ends(fr.error_interval(Ridge(), *regression(), **options)))

    mse = interval("mse")
    assert interval("rmse") == pytest.approx(np.sqrt(mse))
    assert interval("neg_root_mean_squared_error") == pytest.approx(-np.sqrt(mse)[::-1])
    assert interval("sse") == pytest.approx(60 * mse)
    assert interval("mse", score_weight=np.full(60, 7.0)) == pytest.approx(mse)
    squares = fr.metrics.make_metric(lambda y, p: (y - p) ** 2, per_row=True)
    assert interval(squares) == pytest.approx(mse)
    assert np.ptp(interval("mse", confidence_level=0.5)) < 0.35 * np.ptp(mse)


@each_method
def test_copies_in_groups_add_no_information(method):
    X, y = regression()
    groups, options = np.repeat(np.arange(60), 4), {"method": method, "random_state": 0}
    single = fr.error_interval(LinearRegression(), X, y, groups=np.arange(60), **options)
    copied = fr.error_interval(LinearRegression(), X[groups], y[groups], groups=groups, **options)
    assert ends(copied) == pytest.approx(ends(single))


@each_method
def test_blocks_workers_and_the_lean_function_change_nothing(monkeypatch, method):
    X, y = regression()
    expected = fr.error_interval(Ridge(), X, y, scoring="mae", method=method, random_state=3)
    task = make_task(X, y, is_classification=False)
    metrics = resolve_scoring(["mse", "mae"], False)
    model = prepare_model("m", [Ridge()], task, metrics, seed=3, engine="fast", n_splits=None)
    assert error_intervals(task, model, metrics, method, 3)["mae"] == expected
    monkeypatch.setattr(_resampling, "BLOCK_BYTES", 7000)
    with joblib.parallel_config("threading"):
        options = {"scoring": "mae", "method": method, "random_state": 3, "n_jobs": 2}
        assert fr.error_interval(Ridge(), X, y, **options) == expected


@each_method
def test_equal_scores_give_no_width(method):
    found = fr.error_interval(Mean(), np.zeros((20, 1)), np.full(20, 2.0), method=method)
    assert ends(found) == (0, 0, 0)


@each_method
def test_failed_fits_are_left_out(method):
    X, y = np.arange(60)[:, None], regression()[1]
    options = {"method": method, "random_state": 0}
    with pytest.warns(FitFailedWarning, match="bad luck"):
        found = fr.error_interval(Mean(10), X, y, **options)
    assert ends(found) == pytest.approx(ends(fr.error_interval(Mean(), X, y, **options)), rel=0.1)
    for model, on_error in [(Mean(10), "raise"), (Mean(1), "record")]:
        with pytest.raises(RuntimeError, match="bad luck"):
            fr.error_interval(model, X, y, on_error=on_error, **options)


def test_metrics_of_sets_get_larger_test_sets_and_say_so():
    X, y = regression()
    options = {"method": "corrected_t", "random_state": 0}
    found = fr.error_interval(Ridge(), X, y, scoring="r2", **options)
    assert found.target == "the expected r2 of a model trained on 45 rows and tested on 15"
    result = fr.evaluate(
        Ridge(), X, y, cv=fr.Holdout(15, n_repeats=50), scoring="r2", random_state=0
    )
    assert ends(found) == pytest.approx(ends(result.interval(method="corrected_t")))

    def own(model, X, y):
        return fr.metrics.r2(y, model.predict(X))

    assert ends(fr.error_interval(Ridge(), X, y, scoring=own, **options)) == pytest.approx(
        ends(found)
    )


def test_undefined_scores_are_counted_and_limits_clipped():
    X, y = regression()
    with pytest.warns(UndefinedScoreWarning, match=r"roc_auc is undefined on \d+ of 50 test sets"):
        found = fr.error_interval(
            GaussianNB(), X, X[:, 0] + y / 2 > 2, scoring="roc_auc", method="corrected_t",
            random_state=0,
        )  # fmt: skip
    assert 0.5 < found.low < found.estimate < found.high == 1
    with pytest.raises(ValueError, match=r"Too few scores.*r2 is undefined on 50 of 50"):
        fr.error_interval(Mean(), X, np.ones(60), scoring="r2", method="corrected_t")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "wald"}, "method='wald' is not valid"),
        ({"confidence_level": 95}, "confidence_level=95"),
        ({"scoring": ["mse", "mae"]}, "for one metric"),
        ({"estimator": {"a": Mean(1), "b": Mean(1)}}, "for one model"),
        ({"scoring": "r2", "method": "nested_cv"}, "needs a loss for each row"),
        ({"groups": np.arange(60) % 9, "method": "nested_cv"}, "at least 10 distinct groups"),
        ({"groups": np.arange(60) % 5, "method": "conservative_z"}, "at least 6"),
        ({"groups": np.arange(60) % 3, "method": "corrected_t"}, "at least 4"),
    ],
)
def test_bad_input_is_refused_before_any_fit(options, message):
    X, y = np.ones((60, 1)), regression()[1]
    with pytest.raises(ValueError, match=message):
        fr.error_interval(**{"estimator": Mean(1), "X": X, "y": y, **options})


@pytest.mark.parametrize(
    ("n_groups", "name", "expected"),
    [
        (50, "rmse", "nested_cv"),
        (9, "rmse", "conservative_z"),
        (500, "mse", "nested_cv"),
        (500, "accuracy", "nested_cv"),
        (500, "brier", "nested_cv"),
        (499, "log_loss", "nested_cv"),
        (500, "log_loss", "corrected_t"),
        (500, "neg_log_loss", "corrected_t"),
        (50, "roc_auc", "conservative_z"),
        (500, "r2", "conservative_z"),
    ],
)
def test_auto_goes_by_the_metric_and_the_number_of_groups(n_groups, name, expected):
    rows = np.arange(1000)
    task = make_task(rows, rows % 2, is_classification=True, groups=rows % n_groups)
    assert choose_method("auto", task, name, fr.metrics.get(name)) == expected


def test_auto_covers_the_true_error_of_least_squares():
    rng, hits = np.random.default_rng(0), []
    for seed in range(300):
        X, y = rng.normal(size=(60, 3)), rng.normal(size=60)
        options = {"scoring": "mse", "engine": "fast", "random_state": seed}
        found = fr.error_interval(LinearRegression(fit_intercept=False), X, y, **options)
        # The true coefficients are zero, and X and the noise have unit variance.
        hits.append(found.low <= 1 + (np.linalg.lstsq(X, y)[0] ** 2).sum() <= found.high)
    assert np.mean(hits) == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / 300))


@pytest.mark.parametrize("method", ["corrected_t", "conservative_z"])
@pytest.mark.parametrize("by", ["score_weight", "groups"])
def test_heavy_rows_and_large_groups_count_in_full(method, by):
    # The loss is 1 in the heavy quarter of the units and else 0. Small test sets
    # that count alike would give a mean of about 0.5.
    is_heavy = np.arange(20) < 5
    masses = np.where(is_heavy, 30, 1)
    units = np.repeat(np.arange(20), masses) if by == "groups" else np.arange(20)
    options = {by: units if by == "groups" else masses, "scoring": "mse", "method": method}
    zero, y = DummyRegressor(strategy="constant", constant=0), is_heavy[units] * 1.0
    found = fr.error_interval(zero, y[:, None], y, engine="fast", random_state=0, **options)
    assert found.estimate == pytest.approx(150 / 165, abs=0.08)


def test_weighted_corrected_t_matches_a_plain_loop():
    rng = np.random.default_rng(0)
    X, y, w = np.zeros((30, 1)), rng.normal(size=30), rng.lognormal(size=30)
    options = {"score_weight": w, "scoring": "mse", "random_state": 0}
    splits = fr.evaluate(
        Mean(), X, y, cv=fr.Holdout(3, n_repeats=50), keep="predictions", **options
    )
    tests = splits.predictions().row.reshape(50, 3)
    totals = np.array([w[rows] @ (y[rows] - np.delete(y, rows).mean()) ** 2 for rows in tests])
    masses = w[tests].sum(axis=1)
    mean = totals.sum() / masses.sum()
    error = np.std(totals - mean * masses, ddof=1) / masses.mean() * np.sqrt(1 / 50 + 1 / 9)
    found = fr.error_interval(Mean(), X, y, method="corrected_t", **options)
    assert (found.estimate, found.high) == pytest.approx((mean, mean + 2.009575237 * error))
