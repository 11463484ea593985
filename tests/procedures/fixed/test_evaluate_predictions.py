import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

import fastresample as fr
from fastresample.errors import FitFailedWarning, UndefinedScoreWarning
from fastresample.inference import _replicates as _fixed
from fastresample.metrics._metric import BUILT_IN
from fastresample.scheduling import _pacing
from fastresample.stats._bootstrap_limits import _acceleration

RNG = np.random.default_rng(1)
N = 240
Y = RNG.integers(0, 2, N)
P = scipy.special.expit(2 * Y - 1 + RNG.normal(size=(2, N))).round(2).clip(0.01, 0.99)
TARGET = RNG.normal(5, 1, N)
VALUES = TARGET + RNG.normal(size=N)
WEIGHTS = RNG.random(N) * (RNG.random(N) > 0.1)
GROUPS = RNG.integers(0, 50, N)
DESIGNS = {
    "rows": {},
    "strata": {"stratify": True},
    "weighted groups": {"groups": GROUPS, "sample_weight": WEIGHTS},
}


def run(y=Y, y_pred=None, n_resamples=200, **options):
    return fr.evaluate_predictions(y, y_pred, n_resamples=n_resamples, random_state=0, **options)


def two_models(scoring, second=P[1], **options):
    return run(y_score={"a": P[0], "b": second}, threshold=0.5, scoring=scoring, **options)


def drawn_rows(y, n_resamples, stratify=False, groups=None, **_):
    splitter = fr.Bootstrap(n_resamples, stratify=stratify, random_state=0)
    return [train for train, _ in splitter.split(y, y, groups)]


def scipy_limits(samples, statistic, replicates, **options):
    earlier = SimpleNamespace(bootstrap_distribution=replicates)
    found = scipy.stats.bootstrap(
        samples, statistic, n_resamples=0, bootstrap_result=earlier, vectorized=False, **options
    )
    return pytest.approx(tuple(found.confidence_interval))


def ends(interval):
    return interval.low, interval.high


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("name", [*BUILT_IN, "neg_median_absolute_error", "neg_log_loss"])
def test_counting_equals_scoring_the_drawn_rows(name, design):
    metric, options = fr.metrics.get(name), DESIGNS[design]
    y, arguments = {
        "labels": (Y, {"y_pred": P[0] >= 0.5}),
        "values": (TARGET, {"y_pred": VALUES}),
        "mean_and_std": (TARGET, {"y_pred": VALUES, "y_std": 1 + P[0]}),
    }.get(metric.needs, (Y, {"y_score": P[0]}))
    result = run(y, scoring=name, n_resamples=12, **arguments, **options)
    index = [np.arange(N), *drawn_rows(y, 12, **options)]
    weights = options.get("sample_weight")
    expected = metric(y, *arguments.values(), index=index, sample_weight=weights)
    assert [result.estimate(), *result.scores()] == pytest.approx(expected, rel=1e-9, abs=1e-12)
    assert result.interval().low <= result.interval().high


@pytest.mark.filterwarnings("ignore::fastresample.errors.UndefinedScoreWarning")
@given(st.lists(st.tuples(*[st.integers(0, top) for top in (1, 3, 2)]), min_size=2, max_size=8))
def test_areas_with_ties_zero_weights_and_missing_classes(rows):
    y, scores, weights = np.transpose(rows)
    weights[0] = 1
    names = ["roc_auc", "average_precision"]
    result = run(y, y_score=scores, scoring=names, sample_weight=weights, n_resamples=10)
    for name in names:
        expected = BUILT_IN[name](y, scores, index=drawn_rows(y, 10), sample_weight=weights)
        assert result.scores(name) == pytest.approx(expected, nan_ok=True)


