"""How often the intervals of `evaluate` and `compare` cover, by default and with "refit".

    python benchmarks/default_coverage.py FOLDER [--n-datasets 500] [--jobs 2] [--only TEXT]

It prints the tables of docs/coverage.md, writes every cell to FOLDER/cells.csv, and resumes from
what FOLDER holds. A cell is a population, a size, a design, a learner and a metric. Its truth is
the mean estimate over all its data sets.
"""

import argparse
import warnings
import zlib
from functools import partial
from itertools import chain, product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from populations import POPULATIONS
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fastresample as fr
from fastresample._core._task import make_task
from fastresample._core._warnings import collect_warnings
from fastresample.fitters._model import Model

TUNING = [
    ("normal", 50), ("heavy tails", 100), ("skewed", 60), ("even classes", 60),
    ("clear classes", 100), ("13% events", 600), ("6% events", 300), ("5 classes", 200),
    ("10 groups", 200), ("12 groups, classes", 240), ("diamonds", 200), ("wells", 100),
    ("6 like groups", 120), ("series 0", 200), ("series 0.8", 300), ("series 0.9", 400),
    ("series 0.6, classes", 200),
]  # fmt: skip
"""The constants of the methods were chosen on these alone."""
HELD_OUT = [
    ("normal", 300), ("heavy tails", 300), ("skewed", 200), ("even classes", 300),
    ("13% events", 150), ("5 classes", 100), ("4 groups", 200), ("40 groups", 200),
    ("50 groups, classes", 250), ("wages", 150), ("houses", 80), ("defaults", 600),
    ("series 0.5", 100), ("series 0.95", 600), ("series 0.8, classes", 400),
]  # fmt: skip
SHALLOW = {"max_depth": 3, "min_samples_leaf": 5}
REGRESSORS = LinearRegression(), KNeighborsRegressor(9), DecisionTreeRegressor(**SHALLOW)
CLASSIFIERS = LogisticRegression(), KNeighborsClassifier(9), DecisionTreeClassifier(**SHALLOW)
LEARNERS = ("linear", "neighbours", "tree")
METRICS = {0: ["mse", "mae", "r2"], 2: ["accuracy", "brier", "roc_auc", "f1"]}
COLUMNS = ["kind", "design", "inference", "learner", "metric"]
OF_EQUAL_MODELS = ("10-fold", "10 × 10-fold", "5 windows", "groups left out")


