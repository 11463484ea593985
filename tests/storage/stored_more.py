"""More that users store: other designs, interrupted runs, and pickles."""

from functools import partial

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import median_absolute_error
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import fastresample as fr
from tests.storage.stored_answers import answers, flattened
from tests.storage.stored_calls import LABELS, MODELS, SOURCE, X, Y, fitted

SEEDED = {"random_state": 0}
MIXED = {
    "ridge": Ridge(),
    "near": KNeighborsRegressor(3),
    "kernel": SVR(tol=1e-9),
    "stump": DecisionTreeRegressor(max_depth=1, random_state=3),
}
"""In version 1, "auto" ran the last two as they are, and a checkpoint must go on so."""
GUESSING = {"guess": DummyClassifier(strategy="stratified"), "bayes": GaussianNB()}
FOLDS = fr.KFold(4, n_repeats=3)
MEDIAN = fr.metrics.make_metric(median_absolute_error, name="median")
GRID = {"alpha": [0.1, 1, 9]}

INTERRUPTED = {
    "evaluate": partial(fr.evaluate, MIXED, X, Y, cv=FOLDS, scoring=["mae", "r2"]),
    "guessing": partial(
        fr.evaluate, GUESSING, X, LABELS, cv=fr.KFold(2, n_repeats=6, stratify=True),
        scoring=["accuracy", "roc_auc"], train_scores=True, keep="predictions",
    ),
    "pooled": partial(fr.evaluate, MODELS, X, Y, cv=FOLDS, scoring=["r2", "mse"], pooled=True),
    "foreign": partial(fr.evaluate, Ridge(), X, Y, cv=KFold(8), scoring=MEDIAN),
    "time": partial(fr.evaluate, MODELS, X, Y, cv=fr.RollingOrigin(6, test_size=2, gap=1)),
    "holdouts": partial(fr.evaluate, MODELS, X, Y, cv=fr.Holdout(4, n_repeats=9), keep="summary"),
    "left_out": partial(fr.evaluate, MODELS, X, Y, cv=fr.LeaveOneOut(), groups=Y // 2),
    "nested": partial(
        fr.evaluate,
        {
            "grid": fr.GridSearch(Ridge(), GRID, cv=fr.KFold(3), rule="one_se"),
            "steps": fr.StepwiseSearch(Ridge(), cv=2),
        },
        X, Y, cv=6,
    ),
    "bootstrap_validate": partial(
        fr.bootstrap_validate, MIXED, X, Y, cv=fr.Bootstrap(12), scoring=["rmse", "r2"]
    ),
    **{
        method: partial(fr.error_interval, Ridge(), X, Y, scoring="mse", method=method)
        for method in ("corrected_t", "conservative_z", "nested_cv")
    },
    "validation_curve": partial(
        fr.validation_curve, Ridge(), X, Y, param_name="alpha", param_range=[1, 9], cv=FOLDS
    ),
    "learning_curve": partial(fr.learning_curve, Ridge(), X, Y, train_sizes=[6, 12], cv=FOLDS),
    "GridSearch": partial(
        fitted, fr.GridSearch(Ridge(), GRID, cv=FOLDS, rule="one_se"), "candidates_"
    ),
    "StepwiseSearch": partial(fitted, fr.StepwiseSearch(Ridge(), n_features_to_select=2), "steps_"),
    "simulate": partial(
        fr.simulate, MODELS, SOURCE, n_samples=[10, 14], n_simulations=6, scoring=["mse", "mae"],
        methods={"cv": fr.KFold(3), "boot": ".632+", "fit": "apparent"},
        n_test=50,
    ),
    "bias_variance": partial(
        fr.bias_variance, GUESSING, fr.sources.TwoGaussians(2), n_samples=20, n_simulations=12,
        X_test=X,
    ),
    "empirical": partial(
        fr.bias_variance, MODELS, fr.sources.Empirical(X, Y), n_samples=9, n_simulations=12,
        X_test=X, y_test=Y,
    ),
    "benchmark": partial(fr.benchmark, MIXED, {"a": (X, Y), "b": (X, Y**2)}, cv=4),
}  # fmt: skip
SINCE_VERSION_2 = {
    # Written on scikit-learn 1.9, whose defaults for these differ from those of 1.10.
    "defaults": partial(
        fr.evaluate,
        {
            "logistic": make_pipeline(StandardScaler(), LogisticRegression(tol=1e-12)),
            "forest": RandomForestClassifier(2, max_depth=1, random_state=0),
        },
        X, LABELS, cv=fr.KFold(2, n_repeats=4, stratify=True),
    ),
    "halves": partial(fr.evaluate, MODELS, X, Y, cv=2, scoring="mae", inference="refit"),
    "panel": partial(
        fr.evaluate, MODELS, X, Y, scoring=["mae", "median_ae"],
        cv=fr.RollingOrigin(7, test_size=2, step=1, times=np.arange(len(Y)) % 11),
    ),
}  # fmt: skip
INTERRUPTED |= SINCE_VERSION_2
ENGINES = ("auto", "generic")


def more_results():
    risk = {"a": X[:, 0] / 4, "b": X[:, 1] / 2}
    return {
        "holdout": fr.evaluate(
            {"bayes": GaussianNB(), "prior": DummyClassifier()}, X, LABELS, **SEEDED,
            cv=fr.Holdout(8, stratify=True), scoring=["accuracy", "roc_auc", "brier"],
        ),
        "leave_one_out": fr.evaluate(MODELS, X, Y, cv=fr.LeaveOneOut(), scoring="mae", **SEEDED),
        "one_kfold": fr.evaluate(MODELS, X, Y, cv=4, keep="predictions", scoring="mse", **SEEDED),
        "five_by_two": fr.evaluate(MODELS, X, Y, cv=fr.KFold(2, n_repeats=5), **SEEDED),
        "out_of_bag": fr.evaluate(MODELS, X, Y, cv=fr.Bootstrap(6), **SEEDED),
        "weighted": fr.evaluate(MODELS, X, Y, cv=FOLDS, sample_weight=1 + Y % 3, **SEEDED),
        "stopped": fr.evaluate(
            Ridge(), X, Y, cv=fr.KFold(2, n_repeats=99), scoring="mae", mc_tolerance=9, **SEEDED
        ),
        "two_fixed": fr.evaluate_predictions(
            LABELS, y_score=risk, threshold=0.4, scoring=["accuracy", "roc_auc", "brier"],
            n_resamples=30, stratify=True, **SEEDED,
        ),
    }  # fmt: skip


def searches():
    return {
        "grid": fr.GridSearch(Ridge(), GRID, cv=FOLDS, scoring="mae", **SEEDED).fit(X, Y),
        "one_se": fr.GridSearch(Ridge(), GRID, scoring=MEDIAN, rule="one_se", **SEEDED).fit(X, Y),
        "classes": fr.GridSearch(
            GaussianNB(), {"var_smoothing": [1e-9, 1]}, cv=2, scoring=fr.metrics.brier, **SEEDED
        ).fit(X, LABELS),
        "steps": fr.StepwiseSearch(Ridge(), cv=fr.Holdout(n_repeats=3), **SEEDED).fit(X, Y),
        "aic": fr.StepwiseSearch(
            LinearRegression(), criterion="aic", direction="backward", **SEEDED
        ).fit(X, Y),
    }


def answers_of_search(search):
    table = search.candidates_ if hasattr(search, "candidates_") else search.steps_
    return answers(table) | {"predict": flattened(search.predict(X))}


SETTINGS = {
    "splitters": [FOLDS, fr.Holdout(), fr.Bootstrap(3), fr.LeaveOneOut(), fr.RollingOrigin(3)],
    "metrics": [fr.metrics.rmse, MEDIAN, fr.metrics.get("neg_mean_squared_error")],
    "sources": [SOURCE, fr.sources.Friedman1(), fr.sources.Empirical(X, Y)],
    "unfitted": [fr.GridSearch(Ridge(), GRID), fr.StepwiseSearch(Ridge())],
}


def answers_of_settings(settings):
    evaluate = partial(fr.evaluate, X=X, y=Y, **SEEDED)
    uses = {
        "splitters": lambda cv: evaluate(Ridge(), cv=cv, scoring="mae").estimate(),
        "metrics": lambda metric: evaluate(Ridge(), cv=2, scoring=metric).estimate(),
        "sources": lambda source: source(3, np.random.default_rng(0))[1],
        "unfitted": lambda search: evaluate(search, cv=2).estimate(),
    }
    return {kind: flattened([use(each) for each in settings[kind]]) for kind, use in uses.items()}
