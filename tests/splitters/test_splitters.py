from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import model_selection as sk

import fastresample as fr
from fastresample.splitters._halvings import Halvings
from fastresample.splitters._layout import Layout
from tests.plain_models import MeanOnly

RANDOM = {
    "kfold": lambda **options: fr.KFold(3, **options),
    "holdout": lambda **options: fr.Holdout(0.3, **options),
    "bootstrap": fr.Bootstrap,
}


def listed(cv, n_rows, y=None, groups=None):
    return [(a.tolist(), b.tolist()) for a, b in cv.split(np.zeros(n_rows), y, groups)]


def held_out(cv, y, groups=None):
    return [test for _, test in listed(cv, len(y), y, groups)]


@pytest.mark.parametrize("kind", RANDOM)
@given(st.integers(0, 2**32 - 1), st.integers(6, 60), st.booleans(), st.booleans())
def test_random_splits_partition_the_units(kind, seed, n_rows, stratify, is_grouped):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 3, n_rows)
    units = np.r_[np.arange(4), rng.integers(0, 9, n_rows - 4)] if is_grouped else np.arange(n_rows)
    groups = units if is_grouped else None
    cv = RANDOM[kind](n_repeats=4, stratify=stratify, random_state=seed)
    splits = listed(cv, n_rows, y, groups)

    assert len(splits) == cv.get_n_splits()
    longer = RANDOM[kind](n_repeats=7, stratify=stratify, random_state=seed)
    assert listed(longer, n_rows, y, groups)[: len(splits)] == splits
    for train, test in splits:
        assert not set(units[train]) & set(units[test])
        assert {*train, *test} == set(range(n_rows))
        assert len(set(test)) == len(test)
        counts = np.bincount(train, minlength=n_rows)
        assert all(len(set(counts[units == unit])) == 1 for unit in units)
        if kind == "bootstrap":
            assert counts[np.unique(units, return_index=True)[1]].sum() == len(set(units))
        else:
            assert test
            assert counts.max() == 1
        if stratify and not is_grouped:
            side = train if kind == "bootstrap" else test
            share = {"kfold": 1 / 3, "holdout": len(test) / n_rows, "bootstrap": 1}[kind]
            gaps = np.bincount(y[side], minlength=3) - share * np.bincount(y, minlength=3)
            assert abs(gaps).max() < 1
    if kind == "kfold":
        for start in range(0, 12, 3):
            folds = [test for _, test in splits[start : start + 3]]
            assert sorted(np.concatenate(folds)) == list(range(n_rows))
            assert is_grouped or np.ptp([len(fold) for fold in folds]) <= 1


def test_a_seed_gives_these_splits_in_every_release():
    assert held_out(fr.KFold(3, random_state=0), range(7)) == [[2, 3, 4], [5, 6], [0, 1]]
    assert held_out(fr.Holdout(3, random_state=0), range(9)) == [[3, 6, 7]]
    assert listed(fr.Bootstrap(1, random_state=0), 6) == [([0, 1, 3, 4, 4, 4], [2, 5])]


