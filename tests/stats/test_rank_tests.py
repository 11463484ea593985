import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import fastresample as fr


@pytest.fixture
def demsar(reference):
    columns = reference.table("demsar2006")
    return pd.DataFrame(columns).set_index("dataset")


@pytest.mark.parametrize("version", ["as_printed", "paper_ranks"])
def test_friedman_matches_r(reference, demsar, version):
    values = reference.values("friedman_demsar")
    if version == "paper_ranks":
        demsar.loc["voting", "C4.5+cf"] = 0.9751
    test, wanted = fr.stats.friedman(demsar, better="higher"), dict(values[version])
    assert test.mean_ranks == pytest.approx(wanted.pop("mean_ranks"), rel=1e-9)
    found = {
        "chi2_tie_corrected": test.statistic,
        "p_tie_corrected": test.pvalue,
        "chi2_uncorrected": test.uncorrected_statistic,
        "iman_davenport_uncorrected": test.iman_davenport,
        "p_iman_davenport": test.iman_davenport_pvalue,
    }
    assert found == pytest.approx(wanted, rel=1e-9)
    assert test.critical_difference == pytest.approx(values["cd_05"], rel=1e-6)
    looser = fr.stats.friedman(demsar, better="higher", confidence_level=0.9)
    assert looser.critical_difference == pytest.approx(values["cd_10"], rel=1e-6)


def test_wilcoxon_matches_r(reference, demsar):
    values = reference.values("friedman_demsar")
    tests = fr.stats.pairwise_wilcoxon(demsar, better="higher").values()
    for field, key in [("pvalue", "wilcoxon_p"), ("adjusted_pvalue", "holm_p")]:
        found = {f"{test.a} vs {test.b}": getattr(test, field) for test in tests}
        assert found == pytest.approx(values[key], rel=1e-9)


@given(arrays(float, st.tuples(st.integers(2, 9), st.integers(3, 5)), elements=st.integers(0, 4)))
def test_friedman_matches_scipy_and_ignores_rounding(table):
    noisy = table * 0.1 * (1 + 1e-15 * np.random.default_rng(0).normal(size=table.shape))
    test = fr.stats.friedman(noisy, better="lower")
    assert list(test.mean_ranks.values()) == pytest.approx(
        scipy.stats.rankdata(table, axis=1).mean(0)
    )
    if np.ptp(table, axis=1).any():
        assert (test.statistic, test.pvalue) == pytest.approx(
            scipy.stats.friedmanchisquare(*table.T)
        )
    else:
        assert (test.statistic, test.pvalue, test.iman_davenport_pvalue) == (0, 1, 1)


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=7), st.integers(0, 12))
def test_few_differences_get_the_exact_pvalue(gains, n_zeros):
    gains = np.array(gains + [0] * n_zeros)
    base = np.linspace(0.3, 0.9, gains.size)
    test = fr.stats.pairwise_wilcoxon(np.c_[base + gains / 100, base], better="higher")[0, 1]
    ranks = scipy.stats.rankdata(np.abs(gains[gains != 0]))
    observed = ranks[gains[gains != 0] > 0].sum()
    sums = np.array([ranks @ np.array(s) for s in itertools.product((0, 1), repeat=ranks.size)])
    assert test.statistic == observed
    assert (test.wins, test.ties, test.losses) == tuple(
        (np.sign(gains) == s).sum() for s in (1, 0, -1)
    )
    tail = min((sums <= observed).mean(), (sums >= observed).mean())
    assert test.pvalue == pytest.approx(min(1, 2 * tail))


ERRORS = {"a": [0.1, 0.2, np.nan, 0.1], "b": [0.2, 0.3, 0.4, 0.2], "c": [0.3, 0.4, 0.5, np.inf]}
NAMES = ["w", "x", "y", "z"]


@pytest.mark.parametrize(
    ("table", "lacking"),
    [
        (ERRORS, 2),
        (pd.DataFrame(ERRORS, index=NAMES), "y"),
        (pd.DataFrame({"name": NAMES, **ERRORS}), "y"),
        (pd.DataFrame(ERRORS, index=NAMES).astype("Float64"), "y"),
        (pl.DataFrame({"name": NAMES, **ERRORS}).fill_nan(None), "y"),
    ],
)
def test_the_data_set_with_a_missing_cell_is_named(table, lacking):
    test = fr.stats.friedman(table, better="lower")
    assert (test.left_out, test.n_datasets) == ((lacking,), 3)
    pairs = fr.stats.pairwise_wilcoxon(table, better="lower")
    assert (pairs["a", "b"].left_out, pairs["b", "c"].left_out) == ((lacking,), ())
    assert pairs["b", "c"].wins == 4


def test_rank_one_goes_to_the_lowest_error():
    test = fr.stats.friedman(ERRORS, better="lower")
    assert test.mean_ranks == {"a": 1, "b": 2, "c": 3}
    assert test.iman_davenport == np.inf
    assert fr.stats.friedman(ERRORS, better="higher").mean_ranks == {"a": 3, "b": 2, "c": 1}


@pytest.mark.parametrize(
    ("table", "better", "message"),
    [
        ([[1, 2], [2, 1]], "best", "better='best'"),
        ([1, 2, 3], "lower", "shape"),
        ([[1], [2]], "lower", "at least 2 models"),
        ([[1, 2], [np.nan, 1]], "lower", "1 data sets with all scores"),
        ([["a", 2], [1, 1]], "lower", "not a table of numbers"),
        ({"a": [1, 2], "b": [1]}, "lower", "not a table of numbers"),
    ],
)
def test_bad_tables(table, better, message):
    with pytest.raises(ValueError, match=message):
        fr.stats.friedman(table, better=better)


@pytest.mark.parametrize(("n", "k", "chance"), [(2, 2, 1 / 2), (4, 2, 1 / 8), (2, 3, 1 / 6)])
def test_no_pvalue_is_below_the_chance_that_all_agree(n, k, chance):
    found = fr.stats.friedman(np.tile(np.arange(k), (n, 1)), better="lower")
    assert found.iman_davenport_pvalue == pytest.approx(chance)
    assert found.pvalue >= chance - 1e-15
    assert "inf" not in str(found)
    assert "Nemenyi" not in str(found)
