"""The intervals of corrected estimates, against plain loops and theory."""

import shutil

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor

import fastresample as fr
from fastresample.engine import _resampling
from fastresample.errors import FitFailedWarning, ResamplingWarning
from fastresample.inference._corrected import shifted_limits, two_stage_limits
from fastresample.procedures.bootstrap import _two_stage
from fastresample.scheduling._worker import Worker
from tests.procedures.bootstrap.test_bootstrap_validate import (
    METHODS,
    Mean,
    classification,
    plain_loop,
    regression,
    squared,
)
from tests.storage.stored_calls import CALLS, FOLDER

X, Y = regression(200)
REFIT = {"inference": "refit", "random_state": 0}


class Spy(Mean):
    """Notes the rows of every fit, by their number in the first column."""

    seen: list

    def fit(self, X, y):
        Spy.seen.append(X[:, 0].astype(int))
        return super().fit(X, y)


def fits_of(y, n_samples, stratify=False, **options):
    """The outer samples, each followed by its inner ones."""
    Spy.seen, cv = [], fr.Bootstrap(n_samples, stratify=stratify)
    fr.bootstrap_validate(Spy(), np.arange(len(y))[:, None], y, cv=cv, **REFIT, **options)
    further = Spy.seen[1 + n_samples :]
    assert len(further) == 11 * n_samples
    return [further[start : start + 11] for start in range(0, len(further), 11)]


@pytest.mark.parametrize("method", METHODS[1:])
def test_the_shifted_interval_is_the_percentiles_less_the_correction(method):
    cv = fr.Bootstrap(40, random_state=0)
    result = fr.bootstrap_validate(Ridge(), X, Y, cv=cv, scoring="r2")
    own = [Ridge().fit(X[rows], Y[rows]).score(X[rows], Y[rows]) for rows, _ in cv.split(X)]
    shift = result.estimate(method=method) - Ridge().fit(X, Y).score(X, Y)
    found = result.interval(method=method, confidence_level=0.9)
    assert (found.method, found.estimate) == ("shifted", result.estimate(method=method))
    assert [found.low, found.high] == pytest.approx(np.percentile(own, [5, 95]) + shift)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_each_outer_sample_is_validated_as_a_plain_loop_would(is_weighted, monkeypatch):
    X, y = regression(40)
    weights = np.linspace(0.5, 2, 40) if is_weighted else np.ones(40)
    drawn, real = [], _two_stage._ValidateSamples._inner_block
    monkeypatch.setattr(
        _two_stage._ValidateSamples,
        "_inner_block",
        lambda *arguments: drawn.append(real(*arguments)) or drawn[-1],
    )
    result = fr.bootstrap_validate(
        {"other": Ridge(9), "ridge": Ridge()}, X, y, cv=fr.Bootstrap(2), scoring=["mae", "mse"],
        sample_weight=weights if is_weighted else None, **REFIT,
    )  # fmt: skip
    for (rows, inner), found in zip(drawn, result._tally.sums["two stages"][:, 3], strict=True):
        samples, own = [inner.train[at] for at in range(10)], weights[rows]
        expected = plain_loop(Ridge(), X[rows], y[rows], samples, squared, by_row=True, weights=own)
        on_all = squared(y, Ridge().fit(X[rows], y[rows], own).predict(X), weights)
        assert found == pytest.approx([*expected.values(), on_all], rel=1e-8)


def test_both_stages_draw_whole_groups():
    groups = np.repeat(np.arange(12), np.arange(12) % 3 + 1)[::-1]
    for outer, *inner in fits_of(Y[: groups.size], 3, groups=groups):
        for rows in (outer, *inner):
            copies = np.bincount(rows, minlength=groups.size)
            assert all(np.ptp(copies[groups == group]) == 0 for group in range(12))
            assert copies[np.unique(groups, return_index=True)[1]].sum() == 12
            assert set(rows) <= set(outer)


def test_only_the_inner_samples_are_stratified():
    strata = np.arange(30) % 3 == 0
    counts = [[strata[rows].sum() for rows in own] for own in fits_of(Y[:30], 6, strata)]
    assert np.ptp(counts, axis=1).max() == 0 < np.ptp(counts)


