"""How often do the intervals of `error_interval` cover, and how often is `compare` wrong?

    python benchmarks/coverage_study.py FOLDER

Each finished cell is saved in FOLDER, and a second run resumes from there. The last two tables of
docs/coverage.md are printed at the end. The intervals and tests come from the package's own
code, through the entry points that skip the checks of the arguments; the truth does not.
"""

import argparse
import sys
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit, ndtri
from scipy.stats import qmc
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fastresample as fr
from fastresample._core._rng import derive_seed
from fastresample._core._task import make_task
from fastresample._core._threads import ONE_BLAS_THREAD
from fastresample.engine._reducing import Tally
from fastresample.engine._resampling import run_here
from fastresample.engine._scorer import Scoring
from fastresample.metrics._lookup import resolve_scoring
from fastresample.procedures._setup import prepare_model
from fastresample.procedures.intervals._error_interval import choose_method, error_intervals
from fastresample.splitters._resolve import make_plan

METHODS = ("corrected_t", "nested_cv", "conservative_z")
AIM = 0.93
TEST_POINTS = 4096
SHALLOW = {"max_depth": 3, "min_samples_leaf": 5}
LEARNERS = [
    ("linear", LinearRegression()),
    ("logistic", LogisticRegression()),
    ("neighbours", KNeighborsRegressor(9)),
    ("neighbours", KNeighborsClassifier(9)),
    ("tree", DecisionTreeRegressor(**SHALLOW)),
    ("tree", DecisionTreeClassifier(**SHALLOW)),
]
COMPARISONS = {
    "10-fold": (fr.KFold(10), ["corrected_t"]),
    "10 × 10-fold": (fr.KFold(10, n_repeats=10), ["corrected_t"]),
    "5 × 2-fold": (fr.KFold(2, n_repeats=5), ["5x2cv_t", "5x2cv_f"]),
}


@dataclass(frozen=True)
class Cell:
    """One learner and one size of data; its metrics share their fits."""

    learner: str
    estimator: object
    n_rows: int
    n_columns: int = 4

    @property
    def name(self):
        return f"{type(self.estimator).__name__}-{self.n_rows}x{self.n_columns}"

    @property
    def label(self):
        return self.learner + (f", {self.n_columns} columns" if self.n_columns != 4 else "")

    @property
    def has_classes(self):
        return is_classifier(self.estimator)

    @property
    def losses(self):
        return ["error", "log_loss"] if self.has_classes else ["mse"]

    @property
    def metrics(self):
        """The losses, and a metric that has no row losses."""
        return [*self.losses, "roc_auc" if self.has_classes else "r2"]

    def mean(self, X):
        """Of y given X. All columns matter alike."""
        signal = X.sum(axis=1) / np.sqrt(self.n_columns)
        return expit(1.5 * signal) if self.has_classes else signal

    def draw(self, seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(self.n_rows, self.n_columns))
        if self.has_classes:
            return X, (rng.random(self.n_rows) < self.mean(X)).astype(int)
        return X, self.mean(X) + rng.normal(size=self.n_rows)

    def prepared(self, X, y, metrics, seed):
        task = make_task(X, y, is_classification=self.has_classes)
        options = {"seed": seed, "engine": "fast", "n_splits": None}
        return task, prepare_model(self.learner, [self.estimator], task, metrics, **options)


CELLS = [Cell(*learner, n_rows) for n_rows in (50, 100, 500) for learner in LEARNERS]
CELLS.insert(7, Cell(*LEARNERS[0], 100, 20))


@cache
def points_of_truth(n_columns):
    """Standard normal, and spread more evenly than random draws would be."""
    return ndtri(qmc.Sobol(n_columns, seed=0).random(TEST_POINTS))


def true_scores(cell, X, y, seed):
    """Of scikit-learn's fit on all rows. The average over y at each point is exact."""
    model, points = clone(cell.estimator), points_of_truth(cell.n_columns)
    if hasattr(model, "random_state"):
        model.random_state = seed % 2**32
    model.fit(X, y)
    mean = cell.mean(points)
    if not cell.has_classes:
        mse = 1 + np.mean((model.predict(points) - mean) ** 2)
        return [mse, 1 - mse / 2]
    said = model.predict_proba(points)[:, 1].clip(2.0**-52, 1 - 2.0**-52)
    error = np.where(said > 0.5, 1 - mean, mean).mean()
    log_loss = -np.mean(mean * np.log(said) + (1 - mean) * np.log1p(-said))
    ranks = np.unique(said, return_inverse=True)[1]
    positive, negative = np.bincount(ranks, mean), np.bincount(ranks, 1 - mean)
    auc = positive @ (negative.cumsum() - negative / 2) / (positive.sum() * negative.sum())
    return [error, log_loss, auc]