def test_replicates_equal_scikit_learn_s_for_many_classes_and_outputs():
    y = np.array(["a", "b", "c"])[GROUPS % 3]
    table = np.random.default_rng(0).dirichlet(np.ones(3), N)
    labels = np.array(["a", "b", "c"])[table.argmax(axis=1)]
    names = ["roc_auc_ovr", "f1_macro", "log_loss"]
    result = run(y, y_score=table, scoring=names, n_resamples=3)
    for number, rows in enumerate(drawn_rows(y, 3)):
        assert [result.scores(m)[number] for m in names] == pytest.approx([
            sk.roc_auc_score(y[rows], table[rows], multi_class="ovr"),
            sk.f1_score(y[rows], labels[rows], average="macro"),
            sk.log_loss(y[rows], table[rows]),
        ])  # fmt: skip
    assert (result.confusion_matrix() == sk.confusion_matrix(y, labels)).all()

    y, values = np.c_[TARGET, 3 * Y], np.c_[VALUES, P[0]]
    oracles = {"rmse": sk.root_mean_squared_error, "median_ae": sk.median_absolute_error}
    result = run(y, values, scoring=list(oracles), n_resamples=3)
    for name, oracle in oracles.items():
        assert result.scores(name) == pytest.approx(
            [oracle(y[r], values[r]) for r in drawn_rows(y, 3)]
        )


def test_scorers_and_functions_see_the_drawn_rows():
    size = fr.metrics.make_metric(lambda y, p: len(y), needs="labels", name="size")
    y, labels, groups = Y[:60], (P[0, :60] > 0.5).astype(int), GROUPS[:60] % 5
    result = run(y, labels, scoring=["jaccard", size], groups=groups, n_resamples=5)
    samples = drawn_rows(y, 5, groups=groups)
    assert result.scores("size").tolist() == [rows.size for rows in samples]
    assert result.scores("jaccard") == pytest.approx(
        [sk.jaccard_score(y[r], labels[r]) for r in samples]
    )


@pytest.mark.parametrize("method", ["bca", "percentile", "basic"])
def test_intervals_equal_scipy_s(method):
    result = run(y_score=P[0], scoring="roc_auc")
    found = result.interval(method=method, confidence_level=0.9)
    options = {"paired": True, "method": method, "confidence_level": 0.9}
    assert ends(found) == scipy_limits((Y, P[0]), fr.metrics.roc_auc, result.scores(), **options)
    assert found.method == method


def test_stratified_bca_equals_scipy_s_for_two_samples():
    result = run(y_score=P[0], scoring="brier", stratify=True)
    losses = (Y - P[0]) ** 2

    def brier(negatives, positives):
        return np.concatenate([negatives, positives]).mean()

    samples = losses[Y == 0], losses[Y == 1]
    assert ends(result.interval()) == scipy_limits(samples, brier, result.scores())


def test_grouped_bca_equals_scipy_s_over_groups():
    def mse(groups):
        return np.mean((TARGET - VALUES)[np.isin(GROUPS, groups)] ** 2)

    result = run(TARGET, VALUES, scoring="mse", groups=GROUPS)
    assert ends(result.interval()) == scipy_limits([np.unique(GROUPS)], mse, result.scores())


@pytest.mark.parametrize("n_strata", [1, 3, 100])
def test_jackknife_of_blocks_finds_the_acceleration_of_rows(n_strata):
    errors = np.random.default_rng(0).lognormal(0, 2.5, 6000)
    strata = np.arange(6000) % n_strata
    result = run(np.zeros(6000), errors, scoring="mae", stratify=strata, n_resamples=2)
    jackknife = [part[:, 0, 0] for part in result._replicates.jackknife]
    assert sum(map(len, jackknife)) <= 220
    # For a mean, the acceleration is the skewness over 6 √n.
    expected = scipy.stats.skew(errors) / (6 * 6000**0.5)
    assert expected > 0.03
    assert _acceleration(jackknife) == pytest.approx(expected, abs=0.008)


