"""`fr.stats` against R, SciPy and formulas worked by hand."""

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from fastresample import stats

RNG = np.random.default_rng(0)
GAPS = RNG.normal(0.02, 0.03, (5, 2))
SKEWED = RNG.exponential(size=40)


@pytest.mark.parametrize("marker", ["s100b", "ndka", "wfns"])
def test_delong_matches_r(reference, marker):
    data, expected = reference.table("asah"), reference.values("delong_asah")[marker]
    found = stats.delong(data["outcome"], data[marker], pos_label="Poor")
    assert [found.estimate, found.standard_error**2, found.low, found.high] == pytest.approx(
        [expected[key] for key in ("auc", "var", "lower", "upper")],
        **reference.tolerance("delong_asah"),
    )


def test_paired_delong_matches_r(reference):
    data = reference.table("asah")
    expected = reference.values("delong_paired_asah")["s100b_minus_wfns"]
    found = stats.delong(data["outcome"], data["s100b"], data["wfns"])
    own = [stats.delong(data["outcome"], data[key]).standard_error for key in ("s100b", "wfns")]
    covariance = (own[0] ** 2 + own[1] ** 2 - found.standard_error**2) / 2
    assert [found.statistic, found.pvalue, covariance, found.low, found.high] == pytest.approx(
        [expected[key] for key in ("z", "p", "cov", "lower", "upper")],
        **reference.tolerance("delong_paired_asah"),
    )


@given(*[st.lists(st.integers(0, 4), min_size=2, max_size=9)] * 2)
def test_delong_equals_the_sum_over_all_pairs(positives, negatives):
    wins = (np.sign(np.subtract.outer(positives, negatives)) + 1) / 2
    variance = sum(wins.mean(axis).var(ddof=1) / wins.mean(axis).size for axis in (0, 1))
    found = stats.delong([1] * len(positives) + [0] * len(negatives), positives + negatives)
    assert (found.estimate, found.standard_error**2) == pytest.approx((wins.mean(), variance))
    assert 0 <= found.low <= found.estimate <= found.high <= 1


def test_corrected_t_is_a_widened_one_sample_t():
    found, plain = stats.corrected_t(GAPS.ravel(), test_to_train=0.3), GAPS.ravel()
    # The variance grows by (1/10 + 0.3) / (1/10) = 4.
    statistic = scipy.stats.ttest_1samp(plain, 0).statistic / 2
    assert (found.statistic, found.pvalue) == pytest.approx(
        (statistic, 2 * scipy.stats.t.sf(statistic, 9))
    )
    posterior = scipy.stats.t(9, plain.mean(), 2 * scipy.stats.sem(plain))
    assert (found.low, found.high) == pytest.approx(posterior.interval(0.95))
    above, below = posterior.sf(0.01), posterior.cdf(-0.01)
    assert stats.bayesian_t(plain, test_to_train=0.3, rope=0.01) == pytest.approx(
        (above, 1 - above - below, below)
    )


@pytest.mark.parametrize(("gap", "expected"), [(0.1, (1, 0, 0)), (0, (0, 1, 0)), (-0.1, (0, 0, 1))])
def test_equal_differences_give_a_point_mass(gap, expected):
    assert stats.bayesian_t([gap] * 3, test_to_train=0.5, rope=0) == expected


def test_five_by_two_follows_its_formulas():
    variances = GAPS.var(axis=1, ddof=1)
    t, f = GAPS[0, 0] / np.sqrt(variances.mean()), (GAPS**2).sum() / (2 * variances.sum())
    by_t, by_f = stats.five_by_two_t(GAPS), stats.five_by_two_f(GAPS.ravel())
    assert (by_t.statistic, by_t.pvalue) == pytest.approx((t, 2 * scipy.stats.t.sf(abs(t), 5)))
    assert (by_f.statistic, by_f.pvalue) == pytest.approx((f, scipy.stats.f.sf(f, 10, 5)))
    assert by_t.estimate == by_f.estimate == pytest.approx(GAPS.mean())


