"""The adjusted t and half-sampling against plain loops over scikit-learn, and against theory."""

import pickle

import joblib
import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn import model_selection as sk
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score
from sklearn.naive_bayes import GaussianNB

import fastresample as fr
from fastresample._core._rng import derive_seed
from fastresample.inference._of_splits import Contrast
from fastresample.inference._variances import linked_limits
from fastresample.splitters import _half_samples
from fastresample.splitters._half_samples import HalfSamples
from fastresample.splitters._layout import Layout
from fastresample.stats._corrected_t import StudentT
from tests.unruly_models import Logged, logged

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3))
Y = X[:, 0] + RNG.normal(size=200)
RARE = (RNG.random(200) < expit(-1.8 + X[:, 0])).astype(int)
MODELS = {"a": Ridge(), "b": Ridge(300)}


def ends(found):
    return found.low, found.high


def between_strata(result, model=0, other=None, column=0):
    return np.sum(result._inference.splits._summed("strata", Contrast(model, other, column)) ** 2)


@pytest.mark.parametrize(
    "cv",
    [
        10,
        fr.KFold(5, n_repeats=20, stratify=True),
        fr.Holdout(0.25, n_repeats=40, stratify=True),
        sk.RepeatedStratifiedKFold(n_splits=5, n_repeats=4),
        sk.StratifiedShuffleSplit(20, test_size=0.25),
        list(sk.StratifiedKFold(5).split(X, RARE)),
    ],
)
def test_guessing_the_commonest_class_has_a_binomial_interval(cv):
    found = fr.evaluate(DummyClassifier(), X, RARE, cv=cv).interval()
    exact = scipy.stats.binomtest(200 - RARE.sum(), 200).proportion_ci(method="wilson")
    assert found.method == "adjusted_t"
    assert ends(found) == pytest.approx(ends(exact), abs=0.015)


def test_folds_that_are_not_stratified_get_no_term_for_strata():
    for cv in (fr.KFold(), sk.KFold(), list(sk.KFold(5, shuffle=True, random_state=0).split(X))):
        assert fr.evaluate(DummyClassifier(), X, RARE, cv=cv)._design.strata is None


def test_the_adjusted_t_by_hand():
    cv = fr.KFold(5, n_repeats=6, stratify=True, random_state=1)
    result = fr.evaluate(GaussianNB(), X, RARE, cv=cv, scoring="error")
    scores = 1 - sk.cross_val_score(GaussianNB(), X, RARE, cv=cv)
    wrong = sk.cross_val_predict(GaussianNB(), X, RARE, cv=list(cv.split(X, RARE))[:5]) != RARE
    shares, means = np.bincount(RARE) / 200, np.bincount(RARE, wrong) / np.bincount(RARE)
    parts = np.array([
        (0.3 / 30 + 1.3 / 4) * scores.var(ddof=1),
        shares @ (means - wrong.mean()) ** 2 / 200,
        scores.reshape(6, 5).mean(axis=1).var(ddof=1),
    ])  # fmt: skip
    mean, df = scores.mean(), parts.sum() ** 2 / np.sum(parts**2 / [29, 199, 5])
    on_logits = scipy.stats.t(df, logit(mean), np.sqrt(parts.sum()) / (mean * (1 - mean)))
    assert ends(result.interval()) == pytest.approx(expit(on_logits.interval(0.95)))


def test_strata_of_three_classes_against_a_bootstrap_of_their_shares():
    y = np.digitize(Y, [0.3, 1.5])
    cv = fr.KFold(5, stratify=True, random_state=0)
    said = sk.cross_val_predict(GaussianNB(), X, y, cv=cv)
    counts = np.random.default_rng(0).multinomial(200, np.bincount(y) / 200, 400) / np.bincount(y)
    spread = np.var([f1_score(y, said, average="weighted", sample_weight=own[y]) for own in counts])
    own = fr.metrics.make_metric(lambda y, p: f1_score(y, p, average="weighted"), needs="labels")
    result = fr.evaluate(GaussianNB(), X, y, cv=cv, scoring={"ours": "f1_weighted", "own": own})
    assert between_strata(result) == pytest.approx(spread, rel=0.2)
    assert between_strata(result, column=1) == pytest.approx(between_strata(result))


