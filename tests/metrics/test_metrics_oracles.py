"""Metrics against scikit-learn, SciPy and theory, on generated inputs."""

import warnings
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn import metrics as sk

import fastresample as fr
from fastresample.metrics._metric import BUILT_IN

M = fr.metrics
seeds = st.integers(0, 2**32 - 1)
NAN = {"zero_division": np.nan}


def negative_class(score):
    return partial(score, pos_label=0, **NAN)


BINARY = {
    "precision": partial(sk.precision_score, **NAN),
    "recall": partial(sk.recall_score, **NAN),
    "f1": partial(sk.f1_score, **NAN),
    "specificity": negative_class(sk.recall_score),
    "npv": negative_class(sk.precision_score),
    "fpr": lambda *a, **k: 1 - negative_class(sk.recall_score)(*a, **k),
}
MANY_CLASSES = {
    "accuracy": sk.accuracy_score,
    "error": sk.zero_one_loss,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "kappa": sk.cohen_kappa_score,
    "mcc": sk.matthews_corrcoef,
    **{
        f"{name}_{average}": partial(getattr(sk, f"{name}_score"), average=average, zero_division=0)
        for name in ("precision", "recall", "f1")
        for average in ("macro", "micro", "weighted")
    },
}
VALUES = {
    "mse": sk.mean_squared_error,
    "rmse": sk.root_mean_squared_error,
    "mae": sk.mean_absolute_error,
    "mape": sk.mean_absolute_percentage_error,
    "median_ae": sk.median_absolute_error,
    "r2": sk.r2_score,
}
TESTED_BELOW = {
    *("roc_auc", "roc_auc_ovr", "average_precision", "brier", "log_loss", "deviance"),
    *("calibration_slope", "calibration_intercept", "sse", "max_error", "gaussian_deviance"),
}


def sample(seed, n_classes=2, n_rows=None):
    """Labels, tied probabilities, and no, real or whole weights."""
    rng = np.random.default_rng(seed)
    n_rows = n_rows or rng.integers(2, 40)
    y = rng.choice(n_classes, n_rows, p=rng.dirichlet(np.ones(n_classes)))
    table = rng.integers(1, 5, (n_rows, n_classes)).astype(float)
    weights = [None, rng.uniform(0.1, 3, n_rows), rng.integers(1, 4, n_rows)][seed % 3]
    return rng, y, table / table.sum(axis=1, keepdims=True), weights


def quietly(function, *arguments, **options):
    with warnings.catch_warnings(action="ignore"):
        return function(*arguments, **options)


def close(expected):
    return pytest.approx(expected, rel=1e-10, abs=1e-12, nan_ok=True)


def test_every_metric_has_an_oracle():
    assert set(BUILT_IN) == {*BINARY, *MANY_CLASSES, *VALUES, *TESTED_BELOW}
    assert all(getattr(M, name) is M.get(name) and M.get(name).__doc__ for name in BUILT_IN)


@given(seeds)
def test_binary_label_metrics(seed):
    _, y, table, w = sample(seed)
    predicted = table.argmax(axis=1)
    for name, oracle in BINARY.items():
        expected = oracle(y, predicted, sample_weight=w)
        assert M.get(name)(y, predicted, sample_weight=w) == close(expected), name


@given(seeds, st.integers(2, 6))
def test_label_metrics_with_missing_classes(seed, n_classes):
    _, y, table, w = sample(seed, n_classes)
    predicted, labels = table.argmax(axis=1), np.arange(n_classes)
    for name, oracle in MANY_CLASSES.items():
        expected = quietly(oracle, y, predicted, sample_weight=w)
        if name == "mcc" and min(len(set(y)), len(set(predicted))) == 1:
            expected = np.nan  # scikit-learn makes up a 0.
        assert M.get(name)(y, predicted, sample_weight=w, labels=labels) == close(expected), name
    matrix = M.confusion_matrix(y, predicted, sample_weight=w, labels=labels)
    assert matrix == close(sk.confusion_matrix(y, predicted, sample_weight=w, labels=labels))


