"""`Evaluation.interval`, `compare` and `pairwise` beyond the corrected t's own values."""

import numpy as np
import pytest
import scipy.stats
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

import fastresample as fr
from fastresample.inference import _methods

RNG = np.random.default_rng(2)
X = RNG.normal(size=(60, 3))
Y = X @ [1, 2, 0] + RNG.normal(size=60)
GROUPS = RNG.integers(0, 12, 60)
MODELS = {"a": Ridge(1), "b": Ridge(30), "c": Ridge(8), "twin": Ridge(1)}
FIVE_BY_TWO = fr.KFold(2, n_repeats=5)


def run(cv, scoring="mse", models=MODELS, y=Y, **options):
    return fr.evaluate(models, X, y, cv=cv, scoring=scoring, random_state=0, **options)


def ends(result):
    return result.low, result.high


def squared_errors(result, model):
    held_out = result.predictions(model=model)
    return (held_out.y_true - held_out.y_pred) ** 2


def normal_limits(losses):
    return scipy.stats.norm(losses.mean(), losses.std() / losses.size**0.5).interval(0.95)


def test_wald_matches_r(reference):
    data, expected = reference.table("auto"), reference.values("wald_cv_auto")
    features = np.column_stack([data[key] for key in ("horsepower", "weight", "year")])
    cv = [(split["train"], split["test"]) for split in reference.splits("wald_cv_auto")]
    result = fr.evaluate(
        {"ols": LinearRegression()}, features, data["mpg"], cv=cv, scoring="mse", keep="predictions"
    )
    tolerance = reference.tolerance("wald_cv_auto")
    assert result.scores() == pytest.approx(expected["split_scores"], **tolerance)
    within = fr.stats.wald(squared_errors(result, "ols"), folds=result.predictions().split)
    for key, found in (("all_pairs", result.interval(method="wald")), ("within_fold", within)):
        wanted = [expected[key][name] for name in ("estimate", "lower", "upper")]
        assert [found.estimate, *ends(found)] == pytest.approx(wanted, **tolerance)


@pytest.mark.parametrize("pooled", [None, False])
def test_leave_one_out_takes_wald(pooled):
    result = run(fr.LeaveOneOut(), pooled=pooled, keep="summary")
    a, b = squared_errors(result, "a"), squared_errors(result, "b")
    assert ends(result.interval(model="a")) == pytest.approx(normal_limits(a))
    found = result.compare("a", "b")
    assert (found.method, found.n, ends(found)) == ("wald", 60, pytest.approx(normal_limits(a - b)))
    assert "Interval: wald" in str(result)


def test_rmse_goes_through_mse():
    result = run(fr.LeaveOneOut(), ["mse", "rmse", "neg_root_mean_squared_error"])
    low, high = np.sqrt(ends(result.interval("mse", model="a")))
    assert ends(result.interval("rmse", model="a")) == pytest.approx((low, high))
    assert ends(result.interval("neg_root_mean_squared_error", model="a")) == pytest.approx(
        (-high, -low)
    )
    of_mse, found = (result.compare("a", "b", metric=name) for name in ("mse", "rmse"))
    a, b = (result.estimate("rmse", model=name) for name in "ab")
    assert (found.difference, found.pvalue) == pytest.approx((a - b, of_mse.pvalue))
    assert ends(found) == pytest.approx(np.divide(ends(of_mse), a + b))


def test_wald_by_group_is_the_sandwich_of_a_weighted_mean():
    weights = 1 + np.arange(60) % 3
    errors = Y - cross_val_predict(Ridge(1), X, Y, cv=LeaveOneGroupOut(), groups=GROUPS)
    mean = np.average(errors**2, weights=weights)
    sums = [np.sum((weights * (errors**2 - mean))[group == GROUPS]) for group in range(12)]
    error = np.linalg.norm(sums) / weights.sum() * np.sqrt(12 / 11)
    expected = scipy.stats.t(11, mean, error).interval(0.95)
    result = run(fr.LeaveOneOut(), groups=GROUPS, score_weight=weights)
    assert ends(result.interval(model="a", method="wald")) == pytest.approx(expected)
    assert result.compare("a", "b").n == 12


