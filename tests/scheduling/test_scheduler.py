"""How work is cut up and spread changes no number."""

import os
import pickle
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import numpy as np
import pytest
import sklearn
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import RepeatedKFold

import fastresample as fr
from fastresample.engine import _resampling
from fastresample.scheduling import _pacing, _progress, _scheduler
from fastresample.scheduling._job import Job
from tests.plain_models import Moody, Noise, Recorder

X, Y = make_regression(40, 3, noise=20, random_state=0)


@pytest.fixture
def eager_threads(monkeypatch):
    """Use workers even for runs that are too short to repay them."""
    monkeypatch.setattr(_pacing.Pacer, "is_nearly_done", lambda self: False)


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize(
    "cv",
    [
        fr.KFold(4, n_repeats=12),
        fr.Holdout(n_repeats=40),
        fr.Bootstrap(40),
        fr.LeaveOneOut(),
        RepeatedKFold(n_splits=4, n_repeats=9),
    ],
)
def test_blocks_and_threads_change_no_bit(cv, pooled, monkeypatch, eager_threads):
    def run(**options):
        models = {"a": Ridge(), "b": Ridge(9)}
        result = fr.evaluate(models, X, Y, cv=cv, pooled=pooled, random_state=0, **options)
        return result.scores(model="a").tolist(), result.summary().to_csv()

    expected = run()
    assert run(n_jobs=2) == expected
    for size in (1, 5000):
        monkeypatch.setattr(_resampling, "BLOCK_BYTES", size)
        assert run() == expected


@pytest.mark.xdist_group("processes")
@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_workers_give_the_serial_scores_and_their_warnings_once(backend):
    def run():
        models = {"noise": Noise(), "ridge": Ridge(), "moody": Moody(Y[0], "warn")}
        with pytest.warns(RuntimeWarning, match=r"gap of .* \[6 times\]") as caught:
            result = fr.evaluate(models, X, Y, cv=fr.KFold(4, n_repeats=6), random_state=0)
        assert [warning.filename for warning in caught] == [__file__]
        return result.to_frame()

    expected = run()
    with joblib.parallel_config(backend, n_jobs=2):
        assert run().equals(expected)


@pytest.mark.xdist_group("processes")
def test_generic_fits_run_in_processes_with_the_callers_settings():
    def scorer(model, X, y):
        return sklearn.get_config()["working_memory"]

    with sklearn.config_context(working_memory=77):
        result = fr.evaluate(Recorder(), X, Y, scoring=scorer, n_jobs=2, keep="models")
    assert os.getpid() not in {model.pid_ for model in result.models()}
    assert set(result.scores()) == {77}
    with pytest.raises(ArithmeticError, match=r"no 0\.5"):
        fr.evaluate(Moody(0.5), X, Y, n_jobs=2)


def test_a_backend_without_generators(eager_threads):
    class Listing(joblib.parallel.ThreadingBackend):
        supports_return_generator = False

    run = partial(fr.evaluate, Noise(), X, Y, cv=fr.KFold(4, n_repeats=20), random_state=0)
    with joblib.parallel_config(Listing(), n_jobs=2):
        scores = run().scores()
    np.testing.assert_array_equal(scores, run().scores())


def test_calls_from_several_threads_restore_the_warning_filters():
    before = list(warnings.filters), warnings.showwarning
    run = partial(fr.evaluate, Ridge(), X, Y, cv=fr.KFold(n_repeats=50), engine="fast")
    with ThreadPoolExecutor(4) as pool:
        estimates = set(pool.map(lambda _: run(random_state=0).estimate(), range(8)))
    assert len(estimates) == 1
    assert (warnings.filters, warnings.showwarning) == before


class Counting(Job):
    def __init__(self, interrupt_at=None):
        self.drawn, self.consumed, self.most_in_flight = 0, [], 0
        self.threads, self.interrupt_at = set(), interrupt_at
        super().__init__(
            lambda: lambda piece: (piece, threading.get_ident()),
            self._consume, 3000, is_compiled=True, largest_piece=5, piece=self._piece,
        )  # fmt: skip

    def _piece(self, start, stop):
        self.drawn = stop
        return range(start, stop)

    def _consume(self, result):
        self.most_in_flight = max(self.most_in_flight, self.drawn - len(self.consumed))
        self.consumed += result[0]
        self.threads.add(result[1])
        if self.interrupt_at in result[0]:
            raise KeyboardInterrupt


def test_work_in_flight_is_bounded_and_arrives_in_order(eager_threads):
    job = Counting()
    _scheduler.run_job(job, 2, progress=False)
    assert job.consumed == list(range(3000))
    assert job.most_in_flight <= 2 * 16 * 5
    assert threading.get_ident() not in job.threads


def test_an_interrupt_draws_no_more_work(eager_threads):
    job = Counting(interrupt_at=100)
    with pytest.raises(KeyboardInterrupt):
        _scheduler.run_job(job, 2, progress=False)
    assert job.drawn <= 100 + 2 * 16 * 5


def test_progress(capsys, monkeypatch):
    fr.evaluate(Ridge(), X, Y, progress=True)
    assert "10/10 [00:" in capsys.readouterr().err
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0)
    fr.evaluate(Ridge(), X, Y)
    assert not capsys.readouterr().err
    monkeypatch.setattr(_progress, "is_watched", lambda: True)
    fr.evaluate(Ridge(), X, Y)
    assert "100%" in capsys.readouterr().err


def test_a_summary_does_not_grow_with_the_splits():
    few, many = (
        len(pickle.dumps(fr.evaluate(Ridge(), X, Y, cv=cv, keep="summary", inference="quick")))
        for cv in (fr.KFold(n_repeats=2), fr.KFold(n_repeats=5000))
    )
    assert many < few + 100


def test_more_repeats_keep_the_earlier_scores():
    models = {"noise": Noise(), "ridge": Ridge()}
    short, long = (
        fr.evaluate(models, X, Y, cv=fr.KFold(4, n_repeats=n), random_state=0) for n in (2, 5)
    )
    for name in models:
        np.testing.assert_array_equal(long.scores(model=name)[:8], short.scores(model=name))
