import numpy as np
import pytest
from scipy.special import ndtr
from sklearn.datasets import make_friedman1

from fastresample import sources


@pytest.mark.parametrize(
    "source",
    [sources.Linear(3, 2), sources.Friedman1(6, 0.5), sources.Logistic(), sources.TwoGaussians()],
    ids=repr,
)
def test_draws_have_the_stated_mean_and_noise(source):
    X, y = source(40_000, np.random.default_rng(0))
    variance = (
        source.noise_variance(X) if callable(source.noise_variance) else source.noise_variance
    )
    residuals = y - source.mean(X)
    for gaps in (residuals, residuals * source.mean(X), residuals**2 - variance):
        assert abs(gaps.mean()) < 4 * gaps.std() / 200
    np.testing.assert_array_equal(y, source(40_000, np.random.default_rng(0))[1])


def test_friedman_is_the_usual_function():
    X, y = make_friedman1(50, random_state=0)
    np.testing.assert_allclose(sources.Friedman1().mean(X), y)


def test_two_gaussians_are_unit_normals_at_the_stated_distance():
    source = sources.TwoGaussians(3, separation=1.5)
    X, y = source(60_000, np.random.default_rng(0))
    assert np.linalg.norm(X[y == 1].mean(0) - X[y == 0].mean(0)) == pytest.approx(1.5, abs=0.03)
    np.testing.assert_allclose(np.cov(X[y == 1].T), np.eye(3), atol=0.03)
    assert np.mean((source.mean(X) > 0.5) != y) == pytest.approx(ndtr(-0.75), abs=0.006)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sources.Linear(0), "n_features=0"),
        (lambda: sources.Linear(2, noise=-1), "noise=-1"),
        (lambda: sources.Friedman1(4), "at least 5"),
        (lambda: sources.Logistic(signal=np.nan), "signal=nan"),
        (lambda: sources.TwoGaussians(separation="far"), "separation='far'"),
        (lambda: sources.Linear(2).mean(np.ones((4, 3))), "X has 3 columns"),
        (lambda: sources.Empirical([[1], [2]], [1]), "y has 1 rows"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(ValueError, match=message):
        make()