@pytest.mark.parametrize(
    ("cv", "n_outcomes"),
    [
        (fr.KFold(2, n_repeats=4000, random_state=1), 20),
        (fr.Holdout(2, n_repeats=4000, random_state=1), 15),
    ],
)
def test_all_test_sets_are_equally_likely(cv, n_outcomes):
    counts = Counter(map(tuple, held_out(cv, range(6))[:: cv.get_n_splits() // 4000]))
    assert len(counts) == n_outcomes
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


def test_bootstrap_counts_are_binomial():
    samples = listed(fr.Bootstrap(3000, random_state=0), 10)
    counts = np.bincount([min(train.count(7), 3) for train, _ in samples])
    expected = np.r_[stats.binom.pmf([0, 1, 2], 10, 0.1), stats.binom.sf(2, 10, 0.1)]
    assert stats.chisquare(counts, 3000 * expected).pvalue > 0.001


def test_stratified_groups_leave_no_fold_empty():
    y, groups = [0, 1, 1, 2, 2, 0, 0, 1, 1, 2], np.array([0, 1, 1, 1, 1, 2, 2, 3, 3, 3])
    folds = held_out(fr.KFold(4, n_repeats=20, stratify=True, random_state=0), y, groups)
    assert all(len(set(groups[fold])) == 1 for fold in folds)


@pytest.mark.parametrize("kind", RANDOM)
def test_groups_with_a_rare_class_are_spread_out(kind):
    groups, y = np.repeat(np.arange(30), 4), np.zeros(120, int)
    y[:40:4] = 1  # Ten of the groups hold one positive each.
    splits = listed(RANDOM[kind](n_repeats=20, stratify=True, random_state=0), 120, y, groups)
    expected = {"kfold": {6, 7}, "holdout": {7}, "bootstrap": {10}}[kind]
    assert {y[train].sum() for train, _ in splits} == expected


def test_folds_of_unequal_groups_differ_between_repeats():
    groups = np.repeat(np.arange(12), np.arange(1, 13))
    folds = held_out(fr.KFold(3, n_repeats=30, random_state=0), groups, groups)
    assert len(set(map(tuple, folds))) > 60


def test_strata_do_not_unbalance_the_folds():
    folds = held_out(fr.KFold(2, stratify=True), np.repeat([0, 1, 2], 3))
    assert sorted(map(len, folds)) == [4, 5]


def test_every_stratified_partition_occurs():
    y = [0, 0, 0, 1, 1, 1]
    runs = (held_out(fr.KFold(3, stratify=True, random_state=seed), y) for seed in range(80))
    assert len({frozenset(map(tuple, folds)) for folds in runs}) == 6


def test_a_rare_class_is_tested_at_its_fair_rate():
    y = np.repeat([0, 1], [18, 2])
    tests = held_out(fr.Holdout(0.2, n_repeats=2000, stratify=True, random_state=0), y)
    # One of the two is tested with probability 0.4, so the rate's standard error is 0.0055.
    assert y[np.array(tests)].sum() / 4000 == pytest.approx(0.2, abs=0.02)


def test_a_share_is_not_rounded_up_by_floating_point():
    sizes = [len(held_out(fr.Holdout(k / 100), range(100))[0]) for k in range(1, 100)]
    assert sizes == list(range(1, 100))


def test_a_numeric_target_is_stratified_by_quantile():
    y = np.random.default_rng(0).lognormal(size=200)
    deciles = y.argsort().argsort() // 20
    for stratify, target in ((True, y), (y, np.zeros(200)), (deciles.astype(str), np.zeros(200))):
        for fold in held_out(fr.KFold(5, stratify=stratify), target):
            assert np.bincount(deciles[fold]).tolist() == [4] * 10


def test_the_few_other_values_of_a_mostly_zero_target_are_resampled():
    y = np.r_[np.zeros(170), np.random.default_rng(0).gamma(2, 50, 30)]
    tested = np.concatenate(held_out(fr.Bootstrap(40, stratify=True, random_state=0), y))
    assert np.unique(tested).size == 200
    folds = held_out(fr.KFold(5, n_repeats=4, stratify=True, random_state=0), y)
    assert len({tuple(row for row in fold if y[row]) for fold in folds}) == 20


@pytest.mark.parametrize(
    "y",
    [
        np.r_[np.zeros(59), 7],
        np.r_[np.repeat([0, 1, 2], 19), 5, 8, 40],
        np.r_[np.repeat(np.arange(14), 4), 20, 30, 40, 50],
    ],
)
def test_a_stratified_bootstrap_tests_the_tail_of_a_count(y):
    cv = fr.Bootstrap(40, stratify=True, random_state=0)
    result = fr.evaluate(MeanOnly(), y, y, cv=cv, scoring="mse", keep="predictions")
    assert np.unique(result.predictions().row).size == 60


def test_many_small_classes_are_not_binned():
    y = np.tile(np.arange(20), 4)
    for fold in held_out(fr.KFold(4, stratify=True, random_state=0), y):
        assert sorted(y[fold]) == list(range(20))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (fr.KFold(4, shuffle=False), sk.KFold(4)),
        (fr.KFold(4, shuffle=False, stratify=True), sk.StratifiedKFold(4)),
        (fr.LeaveOneOut(), sk.LeaveOneOut()),
        (fr.RollingOrigin(), sk.TimeSeriesSplit()),
        (
            fr.RollingOrigin(3, test_size=4, max_train_size=9, gap=2),
            sk.TimeSeriesSplit(3, test_size=4, max_train_size=9, gap=2),
        ),
    ],
)
def test_fixed_splits_equal_scikit_learns(ours, theirs):
    y = np.random.default_rng(0).integers(0, 3, 31)
    assert listed(ours, 31, y) == listed(theirs, 31, y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fr.KFold(1), "n_splits=1 is not valid"),
        (lambda: fr.KFold(2.5), "n_splits=2.5 is not valid"),
        (lambda: fr.KFold(n_repeats=2, shuffle=False), "would repeat the same folds"),
        (lambda: fr.KFold(stratify="y"), "stratify='y' is not valid"),
        (lambda: fr.Holdout(1.0), "test_size=1.0 is not valid"),
        (lambda: fr.Bootstrap(0), "n_repeats=0 is not valid"),
        (lambda: fr.Bootstrap(random_state=-1), "random_state=-1 is not a seed"),
        (lambda: listed(fr.KFold(10), 7), "n_splits=10 exceeds the 7 rows; use n_splits <= 7"),
        (lambda: listed(fr.KFold(3), 4, None, list("abab")), "exceeds the 2 distinct groups"),
        (lambda: listed(fr.KFold(2, stratify=True), 4), "stratify=True needs y"),
        (lambda: listed(fr.KFold(2, stratify=[0, 1]), 4), "stratify has 2 rows but X has 4"),
        (lambda: listed(fr.Holdout(4), 4), "leaves none of the 4 rows"),
        (lambda: listed(fr.LeaveOneOut(), 2, None, [5, 5]), "at least 2 distinct groups"),
        (lambda: listed(fr.RollingOrigin(3, test_size=2), 6), "leave none of the 6 rows"),
        (lambda: listed(fr.RollingOrigin(2), 6, None, range(6)), "would ignore groups"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_halvings_use_disjoint_halves_of_the_groups():
    layout = Layout(41, np.arange(41) % 13)
    block = Halvings(layout, 0, n_halvings=2, run_length=3, n_test=2).block(0, 15)
    sides = [
        [set(layout.groups[sets[split]]) for sets in (block.train, block.test)]
        for split in range(15)
    ]
    assert [tuple(map(len, pair)) for pair in sides] == [(11, 2)] * 3 + [(4, 2)] * 12
    used = [train | test for train, test in sides]
    assert used[3] == used[5]
    assert not used[3] & used[6]
