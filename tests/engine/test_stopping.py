"""Early stopping, and the stated limits."""

import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import RepeatedKFold

import fastresample as fr
from fastresample.engine import _resampling
from fastresample.scheduling import _pacing

X, Y = make_regression(40, 3, noise=20, random_state=0)
MODELS = {"a": Ridge(), "b": Ridge(30)}


def run(cv, **options):
    return fr.evaluate(MODELS, X, Y, cv=cv, scoring=["rmse", "mae"], random_state=0, **options)


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize(
    "splitter",
    [lambda n: fr.KFold(4, n_repeats=n), lambda n: RepeatedKFold(n_splits=4, n_repeats=n)],
)
def test_the_tolerance_stops_at_the_first_precise_repeat(splitter, pooled, monkeypatch, tmp_path):
    full = run(splitter(200), pooled=pooled)
    means = np.array([full.scores("rmse", model=name).reshape(200, -1).mean(1) for name in MODELS])
    errors = {n: means[:, :n].std(axis=1, ddof=1).max() / np.sqrt(n) for n in range(10, 200)}
    tolerance = errors[77] * 1.0001
    expected = run(splitter(min(n for n in errors if errors[n] < tolerance)), pooled=pooled)

    def check(**options):
        result = run(splitter(200), pooled=pooled, mc_tolerance={"rmse": tolerance}, **options)
        assert (result.stop_reason, result.n_repeats) == ("mc_tolerance", expected.n_repeats)
        assert result.summary().equals(expected.summary())

    check()
    check(checkpoint=tmp_path / "run")
    check(checkpoint=tmp_path / "run")
    assert (
        run(splitter(200), pooled=pooled, checkpoint=tmp_path / "run")
        .summary()
        .equals(full.summary())
    )
    check(checkpoint=tmp_path / "run")
    monkeypatch.setattr(_pacing.Pacer, "is_nearly_done", lambda self: False)
    check(n_jobs=2)
    monkeypatch.setattr(_resampling, "BLOCK_BYTES", 1)
    check()


def test_a_tolerance_added_to_a_pooled_checkpoint_stops_in_time(monkeypatch, tmp_path):
    monkeypatch.setattr(_resampling, "BLOCK_BYTES", 1)
    monkeypatch.setattr(_pacing, "PIECE_SECONDS", 1e3)
    cv, options = fr.KFold(2, n_repeats=40), {"pooled": True, "checkpoint": tmp_path / "run"}
    run(cv, **options)
    assert run(cv, mc_tolerance=1e9, **options).n_repeats == 10


def test_ten_repeats_come_first_and_the_ceiling_holds():
    loose, tight = (run(fr.Holdout(n_repeats=30), mc_tolerance=value) for value in (1e9, 1e-9))
    assert (loose.n_repeats, loose.stop_reason) == (10, "mc_tolerance")
    assert (tight.n_repeats, tight.stop_reason) == (30, "completed")
    assert "10 of 30 repeats" in str(loose)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_max_time_stops_at_a_whole_repeat(n_jobs):
    result = run(fr.KFold(7, n_repeats=10**8), max_time=0.2, keep="summary", n_jobs=n_jobs)
    assert (result.stop_reason, result.n_splits) == ("max_time", 7 * result.n_repeats)
    assert result.summary().equals(
        run(fr.KFold(7, n_repeats=result.n_repeats), keep="summary").summary()
    )


def test_a_search_that_would_keep_too_much_is_refused():
    search = fr.GridSearch(Ridge(), {"alpha": [1, 2, 3]}, cv=fr.KFold(10, n_repeats=10**8))
    with pytest.raises(ValueError, match="would take 22 GiB"):
        search.fit(X, Y)


def test_max_time_finishes_one_repeat():
    assert run(fr.KFold(7, n_repeats=5), max_time=1e-9).n_splits == 7
    assert run(fr.LeaveOneOut(), max_time=1e-9).stop_reason == "completed"


def test_a_timed_fit_keeps_the_callers_floating_point_settings():
    model = TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp)
    with np.errstate(invalid="raise"), pytest.raises(FloatingPointError):
        fr.evaluate(model, X, Y, fit_timeout=60, on_error="raise")


@pytest.mark.parametrize(
    ("n_repeats", "options", "message"),
    [
        (1, {"mc_tolerance": 0}, "mc_tolerance=0 is not valid"),
        (1, {"mc_tolerance": {"r2": 1}}, "name some of 'rmse', 'mae'"),
        (1, {"max_time": -1}, "max_time=-1 is not valid"),
        (1, {"fit_timeout": "1"}, "fit_timeout='1' is not valid"),
        (10**10, {"keep": "summary"}, "100,000,000,000 splits, over the limit"),
        (10**8, {}, "keep='scores' would hold about 30 GiB.*keep='summary' would fit"),
        (10**7, {"keep": "predictions"}, "GiB.*keep='scores' would fit"),
        (10**6, {"keep": "models"}, "GiB.*keep='predictions' would fit"),
    ],
)
def test_refusals(n_repeats, options, message):
    cv = fr.KFold(10, n_repeats=n_repeats * (2 if options.get("keep") == "predictions" else 1))
    with pytest.raises(ValueError, match=message):
        run(cv, **options)
