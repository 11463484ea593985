"""BLAS gets its threads back however runs overlap."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_info, threadpool_limits

import fastresample as fr
from fastresample._core import _threads

X = np.random.default_rng(0).normal(size=(40, 3))
Y = X[:, 0]


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


@pytest.fixture
def two_threads():
    with threadpool_limits(2, "blas"):
        yield


def pausing(arrived, proceed):
    splits = list(KFold(20).split(X))
    yield from splits[:-1]
    arrived.set()
    assert proceed.wait(60)
    yield splits[-1]


@pytest.mark.parametrize("second_is_generic", [False, True])
def test_the_run_that_started_first_ends_first(second_is_generic, two_threads):
    first_began, second_began, first_ended = (threading.Event() for _ in range(3))

    class Limiting(DummyRegressor):  # As scikit-learn's neighbours and k-means do.
        def fit(self, X, y):
            with threadpool_limits(1, "blas"):
                second_began.set()
                assert first_ended.wait(60)
            return super().fit(X, y)

    def second():
        assert first_began.wait(60)
        if second_is_generic:
            fr.evaluate(Limiting(), X, Y, cv=2)
        else:
            fr.evaluate(Ridge(), X, Y, cv=pausing(second_began, first_ended))

    with ThreadPoolExecutor() as pool:
        running = pool.submit(second)
        fr.evaluate(Ridge(), X, Y, cv=pausing(first_began, second_began))
        between = blas_threads()
        first_ended.set()
        running.result()
    assert second_is_generic or between == {1}  # A serial generic run asks for no limit.
    assert blas_threads() == {2}


def test_a_run_in_another_thread_is_limited_too(two_threads):
    began, proceed = threading.Event(), threading.Event()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(fr.evaluate, Ridge(), X, Y, cv=pausing(began, proceed))
        assert began.wait(60)
        during = blas_threads()
        proceed.set()
        running.result()
    assert (during, blas_threads()) == ({1}, {2})


def test_a_limit_that_holds_for_one_thread_is_set_in_each(monkeypatch):
    class Library(threading.local):
        num_threads = 8

        def set_num_threads(self, count):
            self.num_threads = count

    def counts():
        with _threads.ONE_BLAS_THREAD:
            during = library.num_threads
        return during, library.num_threads

    library = Library()
    monkeypatch.setattr(_threads, "_libraries", lambda are_per_thread: [library] * are_per_thread)
    with _threads.ONE_BLAS_THREAD, ThreadPoolExecutor() as pool:
        assert (counts(), pool.submit(counts).result()) == ((1, 1), (1, 8))
    assert library.num_threads == 8
