"""The same answers from Dask, with worker processes on the loopback address."""

import os
import pickle
import threading
import time
from concurrent.futures import Future
from contextlib import contextmanager

import joblib
import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score

import fastresample as fr
from fastresample.errors import FitFailedWarning
from tests.plain_models import Noise
from tests.storage.stored_calls import CALLS
from tests.unruly_models import Logged, Unruly, deadly_metric, logged

distributed = pytest.importorskip("distributed")
pytestmark = [
    pytest.mark.xdist_group("cluster"),
    pytest.mark.filterwarnings("ignore::ResourceWarning"),  # Sockets of killed workers.
]

LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 100}
Y = np.arange(20.0)
X = np.c_[Y, np.sin(Y)]


@pytest.fixture(scope="module")
def client():
    import dask

    settings = {"distributed.scheduler.allowed-failures": 0}
    with (
        dask.config.set(settings),
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOCAL) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def on_cluster(call, *arguments, **options):
    with joblib.parallel_config(backend="dask"):
        return call(*arguments, **options)


def test_data_goes_once_and_tasks_are_small(client, monkeypatch):
    scattered, submitted = [], []
    scatter, submit = client.scatter, client.submit
    monkeypatch.setattr(client, "scatter", lambda x, **o: scattered.append(x) or scatter(x, **o))
    monkeypatch.setattr(client, "submit", lambda *a, **o: submitted.append(a) or submit(*a, **o))
    options = {"cv": fr.KFold(4, n_repeats=300), "random_state": 0}
    result = on_cluster(fr.evaluate, Ridge(), X, Y, **options)
    assert result.summary().equals(fr.evaluate(Ridge(), X, Y, **options).summary())
    assert result.engines["Ridge"].kind == "exact"
    assert len(scattered) == 1
    assert sum(len(task[2]) for task in submitted) == 1200
    assert max(len(pickle.dumps(task[2:])) for task in submitted) < 100


@pytest.mark.parametrize("name", CALLS)
def test_every_procedure_runs_there(client, name, monkeypatch):
    expected = str(CALLS[name](random_state=0))
    monkeypatch.setattr("fastresample.scheduling._pools.Pool.map", None)  # That of this process.
    assert str(on_cluster(CALLS[name], random_state=0)) == expected


def test_generic_fits_run_on_the_workers(client, tmp_path):
    on_cluster(fr.evaluate, Logged(str(tmp_path / "log")), X, Y, n_jobs=1)
    assert set(logged(tmp_path / "log")) <= set(client.run(os.getpid).values())


def test_a_worker_killed_midway_changes_nothing(client, tmp_path):
    models = {"unruly": Unruly(7, once=str(tmp_path / "died")), "noise": Noise()}
    options = {"cv": fr.KFold(4, n_repeats=3), "random_state": 0}
    result = on_cluster(fr.evaluate, models, X, Y, **options)
    assert (tmp_path / "died").exists()
    assert result.to_frame().equals(fr.evaluate(models, X, Y, **options).to_frame())


def test_a_worker_that_dies_as_the_data_is_sent_changes_nothing(client, monkeypatch):
    scatter, errors = client.scatter, [ValueError("Can not use replicate to delete data")]

    def unlucky(*arguments, **options):
        if errors:
            raise errors.pop()
        return scatter(*arguments, **options)

    monkeypatch.setattr(client, "scatter", unlucky)
    result = on_cluster(fr.evaluate, Ridge(), X, Y, cv=4, random_state=0)
    assert not errors
    assert result.estimate() == fr.evaluate(Ridge(), X, Y, cv=4, random_state=0).estimate()


def test_a_task_that_always_crashes_is_recorded(client):
    scoring, cv = fr.metrics.make_metric(deadly_metric), fr.KFold(4, shuffle=False)
    with pytest.warns(FitFailedWarning, match="keeps killing its worker"):
        result = on_cluster(fr.evaluate, Ridge(), X, Y, cv=cv, scoring=scoring)
    expected = fr.evaluate(Ridge(), X, Y, cv=cv, scoring="mae").scores()
    expected[1] = np.nan
    np.testing.assert_allclose(result.scores(), expected)


def finishes(call, *arguments, **options):
    """A deadlock fails the test, and does not hang it."""
    outcome = Future()

    def run():
        try:
            outcome.set_result(on_cluster(call, *arguments, **options))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result(timeout=90)


@contextmanager
def small_cluster(**options):
    with (
        distributed.LocalCluster(processes=False, protocol="tcp://", **LOCAL, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_a_search_inside_a_task_leaves_its_thread_to_others():
    search = fr.GridSearch(Ridge(), {"alpha": [0.1, 9]}, cv=3, n_jobs=1, random_state=0)
    with small_cluster(n_workers=1, threads_per_worker=2):
        scores = finishes(cross_val_score, search, X, Y, cv=4, n_jobs=-1)
    np.testing.assert_allclose(scores, cross_val_score(search, X, Y, cv=4))


def test_a_task_that_has_left_its_thread_already():
    def task():
        with distributed.worker_client():
            return on_cluster(fr.evaluate, Ridge(), X, Y, random_state=0).estimate()

    with small_cluster(n_workers=1, threads_per_worker=1) as client:
        assert (
            client.submit(task).result(90) == fr.evaluate(Ridge(), X, Y, random_state=0).estimate()
        )


def test_cells_that_wait_for_a_loader_leave_it_their_threads():
    def load():
        with distributed.worker_client() as client:
            return X, client.submit(np.sqrt, Y, pure=False).result()

    models = {str(alpha): Ridge(alpha) for alpha in range(1, 5)}
    with small_cluster(n_workers=1, threads_per_worker=1):
        result = finishes(fr.benchmark, models, {"data": load}, random_state=0)
    expected = fr.benchmark(models, {"data": (X, np.sqrt(Y))}, random_state=0)
    assert result.summary().equals(expected.summary())


def test_an_adaptive_cluster_replaces_its_last_worker():
    splits = list(KFold(4).split(X)) * 10

    def cv(cluster):
        for number, split in enumerate(splits):
            if number == 30:
                doomed = set(cluster.scheduler.workers)
                cluster.sync(cluster.scale_down, set(cluster.workers))
                while doomed & set(cluster.scheduler.workers):
                    time.sleep(0.01)
            yield split

    with small_cluster(n_workers=1, threads_per_worker=1) as client:
        client.cluster.adapt(minimum=0, maximum=1, interval="50ms", wait_count=10**6)
        result = finishes(fr.evaluate, Ridge(), X, Y, cv=cv(client.cluster), scoring="r2")
    np.testing.assert_allclose(result.scores(), cross_val_score(Ridge(), X, Y, cv=splits))
