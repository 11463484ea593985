"""A pooled row loss keeps its interval and its test."""

import numpy as np
import pytest
from scipy import stats
from sklearn import model_selection as sk
from sklearn.linear_model import Ridge

import fastresample as fr

X, Y = fr.sources.Linear(3)(60, np.random.default_rng(0))
MODELS = {"a": Ridge(), "b": Ridge(30)}
OWN = fr.metrics.make_metric(lambda y, p: abs(y - p) ** 3, name="own", per_row=True)


def limits(record):
    return record.low, record.high


@pytest.mark.parametrize("keep", ["summary", "scores"])
@pytest.mark.parametrize("scoring", ["mse", "neg_mean_absolute_error", OWN])
def test_equal_folds_give_the_unpooled_interval(keep, scoring):
    options = {"cv": fr.KFold(5, n_repeats=3), "scoring": scoring, "keep": keep, "random_state": 0}
    plain, pooled = (fr.evaluate(MODELS, X, Y, pooled=each, **options) for each in (False, True))
    suite = fr.benchmark(MODELS, {"data": (X, Y)}, pooled=True, **options)
    for result in (pooled, suite["data"]):
        assert limits(result.interval(model="b")) == pytest.approx(
            limits(plain.interval(model="b"))
        )
        assert result.compare("a", "b").pvalue == pytest.approx(plain.compare("a", "b").pvalue)
        assert "95% interval" in str(result)


@pytest.mark.parametrize("scoring", ["mse", "rmse"])
def test_unequal_folds_count_by_their_weight(scoring, tmp_path):
    weights, cv = np.arange(60) % 7 * (np.arange(60) >= 15), sk.KFold(4)
    losses = weights * (Y - sk.cross_val_predict(Ridge(), X, Y, cv=cv)) ** 2
    totals, mass = losses.reshape(4, -1).sum(axis=1), weights.reshape(4, -1).sum(axis=1)
    mse = totals.sum() / mass.sum()
    # The variance of a ratio, with Nadeau and Bengio's factor; the delta method for the root.
    error = np.std((totals - mse * mass) / mass.mean(), ddof=1) * np.sqrt(1 / 4 + 1 / 3)
    centre, error = (mse, error) if scoring == "mse" else (mse**0.5, error / (2 * mse**0.5))
    low, high = stats.t(3, centre, error).interval(0.95)
    options = {"cv": cv, "score_weight": weights, "pooled": True, "keep": "predictions"}
    result = fr.evaluate(Ridge(), X, Y, scoring=scoring, **options)
    result.save(tmp_path / "saved")
    rescored = fr.evaluate(Ridge(), X, Y, scoring="r2", **options).rescore(scoring, pooled=True)
    for each in (result, fr.load(tmp_path / "saved"), rescored):
        found = each.interval(method="corrected_t")
        assert (found.estimate, *limits(found)) == pytest.approx((centre, max(low, 0), high))


def test_other_metrics_still_have_none(tmp_path):
    options = {"scoring": ["mae", "r2"], "pooled": True, "checkpoint": tmp_path / "run"}
    first, resumed = (fr.evaluate(Ridge(), X, Y, **options) for _ in range(2))
    assert first.interval("mae") == resumed.interval("mae")
    with pytest.raises(ValueError, match="pooled=False"):
        first.interval("r2")
