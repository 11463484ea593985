"""Ctrl-C comes back promptly from long kernels, and leaves no thread at work."""

import signal
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Lasso
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import fastresample as fr
from fastresample._core._interrupts import haltable, interruptible, new_halt, wanted_until
from fastresample.scheduling._pacing import Pacer


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (RandomForestRegressor(1000), (20_000, 40)),
        (RandomForestRegressor(1000, random_state=0), (20_000, 40)),
        (GradientBoostingRegressor(n_estimators=1000), (100_000, 15)),
        (KNeighborsRegressor(), (200_000, 15)),
        (KNeighborsRegressor(), (200_000, 16)),
        (DecisionTreeRegressor(), (200_000, 15)),
        (Lasso(1e-9, max_iter=10**9, tol=1e-9), (1000, 150)),
    ],
)
def test_ctrl_c_during_a_long_fit(model, shape, n_jobs, monkeypatch):
    X = np.random.default_rng(0).normal(size=shape)
    if isinstance(model, Lasso):  # Columns so alike that it never converges.
        X = X[:, :1] + X / 1000
    options = {"engine": "fast", "n_jobs": n_jobs, "scoring": "mse"}
    brief = Lasso() if isinstance(model, Lasso) else model
    fr.evaluate(brief, X[:600], X[:600, 0], cv=fr.KFold(2, n_repeats=3), **options)  # Compiles.
    monkeypatch.setattr(Pacer, "is_nearly_done", lambda self: False)  # Threads start at once.
    timer = threading.Timer(1.5, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    started = time.monotonic()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            fr.evaluate(model, X, np.sin(X.sum(axis=1)), cv=fr.KFold(2, n_repeats=500), **options)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
    assert time.monotonic() - started < 1.5 + 2

    def is_idle():
        used = time.process_time()
        time.sleep(0.2)
        return time.process_time() - used < 0.02

    assert any(is_idle() for _ in range(10))


def test_only_long_calls_need_a_thread():
    threads = []
    for n_steps in (10**6, 10**9):
        haltable(lambda halt: threads.append(threading.current_thread()), n_steps)()
    assert [each is threading.main_thread() for each in threads] == [True, False]
    with pytest.raises(ZeroDivisionError):
        haltable(lambda halt: 1 // 0, 10**9)()


def test_an_unfinished_output_is_never_used():
    with wanted_until(new_halt()), pytest.raises(SystemExit):
        haltable(lambda halt: halt.fill(True), 1)()


def test_a_kernel_without_a_flag_gets_a_thread_until_it_proves_brief(monkeypatch):
    monkeypatch.setattr(
        "fastresample._core._interrupts.time", SimpleNamespace(perf_counter=lambda: 0)
    )
    thread_of = interruptible(lambda numbers: threading.current_thread())
    threads = [thread_of(np.empty(size)) for size in (10, 10**5, 10**5, 10**6)]
    assert [each is threading.main_thread() for each in threads] == [True, False, True, False]
    with wanted_until(np.ones(1, bool)), pytest.raises(SystemExit):
        thread_of(np.empty(1))