def designs_for(name, n_rows, stratify):
    if name.startswith("series"):
        return {
            "5 windows": fr.RollingOrigin(5),
            "overlapping windows": fr.RollingOrigin(n_rows // 10, test_size=20, step=5),
            "one step ahead": fr.RollingOrigin(n_rows * 2 // 3, test_size=1),
        }
    left_out = {"groups left out": fr.LeaveOneOut()} if "groups" in name else {}
    if name in ("4 groups", "6 like groups"):
        return left_out | {"4-fold": fr.KFold(4)}
    return (left_out or ({"rows left out": fr.LeaveOneOut()} if n_rows <= 150 else {})) | {
        "5-fold": fr.KFold(5, stratify=stratify),
        "10-fold": fr.KFold(10, stratify=stratify),
        "10 × 10-fold": fr.KFold(10, n_repeats=10, stratify=stratify),
        "30 holdouts": fr.Holdout(0.25, n_repeats=30, stratify=stratify),
    }


def on_half_the_columns(names):
    """Let each of two models see its own half of the columns.

    A pipeline could do that, but slowly.
    """
    real = Model.fitter

    def fitter(model, task):
        X = np.hsplit(task.X, 2)[names[id(model.candidates[0])]]
        own = make_task(X, task.y, is_classification=task.truth.is_classification)
        return real(model.with_request(), own)

    return patch.object(Model, "fitter", fitter)


def methods_of(result, design):
    """By the name of their row in the tables."""
    if design == "rows left out":
        return {"Wald": "auto", "quick": "adjusted_t"}
    methods = {"quick": "auto"}
    if result._default_method == "half_sampling":
        methods = {"quick": "adjusted_t", "refit": "auto"}
    is_random = "fold" in design or "holdouts" in design
    return methods | ({"corrected t": "corrected_t"} if is_random else {})


def limits(ask, method):
    """With whether they came with a warning."""
    with collect_warnings() as log:
        try:
            found = ask(method=method)
        except ValueError:
            return np.nan, np.nan, False
    return found.low, found.high, bool(log.kinds)


def one_data_set(name, n_rows, seed, number):
    """Rows of `COLUMNS`, the estimate and what `limits` gives."""
    population = POPULATIONS[name]
    rng = np.random.default_rng([seed, zlib.crc32(name.encode()), n_rows, number])
    X, y, groups = population.draw(n_rows, rng)
    learners = dict(zip(LEARNERS, CLASSIFIERS if population.n_classes else REGRESSORS, strict=True))
    metrics = METRICS.get(population.n_classes, ["accuracy", "brier", "f1_macro"])
    for design, cv in designs_for(name, n_rows, population.n_classes > 0).items():
        # Only these have an interval, or a score, on sets of one row.
        is_by_row = design.endswith(("left out", "ahead"))
        own = [each for each in metrics if fr.metrics.get(each).is_row_mean or not is_by_row]
        evaluate = partial(
            fr.evaluate, X=X, y=y, cv=cv, groups=groups, scoring=own, engine="fast",
            random_state=number,
        )  # fmt: skip
        inference = "quick" if design == "10-fold" else "refit"
        result = evaluate(learners, inference=inference)
        for (label, method), metric in product(methods_of(result, design).items(), own):
            for learner in LEARNERS:
                cell, estimate = (
                    (design, label, learner, metric),
                    result.estimate(metric, model=learner),
                )
                ends = limits(partial(result.interval, metric, model=learner), method)
                yield "score", *cell, estimate, *ends
                if learner != "linear":
                    ends = limits(partial(result.compare, "linear", learner, metric=metric), method)
                    yield (
                        "difference",
                        *cell,
                        result.estimate(metric, model="linear") - estimate,
                        *ends,
                    )
        if population.has_alike_columns and design in OF_EQUAL_MODELS:
            for at, learner in enumerate(LEARNERS):
                twins = {side: clone(learners[learner]) for side in "ab"}
                with on_half_the_columns({id(each): i for i, each in enumerate(twins.values())}):
                    result = evaluate(twins, inference=inference if number % 3 == at else "quick")
                for (label, method), metric in product(methods_of(result, design).items(), own):
                    ends = limits(partial(result.compare, "a", "b", metric=metric), method)
                    yield "equal models", design, label, learner, metric, 0.0, *ends


def cells_of(name, n_rows, options):
    path = options.folder / f"{name}-{n_rows}-{options.n_datasets}-{options.seed}.csv"
    if not path.exists():
        with warnings.catch_warnings(action="ignore"):
            data_sets = (
                one_data_set(name, n_rows, options.seed, i) for i in range(options.n_datasets)
            )
            columns = [*COLUMNS, "estimate", "low", "high", "warned"]
            runs = pd.DataFrame(chain.from_iterable(data_sets), columns=columns)
        by_cell = runs.groupby(COLUMNS).estimate
        truth, spread = by_cell.transform("mean"), by_cell.transform("std")
        runs = runs.assign(
            coverage=100.0 * ((runs.low <= truth) & (truth <= runs.high)),
            width=(runs.high - runs.low) / (2 * 1.96 * spread.where(spread > 0)),
            warned=100.0 * runs.warned,
        )
        runs.dropna(subset="low").groupby(COLUMNS, sort=False).agg(
            n=("coverage", "size"), coverage=("coverage", "mean"), width=("width", "median"),
            warned=("warned", "mean"),
        ).round(2).to_csv(path)  # fmt: skip
    half = "tuning" if (name, n_rows) in TUNING else "held out"
    cells = pd.read_csv(path).assign(population=name, rows=n_rows, half=half)
    return cells.assign(error=np.sqrt(cells.coverage * (100 - cells.coverage) / cells.n).round(2))


def show(title, cells, by):
    """A cell is short if its coverage is over two Monte Carlo errors below what is asked."""
    asked = np.where((cells.inference == "refit") | (cells.kind == "equal models"), 93, 90)
    table = (
        cells.assign(short=cells.coverage < asked - 2 * np.sqrt(asked * (100 - asked) / cells.n))
        .groupby(by)
        .agg(
            cells=("n", "size"), least=("coverage", "min"), median=("coverage", "median"),
            mean=("coverage", "mean"), short=("short", "sum"), width=("width", "median"),
            warned=("warned", "mean"),
        )
    )  # fmt: skip
    print(title, table.round(2).to_string(), sep="\n", end="\n\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--n-datasets", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--only", default="", help="populations whose name holds this")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    chosen = [each for each in TUNING + HELD_OUT if options.only in each[0]]
    cells = pd.concat(Parallel(options.jobs)(delayed(cells_of)(*each, options) for each in chosen))
    cells.to_csv(options.folder / "cells.csv", index=False)
    scores, equal = (cells[cells.kind == kind] for kind in ("score", "equal models"))
    show("All cells", cells, ["kind", "inference", "half"])
    show("Scores by design", scores, ["design", "inference"])
    show("Scores by population", scores, ["half", "population", "rows", "inference"])
    show("Equal models", equal, ["design", "inference", "learner"])


if __name__ == "__main__":
    main()
