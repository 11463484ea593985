"""Every compiled step gives scikit-learn's own transform, or doubts the split."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from fastresample._core._rows import RowSets
from fastresample._core._task import make_task
from fastresample.fitters.steps._parse import STEPS, steps_of
from fastresample.fitters.steps._reading import as_numbers
from fastresample.fitters.steps._splits import Setting, Splits
from fastresample.fitters.steps._structure import Chain
from fastresample.fitters.steps._tables import Raw
from fastresample.fitters.steps._writing import write_rows
from fastresample.splitters._block import Block
from tests.fitters.steps.cases import CASES, N_ROWS

pytestmark = pytest.mark.paths

ROWS = np.arange(N_ROWS)


def folds():
    tests = np.array_split(np.random.default_rng(0).permutation(N_ROWS), 6)
    return Block.of_tests(0, ROWS, RowSets.of([np.sort(test) for test in tests]))


def samples():
    drawn = np.sort(np.random.default_rng(0).integers(N_ROWS, size=(5, N_ROWS)))
    tests = [np.setdiff1d(ROWS, train) for train in drawn]
    return Block.of_pairs(0, ROWS, RowSets.of(list(drawn)), RowSets.of(tests))


def folds_of_a_sample():
    universe = samples().train[0]
    tests = [universe[universe % 4 == fold] for fold in range(4)]
    return Block.of_tests(0, universe, RowSets.of(tests))


BLOCKS = {"folds": folds, "samples": samples, "folds of a sample": folds_of_a_sample}


class Output(NamedTuple):
    train: np.ndarray
    test: np.ndarray
    is_sparse: bool
    warns: bool


def compiled(X, y, pipeline, block, query):
    """By split; None where it is in doubt."""
    task = make_task(X, y, is_classification=y.dtype.kind == "i")
    steps = Chain.of(steps_of(Pipeline([*pipeline.steps, ("learner", DummyRegressor())])))
    splits, found = Splits.of(Setting(task, 0), block, query), [None] * len(block)
    for may_share in (False, True):  # The latter overwrites the splits that are not set apart.
        table = as_numbers(steps(Raw.of(replace(splits, may_share=may_share, scratch={}))))
        for split in range(len(block)):
            kinds = {note.kind for note in table.notes if note.splits[split]}
            own = table.select(np.array([split]))
            sides = own.splits.block.train, own.splits.query
            rows = [write_rows(own, side, int(own.n_kept[0])) for side in sides]
            if "apart" not in kinds:
                output = Output(*rows, bool(own.is_sparse[0]), "warning" in kinds)
                found[split] = None if "doubt" in kinds else output
    return found


def real(X, y, pipeline, train, test):
    """None where it raises."""
    model = clone(pipeline)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            fitted = model.fit_transform(_safe_indexing(X, train), y[train])
            sides = fitted, model.transform(_safe_indexing(X, test))
        except (ValueError, TypeError):
            return None
    is_sparse = scipy.sparse.issparse(fitted)
    arrays = [np.asarray(side.toarray() if is_sparse else side, float) for side in sides]
    return Output(*arrays, is_sparse, any(own.category is UserWarning for own in caught))


@pytest.mark.parametrize("name", CASES)
def test_a_step_is_scikit_learns_own(name):
    X, y, pipeline, least = CASES[name]
    if name == "polars" and sklearn.__version__.startswith("1.8"):
        pytest.skip("this scikit-learn cannot pick the columns of a recent polars frame")
    n_fitted = n_compiled = 0
    for block in (make() for make in BLOCKS.values()):
        for split, ours in enumerate(compiled(X, y, pipeline, block, block.test)):
            theirs = real(X, y, pipeline, block.train_of(split), block.test[split])
            n_fitted += theirs is not None
            if ours is None:
                continue
            assert theirs is not None, "it vouches for a split on which scikit-learn raises"
            n_compiled += 1
            for own, other in zip(ours[:2], theirs[:2], strict=True):
                np.testing.assert_allclose(own, other, rtol=1e-9, atol=1e-10)
            assert ours[2:] == theirs[2:]
    assert n_compiled >= max(1, least * n_fitted)


def changed(X, rows):
    """With wild numbers, new labels and gaps in these rows."""
    is_polars = hasattr(X, "to_dicts")
    table = pd.DataFrame(X.to_dict(as_series=False) if is_polars else X).copy()
    for at in range(table.shape[1]):
        column = table.iloc[:, at].copy()
        if column.dtype.kind in "fiu":
            column.iloc[rows] = column.iloc[rows].fillna(1) * 1000 + 7
        elif column.dtype == object:
            column.iloc[rows] = "a new label"
        else:
            column.iloc[rows] = column.iloc[rows[0]]
        table.isetitem(at, column)
    if is_polars:
        return type(X)(table.astype(object).where(table.notna(), None).to_dict("list"))
    return table if hasattr(X, "iloc") else table.to_numpy()


@pytest.mark.parametrize("name", CASES)
def test_the_test_rows_change_nothing_that_is_learnt(name):
    X, y, pipeline, _ = CASES[name]
    if name == "polars" and sklearn.__version__.startswith("1.8"):
        pytest.skip("this scikit-learn cannot pick the columns of a recent polars frame")
    n_compared = 0
    for block in (
        make().part(split, split + 1) for make in (folds, samples) for split in (0, 1, 2)
    ):
        test, other_y = block.test.rows, y.copy()
        other_y[test] = y[test][::-1] if y.dtype.kind == "i" else y[test] * 3
        # The training rows are asked for, so that no new label can be refused.
        before, after = (
            _on_training_rows(*data, pipeline, block)
            for data in ((X, y), (changed(X, test), other_y))
        )
        if before is not None and after is not None:
            n_compared += 1
            np.testing.assert_allclose(after, before, rtol=1e-9, atol=1e-10)
    assert n_compared


def _on_training_rows(X, y, pipeline, block):
    (output,) = compiled(X, y, pipeline, block, block.train)
    return output and output.train


def test_every_step_has_cases():
    used = {
        type(own).__name__ for *_, steps, _ in CASES.values() for own in steps.get_params().values()
    }
    assert set(STEPS) <= used