def test_what_is_kept_and_how_work_is_cut_change_no_interval(monkeypatch):
    models = {"a": GaussianNB(), "b": LogisticRegression()}
    options = {"cv": fr.KFold(4, n_repeats=3, stratify=True), "scoring": ["f1", "brier"]}
    options |= {"random_state": 0, "inference": "refit", "engine": "fast"}

    def limits(result):
        methods = "adjusted_t", "half_sampling"
        found = [
            result.interval(m, model="b", method=k) for m in options["scoring"] for k in methods
        ]
        return np.ravel([*map(ends, found), ends(result.compare("a", "b", metric="f1"))])

    expected = limits(fr.evaluate(models, X, RARE, keep="predictions", **options))
    monkeypatch.setattr("fastresample.engine._resampling.BLOCK_BYTES", 1)
    with joblib.parallel_config("threading"):
        assert limits(
            fr.evaluate(models, X, RARE, keep="summary", n_jobs=2, **options)
        ) == pytest.approx(expected)
    monkeypatch.setattr(_half_samples, "_MOST_ROWS_TO_WRITE_OUT", 0)
    assert limits(fr.evaluate(models, X, RARE, **options)) == pytest.approx(expected, rel=1e-6)
    suite = fr.benchmark(models, {"only": (X, RARE)}, **options)
    assert limits(suite["only"]) == pytest.approx(expected, rel=1e-6)


def test_rescoring_gives_the_quick_interval_of_a_run_with_that_metric():
    first = fr.evaluate(
        GaussianNB(), X, RARE, keep="predictions", inference="refit", random_state=0
    )
    direct = fr.evaluate(GaussianNB(), X, RARE, scoring="f1", random_state=0)
    assert first.rescore("f1").interval() == direct.interval()


@given(
    st.floats(0, 1), st.floats(0, 2), st.sampled_from([(0, 1), (-1, 1), (0, np.inf), (-np.inf, 1)])
)
def test_limits_hold_the_estimate_and_keep_to_the_bounds(estimate, error, bounds):
    narrow, wide = (linked_limits(StudentT(estimate, error, 9), bounds, p, 50) for p in (0.8, 0.99))
    assert wide[0] - 1e-12 <= narrow[0] <= estimate + 1e-12
    assert estimate - 1e-12 <= narrow[1] <= wide[1] + 1e-12
    if bounds[0] < estimate < bounds[1]:
        assert bounds[0] <= wide[0] <= wide[1] <= bounds[1]


def test_no_error_at_all_is_not_certainty():
    found = fr.evaluate(GaussianNB(), np.c_[X[:, 0] + 50 * RARE], RARE).interval()
    assert ends(found) == pytest.approx(ends(scipy.stats.binomtest(200, 200).proportion_ci()))


@pytest.mark.parametrize(
    ("y", "groups", "cause"),
    [
        (np.arange(200) < 4, None, "Only 4 rows .* so few events"),
        (RARE, np.arange(200) % 2, "2 groups"),
    ],
)
def test_data_that_support_no_interval(y, groups, cause):
    result = fr.evaluate(DummyClassifier(), X, y, groups=groups, cv=2, inference="refit")
    with pytest.raises(ValueError, match=cause):
        result.interval()
    assert "No interval." in str(result)
    assert result.interval(method="corrected_t").estimate == result.estimate()


@pytest.mark.filterwarnings("ignore:.*4 groups tell little")
def test_groups_left_out_get_the_t_of_their_means():
    groups = np.arange(200) % 4
    means = -sk.cross_val_score(
        Ridge(), X, Y, groups=groups, cv=sk.LeaveOneGroupOut(), scoring="neg_mean_squared_error"
    )
    expected = scipy.stats.t(3, means.mean(), scipy.stats.sem(means)).interval(0.95)
    for pooled in (True, False):
        options = {"groups": groups, "cv": fr.LeaveOneOut(), "scoring": "mse", "pooled": pooled}
        result = fr.evaluate(Ridge(), X, Y, **options)
        assert ends(result.interval(method="wald")) == pytest.approx(expected)
        error = 1.5**0.5 * scipy.stats.sem(means) / means.mean()
        on_logs = scipy.stats.t(3, np.log(means.mean()), error)
        assert ends(result.interval()) == pytest.approx(np.exp(on_logs.interval(0.95)))


def test_rows_left_out_have_an_adjusted_t_too():
    result = fr.evaluate(MODELS, X, Y, cv=fr.LeaveOneOut(), scoring=["rmse", "r2"])
    wald, adjusted = (
        result.compare("a", "b", metric="rmse", method=each) for each in ("auto", "adjusted_t")
    )
    assert adjusted.statistic == pytest.approx(wald.statistic / 1.5**0.5)
    assert "use method='adjusted_t'" in " ".join(str(result).split())
    with pytest.raises(ValueError, match="r2 is no mean of row losses"):
        result.interval("r2", model="a", method="adjusted_t")


