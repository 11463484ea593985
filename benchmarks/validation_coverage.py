"""How often do the intervals of `bootstrap_validate` and of subgroups cover?

    python benchmarks/validation_coverage.py FOLDER

Each finished cell is saved in FOLDER, and a second run resumes from there. The tables of
docs/coverage.md are printed at the end. Everything goes through the public interface; the truth is
scikit-learn's own fit, scored on the population.
"""

import argparse
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from coverage_study import SHALLOW, Cell, points_of_truth, print_table, share, simulate
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import fastresample as fr

METHODS = ("optimism", ".632", ".632+")
TREE = DecisionTreeClassifier(**SHALLOW)
QUANTILES = (0.1, 0.5, 0.9)
SHARES = (0.15, 0.5)
"""Of the rows, in the subgroups that are judged."""


@dataclass(frozen=True)
class Study(Cell):
    intercept: float = 0.0
    n_groups: int = 0
    """Each shifts its rows' outcomes alike. In regression only."""
    has_slope: bool = False

    @property
    def name(self):
        return f"{super().name}{self.intercept:+}-{self.n_groups}"

    @property
    def label(self):
        parts = [self.learner, f"{self.n_rows} × {self.n_columns}"]
        if self.has_classes:
            parts.append(f"{self.mean(points_of_truth(self.n_columns)).mean():.0%} events")
        return ", ".join(parts + [f"{self.n_groups} groups"] * (self.n_groups > 0))

    @property
    def metrics(self):
        if not self.has_classes:
            return ["mse", "r2"]
        return ["roc_auc", "brier"] + ["calibration_slope"] * self.has_slope

    def mean(self, X):
        signal = X.sum(axis=1) / np.sqrt(self.n_columns)
        return expit(1.5 * signal + self.intercept) if self.has_classes else signal

    def data(self, seed):
        X, y = self.draw(seed)
        if not self.n_groups:
            return X, y, None
        groups = np.arange(self.n_rows) % self.n_groups
        shifts = np.random.default_rng(seed + 1).normal(size=self.n_groups)[groups]
        return X, self.mean(X) + 0.8 * (y - self.mean(X)) + 0.6 * shifts, groups

    def on_population(self, X, y, seed):
        """The predictions of the fit on all rows, and the true means, at many points."""
        model, points = clone(self.estimator), points_of_truth(self.n_columns)
        if hasattr(model, "random_state"):
            model.random_state = seed % 2**32
        model.fit(X, y)
        said = model.predict_proba(points)[:, 1] if self.has_classes else model.predict(points)
        return said, self.mean(points)


VALIDATED = [
    Study("logistic", LogisticRegression(), 100, has_slope=True),
    Study("logistic", LogisticRegression(), 300, intercept=-2.0),
    Study("logistic", LogisticRegression(), 200, 10, intercept=-2.6),
    Study("tree", TREE, 100),
    Study("linear", LinearRegression(), 60),
    Study("linear", LinearRegression(), 100, 20),
    Study("linear", LinearRegression(), 150, n_groups=15),
]
CALIBRATED = [
    Study("logistic", LogisticRegression(), 300),
    Study("logistic", LogisticRegression(), 500, 10, intercept=-2.6),
]
DIVIDED = [
    Study("logistic", LogisticRegression(), 300),
    Study("logistic", LogisticRegression(), 600, 10, intercept=-2.0),
    Study("tree", TREE, 300),
    Study("neighbours", KNeighborsClassifier(9), 300),
    Study("linear", LinearRegression(), 200),
    Study("linear", LinearRegression(), 300, n_groups=30),
]
DESIGNS = {
    "10-fold": fr.KFold(10),
    "5 × 10-fold": fr.KFold(10, n_repeats=5),
    "25 holdouts": fr.Holdout(0.2, n_repeats=25),
}


def true_scores(cell, said, mean):
    """The average over y at each point is exact."""
    if not cell.has_classes:
        mse = 1 + np.mean((said - mean) ** 2)
        return [mse, 1 - mse / 2]
    both, weights = np.tile(said, 2), np.r_[mean, 1 - mean]
    y = np.repeat([1, 0], said.size)
    return [fr.metrics.get(name)(y, both, sample_weight=weights) for name in cell.metrics]