def intervals_of_one(cell, seed):
    """Metrics × methods × (low, estimate, high, the fitted model's true score)."""
    X, y = cell.draw(seed)
    metrics = resolve_scoring(cell.metrics, cell.has_classes)
    task, model = cell.prepared(X, y, metrics, seed)
    table = np.full((len(metrics), len(METHODS), 4), np.nan)
    table[:, :, 3] = np.array(true_scores(cell, X, y, seed))[:, None]
    for column, method in enumerate(METHODS):
        # On few rows a metric of sets gets larger test sets, and so needs its own fits.
        batches = [cell.metrics] if cell.n_rows >= 250 else [cell.losses, cell.metrics[-1:]]
        for names in [cell.losses] if method == "nested_cv" else batches:
            found = error_intervals(task, model, {n: metrics[n] for n in names}, method, seed)
            for name, each in found.items():
                table[cell.metrics.index(name), column, :3] = each.low, each.estimate, each.high
    return table


class OnOwnColumns:
    """A prepared model that reads its own X, whatever task it is run on."""

    def __init__(self, task, model):
        self.engine, self.outputs, self.derived = model.engine, model.outputs, model.derived
        self.candidates, self._fitter = model.candidates, model.fitter(task)

    def fitter(self, task):
        return self._fitter


def pvalues_of_one(cell, seed):
    """Losses × tests. The models each see half of the columns, so neither is better."""
    X, y = cell.draw(seed)
    metrics = resolve_scoring(cell.losses, cell.has_classes)
    halves = [cell.prepared(half, y, metrics, seed) for half in np.hsplit(X, 2)]
    task, models, pvalues = halves[0][0], [OnOwnColumns(*half) for half in halves], []
    for cv, methods in COMPARISONS.values():
        plan = make_plan(cv, task, seed)
        scoring = Scoring(metrics, task.truth, splits_per_repeat=plan.design.splits_per_repeat)
        tally = Tally.empty(["a", "b"], scoring, "scores")
        run_here(task, plan, models, tally)
        result = fr.Evaluation._of(tally, plan.design, models, seed, task.groups)
        for method in methods:
            pvalues.append(
                [result.compare("a", "b", metric=m, method=method).pvalue for m in metrics]
            )
    return np.transpose(pvalues)


def simulate(function, cell, options):
    """`function` on each of a cell's data sets, from the folder if it is there."""
    name = f"{function.__name__}-{cell.name}-{options.n_datasets}-{options.seed}"
    path = options.folder / f"{name}.npy"
    if not path.exists():
        started = time.process_time()
        seeds = (derive_seed(options.seed, cell.name, i) for i in range(options.n_datasets))
        np.save(path, [function(cell, seed) for seed in seeds])
        print(f"{name}: {time.process_time() - started:.1f} s", file=sys.stderr, flush=True)
    return np.load(path)


def share(hits):
    """In percent, with its Monte Carlo standard error."""
    mean = hits.mean()
    return f"{100 * mean:.1f} ± {100 * np.sqrt(mean * (1 - mean) / hits.size):.1f}"


def summary(table, method):
    """From data sets × methods × 4: the coverage of two targets, and the mean width."""
    low, _, high, truth = table[:, METHODS.index(method)].T
    # A holdout score is unbiased for the expected score at its own training size.
    expected = np.nanmean(table[:, METHODS.index("corrected_t"), 1])
    target = truth if method == "nested_cv" else expected
    own, widths = (low <= target) & (target <= high), high - low
    return [
        share(own) if own.mean() >= AIM else f"**{share(own)}**",
        share((low <= truth) & (truth <= high)),
        f"{np.nanmean(widths):.3f} ± {np.nanstd(widths) / np.sqrt(widths.size):.4f}",
    ]


def print_table(title, header, rows):
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")


def print_intervals(results):
    rows = {method: [] for method in METHODS}
    for cell, table in results:
        task = make_task(*cell.draw(0), is_classification=cell.has_classes)
        for row, metric in enumerate(cell.metrics):
            chosen = choose_method("auto", task, metric, fr.metrics.get(metric))
            for method in METHODS:
                if method != "nested_cv" or metric in cell.losses:
                    figures, mark = summary(table[:, row], method), "auto" * (method == chosen)
                    rows[method].append([cell.n_rows, cell.label, metric, *figures, mark])
    header = ["Rows", "Learner", "Metric", "Own target", "Fitted model", "Width", "Picked by"]
    for method, own in rows.items():
        print_table(f"`{method}`", header, own)


def print_comparisons(results):
    tests = [f"{design}, `{m}`" for design, (_, methods) in COMPARISONS.items() for m in methods]
    rows = [
        [cell.n_rows, cell.label, loss, *map(share, table[:, row].T < 0.05)]
        for cell, table in results
        for row, loss in enumerate(cell.losses)
    ]
    print_table("False positives of `compare`", ["Rows", "Learner", "Metric", *tests], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--n-datasets", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=("intervals", "comparisons"))
    parser.add_argument("--learners", nargs="+", choices=sorted({name for name, _ in LEARNERS}))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    cells = [cell for cell in CELLS if not options.learners or cell.learner in options.learners]
    with ONE_BLAS_THREAD:
        if options.only != "comparisons":
            print_intervals([(cell, simulate(intervals_of_one, cell, options)) for cell in cells])
        if options.only != "intervals":
            print_comparisons([(cell, simulate(pvalues_of_one, cell, options)) for cell in cells])


if __name__ == "__main__":
    main()
