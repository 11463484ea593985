"""The members of an `Evaluation`."""

import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk
from sklearn import model_selection as selection
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.naive_bayes import GaussianNB

import fastresample as fr

X, Y = make_regression(50, 3, noise=20, random_state=0)
FEATURES, LABELS = make_classification(60, 4, flip_y=0.3, random_state=0)
MODELS = {"weak": Ridge(30), "plain": LinearRegression()}


def run(**options):
    defaults = {"cv": fr.KFold(5, n_repeats=4), "scoring": ["mse", "r2"], "random_state": 0}
    return fr.evaluate(MODELS, X, Y, **defaults | options)


def corrected_limits(scores, ratio, level):
    error = np.sqrt((1 / len(scores) + ratio) * scores.var(ddof=1))
    return stats.t.interval(level, len(scores) - 1, scores.mean(), error), scores.mean() / error


def test_moments():
    result = run()
    scores = result.scores("r2", model="plain")
    assert result.n_splits == scores.size == 20
    assert result.estimate("r2", model="plain") == pytest.approx(scores.mean())
    assert result.std("r2", model="plain") == pytest.approx(scores.std(ddof=1))
    assert result.mc_error("r2", model="plain") == pytest.approx(
        stats.sem(scores.reshape(4, 5).mean(1))
    )
    assert np.isnan(run(cv=5).mc_error("r2", model="plain"))


@pytest.mark.parametrize(
    ("cv", "ratio"),
    [
        (fr.KFold(7, n_repeats=4), 1 / 6),
        (selection.RepeatedKFold(n_splits=7, n_repeats=2), 1 / 6),
        (list(selection.KFold(5).split(X)), 1 / 4),
        (fr.Holdout(10, n_repeats=9), 10 / 40),
        (selection.ShuffleSplit(9, test_size=10, train_size=30), 10 / 30),
    ],
)
def test_corrected_t(cv, ratio):
    result = run(cv=cv)
    weak, plain = (result.scores("mse", model=name) for name in MODELS)
    interval = result.interval("mse", model="weak", method="corrected_t", confidence_level=0.9)
    assert (interval.low, interval.high) == pytest.approx(corrected_limits(weak, ratio, 0.9)[0])
    assert (interval.method, interval.confidence_level) == ("corrected_t", 0.9)
    limits, statistic = corrected_limits(plain - weak, ratio, 0.95)
    comparison = result.compare("plain", "weak", metric="mse", method="corrected_t")
    assert (comparison.low, comparison.high, comparison.statistic) == pytest.approx(
        (*limits, statistic)
    )
    assert comparison.pvalue == pytest.approx(2 * stats.t.sf(abs(statistic), len(weak) - 1))


def test_corrected_t_matches_r(reference):
    auto, expected = reference.table("auto"), reference.values("corrected_t_auto")
    features = np.c_[auto["horsepower"], auto["weight"], auto["year"]]
    splits = [(split["train"], split["test"]) for split in reference.splits("corrected_t_auto")]
    tolerance = reference.tolerance("corrected_t_auto")
    for engine in ("fast", "generic"):
        result = fr.evaluate(
            LinearRegression(), features, auto["mpg"], cv=splits, scoring="mse", engine=engine
        )
        interval = result.interval(method="corrected_t")
        assert result.scores() == pytest.approx(expected["split_scores"], **tolerance)
        assert [interval.estimate, interval.low, interval.high] == pytest.approx(
            [expected["estimate"], expected["lower"], expected["upper"]], **tolerance
        )


@pytest.mark.parametrize(
    "options",
    [
        {"cv": fr.Bootstrap(5)},
        {"cv": list(selection.ShuffleSplit(3, random_state=0).split(X))},
        {"pooled": True, "scoring": "r2"},
    ],
)
def test_no_interval_where_none_is_valid(options):
    result = run(**options)
    with pytest.raises(ValueError, match=r"instead|inference='refit'"):
        result.interval(options.get("scoring", "mse"), model="weak")
    assert "95% interval" not in str(result)
    assert result.summary()["low"].isna().all()


def test_summary_level_gives_the_same_estimates():
    full, lean = run(), run(keep="summary")
    assert lean.summary().equals(full.summary())
    assert lean.compare("weak", "plain", metric="r2") == full.compare("weak", "plain", metric="r2")
    with pytest.raises(ValueError, match="keep='scores'"):
        lean.scores("r2", model="weak")
    with pytest.raises(ValueError, match="keep='predictions'"):
        full.rescore("mae")
    with pytest.raises(ValueError, match="keep='models'"):
        full.models(model="weak")
    assert run(cv=fr.LeaveOneOut(), keep="summary").predictions(model="weak").row.size == 50


