"""A checkpoint resumes on the engine that began it, whether or not the file names that."""

import sqlite3
from contextlib import closing, contextmanager
from functools import partial

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold

import fastresample as fr
from fastresample.errors import ResamplingWarning
from fastresample.fitters.paths.linear._least_squares import LeastSquares
from fastresample.fitters.paths.trees import _trees
from tests.storage.stored_calls import fitted, numbers_shown

X = np.random.default_rng(0).normal(size=(40, 3))
Y = X[:, 0] + np.sin(5 * X[:, 1])
FOREST = RandomForestRegressor(2)
SOURCE = fr.sources.Linear(2)
GRID = {"max_depth": [1, 3]}
CALLS = {
    "evaluate": partial(fr.evaluate, {"forest": FOREST, "ridge": Ridge()}, X, Y, cv=4),
    "nested": partial(fr.evaluate, GridSearchCV(FOREST, GRID, cv=2), X, Y, cv=3),
    "bootstrap_validate": partial(fr.bootstrap_validate, FOREST, X, Y, cv=fr.Bootstrap(4)),
    "error_interval": partial(fr.error_interval, FOREST, X, Y, scoring="mse", method="corrected_t"),
    "learning_curve": partial(fr.learning_curve, FOREST, X, Y, train_sizes=[9, 20], cv=3),
    "GridSearch": partial(fitted, fr.GridSearch(FOREST, GRID, cv=3), "candidates_"),
    "StepwiseSearch": partial(fitted, fr.StepwiseSearch(FOREST, cv=2), "steps_"),
    "simulate": partial(
        fr.simulate, FOREST, SOURCE, methods={"cv": 2}, n_samples=12, n_simulations=4, n_test=50
    ),
    "bias_variance": partial(fr.bias_variance, FOREST, SOURCE, n_samples=9, n_simulations=4),
    "benchmark": partial(fr.benchmark, {"forest": FOREST}, {"a": (X, Y), "b": (X, -Y)}, cv=3),
}
either_age = pytest.mark.parametrize("is_old", [False, True])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run"


@contextmanager
def without(path=_trees.Trees):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(path, "obstacle", lambda *_: "it is away")
        yield


def interrupt(path, is_old):
    """Leave each job its first piece. An old file has no record of the engines."""
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("DELETE FROM records WHERE start > 0")
        connection.execute("DELETE FROM records WHERE ? AND stream LIKE 'engine/%'", (is_old,))


@either_age
@pytest.mark.parametrize("name", CALLS)
def test_generic_stays_generic(name, is_old, path):
    call = partial(CALLS[name], random_state=0)
    with without():
        whole = numbers_shown(call(checkpoint=path))
    assert numbers_shown(call()) != whole
    interrupt(path, is_old)
    assert numbers_shown(call(checkpoint=path)) == whole
    assert numbers_shown(call(checkpoint=path)) == whole


@either_age
@pytest.mark.parametrize("name", [name for name in CALLS if name != "nested"])
def test_a_lost_path_is_refused_and_loses_nothing(name, is_old, path):
    call = partial(CALLS[name], random_state=0, checkpoint=path)
    whole = numbers_shown(call())
    interrupt(path, is_old)
    before = path.read_bytes()
    with without(), pytest.raises(ValueError, match=r"on a fast path.*it is away.*Finish it"):
        call()
    assert path.read_bytes() == before
    assert numbers_shown(call()) == whole


def test_an_exact_path_too(path):
    call = partial(fr.evaluate, Ridge(), X, Y, checkpoint=path)
    with without(LeastSquares):
        first = call()
    assert call().engines == first.engines
    path.unlink()
    call()
    with without(LeastSquares), pytest.raises(ValueError, match="began on a fast path"):
        call()


def test_a_changed_call_is_named_before_its_engine(path):
    fr.bootstrap_validate(FOREST, X, Y, cv=fr.Bootstrap(3), checkpoint=path)
    pruned = RandomForestRegressor(2, ccp_alpha=0.1)
    with pytest.raises(ValueError, match="differs in 'parameter ccp_alpha"):
        fr.bootstrap_validate(pruned, X, Y, cv=fr.Bootstrap(3), checkpoint=path)


@either_age
def test_each_model_keeps_its_own_engine_on_splits_from_a_generator(is_old, path, monkeypatch):
    models = {"fast": FOREST, "real": RandomForestRegressor(3), "also fast": FOREST}

    def call():
        return fr.evaluate(models, X, Y, cv=KFold(5).split(X), checkpoint=path)

    with monkeypatch.context() as patch:
        patch.setattr(_trees.Trees, "obstacle", lambda r, _: "no" * (r.params["n_estimators"] == 3))
        whole = call()
    interrupt(path, is_old)
    resumed = call()
    assert [each.kind for each in resumed.engines.values()] == [
        "equivalent",
        "generic",
        "equivalent",
    ]
    for name in models:
        np.testing.assert_array_equal(resumed.scores(model=name), whole.scores(model=name))


class Unseedable(DummyRegressor):
    def predict(self, X):
        return np.random.default_rng().normal(size=len(X))


def test_an_old_file_with_a_model_that_never_repeats_itself(path):
    models = {"pruned": RandomForestRegressor(2, ccp_alpha=0.1), "noise": Unseedable()}
    whole = fr.evaluate(models, X, Y, cv=4, checkpoint=path)
    interrupt(path, is_old=True)
    resumed = fr.evaluate(models, X, Y, cv=4, checkpoint=path)
    np.testing.assert_array_equal(resumed.scores(model="pruned"), whole.scores(model="pruned"))


def test_an_old_file_whose_path_now_gives_other_numbers(path, monkeypatch):
    fr.evaluate(FOREST, X, Y, cv=4, random_state=0, checkpoint=path)
    interrupt(path, is_old=True)
    monkeypatch.setattr("fastresample.fitters._fast.derive_seed", lambda *_: 1)
    with pytest.warns(ResamplingWarning, match="mixes the scores of two releases"):
        fr.evaluate(FOREST, X, Y, cv=4, checkpoint=path)