def test_bca_agrees_with_delong_on_many_rows():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 20_000)
    result = run(y, y_score=y + rng.normal(size=y.size), scoring="roc_auc", n_resamples=2000)
    normal = result.interval(method="delong")
    assert ends(result.interval()) == pytest.approx(
        ends(normal), abs=(normal.high - normal.low) / 15
    )


def test_workers_pieces_and_more_resamples_change_no_score(monkeypatch):
    names = ["roc_auc", "log_loss", "mcc", "calibration_slope"]
    serial = two_models(names, sample_weight=WEIGHTS, n_resamples=60)
    monkeypatch.setattr(_fixed, "_COUNTS_PER_CALL", 7 * N)
    monkeypatch.setattr(_pacing.Pacer, "is_nearly_done", lambda _: False)
    parallel = two_models(names, sample_weight=WEIGHTS, n_resamples=60, n_jobs=2)
    assert parallel.summary().equals(serial.summary())
    longer = two_models("roc_auc", sample_weight=WEIGHTS, n_resamples=90)
    assert (longer.scores(model="b")[:60] == serial.scores("roc_auc", model="b")).all()


def test_patients_are_resampled_not_their_rows():
    y, scores, patients = (np.repeat(part[:60], 4) for part in (Y, P[0], np.arange(60)))
    by_patient = run(y, y_score=scores, scoring="roc_auc", groups=patients)
    assert by_patient.scores() == pytest.approx(
        run(Y[:60], y_score=P[0, :60], scoring="roc_auc").scores()
    )
    assert by_patient.std() > 1.6 * run(y, y_score=scores, scoring="roc_auc").std()


def test_resamples_of_one_class_are_left_out_and_counted():
    y, scores = np.array([0, 0, 1, 0, 1, 0]), [0.1, 0.7, 0.6, 0.3, 0.9, 0.2]
    with pytest.warns(UndefinedScoreWarning, match="stratify=True"):
        result = run(y, y_score=scores, scoring="roc_auc")
    n_one_class = sum(np.ptp(y[rows]) == 0 for rows in drawn_rows(y, 200))
    assert result.n_undefined() == n_one_class > 0
    assert 0 <= result.interval().low < result.interval().high <= 1
    assert f"{n_one_class} of 200" in result.interval().target
    assert result.roc_band().n_curves == 200 - n_one_class


def test_equal_replicates_give_a_percentile_interval_of_no_width():
    interval = run(Y, Y, scoring="accuracy").interval()
    assert (interval.low, interval.high, interval.method) == (1, 1, "percentile")
    assert "BCa is undefined" in interval.target
    assert ends(run(np.zeros(N), np.full(N, 0.1), scoring="mae").interval()) == pytest.approx(
        (0.1, 0.1)
    )


@pytest.mark.parametrize(
    ("metric", "method"),
    [("f1", "auto"), ("roc_auc", "delong"), ("accuracy", "mcnemar"), ("brier", "wald")],
)
def test_identical_models_do_not_differ(metric, method):
    found = two_models(metric, P[0]).compare("a", "b", method=method)
    assert (found.difference, found.statistic, found.pvalue) == (0, 0, 1)


def test_paired_bootstrap_uses_the_differences_of_replicates():
    result = two_models("brier")
    gaps = result.scores(model="a") - result.scores(model="b")
    found = result.compare("a", "b")
    assert found.difference == pytest.approx(
        sk.brier_score_loss(Y, P[0]) - sk.brier_score_loss(Y, P[1])
    )
    assert ends(found) == pytest.approx(np.quantile(gaps, [0.025, 0.975]))
    assert found.pvalue == pytest.approx(2 * (min(sum(gaps <= 0), sum(gaps >= 0)) + 1) / 201)
    assert result.compare("b", "a").pvalue == found.pvalue
    assert result.pairwise().comparisons == (found,)