def test_repeats_do_not_narrow_wald():
    result = run(fr.KFold(5, n_repeats=20), keep="predictions")
    by_row = np.bincount(result.predictions(model="a").row, squared_errors(result, "a")) / 20
    assert ends(result.interval(model="a", method="wald")) == pytest.approx(normal_limits(by_row))


@pytest.mark.parametrize("groups", [None, GROUPS])
def test_a_single_holdout_is_a_set_of_fixed_predictions(groups):
    result = run(fr.Holdout(0.5), "r2", groups=groups)
    a, b = (result.predictions(model=name) for name in "ab")
    fixed = fr.evaluate_predictions(
        a.y_true,
        {"a": a.y_pred, "b": b.y_pred},
        scoring="r2",
        groups=None if groups is None else groups[a.row],
        random_state=result._inference._sample.seed,
    )
    assert result.interval(model="b") == fixed.interval(model="b")
    assert result.compare("a", "b") == fixed.compare("a", "b")
    assert "Interval: bca" in str(result)


def test_a_single_holdout_has_the_tests_of_classifiers():
    models = {"a": RidgeClassifier(), "b": RidgeClassifier(1000)}
    result = run(fr.Holdout(0.5), ["accuracy", "roc_auc"], models, Y > 0)
    a, b = (result.predictions(model=name) for name in "ab")
    assert result.compare("a", "b", metric="accuracy", method="mcnemar").pvalue == (
        fr.stats.mcnemar(a.y_pred == a.y_true, b.y_pred == b.y_true).pvalue
    )
    found = result.interval("roc_auc", model="b", method="delong")
    assert ends(found) == ends(fr.stats.delong(b.y_true, b.decisions))


def test_printing_a_large_holdout_draws_no_resamples(monkeypatch):
    monkeypatch.setattr(_methods, "_LARGE_HOLDOUT", 10)
    result = run(fr.Holdout(), ["rmse", "r2"])
    assert "Interval: wald" in str(result)
    assert "interval() runs it" in str(result)
    assert not result._inference._replicates
    assert result.interval("r2", model="a").method == "bca"
    assert "Interval: bca" in str(result)


@pytest.mark.parametrize("test", [fr.stats.five_by_two_t, fr.stats.five_by_two_f])
def test_five_by_two_takes_the_scores_in_order(test):
    result = run(FIVE_BY_TWO)
    expected = test((result.scores(model="a") - result.scores(model="b")).reshape(5, 2))
    found = result.compare("a", "b", method=expected.method)
    assert (found.statistic, found.pvalue, found.n) == (expected.statistic, expected.pvalue, 10)


@pytest.mark.parametrize(
    ("cv", "method"),
    [
        (5, "auto"),
        (FIVE_BY_TWO, "5x2cv_t"),
        (FIVE_BY_TWO, "5x2cv_f"),
        (fr.LeaveOneOut(), "auto"),
        (fr.Holdout(), "auto"),
    ],
)
def test_identical_models_do_not_differ(cv, method):
    found = run(cv, "rmse").compare("a", "twin", method=method)
    assert (found.difference, found.pvalue, found.probabilities(0)) == (0, 1, (0, 1, 0))


def test_probabilities_follow_the_metric_s_direction():
    result = run(fr.KFold(5, n_repeats=4), ["mse", "neg_mean_squared_error"], keep="scores")
    gains = result.scores("mse", model="b") - result.scores("mse", model="a")
    posterior = scipy.stats.t(19, gains.mean(), np.sqrt((1 / 20 + 1 / 4) * gains.var(ddof=1)))
    above, below = posterior.sf(0.3), posterior.cdf(-0.3)
    assert above > 0.5
    for metric in ("mse", "neg_mean_squared_error"):
        found = result.compare("a", "b", metric=metric, method="corrected_t").probabilities(0.3)
        assert found == pytest.approx((above, 1 - above - below, below))
    bias = fr.metrics.make_metric(lambda y, p: p - y, better=None, per_row=True)
    with pytest.raises(ValueError, match="Neither direction"):
        run(5, bias).compare("a", "b").probabilities(0.1)


