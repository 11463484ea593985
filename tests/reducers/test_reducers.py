import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix

from fastresample._core._truth import classification_truth
from fastresample.reducers._confusion import ConfusionSum
from fastresample.reducers._moments import Moments
from fastresample.reducers._row_means import RowMeans
from fastresample.reducers._scores import ScoreStream

seeds = st.integers(0, 2**32 - 1)
cuts = st.lists(st.integers(0, 60), max_size=5).map(sorted)


def with_gaps(seed, *shape):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(shape) < 0.1, np.nan, 1e6 + rng.normal(size=shape))


@given(seeds, cuts)
def test_merged_moments_equal_numpys(seed, places):
    values, total = with_gaps(seed, 60, 3), Moments.empty(3)
    for part in np.split(values, places):
        own = Moments.empty(3)
        own.update(part)
        total.merge(own)
    expected = np.nanmean(values, axis=0), np.nanvar(values, axis=0, ddof=1)
    np.testing.assert_allclose(total.value(), expected, rtol=1e-8)


@given(seeds)
def test_moments_tell_when_they_would_be_precise(seed):
    values = np.random.default_rng(seed).normal(size=(200, 2))
    tolerances, moments = np.array([np.inf, 0.2]), Moments.empty(2)
    needed = next(n for n in range(5, 200) if values[:n, 1].std(ddof=1) / n**0.5 < 0.2)
    assert moments.needed_for(values, tolerances, 5) == needed
    assert moments.needed_for(values[: needed - 1], tolerances, 5) == 0
    moments.update(values[: needed - 1])
    assert not moments.is_precise(tolerances, 5)
    moments.update(values[needed - 1 : needed])
    assert moments.is_precise(tolerances, 5)


@given(seeds, cuts)
def test_merged_row_means_lose_nothing_to_rounding(seed, places):
    losses, total = with_gaps(seed, 60), RowMeans.empty(2)
    losses[[0, -1]] = 1e18, -1e18
    for part in np.split(losses, places):
        own = RowMeans.empty(2)
        own.update(np.ones(part.size, np.int64), part)
        total.merge(own)
    defined = losses[~np.isnan(losses)]
    assert total.value(np.empty(0)) == pytest.approx(math.fsum(defined) / defined.size, rel=1e-14)


def test_an_infinite_score_makes_the_mean_infinite():
    moments = Moments.empty(1)
    moments.update(np.array([[1.0], [np.inf], [2.0]]))
    assert moments.value()[0] == np.inf


@given(seeds, cuts)
def test_a_stream_does_not_depend_on_its_cuts(seed, places):
    scores = with_gaps(seed, 60, 3, 2)
    whole, cut = (ScoreStream.empty(3, 2, 10, keep=True) for _ in range(2))
    whole.update(scores)
    for part in np.split(scores, places):
        cut.update(part)
    assert cut.summary(2, 1) == whole.summary(2, 1)
    assert cut.difference(2, 1, 0) == whole.difference(2, 1, 0)
    assert cut.mc_error(2, 1) == whole.mc_error(2, 1)
    np.testing.assert_array_equal(cut.series(2, 1), scores[:, 2, 1])

    gaps = scores[:, 2, 0] - scores[:, 1, 0]
    expected = np.isfinite(gaps).sum(), np.nanmean(gaps), np.nanvar(gaps, ddof=1)
    assert cut.difference(2, 1, 0) == pytest.approx(expected)
    repeats = np.nanmean(scores[:, 2, 1].reshape(6, 10), axis=1)
    assert cut.mc_error(2, 1) == pytest.approx(repeats.std(ddof=1) / np.sqrt(6))


@given(seeds, cuts, st.sampled_from([3, 50]))
def test_merged_confusion_equals_scikit_learns(seed, places, n_classes):
    rng, classes = np.random.default_rng(seed), np.arange(n_classes)
    (y, predicted), weights = rng.integers(0, min(n_classes, 9), (2, 60)), rng.random(60)
    truth = classification_truth(y, classes, weights=weights)
    total = ConfusionSum.empty(truth)
    for rows in np.split(np.arange(60), places):
        own = ConfusionSum.empty(truth)
        own.update(truth, rows, predicted[rows])
        total.merge(own)
    expected = confusion_matrix(y, predicted, sample_weight=weights, labels=classes)
    np.testing.assert_allclose(total.value(), expected)
