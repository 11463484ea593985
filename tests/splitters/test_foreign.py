"""scikit-learn's splitters, where we make their splits ourselves."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedKFold

from fastresample._core._task import make_task
from fastresample.splitters._resolve import make_plan


def block_of(cv, y):
    task = make_task(np.zeros((len(y), 1)), y, is_classification=True)
    return make_plan(cv, task, 0).block(0, cv.n_splits)


@pytest.mark.paths
@given(st.lists(st.integers(0, 11), min_size=2, max_size=5), st.integers(2, 7), st.randoms())
def test_unshuffled_stratified_folds_are_scikit_learns(extras, n_folds, random):
    y = [f"class {k}" for k, extra in enumerate(extras) for _ in range(n_folds + extra)]
    random.shuffle(y)
    block = block_of(cv := StratifiedKFold(n_folds), y)
    for fold, (train, test) in enumerate(cv.split(y, y)):
        assert block.train[fold].tolist() == train.tolist()
        assert block.test[fold].tolist() == test.tolist()


def test_a_rare_class_gets_scikit_learns_warning():
    with pytest.warns(UserWarning, match="least populated class"):
        block_of(StratifiedKFold(3), [0] * 9 + [1] * 2)
