"""What every splitter that the package exports promises, at its default settings."""

import inspect
import pickle

import numpy as np
import pytest
import sklearn
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_validate

import fastresample as fr
from fastresample._core._task import make_task
from fastresample.splitters._base import Splitter
from fastresample.splitters._resolve import make_plan

EXPORTED = [getattr(fr, name) for name in fr.__all__]
SPLITTERS = [kind for kind in EXPORTED if inspect.isclass(kind) and issubclass(kind, Splitter)]
X, Y = np.split(np.random.default_rng(0).normal(size=(36, 3)), [2], axis=1)
Y = Y.ravel()
GROUPS = np.random.default_rng(0).permutation(36) % 14


@pytest.fixture(params=SPLITTERS, ids=lambda kind: kind.__name__)
def cv(request):
    accepted = inspect.signature(request.param).parameters
    options = {"n_repeats": 3, "random_state": 0}
    return request.param(**{name: value for name, value in options.items() if name in accepted})


@pytest.fixture(params=[None, GROUPS], ids=["rows", "groups"])
def groups(request, cv):
    """Only splits by time may refuse groups."""
    if request.param is None or plan_of(cv, None).design.scheme != "time":
        return request.param
    with pytest.raises(ValueError, match="groups"):
        plan_of(cv, GROUPS)
    return None


def plan_of(cv, groups):
    return make_plan(cv, make_task(X, Y, is_classification=False, groups=groups), 1)


def pairs_of(block):
    return [(block.train[i].tolist(), block.test[i].tolist()) for i in range(len(block))]


def listed(cv, groups):
    return [(train.tolist(), test.tolist()) for train, test in cv.split(X, Y, groups)]


def test_every_splitter_is_exported():
    kinds = Splitter.__subclasses__()
    for kind in kinds:
        kinds += kind.__subclasses__()
    assert {kind for kind in kinds if kind.__module__.startswith(fr.__name__)} == set(SPLITTERS)


def test_no_unit_is_on_both_sides(cv, groups):
    units = np.arange(len(X)) if groups is None else groups
    splits = listed(cv, groups)
    assert len(splits) == cv.get_n_splits(X, Y, groups) > 0
    for train, test in splits:
        assert min(min(train), min(test)) >= 0
        assert not set(units[train]) & set(units[test])
        assert len(set(test)) == len(test)


def test_a_split_depends_only_on_its_number(cv, groups):
    splits, plan = listed(cv, groups), plan_of(pickle.loads(pickle.dumps(cv)), groups)
    for start in reversed(range(len(splits))):
        stop = min(start + 4, len(splits))
        block = plan.block(start, stop)
        assert block.first == start
        assert block.train_of(0).tolist() == splits[start][0]
        assert block.n_train_entries == sum(len(train) for train, _ in splits[start:stop])
        assert pairs_of(block) == splits[start:stop]


def test_a_plan_tells_the_truth_about_its_splits(cv, groups):
    plan, rows = plan_of(cv, groups), list(range(len(X)))
    design, block = plan.design, plan.block(0, plan.design.n_splits)
    assert plan.writes_train == (block.written_train is not None)
    splits = pairs_of(block)
    assert len(splits) == design.n_splits
    assert design.n_splits % design.splits_per_repeat == 0
    assert (design.times is not None) == (design.scheme == "time")
    for (train, test), is_complement in zip(splits, block.is_complement, strict=True):
        assert not is_complement or sorted(train + test) == rows
        assert not block.leaves_one_out or len(test) == 1
        assert design.times is None or max(train) < min(test)
    if design.scheme in ("kfold", "leave_one_out"):
        repeats = block.test.pooled(design.splits_per_repeat)
        assert all(sorted(repeats[i]) == rows for i in range(len(repeats)))


@pytest.mark.parametrize("routing", [False, True])
def test_scikit_learn_gets_the_same_splits_and_scores(cv, groups, routing):
    scoring = "neg_mean_squared_error"
    given = {"params": {"groups": groups}} if routing else {"groups": groups}
    with sklearn.config_context(enable_metadata_routing=routing):
        theirs = cross_validate(Ridge(), X, Y, cv=cv, scoring=scoring, **given)["test_score"]
    ours = fr.evaluate(Ridge(), X, Y, cv=cv, groups=groups, scoring=scoring, pooled=False)
    np.testing.assert_allclose(ours.scores(), theirs, rtol=1e-8)
