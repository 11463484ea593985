"""Seeded trees, forests and boosting against ``engine="generic"``, on real tables.

    python benchmarks/tree_sweep.py [--tables 50] [--seed 0] [--jobs 2]

An exact run must give the very predictions. An equivalent one is ranked by its distance from the
real fit, among the distances of other seeds. It fails if either promise is broken.
"""

import argparse
import sys
import warnings

import numpy as np
import pandas as pd
from agreement_sweep import CUTS, RAREST_CHANCE, half_width
from joblib import Parallel, delayed
from real_tables import real_tables
from scipy.stats import norm
from sklearn import ensemble, tree
from sklearn.base import clone, is_classifier

import fastresample as fr

FAMILIES = {
    "Classification trees": [
        tree.DecisionTreeClassifier(),
        tree.DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=12, min_samples_leaf=3),
    ],
    "Classification forests": [
        ensemble.RandomForestClassifier(5),
        ensemble.ExtraTreesClassifier(5),
    ],
    "Balanced classes": [
        tree.DecisionTreeClassifier(max_depth=4, class_weight="balanced"),
        ensemble.RandomForestClassifier(5, class_weight="balanced_subsample"),
    ],
    "Regression trees": [tree.DecisionTreeRegressor(), tree.DecisionTreeRegressor(max_depth=4)],
    "Regression forests": [ensemble.RandomForestRegressor(5), ensemble.ExtraTreesRegressor(5)],
    "Boosting": [
        ensemble.GradientBoostingClassifier(n_estimators=15),
        ensemble.GradientBoostingRegressor(n_estimators=30),
        ensemble.GradientBoostingRegressor(n_estimators=10, loss="huber", subsample=0.7),
    ],
}
MOST_ROWS, N_OTHER_SEEDS, SHARE_OF_GAPS = 600, 3, 0.1


def jobs_of(table, rng):
    """The classes and the splitter are drawn, and whether gaps are punched into X."""
    table = table._replace(X=table.X[:MOST_ROWS], y=table.y[:MOST_ROWS])
    for family, model in ((name, model) for name, models in FAMILIES.items() for model in models):
        X, y, seed = table.X, table.y, int(rng.integers(2**30))
        if is_classifier(model):
            usable = (table.classes(*CUTS[name]) for name in rng.permutation(list(CUTS)))
            y = next((labels for labels in usable if labels is not None), None)
        if family != "Boosting" and rng.random() < 1 / 3:
            X = np.where(rng.random(X.shape) < SHARE_OF_GAPS, np.nan, X)
        folds = fr.KFold(5, stratify=is_classifier(model), random_state=seed)
        cv = fr.Bootstrap(5, random_state=seed) if rng.random() < 1 / 3 else folds
        if y is not None:
            yield family, table.name, model, X, y, cv, seed


def compare(family, name, model, X, y, cv, seed):
    metric = "brier" if is_classifier(model) else "rmse"

    def run(engine, seed):
        seeded = clone(model).set_params(random_state=seed)
        return fr.evaluate(seeded, X, y, cv=cv, scoring=metric, engine=engine, keep="predictions")

    with warnings.catch_warnings(action="ignore"):
        ours, real = run("auto", seed), run("generic", seed)
        (engine,) = ours.engines.values()
        row = {
            "family": family, "table": name, "model": repr(model), "kind": engine.kind,
            "reason": engine.reason, "gap": 0.0, "rank": np.nan,
            "fast": 0 if engine.kind == "generic" else 1 - engine.n_fallbacks / ours.n_splits,
            "is_same": np.array_equal(numbers_of(ours), numbers_of(real)),
        }  # fmt: skip
        if engine.kind == "equivalent":
            others = [run("generic", seed + 1 + step) for step in range(N_OTHER_SEEDS)]
            gaps = np.abs([each.estimate() - real.estimate() for each in (ours, *others)])
            gaps = np.round(gaps / max(half_width(real, metric), 1e-9), 6)
            n_below = (gaps[1:] < gaps[0]).sum() + (gaps[1:] == gaps[0]).sum() / 2
            row |= {"gap": gaps[0], "seeds": gaps[1:].max(), "rank": n_below / N_OTHER_SEEDS}
    return row


def numbers_of(result):
    predicted = result.predictions()
    return predicted.y_pred if predicted.probabilities is None else predicted.probabilities


def summarise(runs):
    """Print the table, and give the broken promises."""
    broken = [f"{run}" for run in runs[(runs.kind == "exact") & ~runs.is_same].to_dict("records")]
    print(
        "| Models | Runs | Exact | Fast splits | Gap below 0.1 | Mean rank |\n" + "|---" * 6 + "|"
    )
    for family, own in runs.groupby("family", sort=False):
        ranks = own["rank"].dropna()
        rank = f"{ranks.mean():.2f}" if ranks.size else ""
        shares = (own.kind == "exact").mean(), own.fast.mean(), (own.gap < 0.1).mean()
        print(f"| {family} | {len(own)} | {' | '.join(f'{x:.0%}' for x in shares)} | {rank} |")
        # Among so few seeds, a rank has a standard deviation below 0.4.
        margin = 0.4 * norm.isf(RAREST_CHANCE / len(FAMILIES)) / np.sqrt(max(ranks.size, 1))
        if ranks.mean() > 0.5 + margin:
            broken.append(f"{family} stand apart from the seeds")
    return broken


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--csv", help="a file for the single runs")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    jobs = [job for t in real_tables(options.tables, options.seed) for job in jobs_of(t, rng)]
    runs = pd.DataFrame(Parallel(options.jobs)(delayed(compare)(*job) for job in jobs))
    if options.csv:
        runs.to_csv(options.csv)
    print(f"{runs.table.nunique()} tables. Gaps are in half-widths.")
    sys.exit("\n".join(summarise(runs)) or None)


if __name__ == "__main__":
    main()
