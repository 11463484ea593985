import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import fastresample as fr
from fastresample.sources import Empirical, Friedman1, Linear, TwoGaussians


def assert_within_error(term, wanted):
    assert abs(term.value - wanted) < 3.5 * term.mc_error


class Scripted(BaseEstimator):
    """Gives the next prediction of the script after each fit."""

    script = iter(())

    def fit(self, X, y):
        self.next_ = next(Scripted.script)
        if self.next_ is None:
            raise ArithmeticError("no luck")
        return self

    def predict(self, X):
        return np.resize(self.next_, len(X))


class ScriptedRegressor(RegressorMixin, Scripted):
    pass


class ScriptedClassifier(ClassifierMixin, Scripted):
    pass


def cycling(n, rng):
    return rng.normal(size=(n, 1)), np.arange(n) % 3


def scripted(model, script, source=cycling, **options):
    Scripted.script = iter(script)
    options = {"X_test": [[0]], "n_samples": 6, **options}
    return fr.bias_variance(model, source, n_simulations=len(script), **options)


def test_least_squares_has_variance_p_sigma2_over_n():
    result = fr.bias_variance(
        LinearRegression(), Linear(4, 2), n_samples=30, n_simulations=600, fixed_design=True,
        random_state=0,
    )  # fmt: skip
    terms = result.terms()
    assert result.engines["LinearRegression"].kind == "exact"
    assert terms.noise.value == 4
    assert_within_error(terms.variance, 5 * 4 / 30)
    assert_within_error(terms.bias2, 0)
    # The loss on one training set is 4 / 30 times a chi-squared with 5 degrees of freedom.
    assert terms.variance.mc_error == pytest.approx(4 / 30 * (10 / 600) ** 0.5, rel=0.35)
    design = np.c_[np.ones(30), result.X_test]
    leverage = np.diag(design @ np.linalg.pinv(design))
    np.testing.assert_allclose(terms.variance.per_point, 4 * leverage, rtol=0.25)


def test_least_squares_with_a_random_design():
    result = fr.bias_variance(LinearRegression(), Linear(3), n_samples=20, random_state=0)
    assert_within_error(result.terms().total, (1 + 1 / 20) * 18 / 15)  # (1 + 1/n)(n-2)/(n-p-2)


def test_neighbours_have_variance_sigma2_over_k():
    models, source = {k: KNeighborsRegressor(k) for k in (1, 4, 16)}, Friedman1(5, noise=3)
    result = fr.bias_variance(models, source, n_samples=60, fixed_design=True, random_state=0)
    X = result.X_test
    nearest, f = ((X[:, None] - X) ** 2).sum(axis=2).argsort(axis=1), source.mean(X)
    for k in models:
        terms = result.terms(model=k)
        assert_within_error(terms.variance, 9 / k)
        assert_within_error(terms.bias2, np.mean((f[nearest[:, :k]].mean(axis=1) - f) ** 2))


def test_few_simulations_do_not_inflate_the_bias():
    runs = [
        fr.bias_variance(
            LinearRegression(), Linear(9), n_samples=20, n_simulations=4, fixed_design=True,
            engine="fast", random_state=seed,
        )
        for seed in range(40)
    ]  # fmt: skip
    # The variance is 10 / 20, so the plain squared bias is too large by a quarter of that.
    assert np.mean([run.terms().bias2.value for run in runs]) == pytest.approx(0, abs=0.03)
    plain = np.mean([run.terms(debias=False).bias2.value for run in runs])
    assert plain == pytest.approx(0.125, abs=0.03)


def test_two_predictions_of_one_half():
    result = scripted(ScriptedRegressor(), [0.2, 0.6], y_test=[0.5])
    for debias, wanted in [(False, (0.01, 0.04, 0.05)), (True, (-0.03, 0.08, 0.05))]:
        terms = result.terms(debias=debias)
        assert (terms.bias2.value, terms.variance.value, terms.total.value) == pytest.approx(wanted)


def test_variance_helps_where_the_vote_is_wrong():
    terms = scripted(ScriptedClassifier(), [1, 1, 0], y_test=[0]).terms()
    found = terms.bias2.value, terms.variance.value, terms.total.value
    assert found == pytest.approx((1, -1 / 3, 2 / 3))


@given(st.lists(st.integers(0, 2), min_size=2, max_size=50), st.integers(0, 99))
def test_domingos_terms_match_their_definition(votes, seed):
    chances = np.random.default_rng(seed).dirichlet(np.ones(3))

    def source(n, rng):
        return cycling(n, rng)

    source.mean = lambda X: np.tile(chances, (len(X), 1))
    terms = scripted(ScriptedClassifier(), votes, source).terms()
    shares = np.bincount(votes, minlength=3) / len(votes)
    best, main = chances.argmax(), shares.argmax()
    variance = 1 - shares[main]
    noise = shares[best] * (1 - chances[best]) - np.delete(shares * chances, best).sum()
    wanted = noise, best != main, variance if best == main else -shares[best], 1 - shares @ chances
    found = [term.value for term in (terms.noise, terms.bias2, terms.variance, terms.total)]
    assert found == pytest.approx(np.array(wanted, float))


