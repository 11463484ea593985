"""Loaded results give the intervals, tests and estimates of the originals."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB

import fastresample as fr

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 2))
Y = X[:, 0] + RNG.normal(size=60)
LABELS = np.where(Y > 0, "yes", "no")
CLASSIFIERS = {"a": GaussianNB(), "b": GaussianNB(priors=[0.2, 0.8], var_smoothing=1)}
SCORING = {"scoring": ["recall", "roc_auc", "neg_log_loss"], "pos_label": "no", "random_state": 0}


@pytest.fixture
def reloaded(tmp_path):
    def save_and_load(result):
        result.save(tmp_path / "result")
        return fr.load(tmp_path / "result")

    return save_and_load


def test_fixed_predictions_and_a_holdout(reloaded):
    risk = dict(zip("ab", 1 / (1 + np.exp(X.T)), strict=True))
    fixed = fr.evaluate_predictions(LABELS, y_score=risk, threshold=0.5, n_resamples=50, **SCORING)
    for result in (fixed, fr.evaluate(CLASSIFIERS, X, LABELS, cv=fr.Holdout(), **SCORING)):
        loaded = reloaded(result)
        for metric, interval, test in [
            ("recall", "wilson", "mcnemar"),
            ("roc_auc", "delong", "delong"),
            ("roc_auc", "bca", "bootstrap"),
            ("neg_log_loss", "wald", "wald"),
        ]:
            options = {"metric": metric, "model": "b", "method": interval}
            assert loaded.interval(**options) == result.interval(**options)
            assert loaded.pairwise(metric, method=test) == result.pairwise(metric, method=test)
    band = reloaded(fixed).pr_band(model="a")
    np.testing.assert_array_equal(band.low, fixed.pr_band(model="a").low)


@pytest.mark.parametrize("method", ["corrected_t", "wald", "5x2cv_t", "5x2cv_f"])
def test_cross_validation(reloaded, method):
    cv = fr.KFold(2, n_repeats=5)
    result = fr.evaluate(CLASSIFIERS, X, LABELS, cv=cv, keep="predictions", **SCORING)
    before, after = (
        each.compare("a", "b", metric="neg_log_loss", method=method)
        for each in (result, reloaded(result))
    )
    assert before == after
    assert reloaded(before).probabilities(0.01) == before.probabilities(0.01)


def test_bootstrap_validation(reloaded):
    scoring = {"rmse": "rmse", "sse": "sse", "own": lambda model, X, y: model.score(X, y)}
    result = fr.bootstrap_validate(
        Ridge(), X, Y, cv=fr.Bootstrap(3), scoring=scoring, random_state=0
    )
    loaded = reloaded(result)
    assert loaded.summary().equals(result.summary())
    assert "No .632+ for own" in str(loaded)
    with pytest.raises(ValueError, match="no no-information rate"):
        loaded.estimate("own")
