"""The headline: whole jobs beside `cross_validate`."""

import time
import tracemalloc
from functools import partial
from importlib.util import find_spec
from statistics import geometric_mean

import numpy as np
import pandas as pd
import pytest
from jobs import JOBS, LIKE_JOBS, Logistic, Ridge, usual
from rivals import pls_by_ikpls, rivals_of
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Lasso
from sklearn.model_selection import KFold, StratifiedKFold, cross_validate
from sklearn.tree import DecisionTreeClassifier

import fastresample as fr

pytestmark = pytest.mark.filterwarnings("ignore")

SECONDS, MOST_REPEATS = 3, 100
RATIOS = {}


def ours(job, X, y, n_repeats, **options):
    cv = fr.KFold(10, n_repeats=n_repeats, stratify=is_classifier(job.model))
    return fr.evaluate(job.model, X, y, cv=cv, scoring=job.scoring, random_state=0, **options)


@pytest.mark.parametrize("name", JOBS | LIKE_JOBS)
def test_job(race, name):
    """We run as many repeats of 10 folds as take about 3 seconds, from 1 to 100."""
    job = (JOBS | LIKE_JOBS)[name]
    X, y = job.data()
    (engine,) = ours(job, X, y, 2).engines.values()  # This also compiles.
    n_repeats = 1
    for _ in range(2 * (engine.kind != "generic")):  # A short run overstates the time of a split.
        started = time.process_time()
        ours(job, X, y, n_repeats := max(2, n_repeats))
        n_repeats = min(MOST_REPEATS, int(n_repeats * SECONDS / (time.process_time() - started)))
    folds = (StratifiedKFold if is_classifier(job.model) else KFold)(
        10, shuffle=True, random_state=0
    )

    def peer(model):
        cross_validate(model, X, y, cv=folds, scoring=job.scoring, error_score="raise")

    peers = {"`cross_validate`": (partial(peer, job.model), 10, job.target)}
    for rival, (model, target) in rivals_of(job.model).items() if name in JOBS else ():
        peers[rival] = partial(peer, model), 10, target
    if name == "PLS" and find_spec("ikpls"):
        peers["ikpls, fast cross-validation"] = pls_by_ikpls(job.model, X, y, folds), 10, 1
    RATIOS[name] = race(
        f"{name} ({job.table}; {engine.kind})",
        (lambda: ours(job, X, y, max(1, n_repeats)), 10 * max(1, n_repeats)),
        peers, rounds=2, warm_up_peers=False, warm_up=lambda: None,
    )  # fmt: skip


@pytest.mark.parametrize("jobs", [JOBS, LIKE_JOBS], ids=["headline", "like"])
def test_job_summary(report, jobs):
    if not jobs.keys() <= RATIOS.keys():
        pytest.skip("it needs every job's ratio")
    ratios = [RATIOS[name][0] for name in jobs]
    report(
        f"| {len(jobs)} jobs: geometric mean; least | `cross_validate` | | "
        f"| {geometric_mean(ratios):.1f}×; {min(ratios):.1f}× | {'40×; 5×' * (jobs is JOBS)} |"
    )


def race_one_run(race, case, model, X, y, scoring=None):
    """One 5-fold run, which shares least. The peer is spared four of its folds."""
    cv, first = fr.KFold(5), [next(KFold(5, shuffle=True, random_state=0).split(X))]

    peer = partial(cross_validate, model, X, y, cv=first, scoring=scoring)
    race(
        case,
        (lambda: fr.evaluate(model, X, y, cv=cv, scoring=scoring, random_state=0), 5),
        {"`cross_validate`": (peer, 1, 1)},
        rounds=1, warm_up_peers=False,
    )  # fmt: skip


@pytest.mark.parametrize("name", JOBS)
def test_ten_times_the_rows(race, name):
    """Ten copies of the table, with noise of a tenth of its spread on each column of fractions."""
    job, rng = JOBS[name], np.random.default_rng(0)
    X, y = (pd.concat([part] * 10, ignore_index=True) for part in job.data())
    fractions = X.select_dtypes(float)
    X[fractions.columns] += 0.1 * fractions.std().to_numpy() * rng.normal(size=fractions.shape)
    race_one_run(race, f"{name}, ten times the rows", job.model, X, y, job.scoring)


LARGE = [
    DecisionTreeClassifier(random_state=0),
    ensemble.RandomForestClassifier(10, random_state=0),
    ensemble.RandomForestRegressor(2, random_state=0),
    ensemble.ExtraTreesRegressor(4, random_state=0),
    ensemble.GradientBoostingRegressor(n_estimators=10, random_state=0),
    ensemble.HistGradientBoostingClassifier(random_state=0),
]


@pytest.mark.parametrize("model", LARGE, ids=lambda model: type(model).__name__)
def test_trees_on_large_data(race, model):
    X, y = make_friedman1(100_000, 50, noise=1, random_state=0)
    y = y > np.median(y) if is_classifier(model) else y
    race_one_run(race, f"{model}, 100,000 × 50", model, X, y)


@pytest.mark.parametrize("learner", [Logistic(max_iter=1000), Ridge(), Lasso(0.001)], ids=repr)
def test_a_thousand_categories(race, report, learner):
    rng, n_rows = np.random.default_rng(0), 200_000
    X = pd.DataFrame(rng.normal(size=(n_rows, 5)), columns=[*"abcde"]).mask(
        rng.random((n_rows, 5)) < 0.05
    )
    shop = rng.integers(1000, size=n_rows)
    X["shop"] = [f"shop {each}" for each in shop]
    y = X["a"].fillna(0).to_numpy() + rng.normal(size=1000)[shop] + rng.normal(size=n_rows)
    model, y = usual(learner), y > 0 if is_classifier(learner) else y
    name = f"{type(learner).__name__}, 200,000 rows, 1,000 categories, 5 folds"
    race(
        name,
        (lambda: fr.evaluate(model, X, y, cv=5, random_state=0), 5),
        {"`cross_validate`": (lambda: cross_validate(model, X, y, cv=5), 5, 1)},
        rounds=2, warm_up_peers=False,
    )  # fmt: skip
    peak = peak_of(lambda: fr.evaluate(model, X, y, cv=5, random_state=0))
    report(f"| {name} | peak memory; dense would be 1,600 MB | | {peak / 1e6:.0f} MB | | |")


def test_memory_is_flat_in_the_splits(report):
    job = JOBS["table least squares"]
    X, y = job.data()
    ours(job, X, y, 2)
    few, many = (peak_of(lambda n=n: ours(job, X, y, n, keep="summary")) for n in (1_000, 10_000))
    report(
        f"| table least squares, memory at 100,000 splits | at 10,000 "
        f"| {few / 1e6:.1f} MB | {many / 1e6:.1f} MB | | |"
    )


def peak_of(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
