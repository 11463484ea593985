"""The no-information rate against each metric's score on all n² pairs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastresample._core._predictions import take
from fastresample._core._rows import RowSets
from fastresample._core._task import make_task
from fastresample.metrics import _no_information, get, make_metric
from fastresample.metrics._metric import BUILT_IN
from fastresample.metrics._no_information import no_information

OF_CLASSES = ("labels", "scores", "probabilities")
METRICS = [
    *(metric for metric in BUILT_IN.values() if metric.better and metric.name != "sse"),
    get("neg_mean_absolute_error"),
    get("neg_root_mean_squared_error"),
    get("neg_log_loss"),
    make_metric(lambda y, p: (y - p).reshape(len(y), -1)[:, 0] ** 4, name="mse", per_row=True),
    make_metric(lambda y, p: y != p, name="mismatch", needs="labels", per_row=True),
]


def case(rng, n, n_classes=0, n_outputs=1, weights=None):
    """A truth and predictions, with ties."""
    if n_classes:
        y = rng.permutation(np.arange(n) % n_classes) * (np.arange(n) < n - 2)
        y[:n_classes] = np.arange(n_classes)
        odds = rng.integers(1, 4, (n, n_classes))
        predicted = {
            "labels": odds.argmax(axis=1),
            "probabilities": odds / odds.sum(axis=1)[:, None],
        }
    else:
        y = 100.0 + rng.integers(-3, 4, (n, n_outputs))
        predicted = {"values": y + rng.integers(-2, 3, y.shape), "std": rng.uniform(1, 2, n)}
    task = make_task(np.zeros((n, 1)), y, is_classification=n_classes > 0, score_weight=weights)
    return task.truth, predicted


def on_all_pairs(metric, truth, predicted):
    n = len(next(iter(predicted.values())))
    i, j = np.divmod(np.arange(n * n), n)
    paired = type(truth)(
        truth.values[i],
        truth.weights[i] * truth.weights[j] if truth.weights.size else truth.weights,
        truth.codes[i] if truth.codes.size else truth.codes,
        truth.classes,
        truth.positive,
    )
    return metric._score(paired, RowSets.single(np.arange(n * n)), take(predicted, j))[0]


@given(st.integers(0, 2**32), st.integers(4, 20), st.booleans(), st.booleans())
def test_every_metric_equals_its_score_on_all_pairs(seed, n, is_wide, is_weighted):
    rng = np.random.default_rng(seed)
    weights = np.r_[1.0, rng.integers(0, 3, n - 1)] if is_weighted else None
    classes, values = case(rng, n, 2 + is_wide, 1, weights), case(rng, n, 0, 1 + is_wide, weights)
    for metric in METRICS:
        if not (is_wide and (metric.is_binary or metric.needs == "mean_and_std")):
            data = classes if metric.needs in OF_CLASSES else values
            expected = pytest.approx(on_all_pairs(metric, *data), abs=1e-9, nan_ok=True)
            assert no_information(metric, *data) == expected, metric.name


def test_a_perfect_fit_of_one_positive_in_four():
    y = np.array([0, 0, 0, 1])
    truth = make_task(y, y, is_classification=True).truth
    assert no_information(get("error"), truth, {"labels": y}) == 0.375


def test_a_metric_that_takes_no_weights():
    metric = make_metric(lambda y, p: np.mean(y != p), needs="labels")
    data = case(np.random.default_rng(0), 20, 3)
    assert no_information(metric, *data) == pytest.approx(no_information(get("error"), *data))


@pytest.mark.parametrize(
    ("name", "expected"),
    # The difference of two independent standard normals has variance 2.
    [("mse", 2), ("mae", 2 / np.sqrt(np.pi)), ("median_ae", 0.67449 * np.sqrt(2)), ("r2", -1)],
)
def test_many_rows_need_no_square_table(name, expected):
    y = np.sort(np.random.default_rng(0).normal(size=200_000))  # Sorted, so pairing must shuffle.
    truth = make_task(y, y, is_classification=False).truth
    found = no_information(get(name), truth, {"values": y[:, None]})
    assert found == pytest.approx(expected, rel=0.01)


def test_many_classes_stay_within_the_budget(monkeypatch):
    data = case(np.random.default_rng(0), 600, 10)
    monkeypatch.setattr(_no_information, "_MOST_NUMBERS", 50_000)
    assert no_information(get("roc_auc_ovr"), *data) == pytest.approx(0.5, abs=0.03)