def test_wilson_and_mcnemar_count_the_right_rows():
    (tn, fp), (fn, tp) = sk.confusion_matrix(Y, P[0] >= 0.5)
    trials = {
        "accuracy": (tp + tn, fp + fn), "error": (fp + fn, tp + tn), "recall": (tp, fn),
        "precision": (tp, fp), "specificity": (tn, fp), "fpr": (fp, tn), "npv": (tn, fn),
    }  # fmt: skip
    result, z = two_models(list(trials)), scipy.stats.norm.ppf(0.975)
    for name, (k, rest) in trials.items():
        n = k + rest
        expected = (k + z * z / 2 + np.array([-z, z]) * np.sqrt(k * rest / n + z * z / 4)) / (
            n + z * z
        )
        assert ends(result.interval(name, model="a", method="wilson")) == pytest.approx(expected)
    a, b = P[:, Y == 0] >= 0.5
    found = result.compare("a", "b", metric="fpr", method="mcnemar")
    assert (found.difference, found.n) == (pytest.approx(a.mean() - b.mean()), a.size)
    assert found.pvalue == pytest.approx(scipy.stats.binomtest(sum(a > b), sum(a != b)).pvalue)


def test_delong_matches_r(reference):
    data = reference.table("asah")
    markers = {key: data[key] for key in ("s100b", "wfns")}
    result = run(data["outcome"], y_score=markers, scoring="roc_auc", pos_label="Poor")
    for marker in markers:
        expected = reference.values("delong_asah")[marker]
        found = result.interval(model=marker, method="delong")
        assert ends(found) == pytest.approx((expected["lower"], expected["upper"]), rel=1e-9)
    expected = reference.values("delong_paired_asah")["s100b_minus_wfns"]
    assert result.compare(*markers, method="delong").pvalue == pytest.approx(
        expected["p"], rel=1e-9
    )


def test_bands_are_quantiles_of_the_resamples_curves():
    scores = P[0] + np.arange(N) / 1e6  # No ties, so that the ROC curve has only steps.
    result = run(y_score=scores, scoring="roc_auc", n_resamples=20)
    rates, precisions = [], []
    for rows in drawn_rows(Y, 20):
        fpr, tpr, _ = sk.roc_curve(Y[rows], scores[rows])
        precision, recall, _ = sk.precision_recall_curve(Y[rows], scores[rows])
        rates.append(tpr[fpr <= 0.3].max())
        precisions.append(precision[recall >= 0.3][-1])
    for band, heights in ((result.roc_band(), rates), (result.pr_band(), precisions)):
        assert (band.low[30], band.high[30]) == pytest.approx(np.quantile(heights, [0.025, 0.975]))
        assert band.to_frame().shape == (101, 4)
        assert "20 resamples" in str(band)
    assert np.trapezoid(result.roc_curve().tpr, result.roc_curve().fpr) == pytest.approx(
        result.estimate()
    )


def test_a_threshold_applies_to_the_positive_label_s_score():
    y = pd.Series(np.where(Y, "ill", "well"), index=np.arange(N)[::-1])
    options = {"scoring": ["recall", "brier", "roc_auc"], "threshold": P[0, 0]}
    result = run(y, y_score=pl.Series(P[0]), pos_label="ill", **options)
    assert result.estimate("recall") == pytest.approx(sk.recall_score(Y, P[0] >= P[0, 0]))
    assert result.summary()["low"].tolist() == pytest.approx(
        run(y_score=P[0], **options).summary()["low"]
    )


def test_classes_come_from_all_models():
    result = run([1, 1, 2, 2], {"a": [1, 1, 2, 2], "b": [1, 3, 2, 2]}, scoring="accuracy")
    assert result.classes.tolist() == [1, 2, 3]
    assert result.confusion_matrix(model="b").tolist() == [[1, 0, 1], [0, 2, 0], [0, 0, 0]]


