"""Under the null, the test rejects at its level."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB

import fastresample as fr
from fastresample.errors import ResamplingWarning
from tests.procedures.permutation.plain_loop import orders

GROUPS = np.repeat(np.arange(12), [3, 5, 7] * 4)
N_ROWS = GROUPS.size


def independent_rows(rng):
    return rng.normal(size=(N_ROWS, 3)), rng.exponential(size=N_ROWS), None


def confounded_by_group(rng):
    """X and y share each group's level, and nothing else."""
    level = rng.normal(size=(12, 1))[GROUPS]
    return level + rng.normal(size=(N_ROWS, 3)), level[:, 0] + rng.normal(size=N_ROWS), GROUPS


def one_target_per_group(rng):
    X = rng.normal(size=(12, 3))[GROUPS] + rng.normal(0, 0.3, (N_ROWS, 3))
    return X, rng.normal(size=12)[GROUPS], GROUPS


def one_label_per_group(rng):
    return one_target_per_group(rng)[0], rng.permutation(np.arange(12) % 2)[GROUPS], GROUPS


def labels(rng):
    return rng.normal(size=(24, 2)), rng.permutation(np.arange(24) % 2), None


def pvalues(model, draw, n_runs, **options):
    rng, options = np.random.default_rng(0), {"cv": 4, "n_permutations": 19, **options}
    runs = (
        fr.permutation_test(model, X, y, groups=groups, engine="fast", random_state=rng, **options)
        for X, y, groups in (draw(rng) for _ in range(n_runs))
    )
    return np.array([result.pvalue() for result in runs])


def assert_uniform(found):
    """With 19 permutations and no ties, p is uniform on 0.05, 0.10, ..., 1."""
    for level in (0.05, 0.25, 0.5):
        low, high = stats.binom.interval(0.998, found.size, level)
        assert low <= np.count_nonzero(found <= level) <= high, level


@pytest.mark.parametrize(
    ("shuffle", "draw"),
    [
        ("rows", independent_rows),
        ("within_groups", confounded_by_group),
        ("groups", one_target_per_group),
    ],
)
def test_each_mode_rejects_at_its_level(shuffle, draw):
    assert_uniform(pvalues(Ridge(), draw, 300, shuffle=shuffle))


@pytest.mark.parametrize("draw", [labels, one_label_per_group])
def test_stratified_folds_keep_the_level(draw):
    assert_uniform(pvalues(GaussianNB(), draw, 100, scoring="log_loss"))


def test_shuffling_grouped_rows_rejects_far_too_often():
    assert np.mean(pvalues(Ridge(), confounded_by_group, 40, shuffle="rows") <= 0.05) > 0.5
    with pytest.warns(ResamplingWarning, match="use shuffle='groups'"):
        found = pvalues(GaussianNB(), one_label_per_group, 60, shuffle="rows")
    assert np.count_nonzero(found <= 0.05) > stats.binom.ppf(0.999, 60, 0.05)


def test_a_model_that_ignores_x_ties_with_every_permutation():
    """On folds stratified for the real classes alone, it would beat them all."""
    X, y, _ = labels(np.random.default_rng(0))
    options = {"n_permutations": 30, "random_state": 0}
    prior = fr.permutation_test(DummyClassifier(), X, y, cv=4, scoring="log_loss", **options)
    # These scores are equal but for the order of their sums.
    mean = fr.permutation_test(DummyRegressor(), X, X[:, 0], cv=fr.LeaveOneOut(), **options)
    assert np.unique(mean.null_scores()).size > 1
    assert prior.pvalue() == mean.pvalue() == 1


@pytest.mark.parametrize("cv", ["list", "strata"])
def test_splits_that_are_stratified_for_good_are_warned_of(cv):
    X, y = np.random.default_rng(0).normal(size=(200, 2)), np.arange(200) % 2
    folds = fr.KFold(10, stratify=y + 2 * (np.arange(200) < 100), random_state=0)
    with pytest.warns(ResamplingWarning, match="seem to be stratified on y"):
        fr.permutation_test(
            GaussianNB(), X, y, cv=list(folds.split(X)) if cv == "list" else folds, n_permutations=1
        )
    plain = list(fr.KFold(10, random_state=0).split(X))
    assert fr.permutation_test(GaussianNB(), X, y, cv=plain, n_permutations=1).pvalue() >= 0.5


@given(st.lists(st.integers(0, 5), min_size=7, max_size=30), st.integers(0, 2**40))
def test_a_permutation_moves_only_what_its_mode_allows(groups, seed):
    groups, rows = np.array(groups), np.arange(len(groups))
    for order in orders(rows, 3, groups, "rows", seed):
        assert sorted(order) == list(rows)
    for order in orders(rows, 3, groups, "auto", seed):
        assert sorted(order) == list(rows)
        assert (groups[order] == groups).all()
    for order in orders(groups, 3, groups, "auto", seed):
        givers = dict(zip(groups, groups[order], strict=True))
        assert [givers[group] for group in groups] == list(groups[order])
        assert sorted(givers) == sorted(givers.values())


@pytest.mark.parametrize(
    ("y", "groups", "n_orders"),
    [
        ([0, 1, 2, 3], None, 24),
        ([0, 1, 2, 3, 4, 5], [0, 1, 0, 1, 0, 1], 36),
        ([0, 1, 1, 2, 2, 2], [0, 1, 1, 2, 2, 2], 6),
    ],
)
def test_all_permutations_are_equally_likely(y, groups, n_orders):
    counts = Counter(map(bytes, orders(y, 20_000, groups)))
    assert len(counts) == n_orders
    assert stats.chisquare(list(counts.values())).pvalue > 0.001