@pytest.mark.parametrize(
    ("method", "statistic", "pvalue"),
    [
        ("exact", 3.6, 2 * (1 + 10 + 45) / 1024),
        ("asymptotic", 3.6, 2 * scipy.stats.norm.sf(3.6**0.5)),
        ("corrected", 2.5, 2 * scipy.stats.norm.sf(2.5**0.5)),
    ],
)
def test_mcnemar_of_eight_against_two(method, statistic, pvalue):
    a, b = np.repeat([[1, 0, 1], [0, 1, 1]], [8, 2, 10], axis=1)
    found = stats.mcnemar(a, b, method=method)
    assert (found.estimate, found.statistic, found.pvalue) == pytest.approx(
        (0.3, statistic, pvalue)
    )
    # With one row added to each side: 9 and 3 of 22.
    error = np.sqrt((12 / 22 - (6 / 22) ** 2) / 22)
    assert (found.low, found.high) == pytest.approx(scipy.stats.norm(6 / 22, error).interval(0.95))
    assert stats.mcnemar([1, 0], [0, 1], method=method).pvalue == 1


def test_wald_counts_a_repeated_row_once():
    once = stats.wald(SKEWED)
    assert once.standard_error == pytest.approx(SKEWED.std() / 40**0.5)
    thrice = stats.wald(np.tile(SKEWED, 3), groups=np.tile(np.arange(40), 3))
    assert (thrice.low, thrice.high) == pytest.approx((once.low, once.high))


@pytest.mark.parametrize("method", ["percentile", "basic", "bca"])
def test_bootstrap_limits_equal_scipy_s(method):
    expected = scipy.stats.bootstrap([SKEWED], np.std, n_resamples=300, method=method, rng=0)
    jackknife = [np.delete(SKEWED, row).std() for row in range(40)]
    found = stats.bootstrap_interval(
        SKEWED.std(), expected.bootstrap_distribution, method=method, jackknife=jackknife
    )
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval))
    assert found.standard_error == pytest.approx(expected.standard_error)


@pytest.mark.parametrize(
    ("estimate", "jackknife"), [(0, [1, 2, 4]), (2, [1, 1, 1]), (2, [1, np.nan, 4])]
)
def test_undefined_bca_says_that_it_is_percentile(estimate, jackknife):
    found = stats.bootstrap_interval(estimate, [1, 2, 3], method="bca", jackknife=jackknife)
    assert (found.method, found.low, found.high) == (
        "percentile",
        pytest.approx(1.05),
        pytest.approx(2.95),
    )


@given(st.lists(st.floats(0, 1), max_size=6))
def test_holm_follows_its_definition(pvalues):
    def adjusted(p):
        return max(min(1, q * sum(r >= q for r in pvalues)) for q in pvalues if q <= p)

    found = stats.holm([np.nan, *pvalues])
    assert np.isnan(found[0])
    assert found[1:].tolist() == [adjusted(p) for p in pvalues]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stats.corrected_t([1], test_to_train=1), "2 or more"),
        (lambda: stats.corrected_t([1, np.nan], test_to_train=1), "NaN at row 1"),
        (lambda: stats.corrected_t([1, 2], test_to_train=0), "corrects nothing"),
        (lambda: stats.bayesian_t([1, 2], test_to_train=1, rope=-1), "rope=-1"),
        (lambda: stats.wald([1, 2], groups=[0, 0]), "2 or more rows or groups"),
        (lambda: stats.wald([1, 2], folds=[0, 1]), "fold of one row"),
        (lambda: stats.five_by_two_t(GAPS.T), "5 repeats"),
        (lambda: stats.five_by_two_f(np.ones(10)), "undefined"),
        (lambda: stats.mcnemar([0, 2], [0, 1]), "y_pred == y_true"),
        (lambda: stats.wilson(3, 2), "exceeds"),
        (lambda: stats.delong([0, 0, 1], [1, 2, 3]), "each class"),
        (lambda: stats.delong([0, 1, 2], [1, 2, 3]), "needs two"),
        (lambda: stats.bootstrap_interval(1, [1, 2], method="bca"), "needs jackknife"),
        (lambda: stats.bootstrap_interval(1, [1, np.nan]), "2 or more defined"),
        (lambda: stats.holm([1.5]), "from 0 to 1"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