def test_a_metric_that_raises_is_recorded():
    def fragile(y, values):
        return 1 / int(y.max() == TARGET.max()) * values.mean()

    options = {"scoring": [fr.metrics.make_metric(fragile), "mse"], "n_resamples": 20}
    with pytest.warns(FitFailedWarning, match="ZeroDivisionError"):
        result = run(TARGET, VALUES, **options)
    missed = [i for i, rows in enumerate(drawn_rows(Y, 20)) if TARGET.argmax() not in rows]
    assert [failure.split for failure in result.failures] == missed
    assert result.summary()["n_failed"].tolist() == [len(missed), 0]
    assert result.n_undefined("fragile") == 0
    with pytest.raises(ZeroDivisionError):
        run(TARGET, VALUES, on_error="raise", **options)


def test_the_result_prints_pickles_and_owns_its_data():
    y, scores = Y.copy(), P[0].copy()
    result = run(y, y_score={"<b>": scores}, scoring=["roc_auc", "brier"])
    before = result.interval("roc_auc", method="delong")
    y[:], scores[:] = 0, 0
    assert pickle.loads(pickle.dumps(result)).interval("roc_auc", method="delong") == before
    assert max(map(len, str(result).splitlines())) <= 80
    assert "bca" in str(result)
    assert "&lt;b&gt;" in result._repr_html_()
    assert result.to_frame("polars")["score"][200:].to_list() == result.scores("brier").tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y_score": None}, "no predictions"),
        ({"y_score": None, "y_pred": P[0]}, "y_score=, not as y_pred"),
        ({"scoring": "f1"}, "y_score with a threshold"),
        ({"scoring": "mse"}, "pass y_pred"),
        ({"y_pred": Y, "threshold": 0.5}, "no y_pred"),
        ({"threshold": np.nan}, "threshold=nan"),
        ({"y_score": {"a": P[0], "b": P[1, 1:]}}, "model 'b': y_score has 239 rows"),
        ({"y_score": {"a": P[0]}, "y_pred": Y}, "same names"),
        ({"y_score": {}}, "one or more"),
        ({"y_score": 2 * P[0], "scoring": "brier"}, "between 0 and 1"),
        ({"y_score": np.where(GROUPS == 0, np.nan, P[0])}, "NaN at row"),
        ({"groups": np.zeros(N)}, "single group"),
        ({"groups": GROUPS[1:]}, "y_true has 240"),
        ({"groups": GROUPS, "stratify": GROUPS.astype(str)}, "coarser"),
        ({"n_resamples": 1}, "n_resamples=1"),
        ({"n_resamples": 10**9}, "too many"),
        ({"scoring": lambda model, X, y: 0}, "make_metric"),
        ({"scoring": "d2_brier_score", "labels": [1, 0]}, "not sorted"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        run(**{"y_score": P[0], "scoring": "roc_auc", **options})


@pytest.mark.parametrize(
    ("metric", "method", "options", "message"),
    [
        ("accuracy", "delong", {}, "for roc_auc"),
        ("roc_auc", "delong", {"groups": GROUPS}, "ignores groups"),
        ("accuracy", "wilson", {"sample_weight": WEIGHTS}, "ignores weights"),
        ("f1", "wilson", {}, "share of rows"),
        ("roc_auc", "wald", {}, "row losses"),
        ("precision", "mcnemar", {}, "same rows"),
        ("accuracy", "corrected_t", {}, "use one of"),
    ],
)
def test_a_method_that_does_not_fit_is_refused(metric, method, options, message):
    result = two_models(metric, n_resamples=2, **options)
    call, models = (result.compare, "ab") if method == "mcnemar" else (result.interval, "")
    with pytest.raises(ValueError, match=message):
        call(*models, method=method, **({} if models else {"model": "a"}))


@pytest.mark.parametrize("infinity", [np.inf, -np.inf])
def test_infinite_replicates_have_no_spread(infinity):
    metric = fr.metrics.make_metric(lambda y, p: infinity if y[0] == y[1] else 1.0)
    assert np.isnan(run(TARGET, VALUES, 30, scoring=metric).std())