@pytest.mark.parametrize("inference", ["quick", "refit"])
def test_the_width_for_a_mean_is_that_of_theory(inference):
    y = np.random.default_rng(0).normal(size=400)
    options = {"cv": fr.Bootstrap(400), "scoring": "mse", "random_state": 0, "inference": inference}
    found = fr.bootstrap_validate(DummyRegressor(), y[:, None], y, **options).interval()
    error = np.std((y - y.mean()) ** 2) / 20  # Of a mean of 400 squares.
    assert found.high - found.low == pytest.approx(3.92 * error, rel=0.2)
    assert found.method == {"quick": "shifted", "refit": "two_stage"}[inference]


def test_two_stages_cover_where_the_shifted_interval_warns():
    rng, covered, cv = np.random.default_rng(0), [], fr.Bootstrap(60)
    for seed in range(60):
        X = rng.normal(size=(60, 10))
        y = X[:, 0] + rng.normal(size=60)
        model = LinearRegression().fit(X, y)
        truth = 1 + model.intercept_**2 + np.sum((model.coef_ - np.eye(10)[0]) ** 2)
        options = {"cv": cv, "scoring": "mse", "engine": "fast", "random_state": seed}
        found = fr.bootstrap_validate(model, X, y, inference="refit", **options).interval()
        covered.append(found.low <= truth <= found.high)
    assert np.mean(covered) >= 0.88  # 95% less 2.5 Monte Carlo errors.
    with pytest.warns(ResamplingWarning, match="optimism of LinearRegression exceeds"):
        fr.bootstrap_validate(model, X, y, **options).interval()


@pytest.mark.parametrize("inference", ["quick", "refit"])
def test_the_calibration_slope_has_a_width_although_every_sample_scores_one(inference):
    X, y = classification(200)
    options = {"scoring": "calibration_slope", "inference": inference, "random_state": 0}
    result = fr.bootstrap_validate(LogisticRegression(C=1e6), X, y, cv=fr.Bootstrap(50), **options)
    found = result.interval()
    assert found.low < found.estimate - 0.15 < found.estimate + 0.15 < found.high
    with pytest.raises(ValueError, match="neither higher nor lower"):
        result.interval(method=".632+")


@given(
    st.floats(0, 1),
    st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=2, max_size=30),
    st.sampled_from([(0, 1), (0, np.inf), (-np.inf, 1), (-np.inf, np.inf)]),
)
def test_limits_hold_the_estimate_and_grow_with_the_level(estimate, pairs, bounds):
    scores, truths = np.array(pairs).T
    narrow, wide = (two_stage_limits(estimate, scores, truths, bounds, 50, p) for p in (0.5, 0.99))
    assert narrow[0] <= estimate <= narrow[1]
    assert wide[0] <= narrow[0] + 1e-9
    assert wide[1] >= narrow[1] - 1e-9
    low, high = shifted_limits(estimate, truths[0], scores, 0.9)
    assert low - 1e-12 <= estimate <= high + 1e-12


def test_auto_refits_once_that_adds_a_quarter():
    assert [_two_stage.wants_two_stages("auto", n) for n in (200, 43_999, 44_000)] == [0, 0, 1]
    assert not _two_stage.wants_two_stages("quick", 10**6)


def test_engines_blocks_workers_and_company_change_nothing(monkeypatch):
    options = {"cv": fr.Bootstrap(40), "scoring": ["rmse", "r2"], **REFIT}
    alone = fr.bootstrap_validate(Ridge(), X, Y, **options)
    quick = fr.bootstrap_validate(Ridge(), X, Y, **options | {"inference": "quick"})
    assert alone.summary().equals(quick.summary())
    scorer = {"scoring": {"r2": lambda model, X, y: fr.metrics.r2(y, model.predict(X))}}
    generic = fr.bootstrap_validate(Ridge(), X, Y, **options | scorer)
    slow, fast = (np.delete(r._tally.sums["two stages"][:, -1], 4, 1) for r in (generic, alone))
    assert slow == pytest.approx(fast, rel=1e-8)  # A scorer has no .632+.
    monkeypatch.setattr(_resampling, "BLOCK_BYTES", 1)
    with joblib.parallel_config("threading"):
        both = fr.bootstrap_validate({"b": Ridge(9), "a": Ridge()}, X, Y, n_jobs=2, **options)
    assert both.interval("rmse", model="a") == alone.interval("rmse")


