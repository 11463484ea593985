"""One small call of every procedure. tests/stored holds their files from each format version."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor

import fastresample as fr
from tests.plain_models import Moody

FOLDER = Path(__file__).parents[1] / "stored"

Y = np.arange(16.0)
X = np.c_[Y * 7 % 11 + Y, Y * Y % 13] / 8  # Exact, so that its fingerprint is the same anywhere.
LABELS = np.where(Y % 3 == 0, "yes", "no")
MODELS = {"ridge": Ridge(), "plain": LinearRegression()}
SOURCE = fr.sources.Linear(2)


def fitted(search, attribute, **options):
    return getattr(clone(search).set_params(**options).fit(X, Y), attribute)


def with_a_failure(**options):
    """The first training set has too few rows."""
    with warnings.catch_warnings(action="ignore", category=fr.errors.FitFailedWarning):
        return fr.evaluate(KNeighborsRegressor(7), X, Y, cv=fr.RollingOrigin(4), **options)


CALLS = {
    "failing": with_a_failure,
    "evaluate": partial(
        fr.evaluate,
        {"bayes": GaussianNB(), "prior": DummyClassifier()},
        X,
        LABELS,
        cv=fr.KFold(2, n_repeats=2, stratify=True),
        scoring=["accuracy", "roc_auc", "neg_log_loss"],
        train_scores=True,
        keep="predictions",
    ),
    "bootstrap_validate": partial(
        fr.bootstrap_validate, MODELS, X, Y, cv=fr.Bootstrap(5), scoring=["rmse", "sse"]
    ),
    "error_interval": partial(
        fr.error_interval, Ridge(), X, Y, scoring="mse", method="corrected_t"
    ),
    "validation_curve": partial(
        fr.validation_curve, Ridge(), X, Y, param_name="alpha", param_range=[1, 9], cv=4
    ),
    "learning_curve": partial(fr.learning_curve, Ridge(), X, Y, train_sizes=[6, 12], cv=4),
    "GridSearch": partial(fitted, fr.GridSearch(Ridge(), {"alpha": [1, 9]}), "candidates_"),
    "StepwiseSearch": partial(fitted, fr.StepwiseSearch(Ridge()), "steps_"),
    "simulate": partial(
        fr.simulate, Ridge(), SOURCE, methods={"cv": fr.KFold(3)}, n_samples=12, n_simulations=4
    ),
    "bias_variance": partial(
        fr.bias_variance, MODELS, SOURCE, n_samples=9, n_simulations=4, fixed_design=True
    ),
    "benchmark": partial(
        fr.benchmark, MODELS, {"a": (X, Y), "b": (X, Y**2), "c": lambda: (X[::-1], Y)}, cv=4
    ),
}
PERMUTATION_TEST = partial(
    fr.permutation_test, MODELS, X, Y, cv=4, n_permutations=9, scoring=["rmse", "r2"]
)
"""Its files are in version2/added, since it came after the others of that version."""


def all_results():
    """One of every kind of result. Making them warns of failures."""
    results = {name: call(random_state=0) for name, call in CALLS.items()}
    evaluation, suite = results["evaluate"], results["benchmark"]
    fixed = fr.evaluate_predictions(
        LABELS, y_score=X[:, 0], scoring="roc_auc", n_resamples=20, stratify=True, random_state=0
    )
    own = fr.metrics.make_metric(lambda y, p: abs(y - p), name="own", per_row=True)
    nested = {"search": fr.GridSearch(Ridge(), {"alpha": [1, 9]}, cv=2), "moody": Moody(7)}
    kept = {"cv": fr.Bootstrap(4), "keep": "predictions", "inference": "refit", "random_state": 0}
    validation = fr.bootstrap_validate(Ridge(), X, Y, **kept)
    held_out = fr.evaluate(Ridge(), X, Y, cv=4, keep="predictions", random_state=0)
    return results | {
        "two_stages": validation,
        "sample_predictions": validation.predictions(),
        "calibration_curve": validation.calibration_curve(),
        "instability": validation.instability(),
        "subgroup": held_out.subgroups(np.arange(len(Y)) % 2)[0],
        "failures": fr.evaluate(nested, X, Y, cv=4, scoring=own, groups=Y // 2, random_state=0),
        "failed_cell": fr.benchmark(MODELS, {"a": (X, Y), "b": (X, Y[:3])}, cv=4, random_state=0),
        "comparison": evaluation.compare("bayes", "prior", metric="roc_auc"),
        "pairs": evaluation.pairwise(metric="accuracy"),
        "predictions": evaluation.predictions(model="bayes"),
        "permutation_test": PERMUTATION_TEST(random_state=0),
        "fixed": fixed,
        "band": fixed.roc_band(),
        "performance": results["simulate"].performance("cv"),
        "terms": results["bias_variance"].terms(model="ridge"),
        "table": suite.table,
        "friedman": suite.friedman,
        "wilcoxon": suite.pairwise,
    }


def numbers_shown(result):
    """The figures in a result's table, which outlast changes to its wording."""
    return [cell for row in result._table().rows for cell in row if any(map(str.isdigit, cell))]
