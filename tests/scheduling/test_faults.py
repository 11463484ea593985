"""Fits that crash or hang."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fastresample as fr
from fastresample.errors import FitFailedWarning
from tests.plain_models import Moody
from tests.unruly_models import Unruly, hang_without_seven

pytestmark = pytest.mark.xdist_group("processes")

Y = np.arange(20.0)
X = np.c_[Y, np.sin(Y)]
CV = fr.KFold(4, shuffle=False)  # Split 1 holds out the target 7.


def check_only_split_1_failed(result, error):
    assert [(f.model, f.split, f.error) for f in result.failures] == [("unruly", 1, error)]
    expected = fr.evaluate({"unruly": Unruly(), "ridge": Ridge()}, X, Y, cv=CV)
    scores = expected.scores(model="unruly")
    scores[1] = np.nan
    np.testing.assert_array_equal(result.scores(model="unruly"), scores)
    np.testing.assert_array_equal(result.scores(model="ridge"), expected.scores(model="ridge"))


def test_a_fit_that_keeps_killing_its_worker_is_isolated():
    with pytest.warns(FitFailedWarning, match="exit code 3"):
        result = fr.evaluate({"unruly": Unruly(7), "ridge": Ridge()}, X, Y, cv=CV, n_jobs=2)
    check_only_split_1_failed(result, "ChildProcessError")


def test_a_fit_that_hangs_is_ended():
    models = {"unruly": Unruly(7, "hang"), "ridge": Ridge(), "warns": Moody(7, "warn")}
    with pytest.warns(FitFailedWarning, match="fit_timeout=2"), pytest.warns(RuntimeWarning):
        result = fr.evaluate(models, X, Y, cv=CV, fit_timeout=2)
    check_only_split_1_failed(result, "TimeoutError")


def test_a_fast_last_step_does_not_shield_the_steps_before_it():
    model = make_pipeline(FunctionTransformer(hang_without_seven), Ridge())
    with pytest.warns(FitFailedWarning, match="fit_timeout=2"):
        result = fr.evaluate(model, X, Y, cv=CV, fit_timeout=2, engine="fast")
    assert [failure.split for failure in result.failures] == [1]


def test_a_guarded_fit_raises_its_own_error():
    with pytest.raises(ArithmeticError, match="no 7"):
        fr.evaluate(Moody(7), X, Y, cv=CV, fit_timeout=60, on_error="raise")
