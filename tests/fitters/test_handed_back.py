"""A result says why its fast path handed splits back."""

import html
import re
import shutil
import warnings

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fastresample as fr
from fastresample.fitters._model import Engine
from fastresample.fitters.paths.linear._least_squares import LeastSquares
from tests.storage.stored_calls import FOLDER, SOURCE, X, Y, fitted, with_a_failure

FAST = {"engine": "fast", "random_state": 0}
SEARCH = fr.GridSearch(Ridge(), {"alpha": [1, 9]}, cv=2)
KNN = KNeighborsRegressor(1)
CALLS = {
    "evaluate": lambda **k: fr.evaluate({"knn": KNN, "m": Ridge()}, X, Y, cv=4, **k),
    "nested": lambda **k: fr.evaluate({"m": SEARCH}, X, Y, cv=4, **k),
    "bootstrap": lambda **k: fr.bootstrap_validate({"m": Ridge()}, X, Y, cv=fr.Bootstrap(5), **k),
    "grid": lambda **k: fitted(SEARCH, "candidates_", **k),
    "steps": lambda **k: fitted(fr.StepwiseSearch(Ridge(), cv=2), "steps_", **k),
    "validation_curve": lambda **k: fr.validation_curve(
        Ridge(), X, Y, param_name="alpha", param_range=[1, 9], cv=4, **k
    ),
    "learning_curve": lambda **k: fr.learning_curve(Ridge(), X, Y, train_sizes=[6, 12], cv=4, **k),
    "simulate": lambda **k: fr.simulate(
        {"m": Ridge()}, SOURCE, methods={"cv": fr.KFold(3)}, n_samples=12, n_simulations=4, **k
    ),
    "bias_variance": lambda **k: fr.bias_variance(
        {"m": Ridge()}, SOURCE, n_samples=9, n_simulations=4, **k
    ),
    "benchmark": lambda **k: fr.benchmark({"knn": KNN, "m": Ridge()}, {"a": (X, Y)}, cv=4, **k),
}


def reasons_of(engine):
    found = re.findall(r"^([\d,]+) handed back because (.*)\.$", engine.reason, re.MULTILINE)
    return {reason: int(count) for count, reason in found}


@pytest.fixture
def doubts_even_splits(monkeypatch):
    real = LeastSquares.predict

    def predict(path, block, query, into):
        real(path, block, query, into)
        return [2 * ((block.first + np.arange(len(block))) % 2 == 0) for _ in into]

    monkeypatch.setattr(LeastSquares, "predict", predict)
    monkeypatch.setattr(LeastSquares, "fallback_reasons", ("unused", "it is <even>"))
    monkeypatch.setattr(LeastSquares, "subset_fitter", lambda *_: None)


@pytest.mark.parametrize("name", CALLS)
def test_every_result_accounts_for_its_splits(name, doubts_even_splits, tmp_path):
    if name in ("simulate", "bias_variance"):  # Their fit on a whole sample is number -1.
        LeastSquares.predict = lambda path, block, query, into: [np.full(len(block), 2)]
    first = CALLS[name](checkpoint=tmp_path / "run", **FAST)
    first.save(tmp_path / "saved")
    resumed = CALLS[name](checkpoint=tmp_path / "run", **FAST)
    for each in (first, resumed, fr.load(tmp_path / "saved")):
        result = each["a"] if name == "benchmark" else each
        engine = result.engines["m"] if hasattr(result, "engines") else result.engine
        reasons = reasons_of(engine)
        assert sum(reasons.values()) == engine.n_fallbacks > 0
        for reason, count in reasons.items():
            assert reason.endswith("it is <even>")
            assert f"{count} handed back because {reason}." in str(result)
            assert html.escape(f"{count} handed back because {reason}.") in result._repr_html_()
    if name == "nested":  # One of two inner splits for two candidates, in four outer splits.
        assert reasons == {"in an inner split, it is <even>": 8, "it is <even>": 2}


def test_a_boolean_verdict_gets_the_paths_first_reason():
    engine = fr.evaluate(KNN, Y[:, None], Y, cv=fr.LeaveOneOut(), **FAST).engines[
        type(KNN).__name__
    ]
    ((reason, count),) = reasons_of(engine).items()
    assert "tie for the last neighbour" in reason
    assert count == 14  # All rows but those at the ends lie midway between two.


def test_the_shared_checks_have_their_own_reasons():
    x, labels = np.array([[-3.0], [-1], [1], [3], [0]]), [0, 0, 1, 1, 1]
    midway = fr.evaluate({"m": GaussianNB()}, x, labels, cv=[([0, 1, 2, 3], [4])], **FAST)
    assert "1 handed back because two classes score so nearly alike" in str(midway)
    x, labels = np.repeat(np.eye(3), 6, axis=0), np.arange(18) % 6 < np.repeat([2, 2, 5], 6)
    x, labels, rows = np.tile(x, (2, 1)), np.tile(labels, 2), np.arange(18)
    alike = fr.evaluate(
        {"m": GaussianNB()}, x, labels, cv=[(rows, rows + 18)], scoring="roc_auc", **FAST
    )
    assert "1 handed back because different rows score alike" in str(alike)


def test_earlier_steps_have_their_own_reasons():
    narrow = FunctionTransformer(lambda X: X if len(X) > 4 else X.astype(np.float32))
    result = fr.evaluate({"m": make_pipeline(narrow, LinearRegression())}, X, Y, cv=4, **FAST)
    assert reasons_of(result.engines["m"]) == {
        "its step FunctionTransformer 'functiontransformer' does not keep the form of its output": 4
    }


def test_a_search_says_why_it_ran_itself():
    search = clone(SEARCH).set_params(estimator=KNN, param_grid={"n_neighbors": [1, 7]})
    with pytest.warns(fr.errors.FitFailedWarning):
        result = fr.evaluate({"m": search}, X, Y, cv=4, **FAST)
    assert reasons_of(result.engines["m"]) == {"an inner fit or score failed": 4}


def test_rare_reasons_are_summed_up():
    engine = Engine("exact", "how")._after({"d": 1, "b": 4, "a": 4, "e": 1, "c": 5})
    assert list(reasons_of(engine).items()) == [("c", 5), ("a", 4), ("b", 4)]
    assert engine.reason.endswith("\n2 handed back for other reasons.")


def test_an_old_checkpoint_has_counts_without_reasons(tmp_path):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*started with other versions")
        path = shutil.copy(FOLDER / "version1" / "failing.checkpoint", tmp_path)
        (engine,) = with_a_failure(checkpoint=path).engines.values()
    assert (engine.n_fallbacks > 0, reasons_of(engine)) == (True, {})