def test_a_quick_difference_by_hand():
    result = fr.evaluate(MODELS, X, Y, cv=fr.KFold(5, n_repeats=6), scoring="mae", random_state=0)
    gaps = result.scores(model="a") - result.scores(model="b")
    of_repeats = min(3 * gaps.reshape(6, 5).mean(axis=1).var(ddof=1), 0.1 * gaps.var(ddof=1))
    variance = (0.5 / 30 + 0.9 / 4) * gaps.var(ddof=1) + of_repeats
    assert result.compare("a", "b").statistic == pytest.approx(gaps.mean() / variance**0.5)


def test_a_scorer_that_hides_the_strata_is_warned_of():
    result = fr.evaluate(GaussianNB(), X, RARE, scoring=lambda model, X, y: model.score(X, y))
    assert "may be too narrow" in " ".join(str(result).split())
    for ask in (result.interval, result.summary):
        with pytest.warns(fr.errors.ResamplingWarning, match="stratified splits hide"):
            ask()


@given(st.integers(8, 60), st.integers(2, 8), st.booleans(), st.booleans(), st.integers(0, 9))
def test_half_samples_divide_disjoint_halves(n_units, n_folds, is_grouped, is_kfold, seed):
    units = np.arange(2 * n_units) % n_units if is_grouped else np.arange(n_units)
    layout = Layout(units.size, units if is_grouped else units[:0], class_codes=units % 3 // 2)
    cv = fr.KFold(n_folds, stratify=True) if is_kfold else fr.Holdout(n_repeats=2, stratify=True)
    plan = HalfSamples(layout, cv._bind(layout, 0).design, 1 / 3, seed)
    length = plan.run_length
    block = plan.block(0, 4 * length)
    rows = [{*block.train[at], *block.test[at]} for at in range(4 * length)]
    assert rows == [rows[0]] * 2 * length + [rows[-1]] * 2 * length
    assert len({*units[[*rows[0]]]}) == len({*units[[*rows[-1]]]}) == n_units // 2
    assert not rows[0] & rows[-1]
    for at in range(4 * length):
        assert block.test[at].size
        assert not {*units[block.train[at]]} & {*units[block.test[at]]}
        np.testing.assert_array_equal(plan.block(at, at + 1).test.rows, block.test[at])
    if is_kfold:
        assert sorted(block.test.part(0, length).rows) == sorted(rows[0])
        rare = [
            len({*units[own][units[own] % 3 == 2]})
            for own in map(block.test.__getitem__, range(length))
        ]
        assert np.ptp(rare) <= 1


@pytest.mark.parametrize(("seed", "is_floored"), [(3, True), (0, False)])
def test_half_sampling_by_hand(seed, is_floored):
    cv = fr.KFold(4, n_repeats=5)
    result = fr.evaluate(MODELS, X, Y, cv=cv, scoring="mae", inference="refit", random_state=seed)
    plan = HalfSamples(
        Layout(200, np.arange(0)), result._design, 0.25, derive_seed(seed, "half samples")
    )
    block = plan.block(0, 480)
    pairs = [(block.train[at], block.test[at]) for at in range(480)]
    a, b = (
        -sk.cross_val_score(each, X, Y, cv=pairs, scoring="neg_mean_absolute_error")
        for each in MODELS.values()
    )
    runs = (a - b).reshape(30, 2, 2, 4).mean(axis=3)
    of_data = np.mean(np.prod(runs[:, 0] - runs[:, 1], axis=1)) / 4
    gaps = result.scores(model="a") - result.scores(model="b")
    variance = max(of_data, 0.5 * gaps.var(ddof=1) / 3) + gaps.reshape(5, 4).mean(1).var(ddof=1) / 5
    assert (of_data < 0.5 * gaps.var(ddof=1) / 3) == is_floored
    found = result.compare("a", "b")
    assert found.method == "half_sampling"
    assert ends(found) == pytest.approx(
        scipy.stats.t(30, gaps.mean(), variance**0.5).interval(0.95)
    )


@pytest.mark.parametrize("n_rows", [300, 3000])
@pytest.mark.parametrize("cv", [fr.KFold(5, n_repeats=3), fr.Holdout(n_repeats=60)])
@pytest.mark.parametrize("metric", ["mse", "sse"])
def test_a_constant_model_has_the_error_of_a_mean(n_rows, cv, metric):
    y = np.random.default_rng(0).uniform(-1, 1, n_rows)
    zero = DummyRegressor(strategy="constant", constant=0.0)
    found = fr.evaluate(zero, np.c_[y], y, cv=cv, scoring=metric, inference="refit").interval()
    relative = scipy.stats.sem(y**2) / np.mean(y**2)
    assert np.log(found.high / found.low) / 4 == pytest.approx(relative, rel=0.3)


def test_auto_refits_once_that_adds_a_quarter():
    def run(n_repeats, **options):
        return fr.evaluate(
            Ridge(), X, Y, cv=fr.KFold(4, n_repeats=n_repeats), random_state=0, **options
        )

    assert [run(n).interval().method for n in (479, 480)] == ["adjusted_t", "half_sampling"]
    quick, refit = (run(480, inference=each) for each in ("quick", "refit"))
    np.testing.assert_array_equal(quick.scores(), refit.scores())
    assert quick.interval() == refit.interval(method="adjusted_t")
    with pytest.raises(ValueError, match="inference='refit'"):
        quick.interval(method="half_sampling")
    with pytest.raises(ValueError, match="inference='full'"):
        run(1, inference="full")


def test_half_sampling_serves_pooled_metrics_and_scorers_of_the_model():
    options = {"cv": 5, "inference": "refit", "random_state": 0}
    plain = fr.evaluate(Ridge(), X, Y, scoring="r2", **options).interval()
    for more in ({"scoring": "r2", "pooled": True}, {"scoring": lambda m, X, y: m.score(X, y)}):
        found = fr.evaluate(Ridge(), X, Y, **options, **more).interval()
        assert found.method == "half_sampling"
        assert ends(found) == pytest.approx(ends(plain), abs=0.08)


@pytest.mark.parametrize("is_suite", [False, True])
def test_half_sampling_resumes_and_is_saved(is_suite, tmp_path):
    def run(inference, **options):
        model, options = Logged(str(tmp_path / "log")), options | {"cv": 2, "random_state": 0}
        if is_suite:
            return fr.benchmark(model, {"a": (X, Y)}, inference=inference, **options)["a"]
        return fr.evaluate(model, X, Y, inference=inference, **options)

    run("quick", checkpoint=tmp_path / "run")
    first, again = (run("refit", checkpoint=tmp_path / "run") for _ in range(2))
    assert len(logged(tmp_path / "log")) == 2 + 240
    first.save(tmp_path / "result")
    assert first.interval() == again.interval() == fr.load(tmp_path / "result").interval()
    assert first.interval() == run("refit").interval()


def test_memory_is_flat_in_the_splits():
    few, many = (
        len(
            pickle.dumps(
                fr.evaluate(GaussianNB(), X, RARE, cv=cv, keep="summary", inference="refit")
            )
        )
        for cv in (fr.KFold(5, n_repeats=n, stratify=True) for n in (2, 2000))
    )
    assert many < few + 100


def test_error_interval_and_simulate_take_half_sampling():
    cv, source = fr.KFold(10, n_repeats=10), fr.sources.Linear(2)
    methods = {"halves": "half_sampling"}
    study = fr.simulate(Ridge(), source, methods=methods, n_samples=40, n_simulations=2)
    *data, seed = study.replay(1, source)
    expected = fr.evaluate(Ridge(), *data, cv=cv, inference="refit", random_state=seed).interval()
    assert fr.error_interval(Ridge(), *data, method="half_sampling", random_state=seed) == expected
    assert study.to_frame("pandas").loc[1, ["low", "high"]].tolist() == pytest.approx(
        ends(expected)
    )


def test_rare_events_are_covered():
    def draw(n, rng):
        X = rng.normal(size=(n, 5))
        return X, rng.random(n) < expit(-2 + 0.6 * X[:, 0])

    methods = {"once": 10, "repeated": fr.KFold(10, n_repeats=5, stratify=True)}
    study = fr.simulate(
        LogisticRegression(), draw, methods=methods, n_samples=600, n_simulations=150,
        scoring=["accuracy", "brier"], n_test=2000, random_state=0,
    )  # fmt: skip
    assert (study.summary("pandas", target="expected")["coverage"] > 0.9).all()


@pytest.mark.parametrize("cv", [fr.RollingOrigin(10, test_size=1), fr.Holdout(5, n_repeats=2)])
def test_a_perfect_score_counts_only_the_tested_rows(cv):
    y = X[:, 0] > 0
    found = fr.evaluate(GaussianNB(), np.c_[y] + X / 100, y, cv=cv, random_state=0).interval()
    assert ends(found) == pytest.approx(ends(scipy.stats.binomtest(10, 10).proportion_ci()))


@pytest.mark.parametrize("has_one_label", [False, True])
def test_a_group_is_one_trial_only_if_it_has_one_label(has_one_label):
    groups = np.arange(200) % 8
    y, n = (groups % 2 == 0, 8) if has_one_label else (X[:, 0] > 0, 200)
    found = fr.evaluate(GaussianNB(), np.c_[y] + X / 100, y, groups=groups, cv=4).interval()
    assert ends(found) == pytest.approx(ends(scipy.stats.binomtest(n, n).proportion_ci()))


def test_an_interval_without_width_is_warned_of():
    result = fr.evaluate(Ridge(), X, Y, scoring=fr.metrics.make_metric(lambda y, said: 1.0))
    with pytest.warns(fr.errors.ResamplingWarning, match="no width"):
        result.interval()


def test_strata_are_seen_in_the_splits_of_a_generator():
    cv = sk.StratifiedKFold(5)
    lazy, plain = (
        fr.evaluate(DummyClassifier(), X, RARE, cv=each, scoring="brier")
        for each in (cv.split(X, RARE), cv)
    )
    assert ends(lazy.interval(method="adjusted_t")) == pytest.approx(ends(plain.interval()))


class NeedsRows(Ridge):
    def fit(self, X, y):
        if len(y) < 120:
            raise ValueError("too few rows")
        return super().fit(X, y)


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (Ridge(), {"cv": 3, "groups": np.arange(200) % 7}, "8 groups, not 7"),
        (Ridge(), {"cv": sk.ShuffleSplit(5, test_size=0.1, train_size=0.2)}, "all the rows"),
        (NeedsRows(), {"cv": 3}, "fails with ValueError: too few rows"),
    ],
)
def test_a_refit_that_is_not_possible_names_the_cause(model, options, cause):
    with pytest.warns(fr.errors.ResamplingWarning, match=cause):
        result = fr.evaluate(model, X, Y, inference="refit", **options)
    assert result.interval().method == "adjusted_t"
    assert cause in " ".join(str(result).split())
    with pytest.raises(ValueError, match=cause):
        result.interval(method="half_sampling")


