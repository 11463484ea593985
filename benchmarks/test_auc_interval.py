import time

import numpy as np
import pytest
import rapidstats
import scors
from sklearn.metrics import roc_auc_score

import fastresample as fr


def scored_rows(n_rows):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, n_rows)
    return y, y + rng.normal(size=n_rows)


def scikit_learn(y, scores, n_resamples):
    def run():
        rng = np.random.default_rng(0)
        samples = (rng.integers(0, y.size, y.size) for _ in range(n_resamples))
        return np.quantile([roc_auc_score(y[s], scores[s]) for s in samples], [0.025, 0.975])

    return run, n_resamples


def rapid(y, scores, n_resamples, mode):
    bootstrap = rapidstats.Bootstrap(n_resamples, sampling_method=mode, seed=0, n_jobs=1)
    return lambda: bootstrap.roc_auc(y.astype(bool), scores), n_resamples


def presorted_scors(y, scores, n_resamples):
    def run():
        rng, order, areas = np.random.default_rng(0), np.argsort(-scores), []
        labels, ranked = y[order].astype(np.uint8), scores[order]
        for _ in range(n_resamples):
            counts = np.bincount(rng.integers(0, y.size, y.size), minlength=y.size).astype(float)
            areas.append(
                scors.roc_auc(labels, ranked, weights=counts, order=scors.Order.DESCENDING)
            )
        return np.quantile(areas, [0.025, 0.975])

    return run, n_resamples


def test_percentile_interval(race):
    y, scores = scored_rows(10_000)

    def ours():
        result = fr.evaluate_predictions(y, y_score=scores, scoring="roc_auc", random_state=0)
        return result.interval(method="percentile")

    peers = {
        "`roc_auc_score` on each resample": (*scikit_learn(y, scores, 50), 100),
        "rapidstats, Poisson": (*rapid(y, scores, 500, "poisson"), 15),
        "rapidstats, multinomial": (*rapid(y, scores, 200, "multinomial"), 15),
        "scors, presorted": (*presorted_scors(y, scores, 1000), 1.5),
    }
    race("AUC interval, 10,000 scores, 2,000 resamples", (ours, 2000), peers, rounds=5)


@pytest.mark.parametrize("scoring", ["roc_auc", "f1", "log_loss"])
def test_bca_at_a_million_rows(benchmark, report, scoring):
    y, scores = scored_rows(1_000_000)
    options = {"y_score": 1 / (1 + np.exp(0.5 - scores)), "threshold": 0.5, "scoring": scoring}
    fr.evaluate_predictions(y[:2000], **{**options, "y_score": options["y_score"][:2000]})

    started = time.process_time()
    benchmark.pedantic(lambda: fr.evaluate_predictions(y, n_resamples=200, **options).interval())
    seconds = time.process_time() - started
    report(f"| BCa of {scoring}, a million rows, 200 resamples | | | {seconds:.1f} s | | |")