@given(seeds, st.sampled_from([None, None, 5000]))
def test_ranking_metrics_and_curves(seed, n_rows):
    _, y, table, w = sample(seed, 2, n_rows)
    y[:2], p = [0, 1], table[:, 1]
    assert M.roc_auc(y, p, sample_weight=w) == close(sk.roc_auc_score(y, p, sample_weight=w))
    expected = sk.average_precision_score(y, p, sample_weight=w)
    assert M.average_precision(y, p, sample_weight=w) == close(expected)
    roc, pr = M.roc_curve(y, p, sample_weight=w), M.pr_curve(y, p, sample_weight=w)
    expected = sk.roc_curve(y, p, sample_weight=w, drop_intermediate=False)
    np.testing.assert_allclose([roc.fpr, roc.tpr, roc.thresholds], expected, atol=1e-12)
    precision, recall, _ = sk.precision_recall_curve(y, p, sample_weight=w)
    np.testing.assert_allclose([pr.precision, pr.recall], [precision[::-1], recall[::-1]])


@given(seeds, st.integers(2, 5))
def test_probability_metrics(seed, n_classes):
    _, y, table, w = sample(seed, n_classes)
    options = {"sample_weight": w, "labels": np.arange(n_classes)}
    assert M.log_loss(y, table, **options) == close(sk.log_loss(y, table, **options))
    assert M.deviance(y, table, **options) == close(2 * sk.log_loss(y, table, **options))
    assert M.brier(y, table, **options) == close(sk.brier_score_loss(y, table, **options))
    present = np.unique(y) if len(set(y)) > 1 else []
    areas = [sk.roc_auc_score(y == k, table[:, k], sample_weight=w) for k in present]
    assert M.roc_auc_ovr(y, table, **options) == close(np.mean(areas) if areas else np.nan)


@given(seeds, st.sampled_from([(), (3,)]), st.sampled_from([1e-6, 1, 1e9]))
def test_regression_metrics(seed, outputs, scale):
    rng, y, _, w = sample(seed)
    actual = (rng.normal(size=(len(y), *outputs)) + 5) * scale
    predicted = actual + rng.integers(-3, 4, actual.shape) * scale
    for name, oracle in VALUES.items():
        expected = oracle(actual, predicted, sample_weight=w)
        assert M.get(name)(actual, predicted, sample_weight=w) == pytest.approx(expected, 1e-10)
    squares = ((actual - predicted) ** 2).reshape(len(y), -1).sum(axis=1)
    expected = squares.sum() if w is None else squares @ w
    assert M.sse(actual, predicted, sample_weight=w) == close(expected)
    assert M.max_error(actual, predicted, sample_weight=w) == abs(actual - predicted).max()


@given(seeds)
def test_gaussian_deviance(seed):
    rng, y, _, w = sample(seed)
    actual, mean, std = *rng.normal(size=(2, len(y))), rng.uniform(0.1, 2, len(y))
    expected = -2 * np.average(stats.norm.logpdf(actual, mean, std), weights=w)
    assert M.gaussian_deviance(actual, mean, std, sample_weight=w) == close(expected)


@given(seeds, st.sampled_from([0.3, 1, 8]))
def test_calibration_solves_the_likelihood_equations(seed, overconfidence):
    rng, _, _, w = sample(seed, n_rows=80)
    logits = rng.normal(size=80)
    y = (rng.random(80) < special.expit(logits + 0.5)).astype(int)
    p = special.expit(logits * overconfidence)
    logits, mass = special.logit(p), np.ones(80) if w is None else w

    def level(slope):
        return optimize.brentq(lambda a: mass @ (y - special.expit(a + slope * logits)), -500, 500)

    slope = optimize.brentq(
        lambda b: (mass * logits) @ (y - special.expit(level(b) + b * logits)), -2, 15
    )
    assert M.calibration_intercept(y, p, sample_weight=w) == pytest.approx(level(1), abs=1e-8)
    assert M.calibration_slope(y, p, sample_weight=w) == pytest.approx(slope, abs=1e-8)


def arguments_for(metric, rng, n_rows):
    y, p = rng.integers(0, 2, n_rows), rng.integers(1, 8, n_rows) / 8
    return {
        "labels": (y, (p > 0.5).astype(int)),
        "values": (y + 1.0, p),
        "mean_and_std": (y + 1.0, p, p + 1),
    }.get(metric.needs, (y, p))