def test_a_checkpoint_gains_the_second_stage_and_a_saved_result_keeps_it(tmp_path, monkeypatch):
    def run(n_samples=50, **options):
        return fr.bootstrap_validate(Ridge(), X, Y, cv=fr.Bootstrap(n_samples), **REFIT | options)

    path, expected = tmp_path / "run", run()
    assert run(40, inference="quick", checkpoint=path).interval().method == "shifted"
    run(40, checkpoint=path)
    assert run(checkpoint=path).interval() == expected.interval()
    monkeypatch.delattr(Worker, "__call__")
    run(checkpoint=path).save(tmp_path / "result")
    loaded = fr.load(tmp_path / "result")
    assert loaded.interval() == expected.interval()
    assert str(loaded) == str(expected)
    assert "Interval: two_stage" in str(loaded)
    assert f"{loaded.interval().high:.4g}]" in str(loaded)


@pytest.mark.filterwarnings("ignore:.*started with other versions")
def test_older_files_say_why_they_have_no_interval(tmp_path):
    path = shutil.copy(FOLDER / "version2" / "bootstrap_validate.checkpoint", tmp_path)
    resumed = CALLS["bootstrap_validate"](checkpoint=path)
    model = next(iter(resumed.engines))
    for result in (resumed, fr.load(FOLDER / "version1" / "bootstrap_validate.result")):
        with pytest.raises(ValueError, match="files of earlier releases"):
            result.interval("rmse", model=model)


@pytest.mark.filterwarnings("ignore::fastresample.errors.UndefinedScoreWarning")
def test_a_further_fit_that_fails_costs_only_its_sample():
    class Fussy(Mean):
        def fit(self, X, y):
            if len(np.unique(X[:, 0])) < 90:  # A sample holds about 126 rows, an inner one 94.
                raise RuntimeError("too few")
            return super().fit(X, y)

    result = fr.bootstrap_validate(Fussy(), X, Y, cv=fr.Bootstrap(45), on_error="raise", **REFIT)
    assert result.interval().low < result.estimate() < result.interval().high
    assert not result.failures
    with pytest.warns(FitFailedWarning):
        result = fr.bootstrap_validate(Mean(X[0, 0]), X, Y, cv=fr.Bootstrap(100), random_state=0)
    assert np.isfinite(result.interval().low)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": fr.Bootstrap(20)}, "need 39 samples or more, and have 20"),
        ({"cv": fr.Bootstrap(stratify=True)}, "stratified samples hide"),
        ({"groups": np.arange(200) % 10}, "10 groups understate"),
    ],
)
def test_doubtful_intervals_warn_and_print_why(options, message):
    result = fr.bootstrap_validate(
        GaussianNB(), X, Y > 0, scoring="brier", random_state=0, **options
    )
    with pytest.warns(ResamplingWarning, match=message):
        result.interval()
    assert message in " ".join(str(result).split())


def test_no_interval_of_a_model_that_interpolates_is_trusted():
    with pytest.warns(ResamplingWarning, match="almost perfectly"):
        result = fr.bootstrap_validate(KNeighborsRegressor(1), X, Y, cv=fr.Bootstrap(40), **REFIT)
    with pytest.warns(ResamplingWarning, match="cross-validate"):
        result.interval(method=".632+")


def test_refusals():
    for name in ("inference", "keep"):
        with pytest.raises(ValueError, match=f"{name}='models' is not valid"):
            fr.bootstrap_validate(Ridge(), X, Y, **{name: "models"})
    result = fr.bootstrap_validate(Ridge(), X, Y, keep="summary")
    with pytest.raises(ValueError, match="run again with keep='scores'"):
        result.interval()
    with pytest.raises(ValueError, match="method='apparent' is not valid"):
        result.interval(method="apparent")
    with pytest.raises(ValueError, match="confidence_level=95"):
        result.interval(confidence_level=95)
    rare = fr.bootstrap_validate(
        GaussianNB(), X, np.arange(200) < 5, cv=fr.Bootstrap(stratify=True)
    )
    with pytest.raises(ValueError, match="Only 5 rows"):
        rare.interval()


def test_a_doubt_about_one_of_several_models_names_it():
    class Flaky(Mean):
        def fit(self, X, y):
            if np.count_nonzero(y == Y[0]) > 1:
                raise RuntimeError("drawn twice")
            return super().fit(X, y)

    models = {"sound": Mean(), "flaky": Flaky()}
    with pytest.warns(FitFailedWarning):
        result = fr.bootstrap_validate(models, X, Y, cv=fr.Bootstrap(40), random_state=0)
    note = f"need 39 samples or more, and have {40 - len(result.failures)} for flaky."
    assert note in " ".join(str(result).split())