def limits(result, metric, **options):
    """Low, estimate, high, and whether it warned. NaN if it was refused."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            found = result.interval(metric, **options)
        except ValueError:
            return [np.nan] * 4
    return [found.low, found.estimate, found.high, len(caught) > 0]


def validation_of_one(cell, seed):
    """Quick and refit × metrics × methods × (`limits`, and the fitted model's true score)."""
    X, y, groups = cell.data(seed)
    truths = true_scores(cell, *cell.on_population(X, y, seed))
    options = {"scoring": cell.metrics, "groups": groups, "engine": "fast", "random_state": seed}
    results = (
        fr.bootstrap_validate(cell.estimator, X, y, inference=inference, **options)
        for inference in ("quick", "refit")
    )
    return [
        [
            [[*limits(result, metric, method=method), truth] for method in METHODS]
            for metric, truth in zip(cell.metrics, truths, strict=True)
        ]
        for result in results
    ]


def band_of_one(cell, seed):
    """At quantiles of the predictions, whether the band holds the population's true share."""
    X, y, _ = cell.data(seed)
    options = {"keep": "predictions", "engine": "fast", "random_state": seed}
    curve = fr.bootstrap_validate(cell.estimator, X, y, **options).calibration_curve()
    said, mean = cell.on_population(X, y, seed)
    nearest = mean[said.argsort()]
    covered = []
    for quantile in QUANTILES:
        place = round(quantile * said.size)
        truth, at = nearest[place - 100 : place + 100].mean(), np.quantile(said, quantile)
        low, high = (np.interp(at, curve.predicted, own) for own in (curve.low, curve.high))
        covered.append(low <= truth <= high)
    return covered


def subgroups_of_one(cell, seed):
    """Designs × subgroups × metrics × `limits`. A subgroup is a band of the first column."""
    X, y, groups = cell.data(seed)
    edges = np.quantile(points_of_truth(cell.n_columns)[:, 0], [SHARES[0], 1 - SHARES[1]])
    options = {"scoring": cell.metrics, "groups": groups, "engine": "fast", "random_state": seed}
    found = []
    for cv in DESIGNS.values():
        result = fr.evaluate(cell.estimator, X, y, cv=cv, keep="predictions", **options)
        parts = result.subgroups(np.digitize(X[:, 0], edges))
        found.append(
            [[limits(parts[label], metric) for metric in cell.metrics] for label in (0, 2)]
        )
    return found


def coverage(table, truth):
    """Among the data sets that got an interval."""
    hits = ((table[:, 0] <= truth) & (truth <= table[:, 2]))[~np.isnan(table[:, 0])]
    return share(hits) if hits.size > 1 else "-"


def print_validation(results):
    rows, hits, warned = [], [], []
    for cell, table in results:
        for column, metric in enumerate(cell.metrics):
            shifted, two_stage = table[:, :, column].transpose(1, 2, 0, 3)
            low, estimate, high, has_warned, truth = shifted[0].T
            width = np.nanmedian(two_stage[0, :, 2] - two_stage[0, :, 0])
            rows.append([
                cell.label, metric, coverage(shifted[0], truth), f"{np.nanmean(has_warned):.0%}",
                *(coverage(own, truth) for own in two_stage),
                f"{width / (3.92 * np.nanstd(estimate - truth)):.2f}",
            ])  # fmt: skip
            hits += list((low <= truth) & (truth <= high))
            warned += list(has_warned)
    header = [
        "Cell",
        "Metric",
        "Shifted",
        "It warns",
        *(f"Two-stage, {m}" for m in METHODS),
        "Width",
    ]
    print_table("`bootstrap_validate`", header, rows)
    for verdict, name in enumerate(("did not warn", "warned")):
        if (own := np.array(hits)[np.equal(warned, verdict)]).size:
            print(f"\nShifted intervals that {name}: {share(own)} of {own.size}")


def print_subgroups(results):
    rows = [
        [cell.label, metric, f"{size:.0%}", f"{np.isnan(own[:, 0, 0]).mean():.0%}"]
        + [coverage(each, np.nanmean(each[:, 1])) for each in own.transpose(1, 0, 2)]
        for cell, table in results
        for part, size in enumerate(SHARES)
        for column, metric in enumerate(cell.metrics)
        for own in [table[:, :, part, column]]
    ]
    print_table("Subgroups", ["Cell", "Metric", "Share", "Refused", *DESIGNS], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--n-datasets", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=("intervals", "bands", "subgroups"))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    if options.only in (None, "intervals"):
        print_validation([(c, simulate(validation_of_one, c, options)) for c in VALIDATED])
    if options.only in (None, "bands"):
        rows = [[c.label, *map(share, simulate(band_of_one, c, options).T)] for c in CALIBRATED]
        print_table("The calibration band", ["Cell", *(f"At {q:.0%}" for q in QUANTILES)], rows)
    if options.only in (None, "subgroups"):
        print_subgroups([(c, simulate(subgroups_of_one, c, options)) for c in DIVIDED])


if __name__ == "__main__":
    main()