def test_one_neighbour_on_a_fixed_design_errs_twice_the_label_variance():
    gaussians = TwoGaussians()

    def named(n, rng):
        X, y = gaussians(n, rng)
        return X, np.array(["no", "yes"])[y]

    named.mean = gaussians.mean
    for source in (gaussians, named):
        result = fr.bias_variance(
            KNeighborsClassifier(1), source, n_samples=50, fixed_design=True, random_state=0
        )
        assert_within_error(
            result.terms().total, 2 * gaussians.noise_variance(result.X_test).mean()
        )


def test_a_users_noise_may_depend_on_x():
    def source(n, rng):
        X = rng.uniform(1, 3, size=(n, 1))
        return X, X[:, 0] * rng.exponential(size=n)

    source.mean, source.noise_variance = (lambda X: X[:, 0]), (lambda X: X[:, 0] ** 2)
    result = fr.bias_variance(
        KNeighborsRegressor(1), source, n_samples=30, fixed_design=True, random_state=0
    )
    np.testing.assert_allclose(result.terms().noise.per_point, result.X_test[:, 0] ** 2)
    assert_within_error(result.terms().variance, np.mean(result.X_test**2))
    assert_within_error(result.terms().bias2, 0)


def test_the_error_counts_drawn_test_points():
    options = {"n_samples": 5000, "n_simulations": 10, "random_state": 0}
    bias2 = fr.bias_variance(DummyRegressor(), Linear(1), **options).terms().bias2
    # At each of 1,000 points it is the square of a standard normal, which has variance 2.
    assert bias2.mc_error == pytest.approx((2 / 1000) ** 0.5, rel=0.2)
    assert_within_error(bias2, 1)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, scipy.sparse.csr_array, list])
def test_empirical_shows_the_sum_for_any_kind_of_x(kind):
    X, y = Linear(3)(40, np.random.default_rng(0))
    options = {"n_samples": 20, "n_simulations": 5, "random_state": 0}
    result = fr.bias_variance(Ridge(tol=1e-12), Empirical(kind(X), y), **options)
    terms, plain = result.terms(), fr.bias_variance(Ridge(), Empirical(X, y), **options).terms()
    assert terms.bias2_includes_noise
    assert np.isnan(terms.noise.value)
    assert terms.bias2.value + terms.variance.value == pytest.approx(plain.total.value)
    assert "bias² + noise" in repr(result)
    assert "bias2_plus_noise" in result.summary().columns
    assert result.to_frame("polars").shape == (1000, 5)


def test_workers_and_engines_change_nothing():
    scale = 2.0
    models = {"line": Ridge(), "tree": DecisionTreeRegressor(splitter="random", ccp_alpha=1e-9)}

    def run(**options):
        return fr.bias_variance(
            models, lambda n, rng: Linear(2, scale)(n, rng), n_samples=15, n_simulations=12,
            random_state=0, **options,
        ).summary()  # fmt: skip

    pd.testing.assert_frame_equal(run(), run(n_jobs=2), check_exact=True)
    pd.testing.assert_frame_equal(run(), run(engine="generic"), rtol=1e-8)


def test_a_training_set_may_hold_one_class():
    result = fr.bias_variance(
        KNeighborsClassifier(1), TwoGaussians(), n_samples=1, X_test=[[0, 0]], random_state=0
    )
    assert result.terms().total.value == pytest.approx(0.5)
    assert not result.failures


def test_failed_fits_are_left_out_or_raised():
    with pytest.warns(fr.errors.FitFailedWarning, match="number 1, raised ArithmeticError"):
        result = scripted(ScriptedRegressor(), [0.2, None, 0.6], y_test=[0.5])
    assert result.terms().total.value == pytest.approx(0.05)
    assert [failure.split for failure in result.failures] == [1]
    with pytest.raises(ArithmeticError):
        scripted(ScriptedRegressor(), [0.2, None], y_test=[0.5], on_error="raise")
    with pytest.raises(ArithmeticError):
        scripted(ScriptedRegressor(), [None, None], y_test=[0.5])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": Linear}, "pass an instance"),
        ({"source": (np.ones((3, 1)), np.ones(3))}, "Empirical"),
        ({"source": lambda n, rng: np.ones(n)}, "return a pair"),
        ({"source": lambda n, rng: cycling(5, rng)}, "returned 5 of X"),
        ({"source": lambda n, rng: (np.ones((n, 1)), np.ones((n, 2)))}, "one target"),
        ({"source": cycling, "fixed_design": True}, "fixed_design=True"),
        ({"source": cycling, "X_test": [[0]]}, "pass y_test"),
        ({"y_test": [1]}, "without X_test"),
        ({"X_test": [[0, 1]]}, r"X_test .* does not match .* of shape \(1000, 1\)"),
        ({"X_test": [[0]], "y_test": [1, 2]}, "y_test has 2 rows"),
        ({"n_simulations": 1}, "n_simulations=1"),
        ({"estimator": KNeighborsClassifier()}, "continuous"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fr.bias_variance(**{"estimator": Ridge(), "source": Linear(1), "n_samples": 9, **options})
