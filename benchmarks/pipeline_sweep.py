"""Pipelines on real frames as they come, against ``engine="generic"``.

    python benchmarks/pipeline_sweep.py [--tables 120] [--seed 0] [--jobs 2] [--varied]

Each frame gets the usual impute, scale and one-hot steps before each learner; with --varied, steps
that are drawn. It prints the table in docs/pipelines.md, and fails if any run breaks the promise.
"""

import argparse
import sys
import time
import warnings

import numpy as np
import pandas as pd
from agreement_sweep import half_width
from joblib import Parallel, delayed
from real_tables import load_frame, real_tables
from sklearn import preprocessing as pre
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest, VarianceThreshold, f_classif, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import fastresample as fr

USUAL = [LogisticRegression(max_iter=1000), Ridge(), LinearRegression(), Lasso(0.1)]
FURTHER = [KNeighborsRegressor(), LinearDiscriminantAnalysis(), GaussianNB()]
NUMBERS = make_column_selector(dtype_include="number")
OTHERS = make_column_selector(dtype_exclude="number")


def usual_steps():
    numbers = make_pipeline(SimpleImputer(strategy="median"), pre.StandardScaler())
    encoder = pre.OneHotEncoder(handle_unknown="ignore")
    others = make_pipeline(SimpleImputer(strategy="most_frequent"), encoder)
    return [make_column_transformer((numbers, NUMBERS), (others, OTHERS))]


def varied_steps(rng, of_classes):
    def one_of(*options):
        return options[rng.integers(len(options))]

    strategy = one_of("mean", "median", "most_frequent", "constant")
    numbers = make_pipeline(
        SimpleImputer(strategy=strategy, add_indicator=one_of(False, False, True)),
        one_of(pre.StandardScaler(), pre.MinMaxScaler(), pre.RobustScaler(), pre.MaxAbsScaler()),
        one_of(*["passthrough"] * 4, pre.SplineTransformer(3), pre.Normalizer()),
    )
    options = one_of({}, {"drop": "first"}, {"min_frequency": 0.05}, {"max_categories": 5})
    encoder = one_of(
        pre.OneHotEncoder(handle_unknown="infrequent_if_exist", **options),
        pre.OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=12),
        pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
    )
    others = make_pipeline(SimpleImputer(strategy=one_of("most_frequent", "constant")), encoder)
    last = one_of(
        *["passthrough"] * 3, pre.StandardScaler(with_mean=False), VarianceThreshold(), PCA(0.9),
        SelectKBest(f_classif if of_classes else f_regression, k=3),
    )  # fmt: skip
    return [make_column_transformer((numbers, NUMBERS), (others, OTHERS)), last]


def jobs_of(table, rng, is_varied):
    """The target's classes and the splitter are drawn."""
    for learner in USUAL + FURTHER * is_varied:
        y, of_classes, seed = table.y, is_classifier(learner), int(rng.integers(2**31))
        if of_classes:
            drawn = ((0.5,), (0.85,), (0.33, 0.67))[rng.integers(3)]
            y = table.classes(*drawn)
        folds = fr.KFold(5, n_repeats=2, stratify=of_classes, random_state=seed)
        cv = fr.Bootstrap(10, random_state=seed) if rng.random() < 1 / 3 else folds
        steps = varied_steps(rng, of_classes) if is_varied else usual_steps()
        if y is not None:
            yield table.name, make_pipeline(*steps, clone(learner)), table.X, y, cv


def compare(name, model, X, y, cv):
    ranking = "roc_auc_ovr" if np.max(y) == 2 else "roc_auc"
    scoring = ["accuracy", "log_loss", ranking] if is_classifier(model) else ["rmse", "mae"]
    row, runs = {"table": name, "learner": type(model[-1]).__name__, "model": repr(model)}, {}
    for engine in ("auto", "generic"):
        started = time.process_time()
        with warnings.catch_warnings(action="ignore"):
            try:
                runs[engine] = fr.evaluate(
                    model, X, y, cv=cv, scoring=scoring, engine=engine, random_state=0
                )
            except (ValueError, TypeError):
                runs[engine] = None
        row[engine] = time.process_time() - started
    ours, real = runs.values()
    if ours is None or real is None:  # scikit-learn itself refuses the frame.
        return {**row, "kind": "refused", "gap": 0.0 if ours is real else np.inf}
    (engine,) = ours.engines.values()
    own, other = (np.array([run.scores(metric) for metric in scoring]) for run in (ours, real))
    with warnings.catch_warnings(action="ignore"):
        if (np.isnan(own) != np.isnan(other)).any():
            gap = np.inf
        elif engine.kind == "equivalent":
            gaps = np.abs(np.nanmean(own - other, axis=1))
            gap = np.nanmax(
                np.where(gaps < 1e-12, 0, gaps / [half_width(real, m) for m in scoring])
            )
        else:  # In the same terms: 0.1 stands for the 1e-8 that is promised.
            size = 1.0 if is_classifier(model) else np.std(y)
            gap = 1e7 * np.nanmax(np.abs(own - other) / (size + np.abs(other)), initial=0)
    handed_back = engine.n_fallbacks / ours.n_splits
    return {**row, "kind": engine.kind, "gap": gap, "back": handed_back, "reason": engine.reason}


def summarise(runs):
    print("| Learner | Runs | Fast | Splits handed back | Worst gap, exact | Equivalent |")
    print("|---" * 6 + "|")
    fitted = runs[runs.kind != "refused"]
    for learner, own in [*fitted.groupby("learner", sort=False), ("All", fitted)]:
        fast = own[own.kind != "generic"]
        exact, equivalent = (fast.gap[fast.kind == kind].max() for kind in ("exact", "equivalent"))
        gaps = " | ".join(f"{gap:.1g}" if gap >= 0 else "" for gap in (exact / 1e7, equivalent))
        print(
            f"| {learner} | {len(own)} | {len(fast) / len(own):.0%} | {fast.back.mean():.1%} "
            f"| {gaps} |"
        )
    print(f"{runs.table.nunique()} frames; scikit-learn refused {len(runs) - len(fitted)} runs.")
    return [f"{run}" for run in runs[~(runs.gap < 0.1)].to_dict("records")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=120)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--varied", action="store_true")
    parser.add_argument("--only", default="", help="part of a learner's name")
    parser.add_argument("--csv", help="a file for the single runs")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    tables = real_tables(options.tables, options.seed, load_frame, has_text=True)
    jobs = [job for table in tables for job in jobs_of(table, rng, options.varied)]
    jobs = [job for job in jobs if options.only in type(job[1][-1]).__name__]
    runs = pd.DataFrame(Parallel(options.jobs)(delayed(compare)(*job) for job in jobs))
    if options.csv:
        runs.to_csv(options.csv)
    sys.exit("\n".join(summarise(runs)) or None)


if __name__ == "__main__":
    main()
