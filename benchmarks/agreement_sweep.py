"""Every equivalent path against ``engine="generic"``, on real tables.

    python benchmarks/agreement_sweep.py [--tables 50] [--seed 0] [--jobs 2] [-k NAME ...]

It prints the table in docs/fast-paths.md, and fails if any run breaks the promise.
"""

import argparse
import sys
import time
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from real_tables import real_tables
from scipy.stats import norm
from sklearn.base import clone, is_classifier
from sklearn.cross_decomposition import PLSRegression
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import (
    ElasticNet,
    ElasticNetCV,
    GammaRegressor,
    Lasso,
    LassoCV,
    LogisticRegression,
    LogisticRegressionCV,
    PoissonRegressor,
    RidgeClassifier,
    RidgeCV,
    TweedieRegressor,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import get_tags

import fastresample as fr

SOLVED = {
    "Logistic, lbfgs": [
        LogisticRegression(),
        LogisticRegression(C=np.inf),
        LogisticRegression(C=0.05, class_weight="balanced"),
    ],
    "Logistic, Newton": [
        LogisticRegression(solver="newton-cg"),
        LogisticRegression(solver="newton-cholesky"),
    ],
    "Logistic, liblinear": [
        LogisticRegression(solver="liblinear"),
        LogisticRegression(solver="liblinear", l1_ratio=1, class_weight="balanced", random_state=0),
    ],
    "Logistic, saga": [LogisticRegression(solver="saga", l1_ratio=0.5, C=0.1, random_state=0)],
    "Poisson, gamma, Tweedie": [
        PoissonRegressor(alpha=0.01),
        GammaRegressor(),
        TweedieRegressor(alpha=0.1),
        TweedieRegressor(power=1.5, alpha=0.001, solver="newton-cholesky"),
    ],
    "Ridge classifier": [RidgeClassifier(class_weight="balanced")],
    "Lasso, elastic net": [Lasso(0.01), Lasso(), ElasticNet(0.01)],
    "PLS": [PLSRegression(2), PLSRegression(2, scale=False)],
    "RidgeCV": [RidgeCV(), RidgeCV(np.logspace(-3, 3, 13)), RidgeCV(cv=3)],
    "LassoCV, ElasticNetCV": [LassoCV(), ElasticNetCV(l1_ratio=[0.2, 0.9], alphas=20, cv=3)],
    "LogisticRegressionCV": [
        LogisticRegressionCV(Cs=4, cv=3),
        LogisticRegressionCV(Cs=4, cv=3, scoring="neg_log_loss", class_weight="balanced"),
    ],
    "Neighbours": [KNeighborsClassifier(), KNeighborsRegressor()],
    # Without max_iter, libsvm may take hours over a linear or polynomial kernel on raw columns.
    "SVC": [
        SVC(),
        SVC(C=10, gamma=0.1, class_weight="balanced"),
        SVC(kernel="linear", max_iter=20_000),
        SVC(kernel="poly", max_iter=20_000),
    ],
    "SVR": [SVR(C=10), SVR(kernel="linear", max_iter=20_000), SVR(kernel="poly", max_iter=20_000)],
    "Kernel ridge": [KernelRidge(), KernelRidge(0.1, kernel="rbf"), KernelRidge(kernel="poly")],
}
if "l1_ratio" in PoissonRegressor().get_params():
    SOLVED["Logistic, Poisson, newton-cd"] = [
        LogisticRegression(l1_ratio=1),
        PoissonRegressor(alpha=0.01, l1_ratio=0.5),
    ]
    SOLVED["Poisson, gamma, Tweedie"].append(GammaRegressor(alpha=0.01, solver="newton-cg"))
RANDOM = {
    "Logistic, liblinear unseeded": [LogisticRegression(solver="liblinear", l1_ratio=1, C=10)],
    "Trees": [DecisionTreeClassifier(max_depth=6), DecisionTreeRegressor(min_samples_leaf=3)],
    "Forests": [RandomForestClassifier(10), RandomForestRegressor(10, max_features=0.5)],
    "Random dummy": [DummyClassifier(strategy="stratified")],
}
CUTS = {"even": (0.5,), "rare": (0.95,), "three": (0.33, 0.67)}
N_SEEDS = 5
MOST_ROWS_IF_RANDOM = 600
MOST_ROWS = dict.fromkeys(["SVC", "SVR", "Kernel ridge"], 800)
RAREST_CHANCE = 1e-3
"""For all random runs together: a path that is right fails the sweep this often."""


class Job(NamedTuple):
    family: str
    model: object
    table: str
    X: np.ndarray
    y: np.ndarray
    is_scaled: bool
    target: str
    cv: object


def jobs_of(table, rng):
    """Each model raw and scaled. The target's classes, the splitter and the dtype are drawn."""
    for family, models in (SOLVED | RANDOM).items():
        rows = slice(MOST_ROWS_IF_RANDOM if family in RANDOM else MOST_ROWS.get(family))
        for model, is_scaled in ((model, flag) for model in models for flag in (False, True)):
            own, target = table._replace(X=table.X[rows], y=table.y[rows]), "numbers"
            y, seed = own.y, int(rng.integers(2**31))
            if is_classifier(model):
                drawn = rng.permutation(list(CUTS))
                if getattr(model, "solver", "") == "liblinear":
                    drawn = drawn[drawn != "three"]
                usable = [(name, own.classes(*CUTS[name])) for name in drawn]
                target, y = next(((n, y) for n, y in usable if y is not None), (None, None))
            elif get_tags(model).target_tags.positive_only and y.min() <= 0:
                y = y - y.min() + 0.1 * y.std()
            folds = fr.KFold(5, n_repeats=2, stratify=is_classifier(model), random_state=seed)
            cv = fr.Bootstrap(10, random_state=seed) if rng.random() < 1 / 3 else folds
            X = own.X.astype(np.float32) if rng.random() < 0.1 else own.X
            if y is not None:
                yield Job(family, model, table.name, X, y, is_scaled, target, cv)


def evaluate(job, engine, seed):
    model = make_pipeline(*[StandardScaler()] * job.is_scaled, clone(job.model))
    ranking = "roc_auc_ovr" if job.target == "three" else "roc_auc"
    scoring = ["accuracy", "log_loss", ranking] if is_classifier(model) else ["rmse", "mae"]
    if is_classifier(model) and not hasattr(model, "predict_proba"):
        scoring[1] = "balanced_accuracy"
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = fr.evaluate(
            model, job.X, job.y, cv=job.cv, scoring=scoring, engine=engine, random_state=seed
        )
    estimates = np.array([result.estimate(metric) for metric in scoring])
    has_warned = any(issubclass(each.category, ConvergenceWarning) for each in caught)
    return result, scoring, estimates, has_warned


def half_width(result, metric):
    """Where there is no interval, the narrowest that the spread of the splits allows."""
    try:
        interval = result.interval(metric)
    except ValueError:
        return 1.96 * result.std(metric) / np.sqrt(result.n_splits)
    return (interval.high - interval.low) / 2


def compare(job):
    """None if scikit-learn cannot fit the model at all, and we say so too."""
    started = time.process_time()
    try:
        return _compare(job) | {"seconds": time.process_time() - started}
    except ValueError:
        if not all(_fails(job, engine) for engine in ("auto", "generic")):
            raise
        return None


def _fails(job, engine):
    try:
        evaluate(job, engine, 0)
    except ValueError:
        return True
    return False


def _compare(job):
    ours, scoring, estimates, has_warned = evaluate(job, "auto", 0)
    (engine,) = ours.engines.values()
    row = {
        "family": job.family, "table": job.table, "model": repr(job.model), "X": job.X.dtype.name,
        "is_scaled": job.is_scaled, "target": job.target, "cv": type(job.cv).__name__,
        "is_fast": engine.kind != "generic", "fast_splits": 0.0, "gap": 0.0, "warns_alike": True,
    }  # fmt: skip
    if engine.kind == "generic":
        return row
    real, _, real_estimates, has_really_warned = evaluate(job, "generic", 0)
    row["fast_splits"] = 1 - engine.n_fallbacks / ours.n_splits
    row["warns_alike"] = has_warned == has_really_warned or job.family in RANDOM  # By its seed.
    with warnings.catch_warnings(action="ignore"):
        half_widths = np.array([half_width(real, metric) for metric in scoring])
        gaps = np.abs(estimates - real_estimates)
        gaps[np.isnan(estimates) & np.isnan(real_estimates)] = 0.0
        row["gap"] = np.where(gaps < 1e-12, 0.0, gaps / half_widths).max()
    if job.family in RANDOM:
        others = [evaluate(job, "generic", seed)[2] for seed in range(1, N_SEEDS)]
        row["rank"] = rank_among(estimates, [real_estimates, *others], row["table"])
    return row


def rank_among(ours, reals, name):
    """Of our distance from the others, among that of each seed: uniform from 0 to 1 if all are
    alike, and high if ours stands apart. Ties are broken at random."""
    runs = np.nan_to_num([ours, *reals])
    spread = np.where(runs.std(axis=0) > 1e-12, runs.std(axis=0), np.inf)
    distances = np.round((((runs - runs.mean(axis=0)) / spread) ** 2).sum(axis=1), 9)
    chance = np.random.default_rng([*name.encode(), *distances.view(np.uint32)]).random()
    return ((distances < distances[0]).sum() + chance * (distances == distances[0]).sum()) / len(
        runs
    )


def summarise(runs):
    """Print the tables, and give the broken promises."""
    broken = [f"{run}" for run in runs[~runs.warns_alike].to_dict("records")]
    print("| Path | Runs | Fast, scaled | Fast, raw | Worst gap | Mean rank |\n" + "|---" * 6 + "|")
    for family, own in runs.groupby("family", sort=False):
        shares = [
            f"{part.is_fast.mean():.0%} ({part.fast_splits.mean():.0%})"
            for part in (own[own.is_scaled], own[~own.is_scaled])
        ]
        if family in RANDOM:
            ranks = own["rank"].dropna()
            margin = norm.isf(RAREST_CHANCE / len(RANDOM)) / np.sqrt(12 * ranks.size)
            verdict = f" | {ranks.mean():.2f}"
            broken += [f"{family} stand apart from the seeds"] * int(ranks.mean() > 0.5 + margin)
        else:
            verdict = f"{own.gap.max(skipna=False):.2g} | "
            broken += [f"{run}" for run in own[~(own.gap < 0.1)].to_dict("records")]
        print(f"| {family} | {len(own):,} | {shares[0]} | {shares[1]} | {verdict} |")
    return broken


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--csv", help="a file for the single runs")
    parser.add_argument("-k", nargs="+", default=[""], help="parts of the paths' names")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    jobs = [job for t in real_tables(options.tables, options.seed) for job in jobs_of(t, rng)]
    jobs = [job for job in jobs if any(part in job.family for part in options.k)]
    runs = pd.DataFrame(filter(None, Parallel(options.jobs)(delayed(compare)(job) for job in jobs)))
    if options.csv:
        runs.to_csv(options.csv)
    print(f"{runs.table.nunique()} tables. In brackets, the share of splits that stayed fast.")
    sys.exit("\n".join(summarise(runs)) or None)


if __name__ == "__main__":
    main()