def test_pooled_and_rescored():
    cv = fr.KFold(5, n_repeats=2, random_state=1)
    splits = list(cv.split(X))
    repeats = [selection.cross_val_predict(Ridge(30), X, Y, cv=splits[i : i + 5]) for i in (0, 5)]
    expected = [sk.r2_score(Y, predicted) for predicted in repeats]
    pooled, kept = (
        run(cv=cv, train_scores=True, **o) for o in ({"pooled": True}, {"keep": "predictions"})
    )
    assert pooled.scores("r2", model="weak") == pytest.approx(expected)
    assert kept.rescore("r2", pooled=True).scores(model="weak") == pytest.approx(expected)
    on_train = kept.scores("r2", model="weak", on="train").reshape(2, 5).mean(axis=1)
    assert pooled.scores("r2", model="weak", on="train") == pytest.approx(on_train)
    assert kept.rescore("mae").summary().equals(run(cv=cv, scoring="mae").summary())


def test_rescoring_a_classifier_with_other_outputs():
    options = {"cv": 4, "random_state": 0}
    kept = fr.evaluate(GaussianNB(), FEATURES, LABELS, keep="predictions", **options)
    direct = fr.evaluate(GaussianNB(), FEATURES, LABELS, scoring=["brier", "mae"], **options)
    assert kept.rescore(["brier", "mae"]).summary().equals(direct.summary())


def test_mean_curves():
    cv = fr.KFold(3, n_repeats=2, stratify=True, random_state=0)
    scoring = ["roc_auc", "average_precision"]
    result = fr.evaluate(GaussianNB(), FEATURES, LABELS, cv=cv, scoring=scoring, keep="summary")
    grid, rates, precisions = np.arange(101) / 100, [], []
    for train, test in cv.split(FEATURES, LABELS):
        p = GaussianNB().fit(FEATURES[train], LABELS[train]).predict_proba(FEATURES[test])[:, 1]
        rates.append(np.interp(grid + 1e-11, *sk.roc_curve(LABELS[test], p)[:2]))
        precision, recall, _ = sk.precision_recall_curve(LABELS[test], p)
        precisions.append([precision[recall >= max(r - 1e-11, 1e-9)][-1] for r in grid])
    roc, pr = result.roc_curve(), result.pr_curve()
    assert (roc.n_curves, roc.fpr[0], roc.tpr[0]) == (6, 0, 0)
    np.testing.assert_allclose(
        [roc.tpr[1:], roc.std[1:]], [np.mean(rates, 0), np.std(rates, 0, ddof=1)], atol=1e-8
    )
    np.testing.assert_allclose(pr.precision, np.mean(precisions, axis=0))
    assert roc.dominates(roc)
    assert not roc.dominates(roc, strict=True)


def test_a_single_holdout_gives_its_exact_curve():
    result = fr.evaluate(
        GaussianNB(), FEATURES, LABELS, cv=fr.Holdout(), scoring="roc_auc", random_state=0
    )
    held_out, curve = result.predictions(), result.roc_curve()
    expected = sk.roc_curve(held_out.y_true, held_out.probabilities[:, 1], drop_intermediate=False)
    np.testing.assert_allclose([curve.fpr, curve.tpr, curve.thresholds], expected)


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_frames(backend):
    result = run(train_scores=True, keep="predictions")
    frame = result.to_frame(backend)
    assert type(frame).__module__.startswith(backend)
    assert list(frame.columns) == ["model", "metric", "on", "repeat", "split", "score"]
    assert list(frame["score"][-20:]) == result.scores("r2", model="plain", on="train").tolist()
    assert list(frame["repeat"][:7]) == [0, 0, 0, 0, 0, 1, 1]
    assert result.summary(backend)["estimate"][1] == result.estimate("r2", model="weak")
    assert result.predictions(model="weak").to_frame(backend).shape == (200, 4)


def test_names_stay_text():
    names = ["<b>$x$</b>", "模型\x1b[2J", "long " * 30]
    result = fr.evaluate(dict.fromkeys(names, Ridge()), X, Y, train_scores=True)
    assert max(map(len, str(result).splitlines())) <= 80
    assert "\x1b" not in str(result)
    assert "&lt;b&gt;$x$&lt;/b&gt;" in result._repr_html_()
    assert names[0] not in result._repr_html_()


def test_a_result_survives_pickling():
    result = run(keep="predictions")
    copy = pickle.loads(pickle.dumps(result))
    assert str(copy) == str(result)
    assert str(copy.rescore("mae")) == str(result.rescore("mae"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.estimate("mse"), "pass model= one of 'weak', 'plain'"),
        (lambda r: r.estimate(model="weak"), "pass metric= one of 'mse', 'r2'"),
        (lambda r: r.estimate("mae", model="weak"), "metric='mae' is not in this result"),
        (lambda r: r.estimate("mse", model="weak", on="train"), "train_scores=True"),
        (lambda r: r.interval("mse", model="weak", confidence_level=95), "between 0 and 1"),
        (lambda r: r.interval("mse", model="weak", method="naive"), "method='naive'"),
        (lambda r: r.confusion_matrix(model="weak"), "add a metric such as 'accuracy'"),
        (lambda r: r.roc_curve(model="weak"), "add 'roc_auc'"),
    ],
)
def test_bad_questions(call, message):
    with pytest.raises(ValueError, match=message):
        call(run())