def test_more_holdouts_of_unequal_groups_resume_to_the_same_interval(tmp_path):
    groups = np.r_[np.repeat([0, 1, 2], 40), 3 + np.arange(80) % 17]

    def run(n_repeats, **more):
        options = {"groups": groups, "inference": "refit", "random_state": 3, "engine": "fast"}
        return fr.evaluate(Ridge(), X, Y, cv=fr.Holdout(n_repeats=n_repeats), **options, **more)

    run(2, checkpoint=tmp_path / "run")
    assert run(40, checkpoint=tmp_path / "run").interval() == run(40).interval()


def test_error_interval_scales_a_sum_to_all_rows():
    sse, mse = (
        fr.error_interval(Ridge(), X, Y, scoring=name, method="half_sampling", random_state=0)
        for name in ("sse", "mse")
    )
    assert ends(sse) == pytest.approx(200 * np.array(ends(mse)))


def test_textbook_methods_warn_of_a_handful_of_events():
    y = np.arange(200) < 4
    with pytest.warns(fr.errors.ResamplingWarning, match="Only 4 rows"):
        fr.evaluate(DummyClassifier(), X, y, cv=fr.LeaveOneOut()).interval()
    with pytest.warns(fr.errors.ResamplingWarning, match="Only 4 rows"):
        fr.error_interval(DummyClassifier(), X, y, random_state=0)


@pytest.mark.parametrize(
    ("y", "cv", "n_groups", "metric", "cause"),
    [
        (Y, fr.LeaveOneOut(), 4, "mse", "4 groups tell little"),
        (RARE, fr.LeaveOneOut(), 10, "accuracy", "unstable classifier"),
        (X[:, 0] > 0, 5, 10, "f1", "how often each model"),
    ],
)
def test_kinds_that_the_study_found_too_narrow_warn(y, cv, n_groups, metric, cause):
    models = MODELS if metric == "mse" else {"a": GaussianNB(), "b": LogisticRegression()}
    groups = np.arange(200) % n_groups
    result = fr.evaluate(models, X, y, cv=cv, groups=groups, scoring=metric, random_state=0)
    with pytest.warns(fr.errors.ResamplingWarning, match=cause):
        result.compare("a", "b")