@pytest.mark.parametrize("name", BUILT_IN)
def test_traits_tell_the_truth(name):
    """The tests around this one take NaN for an answer, and the engine trusts the traits."""
    metric = M.get(name)
    y, *predicted = data = arguments_for(metric, np.random.default_rng(0), 200)
    score = metric(*data)
    assert np.isfinite(score)
    by_row = metric(*data, index=np.arange(200)[:, None])
    assert metric.is_row_mean == (by_row.mean() == close(score)) or name == "recall_weighted"
    if metric.needs in ("labels", "scores", "probabilities") and not metric.needs_pos_label:
        flipped = predicted[0] if metric.needs == "labels" else 1 - predicted[0]
        assert metric(y, flipped, pos_label=0) == pytest.approx(score)
    if metric.better is not None:
        gain = metric(y, y, *predicted[1:]) - score
        assert (gain if metric.better == "higher" else -gain) > 0


@given(seeds)
def test_indices_weights_and_repeated_rows_agree(seed):
    rng = np.random.default_rng(seed)
    sets = [rng.integers(0, 12, size) for size in (0, 1, 5, 12, 12, 200)]
    for name, metric in BUILT_IN.items():
        data = arguments_for(metric, rng, 12)
        scores = metric(*data, index=sets)
        assert np.isnan(scores[0]), name
        assert metric(*data, index=np.array(sets[3:5])) == close(scores[3:5]), name
        for rows, score in zip(sets[1:], scores[1:], strict=True):
            expected = pytest.approx(score, rel=1e-7, abs=1e-9, nan_ok=True)
            shuffled = rng.permutation(rows)
            assert metric(*(part[shuffled] for part in data)) == expected, name
            assert metric(*data, sample_weight=np.bincount(rows, minlength=12)) == expected, name
            assert np.isnan(score) or metric.bounds[0] <= score <= metric.bounds[1] + 1e-12, name


PROPER = [name for name, metric in BUILT_IN.items() if metric.is_proper]


@pytest.mark.parametrize("name", PROPER)
@given(seeds, st.integers(2, 4))
def test_proper_metrics_are_best_at_the_truth(name, seed, n_outcomes):
    """Weighting each outcome by its probability gives the expected score exactly."""
    metric, rng, outcomes = M.get(name), np.random.default_rng(seed), np.arange(n_outcomes)
    truth = rng.dirichlet(np.full(n_outcomes, 3))

    def expected_score(belief):
        forecast = [np.tile(belief, (n_outcomes, 1))]
        if metric.needs == "mean_and_std":
            mean = belief @ outcomes
            forecast = [np.full(n_outcomes, mean), np.sqrt(belief @ (outcomes - mean) ** 2)]
        return metric(outcomes, *forecast, sample_weight=truth)

    for other in rng.dirichlet(np.ones(n_outcomes), 5):
        assert expected_score(truth) < expected_score(other)
        assert expected_score(truth) < expected_score(0.99 * truth + 0.01 * other)


def test_which_metrics_are_proper():
    assert set(PROPER) == {"brier", "log_loss", "deviance", "gaussian_deviance"}


@given(seeds)
def test_dominance_agrees_with_a_dense_comparison(seed):
    rng = np.random.default_rng(seed)
    y = np.repeat([0, 1], 4)
    rates = np.r_[
        (np.arange(960) + 0.5) / 960, (np.arange(4) + 1e-6) / 4, (np.arange(1, 5) - 1e-6) / 4
    ]
    scores = rng.integers(0, 4, (4, 8)) + y * rng.integers(0, 3, (4, 1))
    heights = [np.interp(rates, *sk.roc_curve(y, each)[:2]) for each in scores]
    for a, b in np.ndindex(4, 4):
        gaps, first, second = (
            heights[a] - heights[b],
            M.roc_curve(y, scores[a]),
            M.roc_curve(y, scores[b]),
        )
        assert first.dominates(second) == (gaps.min() > -1e-9)
        assert first.dominates(second, strict=True) == (gaps.min() > -1e-9 and gaps.max() > 1e-9)
