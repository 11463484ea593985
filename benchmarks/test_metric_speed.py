from functools import partial

import numpy as np
import pytest
import rapidstats.metrics
from sklearn import metrics as sk

import fastresample as fr

PEERS = {
    "accuracy": sk.accuracy_score,
    "f1": sk.f1_score,
    "roc_auc": sk.roc_auc_score,
    "log_loss": sk.log_loss,
    "brier": sk.brier_score_loss,
    "mse": sk.mean_squared_error,
    "r2": sk.r2_score,
}


def outcomes(n_rows):
    rng = np.random.default_rng(0)
    p = rng.random(n_rows)
    return (rng.random(n_rows) < p).astype(int), p


def repeated(call, n_calls):
    return lambda: [call() for _ in range(n_calls)], n_calls


@pytest.mark.parametrize("name", PEERS)
def test_one_call(race, name):
    metric, (y, p) = fr.metrics.get(name), outcomes(100)
    data = {"labels": (y, (p > 0.5).astype(int)), "values": (y + p, p)}.get(metric.needs, (y, p))
    peers = {"`sklearn.metrics`": (*repeated(partial(PEERS[name], *data), 50), 30)}
    race(f"One call of {name}, 100 rows", repeated(partial(metric, *data), 2000), peers, rounds=7)


def test_auc_of_a_million_rows(race):
    data = outcomes(10**6)
    peers = {
        "`roc_auc_score`": (partial(sk.roc_auc_score, *data), 1, 10),
        "rapidstats": (partial(rapidstats.metrics.roc_auc, *data), 1, 2),
    }
    race("AUC, a million rows", (partial(fr.metrics.roc_auc, *data), 1), peers, rounds=7)