def test_all_pairs_are_adjusted_by_holm():
    result = run(5)
    table = result.pairwise()
    frame = table.to_frame()
    assert table.comparisons == tuple(result.compare(a, b) for a, b in table.pairs)
    assert len(frame) == 6
    assert frame["adjusted_pvalue"].min() == pytest.approx(6 * frame["pvalue"].min())
    assert str(table).startswith("Comparisons of mse, a - b, by adjusted_t")
    with pytest.raises(ValueError, match="two or more"):
        run(5, models=Ridge()).pairwise()


@pytest.mark.parametrize(
    ("options", "method", "message"),
    [
        ({"cv": fr.Bootstrap(5)}, "auto", "bootstrap_validate"),
        ({"cv": fr.RollingOrigin()}, "wald", "method='hac'"),
        ({"cv": fr.LeaveOneOut(), "scoring": "r2"}, "auto", "row losses.*error_interval"),
        ({"cv": fr.LeaveOneOut(), "scoring": "rmse", "y": np.c_[Y, Y]}, "auto", "row losses"),
        ({"cv": fr.LeaveOneOut()}, "corrected_t", "method='wald'"),
        ({"cv": 5}, "wald", "keep='predictions'"),
        ({"cv": 5}, "delong", "one fitted model"),
        ({"cv": 10}, "5x2cv_f", r"KFold\(2, n_repeats=5\)"),
        ({"cv": FIVE_BY_TWO, "keep": "summary"}, "5x2cv_t", "keep='scores'"),
        ({"cv": fr.Holdout(n_repeats=3)}, "wald", "equally often"),
        ({"cv": fr.Holdout()}, "corrected_t", "2 or more splits"),
        ({"cv": fr.Holdout(1)}, "auto", "2 or more rows"),
        ({"cv": fr.Holdout(), "scoring": lambda m, X, y: m.score(X, y)}, "auto", "make_metric"),
        ({"cv": 5}, "naive", "use one of"),
    ],
)
def test_a_method_that_does_not_fit_is_refused(options, method, message):
    result = run(**options)
    with pytest.raises(ValueError, match=message):
        result.compare("a", "b", method=method)
    if method == "auto":
        assert "No interval." in str(result)


def test_a_lone_split_of_an_iterator_keeps_no_predictions():
    cv = iter([(np.arange(30), np.arange(30, 60))])
    result = run(cv, "roc_auc", RidgeClassifier(), Y > 0)
    assert result.roc_curve().n_curves == 1
    with pytest.raises(ValueError, match="keep='predictions'"):
        result.interval()


@pytest.mark.parametrize("per_row", [False, True])
def test_a_metric_that_fails_for_one_model_spares_the_others_of_a_holdout(per_row):
    def picky(y_true, y_pred):
        if np.ptp(y_pred) == 0:
            raise RuntimeError("constant predictions")
        return np.abs(y_true - y_pred) if per_row else np.abs(y_true - y_pred).mean()

    metric, sound = fr.metrics.make_metric(picky, per_row=per_row), {"a": Ridge(), "b": Ridge(30)}
    with pytest.warns(fr.errors.FitFailedWarning):
        result = run(fr.Holdout(), metric, {"flat": DummyRegressor(), **sound})
    alone = run(fr.Holdout(), "mae", sound)
    assert result.summary()["low"].isna().tolist() == [True, False, False]
    assert "has no defined score" in " ".join(str(result).split())
    assert ends(result.interval(model="b")) == pytest.approx(ends(alone.interval(model="b")))
    assert ends(result.compare("b", "a")) == pytest.approx(ends(alone.compare("b", "a")))
